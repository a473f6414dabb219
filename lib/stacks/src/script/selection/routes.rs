//! Whether a script may have declared a route before it changed.

use forge_parse::Facts;
use forge_records::paths;

use crate::{
    format_of,
    script::parse::{Call, Expr, Script},
    selection::{Affected, Scene, words::Names},
};

const ROUTERS: [&str; 5] = ["express", "fastify", "koa", "hono", "nestjs"];
/// These serve files by their paths.
const FILE_ROUTERS: [&str; 4] = ["h3", "nuxt", "nitropack", "next"];

pub fn may_have_served(scene: &Scene, changed: &Affected, before: Option<&[u8]>) -> bool {
    if is_routed_by_path(scene, changed) {
        return true;
    }
    let facts = before.map(|bytes| format_of(changed.path).parse(bytes)).filter(|facts| facts.problems.is_empty());
    if let Some(facts) = &facts
        && let Some(script) = facts.body()
    {
        return imports_router(facts, script)
            || (adds_routes(facts, script) && package_mentions(scene, changed, &ROUTERS));
    }
    match changed.file {
        Some(file) => Names::new(ROUTERS).occur_anywhere_in(file),
        None => package_mentions(scene, changed, &[&ROUTERS[..], &FILE_ROUTERS].concat()),
    }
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

fn is_routed_by_path(scene: &Scene, changed: &Affected) -> bool {
    let mut directories = paths::parent(changed.path).split('/');
    directories.clone().any(|name| matches!(name, "server" | "routes"))
        || ((paths::stem(changed.path) == "route" || directories.any(|name| name == "api"))
            && package_mentions(scene, changed, &["next", "nitropack", "nitro"]))
}

fn package_mentions(scene: &Scene, changed: &Affected, names: &[&str]) -> bool {
    let package = changed.component.map(|owner| paths::child(&scene.roots[owner], "package.json"));
    let package = package.and_then(|path| scene.graph.file_at(&path));
    package.is_some_and(|package| Names::new(names.iter().copied()).occur_in(package))
}
