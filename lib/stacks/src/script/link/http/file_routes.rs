//! Endpoints that are files: those of Nitro, which is Nuxt's server, and of Next.js.

use forge_link::http::{Endpoint, Method, Rules, Traffic, Wildcard};
use forge_records::{
    Adapter,
    graph::{Evidence, FileId, Location},
    paths,
};

use super::verb;
use crate::script::{
    applications::{NEXT, NITRO},
    link::{Evaluator, Scope},
};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

pub fn link(evaluator: &mut Evaluator, file: FileId, traffic: &mut Traffic) {
    let program = evaluator.program;
    let path = program.repository.path(file);
    if !path.contains("api/") && !path.contains("routes/") && paths::stem(path) != "route" {
        return;
    }
    let packages = &program.resolver.packages;
    let uses = |names: &[&str]| names.iter().any(|name| packages.is_declared(path, name));
    let is_nuxt = program.repository.component(file).is_some_and(|it| it.adapters.contains(&Adapter::Nuxt));
    let own = paths::within(program.resolver.package_directory(file), path).unwrap_or(path);
    let own = &own[..own.len() - paths::extension(own).len() - 1];
    let below = |directory: &str| own.strip_prefix("src/").unwrap_or(own).strip_prefix(directory);

    let mut add = |export: &'static str, method, route: &str, framework: &'static str, rules| {
        if let Some((location, handler)) = exported(evaluator, file, export) {
            for path in route_paths(route) {
                let evidence = Evidence::INFERRED;
                traffic.endpoints.push(Endpoint {
                    file,
                    location,
                    method,
                    path,
                    startup_segments: 0,
                    handler,
                    framework: framework.into(),
                    evidence,
                    rules,
                    turns: Vec::new(),
                });
            }
        }
    };
    if is_nuxt || uses(&["nuxt", "nitropack", "nitro"]) {
        // A layer has a server directory of its own, and Nitro alone needs none.
        let in_server = own.strip_prefix("server/").or_else(|| Some(own.split_once("/server/")?.1));
        let served = in_server.or(Some(own).filter(|_| !is_nuxt && !uses(&["nuxt"]))).unwrap_or_default();
        if let Some(route) = served.strip_prefix("routes/").or(Some(served).filter(|it| it.starts_with("api/"))) {
            let route = [".dev", ".prod", ".prerender"].iter().find_map(|it| route.strip_suffix(it)).unwrap_or(route);
            let named = route.rsplit_once('.').and_then(|(route, name)| Some((route, verb(name)?)));
            let (route, method) = named.unwrap_or((route, Method::Any));
            // The router of Nitro 2 lets a wildcard be empty only at the root, and that of Nitro 3 if it has no name.
            let may_be_empty = route.starts_with("[...") || route.ends_with("[...]") && uses(&["nitro"]);
            let wildcard = if may_be_empty { Wildcard::Nothing } else { Wildcard::Segment };
            add("default", method, route, "nitro", Rules { wildcard, ..NITRO });
        }
    } else if uses(&["next"]) {
        if let Some(route) =
            below("app/").and_then(|it| it.strip_suffix("route")).filter(|_| paths::stem(path) == "route")
        {
            // A folder that starts with an underscore is private, and `%5F` spells one that is served.
            if route.split('/').any(|folder| folder.starts_with('_')) {
                return;
            }
            let route = route.replace("%5F", "_").replace("%5f", "_");
            for name in METHODS {
                add(name, name.parse().unwrap_or(Method::Any), &route, "next", NEXT);
            }
        } else if let Some(route) = below("pages/").filter(|route| route.starts_with("api/")) {
            add("default", Method::Any, route, "next", NEXT);
        }
    }
}

/// Where an export stands in its file, and the function behind it.
fn exported(
    evaluator: &mut Evaluator,
    file: FileId,
    name: &'static str,
) -> Option<(Location, Option<forge_records::graph::NodeId>)> {
    let repository = evaluator.program.repository;
    let (home, expr) = evaluator.program.export(file, name)?;
    let handler = evaluator.meaning(Scope::of(home), expr).declaration;
    let declaration = handler.and_then(|handler| repository.declaration_in(file, handler));
    let start = forge_records::graph::Position { line: 1, column: 1 };
    Some((declaration.map_or(start.into(), |declaration| declaration.location), handler))
}

/// `[id]` is a variable and `[...rest]` the rest of the path, which doubled brackets make optional. A directory in
/// parentheses is no part of the path, and neither is a file called `index`.
fn route_paths(route: &str) -> Vec<String> {
    let route = route.strip_suffix("index").filter(|rest| rest.is_empty() || rest.ends_with('/')).unwrap_or(route);
    let segments = route.split('/').filter(|segment| !(segment.starts_with('(') && segment.ends_with(')')));
    let path = segments.collect::<Vec<_>>().join("/").replace("[...]", "[...path]");
    let without_optional = path.split_once("[[").map(|(before, _)| before.to_owned());
    let path = path.replace("[[", "[").replace("]]", "]").replace("[...", "{*").replace('[', "{").replace(']', "}");
    without_optional.into_iter().chain([path]).collect()
}
