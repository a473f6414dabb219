//! Functions, signatures and their parameters.

use forge_records::graph::SymbolKind;
use oxc_allocator::Box;
use oxc_ast::ast::{self, BindingPattern, Expression};
use oxc_span::Span;

use super::*;

/// What all kinds of function and signature have.
#[derive(Clone, Copy)]
pub(super) struct Head<'h, 'a> {
    pub type_parameters: &'h Option<Box<'a, ast::TSTypeParameterDeclaration<'a>>>,
    pub parameters: &'h ast::FormalParameters<'a>,
    pub return_type: Option<&'h ast::TSTypeAnnotation<'a>>,
}

/// The [`Head`] of a node whose return type is optional.
macro_rules! head {
    ($node:expr) => {
        super::functions::Head {
            type_parameters: &$node.type_parameters,
            parameters: &$node.params,
            return_type: $node.return_type.as_deref(),
        }
    };
}
pub(super) use head;

impl Lowerer<'_, '_> {
    /// Overloads share one declaration, and callers see their signatures but not the implementation's.
    pub(super) fn function_declaration(&mut self, it: &ast::Function, extent: Span) -> ExprId {
        let (name, at) = it.id.as_ref().map_or(("", extent.start), |name| (name.name.as_str(), name.span.start));
        let binding = self.binding_or_anonymous(it.id.as_ref());
        let Binding { value: earlier, declaration, .. } = self.script[binding];
        let overloaded = declaration.filter(|_| self.is_signature(earlier));
        let declaration = match overloaded {
            Some(declaration) => self.extend_overloads(declaration, it, at, extent),
            None => {
                let prefix = if it.r#async { "async function " } else { "function " };
                let signature = self.signature(&[prefix, name].concat(), head!(it));
                self.declare(SymbolKind::Function, name, at, extent, &signature)
            }
        };
        // By convention only a constructor has a capital, and its `this` is like its prototype.
        let is_constructor = name.starts_with(|first: char| first.is_ascii_uppercase());
        let this =
            if is_constructor { self.member_of(self.binding_expr(binding), "prototype") } else { ExprId::UNKNOWN };
        let function = self.function(it, Some(declaration), this);
        if overloaded.is_none() || it.body.is_none() {
            self.merge_value(binding, function, declaration);
        }
        self.binding_expr(binding)
    }

    pub(super) fn binding_or_anonymous(&mut self, name: Option<&BindingIdentifier>) -> BindingId {
        match name {
            Some(name) => self.binding(name),
            None => self.new_binding(Binding { is_top_level: true, ..Binding::default() }),
        }
    }

    pub(super) fn is_signature(&self, value: ExprId) -> bool {
        match self.script[value] {
            Expr::Function(function) => self.script[function].returned.is_empty(),
            Expr::All(parts) => self.script[parts].last().is_some_and(|&last| self.is_signature(last)),
            _ => false,
        }
    }

    /// Makes a declaration cover one more overload. It is located at the implementation, if that is this one.
    pub(super) fn extend_overloads(
        &mut self,
        id: DeclarationId,
        it: &ast::Function,
        at: u32,
        extent: Span,
    ) -> DeclarationId {
        let added = self.builder.lines.location(self.offset + at as usize, self.range(extent));
        let location = &mut self.builder.declarations[id.index()].location;
        location.end_line = added.end_line;
        if it.body.is_some() {
            (location.line, location.column) = (added.line, added.column);
        }
        id
    }

    /// Declares a variable or member whose value is a function or class. `prefix` is its signature up to the name.
    pub(super) fn declare_function(
        &mut self,
        kind: SymbolKind,
        prefix: &str,
        name: &str,
        at: u32,
        extent: Span,
        value: &Expression,
    ) -> DeclarationId {
        let (kind, signature) = match value.get_inner_expression() {
            Expression::ArrowFunctionExpression(it) => (kind, self.signature(prefix, head!(it))),
            Expression::FunctionExpression(it) => (kind, self.signature(prefix, head!(it))),
            Expression::ClassExpression(_) => (SymbolKind::Class, prefix.to_owned()),
            _ => (kind, prefix.to_owned()),
        };
        self.declare(kind, name, at, extent, &signature)
    }

    /// Leaves out default values and decorators, whose literals may be secret.
    pub(super) fn signature(&self, prefix: &str, head: Head) -> String {
        let annotation = |it: Option<&ast::TSTypeAnnotation>| it.map_or("", |it| self.text(it.span));
        let name = |pattern: &BindingPattern| match pattern {
            BindingPattern::BindingIdentifier(name) => self.text(name.span),
            BindingPattern::ArrayPattern(_) => "[…]",
            _ => "{…}",
        };
        let mut text = String::with_capacity(128);
        text.extend([prefix, head.type_parameters.as_ref().map_or("", |it| self.text(it.span)), "("]);
        let mut separator = "";
        for it in &head.parameters.items {
            let mark = if it.optional || it.initializer.is_some() { "?" } else { "" };
            text.extend([separator, name(&it.pattern), mark, annotation(it.type_annotation.as_deref())]);
            separator = ", ";
        }
        if let Some(it) = &head.parameters.rest {
            text.extend([separator, "...", name(&it.rest.argument), annotation(it.type_annotation.as_deref())]);
        }
        text.extend([")", annotation(head.return_type)]);
        text
    }

