//! The routers of Express, Fastify, Koa and Hono, with the prefixes under which they are mounted. Start at [`link`].

use forge_link::{
    Fragment,
    http::{Adjustment, Endpoint, Listener, Method, Rules, Turn, UrlPart},
};
use forge_records::graph::{Evidence, FileId, NodeId, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    matching::{self, Options},
    nest, route_paths, urls, verb,
};
use crate::script::{
    applications::EXPRESS,
    link::{Evaluator, Library, LibraryId, Program, Scope, Value, offers},
    parse::{BindingId, BindingKind, CallId, CallKind, Expr, ExprId, FunctionId, Script},
};

/// Routers are seldom nested more than three deep, or mounted more than twice.
const MOST_MOUNTS: u32 = 64;
/// How many arguments of a call may be a router.
const MOST_HANDED: u16 = 4;
const MOST_PREFIXES: usize = 16;
/// Hono and Fastify routes are often one long chain of calls.
const LONGEST_CHAIN: usize = 500;

/// An application or router.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Router {
    Made(FileId, CallId),
    /// A parameter of a function, such as the first of a Fastify plugin. It is a router once something mounts it.
    Parameter(FileId, FunctionId, u16),
}

/// A router as one expression reaches it.
struct Receiver {
    router: Router,
    framework: Option<&'static str>,
    /// What its options, `basePath` or `route` add. `None` if that is not known.
    prefix: Option<String>,
    options: Options,
}

/// One place in which a router serves.
struct Placement {
    prefix: String,
    framework: &'static str,
    options: Options,
    /// The mounts that lead there, the outermost first.
    turns: Vec<Turn>,
}

#[derive(Default)]
struct Found {
    /// Each without the prefixes of its router.
    routes: Vec<(Receiver, Endpoint)>,
    /// A router, and where it is mounted.
    mounts: Vec<(Router, Receiver, Turn)>,
    /// What an Express application is told after it is made.
    settings: Vec<(Router, Options)>,
    package_options: Options,
    rewritten: Vec<String>,
    /// Whether the path of a route is not known.
    hides_routes: bool,
    /// What Koa's `router.prefix(…)` puts before all routes.
    own_prefixes: Vec<(Router, Option<String>)>,
    listeners: Vec<Listener>,
    nest: nest::Found,
}

impl Found {
    fn is_empty(&self) -> bool {
        let Self { routes, mounts, settings, package_options, rewritten, hides_routes, own_prefixes, listeners, nest } =
            self;
        let lists = [routes.len(), mounts.len(), settings.len(), rewritten.len(), own_prefixes.len(), listeners.len()];
        lists == [0; 6] && *package_options == Options::default() && !hides_routes && nest.is_empty()
    }
}

pub fn is_server_framework(specifier: &str) -> bool {
    framework_of(specifier).is_some() || specifier.starts_with("@nestjs/")
}

/// The directories of the packages that hold a server.
pub fn server_packages(program: &Program) -> FxHashSet<String> {
    let files = program.repository.offers(offers::servers()).map(|offer| offer.file);
    files.map(|file| program.resolver.package_directory(file).to_owned()).collect()
}

