//! SWR, whose hooks hand their key to a fetcher. The key is a URL only if the fetcher sends it as one.

use super::{
    clients::{Client, Sending},
    requests::{Finder, calls_after},
    urls,
};
use crate::script::{
    link::{Evaluator, Piece, Scope, Slot, Value},
    parse::{CallId, Expr, ExprId},
};

pub fn is_hook(evaluator: &Evaluator, callee: Value) -> bool {
    matches!(callee, Value::Library(id) if matches!(
        evaluator.library_export(id),
        Some(("swr" | "swr/immutable" | "swr/infinite" | "swr/mutation" | "swrv", "default") | ("swr", "preload"))
    ))
}

pub fn sendings<'a>(finder: &mut Finder<'_, '_, 'a>, scope: Scope, call: CallId, depth: u32) -> Vec<Sending<'a>> {
    let script = finder.evaluator.script(scope);
    let (key_scope, key) = key(finder.evaluator, scope, script[script[call].arguments][0]);
    let url = finder.evaluator.constant(key_scope, key);
    let client = match finder.evaluator.argument(scope, call, 1) {
        _ if matches!(url, Value::Array(..) | Value::Object(..) | Value::Nothing) => None,
        // The fetcher is in the application's settings, and may add a base.
        options @ (Value::Nothing | Value::Object(..))
            if finder.evaluator.literal_members(options, Some("fetcher")).is_empty() =>
        {
            is_path(finder.evaluator, url).then(Client::configured)
        }
        Value::Function(home, function) if finder.evaluator.script(home)[function].has_rest => {
            // `(...all) => fetch(...all)`
            let script = finder.evaluator.script(home);
            let is_all =
                |expr: ExprId| matches!(script[expr], Expr::Binding(it) if script[function].parameters.ids().eq([it]));
            let passes_all = |&call: &CallId| matches!(script[script[call].arguments], [only] if matches!(script[only], Expr::Spread(all) if is_all(all)));
            calls_after(script, function).find(passes_all).and_then(|call| {
                let callee = finder.evaluator.constant(home, script[call].callee);
                Client::of(finder.evaluator, callee)
            })
        }
        Value::Function(home, function) => {
            let is_mutation = urls::callee_name(finder.evaluator, scope, script[call].callee).contains("Mutation");
            let parameters = finder.evaluator.script(home)[function].parameters.ids();
            // The fetcher of a mutation is given more than its key.
            let given = [Slot::Expr(key_scope, key), Slot::Expr(home, ExprId::NOTHING)];
            let mut inside = home;
            for (parameter, slot) in parameters.zip(given).take(if is_mutation { 1 } else { 2 }) {
                inside = finder.evaluator.bind(inside, parameter, slot);
            }
            let forwards = finder.forwards_of(home, function, depth + 1);
            return forwards.into_iter().flat_map(|call| finder.sendings(inside, call, depth + 1)).collect();
        }
        fetcher => Client::of(finder.evaluator, fetcher),
    };
    client.map(|client| client.sending_to(finder.evaluator, scope.file, url)).into_iter().collect()
}

/// A key may be a function that gives it.
fn key(evaluator: &mut Evaluator, scope: Scope, written: ExprId) -> (Scope, ExprId) {
    match evaluator.constant(scope, written) {
        Value::Function(home, function) => {
            let script = evaluator.script(home);
            let mut keys = script[script[function].returned].iter().filter(|&&key| key != ExprId::NOTHING);
            (home, keys.next().filter(|_| keys.next().is_none()).copied().unwrap_or(ExprId::UNKNOWN))
        }
        _ => (scope, written),
    }
}

fn is_path<'a>(evaluator: &mut Evaluator<'_, 'a>, key: Value<'a>) -> bool {
    let mut options = evaluator.options(key).into_iter();
    options
        .all(|option| evaluator.pieces(option).iter().any(|it| matches!(it, Piece::Text(text) if text.contains('/'))))
}
