//! Route handlers that are written in place, as in `app.get('/users', (request, response) => …)`.

use oxc_ast::ast::{self, Argument, Expression};

use super::*;

impl Lowerer<'_, '_> {
    /// Declares such a handler, so that what it calls belongs to its route and not to all routes of the file. It is
    /// named `get /users`, and stands at `at`, the callee's name.
    pub(super) fn declare_handler(&mut self, it: &ast::CallExpression, at: u32) -> Option<DeclarationId> {
        let callee = it.callee.as_member_expression()?;
        let verb = callee.static_property_name()?;
        if !matches!(verb, "get" | "post" | "put" | "patch" | "delete" | "del" | "head" | "options" | "all") {
            return None;
        }
        let handler = match it.arguments.last()?.as_expression()? {
            Expression::CallExpression(wrapper) => wrapper.arguments.first()?.as_expression()?,
            handler => handler,
        };
        let path = match (&it.arguments[..], callee.object()) {
            ([Argument::StringLiteral(path), _, ..], _) if path.value.starts_with(['/', '*']) => {
                super::super::literals::kept(&path.value)?
            }
            // Koa lets a name come first.
            ([Argument::StringLiteral(_), Argument::StringLiteral(path), _, ..], _) if path.value.starts_with('/') => {
                super::super::literals::kept(&path.value)?
            }
            // `router.route('/users').get(handler)`, perhaps after middleware such as `validate(schema)`.
            ([_] | [Argument::CallExpression(_), ..], Expression::CallExpression(earlier))
                if earlier.callee.is_member_expression() =>
            {
                "".into()
            }
            _ => return None,
        };
        let extent = Span::new(at, it.span.end);
        handler
            .is_function()
            .then(|| self.declare(SymbolKind::Function, format!("{verb} {path}").trim_end(), at, extent, ""))
    }
}
