//! The ancestors of classes, and the members that they have. Start at [`Evaluator::attribute`].

use super::{Aim, ClassRef, Evaluator, Few, Source, Value, Values, ends};
use crate::python::parse::ir::{Expr, ExprId, Flavor};

const MOST_BASES: usize = 32;
const MOST_ANCESTORS: usize = 128;

#[derive(Clone, Copy)]
pub struct Lineage<'a> {
    /// The class's type variables.
    pub parameters: Values<'a>,
    /// An instance of the class, and one of each ancestor, in the order in which members are looked for. Type arguments
    /// are in terms of `parameters`.
    pub order: Values<'a>,
}

/// A member that a class of the repository declares.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub source: Source<'a>,
    pub expr: ExprId,
    pub class: ClassRef,
}

impl<'a> Evaluator<'a> {
    pub fn attribute(&mut self, holder: Value<'a>, name: &'a str) -> Value<'a> {
        if name == "__class__" {
            return self.type_of(holder);
        }
        self.each(holder, |this, option| {
            let binding = match option {
                Value::None => return Value::None,
                Value::Library(module) => Some(this.library(module, name)),
                Value::Module(_) | Value::Namespace(..) => this.binding_in(option, name),
                _ => {
                    let receiver = if let Value::Super(_, receiver) = option { receiver.get() } else { option };
                    return match this.member(option, name) {
                        Some(found) => this.value_of_member(receiver, name, found),
                        None => this.library_attribute(receiver, name),
                    };
                }
            };
            binding.map_or(Value::Unknown, |binding| this.bound_value(binding))
        })
    }

    pub fn member(&mut self, holder: Value<'a>, name: &str) -> Option<Found<'a>> {
        let (class, skipped) = match holder.plain() {
            Value::Instance(class, _) | Value::Class(class, _) => (class, 0),
            Value::Super(class, _) => (class, 1),
            _ => return None,
        };
        let order = self.lineage(class).order.0.get(skipped..)?;
        // A library's class is not known to have any other member, but it has a constructor.
        let reachable = order.iter().take_while(|it| name != "__init__" || matches!(it, Value::Instance(..)));
        reachable.into_iter().find_map(|&ancestor| self.own_member(ancestor, name))
    }

    pub fn own_member(&self, ancestor: Value<'a>, name: &str) -> Option<Found<'a>> {
        let Value::Instance(class, _) = ancestor else { return None };
        let source = self.program.source(class.0)?;
        Some(Found { source, expr: source.find(&source.module[class.1].members, name)?, class })
    }

    fn value_of_member(&mut self, receiver: Value<'a>, name: &str, mut found: Found<'a>) -> Value<'a> {
        let is_on_class = matches!(receiver, Value::Class(..) | Value::Type(_));
        if let Expr::Variable(..) = found.source.module[found.expr] {
            let ancestors = self.lineage(found.class).order.0;
            if !name.starts_with('_') && !found.is_typed() && self.is_enum(found.class) && is_on_class {
                return Value::Instance(found.class, Values::EMPTY);
            }
            if self.aim == Aim::Contents {
                // A dataclass or a model takes its fields by their names.
                let given = receiver.making().and_then(|(_, arguments)| arguments.named(name));
                if let Some(given) = given.filter(|_| self.member(receiver, "__init__").is_none()) {
                    return given;
                }
            } else if !found.is_typed() {
                // An ancestor's annotation holds for whatever is assigned.
                let mut inherited = ancestors.iter().filter_map(|&ancestor| self.own_member(ancestor, name));
                found = inherited.find(|it| it.is_typed()).unwrap_or(found);
            }
        }
        let value = self.value(found.source, found.expr);
        let value = self.as_seen_from(receiver, found.class, value);
        if matches!(value, Value::Text(_)) && !is_on_class && self.is_only_default(receiver, name, found, value) {
            return Value::STRING;
        }
        if matches!(value, Value::Instance(..)) && !is_on_class {
            return self.through_descriptor(value);
        } else if !matches!(value, Value::Function(..) | Value::Either(_)) {
            return value;
        }
        self.each(value, |this, option| {
            let Value::Function(function, bound) = option else { return option };
            let flavor = this.program.source(function.0).map(|source| source.module[function.1].flavor);
            match flavor.filter(|_| bound.get() == Value::None) {
                Some(Flavor::Property) => this.result(function, receiver, None),
                Some(Flavor::Method) if !is_on_class => Value::Function(function, this.one(receiver)),
                Some(Flavor::ClassMethod) => {
                    let class = if is_on_class { receiver } else { this.type_of(receiver) };
                    Value::Function(function, this.one(class))
                }
                _ => option,
            }
        })
    }

    /// Whether the text of a field may well have been replaced in an instance. Settings are taken as they are written.
    fn is_only_default(&mut self, instance: Value<'a>, name: &str, field: Found<'a>, text: Value<'a>) -> bool {
        let has_known_arguments = instance.making().is_some_and(|(_, it)| it.by_place().next().is_none());
        (text == Value::Text("") || field.is_typed() && name.contains(char::is_lowercase) && !has_known_arguments)
            && !self.library_classes(instance).any(|base| base.ends_with("Settings"))
    }

    /// What an instance gets for a member that may have `__get__`. That gives the descriptor itself only to the class.
    fn through_descriptor(&mut self, member: Value<'a>) -> Value<'a> {
        let Some(got) = self.call_special(member, &["__get__"]) else { return member };
        let options = if let Value::Either(options) = got { options.0 } else { &[got] };
        self.either(options.iter().copied().filter(|&it| !is_same_class(it, member)))
    }

    /// What a method gives that the language calls, such as `__iter__`.
    pub(super) fn call_special(&mut self, receiver: Value<'a>, names: &[&'a str]) -> Option<Value<'a>> {
        let name = names.iter().find(|name| self.member(receiver, name).is_some())?;
        let method = self.attribute(receiver, name);
        Some(self.call(method, None))
    }

    /// The dotted names of the classes of libraries that a value is, or is an instance of.
    pub fn library_classes(&mut self, value: Value<'a>) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        let (own, ancestors) = match value.plain() {
            Value::Instance(class, _) | Value::Class(class, _) => (None, self.lineage(class).order.0),
            Value::Library(class) => (Some(class), &[][..]),
            _ => (value.library_class(), &[][..]),
        };
        own.into_iter().chain(ancestors.iter().filter_map(|ancestor| ancestor.library_class()))
    }

    pub(super) fn is_enum(&mut self, class: ClassRef) -> bool {
        let is_enum = |name| matches!(ends(name), ("enum", _) | ("django", "TextChoices" | "IntegerChoices"));
        self.library_classes(Value::Class(class, Values::EMPTY)).any(is_enum)
    }

    /// Whether a value is an instance of the class that `wanted` is one of.
    pub(super) fn is_a(&mut self, value: Value<'a>, wanted: Value<'a>) -> bool {
        match value.plain() {
            Value::Instance(class, _) => self.lineage(class).order.iter().any(|&it| is_same_class(it, wanted)),
            _ => is_same_class(value, wanted),
        }
    }

    pub fn lineage(&mut self, class: ClassRef) -> Lineage<'a> {
        if let Some(&known) = self.lineages.get(&class) {
            return known;
        }
        let alone = Lineage { parameters: Values::EMPTY, order: self.list(&[Value::Instance(class, Values::EMPTY)]) };
        let Some(source) = self.program.source(class.0) else { return alone };
        self.bounded(alone, |this| {
            this.lineages.insert(class, alone);
            let lineage = this.trace_lineage(source, class);
            this.lineages.insert(class, lineage);
            lineage
        })
    }

    fn trace_lineage(&mut self, source: Source<'a>, class: ClassRef) -> Lineage<'a> {
        let declared = &source.module[class.1];
        let mut stated: Few =
            source.module[declared.type_parameters].iter().map(|&it| self.annotated(source, it)).collect();
        let (mut bases, mut lists) = (Vec::new(), Vec::new());
        for &base in source.module[declared.bases].iter().take(MOST_BASES) {
            let base = self.annotated(source, base);
            // Of a base that is chosen by a condition, only a class of the repository is of use.
            let own = self.options(base).into_iter().find(|it| matches!(it, Value::Instance(..)));
            match own.unwrap_or(base) {
                // This is what `Generic[T]` and `Protocol[T]` stand for.
                Value::Tuple(variables) if variables.iter().all(|it| matches!(it, Value::Generic(..))) => {
                    stated.extend(variables.iter().copied())
                }
                Value::Object(name)
                    if matches!(ends(name), ("abc", "ABC") | (_, "Protocol" | "Generic" | "object")) => {}
                base => bases.push(base),
            }
        }
        if stated.is_empty() {
            bases.iter().for_each(|&base| self.add_variables(base, &mut stated));
        }
        let parameters = self.list(&stated);
        for &base in &bases {
            lists.push(match base {
                Value::Instance(parent, arguments) => {
                    let Lineage { parameters, order } = self.lineage(parent);
                    let given = self.pair(parameters, arguments);
                    order.iter().map(|&ancestor| self.substituted(ancestor, &given)).collect()
                }
                _ => vec![base],
            });
        }
        lists.push(bases);
        let mut order = vec![Value::Instance(class, parameters)];
        merge(lists, &mut order);
        Lineage { parameters, order: self.list(&order) }
    }
}