pub fn link<'a>(program: &Program<'_, 'a>) -> Fragment<'a> {
    let package = |file| program.resolver.package_directory(file);
    let read = |file| {
        let is_in_server = program.frameworks.servers.contains(package(file));
        is_in_server.then(|| Reader::read(program, file)).filter(|found| !found.is_empty())
    };
    let (files, found): (Vec<FileId>, Vec<Found>) =
        program.repository.sift::<Script, _>("routers", read).into_iter().unzip();

    let mut mounts = Mounts::default();
    let mut package_options: FxHashMap<&str, Options> = FxHashMap::default();
    for (&file, found) in files.iter().zip(&found) {
        for (child, parent, turn) in &found.mounts {
            mounts.parents.entry(*child).or_default().push((parent, *turn));
        }
        for &(router, setting) in &found.settings {
            let options = mounts.settings.entry(router).or_default();
            *options = setting.or(*options);
        }
        let options = package_options.entry(package(file)).or_default();
        *options = options.or(found.package_options);
    }
    mounts.own_prefixes.extend(found.iter().flat_map(|it| &it.own_prefixes).map(|(router, prefix)| (*router, prefix)));

    let mut fragment = Fragment::default();
    for (&file, found @ Found { routes, listeners, rewritten, .. }) in files.iter().zip(&found) {
        let receivers = routes.iter().map(|(it, _)| it).chain(found.mounts.iter().map(|(_, it, _)| it));
        let mut prefixes = receivers.map(|it| &it.prefix).chain(found.own_prefixes.iter().map(|(_, prefix)| prefix));
        if found.hides_routes || prefixes.any(Option::is_none) {
            fragment.traffic.adjustments.push((file, Adjustment::HidesRoutes));
        }
        for (receiver, route) in routes {
            for mut placement in mounts.placements(receiver, &mut { MOST_MOUNTS }) {
                if matches!(placement.framework, "fastify" | "hono") {
                    placement.options = package_options[package(file)].or(placement.options);
                }
                fragment.traffic.endpoints.extend(placement.endpoints(route));
            }
        }
        fragment.traffic.adjustments.extend(rewritten.iter().map(|text| (file, Adjustment::Rewrites(text.clone()))));
        fragment.traffic.listeners.extend(listeners.iter().map(|listener| Listener { ..*listener }));
    }
    let mut applications: FxHashMap<_, Vec<_>> = FxHashMap::default();
    files.iter().zip(&found).for_each(|(&file, it)| applications.entry(package(file)).or_default().push(&it.nest));
    // The order of the files keeps the output the same from run to run.
    for &file in &files {
        if let Some(application) = applications.remove(package(file)) {
            nest::link(program.repository, &application, package_options[package(file)], &mut fragment);
        }
    }
    fragment
}

impl Placement {
    fn endpoints(&self, route: &Endpoint) -> Vec<Endpoint> {
        let mut written = format!("{}/{}", self.prefix, route.path);
        if self.framework == "hono" {
            // Within a path, Hono's wildcard is one segment.
            written = written.replace("/*/", "/:path/");
        }
        let rules = Rules { may_pass: route.rules.may_pass, ..self.options.rules(self.framework, &route.path) };
        let final_slash = if route.path.len() > 1 && route.path.ends_with('/') { "/" } else { "" };
        let endpoint = |path: String| Endpoint {
            path: path + final_slash,
            framework: self.framework.into(),
            rules,
            turns: [&self.turns[..], &route.turns].concat(),
            ..*route
        };
        route_paths(&written).into_iter().map(endpoint).collect()
    }
}

#[derive(Default)]
struct Mounts<'f> {
    parents: FxHashMap<Router, Vec<(&'f Receiver, Turn)>>,
    own_prefixes: FxHashMap<Router, &'f Option<String>>,
    settings: FxHashMap<Router, Options>,
}

impl Mounts<'_> {
    /// Each place in which a router serves. Under a prefix that is not known it serves nothing.
    /// `allowance` is how many more mounts may be followed, which also ends cycles.
    fn placements(&self, receiver: &Receiver, allowance: &mut u32) -> Vec<Placement> {
        let set = self.own_prefixes.get(&receiver.router).map_or(Some(""), |prefix| prefix.as_deref());
        let (Some(set), Some(own), Some(rest)) = (set, &receiver.prefix, allowance.checked_sub(1)) else {
            return Vec::new();
        };
        *allowance = rest;
        let options = self.settings.get(&receiver.router).copied().unwrap_or_default().or(receiver.options);
        let mut placements = Vec::new();
        match (self.parents.get(&receiver.router), receiver.framework) {
            (Some(parents), _) => {
                for &(parent, turn) in parents.iter().take(MOST_PREFIXES) {
                    for mut placement in self.placements(parent, allowance) {
                        placement.turns.push(turn);
                        // A router of Express or Koa matches by its own options, and one of Hono by its application's.
                        if matches!((receiver.router, receiver.framework), (Router::Made(..), Some("express" | "koa")))
                        {
                            placement.options = options;
                        }
                        placements.push(placement);
                    }
                }
                placements.truncate(MOST_PREFIXES);
            }
            (None, Some(framework)) => {
                placements.push(Placement { prefix: String::new(), framework, options, turns: Vec::new() });
            }
            (None, None) => {}
        }
        placements.iter_mut().for_each(|placement| placement.prefix += &format!("/{set}/{own}"));
        placements.sort_by_cached_key(|placement| route_paths(&placement.prefix));
        placements.dedup_by_key(|placement| route_paths(&placement.prefix));
        placements
    }
}

