//! The pages of Next.js: each `page` file below `app`, and each file below `pages`.

use forge_link::Fragment;
use forge_records::{graph::FileId, paths};

use super::{file_page, route_of};
use crate::script::link::Evaluator;

pub fn link(evaluator: &mut Evaluator, file: FileId, fragment: &mut Fragment) {
    let (resolver, path) = (&evaluator.program.resolver, evaluator.program.repository.path(file));
    if !(paths::stem(path) == "page" || path.contains("pages/")) || !resolver.packages.is_declared(path, "next") {
        return;
    }
    let own = paths::within(resolver.package_directory(file), path).unwrap_or(path);
    let own = own.strip_prefix("src/").unwrap_or(own);
    if let Some(route) = own.strip_prefix("app/").and_then(in_app).or_else(|| in_pages(own.strip_prefix("pages/")?)) {
        file_page(evaluator, file, &route, fragment);
    }
}

/// A folder with an underscore is private, one with `@` is a slot, and one such as `(..)photo` shows another route.
fn in_app(relative: &str) -> Option<String> {
    let folders = || paths::parent(relative).split('/');
    if paths::stem(relative) != "page" || folders().any(|it| it.starts_with('_') || it.starts_with("(.")) {
        return None;
    }
    let served: Vec<&str> = folders().filter(|it| !it.is_empty() && !it.starts_with('@')).chain(["index.js"]).collect();
    Some(route_of(&served.join("/")).replace("%5F", "_").replace("%5f", "_"))
}

fn in_pages(relative: &str) -> Option<String> {
    let is_special = matches!(relative.split('.').next(), Some("_app" | "_document" | "_error"));
    let is_script = matches!(paths::extension(relative), "js" | "jsx" | "ts" | "tsx") && !relative.ends_with(".d.ts");
    (is_script && !is_special && !relative.starts_with("api/")).then(|| route_of(relative))
}
