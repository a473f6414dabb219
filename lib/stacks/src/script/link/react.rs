//! Components that are loaded when they are first shown, by `React.lazy`, Next's `dynamic` or `loadable`.

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, FileId};

use super::{Evaluator, Meaning, Scope, Value};
use crate::script::parse::{CallId, CallKind, Expr, ExprId};

/// A tag renders what its component loads, and the call that makes that component refers to it.
pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    let (scope, script) = (Scope::of(file), evaluator.program.script(file));
    let has_loaders = script.exprs.iter().any(|expr| matches!(expr, Expr::Promise(_)));
    for (id, call) in script.call_ids().zip(&script.calls).filter(|it| has_loaders || it.1.kind == CallKind::Tag) {
        let (kind, loaded) = match (call.kind, evaluator.value(scope, call.callee)) {
            (CallKind::Tag, component) => (EdgeKind::Renders, behind(evaluator, component)),
            (_, Value::Library(callee)) if evaluator.library_export(callee).is_some_and(is_lazy) => {
                (EdgeKind::References, loaded_by(evaluator, scope, id))
            }
            _ => continue,
        };
        if let Some(meaning @ Meaning { declaration: Some(to), .. }) = loaded {
            let from = evaluator.program.repository.owner(file, call.owner);
            fragment.edge(kind, from, to, call.location().position(), meaning.evidence());
        }
    }
}

/// The component that an expression names or, if that one is lazy, the one that it loads.
pub fn component<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, expr: ExprId) -> Meaning<'a> {
    let named = evaluator.meaning(scope, expr);
    behind(evaluator, named.value).filter(|loaded| loaded.declaration.is_some()).unwrap_or(named)
}

fn is_lazy(export: (&str, &str)) -> bool {
    matches!(
        export,
        ("react" | "preact/compat" | "solid-js" | "@loadable/component", "lazy")
            | ("next/dynamic" | "@loadable/component" | "react-loadable", "default")
    )
}

fn behind<'a>(evaluator: &mut Evaluator<'_, 'a>, component: Value<'a>) -> Option<Meaning<'a>> {
    let (_, scope, call) = evaluator.made_by(component).filter(|&(export, ..)| is_lazy(export))?;
    loaded_by(evaluator, scope, call)
}

fn loaded_by<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Meaning<'a>> {
    // Such an option picks another export than the default.
    let options = evaluator.argument(scope, call, 1);
    if !evaluator.literal_members(options, Some("resolveComponent")).is_empty() {
        return None;
    }
    let source = evaluator.argument(scope, call, 0);
    let loader = if let Value::Object(..) = source { evaluator.property(source, "loader") } else { source };
    loaded(evaluator, loader, "default")
}

/// What a function such as `() => import('./Map')` loads. Of a module, or of an object in its place, that is `export`.
pub fn loaded<'a>(evaluator: &mut Evaluator<'_, 'a>, loader: Value<'a>, export: &'a str) -> Option<Meaning<'a>> {
    let meaning = match loader {
        Value::Function(scope, function) => {
            let script = evaluator.script(scope);
            let &[mut returned] = &script[script[function].returned] else { return None };
            // A promise keeps the value that `then` picks, but not its name.
            if let Expr::Call(call) = script[returned]
                && matches!(script[script[call].callee], Expr::Member(_, name) if evaluator.name(scope, name) == "then")
                && let Some(Expr::Function(pick)) = script[script[call].arguments].first().map(|&it| script[it])
                && let [picked] = script[script[pick].returned]
            {
                returned = picked;
            }
            evaluator.meaning(scope, returned)
        }
        promise => promise.into(),
    };
    match evaluator.awaited(meaning.value) {
        holder @ (Value::Module(_) | Value::Object(..)) => evaluator.find_member(holder, export),
        value => (value == meaning.value).then_some(meaning),
    }
}
