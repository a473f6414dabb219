//! The routers of FastAPI and Flask. [`registrations`] reads what one file adds to them, and [`report`] puts that together.

use forge_link::{
    Fragment,
    http::{Endpoint, HOLES, MOST_ENDPOINTS, Method, Turn, url::UNKNOWN},
};
use forge_records::graph::{Evidence, FileId, Location, NodeId, Resolution};
use rustc_hash::FxHashMap;

use super::{
    FLASK, STARLETTE, class_of_view, handlers_in, hide_route, method_named, methods_in, templates, unwrapped,
    written_name,
};
use crate::{
    python::{
        link::{
            evaluate::{Arguments, Evaluator, Site, Value, Values, ends},
            program::{Program, Source},
        },
        parse::ir::{Call, CallId, ClassId, Expr, ExprId, FunctionId},
    },
    selection::role,
};

const DEEPEST_MOUNT: usize = 16;
const MOST_WAYS: usize = 64;

/// One call that adds to a router.
pub struct Registration {
    router: Router,
    file: FileId,
    location: Location,
    owner: NodeId,
    addition: Addition,
}

enum Addition {
    Route { path: String, handlers: Vec<(Method, Option<NodeId>)> },
    Mount { child: Router, prefix: Option<String> },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Router {
    /// `None` if only its class is known, as that of a parameter is.
    site: Option<Site>,
    kind: Kind,
    /// It may have holes.
    prefix: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    FastApi,
    ApiRouter,
    Flask,
    Blueprint,
    /// The `Api` of Flask-RESTful or Flask-RESTX.
    Resources,
}

/// How a router is reached from an application.
#[derive(Clone)]
struct Way {
    prefix: String,
    turns: Vec<Turn>,
    starts_at_application: bool,
}

pub fn registrations<'a>(evaluator: &mut Evaluator<'a>, source: Source<'a>) -> Vec<Registration> {
    let (module, mut found) = (source.module, Vec::new());
    let subjects = decorated(evaluator, source);
    for (id, call) in (0..).map(CallId).zip(&module.calls) {
        let mut reading = Reading { evaluator, source, call, found: &mut found };
        match (module[call.callee], subjects.get(&id)) {
            (Expr::Attribute(..), Some(&subject)) => reading.decorator(call, subject),
            // As in `app.get("/")(home)`.
            (Expr::Call(inner), None) if is_decorator_name(written_name(source, &module[inner])) => {
                let subject = reading.evaluator.arguments(source, call).at(0);
                reading.decorator(&module[inner], subject);
            }
            (_, None) => reading.statement(),
            _ => {}
        }
    }
    for (id, expr) in (0..).map(ExprId).zip(&module.exprs) {
        if let Expr::Call(call) = *expr
            && written_name(source, &module[call]) == "Api"
        {
            let api = evaluator.value(source, id);
            let parent = api.making().and_then(|(_, arguments)| arguments.get(0, "app")).unwrap_or(Value::Unknown);
            Reading { evaluator, source, call: &module[call], found: &mut found }.mount(parent, api, None, None);
        }
    }
    found
}

/// The function or class that each decorator stands before.
fn decorated<'a>(
    evaluator: &mut Evaluator<'a>,
    Source { file, module, .. }: Source<'a>,
) -> FxHashMap<CallId, Value<'a>> {
    let functions = (0..).map(FunctionId).zip(&module.functions).filter(|(_, it)| !module[it.decorators].is_empty());
    let functions = functions.map(|(id, it)| (it.decorators, evaluator.function((file, id))));
    let classes = (0..)
        .map(ClassId)
        .zip(&module.classes)
        .map(|(id, it)| (it.decorators, Value::Class((file, id), Values::EMPTY)));
    let mut subjects = FxHashMap::default();
    for (decorators, subject) in functions.chain(classes) {
        for &decorator in &module[decorators] {
            if let Expr::Call(call) = module[decorator] {
                subjects.insert(call, subject);
            }
        }
    }
    subjects
}

