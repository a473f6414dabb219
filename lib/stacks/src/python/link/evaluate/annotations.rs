//! Reads annotations, and weighs them against what is assigned and tested. Start at [`Evaluator::annotated`].

use super::{Aim, Evaluator, Few, Frame, Source, Value, Values, ends};
use crate::python::parse::ir::{Expr, ExprId};

impl<'a> Evaluator<'a> {
    /// A value of the type that an annotation names.
    pub(super) fn annotated(&mut self, source: Source<'a>, annotation: ExprId) -> Value<'a> {
        let named = self.value(source, annotation);
        self.instance_of(named)
    }

    pub(super) fn instance_of(&mut self, class: Value<'a>) -> Value<'a> {
        match class {
            Value::None => Value::None,
            Value::Class(class, arguments) => Value::Instance(class, arguments),
            Value::Type(instance) => instance.get(),
            Value::Library(name) => self.of_library_type(name, &[]),
            // A tuple of classes is what `isinstance` and `except` take.
            Value::Either(classes) | Value::Tuple(classes) => self.bounded(Value::Unknown, |this| {
                let instances: Few = classes.iter().map(|&class| this.instance_of(class)).collect();
                this.either(instances)
            }),
            _ => Value::Unknown,
        }
    }

    pub(super) fn type_of(&mut self, instance: Value<'a>) -> Value<'a> {
        match instance.plain() {
            Value::Instance(class, arguments) => Value::Class(class, arguments),
            _ => Value::Type(self.one(instance)),
        }
    }

    /// `Generic[arguments]`.
    pub(super) fn specialized(&mut self, generic: Value<'a>, frame: Frame<'a>, index: ExprId) -> Value<'a> {
        let module = frame.source.module;
        let written = if let Expr::Tuple(list) = module[index] { &module[list] } else { &[index] };
        let argument = |&it: &ExprId| if it == ExprId::PLAIN { Value::None } else { self.annotated(frame.source, it) };
        let arguments: Few = written.iter().map(argument).collect();
        let instance = match generic {
            Value::Class(class, _) if self.is_enum(class) => return Value::Instance(class, Values::EMPTY),
            Value::Class(class, _) => return Value::Class(class, self.list(&arguments)),
            Value::Library(name)
                if ends(name).1.eq_ignore_ascii_case("tuple") && written.last() == Some(&ExprId::PLAIN) =>
            {
                self.sequence(arguments.first().copied())
            }
            Value::Library(name) => self.of_library_type(name, &arguments),
            _ => {
                let (alias, mut variables) = (self.instance_of(generic), Few::new());
                self.add_variables(alias, &mut variables);
                let (variables, arguments) = (self.list(&variables), self.list(&arguments));
                self.substituted(alias, &self.pair(variables, arguments))
            }
        };
        self.type_of(instance)
    }

    fn of_library_type(&mut self, name: &'a str, arguments: &[Value<'a>]) -> Value<'a> {
        let at = |place: usize| arguments.get(place).copied().unwrap_or(Value::Unknown);
        let last = arguments.last().copied().unwrap_or(Value::Unknown);
        let (library, class) = ends(name);
        if !matches!(
            library,
            "builtins" | "typing" | "typing_extensions" | "collections" | "contextlib" | "dataclasses"
        ) {
            return match (library, class) {
                ("sqlalchemy", "Mapped") | ("asyncio", "Task" | "Future") => at(0),
                // Their `get` gives an item too.
                ("django", "QuerySet")
                | ("sqlalchemy", "Query" | "ScalarResult")
                | ("contextvars", "ContextVar")
                | ("queue", "Queue")
                    if !arguments.is_empty() =>
                {
                    self.sequence([at(0)])
                }
                _ => Value::Object(name),
            };
        }
        match class {
            "Any" | "TypeAlias" => Value::Unknown,
            "Self" => Value::Generic(None, self.one(Value::Unknown)),
            "Optional" | "Union" => self.either(arguments.iter().copied()),
            "Annotated" | "Awaitable" | "ClassVar" | "Final" | "InitVar" | "NotRequired" | "Required" => at(0),
            "Coroutine" => last,
            "Literal" | "LiteralString" => Value::STRING,
            "type" | "Type" => self.type_of(at(0)),
            "Callable" => Value::Callable(self.one(last)),
            "Generic" | "Protocol" | "tuple" | "Tuple" if !arguments.is_empty() => Value::Tuple(self.list(arguments)),
            _ if class.ends_with("ContextManager") => Value::Manager(self.one(at(0))),
            "defaultdict" | "dict" | "ChainMap" | "DefaultDict" | "Dict" | "Mapping" | "MutableMapping"
            | "OrderedDict" => Value::Mapping(self.list(&[at(0), at(1)])),
            "deque" | "frozenset" | "list" | "set" | "tuple" | "Collection" | "Deque" | "List" | "Tuple" => {
                self.sequence([at(0)])
            }
            _ if ["Generator", "Iterable", "Iterator", "Sequence", "Set", "View"]
                .iter()
                .any(|end| class.ends_with(end)) =>
            {
                self.sequence([at(0)])
            }
            _ => Value::Object(name),
        }
    }

