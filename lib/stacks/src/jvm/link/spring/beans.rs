//! Finds the `@Bean` method that provides an injected HTTP client.

use forge_link::Offer;

use super::{
    annotations::{Annotations, spring_name},
    values::Scope,
};
use crate::jvm::{
    link::{
        model::{Model, Source, Ty},
        offers,
    },
    parse::java::{Expression, ExpressionId, Method, Origin, Type},
};

const CLIENTS: [&str; 4] = ["WebClient", "RestClient", "RestTemplate", "RestOperations"];

/// Whether a file names both `@Bean` and a client.
pub fn may_provide_client(source: &Source) -> bool {
    let written =
        source.unit.types.iter().filter_map(|row| if let Type::Named(name, _) = *row { Some(name) } else { None });
    let imported = source.unit.imports.iter().map(|import| import.1);
    let mut parts = written.clone().chain(imported).flat_map(|name| source.text(name).split('.'));
    written.into_iter().any(|name| source.text(name).ends_with("Bean")) && parts.any(|part| CLIENTS.contains(&part))
}

/// What the bean method returns that fills a field. As in Spring, a qualifier decides first, then being the only
/// one, then `@Primary`, then the field's name.
pub fn provided<'s, 'a>(scope: Scope<'s, 'a>, id: ExpressionId) -> Option<(Scope<'s, 'a>, ExpressionId)> {
    let (field, model) = (scope.field(id)?, scope.model);
    let (scope, declared, client) = (scope.inside(field.owner)?, field.declared?, client_name(model, field.ty)?);
    let own = Annotations(scope, declared.annotations);
    let parameter = match declared.value.map(|value| scope.unit()[scope.unit().untyped(value)]) {
        None => own,
        Some(Expression::Local(local)) if let Origin::Parameter(rows) = scope.unit()[local].1 => {
            Annotations(scope, rows)
        }
        _ => return None,
    };
    if own.find("Autowired").is_none() {
        Annotations::of_class(model, field.owner, scope.arena)?.find_composed(&is_component)?;
    }

    let is_test = |file| model.repository.path(file).contains("src/test/");
    let file = scope.source.file;
    let mut beans = Vec::new();
    for Offer { file: other, .. } in model.repository.offers(offers::client_beans()) {
        if model.share_module(other, file) && (is_test(file) || !is_test(other)) {
            beans.extend(methods_providing(client, Scope { source: model.source(other), ..scope }));
        }
    }
    let is_primary = |&(scope, it): &(Scope, &Method)| Annotations(scope, it.annotations).find("Primary").is_some();
    if let Some(qualifier) = parameter.find("Qualifier").or_else(|| own.find("Qualifier")) {
        let name = scope.text(qualifier.value(&["value"])?)?;
        beans.retain(|&(scope, method)| has_name(scope, method, &name));
    } else if beans.iter().any(is_primary) {
        beans.retain(is_primary);
    } else if beans.len() > 1 {
        let name = scope.source.name_of(declared.declaration);
        beans.retain(|&(scope, method)| has_name(scope, method, name));
    }
    let [(scope, method)] = beans[..] else { return None };
    Some((scope, method.result?))
}

/// The `@Bean` methods of the scope's file that give such a client, each with the scope of its class.
fn methods_providing<'s, 'a>(client: &str, scope: Scope<'s, 'a>) -> Vec<(Scope<'s, 'a>, &'a Method)> {
    let (model, source, mut beans) = (scope.model, scope.source, Vec::new());
    for (class, declared) in source.classes() {
        let scope = Scope { class, ..scope };
        for method in declared.methods.of(&source.unit.methods) {
            if Annotations(scope, method.annotations).find("Bean").is_some()
                && let Some(returns) = method.returns
                && client_name(model, model.types(source)[returns.index()]) == Some(client)
            {
                beans.push((scope, method));
            }
        }
    }
    beans
}

fn client_name<'a>(model: &Model<'a>, ty: Ty<'a>) -> Option<&'a str> {
    match model.library_name(ty)?.1 {
        "RestOperations" => Some("RestTemplate"),
        name => CLIENTS.contains(&name).then_some(name),
    }
}

fn is_component(annotation: Ty) -> bool {
    matches!(
        spring_name(annotation),
        Some("Component" | "Service" | "Repository" | "Controller" | "RestController" | "Configuration")
    )
}

/// A bean has the names that `@Bean` gives, or else its method's, and that of its own qualifier.
pub fn has_name(scope: Scope, method: &Method, name: &str) -> bool {
    let is_given_by = |annotation| {
        let names = Annotations(scope, method.annotations).find(annotation)?.value(&["value", "name"])?;
        Some(scope.elements(names).into_iter().any(|it| scope.text(it).as_deref() == Some(name)))
    };
    is_given_by("Bean").unwrap_or_else(|| scope.source.name_of(method.declaration) == name)
        || is_given_by("Qualifier") == Some(true)
}