fn is_decorator_name(name: &str) -> bool {
    matches!(name, "route" | "api_route") || method_named(name).is_some()
}

struct Reading<'r, 'a> {
    evaluator: &'r mut Evaluator<'a>,
    source: Source<'a>,
    call: &'a Call,
    found: &'r mut Vec<Registration>,
}

impl<'a> Reading<'_, 'a> {
    fn receiver(&mut self, call: &Call) -> Value<'a> {
        match self.source.module[call.callee] {
            Expr::Attribute(receiver, _) => self.evaluator.value(self.source, receiver),
            _ => Value::Unknown,
        }
    }

    /// `@router.get("/path")`.
    fn decorator(&mut self, call: &Call, subject: Value<'a>) {
        let name = written_name(self.source, call);
        if !is_decorator_name(name) {
            return;
        }
        let receiver = self.receiver(call);
        for router in self.routers_of_route(receiver, name) {
            let arguments = self.evaluator.arguments(self.source, call);
            let paths = match subject {
                Value::Class(..) => arguments.by_place().collect(),
                _ => vec![router.path_in(arguments)],
            };
            let handlers = self.handlers(subject, method_named(name), arguments);
            paths.into_iter().for_each(|path| self.route(&router, path, &handlers));
        }
    }

    fn statement(&mut self) {
        const NAMES: [&str; 9] = [
            "add_api_route",
            "add_namespace",
            "add_resource",
            "add_route",
            "add_url_rule",
            "include_router",
            "init_app",
            "mount",
            "register_blueprint",
        ];
        let name = written_name(self.source, self.call);
        if !NAMES.contains(&name) {
            return;
        }
        let (receiver, arguments) = (self.receiver(self.call), self.evaluator.arguments(self.source, self.call));
        let given = |place, name| arguments.get(place, name).unwrap_or(Value::Unknown);
        let (paths, view) = match name {
            "include_router" => {
                return self.mount(receiver, given(0, "router"), arguments.named("prefix"), Some(Kind::FastApi));
            }
            "register_blueprint" => {
                return self.mount(receiver, given(0, "blueprint"), arguments.named("url_prefix"), Some(Kind::Flask));
            }
            "add_namespace" => return self.mount(receiver, given(0, "ns"), arguments.get(1, "path"), None),
            "mount" => return self.mount(receiver, given(1, "app"), Some(given(0, "path")), None),
            "init_app" => return self.mount(given(0, "app"), receiver, None, Some(Kind::Flask)),
            // What `*paths` holds is not known.
            "add_resource" => (arguments.by_place().skip(1).chain(arguments.named("")).collect(), given(0, "resource")),
            "add_url_rule" => (vec![given(0, "rule")], given(2, "view_func")),
            _ => (vec![given(0, "path")], given(1, "endpoint")),
        };
        for router in self.routers_of_route(receiver, name) {
            let handlers = self.handlers(view, None, arguments);
            paths.iter().for_each(|&path| self.route(&router, path, &handlers));
        }
    }

    /// Those that a method adds a route to. If none is known, and only routers have such a method, a route may be hidden.
    fn routers_of_route(&mut self, receiver: Value<'a>, method: &str) -> Vec<Router> {
        let routers = self.routers(receiver);
        let is_telling = matches!(method, "route" | "api_route" | "add_api_route" | "add_url_rule");
        if routers.is_empty() && is_telling && receiver.is_open() {
            let router = Router { site: None, kind: Kind::Blueprint, prefix: UNKNOWN.to_string() };
            self.route(&router, Value::Unknown, &[]);
        }
        routers
    }

    fn handlers(
        &mut self,
        view: Value<'a>,
        method: Option<Method>,
        arguments: Arguments<'a>,
    ) -> Vec<(Method, Option<NodeId>)> {
        let view = unwrapped(view);
        let stated = arguments.named("methods").map(|list| methods_in(self.evaluator, list));
        let class = class_of_view(view).unwrap_or(view);
        let mut handlers =
            if matches!(class, Value::Class(..)) { handlers_in(self.evaluator, class) } else { Vec::new() };
        if handlers.is_empty() {
            let (handler, unstated) = (
                self.evaluator.node_of(class),
                if matches!(class, Value::Class(..)) { Method::Any } else { Method::Get },
            );
            let methods = method.map(|method| vec![method]).or(stated).unwrap_or_else(|| vec![unstated]);
            return methods.into_iter().map(|method| (method, handler)).collect();
        }
        handlers
            .retain(|(method, _)| stated.as_ref().is_none_or(|it| it.contains(method) || it.contains(&Method::Any)));
        handlers
    }

    fn route(&mut self, router: &Router, path: Value<'a>, handlers: &[(Method, Option<NodeId>)]) {
        for path in self.evaluator.options(path) {
            self.add(router.clone(), Addition::Route { path: text_of(path), handlers: handlers.to_vec() });
        }
    }

    /// A parent that is not known, such as a parameter, is taken for an application of the `presumed` kind.
    fn mount(&mut self, parent: Value<'a>, child: Value<'a>, prefix: Option<Value<'a>>, presumed: Option<Kind>) {
        let mut parents = self.routers(parent);
        if parents.is_empty() && parent.is_open() {
            parents.extend(presumed.map(|kind| Router { site: None, kind, prefix: String::new() }));
        }
        let prefix = prefix.filter(|&prefix| prefix != Value::None).map(text_of);
        for child in self.routers(child).into_iter().filter(|child| child.site.is_some()) {
            for parent in &parents {
                self.add(parent.clone(), Addition::Mount { child: child.clone(), prefix: prefix.clone() });
            }
        }
    }

    fn add(&mut self, router: Router, addition: Addition) {
        let file = self.source.file;
        let owner = self.evaluator.program.repository.owner(file, self.call.owner);
        self.found.push(Registration { router, file, location: self.call.location, owner, addition });
    }

    fn routers(&mut self, value: Value<'a>) -> Vec<Router> {
        self.evaluator.options(value).into_iter().filter_map(|option| self.router(option)).collect()
    }

    fn router(&mut self, value: Value<'a>) -> Option<Router> {
        let (site, arguments) = match value {
            Value::Made(site, _) => (Some(site), value.making()?.1),
            Value::Object(_) | Value::Instance(..) => (None, Arguments::NONE),
            _ => return None,
        };
        let (kind, prefix) = self.evaluator.library_classes(value).find_map(|class| {
            Some(match ends(class) {
                ("fastapi", "FastAPI") | ("starlette", "Starlette") => (Kind::FastApi, None),
                ("fastapi", "APIRouter") => (Kind::ApiRouter, arguments.named("prefix")),
                ("flask", "Flask") | ("quart", "Quart") => (Kind::Flask, None),
                ("flask" | "quart", "Blueprint") => (Kind::Blueprint, arguments.named("url_prefix")),
                ("flask_restful" | "flask_restx", "Api") => (Kind::Resources, arguments.named("prefix")),
                ("flask_restx", "Namespace") => {
                    (Kind::Blueprint, arguments.get(2, "path").or(arguments.get(0, "name")))
                }
                _ => return None,
            })
        })?;
        let prefix = match prefix {
            _ if site.is_none() && !kind.is_application() => Value::Unknown,
            None | Some(Value::None) => Value::Text(""),
            Some(prefix) => prefix,
        };
        Some(Router { site, kind, prefix: text_of(prefix) })
    }
}

