//! What calls return, and what parameters hold. Start at [`Evaluator::call`].

use super::{Aim, Arguments, ClassRef, Evaluator, Few, Frame, FunctionRef, Source, Value, Values, generics::Solutions};
use crate::python::parse::ir::{Call, Expr, ExprId, Flavor, Function, FunctionId, Passing};

/// A call where it is written. `None` is one without arguments that the language makes.
pub type Written<'a> = Option<(Frame<'a>, ExprId)>;

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, callee: Value<'a>, written: Written<'a>) -> Value<'a> {
        // `cls()` is of the type `Self`, which its bound alone would not say.
        if let Value::Type(instance) = callee {
            return instance.get();
        }
        self.each(callee, |this, callee| match callee.plain() {
            Value::None | Value::Unknown => callee,
            Value::Function(function, receiver) => this.result(function, receiver.get(), written),
            Value::Class(class, arguments) => this.construct(class, arguments, written),
            Value::Type(result) | Value::Callable(result) => result.get(),
            Value::Instance(..) if this.member(callee, "__call__").is_some() => {
                let method = this.attribute(callee, "__call__");
                this.call(method, written)
            }
            _ => this.library_result(callee, written).unwrap_or_else(|| {
                let arguments =
                    if this.aim == Aim::Contents { this.written_arguments(written) } else { Arguments::NONE };
                this.made(callee, arguments, written)
            }),
        })
    }

    fn made(&mut self, callee: Value<'a>, arguments: Arguments<'a>, written: Written<'a>) -> Value<'a> {
        let Some((frame, id)) = written else { return Value::Unknown };
        Value::Made((frame.source.file, id), self.list(&[&[callee], arguments.0].concat()))
    }

    pub(super) fn written_arguments(&mut self, written: Written<'a>) -> Arguments<'a> {
        match written.map(|(frame, id)| (frame, frame.source.module[id])) {
            Some((frame, Expr::Call(call))) => self.arguments(frame, &frame.source.module[call]),
            _ => Arguments::NONE,
        }
    }

    pub fn arguments(&mut self, frame: impl Into<Frame<'a>>, call: &Call) -> Arguments<'a> {
        let (frame, mut arguments): (Frame, _) = (frame.into(), Few::new());
        for &argument in &frame.source.module[call.arguments] {
            match frame.source.module[argument] {
                Expr::Spread(more) => match self.value(frame, more) {
                    Value::Tuple(more) => arguments.extend(more.iter().copied()),
                    _ => arguments.push(Value::Keyword("", self.one(Value::Unknown))),
                },
                _ => arguments.push(self.value(frame, argument)),
            }
        }
        Arguments(self.list(&arguments).0)
    }

    /// `receiver` is `None` for a function that is not bound.
    pub(super) fn result(&mut self, (file, id): FunctionRef, receiver: Value<'a>, written: Written<'a>) -> Value<'a> {
        let Some(source) = self.program.source(file) else { return Value::Unknown };
        let overloaded = self.overloaded_result(source, id, receiver, written);
        overloaded.unwrap_or_else(|| self.own_result(source, id, receiver, written))
    }

    /// That of one definition, whatever overloads stand before it.
    pub(super) fn own_result(
        &mut self,
        source: Source<'a>,
        id: FunctionId,
        receiver: Value<'a>,
        written: Written<'a>,
    ) -> Value<'a> {
        let (file, function) = (source.file, &source.module[id]);
        let with_arguments = |this: &mut Self| {
            let arguments = this.written_arguments(written);
            let given = this.given(source, function, receiver, arguments);
            this.body_result(Frame { source, activation: Some((id, given)) }, function)
        };
        let mut result = if function.annotation != ExprId::NONE {
            let declared = self.annotated(source, function.annotation);
            if self.aim == Aim::Contents { self.refined(declared, with_arguments) } else { declared }
        } else if self.aim == Aim::Contents {
            with_arguments(self)
        } else {
            let general = self.body_result(source.into(), function);
            let has_bare_parameter = function
                .parameters
                .iter()
                .skip(usize::from(receiver != Value::None))
                .any(|it| it.annotation == ExprId::NONE);
            let is_open = |option: &Value| option.is_open() && *option != Value::None;
            if has_bare_parameter && self.options(general).iter().any(is_open) { with_arguments(self) } else { general }
        };
        if self.has_variables(result) {
            let mut solutions =
                function.class.map(|class| self.solutions_of(receiver, (file, class))).unwrap_or_default();
            let arguments = self.written_arguments(written);
            self.solve_parameters(source, function, receiver, arguments, &mut solutions);
            result = self.substituted(result, &solutions);
        }
        if function.is_context_manager {
            let element = self.element(result);
            return Value::Manager(self.one(element));
        }
        result
    }

    /// Where the body of a function is evaluated in one call, with the values of its parameters.
    pub fn entering(&mut self, frame: Frame<'a>, call: &Call) -> Option<(Frame<'a>, Values<'a>)> {
        let Value::Function((file, id), receiver) = self.value(frame, call.callee) else { return None };
        let (source, arguments) = (self.program.source(file)?, self.arguments(frame, call));
        let given = self.given(source, &source.module[id], receiver.get(), arguments);
        Some((Frame { source, activation: Some((id, given)) }, given))
    }

    fn body_result(&mut self, frame: Frame<'a>, function: &Function) -> Value<'a> {
        let result = self.value(frame, function.result);
        if function.is_generator { self.sequence([result]) } else { result }
    }

    fn solve_parameters(
        &mut self,
        source: Source<'a>,
        function: &Function,
        receiver: Value<'a>,
        arguments: Arguments<'a>,
        solutions: &mut Solutions<'a>,
    ) {
        let given = self.given(source, function, receiver, arguments);
        for (parameter, &actual) in function.parameters.iter().zip(given.iter()) {
            let declared = self.annotated(source, parameter.annotation);
            if self.has_variables(declared) {
                let actual = if parameter.passing == Passing::Rest { self.element(actual) } else { actual };
                self.solve(declared, actual, solutions);
            }
        }
    }

    /// The value of each parameter in one call.
    fn given(
        &mut self,
        source: Source<'a>,
        function: &Function,
        receiver: Value<'a>,
        arguments: Arguments<'a>,
    ) -> Values<'a> {
        let mut placed = (receiver != Value::None).then_some(receiver).into_iter().chain(arguments.by_place());
        let is_declared = |name| function.parameters.iter().any(|it| source.text(it.name) == name);
        let mut given = Few::new();
        for parameter in &function.parameters {
            let named = || arguments.named(source.text(parameter.name));
            let value = match parameter.passing {
                Passing::ByPlace => placed.next().or_else(named),
                Passing::ByName => named(),
                Passing::Rest => Some(Value::Tuple(self.list(&placed.by_ref().collect::<Few>()))),
                Passing::NamedRest => {
                    let others =
                        arguments.0.iter().filter(|it| matches!(it, Value::Keyword(name, _) if !is_declared(*name)));
                    Some(Value::Tuple(self.list(&others.copied().collect::<Few>())))
                }
            };
            given.push(value.unwrap_or_else(|| self.value(source, parameter.default)));
        }
        self.list(&given)
    }

    fn construct(&mut self, class: ClassRef, mut type_arguments: Values<'a>, written: Written<'a>) -> Value<'a> {
        let (instance, parameters) = (Value::Instance(class, type_arguments), self.lineage(class).parameters);
        if self.aim == Aim::Contents && written.is_some() {
            let arguments = self.written_arguments(written);
            let arguments = self.passed_to_library(instance, arguments);
            return self.made(Value::Class(class, type_arguments), arguments, written);
        }
        if type_arguments.is_empty()
            && !parameters.is_empty()
            && let Some((source, id)) = self.constructor(instance)
        {
            let (mut solutions, arguments) = (Solutions::new(), self.written_arguments(written));
            self.solve_parameters(source, &source.module[id], instance, arguments, &mut solutions);
            let solved: Few = parameters.iter().map(|&parameter| self.substituted(parameter, &solutions)).collect();
            type_arguments = self.list(&solved);
        }
        Value::Instance(class, type_arguments)
    }

    fn constructor(&mut self, holder: Value<'a>) -> Option<(Source<'a>, FunctionId)> {
        let found = self.member(holder, "__init__")?;
        let Expr::Function(id) = found.source.module[found.expr] else { return None };
        Some((found.source, id))
    }

    /// The arguments that the constructors of the repository hand on with `super().__init__(…)`.
    fn passed_to_library(&mut self, holder: Value<'a>, arguments: Arguments<'a>) -> Arguments<'a> {
        let Some((source, id)) = self.constructor(holder) else { return arguments };
        let module = source.module;
        let is_upward = |call: &&Call| matches!(module[call.callee], Expr::Attribute(it, name) if module[it] == Expr::Super(id) && source.text(name) == "__init__");
        let (Some(call), Some(class)) = (module.calls.iter().find(is_upward), module[id].class) else {
            return arguments;
        };
        self.bounded(arguments, |this| {
            let receiver = Value::Instance((source.file, class), Values::EMPTY);
            let given = this.given(source, &module[id], receiver, arguments);
            let passed = this.arguments(Frame { source, activation: Some((id, given)) }, call);
            let parent = Value::Super((source.file, class), this.one(receiver));
            this.passed_to_library(parent, passed)
        })
    }

    pub(super) fn parameter(&mut self, frame: Frame<'a>, id: FunctionId, index: usize) -> Value<'a> {
        let (source, function) = (frame.source, &frame.source.module[id]);
        let Some(parameter) = function.parameters.get(index) else { return Value::Unknown };
        let given = frame.activation.filter(|&(active, _)| active == id).map(|(_, given)| given[index]);
        if let Some(class) = function
            .class
            .filter(|_| index == 0 && function.flavor != Flavor::Free && parameter.passing == Passing::ByPlace)
        {
            return given
                .filter(|it| !it.is_open())
                .unwrap_or_else(|| self.receiver((source.file, class), function.flavor));
        }
        let actual = |this: &mut Self| match given {
            Some(given) => given,
            None if parameter.fixture_at.is_some() => this.fixture_value(source, Some(id), source.text(parameter.name)),
            None => this.of_bare_parameter(source, function, index),
        };
        if parameter.annotation == ExprId::NONE {
            return actual(self);
        }
        let declared = self.annotated(source, parameter.annotation);
        let declared = match parameter.passing {
            Passing::Rest => self.sequence([declared]),
            Passing::NamedRest => Value::Mapping(self.list(&[Value::STRING, declared])),
            _ => declared,
        };
        match given {
            Some(rest @ Value::Tuple(_)) if parameter.passing == Passing::NamedRest => rest,
            None if parameter.fixture_at.is_none() => declared,
            _ => self.refined(declared, actual),
        }
    }

    /// `self` or `cls`.
    fn receiver(&mut self, class: ClassRef, flavor: Flavor) -> Value<'a> {
        let instance = Value::Instance(class, self.lineage(class).parameters);
        let own = Value::Generic(None, self.one(instance));
        if flavor == Flavor::ClassMethod { self.type_of(own) } else { own }
    }

    /// A parameter without an annotation has that of the method which its own overrides, or may be its default.
    fn of_bare_parameter(&mut self, source: Source<'a>, function: &Function, index: usize) -> Value<'a> {
        let parameter = function.parameters[index];
        if let Some(class) = function.class {
            let parent = Value::Super((source.file, class), self.one(Value::None));
            if let Some(found) = self.member(parent, source.name_of(function.declaration))
                && let Expr::Function(overridden) = found.source.module[found.expr]
                && let Some(same) = found.source.module[overridden].parameters.get(index)
                && found.source.text(same.name) == source.text(parameter.name)
                && same.annotation != ExprId::NONE
            {
                return self.parameter(found.source.into(), overridden, index);
            }
        }
        match self.value(source, parameter.default) {
            instance @ Value::Instance(..) => self.either([instance, Value::Unknown]),
            _ => Value::Unknown,
        }
    }
}
