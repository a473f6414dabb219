//! Follows Django's URL patterns from each `ROOT_URLCONF`. Start at [`report`].

use bumpalo_herd::Herd;
use forge_link::{
    Fragment,
    http::{Adjustment, Endpoint, FinalSlash, MOST_ENDPOINTS, Method, Rules, Turn},
};
use forge_records::graph::{Evidence, FileId, NodeId, Position, Resolution};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    DJANGO, RouteNames, class_of_view, handlers_in, hide_route, methods_in,
    rest_framework::{self, ViewSets},
    templates, unwrapped,
};
use crate::{
    python::{
        link::{
            evaluate::{Aim, Arguments, Evaluator, FunctionRef, Site, Value, Values, ends},
            offers::{self, ROOT_URLCONF, URL_PATTERNS},
            program::{Program, Source, Target},
        },
        parse::ir::{Call, Expr},
    },
    selection::role,
};

const DEEPEST_INCLUDE: usize = 32;
const LANGUAGE: &str = "{language:[a-z]{2,3}(-[a-zA-Z]+)*}";

pub type Handlers = Vec<(Method, Option<NodeId>)>;

/// One path of an application.
pub struct Route<'a> {
    pub file: FileId,
    /// The call that declares it.
    pub call: &'a Call,
    pub path: String,
    pub name: Option<String>,
    pub handlers: Handlers,
    pub framework: &'static str,
}

/// What the patterns around a pattern give it.
#[derive(Clone, Default)]
struct Way {
    prefix: String,
    /// With a colon after each.
    namespaces: String,
    depth: usize,
    /// Whether the application has patterns that lie elsewhere.
    has_siblings: bool,
}

/// What is found from one root.
#[derive(Default)]
struct Found<'a> {
    /// In the order in which Django tries them.
    routes: Vec<Route<'a>>,
    /// The files with a path that is not known.
    computed: Vec<FileId>,
    /// Whether some patterns are a library's, or cannot be told.
    has_others: bool,
    /// Whether all of them lie under one prefix that is not known, and is left out.
    has_prefix: bool,
    included: Vec<FileId>,
}

struct Walk<'w, 'a> {
    evaluator: &'w mut Evaluator<'a>,
    view_sets: &'w ViewSets<'a>,
    found: Found<'a>,
    steps: usize,
}

pub fn report(program: &Program, fragment: &mut Fragment) -> RouteNames {
    let (repository, herd, mut names) = (program.repository, Herd::new(), RouteNames::new());
    let with = |variable| repository.offers(offers::variable(variable)).map(|offer| offer.file);
    if with(URL_PATTERNS).next().is_none() {
        return names;
    }
    let mut evaluator = Evaluator::new(program, &herd, Aim::Contents);
    let view_sets = rest_framework::view_sets(&mut evaluator);
    let mut roots: Vec<(FileId, Resolution)> = Vec::new();
    for settings in with(ROOT_URLCONF).filter_map(|file| program.source(file)) {
        let named = evaluator.value_in(settings, ROOT_URLCONF).unwrap_or(Value::Unknown);
        for name in evaluator.options(named).into_iter().filter_map(Value::literal) {
            if let Target::Module(root) = program.find(settings, name) {
                roots.push((root, Resolution::Complete));
            }
        }
    }
    // Without settings, the code is an application for others to include under a prefix of their own.
    let settled: Vec<_> = roots.iter().map(|&(root, _)| repository.component_index(root)).collect();
    let is_loose = |&file: &FileId| {
        !settled.contains(&repository.component_index(file)) && !role::is_test_path(repository.path(file))
    };
    roots.extend(with(URL_PATTERNS).filter(is_loose).map(|file| (file, Resolution::Partial)));
    roots.sort_unstable_by_key(|&(root, _)| root);
    roots.dedup();

    let mut walks = Vec::new();
    for (root, resolution) in roots {
        let mut walk = Walk { evaluator: &mut evaluator, view_sets: &view_sets, found: Found::default(), steps: 0 };
        walk.module(root, &Way::default());
        walks.push((root, resolution, walk.found));
    }
    let included: FxHashSet<FileId> = walks.iter().flat_map(|(.., found)| found.included.iter().copied()).collect();
    let mut seen = FxHashSet::default();
    for (root, resolution, Found { routes, computed, has_others, has_prefix, .. }) in walks {
        if resolution == Resolution::Partial && included.contains(&root) {
            continue;
        }
        let resolution = if has_prefix { Resolution::Partial } else { resolution };
        for file in computed {
            hide_route(fragment, file, file.node());
        }
        fragment.traffic.adjustments.extend(has_others.then_some((root, Adjustment::HidesRoutes)));
        names.entry(repository.component_index(root)).or_default().extend(paths_by_name(&routes));
        for (place, route) in routes.iter().enumerate() {
            if seen.insert((route.file, route.call.location.position(), route.path.clone(), route.handlers.clone())) {
                fragment.traffic.endpoints.extend(endpoints(route, root, place, resolution));
            }
        }
    }
    names
}

