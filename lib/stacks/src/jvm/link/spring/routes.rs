//! Functional routes: `RouterFunctions`, their builders, and springdoc's builder, which has the same shape.

use forge_link::{
    Fragment,
    http::{Adjustment, Endpoint, FinalSlash, Method, NamedRoute, Precedence, Rules, Turn},
};
use forge_records::graph::{Evidence, Location, NodeId, Resolution};
use rustc_hash::FxHashMap;

use super::{
    annotations::Annotations,
    values::{MOST_STEPS, Scope},
};
use crate::jvm::{
    applications::SPRING,
    link::{
        check::Checked,
        model::{Arena, Model, Source},
    },
    parse::java::{Call, Code, Expression, ExpressionId},
};

const PACKAGES: [&str; 4] = [
    "org.springframework.web.reactive.function.server",
    "org.springframework.web.servlet.function",
    "org.springdoc.webflux.core.fn",
    "org.springdoc.webmvc.core.fn",
];

/// Bounds what `and` and `or` can multiply to.
const MOST_ALTERNATIVES: usize = 64;
/// How many variables and methods are followed from a `nest` to its routes.
const DEEPEST: u32 = 4;

/// One way to satisfy a request predicate.
#[derive(Clone, PartialEq)]
struct Pattern {
    method: Option<Method>,
    /// `None` if it is computed.
    path: Option<String>,
    /// Whether it also tests what a path does not show, such as a header.
    is_conditional: bool,
}

impl Pattern {
    fn new(method: Option<Method>, path: Option<String>) -> Self {
        Self { method, path, is_conditional: false }
    }
}

/// One call that adds a route.
struct Route {
    at: Location,
    handler: NodeId,
    owner: NodeId,
    patterns: Vec<Pattern>,
    /// How many `nest` calls are around it.
    nesting: u32,
    /// Whether it is reached from a `@Bean` method. Otherwise some other code may still give it a prefix.
    is_bean: bool,
    /// What springdoc calls it in the document that it writes.
    operation: Option<String>,
}

pub fn link<'a>(
    model: &Model<'a>,
    source: &Source<'a>,
    checked: &Checked<'a>,
    arena: &Arena<'a>,
    fragment: &mut Fragment,
) {
    let is_router = |path: &str| {
        let rest = PACKAGES.iter().find_map(|package| path.strip_prefix(package));
        rest.is_some_and(|rest| rest.is_empty() || rest.contains("Route"))
    };
    if !source.unit.imports.iter().any(|import| is_router(source.text(import.1))) {
        return;
    }
    let unit = source.unit;
    let methods: FxHashMap<_, _> = unit.methods.iter().map(|method| (method.declaration, method)).collect();
    let code = unit.code.iter().map(|&code| (model.repository.owner(source.file, code.1), code)).collect();
    let mut finder = Finder { checked, code: &code, routes: FxHashMap::default(), steps: 0, is_bean: false };
    for &Code(class, owner, expressions) in &unit.code {
        let scope = Scope { model, source, class: source.class(class), arena };
        let method = owner.and_then(|owner| methods.get(&owner));
        finder.is_bean = method.is_some_and(|method| Annotations(scope, method.annotations).find("Bean").is_some());
        finder.steps = MOST_STEPS;
        let place = Place {
            scope,
            owner: model.repository.owner(source.file, owner),
            prefixes: &anything(),
            nesting: 0,
            depth: 0,
        };
        unit.list(expressions).iter().for_each(|&id| finder.walk(place, id));
    }

    let mut routes: Vec<Route> = finder.routes.into_values().collect();
    routes.sort_unstable_by_key(|route| route.at.position());
    for route in routes {
        let evidence = Evidence::SYNTACTIC.with(if route.is_bean { Resolution::Complete } else { Resolution::Partial });
        for Pattern { method, path, is_conditional } in route.patterns {
            let Some(path) = path else {
                fragment.unresolved(route.owner, "route", "computed-route", &[]);
                fragment.traffic.adjustments.push((source.file, Adjustment::HidesRoutes));
                continue;
            };
            // What `nest` leaves of a path can be empty with or without a slash.
            let final_slash = if path.ends_with("//") { FinalSlash::Ignored } else { SPRING.final_slash };
            if let Some((method, name)) = method.zip(route.operation.clone()) {
                let named = NamedRoute { file: source.file, method, path: path.clone(), name };
                fragment.traffic.descriptions.named_routes.push(named);
            }
            fragment.traffic.endpoints.push(Endpoint {
                file: source.file,
                location: model
                    .repository
                    .declaration_in(source.file, route.handler)
                    .filter(|_| route.handler != route.owner)
                    .map_or(route.at, |it| it.location),
                method: method.unwrap_or(Method::Any),
                path,
                startup_segments: 0,
                handler: Some(route.handler),
                framework: "spring".into(),
                evidence,
                rules: Rules { precedence: Precedence::Declared, final_slash, may_pass: is_conditional, ..SPRING },
                turns: vec![Turn::new(route.owner, route.at.position(), 0)],
            });
        }
    }
}

