//! Lambdas and method references, which take their parameter types from the interface that they stand for.

use smallvec::SmallVec;

use super::{
    calls::{Argument, Arguments, Site},
    inference::Inference,
    overloads::Choice,
    *,
};
use crate::jvm::{
    link::model::{CONSTRUCTOR, Fit},
    parse::java::Modifiers,
};

impl<'a> Checker<'_, 'a, '_> {
    /// A function that is assigned, returned or cast.
    pub(super) fn function_alone(&mut self, id: ExpressionId, expected: Ty<'a>) -> Ty<'a> {
        let argument = match self.unit[id] {
            Expression::MethodReference(left, ..) => Argument::Reference(id, self.meaning(left)),
            _ => Argument::Lambda(id),
        };
        self.function(argument, expected, &mut Inference::new(self.model, &[], self.arena));
        expected
    }

    /// Types a function against an interface, learns from it, and gives the type of its result.
    pub(super) fn function(
        &mut self,
        argument: Argument<'a>,
        interface: Ty<'a>,
        inference: &mut Inference<'_, 'a>,
    ) -> Ty<'a> {
        let interface = if let Ty::Variable(_) = interface { inference.so_far(interface) } else { interface };
        let function = self.model.function(interface, self.arena);
        let seen = |ty| function.map_or(Ty::Free, |function| self.model.seen(function, ty, self.arena));
        let formals: Option<SmallVec<[Ty; 4]>> =
            function.map(|it| it.method.parameters.iter().map(|&it| seen(it)).collect());
        let returns = function.map_or(Ty::Free, |function| seen(function.method.returns));
        let result = match argument {
            Argument::Lambda(id) if let Expression::Lambda(parameters, code, _) = self.unit[id] => {
                let otherwise = if matches!(interface, Ty::Free) { Ty::Unknown } else { self.out_of(interface) };
                for (index, local) in parameters.range().enumerate() {
                    match (formals.as_ref().and_then(|formals| formals.get(index)), self.unit.locals[local].0) {
                        (Some(&formal), Some(declared)) => inference.learn(formal, self.written[declared.index()]),
                        (Some(&formal), None) => self.parameters[local] = inference.given(formal),
                        (None, _) => self.parameters[local] = otherwise,
                    }
                }
                self.all(code, inference.so_far(returns))
            }
            Argument::Reference(id, left) => {
                self.reference(id, left, formals.as_deref(), inference.so_far(returns), inference)
            }
            Argument::Supplier(result) => result,
            _ => Ty::Unknown,
        };
        match function {
            Some(_) => inference.learn(returns, result),
            None => inference.learn(interface, Ty::Unknown),
        }
        result
    }

    /// The methods that a reference could be of, whatever their parameters.
    fn referred(&self, id: ExpressionId, left: Meaning<'a>) -> Option<Site<'a>> {
        let Expression::MethodReference(_, name, at) = self.unit[id] else { return None };
        let (name, holder) = (self.source.text(name), left.ty());
        Some(match name {
            CONSTRUCTOR => self.constructors(id, holder, at, None),
            _ => Site { id, name, at, kind: EdgeKind::Calls, holder, candidates: self.methods_of(holder, name, None) },
        })
    }

    pub(super) fn reference_fits(&self, id: ExpressionId, left: Meaning<'a>, count: usize, is_void: bool) -> Fit {
        if let Meaning::Type(Ty::Array(_)) = left {
            return (count == 1).into();
        }
        let Some(site) = self.referred(id, left).filter(|site| !site.candidates.is_empty()) else { return Fit::Maybe };
        let fits = |method: &Method<'a>| {
            let has_result = site.name == CONSTRUCTOR || !matches!(method.returns, Ty::Primitive(Primitive::Void));
            (is_void || has_result)
                && count.checked_sub(takes_receiver(left, method).into()).is_some_and(|it| method.takes(it))
        };
        site.candidates.iter().any(|it| fits(it.method)).into()
    }

    fn reference(
        &mut self,
        id: ExpressionId,
        mut left: Meaning<'a>,
        formals: Option<&[Ty<'a>]>,
        expected: Ty<'a>,
        outer: &mut Inference<'_, 'a>,
    ) -> Ty<'a> {
        let given: Arguments = formals.unwrap_or_default().iter().map(|&it| Argument::Value(outer.given(it))).collect();
        // A raw type on the left takes its type arguments from the receiver.
        if let (Meaning::Type(Ty::Class(class, [])), Some(&Argument::Value(first))) = (left, given.first()) {
            left =
                Meaning::Type(Ty::Class(class, self.model.arguments_as(first, class, self.arena).unwrap_or_default()));
        }
        let Some(mut site) = self.referred(id, left) else { return Ty::Unknown };
        let choice = match (formals, &site.candidates[..]) {
            (_, []) => Choice::None,
            (None, &[only]) => Choice::One(only),
            (None, _) => Choice::Several(site.candidates.clone()),
            (Some(_), _) => self.choose_referred(&mut site, left, &given),
        };
        let candidate = self.record(&site, choice, &[]);
        if site.name == CONSTRUCTOR {
            let Ty::Class(class, _) = site.holder else { return site.holder };
            let mut inference = Inference::new(self.model, self.model[class].variables, self.arena);
            inference.hint(self.model.own_type(class), expected);
            return inference.finish(self.model.own_type(class));
        }
        let Some(candidate) = candidate else { return self.out_of(site.holder) };

        // A reference also says what the function's parameters are, as in `comparing(Item::price)`.
        let skipped = usize::from(takes_receiver(left, candidate.method));
        if let Some(&first) = formals.and_then(<[Ty]>::first).filter(|_| skipped == 1) {
            outer.hint(first, site.holder);
        }
        let mut inference = Inference::new(self.model, candidate.method.variables, self.arena);
        let returns = self.model.seen(candidate, candidate.method.returns, self.arena);
        inference.hint(returns, expected);
        self.pass(candidate, &[], given.get(skipped..).unwrap_or_default(), &mut inference);
        inference.finish(returns)
    }

    /// `Type::method` may be a static method of all the parameters, or a method of the first with the others.
    fn choose_referred(&self, site: &mut Site<'a>, left: Meaning<'a>, given: &[Argument<'a>]) -> Choice<'a> {
        let all = std::mem::take(&mut site.candidates);
        let may_be_receiver = matches!(given.first(), Some(&Argument::Value(first))
            if self.model.is_convertible(first, site.holder, &[]) != Fit::No);
        let mut search = |skipped: usize| {
            let arguments = given.get(skipped..).unwrap_or_default();
            site.candidates = all.clone();
            site.candidates.retain(|it| {
                usize::from(takes_receiver(left, it.method)) == skipped && it.method.takes(arguments.len())
            });
            match site.candidates[..] {
                [only] if all.len() == 1 => Choice::One(only),
                _ => self.choose(site, arguments),
            }
        };
        match (search(0), if may_be_receiver || all.len() == 1 { search(1) } else { Choice::None }) {
            (choice, Choice::None) | (Choice::None, choice) => choice,
            (choice @ Choice::One(_), Choice::Several(_)) | (Choice::Several(_), choice @ Choice::One(_)) => choice,
            _ => Choice::Several(all),
        }
    }
}

/// Whether the first parameter of the function is the method's receiver.
fn takes_receiver(left: Meaning, method: &Method) -> bool {
    matches!(left, Meaning::Type(_)) && !method.is(Modifiers::STATIC) && method.name != CONSTRUCTOR
}
