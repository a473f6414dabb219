//! Variables, destructuring and assignments.

use forge_records::graph::SymbolKind;
use oxc_ast::ast::{self, BindingPattern, Expression};
use oxc_ast_visit::Visit;
use oxc_span::Span;

use super::{functions::is_function, *};

impl Lowerer<'_, '_> {
    /// `element` is the value of a loop's variable.
    pub(super) fn variables(&mut self, it: &ast::VariableDeclaration, extent: Span, element: ExprId) {
        for declarator in &it.declarations {
            let extent = if it.declarations.len() == 1 { extent } else { declarator.span };
            if let BindingPattern::BindingIdentifier(name) = &declarator.id {
                self.variable(it.kind.as_str(), name, declarator, extent, element);
                continue;
            }
            let annotation = self.annotation(&declarator.type_annotation);
            let value = declarator.init.as_ref().map_or(element, |init| self.expression(init));
            let declared_in = (!self.is_loaded(value)).then_some(extent);
            self.pattern(&declarator.id, annotation.or(value), declared_in);
        }
    }

    fn variable(
        &mut self,
        keyword: &str,
        name: &BindingIdentifier,
        declarator: &ast::VariableDeclarator,
        extent: Span,
        element: ExprId,
    ) {
        let (binding, init) = (self.binding(name), declarator.init.as_ref());
        let head = || [keyword, " ", &name.name].concat();
        let declaration = match init {
            Some(init) if is_function(init) || is_memoized_callback(init) => {
                Some(self.declare_function(SymbolKind::Function, &head(), &name.name, name.span.start, extent, init))
            }
            Some(init) if is_require(init) => None,
            _ if self.is_module_variable(name) => {
                let annotation = declarator.type_annotation.as_ref().map_or("", |it| self.text(it.span));
                Some(self.declare(SymbolKind::Variable, &name.name, name.span.start, extent, &(head() + annotation)))
            }
            _ => None,
        };
        let annotation = self.inside(declaration, |lowerer| lowerer.annotation(&declarator.type_annotation));
        let value = init.map_or(element, |init| self.named_value(&name.name, init, declaration));
        if annotation.is_some() {
            self.give_context(value, Context::Like(annotation));
        }
        self.follow(name, binding, value);
        let binding = &mut self.script[binding];
        if binding.value.is_some() && value.is_some() && binding.kind == BindingKind::Constant {
            binding.kind = BindingKind::Reassigned;
        }
        binding.annotation = annotation.or(binding.annotation);
        binding.value = value.or(binding.value);
        binding.declaration = binding.declaration.or(declaration);
    }

    fn is_module_variable(&self, name: &BindingIdentifier) -> bool {
        name.symbol_id.get().is_some_and(|symbol| {
            self.is_top_level(symbol)
                || self.scoping.scope_flags(self.scoping.symbol_scope_id(symbol)).is_ts_module_block()
        })
    }

    /// Whether a value is a module, whose destructured names are imports rather than variables.
    fn is_loaded(&self, value: ExprId) -> bool {
        match self.script[value] {
            Expr::Await(inner) | Expr::Promise(inner) => self.is_loaded(inner),
            other => matches!(other, Expr::Module(_)),
        }
    }