struct Finder<'f, 'a> {
    checked: &'f Checked<'a>,
    code: &'f FxHashMap<NodeId, Code>,
    routes: FxHashMap<ExpressionId, Route>,
    /// How many more variables and methods may be followed.
    steps: u32,
    is_bean: bool,
}

#[derive(Clone, Copy)]
struct Place<'p, 'a> {
    scope: Scope<'p, 'a>,
    owner: NodeId,
    prefixes: &'p [Pattern],
    nesting: u32,
    depth: u32,
}

impl<'a> Finder<'_, 'a> {
    fn walk(&mut self, place: Place<'_, 'a>, id: ExpressionId) {
        let (scope, unit) = (place.scope, place.scope.unit());
        if let Expression::Call(call) = unit[id] {
            let call = &unit[call];
            if self.checked.targets[id.index()].is_none() {
                let nested = match scope.parts(call) {
                    ("nest" | "andNest", &[condition, routes, ..]) => {
                        Some((predicate(scope, condition).unwrap_or_else(computed), routes))
                    }
                    ("path", &[path, routes, ..]) => Some((vec![Pattern::new(None, scope.text(path))], routes)),
                    _ => None,
                };
                if let Some((patterns, routes)) = nested {
                    call.receiver.into_iter().for_each(|receiver| self.walk(place, receiver));
                    let prefixes = &both(place.prefixes, &patterns);
                    return self.walk(Place { prefixes, nesting: place.nesting + 1, ..place }, routes);
                }
                if self.route(place, id, call).is_some() {
                    return call.receiver.into_iter().for_each(|receiver| self.walk(place, receiver));
                }
            }
        }
        if (place.nesting > 0 || self.is_bean) && place.depth < DEEPEST && self.steps > 0 {
            self.follow(Place { depth: place.depth + 1, ..place }, id);
        }
        unit.each_part(id, |part| self.walk(place, part));
    }

    /// Goes on in the local or the method of this file that an expression names.
    fn follow(&mut self, place: Place<'_, 'a>, id: ExpressionId) {
        let (scope, unit) = (place.scope, place.scope.unit());
        let called = self.checked.targets[id.index()].and_then(|method| self.code.get_key_value(&method.node?));
        if let Some((&owner, &Code(class, _, expressions))) = called {
            self.steps -= 1;
            let place = Place { scope: Scope { class: scope.source.class(class), ..scope }, owner, ..place };
            unit.list(expressions).iter().for_each(|&id| self.walk(place, id));
        } else if let (Expression::Local(_), Some((_, value))) = (unit[id], scope.definition(id)) {
            self.steps -= 1;
            self.walk(place, value);
        }
    }

    /// Keeps the route that a call adds, if it adds one. A route is seen both where it is written and from each
    /// `nest` that leads to it, and only the most nested sightings count.
    fn route(&mut self, place: Place<'_, 'a>, id: ExpressionId, call: &Call) -> Option<()> {
        let (scope, types) = (place.scope, &self.checked.types);
        let (name, mut arguments) = scope.parts(call);
        let mut patterns = if matches!(name, "route" | "andRoute") {
            predicate(scope, *arguments.split_off_first()?).unwrap_or_else(computed)
        } else {
            let method = verb(name).filter(|_| call.receiver.is_some())?;
            let is_path = types[arguments.first()?.index()].class() == Some(scope.model.library.known.string);
            let path = if is_path { scope.text(*arguments.split_off_first()?) } else { Some(String::new()) };
            vec![Pattern::new(Some(method), path)]
        };
        if let [condition, rest @ ..] = arguments
            && !rest.is_empty()
        {
            let is_declared =
                || scope.model.library_name(types[condition.index()]).is_some_and(|it| it.1 == "RequestPredicate");
            if let Some(conditions) = predicate(scope, *condition).or_else(|| is_declared().then(conditional)) {
                (patterns, arguments) = (both(&patterns, &conditions), rest);
            }
        }
        let handler = self.checked.targets[arguments.first()?.index()].and_then(|method| method.node);
        let route = self.routes.entry(id).or_insert(Route {
            at: Location::new(call.at, call.at.line, call.end_line),
            handler: handler.unwrap_or(place.owner),
            owner: place.owner,
            patterns: Vec::new(),
            nesting: place.nesting,
            is_bean: false,
            operation: arguments.get(1).and_then(|&builder| operation_id(scope, builder)),
        });
        if place.nesting > route.nesting {
            (route.nesting, route.is_bean) = (place.nesting, false);
            route.patterns.clear();
        }
        if place.nesting == route.nesting {
            route.is_bean |= self.is_bean;
            for pattern in both(place.prefixes, &patterns) {
                route.patterns.extend((!route.patterns.contains(&pattern)).then_some(pattern));
            }
        }
        Some(())
    }
}

