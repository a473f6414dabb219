//! What a call gives: conversions, built-in functions, and the inference of type arguments.

use super::{
    check::{Checker, Mode},
    types::{At, Bindings, Inference, Ty},
};
use crate::go::{
    is_standard,
    parse::{List, Signature},
};

impl<'a> Checker<'_, 'a> {
    pub(super) fn call(&mut self, callee: At<'a>, arguments: List, spreads: bool) -> Ty<'a> {
        let operand = self.operand(callee);
        match (operand.mode, operand.ty) {
            // A function of a library may be generic, and give back what it is given.
            (Mode::Type, Ty::Library(&(path, _), is_generic)) if operand.target.is_none() => {
                let is_given_own =
                    |checker: &mut Self| callee.list(arguments).any(|argument| checker.value(argument).may_hold_own());
                if is_generic || !is_standard(path) && is_given_own(self) { Ty::Unknown } else { Ty::Foreign }
            }
            (Mode::Type, ty) => ty,
            (Mode::Undeclared(name), _) => self.built_in(name, callee, arguments),
            (_, ty) => {
                let underlying = self.underlying(ty);
                let Ty::Shape(at, mut bindings) = underlying else { return underlying.opaque_part() };
                let Some(signature) = at.0.unit.signature(at.1) else { return Ty::Unknown };
                if signature.type_parameters.1 > 0 && signature.results.1 > 0 {
                    bindings = self.infer(at, signature, bindings, callee.list(arguments), spreads);
                }
                match self.parts(at, signature.results, bindings)[..] {
                    [only] => only,
                    ref all => Ty::Tuple(self.arena.alloc_slice_copy(all)),
                }
            }
        }
    }

    fn built_in(&mut self, name: &str, callee: At<'a>, arguments: List) -> Ty<'a> {
        let mut arguments = callee.list(arguments);
        match name {
            "new" if let Some(first) = arguments.next() => Ty::Pointer(self.arena.alloc(self.ty(first))),
            "make" if let Some(first) = arguments.next() => self.ty(first),
            "append" | "min" | "max" => {
                arguments.map(|it| self.value(it)).find(|ty| !matches!(ty, Ty::Basic(""))).unwrap_or(Ty::UNTYPED)
            }
            "len" | "cap" | "copy" => Ty::Basic("int"),
            "recover" | "real" | "imag" | "complex" => Ty::Foreign,
            _ => Ty::Unknown,
        }
    }

    /// The arguments for the type parameters of a function, of which some may be `given`.
    fn infer(
        &mut self,
        function: At<'a>,
        signature: Signature,
        given: Bindings<'a>,
        arguments: impl Iterator<Item = At<'a>>,
        spreads: bool,
    ) -> Bindings<'a> {
        let stated = |parameter| (parameter, given.iter().find(|bound| bound.0 == parameter).map(|bound| bound.1));
        let mut inference: Inference = function.list(signature.type_parameters).map(stated).collect();
        let parameters = self.parts(function, signature.parameters, &[]);
        let mut types: Vec<Ty> = arguments.map(|argument| self.value(argument)).collect();
        if let [Ty::Tuple(several)] = types[..] {
            types = several.to_vec();
        }
        for (index, ty) in types.into_iter().enumerate() {
            match parameters.get(index).or(parameters.last()) {
                Some(&Ty::List(element)) if signature.is_variadic && !spreads && index + 1 >= parameters.len() => {
                    self.learn(*element, ty, &mut inference);
                }
                Some(&pattern) => self.learn(pattern, ty, &mut inference),
                None => {}
            }
        }
        // In `[S ~[]E, E any]` the first gives the second, and in `[T any, P *T]` the second follows from the first.
        for index in 0..inference.len() {
            let (parameter, found) = inference[index];
            match (self.underlying(Ty::Parameter(parameter)), found) {
                (core, Some(found)) => self.learn(core, found, &mut inference),
                (core @ Ty::Pointer(_), None) => {
                    inference[index].1 = Some(self.substitute(core, self.found(&inference)))
                }
                _ => {}
            }
        }
        self.found(&inference)
    }

    fn found(&self, inference: &Inference<'a>) -> Bindings<'a> {
        self.arena.alloc_slice_fill_iter(
            inference.iter().map(|&(parameter, found)| (parameter, found.unwrap_or(Ty::Unknown))),
        )
    }

    /// Notes what follows if a value of type `ty` can be assigned to the `pattern`.
    fn learn(&mut self, pattern: Ty<'a>, ty: Ty<'a>, inference: &mut Inference<'a>) {
        match (pattern, ty) {
            (Ty::Parameter(_), _) => _ = self.unify(pattern, ty, inference),
            (Ty::Named(one, _), Ty::Named(other, _)) if one == other => _ = self.unify(pattern, ty, inference),
            _ => {
                let (written, actual) = (self.underlying(pattern), self.underlying(ty));
                if !self.unify(written, actual, inference) && inference.iter().any(|open| open.1.is_none()) {
                    self.implements(ty, written, inference);
                }
            }
        }
    }
}
