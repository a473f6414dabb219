//! Works out what expressions stand for. Start at [`Evaluator::value`].
//!
//! An evaluator serves one piece of linking and shares nothing, so all that it reads is noted for that piece.

mod annotations;
mod calls;
mod classes;
mod containers;
mod fixtures;
mod generics;
mod libraries;
mod names;
mod overloads;
mod texts;
mod value;

use bumpalo_herd::{Herd, Member};
use forge_records::graph::FileId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::classes::Lineage;
pub use self::{
    names::{Binding, Meant},
    value::{Arguments, ClassRef, FunctionRef, One, Site, Value, Values, ends},
};
use super::program::{Program, Source};
use crate::python::parse::ir::{Expr, ExprId, FunctionId, List};

const DEEPEST: u32 = 100;
/// The steps that one question may take.
const FUEL: u32 = 50_000;
const MOST_ALTERNATIVES: usize = 64;

pub type Few<'a> = SmallVec<[Value<'a>; 4]>;

pub struct Evaluator<'a> {
    pub program: &'a Program<'a>,
    arena: Member<'a>,
    aim: Aim,
    lists: FxHashSet<&'a [Value<'a>]>,
    known: FxHashMap<(FileId, Option<Activation<'a>>, ExprId), Value<'a>>,
    lineages: FxHashMap<ClassRef, Lineage<'a>>,
    depth: u32,
    fuel: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// The classes of values, for which an annotation is enough.
    Types,
    /// Also texts, and the arguments that objects were made from, as routes and requests need them.
    Contents,
}

/// A function, and the value of each of its parameters in one call.
type Activation<'a> = (FunctionId, Values<'a>);

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub source: Source<'a>,
    activation: Option<Activation<'a>>,
}

