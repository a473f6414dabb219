//! The files of a repository as packages. Start at [`Model::source`].

use std::{ptr, sync::OnceLock};

use forge_link::{Key, Repository};
use forge_parse::{DeclarationId, Facts, Str};
use forge_records::{
    graph::{FileId, NodeId},
    paths,
};
use smallvec::SmallVec;

use super::{library, offers};
use crate::go::{
    constraints::Constraint,
    is_test_file,
    modules::Modules,
    parse::{Global, Unit},
};

pub type Arena<'a> = bumpalo_herd::Member<'a>;

/// It keeps nothing for several files but their sources. All else is worked out anew for each file that is linked.
pub struct Model<'a> {
    pub repository: &'a Repository<'a>,
    pub modules: Modules<'a>,
    sources: Vec<OnceLock<&'a Source<'a>>>,
    stubs: Vec<OnceLock<&'a Source<'a>>>,
}

/// A file of the repository, or the stub of a standard package. There is one of each, so its address tells it from others.
pub struct Source<'a> {
    /// `None` for a stub.
    pub file: Option<FileId>,
    /// Of a stub, the import path.
    pub path: &'a str,
    pub facts: &'a Facts,
    pub unit: &'a Unit,
    /// One for each of the unit's.
    pub imports: &'a [Imported<'a>],
}

pub struct Imported<'a> {
    /// What the file calls it. For a library that is a guess, unless the import says it.
    pub name: &'a str,
    pub path: &'a str,
    pub package: Package<'a>,
}

#[derive(Clone, Copy)]
pub enum Package<'a> {
    /// `lead` is the file that stands for it.
    Own {
        name: &'a str,
        directory: &'a str,
        lead: FileId,
    },
    /// By its place in the library.
    Stub(usize),
    Library,
}

/// The declarations of one name. There are several if they are for different builds.
pub type Globals<'a> = SmallVec<[(&'a Source<'a>, &'a Global); 2]>;

impl<'a> Model<'a> {
    pub fn new(repository: &'a Repository<'a>, modules: Modules<'a>) -> Self {
        let cells = |count| std::iter::repeat_with(OnceLock::new).take(count).collect();
        Self { repository, modules, sources: cells(repository.file_count()), stubs: cells(library::count()) }
    }

    pub fn source(&self, file: FileId, arena: &Arena<'a>) -> &'a Source<'a> {
        let repository = self.repository;
        repository.touch(file);
        let make = || self.new_source(Some(file), repository.path(file), repository.facts(file), arena);
        self.sources[file.index()].get_or_init(|| repository.on_behalf_of(file, make))
    }

    pub fn stub(&self, index: usize, arena: &Arena<'a>) -> &'a Source<'a> {
        let (path, facts) = library::stub(index);
        self.stubs[index].get_or_init(|| self.new_source(None, path, facts, arena))
    }

    /// What a package declares under a key. Those of its tests count only `with_tests`.
    pub fn globals(&self, key: Key, directory: &str, with_tests: bool, arena: &Arena<'a>) -> Globals<'a> {
        let mut found = Globals::new();
        for offer in self.repository.offers(key) {
            let path = self.repository.path(offer.file);
            if path.starts_with(directory) && paths::parent(path) == directory && (with_tests || !is_test_file(path)) {
                let source = self.source(offer.file, arena);
                found.extend(source.unit.globals.get(offer.place as usize).map(|global| (source, global)));
            }
        }
        found
    }

    pub fn node(&self, source: &Source, declaration: Option<DeclarationId>) -> Option<NodeId> {
        Some(self.repository.node(source.file?, declaration?))
    }

    fn new_source(&self, file: Option<FileId>, path: &'a str, facts: &'a Facts, arena: &Arena<'a>) -> &'a Source<'a> {
        let unit: &Unit = facts.body().expect("only Go files are asked for");
        let module = self.modules.owner(path);
        let imports = arena.alloc_slice_fill_iter(unit.imports.iter().map(|import| {
            let path = &facts[import.path];
            let directory = file.and_then(|_| self.modules.directory_of(path, module));
            let package = directory.and_then(|directory| self.package_in(&directory, usual_name(path)));
            let package = package.or_else(|| library::find(path).map(Package::Stub)).unwrap_or(Package::Library);
            let name = match package {
                _ if import.name != Str::EMPTY => &facts[import.name],
                Package::Own { name, .. } => name,
                _ => usual_name(path),
            };
            Imported { name, path, package }
        }));
        arena.alloc(Source { file, path, facts, unit, imports })
    }

    /// The package that others can import from a directory. It most often has the `likely` name.
    fn package_in(&self, directory: &str, likely: &'a str) -> Option<Package<'a>> {
        let repository = self.repository;
        let is_member = |&file: &FileId| {
            let path = repository.path(file);
            path.starts_with(directory)
                && paths::parent(path) == directory
                && path.ends_with(".go")
                && !is_test_file(path)
        };
        let with_name = |name: &'a str| {
            let files = repository.offers(offers::package(name)).map(|offer| offer.file).filter(is_member);
            let lead = files.min_by_key(|&file| paths::stem(repository.path(file)) != name)?;
            Some(Package::Own { name, directory: paths::parent(repository.path(lead)), lead })
        };
        with_name(likely).or_else(|| {
            let mut names =
                repository.files_starting_with(&paths::child(directory, "")).filter(is_member).filter_map(|file| {
                    let facts = repository.facts_by_digest(file, offers::package_of);
                    Some(&facts[facts.body::<Unit>()?.package])
                });
            // A generator that is run by hand may lie among the files of a package.
            with_name(names.find(|name| !matches!(*name, "main" | ""))?)
        })
    }
}

impl<'a> Source<'a> {
    #[inline]
    pub fn text(&self, text: Str) -> &'a str {
        &self.facts[text]
    }

    pub fn package(&self) -> &'a str {
        self.text(self.unit.package)
    }

    pub fn directory(&self) -> &'a str {
        paths::parent(self.path)
    }

    pub fn is_test(&self) -> bool {
        is_test_file(self.path)
    }

    pub fn constraint(&self) -> Constraint<'a> {
        Constraint { path: self.path, expression: self.text(self.unit.constraint) }
    }

    #[inline]
    pub fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// Whether code in this file can see a member of this name that another file declares.
    pub fn can_see(&self, name: &str, other: &Self) -> bool {
        name.starts_with(char::is_uppercase)
            || (self.directory(), self.package()) == (other.directory(), other.package())
    }
}

/// `echo` for `github.com/labstack/echo/v4`, and `yaml` for `gopkg.in/yaml.v3` or `example.org/go-yaml`.
pub fn usual_name(import_path: &str) -> &str {
    let name = paths::file_name(without_version(import_path));
    name.trim_start_matches("go-").split(['.', '-']).next().unwrap_or(name)
}

/// An import path without the major version at its end.
pub fn without_version(import_path: &str) -> &str {
    match import_path.rsplit_once("/v") {
        Some((path, version)) if version.parse::<u8>().is_ok_and(|number| number > 1) => path,
        _ => import_path,
    }
}
