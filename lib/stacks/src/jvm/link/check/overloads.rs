//! Chooses among overloads, after the Java Language Specification, section 15.12.2. Where a type is not known, a
//! method is chosen only if it would win whatever that type is.

use smallvec::SmallVec;

use super::{
    calls::{Argument, Site},
    *,
};
use crate::jvm::{
    link::model::{CONSTRUCTOR, Candidate, Candidates, Fit, Variable},
    parse::java::{LambdaShape, Modifiers},
};

pub(super) enum Choice<'a> {
    None,
    One(Candidate<'a>),
    Several(Candidates<'a>),
}

/// A method that applies in an earlier phase beats all that need a later one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Subtyping,
    Boxing,
    VariableArity,
    Never,
}

#[derive(Clone, Copy)]
struct Contender<'a> {
    candidate: Candidate<'a>,
    /// The first phase in which it may apply, and the first in which it surely does.
    possible: Phase,
    certain: Phase,
}

impl<'a> Checker<'_, 'a, '_> {
    pub(super) fn choose(&self, site: &Site<'a>, arguments: &[Argument<'a>]) -> Choice<'a> {
        let contenders = site.candidates.iter().map(|&candidate| self.contender(candidate, arguments, 0));
        let mut contenders: SmallVec<[Contender; 4]> = contenders.filter(|it| it.possible != Phase::Never).collect();
        if contenders.len() > 1 && contenders.iter().any(|it| it.possible != it.certain) {
            // The code compiles, so an argument does fit a parameter that all the contenders have in common.
            let first = contenders[0].candidate;
            let is_shared = |&index: &usize| {
                let parameter = |it: Candidate<'a>| self.parameter(it, index, it.method.is(Modifiers::VARARGS));
                contenders.iter().all(|it| parameter(it.candidate).has_same_erasure(parameter(first)))
            };
            let settled = (0..arguments.len().min(64)).filter(is_shared).fold(0, |bits, index| bits | 1 << index);
            contenders.iter_mut().for_each(|it| *it = self.contender(it.candidate, arguments, settled));
        }
        let last_phase = contenders.iter().map(|it| it.certain).min().unwrap_or(Phase::Never);
        contenders.retain(|it| it.possible <= last_phase);

        let beats = |winner: &Contender<'a>, loser: &Contender<'a>| {
            winner.certain <= loser.possible
                && self.is_more_specific(winner, loser, arguments)
                && !self.is_more_specific(loser, winner, arguments)
        };
        let is_unbeaten =
            |it: &&Contender<'a>| contenders.len() == 1 || !contenders.iter().any(|other| beats(other, it));
        let best: Candidates = contenders.iter().filter(is_unbeaten).map(|it| it.candidate).collect();
        match best[..] {
            // Some type was taken wrongly, since one of the candidates must apply.
            [] if !site.candidates.is_empty() && !self.is_open(site.holder) => Choice::Several(site.candidates.clone()),
            [] => Choice::None,
            [only] => Choice::One(only),
            _ => Choice::Several(best),
        }
    }

    /// The arguments whose bits are set in `settled` are taken to fit.
    fn contender(&self, candidate: Candidate<'a>, arguments: &[Argument<'a>], settled: u64) -> Contender<'a> {
        let (method, open) = (candidate.method, self.open_variables(candidate.method));
        let mut contender = Contender { candidate, possible: Phase::Never, certain: Phase::Never };
        for phase in [Phase::Subtyping, Phase::Boxing, Phase::VariableArity] {
            let spreads = phase == Phase::VariableArity;
            if if spreads { !method.is(Modifiers::VARARGS) } else { method.parameters.len() != arguments.len() } {
                continue;
            }
            let mut fit = Fit::Yes;
            for (index, &argument) in arguments.iter().enumerate() {
                let parameter = self.parameter(candidate, index, spreads);
                let own = match argument {
                    Argument::Value(ty) if phase == Phase::Subtyping => self.model.is_subtype(ty, parameter, open),
                    Argument::Value(ty) => self.model.is_convertible(ty, parameter, open),
                    function => self.function_fits(function, parameter),
                };
                let is_settled = index < 64 && settled >> index & 1 == 1 && (spreads || !method.is(Modifiers::VARARGS));
                fit = fit.min(if own == Fit::Maybe && is_settled { Fit::Yes } else { own });
                if fit == Fit::No {
                    break;
                }
            }
            if fit != Fit::No {
                contender.possible = contender.possible.min(phase);
            }
            if fit == Fit::Yes {
                contender.certain = phase;
                break;
            }
        }
        contender
    }

    /// The variables that a call infers. With `<>`, a constructor's are those of its class.
    fn open_variables(&self, method: &Method<'a>) -> &'a [Variable<'a>] {
        if method.name == CONSTRUCTOR && method.variables.is_empty() {
            self.model[method.owner].variables
        } else {
            method.variables
        }
    }

    /// The type that the argument at `index` must have. `spreads` says that the last array is given by elements.
    pub(super) fn parameter(&self, candidate: Candidate<'a>, index: usize, spreads: bool) -> Ty<'a> {
        let parameters = candidate.method.parameters;
        let declared = match parameters.last() {
            Some(last) if spreads && index + 1 >= parameters.len() => last.element(),
            _ => parameters.get(index).copied(),
        };
        self.model.seen(candidate, declared.unwrap_or(Ty::Unknown), self.arena)
    }

    pub(super) fn spreads(&self, method: &Method<'a>, arguments: &[Argument<'a>]) -> bool {
        let is_array = matches!(arguments.last(), Some(Argument::Value(Ty::Array(_) | Ty::Null)));
        method.is(Modifiers::VARARGS) && !(is_array && arguments.len() == method.parameters.len())
    }

    fn function_fits(&self, argument: Argument<'a>, parameter: Ty<'a>) -> Fit {
        let Some(function) = self.model.function(parameter, self.arena) else {
            // A library's interface that is listed has its abstract method if it has only one.
            let is_undescribed = |class: ClassId| {
                let is_listed = self.model.is_library(class) && self.model.ancestry(class).foreign.is_empty();
                self.model[class].is_interface && !is_listed && self.is_open(parameter)
            };
            return match parameter {
                Ty::Class(class, _) if !is_undescribed(class) => Fit::No,
                Ty::Primitive(_) | Ty::Array(_) => Fit::No,
                _ => Fit::Maybe,
            };
        };
        let (count, is_void) = (function.method.parameters.len(), is_void(function));
        match argument {
            Argument::Lambda(id) if let Expression::Lambda(parameters, _, shape) = self.unit[id] => {
                let wrong_shape = if is_void { LambdaShape::Value } else { LambdaShape::Void };
                (parameters.range().len() == count && shape != wrong_shape).into()
            }
            Argument::Supplier(result) if count == 0 && !is_void && result.is_unknown() => Fit::Maybe,
            Argument::Supplier(result) => {
                (count == 0 && (is_void || !matches!(result, Ty::Primitive(Primitive::Void)))).into()
            }
            Argument::Reference(id, left) => self.reference_fits(id, left, count, is_void),
            _ => Fit::Maybe,
        }
    }

    fn is_more_specific(&self, first: &Contender<'a>, second: &Contender<'a>, arguments: &[Argument<'a>]) -> bool {
        let spreads = [first, second].map(|it| it.possible == Phase::VariableArity);
        let longest = first.candidate.method.parameters.len().max(second.candidate.method.parameters.len());
        (0..if spreads == [true; 2] { longest.max(arguments.len()) } else { arguments.len() }).all(|index| {
            let narrow = self.parameter(first.candidate, index, spreads[0]);
            let wide = self.parameter(second.candidate, index, spreads[1]);
            // Whatever else an argument fits is a supertype of its own type, even in a library that is not known.
let is_exact = matches!((arguments.get(index), narrow), (Some(&Argument::Value(ty @ Ty::Foreign { .. })), Ty::Foreign { .. }) if ty.has_same_erasure(narrow));
is_exact || self.model.is_subtype(narrow, wide, self.open_variables(second.candidate.method)) == Fit::Yes
                || arguments.get(index).is_some_and(|&argument| self.suits_function_better(argument, narrow, wide))
        })
    }

    /// A function that leaves no parameter type to inference prefers the interface that takes its result.
    fn suits_function_better(&self, argument: Argument<'a>, first: Ty<'a>, second: Ty<'a>) -> bool {
        let is_explicit = match argument {
            Argument::Lambda(id) if let Expression::Lambda(parameters, ..) = self.unit[id] => {
                parameters.of(&self.unit.locals).iter().all(|parameter| parameter.0.is_some())
            }
            argument => matches!(argument, Argument::Reference(..) | Argument::Supplier(_)),
        };
        let gives_nothing = |ty| self.model.function(ty, self.arena).map(is_void);
        is_explicit && gives_nothing(first) == Some(false) && gives_nothing(second) == Some(true)
    }

    /// One of several candidates, if they all give the same result and hand the same to their functions.
    pub(super) fn representative(
        &self,
        candidates: &[Candidate<'a>],
        arguments: &[Argument<'a>],
    ) -> Option<Candidate<'a>> {
        let (&first, others) = candidates.split_first()?;
        let given = |candidate: Candidate<'a>, index| {
            let function = self
                .model
                .function(self.parameter(candidate, index, self.spreads(candidate.method, arguments)), self.arena)?;
            Some(function.method.parameters.iter().map(move |&it| self.model.seen(function, it, self.arena)))
        };
        let agrees = |&other: &Candidate<'a>| {
            let functions = (0..arguments.len()).filter(|&index| !matches!(arguments[index], Argument::Value(_)));
            first.method.returns.has_same_erasure(other.method.returns)
                && functions.into_iter().all(|index| {
                    given(first, index)
                        .zip(given(other, index))
                        .is_some_and(|(a, b)| a.zip(b).all(|(a, b)| a.has_same_erasure(b)))
                })
        };
        others.iter().all(agrees).then_some(first)
    }
}

fn is_void(function: Candidate) -> bool {
    matches!(function.method.returns, Ty::Primitive(Primitive::Void))
}
