//! Finds the field or method that `x.name` means, through pointers and embedded types. Start at [`Checker::member`].

use smallvec::{SmallVec, smallvec};

use super::{
    check::{Checker, Mode, Operand, Target},
    model::Source,
    types::{At, Bindings, Ty},
};
use crate::go::parse::{Member, Node};

const MOST_EMBEDDED: usize = 256;

/// Its target is missing if the member is a library's, or not known.
pub type Found<'a> = Operand<'a>;

/// The types at one depth of embedding, each with the name of the outermost field that leads to it.
type Level<'a> = SmallVec<[(Ty<'a>, &'a str); 4]>;

impl<'a> Checker<'_, 'a> {
    pub(super) fn select(&mut self, asker: &'a Source<'a>, base: Operand<'a>, name: &'a str) -> Operand<'a> {
        match base.mode {
            // It is a package whose name is not the one that its path suggests.
            Mode::Undeclared(package) if !package.starts_with(char::is_uppercase) => {
                Operand { mode: Mode::Type, ty: Ty::Library(self.arena.alloc((package, name)), false), target: None }
            }
            _ => self.member(asker, base.ty, name),
        }
    }

    pub fn member(&mut self, asker: &'a Source<'a>, ty: Ty<'a>, name: &'a str) -> Found<'a> {
        let Ty::Named(at, []) = ty.without_pointer() else { return self.search(asker, ty, name) };
        let key = (at.key(), asker.address(), name);
        if let Some(&known) = self.members.get(&key) {
            return known;
        }
        let found = self.search(asker, ty, name);
        self.members.insert(key, found);
        found
    }

    /// The shallowest member wins. The code compiles, so no other is as shallow.
    fn search(&mut self, asker: &'a Source<'a>, ty: Ty<'a>, name: &'a str) -> Found<'a> {
        let (mut level, mut count): (Level, usize) = (smallvec![(ty, "")], 0);
        // The first type whose members are not known, and whether that was at an earlier depth.
        let (mut opaque, mut may_be_hidden) = (None, false);
        while !level.is_empty() && count < MOST_EMBEDDED {
            count += level.len();
            for (ty, field) in std::mem::take(&mut level) {
                let embed = |ty, own| level.push((ty, if field.is_empty() { own } else { field }));
                match self.own_member(asker, ty.without_pointer(), name, embed) {
                    // What a stub has is a library's member all the same.
                    Ok(Some(found)) if found.target.is_some_and(|target| target.at.0.file.is_none()) => {
                        return Operand { mode: Mode::LibraryMember(self.arena.alloc((ty, field))), ..found };
                    }
                    Ok(Some(found)) if may_be_hidden => return self.doubted(found),
                    Ok(Some(found)) => return found,
                    Ok(None) => {}
                    Err(unknown) => opaque = opaque.or(Some((unknown, field))),
                }
            }
            may_be_hidden = opaque.is_some() && name.starts_with(char::is_uppercase);
        }
        match opaque {
            Some((Ty::Unknown, _)) | None => Operand::value(Ty::Unknown),
            Some(owner) => {
                Operand { mode: Mode::LibraryMember(self.arena.alloc(owner)), ty: owner.0.opaque_part(), target: None }
            }
        }
    }

    fn doubted(&self, found: Found<'a>) -> Found<'a> {
        let target =
            found.target.map(|target| &*self.arena.alloc(Target { doubt: Some("unknown-embedded"), ..*target }));
        Operand { target, ..Operand::value(Ty::Unknown) }
    }

    /// A member that the type itself declares. If it has none, `embed` is given each type that it embeds, with its name.
    /// Fails with the type whose members are not known.
    fn own_member(
        &mut self,
        asker: &'a Source<'a>,
        ty: Ty<'a>,
        name: &'a str,
        mut embed: impl FnMut(Ty<'a>, &'a str),
    ) -> Result<Option<Found<'a>>, Ty<'a>> {
        let mut ty = if let Ty::Parameter(at) = ty { self.constraint(at).without_pointer() } else { ty };
        if let Ty::Named(at, arguments) = ty {
            if let Node::Defined { name: receiver, .. } = at.node()
                && asker.can_see(name, at.0)
                && self.is_global(at)
                && let Some(method) = self.declared_beside(at.0, at.0.text(receiver), name)
            {
                return Ok(Some(Operand { ty: self.substitute(method.ty, self.bindings(at, arguments)), ..method }));
            }
            ty = self.underlying(ty);
            // A named pointer has the fields of what it points to.
            if let Ty::Pointer(inner) = ty {
                ty = self.underlying(*inner);
            }
        }
        let (at, bindings, members, is_interface) = match ty {
            Ty::Shape(at, bindings) if let Node::Struct(members) = at.node() => (at, bindings, members, false),
            Ty::Shape(at, bindings) if let Node::Interface(members, _) = at.node() => (at, bindings, members, true),
            Ty::Unknown | Ty::Foreign | Ty::Library(..) => return Err(ty),
            _ => return Ok(None),
        };
        let members = &at.0.unit[members];
        let is_it = |member: &&Member| at.0.text(member.name) == name && !(is_interface && member.is_embedded);
        if let Some(member) = members.iter().find(is_it).filter(|_| asker.can_see(name, at.0)) {
            return Ok(Some(self.found_member(at, bindings, member, is_interface)));
        }
        for member in members.iter().filter(|member| member.is_embedded) {
            embed(self.part(at.with(member.ty), bindings), at.0.text(member.name));
        }
        Ok(None)
    }

    pub fn found_member(
        &mut self,
        at: At<'a>,
        bindings: Bindings<'a>,
        member: &Member,
        is_function: bool,
    ) -> Found<'a> {
        let at = at.with(member.ty);
        let target =
            self.arena.alloc(Target { at, declaration: member.declaration, is_function, doubt: None, rivals: &[] });
        Operand { target: Some(target), ..Operand::value(self.part(at, bindings)) }
    }

    /// A type in a function has no methods, whatever one of its name at the top has.
    pub fn is_global(&self, defined: At<'a>) -> bool {
        let globals = &defined.0.unit.globals;
        globals.get(globals.partition_point(|global| global.node < defined.1)).is_some_and(|it| it.node == defined.1)
    }
}
