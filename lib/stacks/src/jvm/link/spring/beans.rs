//! Finds the `@Bean` method that provides an injected HTTP client.

use std::sync::OnceLock;

use forge_records::graph::FileId;

use super::{
    annotations::{Annotations, spring_name},
    values::Scope,
};
use crate::jvm::{
    link::model::{ClassId, Model, Ty},
    parse::java::{Expression, ExpressionId, Method, Origin},
};

/// The methods that provide clients. They are looked for when the first injected client is met.
#[derive(Default)]
pub struct Beans<'a>(OnceLock<Vec<Bean<'a>>>);

struct Bean<'a> {
    file: FileId,
    class: ClassId,
    client: &'a str,
    method: &'a Method,
}

impl<'a> Beans<'a> {
    /// What the bean method returns that fills a field. As in Spring, a qualifier decides first, then being the only
    /// one, then `@Primary`, then the field's name.
    pub fn provided<'s>(&self, scope: Scope<'s, 'a>, id: ExpressionId) -> Option<(Scope<'s, 'a>, ExpressionId)> {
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
        let mut beans: Vec<_> = (self.0.get_or_init(|| find(scope)).iter())
            .filter(|bean| bean.client == client && model.share_module(bean.file, file))
            .filter(|bean| is_test(file) || !is_test(bean.file))
            .filter_map(|bean| Some((scope.inside(bean.class)?, bean.method)))
            .collect();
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
}

fn find<'a>(scope: Scope<'_, 'a>) -> Vec<Bean<'a>> {
    let (model, mut beans) = (scope.model, Vec::new());
    for source in &model.sources {
        for (class, declared) in source.classes() {
            let scope = Scope { source, class, ..scope };
            for method in declared.methods.of(&source.unit.methods) {
                if Annotations(scope, method.annotations).find("Bean").is_some()
                    && let Some(returns) = method.returns
                    && let Some(client) = client_name(model, model.types(source)[returns.index()])
                {
                    beans.push(Bean { file: source.file, class, client, method });
                }
            }
        }
    }
    beans
}

fn client_name<'a>(model: &Model<'a>, ty: Ty<'a>) -> Option<&'a str> {
    match model.library_name(ty)?.1 {
        "RestOperations" => Some("RestTemplate"),
        name => matches!(name, "WebClient" | "RestClient" | "RestTemplate").then_some(name),
    }
}

fn is_component(annotation: Ty) -> bool {
    matches!(
        spring_name(annotation),
        Some("Component" | "Service" | "Repository" | "Controller" | "RestController" | "Configuration")
    )
}

/// A bean has the names that `@Bean` gives, or else its method's, and that of its own qualifier.
fn has_name(scope: Scope, method: &Method, name: &str) -> bool {
    let is_given_by = |annotation| {
        let names = Annotations(scope, method.annotations).find(annotation)?.value(&["value", "name"])?;
        Some(scope.elements(names).into_iter().any(|it| scope.text(it).as_deref() == Some(name)))
    };
    is_given_by("Bean").unwrap_or_else(|| scope.source.name_of(method.declaration) == name)
        || is_given_by("Qualifier") == Some(true)
}