struct Reader<'p, 'a> {
    evaluator: Evaluator<'p, 'a>,
    scope: Scope,
    found: Found,
    /// For each file with a handler, the parameters that are called as `next()` is when it passes a request on.
    passing: FxHashMap<FileId, FxHashSet<BindingId>>,
}

impl<'p, 'a> Reader<'p, 'a> {
    fn read(program: &'p Program<'p, 'a>, file: FileId) -> Found {
        let (found, passing) = Default::default();
        let mut reader = Self { evaluator: Evaluator::new(program), scope: Scope::of(file), found, passing };
        let script = program.script(file);
        for call in
            script.call_ids().filter(|&call| script[call].kind == CallKind::Call && !script[call].arguments.is_empty())
        {
            let is_method = match script[script[call].callee] {
                Expr::Member(receiver, name) => reader.method_call(call, receiver, program.text(file, name)),
                _ => false,
            };
            if !is_method {
                reader.handover(call);
            }
        }
        reader.found.hides_routes |=
            script.imports.iter().any(|it| ROUTE_MAKERS.contains(&program.text(file, it.specifier)));
        Found {
            nest: nest::read(&mut reader.evaluator, file),
            package_options: Options::of_package(&mut reader.evaluator, file),
            rewritten: matching::rewritten(&mut reader.evaluator, file),
            ..reader.found
        }
    }

    /// Whether the call is one of a router's own methods.
    fn method_call(&mut self, call: CallId, receiver: ExprId, name: &'a str) -> bool {
        let method = verb(name).or((name == "all").then_some(Method::Any));
        if matches!(name, "set" | "enable") && self.setting(call, receiver) {
            return true;
        }
        if method.is_none() && !matches!(name, "use" | "register" | "route" | "on" | "prefix" | "listen") {
            return false;
        }
        let (scope, script) = (self.scope, self.evaluator.script(self.scope));
        let arguments: Vec<Value> =
            (0..script[call].arguments.1 as usize).map(|it| self.evaluator.argument(scope, call, it)).collect();
        if name == "listen" && self.listen(receiver, arguments[0]) {
            return true;
        }
        let Some(own) = self.receiver(receiver) else { return false };
        let is_chained = own.framework == Some("express") && own.prefix.as_ref().is_some_and(|path| !path.is_empty());
        let is_pathless = own.framework == Some("hono") && self.is_middleware(arguments[0]);
        match (name, method, &arguments[..]) {
            // `router.route('/a').get(handler)` has its path already.
            (_, Some(method), [Value::Function(..) | Value::Library(_), ..]) if is_chained => {
                self.route(call, receiver, &[method], Value::String(""), None);
            }
            (_, Some(method), _) if is_pathless && let Some(path) = self.latest_path(receiver) => {
                self.route(call, receiver, &[method], path, None);
            }
            // Koa lets a name come first.
            (_, Some(method), &[Value::String(_), path @ (Value::String(_) | Value::Joined(..)), _, ..]) => {
                self.route(call, receiver, &[method], path, None);
            }
            (_, Some(method), &[path, _, ..]) => self.route(call, receiver, &[method], path, None),
            ("on", _, &[methods, path, _, ..]) => {
                let methods = self.methods(methods);
                self.route(call, receiver, &methods, path, None);
            }
            ("route", _, &[options @ Value::Object(..)]) => {
                let [methods, url, path] = ["method", "url", "path"].map(|name| self.evaluator.property(options, name));
                let (methods, handler) = (self.methods(methods), self.evaluator.member(options, "handler").declaration);
                self.route(call, receiver, &methods, if url == Value::Nothing { path } else { url }, handler);
            }
            ("prefix", _, &[prefix]) => self.found.own_prefixes.push((own.router, self.evaluator.text(prefix))),
            ("register", _, [plugin, options @ ..]) => {
                let prefix =
                    options.first().map_or(Value::Nothing, |&options| self.evaluator.property(options, "prefix"));
                self.mount(receiver, prefix, *plugin, (call, 0));
            }
            ("use", _, &[Value::Library(id)])
                if let Library::Result(callee, home, mount) = self.evaluator.origin(id)
                    && self.evaluator.library_export(callee) == Some(("koa-mount", "default")) =>
            {
                match [0, 1].map(|index| self.evaluator.argument(home, mount, index)) {
                    [child, Value::Nothing] => self.mount(receiver, Value::Nothing, child, (call, 0)),
                    [prefix, child] => self.mount(receiver, prefix, child, (call, 0)),
                }
            }
            ("use" | "route", _, [_, _, ..]) if let Some(rows) = self.table_of_mounts(call) => {
                for (index, [prefix, child]) in rows.into_iter().enumerate() {
                    self.mount(receiver, prefix, child, (call, index));
                }
            }
            ("use" | "route", _, [first, rest @ ..]) => {
                let is_path = !rest.is_empty()
                    && matches!(
                        first,
                        Value::String(_) | Value::Joined(..) | Value::Array(..) | Value::Primitive | Value::Either(_)
                    );
                let is_configured = urls::fold(&mut self.evaluator, *first) == [UrlPart::Environment];
                let prefix = if is_path || is_configured { *first } else { Value::Nothing };
                // A function that is given to `use` is middleware.
                let routers = arguments.iter().enumerate().filter(|(_, it)| !matches!(it, Value::Function(..)));
                routers.for_each(|(index, &child)| self.mount(receiver, prefix, child, (call, index)));
            }
            _ => {}
        }
        true
    }