/// The argument of `operationId`, anywhere in an expression.
fn operation_id(scope: Scope, id: ExpressionId) -> Option<String> {
    if let Some(("operationId", &[name])) = scope.unit().call(id).map(|call| scope.parts(call)) {
        return scope.text(name);
    }
    let mut found = None;
    scope.unit().each_part(id, |part| found = found.take().or_else(|| operation_id(scope, part)));
    found
}

fn verb(name: &str) -> Option<Method> {
    name.parse().ok().filter(|_| !name.contains(char::is_lowercase))
}

fn anything() -> Vec<Pattern> {
    vec![Pattern::new(None, Some(String::new()))]
}

fn conditional() -> Vec<Pattern> {
    vec![Pattern { is_conditional: true, ..Pattern::new(None, Some(String::new())) }]
}

fn computed() -> Vec<Pattern> {
    vec![Pattern::new(None, None)]
}

/// What satisfies one of the first patterns and then one of the second.
fn both(first: &[Pattern], second: &[Pattern]) -> Vec<Pattern> {
    let join = |a: &Pattern, b: &Pattern| {
        let path = a
            .path
            .as_ref()
            .zip(b.path.as_ref())
            .map(|(a, b)| if b.is_empty() { a.clone() } else { format!("{a}/{b}") });
        let joined =
            Pattern { method: a.method.or(b.method), path, is_conditional: a.is_conditional || b.is_conditional };
        a.method.zip(b.method).is_none_or(|(a, b)| a == b).then_some(joined)
    };
    first.iter().flat_map(|a| second.iter().filter_map(move |b| join(a, b))).take(MOST_ALTERNATIVES).collect()
}

/// The patterns of an expression that is made from `RequestPredicates`.
fn predicate(scope: Scope, id: ExpressionId) -> Option<Vec<Pattern>> {
    fn read(scope: Scope, id: ExpressionId, steps: &mut u32) -> Option<Vec<Pattern>> {
        *steps = steps.checked_sub(1)?;
        if let Some((scope, value)) = scope.definition(id) {
            return read(scope, value, steps);
        }
        let call = scope.unit().call(id)?;
        Some(match (scope.parts(call), call.receiver) {
            (("and", &[other]), Some(receiver)) => match (read(scope, receiver, steps), read(scope, other, steps)) {
                (Some(first), Some(second)) => both(&first, &second),
                // If the known half has no path, the other may.
                (first, second) => Some(first.or(second)?)
                    .filter(|known| known.iter().all(|it| it.path.as_deref() != Some("")))
                    .map_or_else(computed, |known| both(&known, &conditional())),
            },
            (("or", &[other]), Some(receiver)) => {
                [read(scope, receiver, steps)?, read(scope, other, steps).unwrap_or_else(computed)].concat()
            }
            (("method" | "methods", methods), _) => {
                methods.iter().map(|&it| Pattern::new(scope.method(it), Some(String::new()))).collect()
            }
            ((name, &[path]), _) if name == "path" || verb(name).is_some() => {
                vec![Pattern::new(verb(name), scope.text(path))]
            }
            (("accept" | "contentType" | "headers" | "queryParam" | "param" | "version" | "negate", _), _) => {
                conditional()
            }
            (("all", _), _) => anything(),
            _ => return None,
        })
    }
    read(scope, id, &mut { MOST_STEPS })
}