    /// A function expression that is given no declaration is declared under its own name, if it has one.
    pub(super) fn function_expression(
        &mut self,
        it: &ast::Function,
        declaration: Option<DeclarationId>,
        this: ExprId,
    ) -> ExprId {
        let Some(name) = &it.id else { return self.function(it, declaration, this) };
        let declaration = declaration.unwrap_or_else(|| {
            let signature = self.signature(&["function ", &name.name].concat(), head!(it));
            self.declare(SymbolKind::Function, &name.name, name.span.start, it.span, &signature)
        });
        let (binding, function) = (self.binding(name), self.function(it, Some(declaration), this));
        self.merge_value(binding, function, declaration);
        function
    }

    pub(super) fn function(&mut self, it: &ast::Function, declaration: Option<DeclarationId>, this: ExprId) -> ExprId {
        let outer_this = self.this;
        let expr = self.function_like(head!(it), declaration, it.r#async && !it.generator, |lowerer| {
            let declared_this = it.this_param.as_ref().map(|this| lowerer.annotation(&this.type_annotation));
            lowerer.this = declared_this.unwrap_or_default().or(this);
            let Some(body) = &it.body else { return };
            let start = lowerer.returned.len();
            lowerer.statements(&body.statements);
            if it.generator {
                lowerer.returned.truncate(start);
                lowerer.returned.push(ExprId::UNKNOWN);
            } else if lowerer.returned.len() == start {
                lowerer.returned.push(ExprId::NOTHING);
            }
        });
        self.this = outer_this;
        expr
    }

    pub(super) fn arrow(&mut self, it: &ast::ArrowFunctionExpression, declaration: Option<DeclarationId>) -> ExprId {
        self.function_like(head!(it), declaration, it.r#async, |lowerer| {
            let start = lowerer.returned.len();
            it.get_function_body().iter().for_each(|body| lowerer.statements(&body.statements));
            let value = it.get_expression().map_or(ExprId::NOTHING, |value| lowerer.expression(value));
            if lowerer.returned.len() == start {
                lowerer.returned.push(value);
            }
        })
    }

    pub(super) fn function_type(&mut self, head: Head, declaration: Option<DeclarationId>) -> ExprId {
        self.function_like(head, declaration, false, |_| {})
    }

    fn function_like(
        &mut self,
        head: Head,
        declaration: Option<DeclarationId>,
        is_async: bool,
        body: impl FnOnce(&mut Self),
    ) -> ExprId {
        let id = FunctionId(self.script.functions.len() as u32);
        let expr = self.push(Expr::Function(id));
        self.script.functions.push(Function::default());
        let outer = self.enclosing.function.replace(id);
        self.inside(declaration, |lowerer| {
            let type_parameters = lowerer.type_parameters(head.type_parameters);
            let parameters = lowerer.parameters(id, head.parameters);
            let required = head.parameters.items.iter().take_while(|it| !it.optional && it.initializer.is_none());
            let (required, has_rest) = (required.count() as u16, head.parameters.rest.is_some());
            let function = Function {
                expr,
                declaration,
                type_parameters,
                parameters,
                required,
                has_rest,
                is_async,
                ..Function::default()
            };
            lowerer.script[id] = function;
            let annotation = head.return_type.map_or(ExprId::NONE, |it| lowerer.type_expression(&it.type_annotation));

            let start = lowerer.returned.len();
            lowerer.repeatedly(body);
            let returned: List = lowerer.returned.drain(start..).collect();
            let mut wants_context = lowerer.script[parameters].iter().any(|parameter| !parameter.annotation.is_some());
            for &value in &returned {
                wants_context |= lowerer.give_context(value, Context::Returned(id));
            }
            lowerer.wanting_context.extend(wants_context.then_some(expr));
            lowerer.script[id] = Function { annotation, returned: lowerer.list(&returned), ..function };
        });
        self.enclosing.function = outer;
        expr
    }

    fn parameters(&mut self, function: FunctionId, it: &ast::FormalParameters) -> Bindings {
        let listed =
            it.items.iter().map(|it| (&it.pattern, &it.type_annotation, it.initializer.as_deref(), &it.decorators));
        let rest = it.rest.iter().map(|it| (&it.rest.argument, &it.type_annotation, None, &it.decorators));
        let all = listed.chain(rest).zip(0..u16::MAX);
        let bindings = Bindings(self.script.bindings.len() as u32, all.clone().count() as u32);
        for ((pattern, ..), index) in all.clone() {
            self.next_binding(pattern.get_binding_identifier(), BindingKind::Parameter(function, index));
        }
        for (((pattern, annotation, default, decorators), _), binding) in all.zip(bindings.ids()) {
            let (expr, name) = (self.binding_expr(binding), pattern.get_identifier_name());
            self.decorate(expr, decorators);
            self.script[binding].annotation = self.annotation(annotation);
            if let Some(default) = default {
                self.script[binding].value = self.named_value(name.as_deref().unwrap_or_default(), default, None);
            }
            if name.is_none() {
                self.pattern(pattern, expr, None);
            }
        }
        bindings
    }
}

/// Whether a value is written as a function or class, which makes the name that it is given a symbol.
pub(super) fn is_function(value: &Expression) -> bool {
    let value = value.get_inner_expression();
    value.is_function() || matches!(value, Expression::ClassExpression(_))
}

pub(super) fn own_name<'e, 'a>(value: &'e Expression<'a>) -> Option<&'e BindingIdentifier<'a>> {
    match value {
        Expression::FunctionExpression(it) => it.id.as_ref(),
        Expression::ClassExpression(it) => it.id.as_ref(),
        _ => None,
    }
}