fn endpoints(route: &Route, root: FileId, place: usize, resolution: Resolution) -> impl Iterator<Item = Endpoint> {
    let (path, rules) = match route.path.strip_suffix("/?") {
        Some(path) => (path, Rules { final_slash: FinalSlash::Ignored, ..DJANGO }),
        None => (&*route.path, DJANGO),
    };
    route.handlers.iter().map(move |&(method, handler)| Endpoint {
        file: route.file,
        location: route.call.location,
        method,
        path: format!("/{path}"),
        startup_segments: 0,
        handler,
        framework: route.framework.into(),
        evidence: Evidence::RESOLVED.with(resolution),
        rules,
        // A view's own methods come before what its base answers.
        turns: vec![Turn::new(root, Position::default(), 2 * place + usize::from(method == Method::Any))],
    })
}

/// A name is left out if the arguments of `reverse` choose among views that have it.
fn paths_by_name(routes: &[Route]) -> impl Iterator<Item = (String, String)> {
    let mut named: FxHashMap<&str, Option<&Route>> = FxHashMap::default();
    for route in routes {
        if let Some(name) = &route.name {
            let first = named.entry(name).or_insert(Some(route));
            *first = first.filter(|first| first.handlers == route.handlers);
        }
    }
    named
        .into_iter()
        .filter_map(|(name, route)| Some((name.to_owned(), format!("/{}", route?.path.trim_end_matches("/?")))))
}