impl Found<'_> {
    fn is_typed(&self) -> bool {
        let module = self.source.module;
        matches!(module[self.expr], Expr::Variable(_, value) if matches!(module[value], Expr::Typed(..)))
    }
}

/// The C3 linearization of <https://docs.python.org/3/howto/mro.html>. Where it has no answer, the first head is taken.
fn merge<'a>(mut lists: Vec<Vec<Value<'a>>>, order: &mut Vec<Value<'a>>) {
    while order.len() < MOST_ANCESTORS {
        lists.retain(|list| !list.is_empty());
        let is_free = |head: &Value| lists.iter().all(|list| list[1..].iter().all(|&it| !is_same_class(it, *head)));
        let Some(first) = lists.first() else { return };
        let next = lists.iter().map(|list| list[0]).find(is_free).unwrap_or(first[0]);
        lists.iter_mut().for_each(|list| list.retain(|&it| !is_same_class(it, next)));
        order.push(next);
    }
}

fn is_same_class<'a>(one: Value<'a>, other: Value<'a>) -> bool {
    match (one, other) {
        (Value::Instance(one, _), Value::Instance(other, _)) => one == other,
        (Value::Sequence(_), Value::Sequence(_)) | (Value::Mapping(_), Value::Mapping(_)) => true,
        _ => one == other || one.library_class().is_some_and(|class| other.library_class() == Some(class)),
    }
}