    /// Each prefix and router in `table.forEach(row => app.use(row.path, row.router))`, or in such a `for … of`.
    fn table_of_mounts(&mut self, call: CallId) -> Option<Vec<[Value<'a>; 2]>> {
        let (scope, script) = (self.scope, self.evaluator.script(self.scope));
        let &[first, .., last] = &script[script[call].arguments] else { return None };
        let (Expr::Member(row, prefix), Expr::Member(other, child)) = (script.written(first), script.written(last))
        else {
            return None;
        };
        let table = self.evaluator.constant(scope, script.looped_over(row).filter(|_| row == other)?);
        let names = [prefix, child].map(|name| self.evaluator.name(scope, name));
        let rows = self.evaluator.items(table);
        (!rows.is_empty()).then(|| rows.iter().map(|&row| names.map(|it| self.evaluator.property(row, it))).collect())
    }

    /// Whether the call tells an Express application how to match paths.
    fn setting(&mut self, call: CallId, receiver: ExprId) -> bool {
        let script = self.evaluator.script(self.scope);
        let arguments = &script[script[call].arguments];
        let Expr::String(name) = script[arguments[0]] else { return false };
        let is_on = arguments.get(1).is_none_or(|&value| script[value] != Expr::Boolean(false));
        let Some(options) = Options::of_setting(self.evaluator.name(self.scope, name), is_on) else { return false };
        let router = self.receiver(receiver).map(|receiver| receiver.router);
        self.found.settings.extend(router.map(|router| (router, options)));
        true
    }

    /// When the argument at `index` of a call is added to a router. Only the code of one function, or of the top of
    /// one file, is known to run as it is written.
    fn turn(&self, router: Router, (call, index): (CallId, usize)) -> Turn {
        let (file, call) = (self.scope.file, &self.evaluator.script(self.scope)[call]);
        let facts = self.evaluator.program.repository.facts(file);
        let function = call.owner.filter(|&owner| facts[owner].symbol_kind != Some(SymbolKind::Variable));
        Turn::new((router, file, function), call.location().position(), index)
    }

    /// Whether the last function of a route calls `next()`. On a route for all methods or for many paths, one that
    /// takes `next` or cannot be read is middleware too.
    fn may_pass(&mut self, call: CallId, is_broad: bool) -> bool {
        let handler = self.last_function(call).map(|last| self.evaluator.constant(self.scope, last));
        let Some(Value::Function(home, function)) = handler else { return is_broad };
        let script = self.evaluator.script(home);
        let passing: &FxHashSet<BindingId> = self.passing.entry(home.file).or_insert_with(|| {
            let passes = |call: &&crate::script::parse::Call| match script[call.arguments] {
                [] => true,
                // As in `next('route')`. Anything else is an error.
                [only] => matches!(script[only], Expr::String(_)),
                _ => false,
            };
            let callees = script.calls.iter().filter(passes).map(|call| script[call.callee]);
            callees
                .filter_map(|callee| if let Expr::Binding(binding) = callee { Some(binding) } else { None })
                .collect()
        });
        let is_next = |parameter: BindingId| self.evaluator.name(home, script[parameter].name) == "next";
        script[function].parameters.ids().any(|it| passing.contains(&it) || is_broad && is_next(it))
    }

