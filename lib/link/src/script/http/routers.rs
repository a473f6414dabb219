//! The routers of Express, Fastify, Koa and Hono, with the prefixes under which they are mounted. Start at [`link`].

use forge_parse::script::{BindingKind, CallId, CallKind, Expr, ExprId, FunctionId};
use forge_records::graph::{Evidence, FileId, NodeId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{nest, route_paths, urls, verb};
use crate::{
    Fragment,
    http::{Endpoint, Listener, Method, UrlPart},
    script::{Evaluator, Library, LibraryId, Program, Scope, Value},
};

/// Routers are seldom nested more than three deep, or mounted more than twice.
const MOST_MOUNTS: u32 = 64;
const MOST_PREFIXES: usize = 16;
/// Hono and Fastify routes are often one long chain of calls.
const LONGEST_CHAIN: usize = 500;

/// An application or router.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Router {
    Made(FileId, CallId),
    /// The first parameter of a function, such as a Fastify plugin. It is a router once something mounts it.
    Parameter(FileId, FunctionId),
}

/// A router as one expression reaches it.
struct Receiver {
    router: Router,
    framework: Option<&'static str>,
    /// What its options, `basePath` or `route` add. `None` if that is not known.
    prefix: Option<String>,
}

#[derive(Default)]
struct Found {
    /// Each without the prefixes of its router.
    routes: Vec<(Receiver, Endpoint)>,
    /// A router, and where it is mounted.
    mounts: Vec<(Router, Receiver)>,
    /// What Koa's `router.prefix(…)` puts before all routes.
    own_prefixes: Vec<(Router, Option<String>)>,
    listeners: Vec<Listener>,
    nest: nest::Found,
}

pub fn link<'a>(program: &Program<'_, 'a>) -> Fragment<'a> {
    let package = |file| program.resolver.package_directory(file);
    let imports_framework = |&&file: &&FileId| {
        let specifiers = program.script(file).imports.iter().map(|import| program.text(file, import.specifier));
        specifiers.into_iter().any(|name| framework_of(name).is_some() || name.starts_with("@nestjs/"))
    };
    let servers: rustc_hash::FxHashSet<_> =
        program.files.iter().filter(imports_framework).map(|&file| package(file)).collect();
    let files: Vec<FileId> =
        program.files.iter().copied().filter(|&file| !servers.is_empty() && servers.contains(&package(file))).collect();
    let found: Vec<Found> = files.par_iter().map(|&file| Reader::read(program, file)).collect();

    let mut mounts = Mounts::default();
    found.iter().flat_map(|it| &it.mounts).for_each(|(child, at)| mounts.parents.entry(*child).or_default().push(at));
    mounts.own_prefixes.extend(found.iter().flat_map(|it| &it.own_prefixes).map(|(router, prefix)| (*router, prefix)));

    let mut fragment = Fragment::default();
    for Found { routes, listeners, .. } in &found {
        for (receiver, route) in routes {
            for (prefix, framework) in mounts.prefixes(receiver, &mut { MOST_MOUNTS }) {
                let paths = route_paths(&format!("{prefix}/{}", route.path));
                fragment.traffic.endpoints.extend(paths.into_iter().map(|path| Endpoint { path, framework, ..*route }));
            }
        }
        fragment.traffic.listeners.extend(listeners.iter().map(|listener| Listener { ..*listener }));
    }
    let mut applications: FxHashMap<_, Vec<_>> = FxHashMap::default();
    files.iter().zip(&found).for_each(|(&file, it)| applications.entry(package(file)).or_default().push(&it.nest));
    // The order of the files keeps the output the same from run to run.
    for application in files.iter().filter_map(|&file| applications.remove(&package(file))) {
        fragment.traffic.endpoints.extend(nest::endpoints(program.repository, &application));
    }
    fragment
}

#[derive(Default)]
struct Mounts<'f> {
    parents: FxHashMap<Router, Vec<&'f Receiver>>,
    own_prefixes: FxHashMap<Router, &'f Option<String>>,
}

impl Mounts<'_> {
    /// Each prefix under which a router serves, with its framework. Under one that is not known it serves nothing.
    /// `allowance` is how many more mounts may be followed, which also ends cycles.
    fn prefixes(&self, receiver: &Receiver, allowance: &mut u32) -> Vec<(String, &'static str)> {
        let set = self.own_prefixes.get(&receiver.router).map_or(Some(""), |prefix| prefix.as_deref());
        let (Some(set), Some(own), Some(rest)) = (set, &receiver.prefix, allowance.checked_sub(1)) else {
            return Vec::new();
        };
        *allowance = rest;
        let outer: Vec<_> = match self.parents.get(&receiver.router) {
            Some(parents) => parents
                .iter()
                .take(MOST_PREFIXES)
                .flat_map(|parent| self.prefixes(parent, allowance))
                .take(MOST_PREFIXES)
                .collect(),
            None => receiver.framework.map(|framework| (String::new(), framework)).into_iter().collect(),
        };
        let mut prefixes: Vec<_> = outer.into_iter().map(|(outer, it)| (format!("{outer}/{set}/{own}"), it)).collect();
        prefixes.sort_by_cached_key(|(prefix, _)| route_paths(prefix));
        prefixes.dedup_by_key(|(prefix, _)| route_paths(prefix));
        prefixes
    }
}

