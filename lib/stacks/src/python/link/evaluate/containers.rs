//! What lists, tuples, dictionaries and context managers give. Start at [`Evaluator::element`].

use rustc_hash::FxHashSet;

use super::{Aim, Arguments, ClassRef, Evaluator, Few, Frame, Value};
use crate::python::parse::ir::{Expr, List, Member};

const LONGEST: usize = 4096;

impl<'a> Evaluator<'a> {
    /// Keeps the first of equal items.
    pub(super) fn sequence(&mut self, items: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut items: Few = items.into_iter().collect();
        if items.len() > 1 {
            let mut seen = FxHashSet::default();
            items.retain(|item| seen.insert(*item));
        }
        if items.len() > LONGEST {
            items.truncate(LONGEST);
            items.push(Value::Unknown);
        }
        Value::Sequence(self.list(&items))
    }

    /// Those of a display, with what `*more` adds.
    pub(super) fn items(&mut self, frame: Frame<'a>, list: List) -> Few<'a> {
        let mut items = Few::new();
        for &item in &frame.source.module[list] {
            match frame.source.module[item] {
                Expr::Spread(more) => {
                    let more = self.value(frame, more);
                    items.extend(self.contents(more));
                }
                _ => items.push(self.value(frame, item)),
            }
        }
        items
    }

    /// What a collection holds, in its order if that is known.
    pub fn contents(&mut self, collection: Value<'a>) -> Few<'a> {
        match collection {
            Value::Sequence(items) | Value::Tuple(items) => items.0.into(),
            // What a library gives, such as the patterns of a router, is left for its reader to unfold.
            Value::Member(..) | Value::Made(..) if self.aim == Aim::Contents => [collection][..].into(),
            _ => [self.element(collection)][..].into(),
        }
    }

    /// What a loop over a value gives.
    pub(super) fn element(&mut self, collection: Value<'a>) -> Value<'a> {
        self.each(collection, |this, collection| match collection.plain() {
            Value::None => Value::None,
            Value::Sequence(items) | Value::Tuple(items) => this.either(items.iter().copied()),
            Value::Mapping(entries) => this.either(entries.iter().copied().step_by(2)),
            Value::Class(class, arguments) if this.is_enum(class) => Value::Instance(class, arguments),
            Value::Instance(..) => match this.call_special(collection, &["__iter__", "__aiter__"]) {
                Some(iterator) => match this.call_special(iterator, &["__next__", "__anext__"]) {
                    Some(next) => next,
                    None if matches!(iterator, Value::Sequence(_)) => this.element(iterator),
                    None => Value::Unknown,
                },
                None => this.inherited_collection(collection).map_or(Value::Unknown, |it| this.element(it)),
            },
            _ => Value::Unknown,
        })
    }

    /// What indexing gives, at a place if that is known.
    pub(super) fn item(&mut self, collection: Value<'a>, place: Option<usize>) -> Value<'a> {
        match (collection.plain(), place) {
            (Value::Tuple(items), Some(place)) => items.get(place).copied().unwrap_or(Value::Unknown),
            (Value::Mapping(entries), _) => self.either(entries.iter().copied().skip(1).step_by(2)),
            (Value::Instance(class, _), Some(place)) if self.is_named_tuple(collection) => {
                self.field_at(class, place).map_or(Value::Unknown, |name| self.attribute(collection, name))
            }
            (Value::Instance(..), _) => match self.call_special(collection, &["__getitem__"]) {
                Some(item) => item,
                None => self.inherited_collection(collection).map_or(Value::Unknown, |it| self.item(it, place)),
            },
            _ => self.element(collection),
        }
    }

    fn is_named_tuple(&mut self, instance: Value<'a>) -> bool {
        let Value::Instance(class, _) = instance.plain() else { return false };
        matches!(self.lineage(class).order.0, [_, Value::Object(base)] if base.ends_with(".NamedTuple"))
    }

    /// Among the annotated fields of a class, in the order in which they are written.
    fn field_at(&self, (file, class): ClassRef, place: usize) -> Option<&'a str> {
        let source = self.program.source(file)?;
        let module = source.module;
        let field = |member: &Member| match module[member.value] {
            Expr::Variable(it, value) if matches!(module[value], Expr::Typed(..)) => Some((it.index(), member.name)),
            _ => None,
        };
        let mut fields: Vec<_> = module[class].members.iter().filter_map(field).collect();
        fields.sort_unstable_by_key(|&(place, _)| place);
        Some(source.text(fields.get(place)?.1))
    }

    /// The list or dictionary that the class of an instance extends.
    pub(super) fn inherited_collection(&mut self, instance: Value<'a>) -> Option<Value<'a>> {
        let Value::Instance(class, _) = instance.plain() else { return None };
        let &base = self.lineage(class).order.iter().find(|it| matches!(it, Value::Sequence(_) | Value::Mapping(_)))?;
        Some(self.as_seen_from(instance, class, base))
    }

    pub(super) fn sliced(&mut self, collection: Value<'a>) -> Value<'a> {
        self.each(collection, |this, collection| match collection {
            Value::Sequence(items) | Value::Tuple(items) => this.sequence(items.iter().copied()),
            Value::Text(_) | Value::STRING => Value::STRING,
            _ => Value::Unknown,
        })
    }

    /// `a + b`.
    pub(super) fn sum(&mut self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        match (left, right) {
            (Value::Text(_), _) | (_, Value::Text(_)) => self.joined(&[left, right]),
            (Value::STRING, _) => left,
            (Value::Either(_), _) => self.each(left, |this, left| this.sum(left, right)),
            // An instance may have its own `append`.
            (Value::Instance(..) | Value::Made(..), Value::Sequence(_)) if !left.is_open() => left,
            (Value::Sequence(_) | Value::Tuple(_), _) | (_, Value::Sequence(_) | Value::Tuple(_)) => {
                let (left, right) = (self.contents(left), self.contents(right));
                self.sequence(left.into_iter().chain(right).filter(|&item| item != Value::None))
            }
            (Value::Instance(..), _) => self.call_special(left, &["__add__", "__iadd__"]).unwrap_or(left),
            _ => Value::Unknown,
        }
    }

    /// What `with` binds. A library's manager is taken to give itself, as files, sessions and clients do.
    pub(super) fn entered(&mut self, manager: Value<'a>) -> Value<'a> {
        self.each(manager, |this, manager| match manager {
            Value::Manager(inner) => inner.get(),
            Value::Sequence(_) => this.element(manager),
            _ => this.call_special(manager, &["__enter__", "__aenter__"]).unwrap_or(manager),
        })
    }

    /// What a method of a list or dictionary returns. The queries of Django and SQLAlchemy count as lists.
    pub(super) fn container_method(
        &mut self,
        container: Value<'a>,
        name: &str,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        Some(match (container, name) {
            (Value::Mapping(_) | Value::Sequence(_), "copy") => container,
            (Value::Mapping(_), "get" | "pop" | "setdefault") => {
                let both = [self.item(container, None), arguments.by_place().nth(1).unwrap_or(Value::None)];
                self.either(both)
            }
            (Value::Mapping(_), "keys" | "values" | "items") => {
                let pair = [self.element(container), self.item(container, None)];
                let element = match name {
                    "keys" => pair[0],
                    "values" => pair[1],
                    _ => Value::Tuple(self.list(&pair)),
                };
                self.sequence([element])
            }
            (
                Value::Sequence(_),
                "pop" | "popleft" | "create" | "get" | "first" | "last" | "one" | "one_or_none" | "first_or_404"
                | "get_or_404",
            ) => self.element(container),
            (
                Value::Sequence(_),
                "difference" | "intersection" | "union" | "all" | "distinct" | "exclude" | "filter" | "filter_by"
                | "limit" | "order_by" | "prefetch_related" | "select_related",
            ) => container,
            _ => return None,
        })
    }
}
