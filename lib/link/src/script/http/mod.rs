//! The HTTP of scripts: the requests that they make, the endpoints that they serve, and the proxies of their
//! development servers. All of it is reported as traffic, which the `http` module of the crate routes.

mod clients;
mod file_routes;
mod generated;
mod nest;
mod proxies;
mod requests;
mod routers;
mod urls;

use forge_records::graph::FileId;

pub use self::{requests::Senders, routers::link as link_servers};
use super::Evaluator;
use crate::{Fragment, http::Method};

/// Reports what one file says by itself. Routers span files, and are left to [`link_servers`].
pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    requests::link(evaluator, file, &mut fragment.traffic);
    file_routes::link(evaluator, file, &mut fragment.traffic);
    proxies::link(evaluator, file, &mut fragment.traffic);
}

/// The method that a function such as `get` stands for.
fn verb(name: &str) -> Option<Method> {
    match name {
        "del" => Some(Method::Delete),
        "get" | "post" | "put" | "patch" | "delete" | "head" | "options" => name.parse().ok(),
        _ => None,
    }
}

/// The path of a server's route, with `:id` as `{id}` and a wildcard as `{*name}`. An optional variable at its end
/// makes two paths.
fn route_paths(pattern: &str) -> Vec<String> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut paths = Vec::new();
    let mut path = String::new();
    for segment in pattern.replace("{/", "/?").split('/').filter(|segment| !segment.is_empty()) {
        if segment.starts_with('?') || (segment.starts_with(':') && segment.ends_with('?')) {
            paths.push(path.clone());
        }
        let segment = segment.strip_prefix('?').map_or(segment, |optional| optional.trim_end_matches('}'));
        let name = |text: &str| text.trim_start_matches([':', '*', '{']).chars().take_while(|&c| is_name(c)).collect();
        let name: String = name(segment);
        path.push('/');
        if segment.starts_with(['*', '('])
            || segment.starts_with("{*")
            || segment.starts_with(':') && segment.ends_with(['*', '+'])
        {
            path.extend(["{*", if name.is_empty() { "path" } else { &name }, "}"]);
            continue;
        }
        let mut pieces = segment.split(':');
        path.extend(pieces.next());
        for piece in pieces {
            let (name, rest) = piece.split_at(piece.find(|c| !is_name(c)).unwrap_or(piece.len()));
            // What follows the name is text, unless it is a pattern for the variable.
            path.extend(["{", name, "}", if rest.starts_with(['(', '{', '?']) { "" } else { rest }]);
        }
    }
    paths.push(path);
    paths
}