struct Reader<'p, 'a> {
    evaluator: Evaluator<'p, 'a>,
    scope: Scope,
    found: Found,
}

impl<'p, 'a> Reader<'p, 'a> {
    fn read(program: &'p Program<'p, 'a>, file: FileId) -> Found {
        let mut reader = Self { evaluator: Evaluator::new(program), scope: Scope::of(file), found: Found::default() };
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
        Found { nest: nest::read(&mut reader.evaluator, file), ..reader.found }
    }

    /// Whether the call is one of a router's own methods.
    fn method_call(&mut self, call: CallId, receiver: ExprId, name: &'a str) -> bool {
        let method = verb(name).or((name == "all").then_some(Method::Any));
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
                self.mount(receiver, prefix, *plugin);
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
                let routers = arguments.iter().filter(|it| !matches!(it, Value::Function(..)));
                routers.for_each(|&child| self.mount(receiver, prefix, child));
            }
            _ => {}
        }
        true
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
        let first = script[script[call].arguments][0];
        if matches!(script[first], Expr::Binding(_) | Expr::Import(..))
            && let function @ Value::Function(..) = self.evaluator.value(self.scope, script[call].callee)
        {
            self.mount(first, Value::Nothing, function);
        }
    }

    fn route(&mut self, call: CallId, receiver: ExprId, methods: &[Method], paths: Value<'a>, handler: Option<NodeId>) {
        let (file, script) = (self.scope.file, self.evaluator.script(self.scope));
        let location = script[call].location();
        let handler = handler.or_else(|| self.handler(call));
        for path in
            texts(&mut self.evaluator, paths).into_iter().filter(|path| path.is_empty() || path.starts_with(['/', '*']))
        {
            for &method in methods {
                let endpoint = Endpoint {
                    file,
                    location,
                    method,
                    path: path.clone(),
                    startup_segments: 0,
                    handler,
                    framework: "",
                    evidence: Evidence::RESOLVED,
                };
                let receiver = self.receiver(receiver);
                self.found.routes.extend(receiver.map(|receiver| (receiver, endpoint)));
            }
        }
    }

    /// The last argument, seen through a wrapper such as `catchErrors(handler)`.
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
        let mut last = *script[script[call].arguments].last()?;
        if let Expr::Call(wrapper) = script[last] {
            last = match script[script[wrapper].callee] {
                Expr::Member(function, name) if program.text(file, name) == "bind" => function,
                _ => *script[script[wrapper].arguments].first()?,
            };
        }
        self.evaluator.meaning(self.scope, last).declaration
    }

    fn mount(&mut self, parent: ExprId, prefix: Value<'a>, child: Value<'a>) {
        let Some((child, takes_prefix)) = self.mounted(child) else { return };
        let known = if prefix == Value::Nothing || !takes_prefix {
            vec![String::new()]
        } else {
            texts(&mut self.evaluator, prefix)
        };
        let prefixes: Vec<_> = if known.is_empty() { vec![None] } else { known.into_iter().map(Some).collect() };
        for prefix in prefixes {
            let Some(parent) = self.receiver(parent).filter(|parent| parent.router != child) else { return };
            let prefix = parent.prefix.zip(prefix).map(|(outer, inner)| format!("{outer}/{inner}"));
            self.found.mounts.push((child, Receiver { prefix, ..parent }));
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
            Value::Function(scope, function) => Some((Router::Parameter(scope.file, function), takes_prefix)),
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
            && let BindingKind::Parameter(function, 0) = script[binding].kind
        {
            // Fastify loads whole directories of plugins, so its type is all that shows one.
            let framework = match self.evaluator.value(self.scope, first) {
                Value::Library(id) => self.evaluator.library_export(id).filter(|(_, name)| ROUTER_TYPES.contains(name)),
                _ => None,
            };
            let framework = framework.and_then(|(module, _)| framework_of(module));
            return Some(Receiver {
                router: Router::Parameter(self.scope.file, function),
                framework,
                prefix: Some(String::new()),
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
                    return Some(Receiver { router: Router::Made(scope.file, call), framework, prefix });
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
const ROUTER_TYPES: [&str; 4] = ["Express", "Application", "FastifyInstance", "Hono"];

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