    /// What is known of something with a declared type and a value. The value counts where the type says too little.
    pub(super) fn refined(&mut self, declared: Value<'a>, actual: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        if declared != Value::Unknown && self.aim == Aim::Types {
            return declared;
        }
        let actual = actual(self);
        let is_telling = |option: &Value| !option.is_open() && !matches!(option, Value::Object(_));
        let is_made = matches!(actual, Value::Made(..)) && !matches!(declared, Value::Instance(..));
        if is_made && declared.library_class().is_none() || self.options(actual).iter().any(is_telling) {
            actual
        } else {
            declared
        }
    }

    /// What something with a declared type is, just after a value is assigned to it.
    pub(super) fn assigned(&mut self, declared: Value<'a>, value: Value<'a>) -> Value<'a> {
        let is_own = |option: &Value| matches!(option, Value::Instance(..) | Value::Class(..) | Value::Function(..));
        match (declared, value) {
            (Value::Instance(declared_class, _), Value::Instance(class, _)) if declared_class == class => declared,
            _ if self.options(value).iter().all(is_own) => value,
            _ if declared.is_open() && !matches!(declared, Value::Generic(..) | Value::Type(_)) => value,
            _ => self.refined(declared, |_| value),
        }
    }

    /// What a value is, once it is known to be an instance of one of some classes, or of none.
    pub(super) fn narrowed(&mut self, value: Value<'a>, classes: Value<'a>, is_instance: bool) -> Value<'a> {
        let wanted = self.instance_of(classes);
        let (wanted, options) = (self.options(wanted), self.options(value));
        let mut kept = Few::new();
        if is_instance {
            for &class in &wanted {
                let before = kept.len();
                kept.extend(options.iter().copied().filter(|&option| self.is_a(option, class)));
                let is_possible = |this: &mut Self| {
                    options.iter().any(|&it| !matches!(it, Value::Instance(..)) || this.is_a(class, it))
                };
                if kept.len() == before && (wanted.len() == 1 || is_possible(self)) {
                    kept.push(class);
                }
            }
        } else {
            kept.extend(options.into_iter().filter(|&option| !wanted.iter().any(|&class| self.is_a(option, class))));
        }
        if kept.is_empty() || kept[..] == [Value::Unknown] { value } else { self.either(kept) }
    }

    /// `a | b`, of types or of collections.
    pub(super) fn union(&mut self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        let is_type =
            |value: Value| matches!(value, Value::Class(..) | Value::Library(_) | Value::Type(_) | Value::None);
        match left {
            Value::Sequence(_) | Value::Mapping(_) => self.either([left, right]),
            _ if is_type(left) || is_type(right) => {
                let instances = [self.instance_of(left), self.instance_of(right)];
                let instance = self.either(instances);
                self.type_of(instance)
            }
            _ => Value::Unknown,
        }
    }
}
