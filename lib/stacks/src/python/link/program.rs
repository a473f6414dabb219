//! The modules of a repository, and which of them an import means. Start at [`Program::find`].

use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use forge_link::Repository;
use forge_parse::{DeclarationId, Facts, Str};
use forge_records::{
    graph::{FileId, NodeId},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::offers;
use crate::{
    python::parse::{
        ir::{ExprId, ImportId, Member, Module},
        project::Project,
    },
    selection::role,
};

static STANDARD_MODULES: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("standard.txt").split_ascii_whitespace().collect());

pub struct Program<'a> {
    pub repository: &'a Repository<'a>,
    /// By the directory of each project, the roots that its settings name.
    projects: FxHashMap<&'a str, Vec<String>>,
    /// The roots of the projects that another may have installed.
    shared_roots: Vec<String>,
    found_elsewhere: Mutex<FxHashMap<String, Target>>,
    /// For each file.
    outlooks: Vec<OnceLock<Outlook>>,
}

/// A file that was read.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: FileId,
    pub facts: &'a Facts,
    pub module: &'a Module,
}

/// What a dotted name means as a module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Module(FileId),
    /// A directory without `__init__.py`.
    Namespace,
    Library,
    /// It would be the repository's own, and is not there.
    Missing,
    /// Several other projects have it, among them these.
    Ambiguous([FileId; 2]),
}

struct Outlook {
    /// Nearest first.
    roots: Vec<Root>,
    /// For each of the file's imports.
    targets: Vec<Target>,
}

struct Root {
    directory: String,
    /// Whether it is a project's. Any other directory may be a package without `__init__.py` as well.
    is_stated: bool,
}

impl<'a> Program<'a> {
    pub fn new(repository: &'a Repository<'a>) -> Self {
        let (mut projects, mut shared_roots) = (FxHashMap::<&str, Vec<String>>::default(), Vec::new());
        repository.prepare(|| {
            for file in repository.offers(offers::projects()).map(|offer| offer.file) {
                let (path, facts) = (repository.path(file), repository.facts_by_digest(file, offers::digest_of_roots));
                let (directory, project) = (paths::parent(path), facts.body::<Project>());
                // A module of a package may be called `setup.py` too.
                if project.is_none() && repository.file_at(&paths::child(directory, "__init__.py")).is_some() {
                    continue;
                }
                let stated = project.iter().flat_map(|it| &it.roots).filter_map(|root| paths::join(directory, root));
                let roots: Vec<String> = stated.chain([directory.to_owned(), paths::child(directory, "src")]).collect();
                if !paths::is_test_data(directory) && !role::is_in_test_directory(path) {
                    shared_roots.extend(roots.iter().cloned());
                }
                projects.entry(directory).or_default().extend(roots);
            }
        });
        shared_roots.sort_unstable();
        shared_roots.dedup();
        let outlooks = std::iter::repeat_with(OnceLock::new).take(repository.file_count()).collect();
        Self { repository, projects, shared_roots, found_elsewhere: Mutex::default(), outlooks }
    }

