//! The procedures of tRPC and the endpoints of RTK Query, as in `list: procedure.query(() => …)`.

use oxc_ast::ast::{CallExpression, Expression, ObjectPropertyKind};

/// Whether the value of a property is one. It is then declared, so that what it calls belongs to it alone.
pub(super) fn is_procedure(value: &Expression) -> bool {
    let Expression::CallExpression(call) = value else { return false };
    let (Expression::StaticMemberExpression(callee), [argument]) = (&call.callee, &call.arguments[..]) else {
        return false;
    };
    if !matches!(callee.property.name.as_str(), "query" | "mutation" | "subscription" | "infiniteQuery") {
        return false;
    }
    match argument.as_expression() {
        Some(Expression::ObjectExpression(options)) => {
            let mut properties = options.properties.iter().filter_map(ObjectPropertyKind::as_property);
            callee.object.is_identifier_reference()
                && properties.any(|it| {
                    it.key.is_specific_static_name("queryFn")
                        || it.key.is_specific_static_name("query") && it.value.is_function()
                })
        }
        Some(resolver) => resolver.is_function() || is_built_from_procedure(call),
        None => false,
    }
}

fn is_built_from_procedure(mut call: &CallExpression) -> bool {
    let names_one = |name: &str| name.ends_with("rocedure");
    while let Expression::StaticMemberExpression(callee) = &call.callee {
        match &callee.object {
            _ if callee.property.name == "input" => return true,
            Expression::CallExpression(earlier) => call = earlier,
            Expression::Identifier(name) => return names_one(&name.name),
            Expression::StaticMemberExpression(member) => return names_one(&member.property.name),
            _ => break,
        }
    }
    false
}
