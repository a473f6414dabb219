//! The `mappings` and `beans` endpoints of Spring Boot's Actuator, and OpenAPI documents:
//! <https://docs.spring.io/spring-boot/api/rest/actuator/>

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Outcome, Sink};
use crate::runtime::{Details, FactKind};

pub(super) const METHODS: [&str; 8] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"];

/// A whole response, or one application context of it.
#[derive(Deserialize)]
pub struct Export {
    contexts: Option<BTreeMap<String, Export>>,
    mappings: Option<Mappings>,
    beans: Option<BTreeMap<String, Bean>>,
    paths: Option<BTreeMap<String, serde_json::Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mappings {
    #[serde(default)]
    dispatcher_servlets: BTreeMap<String, Vec<Mapping>>,
    #[serde(default)]
    dispatcher_handlers: BTreeMap<String, Vec<Mapping>>,
}

#[derive(Deserialize)]
struct Mapping {
    predicate: Option<String>,
    details: Option<MappingDetails>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MappingDetails {
    request_mapping_conditions: Option<Conditions>,
    handler_function: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Conditions {
    patterns: Vec<String>,
    #[serde(default)]
    methods: Vec<String>,
}

#[derive(Deserialize)]
struct Bean {
    r#type: Option<String>,
    scope: Option<String>,
    dependencies: Option<Vec<String>>,
}

impl Mapping {
    fn conditions(self) -> Vec<Conditions> {
        match (self.details, self.predicate) {
            (Some(MappingDetails { handler_function: Some(_), .. }), Some(predicate)) => {
                let routes = super::predicates::routes(&predicate).into_iter();
                routes
                    .map(|(method, path)| Conditions { patterns: vec![path], methods: Vec::from_iter(method) })
                    .collect()
            }
            (details, _) => Vec::from_iter(details.and_then(|details| details.request_mapping_conditions)),
        }
    }
}

impl Export {
    fn contexts(mut self) -> Vec<Self> {
        self.contexts.take().map_or_else(|| vec![self], |contexts| contexts.into_values().collect())
    }
}

pub(super) fn mappings(mut export: Export, sink: &mut Sink) -> Outcome {
    if export.contexts.is_none() && export.mappings.is_none() && export.paths.is_none() {
        return Err("it has no contexts, mappings or paths".to_owned());
    }
    for (path, item) in export.paths.take().into_iter().flatten().filter(|(path, _)| path.starts_with('/')) {
        for method in METHODS.into_iter().filter(|method| item.get(method.to_ascii_lowercase()).is_some()) {
            sink.add_http(FactKind::SpringRoute, method, route(&path), None);
        }
    }
    let mappings = export.contexts().into_iter().filter_map(|context| context.mappings);
    let lists =
        mappings.flat_map(|it| it.dispatcher_servlets.into_values().chain(it.dispatcher_handlers.into_values()));
    for Conditions { patterns, methods } in lists.flatten().flat_map(Mapping::conditions) {
        let methods = methods.iter().map(String::as_str).chain(methods.is_empty().then_some("ANY"));
        for (pattern, method) in patterns.iter().flat_map(|pattern| methods.clone().map(move |it| (pattern, it))) {
            sink.add_http(FactKind::SpringRoute, method, route(pattern), None);
        }
    }
    Ok(())
}

pub(super) fn beans(export: Export, sink: &mut Sink) -> Outcome {
    if export.contexts.is_none() && export.beans.is_none() {
        return Err("it has no contexts or beans".to_owned());
    }
    for (name, Bean { r#type, scope, dependencies }) in
        export.contexts().into_iter().filter_map(|it| it.beans).flatten()
    {
        sink.add(FactKind::SpringBean, &name, Details { r#type, scope, dependencies, ..Details::default() });
    }
    Ok(())
}

/// The pattern as the map writes it: with a leading slash, and `{id:\d+}` as `{id}`.
fn route(pattern: &str) -> String {
    let (mut depth, mut is_in_expression) = (0, false);
    let kept = pattern.trim_start_matches('/').chars().filter(|&c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        is_in_expression = depth > 0 && (is_in_expression || c == ':');
        !is_in_expression
    });
    ['/'].into_iter().chain(kept).collect()
}
