//! Zustand. A store has the state that its type argument gives, or else that which its function returns.

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId};

use super::{Evaluator, Library, LibraryId, Meaning, Scope, Slot, Value};
use crate::script::parse::{CallId, Expr};

/// How many layers of middleware are looked through.
const DEEPEST: usize = 8;

pub fn library_call<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    callee: LibraryId,
    scope: Scope,
    call: CallId,
) -> Option<Value<'a>> {
    if let Library::Parameter(creator, 1) = evaluator.origin(callee) {
        // It is the `get` of the function that makes the state.
        let (scope, call) = taker_of(evaluator, creator)?;
        return std::iter::successors(Some(call), |&inner| outer_call(evaluator, scope, inner))
            .take(DEEPEST)
            .collect::<Vec<_>>()
            .into_iter()
            .find_map(|call| state(evaluator, scope, call));
    }
    if !is_own(evaluator, callee) {
        return None;
    }
    if evaluator.library_export(callee).is_some_and(|(_, name)| name == "useShallow") {
        return Some(evaluator.argument(scope, call, 0));
    }
    let state = state(evaluator, scope, call)?;
    Some(evaluator.standard("__Store", Slot::Value(state)))
}

/// A member of the state in `useStore(useShallow(state => …))`.
pub fn library_member<'a>(evaluator: &mut Evaluator<'_, 'a>, object: LibraryId, name: &'a str) -> Option<Meaning<'a>> {
    let Library::Parameter(selector, 0) = evaluator.origin(object) else { return None };
    let (scope, call) = taker_of(evaluator, selector)?;
    let store = evaluator.script(scope)[outer_call(evaluator, scope, call)?].callee;
    let store @ Value::Instance(..) = evaluator.value(scope, store) else { return None };
    let Value::Function(home, getter) = evaluator.member(store, "getState").value else { return None };
    let state = evaluator.returned(home, getter);
    Some(evaluator.member(state, name))
}

/// Each action of a store overrides the member of its declared type, which is what callers reach.
pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    let (program, scope) = (evaluator.program, Scope::of(file));
    if !program.imports(file, "zustand") {
        return;
    }
    for call in program.script(file).call_ids() {
        let Some(state) = state(evaluator, scope, call) else { continue };
        for made in initial_states(evaluator, scope, call) {
            for (home, member) in evaluator.literal_members(made, None) {
                let declared = evaluator.member(state, evaluator.name(home, member.name)).declaration;
                if let (Some(from), Some(to)) = (evaluator.member_meaning(home, member).declaration, declared)
                    && from != to
                {
                    fragment.edge(EdgeKind::Overrides, from, to, None, Evidence::RESOLVED);
                }
            }
        }
    }
}

fn is_own(evaluator: &Evaluator, id: LibraryId) -> bool {
    evaluator.home_module(id).is_some_and(|module| module.split('/').next() == Some("zustand"))
}

/// The call of Zustand's that takes a function as an argument.
fn taker_of(evaluator: &Evaluator, argument: LibraryId) -> Option<(Scope, CallId)> {
    let Library::Argument(result, _) = evaluator.origin(argument) else { return None };
    let Library::Result(callee, scope, call) = evaluator.origin(result) else { return None };
    is_own(evaluator, callee).then_some((scope, call))
}

/// The call whose first argument is this one. It comes soon after, since only its other arguments lie between.
fn outer_call(evaluator: &Evaluator, scope: Scope, inner: CallId) -> Option<CallId> {
    let script = evaluator.script(scope);
    let mut later = script.call_ids().skip(inner.0 as usize + 1).take(200);
    later.find(|&call| script[script[call].arguments].first().is_some_and(|&first| script[first] == Expr::Call(inner)))
}

/// The state of the store that a call makes, as `create<T>(…)` or `create<T>()(…)`.
fn state<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Value<'a>> {
    let script = evaluator.script(scope);
    let first = if let Expr::Call(first) = script[script[call].callee] { first } else { call };
    let Value::Library(maker) = evaluator.value(scope, script[first].callee) else { return None };
    let (_, "create" | "default" | "createStore" | "createWithEqualityFn") = evaluator.library_export(maker)? else {
        return None;
    };
    if !is_own(evaluator, maker) || script[call].arguments.is_empty() {
        return None;
    }
    Some(match script[script[first].type_arguments].first() {
        Some(&stated) => evaluator.value(scope, stated),
        None => {
            let parts = initial_states(evaluator, scope, call);
            evaluator.all(parts)
        }
    })
}

/// The objects that the function inside any middleware returns. `combine` has one more before it.
fn initial_states<'a>(evaluator: &mut Evaluator<'_, 'a>, mut scope: Scope, mut call: CallId) -> Vec<Value<'a>> {
    let mut parts = Vec::new();
    for _ in 0..DEEPEST {
        let mut creator = evaluator.argument(scope, call, 0);
        if let Value::Object(..) = creator {
            parts.push(creator);
            creator = evaluator.argument(scope, call, 1);
        }
        if let Value::Function(home, function) = creator {
            let script = evaluator.script(home);
            parts.splice(..0, script[script[function].returned].iter().map(|&it| evaluator.constant(home, it)));
        }
        let Some((_, home, middleware)) = evaluator.made_by(creator) else { break };
        (scope, call) = (home, middleware);
    }
    parts
}
