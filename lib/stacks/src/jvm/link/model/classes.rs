//! A class, and the classes of one file or of the library.

use super::*;

pub struct Class<'a> {
    /// The simple name, which is empty for an anonymous class.
    pub name: &'a str,
    pub package: &'a str,
    pub outer: Option<ClassId>,
    pub origin: Origin,
    pub is_interface: bool,
    pub is_final: bool,
    pub variables: &'a [Variable<'a>],
    pub(super) parents: names::Parents,
    pub(super) ancestry: OnceLock<hierarchy::Ancestry<'a>>,
    pub(super) members: OnceLock<Members<'a>>,
    pub(super) function: OnceLock<Option<Candidate<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Source,
    /// The builder that Lombok generates for the class around it.
    Builder,
    Library,
}

impl<'a> Class<'a> {
    pub fn new(name: &'a str, package: &'a str, outer: Option<ClassId>, origin: Origin) -> Self {
        let (is_interface, is_final, variables, parents, ancestry, members, function) = Default::default();
        Self { name, package, outer, origin, is_interface, is_final, variables, parents, ancestry, members, function }
    }
}

#[derive(Default)]
pub struct Classes<'a> {
    pub(super) all: Vec<Class<'a>>,
    members: FxHashMap<(usize, &'a str), ClassId>,
    top_level: Vec<usize>,
}

impl<'a> Classes<'a> {
    /// A local or anonymous class is no member, of its package or of the class around it.
    pub(super) fn add(&mut self, id: ClassId, class: Class<'a>, is_member: bool) {
        match class.outer {
            _ if !is_member => {}
            Some(outer) => {
                self.members.entry((outer.index(), class.name)).or_insert(id);
            }
            None => self.top_level.push(id.index()),
        }
        self.all.push(class);
    }

    pub(super) fn member(&self, outer: ClassId, name: &str) -> Option<ClassId> {
        self.members.get(&(outer.index(), name)).copied()
    }

    pub fn offer(&self, offer: &mut dyn FnMut(Key, u32)) {
        for &index in &self.top_level {
            offer(offers::package(self.all[index].package).key(self.all[index].name), index as u32);
        }
        for &(_, name) in self.members.keys() {
            offer(offers::member_class(name), 0);
        }
    }
}
