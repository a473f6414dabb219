//! What a Go file says, in the terms that its linker needs. Start at [`Unit`].
//!
//! Types, expressions and the few statements that matter are all [`Node`]s in one list, in the order in which they
//! run. A use of a local name is the very node that declares it, so no scope outlives the parser.

use std::ops::Index;

use forge_parse::{Body, DeclarationId, Str};
use forge_records::graph::Position;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Unit {
    pub package: Str,
    /// What the file asks of a build, in the syntax of `//go:build`. Empty if it asks nothing.
    pub constraint: Str,
    pub imports: Vec<Import>,
    pub globals: Vec<Global>,
    pub nodes: Vec<Node>,
    /// The items of every [`List`].
    pub items: Vec<Id>,
    pub members: Vec<Member>,
    pub signatures: Vec<Signature>,
    /// Each node from one of these on, up to the next, lies in that declaration.
    pub owners: Vec<(Id, Option<DeclarationId>)>,
}

impl Body for Unit {
    const KIND: &'static str = "go";
}

/// A node's place in [`Unit::nodes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(pub u32);

/// A run of [`Unit::items`].
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct List(pub u32, pub u32);

/// A run of [`Unit::members`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Members(pub u32, pub u32);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Import {
    /// Empty if the package keeps its own.
    pub name: Str,
    pub path: Str,
    pub at: Position,
}

/// A function, method, type, variable or constant at the top of a file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Global {
    pub name: Str,
    /// The name of a method's type. Otherwise empty.
    pub receiver: Str,
    pub declaration: Option<DeclarationId>,
    pub node: Id,
    /// The first of the nodes that were read for it, and the one after the last.
    pub extent: (Id, Id),
}

/// A field of a struct, or a method or an embedded type of an interface.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Member {
    pub name: Str,
    pub is_embedded: bool,
    pub ty: Id,
    pub declaration: Option<DeclarationId>,
}

/// Parameters and results are [`Node::Variable`]s.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Signature {
    pub receiver: Id,
    pub type_parameters: List,
    pub parameters: List,
    pub results: List,
    pub is_variadic: bool,
}

/// A name where it is used.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Word {
    pub name: Str,
    pub at: Position,
    pub is_called: bool,
}

/// What stands before an element of a composite literal.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Key {
    /// Nothing does, and it has this place.
    Place(u32),
    /// A field or a constant, which only the literal's type can tell.
    Word(Word),
    /// A field, or else this local.
    Shadowed(Word, Id),
    Value(Id),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Node {
    /// Nothing is written, or what is written could not be read.
    Missing,
    /// A number, a truth value, or a string that is not kept.
    Plain,
    /// A small number that is an index.
    Number(u8),
    Text(Str),
    /// A name that the function around it does not declare.
    Name(Word),
    Select(Id, Word),
    Call {
        callee: Id,
        arguments: List,
        spreads: bool,
        end_line: u32,
    },
    /// An index, or the arguments of something generic.
    Index(Id, List),
    /// `x[a:b]`.
    Slice(Id),
    /// A pointer type, or what a pointer points to.
    Star(Id),
    Address(Id),
    Receive(Id),
    Add(Id, Id),
    Arithmetic(Id, Id),
    /// A value, and the type that it is said to have.
    Assert(Id, Id),
    /// One of the values of an expression that has several.
    Nth(Id, u8),
    /// A composite literal of this type. Its entries follow it.
    Literal(Id),
    /// The type that is left out of a literal inside this one.
    Elided {
        literal: Id,
        is_key: bool,
    },
    Entry {
        literal: Id,
        key: Key,
        value: Id,
    },
    /// A variable, constant or parameter. Either part may be missing.
    Variable {
        ty: Id,
        value: Id,
    },
    Assign {
        target: Id,
        value: Id,
        /// Whether code that can see the target may run without it.
        is_conditional: bool,
    },
    Return(List),
    /// A `range` loop, whose variables and body are the nodes up to `end`.
    Loop {
        over: Id,
        end: Id,
    },
    /// The first or second value that a loop gives.
    Each(Id, u8),
    /// Its body is the nodes up to `end`.
    Function {
        signature: Id,
        end: Id,
    },
    /// The type of a slice or an array of this.
    ListOf(Id),
    MapOf(Id, Id),
    ChannelOf(Id),
    /// A function type, by its place in [`Unit::signatures`].
    Signature(u32),
    Struct(Members),
    Interface(Members, Option<DeclarationId>),
    /// A type parameter, with its constraint.
    Parameter(Id),
    /// A method's name for the parameter at this place of its receiver's type.
    ReceiverParameter(Id, u8),
    /// What a `type` declaration makes.
    Defined {
        name: Str,
        parameters: List,
        ty: Id,
        is_alias: bool,
    },
}

impl Id {
    pub const MISSING: Self = Self(0);
    pub const PLAIN: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Unit {
    pub fn owner(&self, id: Id) -> Option<DeclarationId> {
        self.owners[..self.owners.partition_point(|&(first, _)| first <= id)].last()?.1
    }

    /// The last name of `f`, `a.f` or `a.f[T]`.
    pub fn word(&self, id: Id) -> Option<Word> {
        match self[self.without_index(id)] {
            Node::Name(word) | Node::Select(_, word) => Some(word),
            _ => None,
        }
    }

    pub fn without_index(&self, id: Id) -> Id {
        if let Node::Index(base, _) = self[id] { base } else { id }
    }

    /// That of a function or a function type.
    pub fn signature(&self, id: Id) -> Option<Signature> {
        match self[id] {
            Node::Function { signature, .. } => self.signature(signature),
            Node::Signature(index) => Some(self.signatures[index as usize]),
            _ => None,
        }
    }

    pub fn nodes_in(&self, (first, end): (Id, Id)) -> &[Node] {
        &self.nodes[first.index()..end.index()]
    }
}

impl Index<Id> for Unit {
    type Output = Node;

    #[inline]
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Index<List> for Unit {
    type Output = [Id];

    #[inline]
    fn index(&self, List(first, count): List) -> &[Id] {
        &self.items[first as usize..][..count as usize]
    }
}

impl Index<Members> for Unit {
    type Output = [Member];

    #[inline]
    fn index(&self, Members(first, count): Members) -> &[Member] {
        &self.members[first as usize..][..count as usize]
    }
}
