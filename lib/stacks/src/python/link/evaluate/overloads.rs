//! What a function with `@overload`s returns. Start at [`Evaluator::overloaded_result`].

use super::{Aim, Arguments, Evaluator, Few, Source, Value, calls::Written};
use crate::python::parse::ir::{ExprId, Function, FunctionId, Passing};

const MOST_OVERLOADS: usize = 32;

impl<'a> Evaluator<'a> {
    /// What any overload returns that the arguments do not rule out. `None` if that says nothing.
    pub(super) fn overloaded_result(
        &mut self,
        source: Source<'a>,
        last: FunctionId,
        receiver: Value<'a>,
        written: Written<'a>,
    ) -> Option<Value<'a>> {
        let module = source.module;
        if module[last].overload.is_none() || written.is_none() || self.aim == Aim::Contents {
            return None;
        }
        let (arguments, mut results) = (self.written_arguments(written), Few::new());
        for id in std::iter::successors(Some(last), |&id| module[id].overload).take(MOST_OVERLOADS) {
            if module[id].is_overload && may_take(source, &module[id], receiver != Value::None, arguments) {
                results.push(self.own_result(source, id, receiver, written));
            }
        }
        let result = self.either(results);
        self.options(result).iter().any(|option| !option.is_open()).then_some(result)
    }
}

fn may_take(source: Source, function: &Function, is_bound: bool, arguments: Arguments) -> bool {
    let has = |passing| function.parameters.iter().any(|it| it.passing == passing);
    let is_declared = |name: &str| function.parameters.iter().any(|it| source.text(it.name) == name);
    let is_stray = |it: &Value| matches!(*it, Value::Keyword(name, _) if !name.is_empty() && !is_declared(name));
    let mut placed = arguments.by_place();
    for parameter in function.parameters.iter().skip(usize::from(is_bound)) {
        let named = arguments.named(source.text(parameter.name));
        let given = match parameter.passing {
            Passing::ByPlace => placed.next().or(named),
            Passing::ByName => named,
            Passing::Rest | Passing::NamedRest => continue,
        };
        let fits = match given {
            None => parameter.has_default,
            // An annotation of `None` is not told from a missing one, which overloads hardly have.
            Some(given) => parameter.annotation != ExprId::NONE || given.is_open(),
        };
        if !fits {
            return false;
        }
    }
    (has(Passing::Rest) || placed.next().is_none()) && (has(Passing::NamedRest) || !arguments.0.iter().any(is_stray))
}
