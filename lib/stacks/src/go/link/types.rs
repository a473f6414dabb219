//! Types, and what can be done with them apart from code: looking through names, putting arguments in the place of
//! parameters, and comparing.

use smallvec::SmallVec;

use super::{
    check::Checker,
    model::{Source, without_version},
};
use crate::go::parse::{Id, List, Node};

/// A node of some file.
#[derive(Clone, Copy)]
pub struct At<'a>(pub &'a Source<'a>, pub Id);

#[derive(Clone, Copy)]
pub enum Ty<'a> {
    /// It may be any type, the repository's own too.
    Unknown,
    /// It is not known, but is none of the repository's.
    Foreign,
    /// A predeclared one by its name. That of an untyped constant is empty.
    Basic(&'a str),
    /// A library's, by its import path and name. `true` if it has type arguments, which may be the repository's.
    Library(&'a (&'a str, &'a str), bool),
    /// A [`Node::Defined`], with its type arguments.
    Named(At<'a>, &'a [Ty<'a>]),
    Parameter(At<'a>),
    Pointer(&'a Ty<'a>),
    List(&'a Ty<'a>),
    Channel(&'a Ty<'a>),
    Map(&'a [Ty<'a>; 2]),
    Tuple(&'a [Ty<'a>]),
    /// A struct, an interface or a signature as it is written. Its parts are typed when they are asked for.
    Shape(At<'a>, Bindings<'a>),
}

/// Type parameters, each with its argument.
pub type Bindings<'a> = &'a [(At<'a>, Ty<'a>)];

/// Type parameters whose arguments are being found.
pub type Inference<'a> = SmallVec<[(At<'a>, Option<Ty<'a>>); 4]>;

pub type Types<'a> = SmallVec<[Ty<'a>; 4]>;

/// How many names may lead from one to the next.
const LONGEST_CHAIN: usize = 16;

impl<'a> At<'a> {
    pub fn node(self) -> Node {
        self.0.unit[self.1]
    }

    pub fn with(self, id: Id) -> Self {
        Self(self.0, id)
    }

    pub fn list(self, list: List) -> impl ExactSizeIterator<Item = At<'a>> + use<'a> {
        self.0.unit[list].iter().map(move |&id| self.with(id))
    }

    pub fn key(self) -> (usize, Id) {
        (self.0.address(), self.1)
    }
}

impl PartialEq for At<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<'a> Ty<'a> {
    pub const UNTYPED: Self = Self::Basic("");

    pub fn without_pointer(self) -> Self {
        if let Self::Pointer(inner) = self { *inner } else { self }
    }

    /// The type of a part of a value of this type, where nothing says more.
    pub fn opaque_part(self) -> Self {
        if self.may_hold_own() { Self::Unknown } else { Self::Foreign }
    }

    /// Whether one of the repository's types may be a part of it.
    pub fn may_hold_own(mut self) -> bool {
        while let Self::Pointer(inner) | Self::List(inner) | Self::Channel(inner) = self {
            self = *inner;
        }
        !matches!(self, Self::Foreign | Self::Basic(_) | Self::Library(_, false))
    }

    /// The import path, without a version, and the name of a library's type or of what points to one.
    pub fn library_name(self) -> Option<(&'a str, &'a str)> {
        match self.without_pointer() {
            Self::Library(&(path, name), _) => Some((without_version(path), name)),
            Self::Named(at @ At(source, _), _) if let (None, Node::Defined { name, .. }) = (source.file, at.node()) => {
                Some((source.path, source.text(name)))
            }
            _ => None,
        }
    }
}

impl<'a> Checker<'_, 'a> {
    /// The type that a name stands for. For a type parameter, that is the one type which its constraint allows.
    pub fn underlying(&mut self, mut ty: Ty<'a>) -> Ty<'a> {
        for _ in 0..LONGEST_CHAIN {
            ty = match ty {
                Ty::Named(at, arguments) => {
                    let Node::Defined { ty, .. } = at.node() else { return Ty::Unknown };
                    let bindings = self.bindings(at, arguments);
                    self.part(at.with(ty), bindings)
                }
                Ty::Parameter(at) => {
                    let constraint = self.constraint(at);
                    self.sole_embedded(constraint).unwrap_or(constraint)
                }
                _ => return ty,
            };
        }
        Ty::Unknown
    }

    pub fn constraint(&mut self, parameter: At<'a>) -> Ty<'a> {
        if let Node::Parameter(constraint) = parameter.node() {
            self.ty(parameter.with(constraint))
        } else {
            Ty::Unknown
        }
    }

    /// The `*T` of `interface { *T; Close() }`.
    fn sole_embedded(&mut self, constraint: Ty<'a>) -> Option<Ty<'a>> {
        let constraint = if let Ty::Named(..) = constraint {
            self.nested(Ty::Unknown, |it| it.underlying(constraint))
        } else {
            constraint
        };
        let Ty::Shape(at, bindings) = constraint else { return None };
        let Node::Interface(members, _) = at.node() else { return None };
        let embedded = at.0.unit[members].iter().filter(|member| member.is_embedded);
        embedded
            .map(|member| self.part(at.with(member.ty), bindings))
            .find(|ty| !matches!(ty, Ty::Named(..) | Ty::Library(..) | Ty::Basic(_)))
    }

    /// Pairs the parameters of a [`Node::Defined`] with arguments.
    pub fn bindings(&self, defined: At<'a>, arguments: &[Ty<'a>]) -> Bindings<'a> {
        match defined.node() {
            Node::Defined { parameters, .. } if !arguments.is_empty() => {
                self.arena.alloc_slice_fill_iter(defined.list(parameters).zip(arguments.iter().copied()))
            }
            _ => &[],
        }
    }

    /// The type of a node that is part of something generic.
    pub fn part(&mut self, at: At<'a>, bindings: Bindings<'a>) -> Ty<'a> {
        let ty = self.ty(at);
        self.substitute(ty, bindings)
    }

    pub fn parts(&mut self, at: At<'a>, list: List, bindings: Bindings<'a>) -> Types<'a> {
        at.list(list).map(|part| self.part(part, bindings)).collect()
    }

    pub fn substitute(&mut self, ty: Ty<'a>, bindings: Bindings<'a>) -> Ty<'a> {
        if bindings.is_empty() {
            return ty;
        }
        let arena = self.arena;
        self.nested(Ty::Unknown, |checker| {
            let mut each = |types: &[Ty<'a>]| -> &'a [Ty<'a>] {
                let types: Types = types.iter().map(|&ty| checker.substitute(ty, bindings)).collect();
                arena.alloc_slice_copy(&types)
            };
            match ty {
                Ty::Unknown | Ty::Foreign | Ty::Basic(_) | Ty::Library(..) => ty,
                Ty::Parameter(at) => bindings.iter().find(|bound| bound.0 == at).map_or(ty, |bound| bound.1),
                Ty::Named(at, arguments) => Ty::Named(at, each(arguments)),
                Ty::Pointer(inner) => Ty::Pointer(&each(&[*inner])[0]),
                Ty::List(inner) => Ty::List(&each(&[*inner])[0]),
                Ty::Channel(inner) => Ty::Channel(&each(&[*inner])[0]),
                Ty::Map(pair) => each(pair).try_into().map_or(Ty::Unknown, Ty::Map),
                Ty::Tuple(types) => Ty::Tuple(each(types)),
                Ty::Shape(at, own) => {
                    let mut all: Vec<_> = own.iter().map(|&(parameter, ty)| (parameter, each(&[ty])[0])).collect();
                    all.extend(bindings.iter().filter(|new| own.iter().all(|old| old.0 != new.0)));
                    Ty::Shape(at, arena.alloc_slice_copy(&all))
                }
            }
        })
    }

    /// Whether two types are known to be the same, once the parameters of `inference` in the first are given what stands in
    /// their place in the second. It goes on after a difference, to find all that it can.
    pub fn unify(&mut self, pattern: Ty<'a>, ty: Ty<'a>, inference: &mut Inference<'a>) -> bool {
        self.nested(false, |checker| match (pattern, ty) {
            (_, Ty::Unknown | Ty::Basic("")) => false,
            (Ty::Parameter(at), _) if let Some(index) = inference.iter().position(|open| open.0 == at) => {
                match inference[index].1 {
                    Some(found) => checker.unify(found, ty, &mut Inference::new()),
                    None => inference[index].1.replace(ty).is_none(),
                }
            }
            (Ty::Parameter(one), Ty::Parameter(other)) => one == other,
            (Ty::Basic(one), Ty::Basic(other)) => one == other,
            (Ty::Library(one, _), Ty::Library(other, _)) => one == other,
            (Ty::Named(one, these), Ty::Named(other, those)) => {
                one == other && checker.unify_all(these, those, inference)
            }
            (Ty::Pointer(one), Ty::Pointer(other))
            | (Ty::List(one), Ty::List(other))
            | (Ty::Channel(one), Ty::Channel(other)) => checker.unify(*one, *other, inference),
            (Ty::Map(these), Ty::Map(those)) => checker.unify_all(these, those, inference),
            (Ty::Shape(one, these), Ty::Shape(other, those)) => {
                checker.unify_shapes((one, these), (other, those), inference)
            }
            _ => false,
        })
    }

    fn unify_all(&mut self, patterns: &[Ty<'a>], types: &[Ty<'a>], inference: &mut Inference<'a>) -> bool {
        let mut is_same = patterns.len() == types.len();
        for (&pattern, &ty) in patterns.iter().zip(types) {
            is_same &= self.unify(pattern, ty, inference);
        }
        is_same
    }

    fn unify_shapes(
        &mut self,
        (one, these): (At<'a>, Bindings<'a>),
        (other, those): (At<'a>, Bindings<'a>),
        inference: &mut Inference<'a>,
    ) -> bool {
        if let (Some(own), Some(others)) = (one.0.unit.signature(one.1), other.0.unit.signature(other.1)) {
            let mut is_same = own.is_variadic == others.is_variadic;
            for (own, others) in [(own.parameters, others.parameters), (own.results, others.results)] {
                if own.1 != others.1 {
                    return false;
                }
                let (patterns, types) = (self.parts(one, own, these), self.parts(other, others, those));
                is_same &= self.unify_all(&patterns, &types, inference);
            }
            return is_same;
        }
        let ((Node::Struct(own), Node::Struct(others)) | (Node::Interface(own, _), Node::Interface(others, _))) =
            (one.node(), other.node())
        else {
            return false;
        };
        own.1 == others.1
            && one.0.unit[own].iter().zip(&other.0.unit[others]).all(|(own, others)| {
                let (pattern, ty) = (self.part(one.with(own.ty), these), self.part(other.with(others.ty), those));
                one.0.text(own.name) == other.0.text(others.name) && self.unify(pattern, ty, inference)
            })
    }
}
