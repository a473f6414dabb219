//! Whether a change may have taken a route away. The map shows only the routes that are left. Start at
//! [`first_suspect`].

use std::cell::LazyCell;

use forge_parse::Facts;
use forge_records::{
    graph::{EdgeKind, Graph, Node, NodeKind},
    paths,
};
use forge_stacks::{
    format_of,
    jvm::parse::java::{self, Type, Unit},
    script::parse::{Call, Expr, Script},
};
use rustc_hash::FxHashSet;

use super::{
    components::Components,
    role::{self, Ecosystem, Role},
    touched::Touched,
    words::Names,
};
use crate::change::{Base, Before};

const ROUTERS: [&str; 5] = ["express", "fastify", "koa", "hono", "nestjs"];
/// These serve files by their paths.
const FILE_ROUTERS: [&str; 4] = ["h3", "nuxt", "nitropack", "next"];

/// The requests that reach no endpoint. One of them may be meant for a route that the change took away.
pub fn unanswered_requests(graph: &Graph) -> impl Iterator<Item = Node<'_>> {
    let is_answered = |call: &Node| call.outgoing().any(|edge| edge.kind() == EdgeKind::Requests);
    // Gradle runs `buildSrc` before anything of the project is built, let alone started.
    let is_build_logic =
        |call: &Node| call.file().is_some_and(|it| it.path().split('/').any(|name| name == "buildSrc"));
    graph.nodes().filter(move |node| node.kind() == NodeKind::HttpCall && !is_answered(node) && !is_build_logic(node))
}

/// The index of the first changed path that may have declared a route before the change.
pub fn first_suspect(components: &Components, touched: &[Touched], base: &Base) -> Option<usize> {
    let web_types = LazyCell::new(|| web_types(components.graph));
    touched.iter().position(|changed| {
        if changed.role != Role::Source || role::is_test_name(changed.path) {
            return false;
        }
        let facts = match base.before(changed.path) {
            Before::Absent | Before::AsMapped => return false,
            Before::Text(bytes) => Some(format_of(changed.path).parse(&bytes)),
            Before::Unknown => None,
        };
        let Some(facts) = facts.as_ref().filter(|facts| facts.problems.is_empty()) else {
            return may_have_served(components, changed);
        };
        if let Some(unit) = facts.body() {
            java_serves(facts, unit, &web_types)
        } else if let Some(script) = facts.body() {
            is_routed_by_path(components, changed)
                || imports_router(facts, script)
                || (adds_routes(facts, script) && package_mentions(components, changed, &ROUTERS))
        } else {
            may_have_served(components, changed)
        }
    })
}

/// Whether a class is a controller or an application, has a mapping, or builds functional routes.
fn java_serves(facts: &Facts, unit: &Unit, web_types: &FxHashSet<&str>) -> bool {
    let is_web_type = |name: &str| {
        let name = name.rsplit('.').next().unwrap_or(name);
        // MapStruct has an annotation that is called just `Mapping`.
        name != "Mapping"
            && ["Mapping", "Exchange", "Controller", "SpringBootApplication"].iter().any(|end| name.ends_with(end))
            || web_types.contains(name)
    };
    let annotations = unit.annotations.iter().map(|annotation| annotation.0);
    let supertypes = unit.type_uses.iter().filter(|it| it.1 != java::Role::Mention).map(|it| it.0);
    let names_web_type = |id| {
        let raw = if let Type::Generic(raw, _) = unit[id] { raw } else { id };
        matches!(unit[raw], Type::Named(name, _) if is_web_type(&facts[name]))
    };
    let is_router =
        |name: &str| name.contains("Route") || name.ends_with(".function") || name.ends_with(".function.server");
    annotations.chain(supertypes).any(names_web_type)
        || unit.imports.iter().any(|import| facts[import.1].starts_with("org.spring") && is_router(&facts[import.1]))
}

/// The repository's own annotations and base classes that may make a controller, by their simple names.
fn web_types(graph: &Graph) -> FxHashSet<&str> {
    let marks = Names::new(["Controller", "RequestMapping", "GetMapping", "PostMapping"]);
    let java = graph.files().filter(|file| file.path().ends_with(".java"));
    java.filter(|&file| marks.occur_in(file)).map(|file| paths::stem(file.path())).collect()
}

fn imports_router(facts: &Facts, script: &Script) -> bool {
    let mut parts = script.imports.iter().flat_map(|import| facts[import.specifier].split(['@', '/', '-']));
    parts.any(|part| ROUTERS.contains(&part))
}

/// Whether a script could be adding a route or a router to an application that it is given.
fn adds_routes(facts: &Facts, script: &Script) -> bool {
    let adds_route = |call: &Call| {
        let Expr::Member(_, method) = script[call.callee] else { return false };
        match (&facts[method], &script[call.arguments]) {
            ("use" | "register" | "route" | "prefix" | "setGlobalPrefix" | "enableVersioning", _) => true,
            ("get" | "post" | "put" | "patch" | "delete" | "del" | "head" | "options" | "all", &[_, .., last]) => {
                !matches!(script[last], Expr::Object(_))
            }
            _ => false,
        }
    };
    script.calls.iter().any(adds_route)
}

fn is_routed_by_path(components: &Components, changed: &Touched) -> bool {
    let mut directories = paths::parent(changed.path).split('/');
    directories.clone().any(|name| matches!(name, "server" | "routes"))
        || ((paths::stem(changed.path) == "route" || directories.any(|name| name == "api"))
            && package_mentions(components, changed, &["next", "nitropack", "nitro"]))
}

/// The guess from a file's path and present words, where what it held is not known or could not be read.
fn may_have_served(components: &Components, changed: &Touched) -> bool {
    match (changed.ecosystem, changed.file) {
        (Some(Ecosystem::Jvm), Some(file)) if file.path().ends_with(".java") => {
            // The change may have been to put the mappings in a comment.
            Names::new(["springframework", "controller"]).occur_anywhere_in(file)
        }
        (Some(Ecosystem::Script), Some(file)) => {
            is_routed_by_path(components, changed) || Names::new(ROUTERS).occur_anywhere_in(file)
        }
        (Some(Ecosystem::Script), None) => {
            is_routed_by_path(components, changed)
                || package_mentions(components, changed, &[&ROUTERS[..], &FILE_ROUTERS].concat())
        }
        _ => true,
    }
}

fn package_mentions(components: &Components, changed: &Touched, names: &[&str]) -> bool {
    let package = changed.owner.map(|owner| paths::child(&components.roots[owner], "package.json"));
    let package = package.and_then(|path| components.graph.file_at(&path));
    package.is_some_and(|package| Names::new(names.iter().copied()).occur_in(package))
}
