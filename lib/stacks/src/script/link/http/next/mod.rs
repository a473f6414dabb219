//! What Next.js does with a path before its routes get it. The order is that of Next's "Execution order": redirects,
//! middleware, `beforeFiles`, routes without variables, `afterFiles`, the other routes, and `fallback`.

mod config;
mod middleware;
mod sources;

use forge_link::http::Traffic;
use forge_records::{graph::FileId, paths};

use crate::script::link::Evaluator;

pub fn link(evaluator: &mut Evaluator, file: FileId, traffic: &mut Traffic) {
    let program = evaluator.program;
    let path = program.repository.path(file);
    let stem = paths::stem(path);
    if !matches!(stem, "next.config" | "middleware" | "proxy" | "middleware.page" | "proxy.page")
        || !program.resolver.packages.is_declared(path, "next")
    {
        return;
    }
    let package = program.resolver.package_directory(file);
    let directory = paths::parent(path);
    let adjustments = if stem == "next.config" && directory == package {
        config::adjustments(evaluator, file)
    } else if stem != "next.config" && (directory == package || directory == paths::child(package, "src")) {
        middleware::adjustments(evaluator, file)
    } else {
        return;
    };
    traffic.adjustments.extend(adjustments.into_iter().map(|adjustment| (file, adjustment)));
}
