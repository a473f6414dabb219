//! Mapping annotations. On a controller they are endpoints; on a Feign client or an HTTP interface, requests.

use forge_link::{
    Fragment,
    http::{self, Url, UrlPart},
};
use forge_records::graph::Evidence;

use super::generated;
use crate::jvm::{
    applications::SPRING,
    link::{
        annotations::{Annotation, Annotations, spring_name},
        controllers::{self, Controller, Route, first, hierarchy, joined, mapped_methods},
        values::Scope,
    },
    parse::java::{ClassKind, Modifiers},
};

#[derive(Default)]
struct Mapping {
    /// Empty if none is stated.
    paths: Vec<Url>,
    methods: Vec<http::Method>,
    is_exchange: bool,
}

pub fn link(scope: Scope, fragment: &mut Fragment) {
    let Some((_, class)) = scope.model.source_of(scope.class) else { return };
    match class.kind {
        ClassKind::Interface => requests(scope, Annotations(scope, class.annotations).find("FeignClient"), fragment),
        ClassKind::Class | ClassKind::Record if !class.modifiers.has(Modifiers::ABSTRACT | Modifiers::LOCAL) => {
            endpoints(scope, fragment);
        }
        _ => {}
    }
}

/// The verb in a name such as `GetMapping` or `GetExchange`, which is `Any` for the general forms.
fn verb(name: &str) -> Option<http::Method> {
    match name {
        "RequestMapping" | "HttpExchange" => Some(http::Method::Any),
        _ => name.strip_suffix("Mapping").or(name.strip_suffix("Exchange"))?.parse().ok(),
    }
}

fn mapping(annotations: Annotations) -> Option<Mapping> {
    let composed = annotations.find_composed(&|ty| spring_name(ty).and_then(verb).is_some())?;
    let name = spring_name(composed.found.ty)?;
    let elements = |names| {
        let value = composed.value(names).into_iter();
        value.flat_map(|(scope, value)| scope.elements(value).into_iter().map(move |element| (scope, element)))
    };
    let mut methods: Vec<_> = elements(&["method"]).filter_map(|(scope, method)| scope.method(method)).collect();
    methods.extend(verb(name).filter(|&verb| verb != http::Method::Any));
    let paths = elements(&["value", "path", "url"]).map(|(scope, path)| scope.url(path)).collect();
    Some(Mapping { paths, methods, is_exchange: name.ends_with("Exchange") })
}

/// A class is served if it is a `@Controller`. Before Spring 6 a mapping on any bean's class was enough, and a
/// project may register the classes with a marker of its own.
fn controller_evidence(scope: Scope) -> Option<Evidence> {
    let is_controller = |ty| matches!(spring_name(ty), Some("Controller" | "RestController"));
    let own = hierarchy(scope).next()?;
    let is_marker = |it: Annotation| it.ty.class().is_some_and(|class| scope.model[class].name.ends_with("Controller"));
    if hierarchy(scope).any(|annotations| annotations.find_composed(&is_controller).is_some()) {
        Some(Evidence::SYNTACTIC)
    } else {
        let is_bean = || own.find("Component").is_some() && own.find("RequestMapping").is_some();
        (own.iter().any(is_marker) || is_bean()).then_some(Evidence::INFERRED)
    }
}

fn endpoints(scope: Scope, fragment: &mut Fragment) {
    let Some(evidence) = controller_evidence(scope) else {
        return generated::link(scope, "ApiDelegate", &[], &[], fragment);
    };
    let shared = hierarchy(scope).find_map(mapping).unwrap_or_default();
    let route = |(handler, mapping): (_, Mapping)| {
        let mut methods = [&shared.methods[..], &mapping.methods].concat();
        methods.extend(methods.is_empty().then_some(http::Method::Any));
        methods.sort_unstable();
        methods.dedup();
        Route { handler, methods, paths: mapping.paths }
    };
    let routes: Vec<Route> = mapped_methods(scope, mapping).into_iter().map(route).collect();
    generated::link(scope, "Api", &shared.paths, &routes, fragment);
    Controller { scope, framework: "spring", evidence, rules: SPRING }.serve(&shared.paths, &routes, fragment);
}

fn requests(scope: Scope, feign: Option<Annotation>, fragment: &mut Fragment) {
    let shared = hierarchy(scope).find_map(mapping).unwrap_or_default();
    let value = |elements| feign.and_then(|it| it.value(elements)).map(|it| scope.url(it)).filter(|it| !it.is_empty());
    let mut base = value(&["url"]).or_else(|| value(&["name", "value"])).unwrap_or_default();
    // Feign takes a bare name or address as a host. A property that is the whole URL brings its own scheme.
    let is_property = |text: &str| text.starts_with("${") && value(&["url"]).is_some();
    if let Some(UrlPart::Text(text)) = base.first_mut()
        && !text.contains("://")
        && !is_property(text)
    {
        text.insert_str(0, "http://");
    }
    // Without a `url`, the settings may give one under the client's name.
    let id = value(&["contextId"]).or_else(|| value(&["name", "value"])).filter(|_| value(&["url"]).is_none());
    if let (Some([UrlPart::Text(id)]), [UrlPart::Text(host)]) = (id.as_deref(), &mut base[..])
        && !id.contains(['$', ':'])
    {
        *host = format!("${{spring.cloud.openfeign.client.config.{id}.url:{host}}}");
    }
    let prefixes = joined(value(&["path"]).as_slice(), first(&shared.paths));
    let mut routes = Vec::new();
    for (handler, mapping) in mapped_methods(scope, mapping) {
        if feign.is_some() || mapping.is_exchange && handler.owner == scope.class {
            let verb = mapping.methods.first().or(shared.methods.first()).copied();
            let methods = Vec::from_iter(verb.or(feign.map(|_| http::Method::Get)));
            routes.push(Route { handler, methods, paths: mapping.paths });
        }
    }
    controllers::send(scope, &base, &prefixes, &routes, fragment);
}
