//! The components of routes that come from `import.meta.glob` or `require.context`.

use forge_link::Fragment;
use forge_records::{
    graph::{EdgeKind, Evidence, FileId, Resolution},
    paths,
};

use super::{UNKNOWN, page, route_of};
use crate::script::{
    link::{Evaluator, Library, Meaning, Scope, Value},
    parse::{Expr, ExprId, ImportKind, Route},
};

/// The default export of the one file that an expression picks from a glob, as `views['./views/Home.vue']` does.
pub fn picked<'a>(evaluator: &mut Evaluator<'_, 'a>, mut scope: Scope, mut expr: ExprId) -> Option<Meaning<'a>> {
    // Enough for `lazy(view('Home'))`, where `view` returns `views[…].default`.
    for _ in 0..6 {
        let script = evaluator.script(scope);
        let (table, key) = match script[expr] {
            Expr::Member(inner, name) if evaluator.name(scope, name) == "default" => {
                expr = inner;
                continue;
            }
            Expr::Cast(inner, _) => {
                expr = inner;
                continue;
            }
            Expr::Member(table, key) => (table, Value::String(evaluator.name(scope, key))),
            Expr::Index(table, key) => (table, evaluator.constant(scope, key)),
            Expr::Call(call) => {
                match evaluator.constant(scope, script[call].callee) {
                    Value::Function(home, function) => {
                        expr = *evaluator.script(home)[evaluator.script(home)[function].returned].first()?;
                        scope = evaluator.called_with(home, function, scope, call);
                    }
                    _ => expr = *script[script[call].arguments].first()?,
                }
                continue;
            }
            _ => return None,
        };
        let Value::Library(table) = evaluator.constant(scope, table) else { return None };
        let Library::Result(callee, home, _) = evaluator.origin(table) else { return None };
        let Library::Member(_, "glob" | "globEager") = evaluator.origin(callee) else { return None };
        let program = evaluator.program;
        let [file] = program.resolver.glob(home.file, &evaluator.text(key)?)[..] else { return None };
        return Some(evaluator.export(file, "default"));
    }
    None
}

/// A record whose path and component are both computed, beside a glob of components, makes a page of each. How its path
/// is computed is not known, so each is named after its file.
pub fn link(evaluator: &mut Evaluator, file: FileId, route: &Route, fragment: &mut Fragment) {
    let program = evaluator.program;
    for import in program.script(file).imports.iter().filter(|import| import.kind == ImportKind::Glob) {
        let pattern = program.text(file, import.specifier);
        let fixed = paths::parent(&pattern[..pattern.find(['*', '{']).unwrap_or(pattern.len())]);
        let folder = format!("{}/", paths::file_name(fixed));
        for found in program.resolver.glob(file, pattern) {
            let path = program.repository.path(found);
            if matches!(paths::extension(path), "vue" | "tsx" | "jsx")
                && let Some(component) = evaluator.export(found, "default").declaration
            {
                let below = path.split_once(&folder).map_or(path, |(_, below)| below);
                let evidence = Evidence::INFERRED.with(Resolution::Partial);
                let page = page(fragment, file, route.location, &[UNKNOWN, &route_of(below)].concat(), evidence);
                fragment.edge(EdgeKind::RoutesTo, page, component, route.component_at, evidence);
            }
        }
    }
}
