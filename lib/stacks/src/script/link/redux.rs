//! Redux Toolkit. What a slice or an API generates stands for the reducer or the endpoint that it is made from.

use super::{Evaluator, Library, LibraryId, Meaning, Scope, Value};
use crate::script::parse::CallId;

/// How often one API may be extended.
const DEEPEST: usize = 16;

pub fn library_member<'a>(evaluator: &mut Evaluator<'_, 'a>, object: LibraryId, name: &'a str) -> Option<Meaning<'a>> {
    let original = match evaluator.origin(object) {
        Library::Member(slice, "actions" | "caseReducers") => {
            let reducer = of_slice(evaluator, slice, "reducers", name)?;
            // A reducer may be written as `{ reducer, prepare }`.
            if reducer.declaration.is_some() { reducer } else { evaluator.member(reducer.value, "reducer") }
        }
        Library::Member(slice, "selectors") => return of_slice(evaluator, slice, "selectors", name),
        Library::Member(api, "endpoints") => endpoint(evaluator, api, &|own| own == name)?,
        Library::Result(..) => {
            let hook = name.strip_prefix("use")?;
            let is_hook_of = |own: &str| {
                let mut stems = [Some(hook), hook.strip_prefix("Lazy")].into_iter().flatten();
                stems.any(|stem| {
                    let names = ["Query", "Mutation", "InfiniteQuery"].map(|end| stem.strip_suffix(end));
                    names.into_iter().flatten().any(|it| it.eq_ignore_ascii_case(own) && it.get(1..) == own.get(1..))
                })
            };
            endpoint(evaluator, object, &is_hook_of)?
        }
        _ => return None,
    };
    // It is a function of the library's, and a constant that holds it is only another name for the original.
    let generated = evaluator.library(Library::Member(object, name));
    Some(Meaning::new(evaluator.all([generated, Value::EXTERNAL]), Some(original.declaration?)))
}

fn of_slice<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    slice: LibraryId,
    option: &'a str,
    name: &'a str,
) -> Option<Meaning<'a>> {
    let Library::Result(maker, scope, call) = evaluator.origin(slice) else { return None };
    if evaluator.home_module(maker)? != "@reduxjs/toolkit" {
        return None;
    }
    let options = evaluator.argument(scope, call, 0);
    let table = table(evaluator, options, option);
    evaluator.find_member(table, name)
}

/// An option that is an object, or a function that returns one.
pub fn table<'a>(evaluator: &mut Evaluator<'_, 'a>, options: Value<'a>, name: &'a str) -> Value<'a> {
    match evaluator.property(options, name) {
        Value::Function(scope, function) => {
            let script = evaluator.script(scope);
            script[script[function].returned].first().map_or(Value::Unknown, |&it| evaluator.constant(scope, it))
        }
        table => table,
    }
}

/// The calls that made an API: each `injectEndpoints` or `enhanceEndpoints`, the latest first, and then `createApi`.
pub fn makers(evaluator: &Evaluator, mut api: LibraryId) -> Option<Vec<(Scope, CallId)>> {
    let mut calls = Vec::new();
    while let Library::Result(callee, scope, call) = evaluator.origin(api)
        && let Library::Member(holder, name @ ("createApi" | "injectEndpoints" | "enhanceEndpoints")) =
            evaluator.origin(callee)
        && calls.len() < DEEPEST
    {
        calls.push((scope, call));
        if name == "createApi" {
            return evaluator.home_module(holder)?.starts_with("@reduxjs/toolkit").then_some(calls);
        }
        api = holder;
    }
    None
}

fn endpoint<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    api: LibraryId,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Option<Meaning<'a>> {
    for (scope, call) in makers(evaluator, api)? {
        let options = evaluator.argument(scope, call, 0);
        let endpoints = table(evaluator, options, "endpoints");
        for (home, member) in evaluator.literal_members(endpoints, None) {
            if member.declaration.is_some() && is_wanted(evaluator.name(home, member.name)) {
                return Some(Meaning::new(Value::Unknown, evaluator.program.node(home.file, member.declaration)));
            }
        }
    }
    None
}
