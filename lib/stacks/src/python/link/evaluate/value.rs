//! What an expression can stand for. Start at [`Value`].

use std::{
    hash::{Hash, Hasher},
    ops::Deref,
    ptr,
};

use forge_records::graph::FileId;

use crate::python::parse::ir::{ClassId, ExprId, FunctionId};

pub type ClassRef = (FileId, ClassId);
pub type FunctionRef = (FileId, FunctionId);
/// Where something is made.
pub type Site = (FileId, ExprId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    Unknown,
    /// Also what is left where a value depends on itself.
    None,
    Bool(bool),
    /// With the holes of [`forge_link::http::url`].
    Text(&'a str),
    Module(FileId),
    /// A package without `__init__.py`, by the name under which a file imports it.
    Namespace(FileId, &'a str),
    /// Something of a library or of the language, by its dotted name.
    Library(&'a str),
    /// An instance of a library's class.
    Object(&'a str),
    /// An attribute that the repository does not declare.
    Member(One<'a>, &'a str),
    /// What a call gives that is not followed: the callee, and then any arguments that are kept.
    Made(Site, Values<'a>),
    /// An argument. Without a name, it stands for all that cannot be told.
    Keyword(&'a str, One<'a>),
    /// With what it is bound to, or `None`.
    Function(FunctionRef, One<'a>),
    /// With its type arguments.
    Class(ClassRef, Values<'a>),
    Instance(ClassRef, Values<'a>),
    /// What `super()` gives in a class, with the method's receiver.
    Super(ClassRef, One<'a>),
    /// The type of a value, where that is no class of the repository.
    Type(One<'a>),
    /// A value whose type is a variable, with its bound. One without a site is of the type `Self`.
    Generic(Option<Site>, One<'a>),
    /// Anything that a loop takes, with what it may hold.
    Sequence(Values<'a>),
    Tuple(Values<'a>),
    /// Keys and values in turn.
    Mapping(Values<'a>),
    /// With what it returns.
    Callable(One<'a>),
    /// With what `with` gets of it.
    Manager(One<'a>),
    /// At least two, none of which is itself `Either`.
    Either(Values<'a>),
}

/// Each list is kept once by its evaluator, so that comparing values never recurses.
#[derive(Clone, Copy)]
pub struct Values<'a>(pub &'a [Value<'a>]);

/// A list of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct One<'a>(pub Values<'a>);

/// Those of a call: first by place, and then by name.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a [Value<'a>]);

impl<'a> Value<'a> {
    pub const STRING: Self = Self::Object("builtins.str");

    /// Whether it may be of a class of the repository, though none is known.
    pub fn is_open(self) -> bool {
        match self {
            Self::Unknown | Self::None | Self::Member(..) | Self::Type(_) | Self::Generic(..) => true,
            Self::Made(_, parts) => self.library_class().is_none() && !matches!(parts[0], Self::Class(..)),
            _ => false,
        }
    }

    /// An instance, without how it was made.
    pub fn plain(self) -> Self {
        match self {
            Self::Made(_, Values(&[Self::Class(class, arguments), ..])) => Self::Instance(class, arguments),
            _ => self,
        }
    }

    /// The dotted name of the library's class that it is an instance of. A class is known by its capital.
    pub fn library_class(self) -> Option<&'a str> {
        match self {
            Self::Object(class) => Some(class),
            Self::Made(_, Values(&[Self::Library(name), ..])) if last_name(name).starts_with(char::is_uppercase) => {
                Some(name)
            }
            _ => None,
        }
    }

    /// What made it, and from what.
    pub fn making(self) -> Option<(Self, Arguments<'a>)> {
        let Self::Made(_, Values([callee, arguments @ ..])) = self else { return None };
        Some((*callee, Arguments(arguments)))
    }

    /// The text, if all of it is known.
    pub fn literal(self) -> Option<&'a str> {
        match self {
            Self::Text(text) if !text.contains(forge_link::http::HOLES) => Some(text),
            _ => None,
        }
    }
}

impl<'a> Arguments<'a> {
    pub const NONE: Self = Self(&[]);

    /// The argument that is given at a place or under a name.
    pub fn get(self, place: usize, name: &str) -> Option<Value<'a>> {
        self.by_place().nth(place).or_else(|| self.named(name))
    }

    pub fn named(self, name: &str) -> Option<Value<'a>> {
        let find = |wanted: &str| {
            self.0.iter().find_map(|argument| match *argument {
                Value::Keyword(name, value) if name == wanted => Some(value.get()),
                _ => None,
            })
        };
        find(name).or_else(|| find(""))
    }

    pub fn by_place(self) -> impl Iterator<Item = Value<'a>> {
        self.0.iter().copied().take_while(|argument| !matches!(argument, Value::Keyword(..)))
    }

    pub fn at(self, place: usize) -> Value<'a> {
        self.by_place().nth(place).unwrap_or(Value::Unknown)
    }
}

impl Values<'_> {
    pub const EMPTY: Self = Self(&[]);

    fn address(self) -> *const () {
        if self.is_empty() { ptr::null() } else { self.0.as_ptr().cast() }
    }
}

impl<'a> One<'a> {
    pub fn get(self) -> Value<'a> {
        self.0[0]
    }
}

impl<'a> Deref for Values<'a> {
    type Target = [Value<'a>];

    fn deref(&self) -> &[Value<'a>] {
        self.0
    }
}

impl PartialEq for Values<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Values<'_> {}

impl Hash for Values<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

/// `c` for `a.b.c`.
pub fn last_name(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or(dotted)
}

/// `a` and `c` for `a.b.c`. A library offers most things under several paths, which agree in these.
pub fn ends(dotted: &str) -> (&str, &str) {
    (dotted.split('.').next().unwrap_or(dotted), last_name(dotted))
}
