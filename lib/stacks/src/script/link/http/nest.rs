//! The controllers of NestJS, and the settings of their application. A path is the global prefix, the version, the
//! module's path, the controller's and the method's. Where one after the first is not known, there is no endpoint.

use forge_link::{
    Fragment, Repository,
    http::{Adjustment, Endpoint, MOST_ENDPOINTS, Method, Rules, Turn},
};
use forge_records::{
    graph::{Evidence, FileId, Position, Resolution, Severity},
    paths,
};
use rustc_hash::FxHashMap;

use super::{
    matching::Options,
    nest_decorators::{decorator_argument, decorators, export_name, members},
    route_paths,
    routers::texts,
    verb,
};
use crate::script::{
    applications::EXPRESS,
    link::{Evaluator, Library, Scope, Value},
    parse::{Class, Expr, ExprId},
};

/// How many entries of one `RouterModule.register` are read. Their `children` may form a cycle.
const MOST_MODULE_ROUTES: usize = 10_000;

/// The class of a controller, or of a module.
type Controller = (FileId, ExprId);
/// `None` stands for `VERSION_NEUTRAL`. The list is empty if the versions are not known.
type Versions = Vec<Option<String>>;

/// What one file says.
#[derive(Default)]
pub struct Found {
    routes: Vec<Route>,
    /// Each is `None` if it is not known.
    prefixes: Vec<(FileId, Option<GlobalPrefix>)>,
    versionings: Vec<(FileId, Option<Versioning>)>,
    module_paths: Vec<(Controller, Option<String>)>,
    /// Whether `RouterModule` gives a path to controllers that cannot be told.
    hides_modules: bool,
    /// Each controller or module with a module that lists it, and its turn there.
    listings: Vec<(Controller, Controller, Turn)>,
    is_on_fastify: bool,
    /// The file, if a controller in it has too many routes.
    oversized: Option<FileId>,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        let Self { routes, prefixes, versionings, module_paths, hides_modules, listings, is_on_fastify, oversized } =
            self;
        let lists = [routes.len(), prefixes.len(), versionings.len(), module_paths.len(), listings.len()];
        lists == [0; 5] && !hides_modules && !is_on_fastify && oversized.is_none()
    }
}

struct Route {
    controller: Controller,
    versions: Option<Versions>,
    /// With the paths of the controller and the method, as written.
    endpoint: Endpoint,
}

#[derive(Default, PartialEq)]
struct GlobalPrefix {
    path: String,
    excluded: Vec<(Method, String)>,
    /// Whether it excludes routes that cannot be told. Few are ever excluded, so all are taken to have the prefix.
    excludes_more: bool,
}

#[derive(Default, PartialEq)]
enum Versioning {
    #[default]
    OutsidePath,
    Uri {
        prefix: String,
        default: Versions,
    },
}

