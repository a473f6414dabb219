//! Mapping annotations. On a controller they are endpoints; on a Feign client or an HTTP interface, requests.

use forge_link::{
    Fragment,
    http::{self, Adjustment, Caller, Endpoint, MOST_ENDPOINTS, Request, Rules, Url, UrlPart},
};
use forge_records::graph::{Evidence, FileId, Location, NodeId, Severity};
use rustc_hash::FxHashSet;

use super::{
    annotations::{Annotation, Annotations, spring_name},
    values::Scope,
};
use crate::jvm::{
    applications::SPRING,
    link::model::{Candidate, Candidates, Method, Model},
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

/// The annotations of the class and of its supertypes, nearest first.
fn hierarchy<'s, 'a>(scope: Scope<'s, 'a>) -> impl Iterator<Item = Annotations<'s, 'a>> + Clone {
    let ancestors = scope.model.ancestry(scope.class).known.iter();
    ancestors.filter_map(move |&(ancestor, _)| Annotations::of_class(scope.model, ancestor, scope.arena))
}

/// Each method of the class that has a mapping, of its own or from the nearest method that it overrides.
fn mapped_methods<'a>(scope: Scope<'_, 'a>) -> Vec<(&'a Method<'a>, Mapping)> {
    let Scope { model, class, arena, .. } = scope;
    let (mut mapped, mut seen) = (Vec::new(), FxHashSet::default());
    for &(owner, arguments) in model.ancestry(class).known.iter().filter(|it| !model.is_library(it.0)) {
        for method in model.members(owner).methods {
            let Some(mapping) = Annotations::of_method(model, method, arena).and_then(mapping) else { continue };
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
    let Some(evidence) = controller_evidence(scope) else { return };
    let (model, shared) = (scope.model, hierarchy(scope).find_map(mapping).unwrap_or_default());
    let own = model.source_of(scope.class).and_then(|(source, class)| Some(source.facts[class.declaration?].location));
    let mapped = mapped_methods(scope);
    let paths: usize = mapped.iter().map(|(_, mapping)| mapping.paths.len().max(1)).sum();
    if shared.paths.len().saturating_mul(paths) > MOST_ENDPOINTS {
        let message =
            format!("{} has more than the limit of 20,000 routes, so none is mapped", model[scope.class].name);
        fragment.traffic.adjustments.push((scope.source.file, Adjustment::HidesRoutes));
        return fragment.diagnostic(Severity::Warning, "too-many-routes", Some(scope.source.file), message);
    }
    for (handler, mapping) in mapped {
        let Some((mut file, mut location, node)) = place(model, handler) else { continue };
        // The file decides which application serves an endpoint, and that is the controller's.
        if !model.share_module(file, scope.source.file) {
            (file, location) = (scope.source.file, own.unwrap_or(location));
        }
        let mut methods = [&shared.methods[..], &mapping.methods].concat();
        methods.extend(methods.is_empty().then_some(http::Method::Any));
        methods.sort_unstable();
        methods.dedup();
        for url in joined(&shared.paths, &mapping.paths) {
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
                framework: "spring".into(),
                evidence,
                rules: Rules { last_variable_may_be_empty: path.ends_with("/*"), ..SPRING },
                turns: Vec::new(),
            }));
        }
    }
}

fn requests(scope: Scope, feign: Option<Annotation>, fragment: &mut Fragment) {
    let (model, shared) = (scope.model, hierarchy(scope).find_map(mapping).unwrap_or_default());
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
    let prefixes = joined(value(&["path"]).as_slice(), first(&shared.paths));
    for (method, mapping) in mapped_methods(scope) {
        let is_request = feign.is_some() || mapping.is_exchange && method.owner == scope.class;
        let Some((file, location, owner)) = place(model, method).filter(|_| is_request) else { continue };
        let verb = mapping.methods.first().or(shared.methods.first()).copied();
        fragment.traffic.requests.extend(joined(&prefixes, first(&mapping.paths)).into_iter().map(|url| Request {
            file,
            location: location.position().into(),
            owner,
            method: verb.or(feign.map(|_| http::Method::Get)),
            base: base.clone(),
            url,
            client: model[scope.class].name.to_owned(),
            caller: Caller::Server,
            hooks: Vec::new(),
        }));
    }
}

/// A client sends to only one of the paths of a mapping.
fn first(paths: &[Url]) -> &[Url] {
    &paths[..paths.len().min(1)]
}

/// Each prefix with each path. A list that is empty stands for the empty path.
fn joined(prefixes: &[Url], paths: &[Url]) -> Vec<Url> {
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
