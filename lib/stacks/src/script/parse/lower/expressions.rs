//! Expressions. Start at [`Lowerer::expression`].

use oxc_ast::ast::{self, BinaryOperator, ChainElement, Expression, LogicalOperator, MemberExpression, UnaryOperator};
use oxc_ast_visit::walk;
use oxc_span::GetSpan;

use super::*;

/// How much of the start of a text is searched for the host of a URL.
const LONGEST_ORIGIN: usize = 256;

impl Lowerer<'_, '_> {
    /// Lowers an expression, and records the calls and uses in it.
    pub fn expression(&mut self, expression: &Expression) -> ExprId {
        self.used_expression(expression, UseKind::Value)
    }

    pub(super) fn used_expression(&mut self, expression: &Expression, kind: UseKind) -> ExprId {
        let (expr, at) = self.callee(expression);
        if is_name(expression) {
            self.record_use(kind, expr, at);
        }
        let read = self.with_held(expr, self.narrowed_form(expr));
        self.unwrapped(expr, read)
    }

    /// Lowers an expression but records no use of its last name. Also gives where that name starts.
    pub(super) fn callee(&mut self, expression: &Expression) -> (ExprId, u32) {
        let mut at = expression.span().start;
        let expr = self.nested(|lowerer| {
            let (expr, name_start) = match expression {
                Expression::Identifier(name) => (lowerer.value_name(name), at),
                Expression::TSNonNullExpression(it) => lowerer.callee(&it.expression),
                Expression::ChainExpression(chain) => {
                    match (&chain.expression, chain.expression.as_member_expression()) {
                        (_, Some(member)) => lowerer.member_access(member, UseKind::Value),
                        (ChainElement::CallExpression(call), _) => (lowerer.call(call), at),
                        (ChainElement::TSNonNullExpression(it), _) => lowerer.callee(&it.expression),
                        _ => (ExprId::UNKNOWN, at),
                    }
                }
                _ => match expression.as_member_expression() {
                    Some(member) => lowerer.member_access(member, UseKind::Value),
                    None => (lowerer.unnamed(expression), at),
                },
            };
            at = name_start;
            expr
        });
        (expr, at)
    }

    /// `object_use` is how the object's own name is used.
    pub(super) fn member_access(&mut self, it: &MemberExpression, object_use: UseKind) -> (ExprId, u32) {
        let object = self.used_expression(it.object(), object_use);
        match it {
            MemberExpression::StaticMemberExpression(it) => {
                (self.member_of(object, &it.property.name), it.property.span.start)
            }
            MemberExpression::PrivateFieldExpression(it) => {
                (self.member_of(object, self.text(it.field.span)), it.field.span.start)
            }
            MemberExpression::ComputedMemberExpression(it) => {
                let key = self.expression(&it.expression);
                (self.index_of(object, key), it.expression.span().start)
            }
        }
    }

    pub(super) fn index_of(&mut self, object: ExprId, key: ExprId) -> ExprId {
        match self.script[key] {
            Expr::String(name) => self.share(Expr::Member(object, name)),
            _ => self.share(Expr::Index(object, key)),
        }
    }

    fn unnamed(&mut self, expression: &Expression) -> ExprId {
        match expression {
            Expression::StringLiteral(it) => self.string(&it.value),
            Expression::NumericLiteral(it) => self.number(it.value),
            Expression::BooleanLiteral(it) => self.share(Expr::Boolean(it.value)),
            Expression::NullLiteral(_) => ExprId::NOTHING,
            Expression::RegExpLiteral(it) if it.regex.pattern.text.starts_with('^') => {
                if sites::foreign_origin_end(&it.regex.pattern.text.replace('\\', "")).is_some() {
                    return ExprId::PRIMITIVE;
                }
                let pattern = self.builder.intern(&it.regex.pattern.text);
                self.share(Expr::Regex(pattern))
            }
            Expression::RegExpLiteral(_) | Expression::BigIntLiteral(_) => ExprId::PRIMITIVE,
            Expression::TemplateLiteral(it) => self.template(it),
            Expression::ThisExpression(_) => self.this,
            Expression::Super(_) => self.enclosing.base,
            Expression::ImportMeta(_) => self.outer_name("import.meta"),
            Expression::ObjectExpression(it) => self.object(it),
            Expression::ArrayExpression(it) => self.array(it),
            Expression::ArrowFunctionExpression(it) => self.arrow(it, None),
            Expression::FunctionExpression(it) => self.function_expression(it, None, ExprId::UNKNOWN),
            Expression::ClassExpression(it) => self.class(it, None),
            Expression::CallExpression(it) => self.call(it),
            Expression::NewExpression(it) => self.construction(it),
            Expression::TaggedTemplateExpression(it) => self.tagged_template(it),
            Expression::ImportExpression(it) => self.dynamic_import(it),
            Expression::JSXElement(it) => self.jsx_element(it),
            Expression::JSXFragment(it) => self.jsx_children(&it.children),
            Expression::AssignmentExpression(it) => self.assignment(it),
            Expression::AwaitExpression(it) => {
                let argument = self.expression(&it.argument);
                self.share(Expr::Await(argument))
            }
            Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition => self.sum(it),
            Expression::LogicalExpression(it) if it.operator != LogicalOperator::And => {
                let (left, known) = self.condition(&it.left);
                let right = self.assuming(&known.when_false, |lowerer| lowerer.expression(&it.right));
                self.combine(Expr::Either, &[left, right])
            }
            Expression::LogicalExpression(_) | Expression::BinaryExpression(_) => self.condition(expression).0,
            Expression::ConditionalExpression(it) => {
                let (_, known) = self.condition(&it.test);
                let consequent = self.in_branch(&known, true, |lowerer| lowerer.expression(&it.consequent));
                let alternate = self.in_branch(&known, false, |lowerer| lowerer.expression(&it.alternate));
                let options = [self.text_if(consequent, known.test(true)), self.text_if(alternate, known.test(false))];
                self.combine(Expr::Either, &options)
            }
            Expression::UnaryExpression(it) => {
                self.expression(&it.argument);
                if it.operator == UnaryOperator::Void { ExprId::NOTHING } else { ExprId::PRIMITIVE }
            }
            Expression::UpdateExpression(it) => {
                if let ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(name) = &it.argument {
                    let target = self.name(name);
                    self.record_use(UseKind::Value, target, name.span.start);
                } else if let Some(member) = it.argument.as_member_expression() {
                    let (target, at) = self.member_access(member, UseKind::Value);
                    self.record_use(UseKind::Value, target, at);
                }
                ExprId::PRIMITIVE
            }
            Expression::SequenceExpression(it) => it.expressions.iter().fold(ExprId::NONE, |_, it| self.expression(it)),
            Expression::TSAsExpression(it) => self.cast(&it.expression, &it.type_annotation),
            Expression::TSTypeAssertion(it) => self.cast(&it.expression, &it.type_annotation),
            Expression::TSSatisfiesExpression(it) => {
                let (value, expected) = (self.expression(&it.expression), self.type_expression(&it.type_annotation));
                self.give_context(value, Context::Like(expected));
                value
            }
            Expression::TSInstantiationExpression(it) => {
                it.type_arguments.params.iter().for_each(|argument| _ = self.type_expression(argument));
                self.expression(&it.expression)
            }
            _ => {
                walk::walk_expression(self, expression);
                ExprId::UNKNOWN
            }
        }
    }