/// Adds the endpoints of the files of one package.
pub fn link(repository: &Repository, files: &[&Found], options: Options, fragment: &mut Fragment) {
    for file in files.iter().filter_map(|found| found.oversized) {
        let message = "a controller has more than the limit of 20,000 routes, so none of them is mapped";
        fragment.diagnostic(Severity::Warning, "too-many-routes", Some(file), message);
        fragment.traffic.adjustments.push((file, Adjustment::HidesRoutes));
    }
    let hides_modules = files.iter().any(|found| found.hides_modules);
    let prefixes: Vec<_> = files.iter().flat_map(|found| &found.prefixes).collect();
    let versionings: Vec<_> = files.iter().flat_map(|found| &found.versionings).collect();
    let mut module_paths: FxHashMap<Controller, Vec<&str>> = FxHashMap::default();
    for (controller, path) in files.iter().flat_map(|found| &found.module_paths) {
        module_paths.entry(*controller).or_default().extend(path.as_deref());
    }
    let mut listings: FxHashMap<Controller, Vec<(Controller, Turn)>> = FxHashMap::default();
    for &(class, module, turn) in files.iter().flat_map(|found| &found.listings) {
        listings.entry(class).or_default().push((module, turn));
    }
    let is_on_fastify = files.iter().any(|found| found.is_on_fastify);
    let (router, options) = if is_on_fastify { ("fastify", options) } else { ("express", Options::default()) };
    let (no_prefix, no_versioning) = Default::default();
    // A computed prefix acts as an unknown context path, which only the package as a whole can have.
    let computed = prefixes.first().map(|it| it.0).filter(|_| prefixes.iter().all(|it| it.1.is_none()));
    fragment.traffic.adjustments.extend(computed.map(|file| (file, Adjustment::ContextPath(None))));
    for Route { controller, versions, endpoint } in files.iter().flat_map(|found| &found.routes) {
        let prefix = nearest(repository, controller.0, &prefixes, &no_prefix).or(computed.and(Some(&no_prefix)));
        let versioning = nearest(repository, controller.0, &versionings, &no_versioning);
        let Some((prefix, versioning)) = prefix.zip(versioning).filter(|_| !hides_modules) else {
            fragment.traffic.adjustments.push((endpoint.file, Adjustment::HidesRoutes));
            continue;
        };
        let mut endpoint = endpoint.clone();
        if prefix.excludes_more || computed.is_some() {
            endpoint.evidence = Evidence::INFERRED.with(Resolution::Partial);
            fragment.traffic.adjustments.push((endpoint.file, Adjustment::HidesRoutes));
        }
        let versions = versioning.segments(versions.as_ref());
        // Nest takes the final slash off every path, and mounts no routers.
        let rules = options.rules(router, &format!("/./{}", endpoint.path.trim_end_matches('/')));
        let rules = Rules { may_pass: endpoint.rules.may_pass && *versioning == Versioning::OutsidePath, ..rules };
        let turns = [&way_to(*controller, &listings)[..], &endpoint.turns].concat();
        for module in module_paths.get(controller).map_or(&[""][..], Vec::as_slice) {
            for own in route_paths(&format!("{module}/{}", endpoint.path)) {
                let Some(prefix) = prefix.before(endpoint.method, &own) else { continue };
                let starts = versions.iter().flat_map(|version| route_paths(&format!("{prefix}/{version}")));
                // An end-to-end test makes an application of its own, with no prefix or version unless it sets them.
                fragment.traffic.endpoints.extend(starts.map(|start| {
                    let startup_segments = u8::try_from(start.matches('/').count()).unwrap_or_default();
                    Endpoint { path: start + &own, startup_segments, rules, turns: turns.clone(), ..endpoint.clone() }
                }));
            }
        }
    }
}

/// The turns from the outermost module to a controller. They start at a class that several modules list, since it is
/// not known which of those comes first.
fn way_to(mut class: Controller, listings: &FxHashMap<Controller, Vec<(Controller, Turn)>>) -> Vec<Turn> {
    /// Modules can import each other.
    const DEEPEST: usize = 16;
    let mut turns = Vec::new();
    while let Some(&[(module, turn)]) = listings.get(&class).map(Vec::as_slice).filter(|_| turns.len() < DEEPEST) {
        turns.insert(0, turn);
        class = module;
    }
    turns
}

/// A package may hold several applications, so the settings that are nearest to a file hold for it, if they agree.
fn nearest<'f, T: PartialEq>(
    repository: &Repository,
    file: FileId,
    settings: &[&'f (FileId, Option<T>)],
    unset: &'f T,
) -> Option<&'f T> {
    let nearness = |other| {
        let (own, other) = (repository.path(file), repository.path(other));
        (paths::nearness(own, other), paths::within(paths::parent(other), own).is_some())
    };
    let most = settings.iter().map(|it| nearness(it.0)).max();
    let mut nearest = settings.iter().filter(|it| Some(nearness(it.0)) == most).map(|&(_, setting)| setting);
    let Some(first) = nearest.next() else { return Some(unset) };
    first.as_ref().filter(|_| nearest.all(|other| other == first))
}

impl GlobalPrefix {
    /// What stands before a route, if that is known.
    fn before(&self, method: Method, path: &str) -> Option<&str> {
        for (_, pattern) in self.excluded.iter().filter(|it| it.0 == method || it.0 == Method::Any) {
            if is_excluded(pattern, path)? {
                return Some("");
            }
        }
        Some(&self.path)
    }
}

/// `None` if it depends on a pattern within a segment.
fn is_excluded(pattern: &str, path: &str) -> Option<bool> {
    let mut segments = path.split('/');
    for wanted in pattern.split('/') {
        let Some(segment) = segments.next() else { return Some(false) };
        match wanted.find(['{', '(', '*']) {
            _ if wanted.starts_with("{*") => return Some(true),
            Some(0) if wanted.ends_with('}') && !wanted.contains(':') => {}
            Some(at) if segment.starts_with(&wanted[..at]) => return None,
            _ if wanted == segment => {}
            _ => return Some(false),
        }
    }
    Some(segments.next().is_none())
}

impl Versioning {
    /// What each version of a route adds to its path.
    fn segments(&self, own: Option<&Versions>) -> Vec<String> {
        let Self::Uri { prefix, default } = self else { return vec![String::new()] };
        let segment = |version: &Option<String>| version.as_ref().map_or_else(String::new, |it| prefix.clone() + it);
        own.unwrap_or(default).iter().map(segment).collect()
    }
}