    /// In a chain of Hono's, a verb without a path has that of the call before it.
    fn latest_path(&mut self, mut receiver: ExprId) -> Option<Value<'a>> {
        let (scope, script) = (self.scope, self.evaluator.script(self.scope));
        for _ in 0..LONGEST_CHAIN {
            let Expr::Call(call) = script[receiver] else { return None };
            let Expr::Member(earlier, name) = script[script[call].callee] else { return Some(Value::String("/")) };
            let name = self.evaluator.name(scope, name);
            match (name, self.evaluator.argument(scope, call, usize::from(name == "on"))) {
                ("basePath", _) => return Some(Value::String("/")),
                ("use", first) if self.is_middleware(first) => return Some(Value::String("*")),
                (_, first) if name == "route" || self.is_middleware(first) => receiver = earlier,
                (_, path @ (Value::String(_) | Value::Joined(..))) => return Some(path),
                _ => return None,
            }
        }
        None
    }

    /// Whether a value is a function, or what a library's call gives, as `validator(…)` does.
    fn is_middleware(&self, value: Value<'a>) -> bool {
        match value {
            Value::Library(id) => matches!(self.evaluator.origin(id), Library::Result(..)),
            _ => matches!(value, Value::Function(..)),
        }
    }

    /// Whether the receiver of `listen` is a library's server.
    fn listen(&mut self, receiver: ExprId, argument: Value<'a>) -> bool {
        let file = self.scope.file;
        if !matches!(self.evaluator.value(self.scope, receiver), Value::Library(_)) {
            return false;
        }
        let port = if let Value::Object(..) = argument { self.evaluator.property(argument, "port") } else { argument };
        self.found.listeners.extend(urls::port(&self.evaluator, port).map(|port| Listener { file, port }));
        true
    }

    /// In `addRoutes(app)`, the function's parameter is the router.
    fn handover(&mut self, call: CallId) {
        let script = self.evaluator.script(self.scope);
        for (&argument, index) in script[script[call].arguments].iter().zip(0..MOST_HANDED) {
            if matches!(script[argument], Expr::Binding(_) | Expr::Import(..))
                && let Value::Function(home, function) = self.evaluator.value(self.scope, script[call].callee)
                && (index == 0 || names_router(&urls::callee_name(&self.evaluator, self.scope, argument)))
            {
                let child = Router::Parameter(home.file, function, index);
                self.mount_router(argument, Value::Nothing, (child, true), (call, 0));
            }
        }
    }

    fn route(&mut self, call: CallId, receiver: ExprId, methods: &[Method], paths: Value<'a>, handler: Option<NodeId>) {
        let (file, script) = (self.scope.file, self.evaluator.script(self.scope));
        let location = script[call].location();
        let handler = handler.or_else(|| self.handler(call));
        let paths = texts(&mut self.evaluator, paths);
        if paths.is_empty() {
            self.found.hides_routes |= self.receiver(receiver).is_some_and(|it| it.framework.is_some());
        }
        // Koa joins a prefix and a path as they are, so the slash may be the prefix's.
        let is_koa = self.receiver(receiver).is_some_and(|it| it.framework == Some("koa"));
        for path in paths.into_iter().filter(|path| is_koa || path.is_empty() || path.starts_with(['/', '*'])) {
            for &method in methods {
                let Some(receiver) = self.receiver(receiver) else { return };
                let may_pass = self.may_pass(call, method == Method::Any || path.contains('*'));
                let endpoint = Endpoint {
                    file,
                    location,
                    method,
                    path: path.clone(),
                    startup_segments: 0,
                    handler,
                    framework: "".into(),
                    evidence: Evidence::RESOLVED,
                    // The rest depends on where its router is mounted.
                    rules: Rules { may_pass, ..EXPRESS },
                    turns: vec![self.turn(receiver.router, (call, 0))],
                };
                self.found.routes.push((receiver, endpoint));
            }
        }
    }

    fn handler(&mut self, call: CallId) -> Option<NodeId> {
        let (file, program) = (self.scope.file, self.evaluator.program);
        let script = program.script(file);
        // The parser declares a handler that is written in place, at the callee's name.
        let declarations = &program.repository.facts(file).declarations;
        let at = script[call].location().position();
        let first = declarations.partition_point(|declaration| declaration.location.line < at.line);
        let mut on_line =
            declarations[first..].iter().zip(first as u32..).take_while(|(it, _)| it.location.line == at.line);
        if let Some((_, index)) = on_line.find(|(declaration, _)| declaration.location.position() == at) {
            return program.node(file, Some(forge_parse::DeclarationId(index)));
        }
        let last = self.last_function(call)?;
        self.evaluator.meaning(self.scope, last).declaration
    }

    /// The last argument, seen through a wrapper such as `catchErrors(handler)`.
    fn last_function(&self, call: CallId) -> Option<ExprId> {
        let script = self.evaluator.script(self.scope);
        let last = *script[script[call].arguments].last()?;
        let Expr::Call(wrapper) = script[last] else { return Some(last) };
        match script[script[wrapper].callee] {
            Expr::Member(function, name) if self.evaluator.name(self.scope, name) == "bind" => Some(function),
            _ => script[script[wrapper].arguments].first().copied(),
        }
    }

    /// `argument` is the call that mounts the child, and the child's place among its arguments.
    fn mount(&mut self, parent: ExprId, prefix: Value<'a>, child: Value<'a>, argument: (CallId, usize)) {
        if let Some(child) = self.mounted(child) {
            self.mount_router(parent, prefix, child, argument);
        }
    }

    fn mount_router(
        &mut self,
        parent: ExprId,
        prefix: Value<'a>,
        (child, takes_prefix): (Router, bool),
        argument: (CallId, usize),
    ) {
        let known = if prefix == Value::Nothing || !takes_prefix {
            vec![String::new()]
        } else {
            texts(&mut self.evaluator, prefix)
        };
        let prefixes: Vec<_> = if known.is_empty() { vec![None] } else { known.into_iter().map(Some).collect() };
        for prefix in prefixes {
            let Some(parent) = self.receiver(parent).filter(|parent| parent.router != child) else { return };
            let prefix = parent.prefix.zip(prefix).map(|(outer, inner)| format!("{outer}/{inner}"));
            let turn = self.turn(parent.router, argument);
            self.found.mounts.push((child, Receiver { prefix, ..parent }, turn));
        }
    }

    /// The router behind what is mounted: a router, Koa's `router.routes()`, or a plugin, perhaps wrapped or imported.
    /// With it comes whether a prefix applies to it.
    fn mounted(&mut self, value: Value<'a>) -> Option<(Router, bool)> {
        let mut takes_prefix = true;
        let mut value = self.evaluator.awaited(value);
        if let Value::Module(file) = value {
            value = self.evaluator.export(file, "default").value;
        }
        if let Value::Library(id) = value
            && let Library::Result(callee, scope, call) = self.evaluator.origin(id)
            && matches!(self.evaluator.library_export(callee), Some(("fastify-plugin", _)))
        {
            // The wrapper makes a plugin share its parent's context, and so its parent's prefix.
            let options = self.evaluator.argument(scope, call, 1);
            takes_prefix = self.evaluator.property(options, "encapsulate") == Value::Boolean(true);
            value = self.evaluator.argument(scope, call, 0);
        }
        match value {
            Value::Function(scope, function) => Some((Router::Parameter(scope.file, function, 0), takes_prefix)),
            Value::Library(id) => self.made(id).map(|receiver| (receiver.router, takes_prefix)),
            _ => None,
        }
    }

    fn receiver(&mut self, expr: ExprId) -> Option<Receiver> {
        let script = self.evaluator.script(self.scope);
        // These calls give their receiver back.
        let gives_itself = |name| {
            let name = self.evaluator.name(self.scope, name);
            verb(name).is_some() || matches!(name, "withTypeProvider" | "register" | "addHook" | "use" | "all")
        };
        let earlier = |&expr: &ExprId| match script[expr] {
            Expr::Binding(binding) if script[binding].kind == BindingKind::Constant => Some(script[binding].value),
            Expr::Call(call) if let Expr::Member(receiver, name) = script[script[call].callee] => {
                gives_itself(name).then_some(receiver)
            }
            _ => None,
        };
        let first = std::iter::successors(Some(expr), earlier).take(LONGEST_CHAIN).last().unwrap_or(expr);
        if let Expr::Binding(binding) = script[first]
            && let BindingKind::Parameter(function, index) = script[binding].kind
            && (index == 0 || names_router(self.evaluator.name(self.scope, script[binding].name)))
        {
            // Fastify loads whole directories of plugins, so its type is all that shows one.
            let framework = match self.evaluator.value(self.scope, first) {
                Value::Library(id) => self
                    .evaluator
                    .library_export(id)
                    .filter(|it| ROUTER_TYPES.contains(&it.1) || *it == ("koa", "default")),
                _ => None,
            };
            let framework = framework.and_then(|(module, _)| framework_of(module));
            return Some(Receiver {
                router: Router::Parameter(self.scope.file, function, index),
                framework,
                prefix: Some(String::new()),
                options: Options::default(),
            });
        }
        let Value::Library(id) = self.evaluator.constant(self.scope, expr) else { return None };
        self.made(id)
    }

    /// Follows a chain of calls back to the one that made the router.
    fn made(&mut self, mut id: LibraryId) -> Option<Receiver> {
        let mut prefix = Some(String::new());
        for _ in 0..LONGEST_CHAIN {
            let Library::Result(callee, scope, call) = self.evaluator.origin(id) else { return None };
            let first = self.evaluator.argument(scope, call, 0);
            let maker = self.evaluator.library_export(callee).filter(|(_, name)| MAKERS.contains(name));
            let framework = maker.and_then(|(module, _)| framework_of(module));
            let added = match (framework, self.evaluator.origin(callee)) {
                (Some("koa"), _) if matches!(first, Value::Object(..)) => self.evaluator.property(first, "prefix"),
                (None, Library::Member(_, "basePath" | "route"))
                    if self.evaluator.script(scope)[call].arguments.1 == 1 =>
                {
                    first
                }
                _ => Value::Nothing,
            };
            if !matches!(added, Value::Nothing | Value::Object(..)) {
                prefix = self.evaluator.text(added).zip(prefix).map(|(outer, inner)| format!("{outer}/{inner}"));
            }
            match self.evaluator.origin(callee) {
                _ if framework.is_some() => {
                    let options = Options::of(&mut self.evaluator, first);
                    return Some(Receiver { router: Router::Made(scope.file, call), framework, prefix, options });
                }
                Library::Member(earlier, _) => id = earlier,
                _ => return None,
            }
        }
        None
    }

    fn methods(&mut self, value: Value<'a>) -> Vec<Method> {
        texts(&mut self.evaluator, value).iter().filter_map(|name| name.parse().ok()).collect()
    }
}