impl<'a> From<Source<'a>> for Frame<'a> {
    fn from(source: Source<'a>) -> Self {
        Self { source, activation: None }
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a Program<'a>, herd: &'a Herd, aim: Aim) -> Self {
        let (lists, known, lineages) = Default::default();
        Self { program, arena: herd.get(), aim, lists, known, lineages, depth: 0, fuel: FUEL }
    }

    pub fn value(&mut self, frame: impl Into<Frame<'a>>, id: ExprId) -> Value<'a> {
        let frame: Frame = frame.into();
        match frame.source.module[id] {
            Expr::Unknown => return Value::Unknown,
            Expr::None => return Value::None,
            Expr::Text(text) if self.aim == Aim::Contents => return Value::Text(frame.source.text(text)),
            Expr::Plain | Expr::Text(_) => return Value::STRING,
            Expr::Bool(value) => return Value::Bool(value),
            _ => {}
        }
        let key = (frame.source.file, frame.activation, id);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        self.bounded(Value::Unknown, |this| {
            this.known.insert(key, Value::None);
            let value = this.evaluate(frame, id);
            this.known.insert(key, value);
            value
        })
    }

    fn evaluate(&mut self, frame: Frame<'a>, id: ExprId) -> Value<'a> {
        let source = frame.source;
        match source.module[id] {
            Expr::Unknown | Expr::None | Expr::Plain | Expr::Text(_) | Expr::Bool(_) | Expr::Spread(_) => {
                Value::Unknown
            }
            Expr::Joined(_) | Expr::Formatted(..) if self.aim == Aim::Types => Value::STRING,
            Expr::Joined(parts) => {
                let parts = self.values(frame, parts);
                self.joined(&parts)
            }
            Expr::Formatted(template, values) => {
                let (template, values) = (self.value(frame, template), self.value(frame, values));
                self.formatted(template, values)
            }
            Expr::Global(name) => {
                let binding = self.global_or_builtin(source, source.text(name));
                self.bound_value(binding)
            }
            Expr::Import(import) => {
                let binding = self.imported(source, import);
                self.bound_value(binding)
            }
            Expr::Function(function) => self.function((source.file, function)),
            Expr::Class(class) => Value::Class((source.file, class), Values::EMPTY),
            Expr::Lambda(result) => {
                let result = self.value(frame, result);
                Value::Callable(self.one(result))
            }
            Expr::Variable(_, value) => self.value(frame, value),
            Expr::Parameter(function, index) => self.parameter(frame, function, index.into()),
            Expr::TypeParameter(bound) => {
                let bound = self.annotated(source, bound);
                self.type_variable((source.file, id), bound)
            }
            Expr::Typed(annotation, value) => {
                let declared = self.annotated(source, annotation);
                self.refined(declared, |this| this.value(frame, value))
            }
            Expr::Assigned(target, value) => {
                let (declared, value) = (self.value(frame, target), self.value(frame, value));
                self.assigned(declared, value)
            }
            Expr::Narrowed(value, classes, is_instance) => {
                let (value, classes) = (self.value(frame, value), self.value(frame, classes));
                self.narrowed(value, classes, is_instance)
            }
            Expr::Either(one, other) => {
                let both = [self.end_of_chain(frame, one), self.value(frame, other)];
                self.either(both)
            }
            Expr::Sum(left, right) => {
                let (left, right) = (self.end_of_chain(frame, left), self.value(frame, right));
                self.sum(left, right)
            }
            Expr::Union(left, right) => {
                let (left, right) = (self.end_of_chain(frame, left), self.value(frame, right));
                self.union(left, right)
            }
            Expr::Attribute(holder, name) => {
                let holder = self.value(frame, holder);
                self.attribute(holder, source.text(name))
            }
            Expr::Call(call) => {
                let callee = self.value(frame, source.module[call].callee);
                self.call(callee, Some((frame, id)))
            }
            Expr::Super(method) => {
                let receiver = self.parameter(frame, method, 0);
                let class = source.module[method].class;
                class.map_or(Value::Unknown, |class| Value::Super((source.file, class), self.one(receiver)))
            }
            Expr::Keyword(name, value) => {
                let value = self.value(frame, value);
                Value::Keyword(source.text(name), self.one(value))
            }
            Expr::Subscript(holder, index) => {
                let holder = self.value(frame, holder);
                self.each(holder, |this, holder| match holder {
                    Value::Library("os.environ") => this.environment(),
                    Value::Class(..) | Value::Library(_) | Value::Type(_) => this.specialized(holder, frame, index),
                    _ => this.item(holder, None),
                })
            }
            Expr::Slice(items) => {
                let items = self.value(frame, items);
                self.sliced(items)
            }
            Expr::Sequence(items) => {
                let items = self.items(frame, items);
                self.sequence(items)
            }
            Expr::Tuple(list) => {
                let (items, module) = (self.items(frame, list), source.module);
                let has_spread = module[list].iter().any(|&item| matches!(module[item], Expr::Spread(_)));
                if has_spread { self.sequence(items) } else { Value::Tuple(self.list(&items)) }
            }
            Expr::Mapping(entries) => {
                let entries = self.values(frame, entries);
                Value::Mapping(self.list(&entries))
            }
            Expr::Element(items) => {
                let items = self.value(frame, items);
                self.element(items)
            }
            Expr::Item(items, place) => {
                let items = self.value(frame, items);
                self.each(items, |this, items| this.item(items, Some(place.into())))
            }
            Expr::Entered(manager) => {
                let manager = self.value(frame, manager);
                self.entered(manager)
            }
        }
    }

    /// One that is not bound.
    pub fn function(&mut self, function: FunctionRef) -> Value<'a> {
        Value::Function(function, self.one(Value::None))
    }

    fn values(&mut self, frame: Frame<'a>, list: List) -> Few<'a> {
        frame.source.module[list].iter().map(|&item| self.value(frame, item)).collect()
    }

    /// Evaluates a chain such as `a + b + c` from its start, so that its length does not count as depth.
    fn end_of_chain(&mut self, frame: Frame<'a>, end: ExprId) -> Value<'a> {
        let (mut links, mut next) = (Vec::new(), end);
        while let Expr::Sum(before, _) | Expr::Either(before, _) | Expr::Union(before, _) | Expr::Variable(_, before) =
            frame.source.module[next]
            && before < next
            && !self.known.contains_key(&(frame.source.file, frame.activation, before))
        {
            links.push(before);
            next = before;
        }
        for link in links.into_iter().rev() {
            self.value(frame, link);
        }
        self.value(frame, end)
    }

    /// Does work that may recurse, unless the question has taken too many steps.
    fn bounded<T>(&mut self, otherwise: T, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == 0 {
            self.fuel = FUEL;
        } else if self.depth == DEEPEST || self.fuel == 0 {
            return otherwise;
        }
        (self.depth, self.fuel) = (self.depth + 1, self.fuel - 1);
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn list(&mut self, values: &[Value<'a>]) -> Values<'a> {
        if let Some(&known) = self.lists.get(values) {
            return Values(known);
        }
        let kept: &[Value] = self.arena.alloc_slice_copy(values);
        self.lists.insert(kept);
        Values(kept)
    }

    fn one(&mut self, value: Value<'a>) -> One<'a> {
        One(self.list(&[value]))
    }

    fn keep(&self, text: &str) -> &'a str {
        self.arena.alloc_str(text)
    }

    /// A value that is any one of several. Two sequences make one.
    pub fn either(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut all = Few::new();
        for value in values {
            let alternatives = if let Value::Either(alternatives) = value { alternatives.0 } else { &[value] };
            for &alternative in alternatives.iter().filter(|&&it| it != Value::None) {
                match (alternative, all.iter().position(|it| matches!(it, Value::Sequence(_)))) {
                    _ if all.contains(&alternative) => {}
                    (Value::Sequence(_), Some(place)) => all[place] = self.sum(all[place], alternative),
                    _ if all.len() == MOST_ALTERNATIVES => return Value::Unknown,
                    _ => all.push(alternative),
                }
            }
        }
        match all[..] {
            [] => Value::None,
            [only] => only,
            _ => Value::Either(self.list(&all)),
        }
    }

    /// Each thing that a value may be. A type variable stands for its bound.
    pub fn options(&mut self, value: Value<'a>) -> Few<'a> {
        let parts: Few = match value {
            Value::Either(alternatives) => alternatives.0.into(),
            Value::Generic(_, bound) => [bound.get()][..].into(),
            Value::Type(One(Values(&[instance @ (Value::Generic(..) | Value::Either(_))]))) => {
                self.options(instance).into_iter().map(|instance| self.type_of(instance)).collect()
            }
            _ => return [value][..].into(),
        };
        self.bounded([Value::Unknown][..].into(), |this| {
            parts.into_iter().flat_map(|part| this.options(part)).collect()
        })
    }

    /// Applies an operation to each thing that a value may be.
    fn each(&mut self, value: Value<'a>, mut work: impl FnMut(&mut Self, Value<'a>) -> Value<'a>) -> Value<'a> {
        self.bounded(Value::Unknown, |this| {
            let results: Few = this.options(value).into_iter().map(|option| work(this, option)).collect();
            if let [only] = results[..] { only } else { this.either(results) }
        })
    }
}