pub fn read(evaluator: &mut Evaluator, file: FileId) -> Found {
    let (scope, mut found) = (Scope::of(file), Found::default());
    let script = evaluator.script(scope);
    for call in script.call_ids() {
        let Expr::Member(receiver, name) = script[script[call].callee] else { continue };
        let name = evaluator.program.text(file, name);
        if !matches!(name, "setGlobalPrefix" | "enableVersioning" | "register") {
            continue;
        }
        let receiver @ (Value::Library(_) | Value::Unknown) = evaluator.value(scope, receiver) else { continue };
        let [first, second] = [0, 1].map(|index| evaluator.argument(scope, call, index));
        match name {
            "setGlobalPrefix" => found.prefixes.push((file, global_prefix(evaluator, first, second))),
            "enableVersioning" => found.versionings.push((file, versioning(evaluator, first))),
            _ if export_name(evaluator, receiver) == Some("RouterModule") => {
                found.hides_modules |= read_module_paths(evaluator, first, &mut found).is_none();
            }
            _ => {}
        }
    }
    for class in &script.classes {
        read_controller(evaluator, scope, class, &mut found);
        read_module(evaluator, scope, class, &mut found);
    }
    found.is_on_fastify =
        script.imports.iter().any(|it| evaluator.name(scope, it.specifier) == "@nestjs/platform-fastify");
    found
}

/// Nest registers the controllers of a module in their order, and then those of the modules that it imports.
fn read_module(evaluator: &mut Evaluator, scope: Scope, class: &Class, found: &mut Found) {
    let Some(options) = decorator_argument(evaluator, scope, class.expr, "Module") else { return };
    let module = (scope.file, class.expr);
    let lists = ["controllers", "imports"].map(|name| evaluator.property(options, name));
    let listed: Vec<Value> = lists.into_iter().flat_map(|list| evaluator.items(list)).collect();
    for (index, item) in listed.into_iter().enumerate() {
        if let Value::Class(home, class) = item {
            let class = (home.file, evaluator.script(home)[class].expr);
            found.listings.push((class, module, Turn::new(module, Position::default(), index)));
        }
    }
}

fn read_controller<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, class: &'a Class, found: &mut Found) {
    let (file, repository, resolver) = (scope.file, evaluator.program.repository, &evaluator.program.resolver);
    let Some(options) = decorator_argument(evaluator, scope, class.expr, "Controller") else { return };
    let [prefixes, shared_version] = match options {
        Value::Object(..) => ["path", "version"].map(|name| evaluator.property(options, name)),
        _ => [options, Value::Nothing],
    };
    let (prefixes, first) = (paths(evaluator, prefixes), found.routes.len());
    for (turn, (home, member)) in members(evaluator, scope, class).into_iter().enumerate() {
        let Some(declaration) = member.declaration else { continue };
        // The file decides which application serves an endpoint, and that is the controller's.
        let is_near = resolver.package_directory(home.file) == resolver.package_directory(file);
        let (at, shown) = class.declaration.filter(|_| !is_near).map_or((home.file, declaration), |own| (file, own));
        for (name, call_scope, call) in decorators(evaluator, home, member.value) {
            let method = if name == "Sse" { Some(Method::Get) } else { method_named(name) };
            let Some(method) = method else { continue };
            let (location, handler) =
                (repository.facts(at)[shown].location, Some(repository.node(home.file, declaration)));
            let version = decorator_argument(evaluator, home, member.value, "Version").unwrap_or(shared_version);
            let (versions, own) = (versions(evaluator, version), evaluator.argument(call_scope, call, 0));
            let own_paths = paths(evaluator, own);
            if found.routes.len() - first + prefixes.len() * own_paths.len() > MOST_ENDPOINTS {
                found.routes.truncate(first);
                found.oversized = Some(file);
                return;
            }
            // A version in a header, or a host, lets a request go on to the next route.
            let may_pass = versions.is_some() || !evaluator.literal_members(options, Some("host")).is_empty();
            for own in own_paths {
                for path in prefixes.iter().map(|prefix| format!("{prefix}/{own}")) {
                    let endpoint = Endpoint {
                        file: at,
                        location,
                        method,
                        path,
                        startup_segments: 0,
                        handler,
                        framework: "nestjs".into(),
                        evidence: Evidence::RESOLVED,
                        rules: Rules { may_pass, ..EXPRESS },
                        turns: vec![Turn::new((file, class.expr), Position::default(), turn)],
                    };
                    found.routes.push(Route { controller: (file, class.expr), versions: versions.clone(), endpoint });
                }
            }
        }
    }
}