fn text_of(value: Value) -> String {
    if let Value::Text(text) = value { text.to_owned() } else { UNKNOWN.to_string() }
}

impl Kind {
    fn is_application(self) -> bool {
        matches!(self, Self::FastApi | Self::Flask)
    }

    fn is_of_fastapi(self) -> bool {
        matches!(self, Self::FastApi | Self::ApiRouter)
    }
}

impl Router {
    fn path_in<'a>(&self, arguments: Arguments<'a>) -> Value<'a> {
        arguments.get(0, if self.kind.is_of_fastapi() { "path" } else { "rule" }).unwrap_or(Value::Unknown)
    }
}

impl Registration {
    fn turn(&self) -> Turn {
        Turn::new((self.file, self.router.site), self.location.position(), 0)
    }
}

pub fn report(program: &Program, registrations: Vec<Registration>, fragment: &mut Fragment) {
    let mut mounts: FxHashMap<&Router, Vec<&Registration>> = FxHashMap::default();
    for registration in &registrations {
        // A test that mounts a router of the product does not make it serve under a second path.
        let is_in_test = |file| role::is_test_path(program.repository.path(file));
        if let Addition::Mount { child, .. } = &registration.addition
            && (!is_in_test(registration.file) || child.site.is_some_and(|(file, _)| is_in_test(file)))
        {
            mounts.entry(child).or_default().push(registration);
        }
    }
    let mut ways = Ways { mounts, known: FxHashMap::default() };
    for registration @ Registration { router, file, location, owner, addition } in &registrations {
        let Addition::Route { path, handlers } = addition else { continue };
        for Way { prefix, mut turns, starts_at_application } in ways.to(router, 0) {
            let path = below(&prefix, path);
            if path.contains(HOLES) || fragment.traffic.endpoints.len() > MOST_ENDPOINTS {
                hide_route(fragment, *file, *owner);
                continue;
            }
            turns.push(registration.turn());
            let (path, framework, rules) = match router.kind.is_of_fastapi() {
                true => (templates::of_braces(&path), "fastapi", STARLETTE),
                false => (templates::of_angles(&path), "flask", FLASK),
            };
            let resolution = if starts_at_application { Resolution::Complete } else { Resolution::Partial };
            fragment.traffic.endpoints.extend(handlers.iter().map(|&(method, handler)| Endpoint {
                file: *file,
                location: *location,
                method,
                path: path.clone(),
                startup_segments: 0,
                handler,
                framework: framework.into(),
                evidence: Evidence::RESOLVED.with(resolution),
                rules,
                turns: turns.clone(),
            }));
        }
    }
}