const MAKERS: [&str; 6] = ["default", "Router", "fastify", "Hono", "OpenAPIHono", "Koa"];
/// Packages that add routes of their own making, from models, documents or folders.
const ROUTE_MAKERS: [&str; 8] = [
    "finale-rest",
    "epilogue",
    "express-restify-mongoose",
    "express-openapi",
    "express-file-routing",
    "json-server",
    "routing-controllers",
    "@dataui/crud",
];
const ROUTER_TYPES: [&str; 4] = ["Express", "Application", "FastifyInstance", "Hono"];

fn names_router(name: &str) -> bool {
    matches!(name, "app" | "api" | "server" | "fastify") || name.ends_with("outer")
}

fn framework_of(module: &str) -> Option<&'static str> {
    match module {
        "express" | "express-promise-router" => Some("express"),
        "fastify" => Some("fastify"),
        "koa" | "koa-router" | "@koa/router" => Some("koa"),
        "hono" | "hono/tiny" | "hono/quick" | "@hono/zod-openapi" => Some("hono"),
        _ => None,
    }
}

/// The text that a value folds to, or those of an array. What is not known is left out.
pub fn texts<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Vec<String> {
    let values = if let Value::Array(..) = value { evaluator.items(value) } else { vec![value] };
    values.into_iter().filter_map(|value| evaluator.text(value)).collect()
}
