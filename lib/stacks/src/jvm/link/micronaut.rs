//! Micronaut. Its routing annotations are endpoints on a `@Controller`, and requests on a `@Client`.

use forge_link::{
    Fragment,
    http::{FinalSlash, Method, Rules, Url, UrlPart, bracketed},
};
use forge_records::graph::Evidence;

use super::{
    annotations::{Annotation, Annotations},
    controllers::{self, Controller, Route, hierarchy, mapped_methods},
    model::{Arena, Model, Source},
    values::Scope,
};
use crate::jvm::{applications::SPRING, parse::java::Modifiers};

const PACKAGES: [&str; 2] = ["io.micronaut.http.annotation", "io.micronaut.http.client.annotation"];
const RULES: Rules = Rules { final_slash: FinalSlash::Ignored, ..SPRING };

pub fn link<'a>(model: &Model<'a>, source: &Source<'a>, arena: &Arena<'a>, fragment: &mut Fragment) {
    if !source.imports().any(|import| import.starts_with("io.micronaut.")) {
        return;
    }
    for (class, declared) in source.classes() {
        let scope = Scope { model, source, class, arena };
        if let Some(client) = Annotations(scope, declared.annotations).find_in(&PACKAGES, "Client") {
            send(scope, client, fragment);
        } else if !model[class].is_interface
            && !declared.modifiers.has(Modifiers::ABSTRACT)
            && let Some(controller) = hierarchy(scope).find_map(|it| it.find_in(&PACKAGES, "Controller"))
        {
            Controller { scope, framework: "micronaut", evidence: Evidence::SYNTACTIC, rules: RULES }.serve(
                &paths(controller, &["value"]),
                &routes(scope),
                fragment,
            );
        }
    }
}

/// The value of `@Client` is a URL, the name of a service, or a path on the application's own server.
fn send(scope: Scope, client: Annotation, fragment: &mut Fragment) {
    let mut base = client.value(&["value", "id"]).map(|it| scope.url(it)).unwrap_or_default();
    if let Some(UrlPart::Text(text)) = base.first_mut()
        && !text.starts_with(['/', '$'])
        && !text.contains("://")
    {
        text.insert_str(0, "http://");
    }
    controllers::send(scope, &base, &paths(client, &["path"]), &routes(scope), fragment);
}

fn routes<'a>(scope: Scope<'_, 'a>) -> Vec<Route<'a>> {
    let mappings = |annotations: Annotations| {
        let mapping =
            |(name, it): (&str, _)| Some((name.parse::<Method>().ok()?, paths(it, &["uris", "value", "uri"])));
        Some(annotations.of_packages(&PACKAGES).filter_map(mapping).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    };
    let mut routes = Vec::new();
    for (handler, mappings) in mapped_methods(scope, mappings) {
        routes.extend(mappings.into_iter().map(|(method, paths)| Route { handler, methods: vec![method], paths }));
    }
    routes
}

fn paths(annotation: Annotation, elements: &[&str]) -> Vec<Url> {
    let mut paths = Vec::new();
    for url in annotation.items(elements).into_iter().map(|item| annotation.scope.url(item)) {
        match &url[..] {
            [UrlPart::Text(template)] => {
                paths.extend(expansions(template).into_iter().map(|it| vec![UrlPart::Text(it)]))
            }
            _ => paths.push(url),
        }
    }
    paths
}

/// The paths of a URI template (RFC 6570). `{/id}` may be left out, `{+path}` takes slashes, and `{?max}` is a query.
fn expansions(mut rest: &str) -> Vec<String> {
    let (mut paths, mut path) = (Vec::new(), String::new());
    while let Some(start) = rest.find('{') {
        path.push_str(&rest[..start]);
        let variable;
        (variable, rest) = bracketed(&rest[start..], ['{', '}']);
        let is_optional = variable.starts_with('/');
        if is_optional {
            paths.push(path.clone());
            path.push('/');
        }
        let variable = &variable[usize::from(is_optional)..];
        let (name, pattern) = variable.split_once(':').unwrap_or((variable, ""));
        match name.strip_prefix('+') {
            _ if path.ends_with('$') => path.extend(["{", variable, "}"]),
            _ if name.starts_with(['?', '&', '#', '.']) => {}
            Some(name) => path.extend(["{*", name, "}"]),
            None if matches!(pattern, ".*" | ".+") => path.extend(["{*", name, "}"]),
            // A number is the greatest length.
            None if pattern.bytes().all(|it| it.is_ascii_digit()) => path.extend(["{", name, "}"]),
            None => path.extend(["{", variable, "}"]),
        }
    }
    paths.push(path + rest);
    paths
}
