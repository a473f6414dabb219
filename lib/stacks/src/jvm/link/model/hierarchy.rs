//! Supertypes, and which types fit which.

use super::*;
use crate::jvm::parse::java::Primitive;

/// Bounds the cost of a class, whatever its hierarchy.
pub const MOST_ANCESTORS: usize = 128;

#[derive(Clone, Copy)]
pub struct Ancestry<'a> {
    /// The class itself and all its supertypes, in terms of its own type variables. Classes come before
    /// interfaces, and each type before its own supertypes.
    pub known: &'a [(ClassId, &'a [Ty<'a>])],
    /// The supertypes that are known only by name, or not at all.
    pub foreign: &'a [Ty<'a>],
}

/// Whether one type can stand for another, as far as can be told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Fit {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl<'a> Model<'a> {
    #[inline]
    pub fn ancestry(&self, class: ClassId) -> Ancestry<'a> {
        *self[class].ancestry.get_or_init(|| self.on_behalf_of(class, || self.trace(class)))
    }

    /// The type of `this`.
    pub fn own_type(&self, class: ClassId) -> Ty<'a> {
        Ty::Class(class, self.ancestry(class).known[0].1)
    }

    /// The direct supertypes, with that which an enum or a record has unwritten.
    pub fn supertypes(&self, class: ClassId, arena: &Arena<'a>) -> SmallVec<[Ty<'a>; 4]> {
        match self.source_of(class) {
            None if self.is_library(class) => self.library.supertypes(class).into(),
            None => SmallVec::new(),
            Some((source, declared)) => {
                let known = &self.library.known;
                let implicit = match declared.kind {
                    ClassKind::Enum => Some(Ty::Class(known.enumeration, arena.alloc([Ty::raw(class)]))),
                    ClassKind::Record => Some(Ty::raw(known.record)),
                    ClassKind::Annotation => Some(Ty::raw(known.annotation)),
                    _ => None,
                };
                let written = declared.supertypes.of(&source.unit.type_uses).iter();
                implicit.into_iter().chain(written.map(|it| self.types(source)[it.0.index()])).collect()
            }
        }
    }

    pub fn superclass(&self, class: ClassId, arena: &Arena<'a>) -> Ty<'a> {
        let is_written = |(source, it): (&Source, &java::Class)| {
            it.supertypes.of(&source.unit.type_uses).first().is_some_and(|it| it.1 != java::Role::Implements)
        };
        match self.supertypes(class, arena).first() {
            Some(&first @ Ty::Class(parent, _)) if !self[parent].is_interface => first,
            Some(&first) if first.class().is_none() && self.source_of(class).is_some_and(is_written) => first,
            _ => Ty::OBJECT,
        }
    }

    fn trace(&self, class: ClassId) -> Ancestry<'a> {
        struct Walk<'a> {
            seen: SmallVec<[ClassId; 16]>,
            finished: SmallVec<[(ClassId, &'a [Ty<'a>]); 16]>,
            foreign: Vec<Ty<'a>>,
        }
        fn visit<'a>(model: &Model<'a>, walk: &mut Walk<'a>, ty: Ty<'a>, arena: &Arena<'a>) {
            let Ty::Class(class, arguments) = ty else {
                return walk.foreign.push(if matches!(ty, Ty::Foreign { .. }) { ty } else { Ty::Unknown });
            };
            if walk.seen.contains(&class) || walk.seen.len() == MOST_ANCESTORS {
                return;
            }
            walk.seen.push(class);
            for supertype in model.supertypes(class, arena).into_iter().rev() {
                visit(model, walk, supertype.substitute(model[class].variables, arguments, arena), arena);
            }
            walk.finished.push((class, arguments));
        }

        let arena = self.herd.get();
        let own = arena.alloc_slice_fill_iter(self[class].variables.iter().map(Ty::Variable));
        let mut walk = Walk { seen: SmallVec::new(), finished: SmallVec::new(), foreign: Vec::new() };
        visit(self, &mut walk, Ty::Class(class, own), &arena);
        walk.finished.reverse();
        if !walk.seen.contains(&ClassId::OBJECT) {
            walk.finished.push((ClassId::OBJECT, &[]));
        }
        // An interface sees Object's methods only after those that it and its supertypes declare.
        if !self[class].is_interface {
            walk.finished.sort_by_key(|&(ancestor, _)| self[ancestor].is_interface);
        }
        Ancestry { known: arena.alloc_slice_copy(&walk.finished), foreign: arena.alloc_slice_copy(&walk.foreign) }
    }

    #[inline]
    pub fn inherits(&self, class: ClassId, ancestor: ClassId) -> bool {
        class == ancestor || self.ancestry(class).known.iter().any(|&(it, _)| it == ancestor)
    }

    /// The type arguments that `ty` gives to one of its ancestors.
    pub fn arguments_as(&self, ty: Ty<'a>, ancestor: ClassId, arena: &Arena<'a>) -> Option<&'a [Ty<'a>]> {
        match ty {
            Ty::Class(class, arguments) if class == ancestor => Some(arguments),
            Ty::Class(class, arguments) => {
                let &(_, inherited) = self.ancestry(class).known.iter().find(|&&(it, _)| it == ancestor)?;
                Some(Ty::Class(ancestor, inherited).substitute(self[class].variables, arguments, arena).arguments())
            }
            Ty::Variable(variable) => {
                variable.bounds().iter().find_map(|bound| self.arguments_as(bound.bound(), ancestor, arena))
            }
            _ => None,
        }
    }

    pub fn boxed(&self, ty: Ty<'a>) -> Ty<'a> {
        if let Ty::Primitive(primitive) = ty { Ty::raw(self.library.known.boxes[primitive as usize].1) } else { ty }
    }

    pub fn unboxed(&self, ty: Ty<'a>) -> Option<Primitive> {
        match ty.bound() {
            Ty::Primitive(primitive) => Some(primitive),
            Ty::Class(class, _) => self.library.known.boxes.iter().find(|it| it.1 == class).map(|it| it.0),
            _ => None,
        }
    }

    /// Whether a value of one type can be passed as the other without boxing. The `open` variables are still to be
    /// inferred.  Type arguments are left aside.
    pub fn is_subtype(&self, ty: Ty<'a>, of: Ty<'a>, open: &[Variable<'a>]) -> Fit {
        match (ty, of) {
            (Ty::Primitive(a), Ty::Primitive(b)) => widens(a, b).into(),
            (Ty::Unknown | Ty::External, _) | (_, Ty::Unknown | Ty::External) => Fit::Maybe,
            (Ty::Primitive(_), _) | (_, Ty::Primitive(_)) => Fit::No,
            (Ty::Null | Ty::Free, _) | (_, Ty::Free | Ty::Wildcard | Ty::Class(ClassId::OBJECT, _)) => Fit::Yes,
            (_, Ty::Variable(variable)) if variable.place_in(open).is_some() => {
                variable.bounds().iter().map(|it| self.is_subtype(ty, it.bound(), open)).min().unwrap_or(Fit::Yes)
            }
            (Ty::Variable(a), Ty::Variable(b)) => {
                let is_b = |it: &Ty<'a>| matches!(it, Ty::Variable(it) if std::ptr::eq(*it, b));
                (std::ptr::eq(a, b) || a.bounds().iter().any(is_b)).into()
            }
            (Ty::Variable(variable), _) => {
                variable.bounds().iter().map(|it| self.is_subtype(it.bound(), of, open)).max().unwrap_or(Fit::No)
            }
            (Ty::Array(Ty::Primitive(a)), Ty::Array(Ty::Primitive(b))) => (a == b).into(),
            (Ty::Array(a), Ty::Array(b)) => self.is_subtype(*a, *b, open),
            (Ty::Array(_), Ty::Class(class, _)) => self.library.known.of_arrays.contains(&class).into(),
            (Ty::Class(class, _), Ty::Class(ancestor, _)) if self.inherits(class, ancestor) => Fit::Yes,
            (Ty::Class(class, _), _) => {
                let foreign = self.ancestry(class).foreign.iter().map(|&it| self.is_subtype(it, of, open));
                // Of the libraries, only the JDK is described with all its supertypes.
                let is_partial = |&(it, _): &(ClassId, _)| self.library.is_partial(it);
                let may_be_unlisted =
                    matches!(of, Ty::Foreign { .. }) && self.ancestry(class).known.iter().any(is_partial);
                foreign.max().unwrap_or(Fit::No).max(if may_be_unlisted { Fit::Maybe } else { Fit::No })
            }
            (Ty::Foreign { .. }, Ty::Foreign { .. }) => Fit::from(ty.has_same_erasure(of)).max(Fit::Maybe),
            (Ty::Foreign { .. }, Ty::Class(class, _)) if self.is_library(class) && !self[class].is_final => Fit::Maybe,
            _ => Fit::No,
        }
    }

    /// Whether the type arguments of `ty` rule out passing it as `to`.
    pub fn arguments_clash(&self, ty: Ty<'a>, to: Ty<'a>, arena: &Arena<'a>) -> bool {
        let Ty::Class(class, wanted @ [_, ..]) = to else { return false };
        let clashes = |(&given, &wanted): (&Ty<'a>, &Ty<'a>)| match (given, wanted) {
            // `? extends Object` is taken as `?`, so `Object` means exactly that.
            (Ty::Class(given, _), Ty::Class(ClassId::OBJECT, _)) => given != ClassId::OBJECT,
            (Ty::Class(..), Ty::Class(..)) => self.is_subtype(given, wanted, &[]) == Fit::No,
            _ => false,
        };
        self.arguments_as(ty, class, arena).is_some_and(|given| given.iter().zip(wanted).any(clashes))
    }

    /// Like [`Self::is_subtype`], with boxing and unboxing.
    pub fn is_convertible(&self, ty: Ty<'a>, to: Ty<'a>, open: &[Variable<'a>]) -> Fit {
        match (ty, to) {
            (Ty::Unknown | Ty::External, _) if matches!(to.bound(), Ty::Class(ClassId::OBJECT, _)) => Fit::Yes,
            (Ty::Free, _) => Fit::Yes,
            (_, Ty::Primitive(_)) => self.is_subtype(self.unboxed(ty).map_or(ty, Ty::Primitive), to, open),
            _ => self.is_subtype(self.boxed(ty), to, open),
        }
    }

    /// What two types have in common. A type that is known wins over one that is not.
    pub fn common(&self, a: Ty<'a>, b: Ty<'a>, arena: &Arena<'a>) -> Ty<'a> {
        self.common_within(Ty::DEEPEST, a, b, arena)
    }

    fn common_within(&self, depth: u32, a: Ty<'a>, b: Ty<'a>, arena: &Arena<'a>) -> Ty<'a> {
        match (a, b) {
            (Ty::Free | Ty::Null, other) | (other, Ty::Free | Ty::Null) => return other,
            (Ty::External, other) | (other, Ty::External) | (Ty::Unknown, other) | (other, Ty::Unknown) => {
                return other;
            }
            (Ty::Class(class, first), Ty::Class(other, second)) if class == other => {
                if first.is_empty() || first.len() != second.len() || depth == 0 {
                    return if first.is_empty() { b } else { a };
                }
                let both = first.iter().zip(second).map(|(&a, &b)| self.common_within(depth - 1, a, b, arena));
                return Ty::Class(class, arena.alloc_slice_copy(&both.collect::<SmallVec<[_; 4]>>()));
            }
            _ => {}
        }
        if self.is_subtype(b, a, &[]) == Fit::Yes {
            return a;
        } else if self.is_subtype(a, b, &[]) == Fit::Yes {
            return b;
        }
        let (a, b) = (self.boxed(a).bound(), self.boxed(b).bound());
        let (Some(first), Some(second)) = (a.class(), b.class()) else { return Ty::Unknown };
        let mut ancestors = self.ancestry(first).known.iter().map(|&(ancestor, _)| ancestor);
        match ancestors.find(|&it| it != ClassId::OBJECT && self.inherits(second, it)) {
            Some(shared) => Ty::Class(shared, self.arguments_as(a, shared, arena).unwrap_or_default()),
            None if self.ancestry(first).foreign.is_empty() => Ty::OBJECT,
            None => Ty::External,
        }
    }
}

fn widens(from: Primitive, to: Primitive) -> bool {
    from == to || from < to && to <= Primitive::Double && to != Primitive::Char
}
