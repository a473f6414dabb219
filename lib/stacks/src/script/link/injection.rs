//! What the containers of Angular and Nest give when they are asked for a class, in tests too.

use super::{Evaluator, Library, LibraryId, Scope, Slot, Value};
use crate::script::parse::CallId;

pub fn library_call<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    callee: LibraryId,
    scope: Scope,
    call: CallId,
) -> Option<Value<'a>> {
    let Library::Member(container, name @ ("get" | "inject" | "resolve" | "createComponent")) =
        evaluator.origin(callee)
    else {
        return None;
    };
    let module = evaluator.home_module(container)?;
    if !matches!(
        module,
        "@angular/core" | "@angular/core/testing" | "@nestjs/common" | "@nestjs/core" | "@nestjs/testing"
    ) {
        return None;
    }
    let instance = provided(evaluator, scope, call)?;
    Some(match name {
        "resolve" => evaluator.standard("Promise", Slot::Value(instance)),
        "createComponent" if module == "@angular/core/testing" => {
            evaluator.standard("__Fixture", Slot::Value(instance))
        }
        "createComponent" => return None,
        _ => instance,
    })
}

/// The type that the call states, or else that of its token.
pub fn provided<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Value<'a>> {
    let script = evaluator.script(scope);
    if let Some(&stated) = script[script[call].type_arguments].first() {
        return Some(evaluator.value(scope, stated));
    }
    match evaluator.value(scope, *script[script[call].arguments].first()?) {
        Value::Class(home, class) => Some(Value::Instance(home, class)),
        token => match evaluator.made_by(token) {
            Some(((_, "InjectionToken"), home, made)) => {
                let script = evaluator.script(home);
                Some(evaluator.value(home, *script[script[made].type_arguments].first()?))
            }
            // A library's class stands for its instances too.
            _ => matches!(token, Value::Library(_)).then_some(token),
        },
    }
}
