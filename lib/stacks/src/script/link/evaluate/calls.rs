//! What calls give, and what they expect of the functions that are passed to them.

use forge_records::graph::NodeId;
use smallvec::SmallVec;

use super::*;
use crate::script::parse::{CallId, CallKind, Context, Expr, ExprId, Exprs, FunctionId, Member, MemberKind, Members};

pub(super) type Signatures = SmallVec<[(Scope, FunctionId); 2]>;

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn result(&mut self, scope: Scope, call: CallId) -> Value<'a> {
        let script = self.script(scope);
        if let Expr::Member(function, name) = script[script[call].callee]
            && let name @ ("bind" | "call" | "apply") = self.name(scope, name)
            && let function @ Value::Function(function_scope, id) = self.value(scope, function)
        {
            return if name == "bind" { function } else { self.returned(function_scope, id) };
        }
        let callee = self.value(scope, script[call].callee);
        self.apply(callee, scope, call)
    }

    /// What `callee` gives for the arguments of a call.
    pub fn apply(&mut self, callee: Value<'a>, scope: Scope, call: CallId) -> Value<'a> {
        let row = &self.script(scope)[call];
        match callee {
            Value::Library(library) => self.library_result(library, scope, call),
            Value::Either(options) => self.map_options(options, |it, option| it.apply(option, scope, call)),
            Value::Class(class_scope, class) if row.kind == CallKind::New => {
                let constructor = self.chosen(callee, scope, call).filter(|it| it.0 == class_scope);
                let parameters = self.script(class_scope)[class].type_parameters;
                Value::Instance(self.instantiate(class_scope, parameters, constructor, scope, call), class)
            }
            _ => match self.signature_at(callee, scope, call) {
                Some((scope, function)) => self.returned(scope, function),
                None if row.kind == CallKind::New => self.instance_of(callee, scope, row.type_arguments),
                None if self.is_external(callee) => Value::EXTERNAL,
                None => match callee {
                    Value::All(parts) => self.first_known(parts, |it, part| it.apply(part, scope, call)),
                    _ => Value::Unknown,
                },
            },
        }
    }

    /// What a function gives: its declared type, or else what it returns.
    pub fn returned(&mut self, scope: Scope, function: FunctionId) -> Value<'a> {
        let function = &self.script(scope)[function];
        if function.annotation.is_some() || function.returned.is_empty() {
            return self.value(scope, function.annotation);
        }
        let returned = self.values(scope, function.returned);
        let returned = self.either(returned);
        if function.is_async { self.standard("Promise", Slot::Value(returned)) } else { returned }
    }

    /// What a constructor makes, given the type arguments written in `scope`.
    pub(super) fn instance_of(&mut self, constructor: Value<'a>, scope: Scope, arguments: Exprs) -> Value<'a> {
        match constructor {
            Value::Class(class_scope, class) => {
                let parameters = self.script(class_scope)[class].type_parameters;
                Value::Instance(self.with_arguments(class_scope, parameters, scope, arguments), class)
            }
            Value::Library(library) => {
                let described = self.described(library).map(|it| self.value(Scope::of(self.program.prelude), it));
                match described {
                    Some(class @ Value::Class(..)) => self.instance_of(class, scope, arguments),
                    _ => constructor,
                }
            }
            Value::Either(options) => self.map_options(options, |it, option| it.instance_of(option, scope, arguments)),
            Value::All(parts) => {
                let instances: Values =
                    self.parts(parts).into_iter().map(|it| self.instance_of(it, scope, arguments)).collect();
                self.all(instances.into_iter().filter(|&instance| instance != Value::Unknown))
            }
            _ => match self.signatures(constructor, MemberKind::Construct).first() {
                Some(&(scope, signature)) => self.returned(scope, signature),
                None => self.find_member(constructor, "prototype").map_or(Value::Unknown, |prototype| prototype.value),
            },
        }
    }

    /// The constructor that runs when a class is constructed, which may be inherited.
    pub fn constructor(&mut self, class: Value<'a>) -> Option<NodeId> {
        let Value::Class(..) = class else { return None };
        let &(scope, function) = self.signatures(class, MemberKind::Construct).first()?;
        self.program.node(scope.file, self.script(scope)[function].declaration)
    }

    /// The ways to call or, with `MemberKind::Construct`, to construct a value.
    pub(super) fn signatures(&mut self, callee: Value<'a>, kind: MemberKind) -> Signatures {
        let inner: Values = match callee {
            Value::Function(scope, function) if kind == MemberKind::Call => {
                return Signatures::from_slice(&[(scope, function)]);
            }
            Value::All(parts) => self.parts(parts),
            Value::Object(scope, expr) if let Expr::Object(members) = self.script(scope)[expr] => {
                return self.listed_signatures(scope, members, "", kind);
            }
            Value::Class(scope, class) if kind == MemberKind::Construct => {
                let class = &self.script(scope)[class];
                match self.listed_signatures(scope, class.members, "constructor", kind) {
                    own if own.is_empty() && class.base.is_some() => {
                        Values::from_slice(&[self.value(scope, class.base)])
                    }
                    own => return own,
                }
            }
            Value::Instance(scope, class) if self.script(scope)[class].is_interface => {
                let class = &self.script(scope)[class];
                match self.listed_signatures(scope, class.members, "", kind) {
                    own if own.is_empty() => self.supertypes(scope, class),
                    own => return own,
                }
            }
            _ => return Signatures::new(),
        };
        self.bounded(Signatures::new(), |it| inner.into_iter().flat_map(|part| it.signatures(part, kind)).collect())
    }

    fn listed_signatures(&mut self, scope: Scope, members: Members, name: &str, kind: MemberKind) -> Signatures {
        let listed = self.named_members(scope, members, name).into_iter().filter(|member| member.kind == kind);
        let overloads = |member: &Member| {
            let function = self.value(scope, member.value);
            self.signatures(function, MemberKind::Call)
        };
        listed.flat_map(overloads).collect()
    }

    /// The first overload that a call does not evidently break.
    fn chosen(&mut self, callee: Value<'a>, scope: Scope, call: CallId) -> Option<(Scope, FunctionId)> {
        let script = self.script(scope);
        let kind = if script[call].kind == CallKind::New { MemberKind::Construct } else { MemberKind::Call };
        let (signatures, arguments) = (self.signatures(callee, kind), &script[script[call].arguments]);
        if signatures.len() < 2 {
            return signatures.first().copied();
        }
        let fits = |&(function_scope, id): &(Scope, FunctionId)| {
            let (function, callee_script) = (&self.script(function_scope)[id], self.script(function_scope));
            let parameters = &callee_script[function.parameters];
            let mut pairs = parameters[..parameters.len() - usize::from(function.has_rest)].iter().zip(arguments);
            arguments.len() >= usize::from(function.required)
                && (function.has_rest || arguments.len() <= parameters.len())
                && pairs.all(|(parameter, &argument)| {
                    let (expected, given) =
                        (self.value(function_scope, parameter.annotation), self.value(scope, argument));
                    self.fits(given, expected) != Some(false)
                })
        };
        signatures.iter().copied().find(fits).or(signatures.last().copied())
    }

    /// The signature that a call uses, in the scope that binds its type parameters.
    pub(super) fn signature_at(
        &mut self,
        callee: Value<'a>,
        scope: Scope,
        call: CallId,
    ) -> Option<(Scope, FunctionId)> {
        let chosen @ (function_scope, function) = self.chosen(callee, scope, call)?;
        let parameters = self.script(function_scope)[function].type_parameters;
        Some((self.instantiate(function_scope, parameters, Some(chosen), scope, call), function))
    }

    /// The type that the place of an expression gives it, where that is needed to type a function's parameters.
    pub fn expected(&mut self, scope: Scope, expr: ExprId) -> Value<'a> {
        let Some(context) = self.script(scope).context_of(expr) else { return Value::Unknown };
        self.bounded(Value::Unknown, |evaluator| match context {
            Context::Like(other) => evaluator.value(scope, other),
            Context::Argument(call, index) => evaluator.expected_argument(scope, call, index),
            Context::Member(object, name) => {
                let object = evaluator.expected(scope, object);
                evaluator.member(object, evaluator.name(scope, name)).value
            }
            Context::Element(array) => {
                let array = evaluator.expected(scope, array);
                evaluator.element(array)
            }
            Context::Returned(function) => {
                let function = &evaluator.script(scope)[function];
                let declared = match function.annotation.is_some() {
                    true => evaluator.value(scope, function.annotation),
                    false => match evaluator.expected_signature(scope, function.expr) {
                        Ok((scope, signature)) => evaluator.returned(scope, signature),
                        Err(other) => other,
                    },
                };
                evaluator.awaited(declared)
            }
        })
    }

    fn expected_argument(&mut self, scope: Scope, call: CallId, index: u16) -> Value<'a> {
        let mut callee = self.value(scope, self.script(scope)[call].callee);
        if let Value::Library(library) = callee {
            match (self.described_function(library), self.library(Library::Result(library, scope, call))) {
                (Some(described), _) => callee = described,
                (None, Value::Library(result)) => return self.library(Library::Argument(result, index)),
                _ => {}
            }
        }
        for option in self.options(callee) {
            let Some((mut home, function)) = self.signature_at(option, scope, call) else { continue };
            // A constructor's parameters are in terms of the type parameters of its class.
            if matches!(option, Value::Class(class_scope, _) if class_scope == home)
                && let Value::Instance(instantiated, _) = self.apply(option, scope, call)
            {
                home = instantiated;
            }
            // An argument cannot be typed by what is inferred from itself, only by the constraint on that.
            let script = self.script(home);
            if let Some(parameter) = script[script[function].parameters].get(usize::from(index))
                && let Expr::Binding(inferred) = script[parameter.annotation]
                && script[inferred].annotation.is_some()
                && self.frame_of(home, inferred).is_some_and(
                    |frame| matches!(self.frames[frame].slot, Slot::Inferred { call: (_, from), .. } if from == call),
                )
            {
                return self.value(home, script[inferred].annotation);
            }
            return self.parameter_type(home, function, index);
        }
        if self.is_external(callee) { Value::EXTERNAL } else { Value::Unknown }
    }

    /// The signature that a function is expected to have or, if there is none, the library's or unknown value.
    fn expected_signature(&mut self, scope: Scope, function: ExprId) -> Result<(Scope, FunctionId), Value<'a>> {
        let expected = self.expected(scope, function);
        let options = self.options(expected);
        let signature = options.iter().find_map(|&option| self.signatures(option, MemberKind::Call).first().copied());
        signature.ok_or(options.into_iter().find(|it| matches!(it, Value::Library(_))).unwrap_or(Value::Unknown))
    }

    pub(super) fn expected_parameter(&mut self, scope: Scope, function: FunctionId, index: u16) -> Value<'a> {
        let function = &self.script(scope)[function];
        match self.expected_signature(scope, function.expr) {
            Ok((scope, signature)) if function.has_rest && u32::from(index) + 1 == function.parameters.1 => {
                let element = self.parameter_type(scope, signature, index);
                self.standard("Array", Slot::Value(element))
            }
            Ok((scope, signature)) => self.parameter_type(scope, signature, index),
            Err(Value::Library(expected)) => self.library(Library::Parameter(expected, index)),
            Err(other) => other,
        }
    }

    /// The declared type of the parameter that takes an argument.
    pub(super) fn parameter_type(&mut self, scope: Scope, function: FunctionId, index: u16) -> Value<'a> {
        let script = self.script(scope);
        let parameters = &script[script[function].parameters];
        match parameters.split_last() {
            Some((rest, fixed)) if script[function].has_rest && usize::from(index) >= fixed.len() => {
                let all = self.value(scope, rest.annotation);
                self.index(all, Value::Number(index - fixed.len() as u16)).value
            }
            _ => parameters
                .get(usize::from(index))
                .map_or(Value::Unknown, |it| self.value(scope, it.annotation.or(it.value))),
        }
    }

    /// `this` in the methods of an object literal is the object, with whatever its expected type adds.
    pub(super) fn this_of(&mut self, scope: Scope, object: ExprId) -> Value<'a> {
        match self.expected(scope, object) {
            Value::Unknown => Value::Object(scope, object),
            expected => self.all([Value::Object(scope, object), expected]),
        }
    }
}
