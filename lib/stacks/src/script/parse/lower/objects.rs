//! Object and array literals.

use forge_records::graph::SymbolKind;
use oxc_ast::ast::{self, ArrayExpressionElement, Expression, ObjectPropertyKind, PropertyKey, PropertyKind};
use oxc_span::GetSpan;

use super::{functions::is_function, *};

impl<'t> Lowerer<'_, 't> {
    pub(super) fn object(&mut self, it: &ast::ObjectExpression) -> ExprId {
        // Its methods refer to it, so its row comes first.
        let object = self.push(Expr::Unknown);
        let members: SmallVec<[Member; 8]> = (it.properties.iter())
            .map(|property| match property {
                ObjectPropertyKind::ObjectProperty(property) => self.property(object, property),
                ObjectPropertyKind::SpreadProperty(spread) => self.spread_member(&spread.argument),
            })
            .collect();
        self.fill_object(object, &members);
        self.note_vue_object(object, it);
        self.note_handed_options(it, &members);
        self.note_route_object(object, it);
        object
    }

    pub(super) fn fill_object(&mut self, object: ExprId, members: &[Member]) -> ExprId {
        for member in members {
            if self.give_context(member.value, Context::Member(object, member.name)) {
                self.wanting_context.insert(object);
            }
        }
        self.script[object] = Expr::Object(self.members(members));
        object
    }

    pub(super) fn spread_member(&mut self, argument: &Expression) -> Member {
        Member { kind: MemberKind::Spread, value: self.expression(argument), ..Member::default() }
    }

    fn property(&mut self, object: ExprId, it: &ast::ObjectProperty) -> Member {
        let ((name, kind), shown) = (self.key(&it.key), self.key_text(&it.key));
        let kind = match it.kind {
            PropertyKind::Get if kind == MemberKind::Property => MemberKind::Getter,
            PropertyKind::Set if kind == MemberKind::Property => MemberKind::Setter,
            _ => kind,
        };
        let declaration = (is_function(&it.value) && !is_lazy_import(&it.value) || procedures::is_procedure(&it.value))
            .then(|| self.declare_function(SymbolKind::Method, shown, shown, it.key.span().start, it.span, &it.value));
        let value = match &it.value {
            Expression::FunctionExpression(function) => {
                let this = self.share(Expr::This(object));
                self.function_expression(function, declaration, this)
            }
            value => self.under_name(shown, |lowerer| lowerer.named_value(shown, value, declaration)),
        };
        Member { name, kind, value, declaration, ..Member::default() }
    }

    /// A member's name, and whether it is a plain property or a computed one.
    pub(super) fn key(&mut self, key: &PropertyKey) -> (Str, MemberKind) {
        match (key, key.static_name(), key.as_expression()) {
            (PropertyKey::PrivateIdentifier(name), ..) => {
                (self.builder.intern(self.text(name.span)), MemberKind::Property)
            }
            (PropertyKey::StaticMemberExpression(it), ..) if it.object.is_specific_id("Symbol") => {
                (self.builder.intern(&["Symbol.", &it.property.name].concat()), MemberKind::Property)
            }
            (_, Some(name), _) => (self.builder.intern(&sites::without_foreign_paths(&name)), MemberKind::Property),
            (_, _, key) => (Str::EMPTY, MemberKind::Computed(key.map_or(ExprId::UNKNOWN, |key| self.expression(key)))),
        }
    }

    /// What a member's declaration is called.
    pub(super) fn key_text(&self, key: &PropertyKey) -> &'t str {
        match key {
            PropertyKey::StringLiteral(text) if text.value.is_empty() => "\"\"",
            PropertyKey::StringLiteral(text) => self.text(text.span.shrink(1)),
            PropertyKey::StaticIdentifier(_)
            | PropertyKey::PrivateIdentifier(_)
            | PropertyKey::NumericLiteral(_)
            | PropertyKey::Identifier(_)
            | PropertyKey::StaticMemberExpression(_) => self.text(key.span()),
            _ => "[computed]",
        }
    }

    pub(super) fn array(&mut self, it: &ast::ArrayExpression) -> ExprId {
        let elements: List = (it.elements.iter())
            .map(|element| match (element, element.as_expression()) {
                (ArrayExpressionElement::SpreadElement(spread), _) => self.spread(spread),
                (_, element) => element.map_or(ExprId::NOTHING, |element| self.expression(element)),
            })
            .collect();
        let list = self.list(&elements);
        let array = self.push(Expr::Array(list));
        for element in elements {
            if self.give_context(element, Context::Element(array)) {
                self.wanting_context.insert(array);
            }
        }
        array
    }

    pub(super) fn spread(&mut self, it: &ast::SpreadElement) -> ExprId {
        let argument = self.expression(&it.argument);
        self.share(Expr::Spread(argument))
    }
}

/// `() => import(…)`, as route records have it. That is a way to name a module, and no method worth a symbol.
fn is_lazy_import(value: &Expression) -> bool {
    matches!(value, Expression::ArrowFunctionExpression(arrow)
        if matches!(arrow.get_expression(), Some(Expression::ImportExpression(_))))
}
