//! The classes of the repository and of the libraries that are known, with their members and relations.
//!
//! [`Model::new`] indexes the classes and finds their direct supertypes. Everything else is worked out when it is
//! first asked for, and kept. Those steps depend one way (members and ancestors on types, types on names), so a
//! cycle in the source cannot make one wait for itself.

mod hierarchy;
mod members;
mod names;
mod types;

use std::{ops::Index, sync::OnceLock};

use bumpalo_herd::Herd;
use forge_link::Repository;
use forge_parse::{DeclarationId, Facts};
use forge_records::graph::{FileId, NodeId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::names::Imports;
pub use self::{
    hierarchy::Fit,
    members::{CONSTRUCTOR, Candidate, Candidates, Field, Members, Method},
    types::{Arena, ClassId, Ty, Variable},
};
use super::{library, lombok};
use crate::jvm::{
    modules::Modules,
    parse::java::{self, ClassIndex, ClassKind, Expression, ExpressionId, Modifiers, Unit},
};

pub struct Model<'a> {
    pub repository: &'a Repository<'a>,
    modules: &'a Modules<'a>,
    pub herd: &'a Herd,
    pub library: library::Library<'a>,
    /// The Java files, in the repository's order.
    pub sources: Vec<Source<'a>>,
    /// The library's classes come first.
    classes: Vec<Class<'a>>,
    package_numbers: FxHashMap<&'a str, usize>,
    /// The top-level classes of each package by name. Several modules may declare the same one.
    packages: Vec<FxHashMap<&'a str, SmallVec<[ClassId; 2]>>>,
    member_classes: FxHashMap<(ClassId, &'a str), ClassId>,
    member_class_names: FxHashSet<&'a str>,
    method_names: OnceLock<FxHashSet<&'a str>>,
}

pub struct Source<'a> {
    pub file: FileId,
    pub facts: &'a Facts,
    pub unit: &'a Unit,
    first_class: u32,
    package: usize,
    variables: &'a [Variable<'a>],
    pub imports: Imports<'a>,
    types: OnceLock<&'a [Ty<'a>]>,
}

pub struct Class<'a> {
    /// The simple name, which is empty for an anonymous class.
    pub name: &'a str,
    pub package: &'a str,
    pub outer: Option<ClassId>,
    pub origin: Origin<'a>,
    pub is_interface: bool,
    pub is_final: bool,
    pub variables: &'a [Variable<'a>],
    /// The direct supertypes that are known as classes.
    parents: SmallVec<[ClassId; 4]>,
    ancestry: OnceLock<hierarchy::Ancestry<'a>>,
    members: OnceLock<Members<'a>>,
    function: OnceLock<Option<Candidate<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// With its place in [`Model::sources`].
    Source(usize, &'a java::Class),
    /// The builder that Lombok generates for the class around it.
    Builder,
    Library,
}

impl<'a> Class<'a> {
    pub fn new(name: &'a str, package: &'a str, outer: Option<ClassId>, origin: Origin<'a>) -> Self {
        let (is_interface, is_final, variables, parents, ancestry, members, function) = Default::default();
        Self { name, package, outer, origin, is_interface, is_final, variables, parents, ancestry, members, function }
    }
}

impl<'a> Source<'a> {
    #[inline]
    pub fn class(&self, index: ClassIndex) -> ClassId {
        ClassId(self.first_class + index.0)
    }

    pub fn classes(&self) -> impl Iterator<Item = (ClassId, &'a java::Class)> + use<'a> {
        (self.first_class..).map(ClassId).zip(&self.unit.classes)
    }

    #[inline]
    pub fn text(&self, text: forge_parse::Str) -> &'a str {
        &self.facts[text]
    }

    /// The text of a dotted name.
    pub fn dotted(&self, mut id: ExpressionId) -> Option<String> {
        const MOST_PARTS: usize = 32;
        let mut parts = Vec::new();
        while let (Expression::Select(holder, name, _), true) = (self.unit[id], parts.len() < MOST_PARTS) {
            parts.push(self.text(name));
            id = holder;
        }
        let Expression::Name(first, _) = self.unit[id] else { return None };
        parts.push(self.text(first));
        parts.reverse();
        Some(parts.join("."))
    }

    pub fn name_of(&self, declaration: DeclarationId) -> &'a str {
        self.text(self.facts[declaration].name)
    }
}

impl<'a> Model<'a> {
    pub fn new(repository: &'a Repository<'a>, modules: &'a Modules<'a>, herd: &'a Herd, files: &[FileId]) -> Self {
        let arena = herd.get();
        let (library, classes) = library::Library::load(&arena);
        let mut model = Self {
            repository,
            modules,
            herd,
            library,
            sources: Vec::with_capacity(files.len()),
            classes: Vec::with_capacity(classes.len() + files.len() * 2),
            package_numbers: FxHashMap::default(),
            packages: Vec::new(),
            member_classes: FxHashMap::default(),
            member_class_names: FxHashSet::default(),
            method_names: OnceLock::new(),
        };
        for (mut class, id) in classes.into_iter().zip((0..).map(ClassId)) {
            class.parents = model.library.supertypes(id).iter().filter_map(|it| it.class()).collect();
            model.add_class(class, true);
        }
        files.iter().for_each(|&file| model.add_source(file, &arena));

        let imports: Vec<Imports> = model.sources.par_iter().map(|source| model.read_imports(source)).collect();
        model.sources.iter_mut().zip(imports).for_each(|(source, imports)| source.imports = imports);
        model.find_parents();
        model
    }

