//! Types as the linker sees them. They are small and `Copy`; their parts live in an arena that all threads share.

use std::{ptr, sync::OnceLock};

use forge_records::graph::FileId;
use smallvec::SmallVec;

use crate::jvm::parse::java::Primitive;

pub type Arena<'a> = bumpalo_herd::Member<'a>;

/// A class by its file and its place there. Each takes 24 bits, so that a [`Ty`] fits in three words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId([u16; 3]);

#[derive(Clone, Copy)]
pub enum Ty<'a> {
    /// Could not be worked out, and may be one of the repository's classes.
    Unknown,
    /// Came out of a library that was given none of the repository's types.
    External,
    /// Nothing constrains it yet, as with the `T` of `Mono.empty()`.
    Free,
    Null,
    Primitive(Primitive),
    /// A raw type has no arguments.
    Class(ClassId, &'a [Ty<'a>]),
    /// A library's class that is known only by name, which is qualified if the source says how. It `carries` the
    /// repository's types if its arguments have any.
    Foreign {
        name: &'a str,
        carries: bool,
    },
    Array(&'a Ty<'a>),
    Variable(&'a Variable<'a>),
    /// `?`. A `? extends T` is taken as `T`.
    Wildcard,
    /// `? super T`.
    Super(&'a Ty<'a>),
}

/// A type variable, which is identified by its address. The bounds are set later, since they may name it.
#[derive(Default)]
pub struct Variable<'a>(pub OnceLock<&'a [Ty<'a>]>);

impl<'a> Variable<'a> {
    pub fn several(count: usize, arena: &Arena<'a>) -> &'a [Self] {
        arena.alloc_slice_fill_default(count)
    }

    pub fn bounds(&self) -> &'a [Ty<'a>] {
        self.0.get().copied().unwrap_or_default()
    }

    #[inline]
    pub fn place_in(&self, variables: &[Self]) -> Option<usize> {
        variables.iter().position(|variable| ptr::eq(variable, self))
    }
}

impl<'a> Ty<'a> {
    /// Java forbids a cycle of bounds, but broken code may have one.
    const LONGEST_CHAIN_OF_BOUNDS: usize = 8;
    /// Chains can make types grow without end. What lies deeper than this is not looked at.
    pub const DEEPEST: u32 = 6;
    pub const OBJECT: Self = Self::Class(ClassId::OBJECT, &[]);

    pub fn raw(class: ClassId) -> Self {
        Self::Class(class, &[])
    }

    pub fn class(self) -> Option<ClassId> {
        if let Self::Class(class, _) = self { Some(class) } else { None }
    }

    pub fn arguments(self) -> &'a [Self] {
        if let Self::Class(_, arguments) = self { arguments } else { &[] }
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Unknown | Self::External)
    }

    /// Follows type variables to their first bound.
    pub fn bound(mut self) -> Self {
        for _ in 0..Self::LONGEST_CHAIN_OF_BOUNDS {
            self = match self {
                Self::Variable(variable) => variable.bounds().first().copied().unwrap_or(Self::OBJECT),
                Self::Super(inner) => *inner,
                Self::Wildcard => Self::OBJECT,
                other => return other,
            };
        }
        Self::Unknown
    }

    pub fn erasure(self) -> Self {
        match self.bound() {
            Self::Class(class, _) => Self::raw(class),
            other => other,
        }
    }

    pub fn element(self) -> Option<Self> {
        if let Self::Array(element) = self { Some(*element) } else { None }
    }

    pub fn has_same_erasure(self, other: Self) -> bool {
        match (self.bound(), other.bound()) {
            (Self::Class(a, _), Self::Class(b, _)) => a == b,
            (Self::Primitive(a), Self::Primitive(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a.has_same_erasure(*b),
            (Self::Foreign { name: a, .. }, Self::Foreign { name: b, .. }) => {
                // A name that came through a wildcard import lacks its package.
                let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
                long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }
            _ => false,
        }
    }

    /// Whether `test` holds for the type or a part of it.
    pub fn any(self, test: &mut impl FnMut(Self) -> bool) -> bool {
        self.any_within(Self::DEEPEST, test)
    }

    fn any_within(self, depth: u32, test: &mut impl FnMut(Self) -> bool) -> bool {
        test(self)
            || depth > 0
                && match self {
                    Self::Class(_, arguments) => arguments.iter().any(|it| it.any_within(depth - 1, test)),
                    Self::Array(inner) | Self::Super(inner) => inner.any_within(depth - 1, test),
                    _ => false,
                }
    }

    /// Replaces the variables for which `value` gives a type. Nothing is allocated if there is none.
    #[inline]
    pub fn replace(self, arena: &Arena<'a>, value: &impl Fn(&'a Variable<'a>) -> Option<Self>) -> Self {
        self.replaced(Self::DEEPEST, arena, value).unwrap_or(self)
    }

    fn replaced(
        self,
        depth: u32,
        arena: &Arena<'a>,
        value: &impl Fn(&'a Variable<'a>) -> Option<Self>,
    ) -> Option<Self> {
        match self {
            Self::Variable(variable) => value(variable),
            Self::Class(_, []) => None,
            Self::Class(..) | Self::Array(_) | Self::Super(_) if depth == 0 => Some(Self::Unknown),
            Self::Class(class, arguments) => {
                let mut changed: Option<SmallVec<[Self; 4]>> = None;
                for (index, argument) in arguments.iter().enumerate() {
                    if let Some(argument) = argument.replaced(depth - 1, arena, value) {
                        changed.get_or_insert_with(|| SmallVec::from_slice(arguments))[index] = argument;
                    }
                }
                changed.map(|arguments| Self::Class(class, arena.alloc_slice_copy(&arguments)))
            }
            Self::Array(inner) => Some(Self::Array(arena.alloc(inner.replaced(depth - 1, arena, value)?))),
            Self::Super(inner) => Some(Self::Super(arena.alloc(inner.replaced(depth - 1, arena, value)?))),
            _ => None,
        }
    }

    /// Puts a class's type arguments in place of its variables.
    #[inline]
    pub fn substitute(self, variables: &[Variable<'a>], arguments: &[Self], arena: &Arena<'a>) -> Self {
        if variables.is_empty() {
            return self;
        }
        self.replace(arena, &|variable| {
            Some(match arguments.get(variable.place_in(variables)?) {
                Some(Self::Super(inner)) => **inner,
                None | Some(Self::Wildcard) => Self::Variable(variable).erasure(),
                Some(&argument) => argument,
            })
        })
    }
}

impl ClassId {
    /// The first class of the library.
    pub const OBJECT: Self = Self::of_library(0);

    pub const fn of_library(index: usize) -> Self {
        Self::from_bits(index as u64)
    }

    #[inline]
    pub fn in_file(file: FileId, index: usize) -> Self {
        Self::from_bits((u64::from(file.0) + 1) << 24 | index as u64)
    }

    /// `None` for a library's class.
    #[inline]
    pub fn file(self) -> Option<FileId> {
        ((self.bits() >> 24) as u32).checked_sub(1).map(FileId)
    }

    /// Its place among the classes of its file, or of the library.
    #[inline]
    pub fn index(self) -> usize {
        self.bits() as usize & 0xff_ffff
    }

    #[inline]
    const fn from_bits(bits: u64) -> Self {
        Self([bits as u16, (bits >> 16) as u16, (bits >> 32) as u16])
    }

    #[inline]
    fn bits(self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1]) << 16 | u64::from(self.0[2]) << 32
    }
}