struct Ways<'r> {
    /// By the router that they mount.
    mounts: FxHashMap<&'r Router, Vec<&'r Registration>>,
    known: FxHashMap<&'r Router, Vec<Way>>,
}

impl<'r> Ways<'r> {
    fn to(&mut self, router: &'r Router, depth: usize) -> Vec<Way> {
        if let Some(known) = self.known.get(router) {
            return known.clone();
        }
        // This is what a router that is mounted in itself finds there.
        self.known.insert(router, Vec::new());
        let mut ways: Vec<Way> = Vec::new();
        for mount in self.mounts.get(router).filter(|_| depth < DEEPEST_MOUNT).cloned().unwrap_or_default() {
            let own = match &mount.addition {
                // Flask takes the prefix of a mount instead of the blueprint's own.
                Addition::Mount { prefix: Some(prefix), .. } if router.kind == Kind::Blueprint => prefix.clone(),
                Addition::Mount { prefix: Some(prefix), .. } => below(prefix, &router.prefix),
                _ => router.prefix.clone(),
            };
            for mut way in self.to(&mount.router, depth + 1) {
                way.prefix = below(&way.prefix, &own);
                way.turns.push(mount.turn());
                if ways.len() < MOST_WAYS && ways.iter().all(|known| known.prefix != way.prefix) {
                    ways.push(way);
                }
            }
        }
        if ways.is_empty() {
            ways.push(Way {
                prefix: router.prefix.clone(),
                turns: Vec::new(),
                starts_at_application: router.kind.is_application(),
            });
        }
        self.known.insert(router, ways.clone());
        ways
    }
}

fn below(prefix: &str, path: &str) -> String {
    if path.is_empty() {
        prefix.to_owned()
    } else {
        [prefix.trim_end_matches('/'), "/", path.trim_start_matches('/')].concat()
    }
}