    fn add_source(&mut self, file: FileId, arena: &Arena<'a>) {
        let facts = self.repository.facts(file);
        let Some(unit) = facts.body::<Unit>() else { return };
        let package = &facts[unit.package];
        let source = Source {
            file,
            facts,
            unit,
            first_class: self.classes.len() as u32,
            package: self.package_number(package),
            variables: Variable::several(unit.type_variables.len(), arena),
            imports: Imports::default(),
            types: OnceLock::new(),
        };
        for class in &unit.classes {
            let (outer, origin) = (class.outer.map(|it| source.class(it)), Origin::Source(self.sources.len(), class));
            let row = Class {
                is_interface: matches!(class.kind, ClassKind::Interface | ClassKind::Annotation),
                is_final: class.modifiers.has(Modifiers::FINAL)
                    || matches!(class.kind, ClassKind::Record | ClassKind::Enum),
                variables: class.type_variables.of(source.variables),
                ..Class::new(&facts[class.name], package, outer, origin)
            };
            self.add_class(row, !class.modifiers.has(Modifiers::LOCAL));
        }
        for (id, class) in source.classes() {
            if let Some(name) =
                lombok::builder_name(&source, class, arena).filter(|it| self.own_member(id, it).is_none())
            {
                self.add_class(Class::new(name, package, Some(id), Origin::Builder), true);
            }
        }
        self.sources.push(source);
    }

    fn add_class(&mut self, class: Class<'a>, is_member: bool) {
        let id = ClassId(self.classes.len() as u32);
        match class.outer {
            _ if !is_member => {}
            Some(outer) => {
                self.member_classes.entry((outer, class.name)).or_insert(id);
                self.member_class_names.insert(class.name);
            }
            None => {
                let package = self.package_number(class.package);
                self.packages[package].entry(class.name).or_default().push(id);
            }
        }
        self.classes.push(class);
    }

    fn package_number(&mut self, name: &'a str) -> usize {
        *self.package_numbers.entry(name).or_insert_with(|| {
            self.packages.push(FxHashMap::default());
            self.packages.len() - 1
        })
    }

    /// A supertype's name may itself be inherited, by a class around it. So each round sees what the last found.
    fn find_parents(&mut self) {
        const MOST_ROUNDS: usize = 4;
        let mut waiting: Vec<ClassId> = self.sources.iter().flat_map(Source::classes).map(|(id, _)| id).collect();
        for _ in 0..MOST_ROUNDS {
            let parents = |&id: &ClassId| {
                let Some((source, class)) = self.source_of(id) else { return Default::default() };
                let (mut parents, mut is_settled) = (SmallVec::new(), true);
                for supertype in class.supertypes.of(&source.unit.type_uses) {
                    let (parent, may_be_inherited) = self.supertype(source, supertype.0);
                    parents.extend(parent);
                    is_settled &= !may_be_inherited;
                }
                (parents, is_settled)
            };
            let found: Vec<(SmallVec<[ClassId; 4]>, bool)> =
                waiting.par_iter().with_min_len(256).map(parents).collect();
            let (mut found, mut has_changed) = (found.into_iter(), false);
            waiting.retain(|id| {
                let (parents, is_settled) = found.next().unwrap_or_default();
                has_changed |= self.classes[id.index()].parents != parents;
                self.classes[id.index()].parents = parents;
                !is_settled
            });
            if !has_changed {
                break;
            }
        }
    }

    pub fn source(&self, file: FileId) -> Option<&Source<'a>> {
        self.sources.binary_search_by_key(&file, |source| source.file).ok().map(|index| &self.sources[index])
    }

    #[inline]
    pub fn source_of(&self, class: ClassId) -> Option<(&Source<'a>, &'a java::Class)> {
        if let Origin::Source(source, class) = self[class].origin { Some((&self.sources[source], class)) } else { None }
    }

    #[inline]
    pub fn is_library(&self, class: ClassId) -> bool {
        class.index() < self.library.len()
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
        self.modules.module_of(first) == self.modules.module_of(second)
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
        let names = self.method_names.get_or_init(|| {
            let names = |source: &Source<'a>| {
                let facts = source.facts;
                source.unit.methods.iter().map(move |method| &facts[facts[method.declaration].name])
            };
            self.sources.iter().flat_map(names).collect()
        });
        names.contains(name)
    }
}

impl<'a> Index<ClassId> for Model<'a> {
    type Output = Class<'a>;

    #[inline]
    fn index(&self, id: ClassId) -> &Class<'a> {
        &self.classes[id.index()]
    }
}