    /// Binds the names of a pattern to the parts of `value`. With an extent, module variables are declared.
    pub fn pattern(&mut self, pattern: &BindingPattern, value: ExprId, declared_in: Option<Span>) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => {
                let binding = self.binding(name);
                self.script[binding].value = value;
                if let Some(extent) = declared_in.filter(|_| self.is_module_variable(name)) {
                    let declaration = self.declare(SymbolKind::Variable, &name.name, name.span.start, extent, "");
                    self.script[binding].declaration = Some(declaration);
                }
            }
            BindingPattern::ObjectPattern(it) => {
                for property in &it.properties {
                    let part = match self.key(&property.key) {
                        (name, MemberKind::Property) => self.share(Expr::Member(value, name)),
                        _ => ExprId::UNKNOWN,
                    };
                    self.pattern(&property.value, part, declared_in);
                }
                it.rest.iter().for_each(|rest| self.pattern(&rest.argument, value, declared_in));
            }
            BindingPattern::ArrayPattern(it) => {
                for (element, index) in it.elements.iter().zip(0..=u16::MAX) {
                    let Some(element) = element else { continue };
                    let index = self.share(Expr::Number(index));
                    let part = self.share(Expr::Index(value, index));
                    self.pattern(element, part, declared_in);
                }
                if let Some(rest) = &it.rest {
                    let element = self.share(Expr::Element(value));
                    let others = self.share(Expr::ArrayOf(element));
                    self.pattern(&rest.argument, others, declared_in);
                }
            }
            BindingPattern::AssignmentPattern(it) => {
                let name = it.left.get_identifier_name();
                let default = self.named_value(name.as_deref().unwrap_or_default(), &it.right, None);
                let either = self.combine(Expr::Either, &[value, default]);
                self.pattern(&it.left, either, declared_in);
            }
        }
    }

    pub(super) fn assignment(&mut self, it: &ast::AssignmentExpression) -> ExprId {
        let is_sure = self.flow.always_runs(it);
        let (target, name, at) = match (&it.left, it.left.as_member_expression()) {
            (ast::AssignmentTarget::AssignmentTargetIdentifier(name), _) => {
                (self.value_name(name), name.name.as_str(), name.span.start)
            }
            (_, Some(member)) => {
                let (target, at) = self.member_access(member, UseKind::Value);
                (target, member.static_property_name().unwrap_or_default(), at)
            }
            _ => {
                self.visit_assignment_target(&it.left);
                let value = self.expression(&it.right);
                self.flow.forget_all();
                return value;
            }
        };
        if !it.operator.is_assign() && !it.operator.is_logical() {
            self.record_use(UseKind::Value, target, at);
            let value = self.expression(&it.right);
            self.note_write(it, target, value, is_sure);
            if !self.adds_query(it) {
                // What a hook adds to a request's URL says whether it changes the path.
                let is_url = matches!(self.script[target], Expr::Member(..)) && matches!(name, "url" | "pathname");
                let sum = if is_url { self.joined(&[target, value]) } else { ExprId::PRIMITIVE };
                self.script.assignments.push((target, sum));
            }
            return ExprId::PRIMITIVE;
        }

        let place = self.place(target);
        let declaration = match place {
            Place::WholeExport if is_function(&it.right) => {
                let own_name = functions::own_name(&it.right);
                let (name, at) = own_name.map_or(("", it.span.start), |name| (name.name.as_str(), name.span.start));
                Some(self.declare_function(SymbolKind::Function, name, name, at, it.span, &it.right))
            }
            Place::Export(_) if is_function(&it.right) => {
                Some(self.declare_function(SymbolKind::Function, name, name, at, it.span, &it.right))
            }
            Place::Attached(..) if is_function(&it.right) => {
                Some(self.declare_function(SymbolKind::Method, name, name, at, it.span, &it.right))
            }
            _ => {
                self.record_use(UseKind::Value, target, at);
                None
            }
        };
        let value = match (self.script[target], &it.right) {
            (Expr::Member(receiver, _), Expression::FunctionExpression(function)) if declaration.is_some() => {
                self.function_expression(function, declaration, receiver)
            }
            _ => self.named_value(name, &it.right, declaration),
        };
        self.give_context(value, Context::Like(target));
        self.script.assignments.push((target, value));
        self.forget(target);
        self.note_write(it, target, value, is_sure);

        let member = |name| Member { name, value, declaration, ..Member::default() };
        match place {
            Place::Variable(binding) => self.assigned.entry(binding).or_default().push(value),
            Place::WholeExport => self.script.assigned_export = value,
            Place::Export(name) => self.script.exports.push((name, value)),
            Place::Field(name) => self.assigned_fields.push(member(name)),
            Place::Attached(binding, on_prototype, name) => {
                self.attached.entry((binding, on_prototype)).or_default().push(member(name));
            }
            Place::Other => {}
        }
        value
    }

    fn place(&self, target: ExprId) -> Place {
        let is_module_exports = |expr| {
            matches!(self.script[expr], Expr::Member(module, name)
                if self.is_unbound(module, "module") && &self.builder[name] == "exports")
        };
        let (object, name) = match self.script[target] {
            Expr::Binding(binding) => return Place::Variable(binding),
            _ if is_module_exports(target) => return Place::WholeExport,
            Expr::Member(object, name) => (object, name),
            _ => return Place::Other,
        };
        match self.script[object] {
            _ if is_module_exports(object) || self.is_unbound(object, "exports") => Place::Export(name),
            Expr::Binding(binding) if self.script[binding].kind == BindingKind::This => Place::Field(name),
            Expr::Binding(binding) if self.takes_members(binding, name) => Place::Attached(binding, false, name),
            Expr::Member(constructor, prototype) if &self.builder[prototype] == "prototype" => {
                match self.script[constructor] {
                    Expr::Binding(binding) => Place::Attached(binding, true, name),
                    _ => Place::Other,
                }
            }
            _ => Place::Other,
        }
    }

    /// Whether assigning to a member of the binding declares that member, as it does for a function or an object
    /// literal that has no declared type and no such member yet.
    fn takes_members(&self, binding: BindingId, name: Str) -> bool {
        /// A longer literal is data, and searching it for each assignment would cost the square of its length.
        const MOST_MEMBERS: u32 = 64;
        let Binding { annotation, value, kind, .. } = self.script[binding];
        let lacks =
            |members: Members| members.1 < MOST_MEMBERS && self.script[members].iter().all(|it| it.name != name);
        kind == BindingKind::Constant
            && !annotation.is_some()
            && match self.script[value] {
                Expr::Function(_) => true,
                Expr::Class(class) => lacks(self.script[class].members),
                Expr::Object(members) => lacks(members),
                _ => value == self.script.assigned_export && value.is_some(),
            }
    }

    /// Adds to each variable what was assigned to it and to its members.
    pub(super) fn settle_variables(&mut self) {
        for (binding, values) in mem::take(&mut self.assigned) {
            let Binding { kind, annotation, value, .. } = self.script[binding];
            if kind == BindingKind::Reassigned
                && !annotation.is_some()
                && matches!(value, ExprId::NONE | ExprId::NOTHING)
            {
                self.script[binding].value = self.combine(Expr::Either, &values);
            }
        }
        for ((binding, on_prototype), mut members) in mem::take(&mut self.attached) {
            // The first assignment declares a member, and in an object the last one wins.
            members.reverse();
            let mut added = self.object_of(&members);
            if on_prototype {
                let name = self.builder.intern("prototype");
                added = self.object_of(&[Member { name, value: added, ..Member::default() }]);
            }
            let value = self.script[binding].value;
            if !matches!(self.script[value], Expr::Import(..) | Expr::Module(_) | Expr::Unknown) {
                self.script[binding].value = self.merged(value, added);
                if value == self.script.assigned_export {
                    self.script.assigned_export = self.binding_expr(binding);
                }
            }
        }
    }

    /// Lowers the value that a variable, property or export of this name is given.
    pub(super) fn named_value(&mut self, name: &str, value: &Expression, declaration: Option<DeclarationId>) -> ExprId {
        let literal = match value {
            Expression::LogicalExpression(fallback) => &fallback.right,
            _ => value,
        };
        if let Expression::StringLiteral(text) = literal.get_inner_expression()
            && literals::is_named_secret(name, &text.value)
        {
            if let Expression::LogicalExpression(fallback) = value {
                self.inside(declaration, |lowerer| lowerer.expression(&fallback.left));
            }
            return ExprId::PRIMITIVE;
        }
        self.nested(|lowerer| match value {
            Expression::FunctionExpression(it) if declaration.is_some() => {
                lowerer.function_expression(it, declaration, ExprId::UNKNOWN)
            }
            Expression::ArrowFunctionExpression(it) => lowerer.arrow(it, declaration),
            Expression::ClassExpression(it) if declaration.is_some() => lowerer.class(it, declaration),
            _ => lowerer.inside(declaration, |lowerer| lowerer.expression(value)),
        })
    }
}

/// What an assignment's target is.
#[derive(Clone, Copy)]
enum Place {
    Variable(BindingId),
    /// `module.exports`.
    WholeExport,
    Export(Str),
    /// A member of `this` in a class.
    Field(Str),
    /// A member of a variable or, with `true`, of its prototype.
    Attached(BindingId, bool, Str),
    Other,
}

fn is_require(value: &Expression) -> bool {
    match value {
        Expression::CallExpression(call) => call.is_require_call(),
        Expression::StaticMemberExpression(member) => is_require(&member.object),
        _ => false,
    }
}

/// `useCallback(() => …)`, which is how a React component declares a nested function.
fn is_memoized_callback(value: &Expression) -> bool {
    matches!(value, Expression::CallExpression(call) if call.callee_name() == Some("useCallback"))
}