impl<'a> Walk<'_, 'a> {
    fn module(&mut self, file: FileId, way: &Way) {
        let source = self.evaluator.program.source(file);
        let patterns = source.and_then(|source| self.evaluator.value_in(source, URL_PATTERNS));
        self.patterns(patterns.unwrap_or(Value::Unknown), way);
    }

    fn patterns(&mut self, patterns: Value<'a>, way: &Way) {
        self.steps += 1;
        if way.depth > DEEPEST_INCLUDE || self.steps > MOST_ENDPOINTS {
            self.found.has_others = true;
            return;
        }
        let way = &Way { depth: way.depth + 1, ..way.clone() };
        match (patterns, patterns.making()) {
            (Value::None, _) => {}
            (Value::Sequence(items) | Value::Tuple(items) | Value::Either(items), _) => {
                let way = &Way { has_siblings: way.has_siblings || items.len() > 1, ..way.clone() };
                items.iter().for_each(|&item| self.patterns(item, way));
            }
            (Value::Member(router, "urls"), _) => {
                match rest_framework::routes(self.evaluator, self.view_sets, router.get()) {
                    Some(routes) => routes.into_iter().for_each(|route| self.add(route, way)),
                    None => self.found.has_others = true,
                }
            }
            (Value::Made(site, _), Some((Value::Library(name), arguments))) => match ends(name) {
                ("django", "path") => self.pattern(site, arguments, |path| Some(templates::of_angles(path)), way),
                ("django", "re_path" | "url") => self.pattern(site, arguments, templates::of_regex, way),
                ("django", "i18n_patterns") => {
                    let way = &Way { has_siblings: true, ..way.clone() };
                    let prefixed = Way { prefix: format!("{}{LANGUAGE}/", way.prefix), ..way.clone() };
                    let is_default_bare = arguments.named("prefix_default_language") == Some(Value::Bool(false));
                    for way in is_default_bare.then_some(way).into_iter().chain([&prefixed]) {
                        arguments.by_place().for_each(|item| self.patterns(item, way));
                    }
                }
                ("rest_framework", "format_suffix_patterns") => self.patterns(arguments.at(0), way),
                _ => self.found.has_others = true,
            },
            _ => self.found.has_others = true,
        }
    }

    /// `path(…)` or `re_path(…)`.
    fn pattern(&mut self, site: Site, arguments: Arguments<'a>, convert: fn(&str) -> Option<String>, way: &Way) {
        let Some(source) = self.evaluator.program.source(site.0) else { return };
        let Expr::Call(call) = source.module[site.1] else { return };
        let target = arguments.get(1, "view").unwrap_or(Value::Unknown);
        let included = match target.making() {
            Some((Value::Library(name), arguments)) if ends(name) == ("django", "include") => Some(arguments),
            _ => None,
        };
        let Some(path) = arguments.get(0, "route").and_then(Value::literal).and_then(convert) else {
            self.found.computed.push(source.file);
            if let Some(arguments) = included.filter(|_| !way.has_siblings && way.prefix.is_empty()) {
                self.found.has_prefix = true;
                self.include(source, arguments, way.clone());
            }
            return;
        };
        match (target, included) {
            (_, Some(arguments)) => {
                self.include(source, arguments, Way { prefix: format!("{}{path}", way.prefix), ..way.clone() })
            }
            // As `admin.site.urls` is.
            (Value::Member(_, "urls") | Value::Tuple(_), _) => self.found.has_others = true,
            (Value::Library(name), _) if name.ends_with(".urls") => self.found.has_others = true,
            _ => {
                let name = arguments.get(3, "name").and_then(Value::literal).map(str::to_owned);
                let (handlers, framework) = self.handlers(unwrapped(target));
                self.add(Route { file: source.file, call: &source.module[call], path, name, handlers, framework }, way);
            }
        }
    }

    fn include(&mut self, source: Source<'a>, arguments: Arguments<'a>, mut way: Way) {
        let (included, mut application) = match arguments.at(0) {
            Value::Tuple(Values(&[patterns, name @ Value::Text(_)])) => (patterns, Some(name)),
            patterns => (patterns, None),
        };
        let program = self.evaluator.program;
        let module = match (included, included.literal().map(|name| program.find(source, name))) {
            (Value::Module(file), _) | (_, Some(Target::Module(file))) => program.source(file),
            _ => None,
        };
        application = module.and_then(|module| self.evaluator.value_in(module, "app_name")).or(application);
        if let Some(namespace) = arguments.get(1, "namespace").or(application) {
            way.namespaces.extend([namespace.literal().unwrap_or_default(), ":"]);
        }
        match module {
            Some(module) => {
                self.found.included.push(module.file);
                self.module(module.file, &way);
            }
            None => self.patterns(included, &way),
        }
    }

    fn add(&mut self, route: Route<'a>, way: &Way) {
        let (path, name) =
            (format!("{}{}", way.prefix, route.path), route.name.map(|name| format!("{}{name}", way.namespaces)));
        self.found.routes.push(Route { path, name, ..route });
    }

    fn handlers(&mut self, view: Value<'a>) -> (Handlers, &'static str) {
        let Some(class) = class_of_view(view) else {
            let (methods, handler) = match view.plain() {
                Value::Function(function, _) => (self.allowed_methods(function), view),
                Value::Instance(class, arguments) => (vec![Method::Any], Value::Class(class, arguments)),
                _ => (vec![Method::Any], Value::Unknown),
            };
            let handler = self.evaluator.node_of(handler);
            return (methods.into_iter().map(|method| (method, handler)).collect(), "django");
        };
        let arguments = view.making().map_or(Arguments::NONE, |(_, arguments)| arguments);
        if let Some(handlers) = rest_framework::handlers(self.evaluator, class, arguments) {
            return (handlers, rest_framework::FRAMEWORK);
        }
        // Any base but `View` and the mixins answers some methods itself.
        let mut handlers = handlers_in(self.evaluator, class);
        let answers = |base| !matches!(ends(base), ("django", name) if name == "View" || name.ends_with("Mixin"));
        if handlers.is_empty() || self.evaluator.library_classes(class).any(answers) {
            handlers.push((Method::Any, self.evaluator.node_of(class)));
        }
        (handlers, "django")
    }

    /// What the decorators of a function let through.
    fn allowed_methods(&mut self, (file, function): FunctionRef) -> Vec<Method> {
        let Some(source) = self.evaluator.program.source(file) else { return vec![Method::Any] };
        for &decorator in &source.module[source.module[function].decorators] {
            let Some((Value::Library(name), arguments)) = self.evaluator.value(source, decorator).making() else {
                continue;
            };
            match (ends(name), arguments.by_place().next().or(arguments.named("http_method_names"))) {
                (("django", "require_http_methods") | ("rest_framework", "api_view"), Some(list)) => {
                    return methods_in(self.evaluator, list);
                }
                (("django", "require_GET" | "require_safe") | ("rest_framework", "api_view"), _) => {
                    return vec![Method::Get];
                }
                (("django", "require_POST"), _) => return vec![Method::Post],
                _ => {}
            }
        }
        vec![Method::Any]
    }
}