/// Reads the routes of `RouterModule.register`. `None` if it cannot be told which controllers they move.
fn read_module_paths<'a>(evaluator: &mut Evaluator<'_, 'a>, routes: Value<'a>, found: &mut Found) -> Option<()> {
    let mut waiting: Vec<_> = list(evaluator, routes)?.into_iter().map(|it| (it, Some(String::new()))).collect();
    for _ in 0..MOST_MODULE_ROUTES {
        let Some((route, outer)) = waiting.pop() else { return Some(()) };
        match route {
            Value::Object(..) => {
                let [path, module, children] = ["path", "module", "children"].map(|it| evaluator.property(route, it));
                let path = outer.zip(evaluator.text(path)).map(|(outer, own)| format!("{outer}/{own}"));
                waiting.extend(list(evaluator, children)?.into_iter().chain([module]).map(|it| (it, path.clone())));
            }
            Value::Class(scope, class) => {
                let options = decorator_argument(evaluator, scope, evaluator.script(scope)[class].expr, "Module")?;
                let controllers = evaluator.property(options, "controllers");
                for controller in list(evaluator, controllers)? {
                    let Value::Class(scope, class) = controller else { continue };
                    found.module_paths.push(((scope.file, evaluator.script(scope)[class].expr), outer.clone()));
                }
            }
            Value::Nothing | Value::Library(_) => {}
            _ => return None,
        }
    }
    None
}

fn global_prefix<'a>(evaluator: &mut Evaluator<'_, 'a>, path: Value<'a>, options: Value<'a>) -> Option<GlobalPrefix> {
    let routes = evaluator.property(options, "exclude");
    let mut prefix = GlobalPrefix { path: evaluator.text(path)?, ..GlobalPrefix::default() };
    for route in list(evaluator, routes).unwrap_or_else(|| vec![Value::Unknown]) {
        match exclusion(evaluator, route) {
            Some((method, path)) => prefix.excluded.extend(route_paths(&path).into_iter().map(|path| (method, path))),
            None => prefix.excludes_more = true,
        }
    }
    Some(prefix)
}

fn exclusion<'a>(evaluator: &mut Evaluator<'_, 'a>, route: Value<'a>) -> Option<(Method, String)> {
    let Value::Object(..) = route else { return Some((Method::Any, evaluator.text(route)?)) };
    let [method, path] = ["method", "path"].map(|name| evaluator.property(route, name));
    Some((method_named(member_name(evaluator, method)?)?, evaluator.text(path)?))
}

fn versioning<'a>(evaluator: &mut Evaluator<'_, 'a>, options: Value<'a>) -> Option<Versioning> {
    let [kind, prefix, default] = ["type", "prefix", "defaultVersion"].map(|name| evaluator.property(options, name));
    match member_name(evaluator, kind) {
        Some("HEADER" | "MEDIA_TYPE" | "CUSTOM") => return Some(Versioning::OutsidePath),
        Some("URI") => {}
        _ if options == Value::Nothing => {}
        _ => return None,
    }
    let prefix = match prefix {
        Value::Nothing => "v".to_owned(),
        Value::Boolean(false) => String::new(),
        _ => evaluator.text(prefix)?,
    };
    Some(Versioning::Uri { prefix, default: versions(evaluator, default).unwrap_or_else(|| vec![None]) })
}

/// `None` if no version is stated.
fn versions<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Option<Versions> {
    let values = list(evaluator, value).unwrap_or_else(|| vec![value]);
    let version = |value| match export_name(evaluator, value) {
        Some("VERSION_NEUTRAL") => Some(None),
        _ => evaluator.text(value).map(Some),
    };
    (value != Value::Nothing).then(|| values.into_iter().filter_map(version).collect())
}

/// The items of an array that may be left out. `None` if they are not known.
fn list<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Option<Vec<Value<'a>>> {
    matches!(value, Value::Array(..) | Value::Nothing).then(|| evaluator.items(value))
}

fn paths<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Vec<String> {
    if value == Value::Nothing { vec![String::new()] } else { texts(evaluator, value) }
}

/// The method of a decorator such as `Get`, or of a member of `RequestMethod`.
fn method_named(name: &str) -> Option<Method> {
    if name.eq_ignore_ascii_case("all") { Some(Method::Any) } else { verb(&name.to_ascii_lowercase()) }
}

/// The name of a member of a library's enum.
fn member_name<'a>(evaluator: &Evaluator<'_, 'a>, value: Value<'a>) -> Option<&'a str> {
    let Value::Library(id) = value else { return None };
    if let Library::Member(_, name) = evaluator.origin(id) { Some(name) } else { None }
}
