//! Next's `middleware` file, which is called `proxy` since Next 16. Its tests of a path are not read, so what it does
//! to one request it may do to any that its `matcher` takes.

use forge_link::http::{self, Adjustment, Detour, Source, Stage, Target};
use forge_records::{graph::FileId, paths};
use rustc_hash::FxHashSet;

use super::{config, sources};
use crate::script::{
    link::{Evaluator, Library, Scope, Value, http::urls},
    parse::{BindingKind, CallKind, Expr, ExprId, ImportId, ImportKind},
};

/// Middleware of libraries that puts a locale before a path.
const REWRITING_MODULES: [&str; 5] = [
    "next-intl/middleware",
    "next-international/middleware",
    "next-i18n-router",
    "nextra/locales",
    "@inlang/paraglide-next",
];

pub fn adjustments(evaluator: &mut Evaluator, file: FileId) -> Vec<Adjustment> {
    let mut targets = Vec::new();
    for module in loaded_files(evaluator, file) {
        add_targets(evaluator, Scope::of(module), &mut targets);
    }
    if answers_by_fetch(evaluator, Scope::of(file)) {
        targets.push(Target::Unknown);
    }
    let mut adjustments = Vec::new();
    for source in matched(evaluator, file) {
        for target in &targets {
            let detour = Detour { stage: Stage::Filter, source: source.clone(), target: target.clone() };
            adjustments.push(Adjustment::Detour(detour));
        }
    }
    adjustments
}

/// The file, and all that it imports however deep.
fn loaded_files(evaluator: &Evaluator, start: FileId) -> Vec<FileId> {
    let (mut files, mut seen, mut next) = (vec![start], FxHashSet::from_iter([start]), 0);
    while let Some(&file) = files.get(next) {
        for (index, import) in evaluator.program.script(file).imports.iter().enumerate() {
            if import.kind != ImportKind::TypeOnly
                && let Some(imported) = evaluator.program.target(file, ImportId(index as u32)).file()
                && seen.insert(imported)
            {
                files.push(imported);
            }
        }
        next += 1;
    }
    files
}

fn add_targets(evaluator: &mut Evaluator, scope: Scope, targets: &mut Vec<Target>) {
    let script = evaluator.script(scope);
    if script.imports.iter().any(|import| REWRITING_MODULES.contains(&evaluator.name(scope, import.specifier))) {
        targets.push(Target::Unknown);
    }
    for call in &script.calls {
        if let Expr::Member(response, method) = script[call.callee]
            && matches!(evaluator.name(scope, method), "rewrite" | "redirect")
            && let Value::Library(response) = evaluator.value(scope, response)
            && let Library::Member(_, "NextResponse") | Library::Global("Response") = evaluator.origin(response)
            && let Some(&url) = script[call.arguments].first()
        {
            for path in written_paths(evaluator, scope, url) {
                let path = evaluator.constant(scope, path);
                for url in urls::fold_each(evaluator, path) {
                    targets.extend(Target::of_filter(&http::flatten(&url)).filter(|it| !targets.contains(it)));
                }
            }
        }
    }
}

/// What gives a URL its path: all that is assigned to its `pathname`, or else the first argument of `new URL`.
fn written_paths(evaluator: &Evaluator, scope: Scope, mut url: ExprId) -> Vec<ExprId> {
    const MOST_STEPS: usize = 16;
    let script = evaluator.script(scope);
    for _ in 0..MOST_STEPS {
        let mut assigned = Vec::new();
        for &(target, value) in &script.assignments {
            if matches!(script[target], Expr::Member(it, name) if it == url && evaluator.name(scope, name) == "pathname")
            {
                assigned.push(value);
            }
        }
        if !assigned.is_empty() {
            return assigned;
        }
        url = match script[url] {
            Expr::Cast(inner, _) | Expr::Narrowed(inner, _) => inner,
            Expr::Member(inner, name) if evaluator.name(scope, name) == "href" => inner,
            Expr::Binding(it) if script[it].kind == BindingKind::Constant && script[it].value.is_some() => {
                script[it].value
            }
            Expr::Call(call) => match (script[script[call].callee], &script[script[call].arguments]) {
                (_, &[path, ..]) if script[call].kind == CallKind::New => path,
                (Expr::Member(inner, name), []) if evaluator.name(scope, name) == "toString" => inner,
                _ => break,
            },
            _ => break,
        };
    }
    vec![url]
}

/// Whether the middleware returns what another server answers.
fn answers_by_fetch(evaluator: &mut Evaluator, scope: Scope) -> bool {
    for name in ["middleware", "proxy", "default"] {
        let Value::Function(home, function) = evaluator.property(Value::Module(scope.file), name) else { continue };
        let script = evaluator.script(home);
        for &returned in &script[script[function].returned] {
            let returned = if let Expr::Await(inner) = script[returned] { inner } else { returned };
            if matches!(script[returned], Expr::Call(it) if urls::callee_name(evaluator, home, script[it].callee) == "fetch")
            {
                return true;
            }
        }
    }
    false
}

/// The paths that the middleware runs for. Next puts the base path before each matcher.
fn matched(evaluator: &mut Evaluator, file: FileId) -> Vec<Source> {
    let program = evaluator.program;
    let package = program.resolver.package_directory(file);
    let config_file = ["js", "mjs", "cjs", "ts", "mts"]
        .into_iter()
        .find_map(|extension| program.repository.file_at(&paths::child(package, &format!("next.config.{extension}"))));
    let base = config_file.and_then(|it| config::base_path(evaluator, it)).unwrap_or_default();

    let options = evaluator.property(Value::Module(file), "config");
    let matcher = evaluator.property(options, "matcher");
    let matchers = if let Value::Array(..) = matcher { evaluator.items(matcher) } else { vec![matcher] };
    let mut sources = Vec::new();
    for mut matcher in matchers {
        if let Value::Object(..) = matcher {
            matcher = evaluator.property(matcher, "source");
        }
        match evaluator.text(matcher) {
            Some(text) => sources.push(sources::read(&format!("{base}{text}")).source),
            None => return vec![Source::default()],
        }
    }
    if sources.is_empty() { vec![Source::default()] } else { sources }
}
