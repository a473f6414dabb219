//! Gives a page for each file in `pages/`.

use forge_link::Fragment;
use forge_records::{
    graph::{EdgeKind, Evidence, FileId, Location, Position},
    paths,
};

use super::{Application, is_scanned, text_of};
use crate::script::{
    link::{Evaluator, Scope, vue::routes},
    parse::Expr,
};

pub fn link<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    application: &Application,
    file: FileId,
    fragment: &mut Fragment<'a>,
) {
    let repository = evaluator.program.repository;
    let path = repository.path(file);
    let relative = application.layers.iter().find_map(|layer| paths::within(layer.pages.as_ref()?, path));
    let Some(relative) = relative.filter(|_| is_scanned(path)) else { return };
    let Some(component) = evaluator.export(file, "default").declaration else { return };
    let route = stated_path(evaluator, file).unwrap_or_else(|| route_of(relative));
    let start = Position { line: 1, column: 1 };
    let page =
        routes::page(fragment, file, Location::new(start, 1, repository.facts(file).lines), &route, Evidence::INFERRED);
    fragment.edge(EdgeKind::RoutesTo, page, component, start, Evidence::INFERRED);
}

/// The path in `definePageMeta`, which replaces that of the file.
fn stated_path(evaluator: &mut Evaluator, file: FileId) -> Option<String> {
    let (program, script) = (evaluator.program, evaluator.program.script(file));
    let is_meta =
        |callee| matches!(script[callee], Expr::Unbound(name) if program.text(file, name) == "definePageMeta");
    let meta = evaluator.argument(Scope::of(file), script.call_ids().find(|&call| is_meta(script[call].callee))?, 0);
    text_of(evaluator, meta, "path").filter(|path| path.starts_with('/')).map(|path| routes::with_braces(&path))
}

/// `[id]`, `[[id]]` and `[...id]` are variables. `index` and a directory in parentheses add nothing.
fn route_of(relative: &str) -> String {
    let name = relative.rsplit_once('.').map_or(relative, |(name, _)| name);
    let name = name.strip_suffix(".client").or_else(|| name.strip_suffix(".server")).unwrap_or(name);
    let is_group = |segment: &str| segment.starts_with('(') && segment.ends_with(')');
    let segments: Vec<&str> = name.split('/').filter(|&segment| segment != "index" && !is_group(segment)).collect();
    let spellings = [("[[", "["), ("]]", "]"), ("[...", "["), ("[", "{"), ("]", "}")];
    spellings.iter().fold(["/", &segments.join("/")].concat(), |route, (from, to)| route.replace(from, to))
}
