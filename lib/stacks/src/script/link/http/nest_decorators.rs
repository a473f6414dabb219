//! Nest's decorators, also behind the project's own, and the methods that a controller inherits.

use rustc_hash::FxHashSet;

use crate::script::{
    link::{Evaluator, Library, Scope, Value},
    parse::{CallId, Class, Expr, ExprId, Member},
};

/// Bounds the bases of a class, and the decorators that one may be composed of.
const MOST: usize = 64;

/// The name under which Nest exports a value.
pub fn export_name<'a>(evaluator: &Evaluator<'_, 'a>, value: Value<'a>) -> Option<&'a str> {
    let Value::Library(id) = value else { return None };
    let (module, name) = evaluator.library_export(id)?;
    matches!(module, "@nestjs/common" | "@nestjs/core").then_some(name)
}

/// Each of Nest's own decorators on a class or method, with the call that makes it.
pub fn decorators<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    scope: Scope,
    target: ExprId,
) -> Vec<(&'a str, Scope, CallId)> {
    let mut all: Vec<Value> =
        evaluator.script(scope).decorators_of(target).map(|it| evaluator.constant(scope, it)).collect();
    let mut own = Vec::new();
    for index in 0..MOST {
        let Some(&decorator) = all.get(index) else { break };
        let Value::Library(id) = decorator else { continue };
        let Library::Result(callee, scope, call) = evaluator.origin(id) else { continue };
        match export_name(evaluator, Value::Library(callee)) {
            Some("applyDecorators") => {
                let script = evaluator.script(scope);
                for &argument in &script[script[call].arguments] {
                    if let Expr::Spread(list) = script[argument] {
                        let list = evaluator.constant(scope, list);
                        all.extend(evaluator.items(list));
                    } else {
                        all.push(evaluator.constant(scope, argument));
                    }
                }
            }
            name => own.extend(name.map(|name| (name, scope, call))),
        }
    }
    own
}

pub fn decorator_argument<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    scope: Scope,
    target: ExprId,
    name: &str,
) -> Option<Value<'a>> {
    let (_, scope, call) = decorators(evaluator, scope, target).into_iter().find(|it| it.0 == name)?;
    Some(evaluator.argument(scope, call, 0))
}

/// The members of a class, and then those that it inherits. One that overrides another takes none of its decorators.
pub fn members<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    mut scope: Scope,
    mut class: &'a Class,
) -> Vec<(Scope, &'a Member)> {
    let (mut members, mut names) = (Vec::new(), FxHashSet::default());
    for _ in 0..MOST {
        let own = evaluator.script(scope)[class.members].iter().filter(|member| !member.is_static);
        members.extend(own.filter(|member| names.insert(evaluator.name(scope, member.name))).map(|it| (scope, it)));
        let Value::Class(home, base) = evaluator.constant(scope, class.base) else { break };
        (scope, class) = (home, &evaluator.script(home)[base]);
    }
    members
}
