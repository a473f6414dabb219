//! The HTTP of scripts: the requests that they make, the endpoints that they serve, and the proxies of their
//! development servers. All of it is reported as traffic, which the `http` module of the crate routes.

mod clients;
mod file_routes;
mod generated;
mod handed;
mod hooks;
mod instances;
mod matching;
mod nest;
mod nest_decorators;
mod next;
mod parameters;
mod proxies;
mod requests;
mod route_paths;
mod routers;
mod rtk_query;
mod swr;
mod unread;
mod urls;
mod wrappers;

use forge_link::{Fragment, http::Method};
use forge_records::graph::FileId;

use self::route_paths::route_paths;
pub use self::{
    requests::Senders,
    routers::{is_server_framework, link as link_servers, server_packages},
    urls::parameter_name,
};
use super::Evaluator;

/// Reports what one file says by itself. Routers span files, and are left to [`link_servers`].
pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    requests::link(evaluator, file, fragment);
    instances::link(evaluator.program, file, fragment);
    handed::link(evaluator, file, &mut fragment.traffic.requests);
    rtk_query::link(evaluator, file, &mut fragment.traffic);
    file_routes::link(evaluator, file, &mut fragment.traffic);
    next::link(evaluator, file, &mut fragment.traffic);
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
