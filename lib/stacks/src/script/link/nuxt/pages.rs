//! Gives a page for each file in `pages/`.

use forge_link::Fragment;
use forge_records::{graph::FileId, paths};

use super::{Application, is_scanned, text_of};
use crate::script::{
    link::{Evaluator, Scope, pages},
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
    let route = stated_path(evaluator, file).unwrap_or_else(|| pages::route_of(relative));
    pages::file_page(evaluator, file, &route, fragment);
}

/// The path in `definePageMeta`, which replaces that of the file.
fn stated_path(evaluator: &mut Evaluator, file: FileId) -> Option<String> {
    let (program, script) = (evaluator.program, evaluator.program.script(file));
    let is_meta =
        |callee| matches!(script[callee], Expr::Unbound(name) if program.text(file, name) == "definePageMeta");
    let meta = evaluator.argument(Scope::of(file), script.call_ids().find(|&call| is_meta(script[call].callee))?, 0);
    text_of(evaluator, meta, "path").filter(|path| path.starts_with('/')).map(|path| pages::with_braces(&path))
}
