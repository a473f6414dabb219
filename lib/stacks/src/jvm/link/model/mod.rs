//! The classes of the repository and of the libraries that are known, with their members and relations.
//!
//! Everything is worked out when it is first asked for, and kept, so linking one file loads only the classes that it meets.
//! Those steps depend one way (members and ancestors on types, types on names), so a cycle in the source cannot make one
//! wait for itself.

mod classes;
mod hierarchy;
mod members;
mod names;
mod source;
mod types;

use std::{ops::Index, sync::OnceLock};

use bumpalo_herd::Herd;
use forge_link::{Key, Repository};
use forge_parse::{DeclarationId, Facts};
use forge_records::graph::{FileId, NodeId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::{classes::Classes, names::Imports};
pub use self::{
    classes::{Class, Origin},
    hierarchy::Fit,
    members::{CONSTRUCTOR, Candidate, Candidates, Field, Members, Method},
    source::Source,
    types::{Arena, ClassId, Ty, Variable},
};
use super::{library, lombok, offers};
use crate::jvm::{
    modules::{ModuleId, Modules},
    parse::java::{self, ClassIndex, ClassKind, Expression, ExpressionId, Modifiers, Unit},
};

pub struct Model<'a> {
    pub repository: &'a Repository<'a>,
    pub herd: &'a Herd,
    pub library: library::Library<'a>,
    library_classes: Classes<'a>,
    /// The library's top-level and member classes, under the keys that a file would offer them by.
    library_offers: FxHashMap<Key, ClassId>,
    /// For each file.
    sources: Vec<OnceLock<Box<Source<'a>>>>,
    modules: OnceLock<Modules<'a>>,
    /// For each file.
    module_ids: Vec<OnceLock<Option<ModuleId>>>,
}

impl<'a> Model<'a> {
    pub fn new(repository: &'a Repository<'a>, herd: &'a Herd) -> Self {
        let (library, described) = library::Library::load(&herd.get());
        let mut library_classes = Classes::default();
        for (index, class) in described.into_iter().enumerate() {
            library_classes.add(ClassId::of_library(index), class, true);
        }
        let mut library_offers = FxHashMap::default();
        library_classes.offer(&mut |key, index| {
            library_offers.insert(key, ClassId::of_library(index as usize));
        });
        let sources = (0..repository.file_count()).map(|_| OnceLock::new()).collect();
        let module_ids = vec![OnceLock::new(); repository.file_count()];
        Self {
            repository,
            herd,
            library,
            library_classes,
            library_offers,
            sources,
            modules: OnceLock::new(),
            module_ids,
        }
    }

    /// `file` must be a Java file.
    #[inline]
    pub fn source(&self, file: FileId) -> &Source<'a> {
        self.repository.touch(file);
        self.sources[file.index()]
            .get_or_init(|| Box::new(Source::new(file, self.repository.facts(file), &self.herd.get())))
    }

    #[inline]
    pub fn source_of(&self, class: ClassId) -> Option<(&Source<'a>, &'a java::Class)> {
        let source = self.source(class.file()?);
        Some((source, source.unit.classes.get(class.index())?))
    }

    #[inline]
    pub fn is_library(&self, class: ClassId) -> bool {
        class.file().is_none()
    }

    /// The classes that are declared with this one.
    #[inline]
    fn classes_beside(&self, class: ClassId) -> &Classes<'a> {
        class.file().map_or(&self.library_classes, |file| &self.source(file).classes)
    }

    /// Works out something that is kept of a class.
    fn on_behalf_of<T>(&self, class: ClassId, work: impl FnOnce() -> T) -> T {
        match class.file() {
            Some(file) => self.repository.on_behalf_of(file, work),
            None => work(),
        }
    }

    fn modules(&self) -> &Modules<'a> {
        self.modules.get_or_init(|| self.repository.prepare(|| Modules::new(self.repository)))
    }

    fn module_of(&self, file: FileId) -> Option<ModuleId> {
        *self.module_ids[file.index()].get_or_init(|| self.modules().module_of(self.repository.path(file)))
    }

    /// The node of a class or, for a generated builder, of what it builds.
    pub fn node(&self, class: ClassId) -> Option<NodeId> {
        if let Origin::Builder = self[class].origin {
            return self.node(self[class].outer?);
        }
        let (source, class) = self.source_of(class)?;
        Some(self.repository.node(source.file, class.declaration?))
    }

    pub fn share_module(&self, first: FileId, second: FileId) -> bool {
        self.module_of(first) == self.module_of(second)
    }

    /// Whether the module of the first file has that of the second on its class path.
    pub fn runs_with(&self, first: FileId, second: FileId) -> bool {
        let modules = self.module_of(first).zip(self.module_of(second));
        self.share_module(first, second)
            || modules.is_some_and(|(first, second)| self.modules().at_run_time(first).any(|it| it == second))
    }

    /// The class and those around it, innermost first.
    pub fn enclosing(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self[class].outer)
    }

    /// Whether a library that is given a value of this type could hand one of the repository's types back.
    pub fn carries(&self, ty: Ty<'a>) -> bool {
        ty.any(&mut |part| match part {
            Ty::Class(class, _) => !self.is_library(class),
            Ty::Foreign { carries, .. } => carries,
            other => matches!(other, Ty::Unknown | Ty::Variable(_)),
        })
    }

    /// Whether a call of this name could be of the repository's own code.
    pub fn declares_method(&self, name: &str) -> bool {
        self.repository.is_offered(offers::method(name))
    }
}

impl<'a> Index<ClassId> for Model<'a> {
    type Output = Class<'a>;

    #[inline]
    fn index(&self, id: ClassId) -> &Class<'a> {
        &self.classes_beside(id).all[id.index()]
    }
}
