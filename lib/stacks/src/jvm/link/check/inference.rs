//! Infers the type arguments of one call. It keeps one type for each variable instead of the compiler's sets of
//! bounds: that is enough to know which class's members come next.

use smallvec::SmallVec;

use crate::jvm::link::model::{Arena, ClassId, Model, Ty, Variable};

pub struct Inference<'i, 'a> {
    model: &'i Model<'a>,
    arena: &'i Arena<'a>,
    variables: &'a [Variable<'a>],
    slots: SmallVec<[Slot<'a>; 3]>,
}

#[derive(Clone, Copy)]
struct Slot<'a> {
    /// What the values that flow into the variable have in common.
    found: Ty<'a>,
    /// What the variable must fit, which counts if nothing is found.
    hint: Ty<'a>,
    is_fixed: bool,
}

impl<'a> Slot<'a> {
    fn value(self) -> Ty<'a> {
        match (self.found, self.hint) {
            (found, Ty::Free) => found,
            (Ty::Free | Ty::Unknown | Ty::External, hint) => hint,
            (found, _) => found,
        }
    }
}

impl<'i, 'a> Inference<'i, 'a> {
    pub fn new(model: &'i Model<'a>, variables: &'a [Variable<'a>], arena: &'i Arena<'a>) -> Self {
        let slots = SmallVec::from_elem(Slot { found: Ty::Free, hint: Ty::Free, is_fixed: false }, variables.len());
        Self { model, arena, variables, slots }
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Takes the type arguments that the call spells out.
    pub fn fix(&mut self, arguments: impl Iterator<Item = Ty<'a>>) {
        for (slot, found) in self.slots.iter_mut().zip(arguments) {
            *slot = Slot { found, hint: Ty::Free, is_fixed: true };
        }
    }

    /// Notes that a value of type `actual` is passed as `formal`.
    pub fn learn(&mut self, formal: Ty<'a>, actual: Ty<'a>) {
        self.unify(formal, actual, false, Ty::DEEPEST);
    }

    /// Notes that `formal` must fit `expected`.
    pub fn hint(&mut self, formal: Ty<'a>, expected: Ty<'a>) {
        if !expected.is_unknown() {
            self.unify(formal, expected, true, Ty::DEEPEST);
        }
    }

    fn unify(&mut self, formal: Ty<'a>, actual: Ty<'a>, is_hint: bool, depth: u32) {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.is_empty()) else { return };
        let (model, arena) = (self.model, self.arena);
        match (formal, actual) {
            (_, Ty::Free | Ty::Null) => {}
            (_, Ty::Super(actual)) => self.unify(formal, *actual, true, depth),
            (Ty::Super(formal), _) => self.unify(*formal, actual, true, depth),
            (Ty::Variable(variable), _) => {
                let Some(slot) = variable.place_in(self.variables).map(|index| &mut self.slots[index]) else { return };
                let actual = if let Ty::Wildcard = actual { formal.erasure() } else { model.boxed(actual) };
                if !is_hint && !slot.is_fixed {
                    slot.found = model.common(slot.found, actual, arena);
                } else if matches!(slot.hint, Ty::Free | Ty::Unknown | Ty::External)
                    && actual.class() != Some(ClassId::OBJECT)
                {
                    slot.hint = actual;
                }
            }
            (Ty::Array(formal), Ty::Array(actual)) => self.unify(*formal, *actual, is_hint, depth),
            (Ty::Class(class, formals @ [_, ..]), _) => {
                let pair = match (model.arguments_as(actual, class, arena), actual) {
                    (Some(actuals), _) => Some((formals, actuals)),
                    (None, Ty::Class(wider, actuals)) => {
                        model.arguments_as(formal, wider, arena).map(|it| (it, actuals))
                    }
                    _ => None,
                };
                let unknown = if model.carries(actual) { Ty::Unknown } else { Ty::External };
                match pair {
                    Some((formals, actuals)) if !actuals.is_empty() => {
                        formals
                            .iter()
                            .zip(actuals)
                            .for_each(|(&formal, &actual)| self.unify(formal, actual, is_hint, depth));
                    }
                    _ if is_hint => {}
                    _ => formals.iter().for_each(|&formal| self.unify(formal, unknown, false, depth)),
                }
            }
            (Ty::Array(formal), Ty::Unknown | Ty::External) => self.unify(*formal, actual, is_hint, depth),
            _ => {}
        }
    }

    /// A type with what is known so far. A variable of which nothing is known is [`Ty::Free`].
    pub fn so_far(&self, ty: Ty<'a>) -> Ty<'a> {
        self.filled(ty, |_| Ty::Free)
    }

    /// The type of a function's parameter.
    pub fn given(&self, ty: Ty<'a>) -> Ty<'a> {
        match self.filled(ty, Self::by_bound) {
            Ty::Free => Ty::Unknown,
            ty => ty,
        }
    }

    pub fn finish(mut self, ty: Ty<'a>) -> Ty<'a> {
        // A bound such as `C extends Collection<T>` ties two variables, and either may be the one that is known.
        for (index, variable) in self.variables.iter().enumerate() {
            if let (Some(&bound @ Ty::Class(_, [_, ..])), found @ Ty::Class(class, arguments)) =
                (variable.bounds().first(), self.slots[index].found)
            {
                if arguments.len() == bound.arguments().len() && arguments.iter().all(|it| matches!(it, Ty::Free)) {
                    self.slots[index].found = Ty::Class(class, self.so_far(bound).arguments());
                } else {
                    self.hint(bound, found);
                }
            }
            // In `S extends U`, what is passed as `S` is a `U` too.
            if let Some(&bound @ Ty::Variable(_)) = variable.bounds().first()
                && matches!(self.so_far(bound), Ty::Free)
            {
                self.learn(bound, self.slots[index].found);
            }
        }
        self.filled(ty, Self::by_bound)
    }

    fn by_bound(variable: &'a Variable<'a>) -> Ty<'a> {
        if variable.bounds().is_empty() { Ty::Free } else { Ty::Variable(variable).erasure() }
    }

    fn filled(&self, ty: Ty<'a>, otherwise: impl Fn(&'a Variable<'a>) -> Ty<'a>) -> Ty<'a> {
        if self.is_empty() {
            return ty;
        }
        ty.replace(self.arena, &|variable| {
            Some(match self.slots[variable.place_in(self.variables)?].value() {
                Ty::Free => otherwise(variable),
                value => value,
            })
        })
    }
}