    pub(super) fn number(&mut self, value: f64) -> ExprId {
        if f64::from(value as u16) == value { self.share(Expr::Number(value as u16)) } else { ExprId::PRIMITIVE }
    }

    fn cast(&mut self, value: &Expression, annotation: &ast::TSType) -> ExprId {
        let value = self.expression(value);
        if annotation.is_const_type_reference() {
            return value;
        }
        let annotation = self.type_expression(annotation);
        self.give_context(value, Context::Like(annotation));
        self.push(Expr::Cast(value, annotation))
    }

    fn template(&mut self, it: &ast::TemplateLiteral) -> ExprId {
        let values: List = it.expressions.iter().map(|expression| self.expression(expression)).collect();
        self.filled_template(it, &values)
    }

    pub(super) fn filled_template(&mut self, it: &ast::TemplateLiteral, values: &[ExprId]) -> ExprId {
        let (mut parts, mut start) = (List::new(), String::new());
        for (index, quasi) in it.quasis.iter().enumerate() {
            let text = quasi.value.cooked.as_ref().map_or("", |text| text.as_str());
            if !text.is_empty() || it.expressions.is_empty() {
                parts.push(self.string_after(&mut start, text));
            }
            if let Some(&value) = values.get(index) {
                self.note_part(&mut start, value);
                parts.push(value);
            }
        }
        if it.expressions.is_empty() { parts.first().copied().unwrap_or_default() } else { self.joined(&parts) }
    }

    /// Walks down the left operands in a loop, since generated code has sums of thousands of terms.
    fn sum(&mut self, mut it: &ast::BinaryExpression) -> ExprId {
        let mut operands: SmallVec<[&Expression; 8]> = SmallVec::from_slice(&[&it.right]);
        while let Expression::BinaryExpression(left) = &it.left
            && left.operator == BinaryOperator::Addition
        {
            it = left;
            operands.push(&it.right);
        }
        operands.push(&it.left);
        let (mut parts, mut start) = (List::new(), String::new());
        for operand in operands.into_iter().rev() {
            if let Expression::StringLiteral(text) = operand {
                parts.push(self.string_after(&mut start, &text.value));
            } else {
                let value = self.expression(operand);
                self.note_part(&mut start, value);
                parts.push(value);
            }
        }
        self.joined(&parts)
    }

    /// Lowers a part of a text that begins with `start`, and adds it to that. The parts may make the URL of another
    /// site only together.
    fn string_after(&mut self, start: &mut String, text: &str) -> ExprId {
        let before = start.len();
        if before < LONGEST_ORIGIN {
            start.push_str(&text[..text.floor_char_boundary(LONGEST_ORIGIN)]);
        }
        match sites::foreign_origin_end(start) {
            Some(end) if end < before => ExprId::PRIMITIVE,
            Some(end) => self.string(&text[..text.ceil_char_boundary(end - before + 1)]),
            None => self.string(text),
        }
    }

    /// Adds to the start of a text what is known here of a value in it.
    fn note_part(&self, start: &mut String, value: ExprId) {
        let mut value = value;
        if let Expr::Binding(binding) = self.script[value] {
            value = self.script[binding].value;
        }
        if let Expr::Joined(parts) = self.script[value] {
            value = self.script[parts][0];
        }
        match self.script[value] {
            _ if start.len() >= LONGEST_ORIGIN => {}
            Expr::String(text) => start.push_str(&self.builder[text]),
            _ => start.push('_'),
        }
    }

    pub(super) fn joined(&mut self, parts: &[ExprId]) -> ExprId {
        if parts[0] == ExprId::PRIMITIVE {
            return ExprId::PRIMITIVE;
        }
        let parts = self.list(parts);
        self.push(Expr::Joined(parts))
    }
}

/// Whether an expression ends in a name.
fn is_name(expression: &Expression) -> bool {
    match expression {
        Expression::Identifier(_) => true,
        Expression::TSNonNullExpression(it) => is_name(&it.expression),
        Expression::ChainExpression(chain) => chain.expression.as_member_expression().is_some(),
        _ => expression.is_member_expression(),
    }
}
