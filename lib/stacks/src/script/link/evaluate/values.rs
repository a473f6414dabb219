//! What an expression can turn out to be.

use std::{hash::Hash, ops::Index};

use forge_records::graph::{Evidence, FileId, NodeId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::LibraryId;
use crate::script::parse::{BindingId, CallId, ClassId, ExprId, FunctionId};

/// A value, as far as it is known before the program runs. A type is the value that stands for all of its kind.
///
/// Whatever has parts keeps only where they are written, so a part is evaluated when it is asked for. A value
/// belongs to the evaluator that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    /// It may be anything, the repository's own code included.
    Unknown,
    /// `null`, `undefined`, `void` or `never`.
    Nothing,
    /// Some string, number or boolean.
    Primitive,
    String(&'a str),
    Number(u16),
    Boolean(bool),
    /// With its pattern.
    Regex(&'a str),
    /// A template or a sum. `Evaluator::text` folds it.
    Joined(Scope, ExprId),
    /// Something of a library or of the platform, or derived from such a thing.
    Library(LibraryId),
    Module(FileId),
    Function(Scope, FunctionId),
    Class(Scope, ClassId),
    /// The scope binds the type parameters of the class or interface.
    Instance(Scope, ClassId),
    /// With its `Expr::Object`.
    Object(Scope, ExprId),
    /// With its `Expr::Array`.
    Array(Scope, ExprId),
    /// With its `Expr::Mapped`.
    Mapped(Scope, ExprId),
    /// `keyof` the only value in the list.
    Keys(ListId),
    /// `Omit`: the first value in the list, without the members that the second names.
    Without(ListId),
    Either(ListId),
    /// A member is taken from the first part that has it.
    All(ListId),
    Vue(crate::script::link::vue::Made),
    /// Stands for a type parameter while it is being inferred.
    Placeholder,
}

/// An expression's value, and the symbol that it names.
#[derive(Clone, Copy, Debug)]
pub struct Meaning<'a> {
    pub value: Value<'a>,
    pub declaration: Option<NodeId>,
    /// A symbol on the way that is only another name for the declaration.
    pub alias: Option<NodeId>,
    /// Whether it rests on a framework's convention.
    pub is_inferred: bool,
}

impl<'a> Meaning<'a> {
    pub const UNKNOWN: Self = Self::new(Value::Unknown, None);

    pub const fn new(value: Value<'a>, declaration: Option<NodeId>) -> Self {
        Self { value, declaration, alias: None, is_inferred: false }
    }

    pub fn evidence(self) -> Evidence {
        if self.is_inferred { Evidence::INFERRED } else { Evidence::RESOLVED }
    }
}

impl<'a> From<Value<'a>> for Meaning<'a> {
    fn from(value: Value<'a>) -> Self {
        Self::new(value, None)
    }
}

/// A file, and what the parameters and type parameters around an expression in it stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub file: FileId,
    /// One more than the index of the innermost frame, or 0.
    pub(super) frame: u32,
}

impl Scope {
    /// The scope in which nothing is known beyond the file's own text.
    pub fn of(file: FileId) -> Self {
        Self { file, frame: 0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Frame<'a> {
    pub outer: u32,
    pub binding: BindingId,
    pub slot: Slot<'a>,
}

/// What a binding stands for in a scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot<'a> {
    Value(Value<'a>),
    Expr(Scope, ExprId),
    /// What the arguments of a call imply, given the function that takes them.
    Inferred {
        function: (Scope, FunctionId),
        call: (Scope, CallId),
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListId(pub(super) u32);

pub type Values<'a> = SmallVec<[Value<'a>; 4]>;

/// Numbers distinct items, so that equal values have equal numbers.
pub(super) struct Pool<T> {
    items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            items: Vec::with_capacity(capacity),
            numbers: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
        }
    }

    pub fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}

impl<T> Index<u32> for Pool<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.items[number as usize]
    }
}