    /// `None` if the file could not be read at all.
    pub fn source(&self, file: FileId) -> Option<Source<'a>> {
        let facts = self.repository.facts(file);
        Some(Source { file, facts, module: facts.body()? })
    }

    pub fn node(&self, source: Source, declaration: DeclarationId) -> NodeId {
        self.repository.node(source.file, declaration)
    }

    pub fn target(&self, source: Source, import: ImportId) -> Target {
        self.outlook(source).targets[import.0 as usize]
    }

    /// What a file would get by importing a name, which may start with dots.
    pub fn find(&self, source: Source, name: &str) -> Target {
        self.find_among(&self.outlook(source).roots, source.file, name)
    }

    /// A module, or a directory, in the package whose `__init__.py` this is.
    pub fn submodule(&self, package: FileId, name: &str) -> Target {
        let path = self.repository.path(package);
        if paths::stem(path) == "__init__" {
            self.at(&paths::child(paths::parent(path), name))
        } else {
            Target::Missing
        }
    }

    /// The module of that name in another project.
    pub fn find_elsewhere(&self, name: &str) -> Target {
        if self.projects.len() < 2 || is_standard(name) {
            return Target::Library;
        }
        let known = || self.found_elsewhere.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&target) = known().get(name) {
            return target;
        }
        let path = name.replace('.', "/");
        let mut modules = self.shared_roots.iter().filter_map(|root| self.module_at(&paths::child(root, &path)));
        let target = match self.repository.prepare(|| (modules.next(), modules.next())) {
            (Some(one), Some(other)) => Target::Ambiguous([one, other]),
            (Some(only), None) => Target::Module(only),
            _ => Target::Library,
        };
        known().insert(name.to_owned(), target);
        target
    }

    fn outlook(&self, source: Source) -> &Outlook {
        self.outlooks[source.file.index()].get_or_init(|| {
            self.repository.on_behalf_of(source.file, || {
                let (roots, mut known) = (self.roots_of(source.file), FxHashMap::<Str, Target>::default());
                let mut find = |name| {
                    *known.entry(name).or_insert_with(|| self.find_among(&roots, source.file, source.text(name)))
                };
                let targets = source.module.imports.iter().map(|import| find(import.module)).collect();
                Outlook { roots, targets }
            })
        })
    }

    /// Where Python may look for top-level modules as it runs a file: in the roots of the projects around that, and in
    /// each directory above it that is no package.
    fn roots_of(&self, file: FileId) -> Vec<Root> {
        let mut roots: Vec<Root> = Vec::new();
        for directory in paths::ancestors(self.repository.path(file)) {
            if let Some(stated) = self.projects.get(directory) {
                roots.extend(stated.iter().map(|root| Root { directory: root.clone(), is_stated: true }));
            } else if directory.is_empty() || !self.is_package(directory) {
                let directories = [directory.to_owned(), paths::child(directory, "src")];
                roots.extend(directories.map(|directory| Root { directory, is_stated: false }));
            }
        }
        roots
    }

    /// Whether a directory has an `__init__.py`, or some file imports it by its path from a directory above.
    fn is_package(&self, directory: &str) -> bool {
        let is_imported_from = |above: &str| {
            let name = paths::within(above, directory).unwrap_or_default();
            // Tests are imported so by each other, while their runner also makes a root of their directory.
            !matches!(name, "src" | "test" | "tests")
                && (name.contains('/') || self.projects.contains_key(above) || paths::file_name(above) == "src")
                && self.repository.is_offered(offers::package(&name.replace('/', ".")))
        };
        self.repository.file_at(&paths::child(directory, "__init__.py")).is_some()
            || paths::ancestors(directory).any(is_imported_from)
    }

    fn find_among(&self, roots: &[Root], from: FileId, name: &str) -> Target {
        let absolute = name.trim_start_matches('.');
        let path = absolute.replace('.', "/");
        if let Some(height) = (name.len() - absolute.len()).checked_sub(1) {
            let Some(package) = paths::ancestors(self.repository.path(from)).nth(height) else {
                return Target::Missing;
            };
            if !path.is_empty() {
                return self.at(&paths::child(package, &path));
            }
            return self.file_in(package, "__init__").map_or(Target::Namespace, Target::Module);
        }
        let (is_standard, top) = (is_standard(name), path.split('/').next().unwrap_or_default());
        let (mut fallback, is_package) = (Target::Library, paths::stem(self.repository.path(from)) == "__init__");
        let has_top = |root: &Root| self.file_in(&paths::child(&root.directory, top), "__init__").is_some();
        for root in roots.iter().filter(|root| root.is_stated || !is_standard) {
            match self.at(&paths::child(&root.directory, &path)) {
                // A script that is named after a library does not import itself.
                Target::Module(file) if file != from || top != path || is_package => return Target::Module(file),
                Target::Namespace if !is_standard => fallback = Target::Namespace,
                Target::Missing if fallback == Target::Library && top != path && has_top(root) => {
                    fallback = Target::Missing
                }
                _ => {}
            }
        }
        match self.find_elsewhere(name) {
            Target::Library => fallback,
            _ if fallback == Target::Namespace => fallback,
            found => found,
        }
    }

    /// What lies at a path that has no extension.
    fn at(&self, path: &str) -> Target {
        match self.module_at(path) {
            Some(file) => Target::Module(file),
            None if self.repository.files_starting_with(&format!("{path}/")).next().is_some() => Target::Namespace,
            None => Target::Missing,
        }
    }

    fn module_at(&self, path: &str) -> Option<FileId> {
        self.file_in(path, "__init__").or_else(|| self.file_in("", path))
    }

    /// A stub counts only where there is no source.
    fn file_in(&self, directory: &str, stem: &str) -> Option<FileId> {
        let path = paths::child(directory, stem) + ".py";
        self.repository.file_at(&path).or_else(|| self.repository.file_at(&(path + "i")))
    }
}

impl<'a> Source<'a> {
    pub fn text(self, text: Str) -> &'a str {
        &self.facts[text]
    }

    pub fn name_of(self, declaration: DeclarationId) -> &'a str {
        self.text(self.facts[declaration].name)
    }

    /// Among the globals of the module, or the members of one of its classes.
    pub fn find(self, members: &[Member], name: &str) -> Option<ExprId> {
        Some(members[members.binary_search_by(|member| self.text(member.name).cmp(name)).ok()?].value)
    }
}

/// Whether a dotted name is in the standard library.
pub fn is_standard(name: &str) -> bool {
    STANDARD_MODULES.contains(name.split('.').next().unwrap_or(name))
}
