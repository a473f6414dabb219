//! JAX-RS, as Jersey, RESTEasy and Quarkus serve it. On a MicroProfile client, its annotations are requests.

use forge_link::{
    Fragment, Offer,
    http::{FinalSlash, Method, Rules, Url, UrlPart},
};
use forge_records::graph::Evidence;

use super::{
    annotations::Annotations,
    controllers::{self, Controller, Route, hierarchy, joined, mapped_methods},
    model::{Arena, ClassId, Model, Source, Ty},
    offers,
    values::Scope,
};
use crate::jvm::{
    applications::SPRING,
    parse::java::{ClassKind, Expression, Modifiers, Type, simple_name},
};

const PACKAGES: [&str; 2] = ["jakarta.ws.rs", "javax.ws.rs"];
const CLIENT_PACKAGES: [&str; 1] = ["org.eclipse.microprofile.rest.client.inject"];
const RULES: Rules = Rules { final_slash: FinalSlash::Ignored, ..SPRING };
/// How many locators may lead to one resource, and how many are followed from one root.
const DEEPEST: usize = 4;
const MOST_RESOURCES: usize = 1_000;

pub fn may_state_application_path(source: &Source) -> bool {
    let is_it =
        |row: &Type| matches!(*row, Type::Named(name, _) if simple_name(source.text(name)) == "ApplicationPath");
    uses_it(source) && source.unit.types.iter().any(is_it)
}

fn uses_it(source: &Source) -> bool {
    source.imports().any(|import| PACKAGES.iter().any(|package| import.starts_with(package)))
}

pub fn link<'a>(model: &Model<'a>, source: &Source<'a>, arena: &Arena<'a>, fragment: &mut Fragment) {
    let is_used = uses_it(source);
    for (class, declared) in source.classes().filter(|(_, class)| is_used || class.supertypes.1 > 0) {
        let scope = Scope { model, source, class, arena };
        if declared.kind == ClassKind::Interface {
            if Annotations(scope, declared.annotations).find_in(&CLIENT_PACKAGES, "RegisterRestClient").is_some() {
                let prefix = hierarchy(scope).find_map(path);
                controllers::send(scope, &vec![UrlPart::Environment], prefix.as_slice(), &routes(scope), fragment);
            }
        } else if !declared.modifiers.has(Modifiers::ABSTRACT | Modifiers::LOCAL)
            && let Some(own) = hierarchy(scope).find_map(path)
            // A test's stand-in for a resource's interface is not served.
            && (is_used || !model.repository.path(source.file).contains("src/test/"))
        {
            serve(scope, joined(&[application_path(scope)], &[own]), fragment);
        }
    }
}

/// Adds the endpoints of a root resource, and of those that its locators return.
fn serve(root: Scope, prefixes: Vec<Url>, fragment: &mut Fragment) {
    let controller = Controller { scope: root, framework: "jax-rs", evidence: Evidence::SYNTACTIC, rules: RULES };
    let mut pending = vec![(root, prefixes, Vec::new())];
    for _ in 0..MOST_RESOURCES {
        let Some((scope, prefixes, mut way)) = pending.pop() else { return };
        way.push(scope.class);
        let (locators, served): (Vec<_>, Vec<_>) = routes(scope).into_iter().partition(|it| it.methods.is_empty());
        controller.serve(&prefixes, &served, fragment);
        for Route { handler, paths, .. } in locators {
            match located(scope, handler).and_then(|class| scope.inside(class)) {
                Some(inner) if way.len() <= DEEPEST && !way.contains(&inner.class) => {
                    pending.push((inner, joined(&prefixes, &paths), way.clone()));
                }
                _ => {
                    let unknown = Route { handler, methods: Vec::new(), paths: vec![vec![UrlPart::Unknown]] };
                    controller.serve(&[], &[unknown], fragment);
                }
            }
        }
    }
}

/// A route without a method is a locator.
fn routes<'a>(scope: Scope<'_, 'a>) -> Vec<Route<'a>> {
    let mapping = |annotations: Annotations| {
        let names = annotations.of_packages(&PACKAGES).map(|(name, _)| name);
        let verbs = names.filter(|name| !name.contains(char::is_lowercase));
        let (methods, path): (Vec<Method>, _) = (verbs.filter_map(|it| it.parse().ok()).collect(), path(annotations));
        (!methods.is_empty() || path.is_some()).then_some((methods, path))
    };
    let mapped = mapped_methods(scope, mapping).into_iter();
    mapped.map(|(handler, (methods, path))| Route { handler, methods, paths: Vec::from_iter(path) }).collect()
}

fn path(annotations: Annotations) -> Option<Url> {
    let annotation = annotations.find_in(&PACKAGES, "Path")?;
    Some(with_wildcard(annotation.scope.url(annotation.value(&["value"])?)))
}

/// A last variable whose pattern is `.*` or `.+` takes slashes too.
fn with_wildcard(mut url: Url) -> Url {
    if let Some(UrlPart::Text(text)) = url.last_mut()
        && let Some(open) = text.strip_suffix(":.*}").or_else(|| text.strip_suffix(":.+}"))
        && let Some((before, name)) = open.rsplit_once('{')
        && (before.is_empty() || before.ends_with('/'))
    {
        *text = format!("{before}{{*{name}}}");
    }
    url
}

/// The class that a locator makes, or else the one that it is declared to return.
fn located<'a>(scope: Scope<'_, 'a>, locator: &super::model::Method<'a>) -> Option<ClassId> {
    let (model, home) = (scope.model, scope.inside(locator.owner)?);
    let made = match locator.declared?.result.map(|result| home.unit()[home.unit().untyped(result)]) {
        Some(Expression::New(ty, ..) | Expression::ClassLiteral(ty)) => model.types(home.source)[ty.index()],
        _ => match locator.returns {
            Ty::Class(class, &[resource]) if class == model.library.known.class => resource,
            returns => returns,
        },
    };
    made.class().filter(|&class| !model.is_library(class))
}

/// What comes before every resource: that of a setting, or else of `@ApplicationPath`.
fn application_path(scope: Scope) -> Url {
    let (model, file) = (scope.model, scope.source.file);
    let mut stated = Vec::new();
    for Offer { file: other, .. } in model.repository.offers(offers::application_paths()) {
        let is_for_tests = other != file && model.repository.path(other).contains("src/test/");
        if is_for_tests || !(model.runs_with(other, file) || model.runs_with(file, other)) {
            continue;
        }
        let source = model.source(other);
        for (class, declared) in source.classes() {
            let annotations = Annotations(Scope { source, class, ..scope }, declared.annotations);
            let annotation = annotations.find_in(&PACKAGES, "ApplicationPath");
            let text = annotation.and_then(|it| Some(it.scope.text(it.value(&["value"])?)));
            stated.extend(text.map(|text| (!model.share_module(other, file), text)));
        }
    }
    stated.sort();
    stated.dedup();
    let default = match &stated[..] {
        [] => "",
        [(_, Some(path))] | [(false, Some(path)), (true, _), ..] => path.trim_end_matches("/*"),
        _ => return vec![UrlPart::Unknown],
    };
    let keys = ["spring.jersey.application-path", "quarkus.resteasy.path", "quarkus.rest.path"];
    vec![UrlPart::Text(keys.iter().fold(default.to_owned(), |inner, key| format!("${{{key}:{inner}}}")))]
}
