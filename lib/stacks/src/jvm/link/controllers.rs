//! What the frameworks share whose routes are annotated methods. Start at [`Controller::serve`].

use forge_link::{
    Fragment,
    http::{self, Adjustment, Caller, Endpoint, MOST_ENDPOINTS, Request, Rules, Url, UrlPart},
};
use forge_records::graph::{Evidence, FileId, Location, NodeId, Severity};
use rustc_hash::FxHashSet;

use super::{
    annotations::Annotations,
    model::{Candidate, Candidates, Method, Model},
    values::Scope,
};

/// A class that a framework serves.
pub struct Controller<'s, 'a> {
    pub scope: Scope<'s, 'a>,
    pub framework: &'static str,
    pub evidence: Evidence,
    pub rules: Rules,
}

pub struct Route<'a> {
    pub handler: &'a Method<'a>,
    pub methods: Vec<http::Method>,
    /// Empty if none is stated.
    pub paths: Vec<Url>,
}

impl<'a> Controller<'_, 'a> {
    /// Adds an endpoint for each prefix, path and method.
    pub fn serve(&self, prefixes: &[Url], routes: &[Route<'a>], fragment: &mut Fragment) {
        let Self { scope, framework, evidence, rules } = *self;
        let model = scope.model;
        let own =
            model.source_of(scope.class).and_then(|(source, class)| Some(source.facts[class.declaration?].location));
        let paths: usize = routes.iter().map(|route| route.paths.len().max(1)).sum();
        if prefixes.len().saturating_mul(paths) > MOST_ENDPOINTS {
            let message =
                format!("{} has more than the limit of 20,000 routes, so none is mapped", model[scope.class].name);
            fragment.traffic.adjustments.push((scope.source.file, Adjustment::HidesRoutes));
            return fragment.diagnostic(Severity::Warning, "too-many-routes", Some(scope.source.file), message);
        }
        for Route { handler, methods, paths } in routes {
            let Some((mut file, mut location, node)) = place(model, handler) else { continue };
            // The file decides which application serves an endpoint, and that is the controller's.
            if !model.share_module(file, scope.source.file) {
                (file, location) = (scope.source.file, own.unwrap_or(location));
            }
            for url in joined(prefixes, paths) {
                let Some(path) = literal(&url) else {
                    fragment.unresolved(node, handler.name.to_owned(), "computed-route", &[]);
                    fragment.traffic.adjustments.push((scope.source.file, Adjustment::HidesRoutes));
                    continue;
                };
                fragment.traffic.endpoints.extend(methods.iter().map(|&method| Endpoint {
                    file,
                    location,
                    method,
                    path: path.clone(),
                    startup_segments: 0,
                    handler: Some(node),
                    framework: framework.into(),
                    evidence,
                    rules: Rules { last_variable_may_be_empty: path.ends_with("/*"), ..rules },
                    turns: Vec::new(),
                }));
            }
        }
    }
}

/// Adds the requests of an interface from which a framework makes a client. Each goes to the first of its paths.
pub fn send<'a>(scope: Scope<'_, 'a>, base: &Url, prefixes: &[Url], routes: &[Route<'a>], fragment: &mut Fragment) {
    // A base without a host means the application's own server, as it does in a test.
    let is_local = matches!(base.first(), Some(UrlPart::Text(text)) if text.starts_with('/'));
    for Route { handler, methods, paths } in routes {
        let Some((file, location, owner)) = place(scope.model, handler) else { continue };
        fragment.traffic.requests.extend(joined(first(prefixes), first(paths)).into_iter().map(|url| Request {
            file,
            location: location.position().into(),
            owner,
            method: methods.first().copied(),
            base: base.clone(),
            url,
            client: scope.model[scope.class].name.to_owned(),
            caller: if is_local { Caller::Test } else { Caller::Server },
            hooks: Vec::new(),
        }));
    }
}

pub fn first(paths: &[Url]) -> &[Url] {
    &paths[..paths.len().min(1)]
}

/// The annotations of the class and of its supertypes, nearest first.
pub fn hierarchy<'s, 'a>(scope: Scope<'s, 'a>) -> impl Iterator<Item = Annotations<'s, 'a>> + Clone {
    let ancestors = scope.model.ancestry(scope.class).known.iter();
    ancestors.filter_map(move |&(ancestor, _)| Annotations::of_class(scope.model, ancestor, scope.arena))
}

/// Each method of the class that has a mapping, of its own or from the nearest method that it overrides.
pub fn mapped_methods<'s, 'a, T>(
    scope: Scope<'s, 'a>,
    mapping: impl Fn(Annotations<'s, 'a>) -> Option<T>,
) -> Vec<(&'a Method<'a>, T)> {
    let Scope { model, class, arena, .. } = scope;
    let (mut mapped, mut seen) = (Vec::new(), FxHashSet::default());
    for &(owner, arguments) in model.ancestry(class).known.iter().filter(|it| !model.is_library(it.0)) {
        for method in model.members(owner).methods {
            let Some(mapping) = Annotations::of_method(model, method, arena).and_then(&mapping) else { continue };
            let mut namesakes = Candidates::new();
            model.methods(model.own_type(class), method.name, &|_| true, &mut namesakes, arena);
            let nearest = namesakes.iter().find(|&&it| model.overrides(it, Candidate { method, arguments }, arena));
            let handler = nearest.map_or(method, |it| it.method);
            if seen.insert(handler.node) {
                mapped.push((handler, mapping));
            }
        }
    }
    mapped.sort_by_key(|(handler, _)| handler.node);
    mapped
}

fn place<'a>(model: &Model<'a>, method: &Method<'a>) -> Option<(FileId, Location, NodeId)> {
    let (source, _) = model.source_of(method.owner)?;
    Some((source.file, source.facts[method.declared?.declaration].location, method.node?))
}

/// Each prefix with each path. A list that is empty stands for the empty path.
pub fn joined(prefixes: &[Url], paths: &[Url]) -> Vec<Url> {
    if prefixes.is_empty() || paths.is_empty() {
        return if prefixes.is_empty() && paths.is_empty() { vec![Url::new()] } else { [prefixes, paths].concat() };
    }
    let join = |prefix: &Url, path: &Url| {
        let (mut prefix, mut path) = (prefix.clone(), path.clone());
        if let (Some(UrlPart::Text(end)), Some(UrlPart::Text(start))) = (prefix.last_mut(), path.first()) {
            *end = format!("{}/{}", end.trim_end_matches('/'), start.trim_start_matches('/'));
            path.remove(0);
        }
        prefix.append(&mut path);
        prefix
    };
    prefixes.iter().flat_map(|prefix| paths.iter().map(move |path| join(prefix, path))).collect()
}

/// A path that is known, but perhaps for the pattern of a variable, as in `"/{login:" + LOGIN + "}"`.
fn literal(url: &Url) -> Option<String> {
    let is_in_pattern = |before: &[UrlPart]| {
        http::flatten(before).rsplit_once('{').is_some_and(|(_, open)| open.contains(':') && !open.contains('}'))
    };
    let is_known = |(index, part): (usize, &UrlPart)| matches!(part, UrlPart::Text(_)) || is_in_pattern(&url[..index]);
    url.iter().enumerate().all(is_known).then(|| http::flatten(url))
}
