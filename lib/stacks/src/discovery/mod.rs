//! Proposes a manifest for a repository that has none. Start at [`propose`].
//!
//! The proposal depends on the files alone, never on where the root lies, and nothing is run.

mod listing;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use forge_records::{
    Adapter, Error, Result,
    graph::Diagnostic,
    manifest::{Category, Component, Ids, Kind, MOST_COMPONENTS, Manifest, ProjectCheck, Protocol, ROOT_COMPONENT},
    paths,
    scan::{FileRecord, Skipped},
    values::RelativePath,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::listing::{Listing, upward};
use crate::{STACKS, format_of};

pub(crate) type Finder = for<'a> fn(&Listing<'a>) -> Vec<Module<'a>>;

/// A directory with a build descriptor, as one build tool sees it.
#[derive(Default)]
pub(crate) struct Module<'a> {
    pub directory: &'a str,
    /// The name that the descriptor gives.
    pub name: Option<String>,
    pub adapters: Vec<Adapter>,
    pub commands: Vec<Command<'a>>,
    /// The directories of the modules that it uses, for a tool whose files the map does not link.
    pub dependencies: Option<Vec<&'a str>>,
}

pub(crate) struct Command<'a> {
    pub name: String,
    pub category: Category,
    pub cwd: &'a str,
    pub argv: Vec<String>,
    /// All the tests that it runs, as globs from the module's directory, if they may not be all that the module has.
    pub tests: Option<Vec<String>>,
}

impl<'a> Command<'a> {
    pub fn new(name: &str, category: Category, cwd: &'a str, argv: &[impl AsRef<str>]) -> Self {
        let argv = argv.iter().map(|argument| argument.as_ref().to_owned()).collect();
        Self { name: name.to_owned(), category, cwd, argv, tests: None }
    }
}

pub struct Proposal {
    pub manifest: Manifest,
    /// One for each build file that could not be read.
    pub faults: Vec<Diagnostic>,
    /// Of all other files, only the paths counted.
    pub files_read: FxHashSet<String>,
}

pub fn propose(root: &Path, files: &[FileRecord], skipped: &[Skipped]) -> Result<Proposal> {
    let listing = Listing::new(root, files, skipped);
    let finders: Vec<&Finder> = STACKS.iter().flat_map(|stack| stack.finders).collect();
    let modules: Vec<Module> = finders.par_iter().flat_map_iter(|find| find(&listing)).collect();
    let mut drafts: BTreeMap<&str, Module> = BTreeMap::new();
    for module in modules {
        if module.directory.is_empty() || RelativePath::is_valid(module.directory) {
            drafts.entry(module.directory).or_default().absorb(module);
        }
    }
    let has_modules = !drafts.is_empty();
    add_adapters_of_files(&mut drafts, files);
    if !has_modules && drafts.entry("").or_default().adapters.is_empty() {
        drafts.entry("").or_default().adapters.push(Adapter::TypeScript);
    }
    if drafts.len() > MOST_COMPONENTS {
        return Err(Error::limit(format!(
            "{} holds more than 65,000 projects; name a smaller root, or list directories in an .ignore file",
            root.display()
        )));
    }

    let mut component_ids = Ids::default();
    let mut ids = FxHashMap::from_iter([("", component_ids.take([ROOT_COMPONENT.to_owned()]))]);
    for (&directory, draft) in drafts.iter().filter(|(directory, _)| !directory.is_empty()) {
        ids.insert(directory, component_ids.take(names(directory, draft.name.clone())));
    }
    let mut check_ids = Ids::default();
    let (mut components, mut checks) = (Vec::new(), Vec::new());
    for (directory, draft) in drafts {
        let id = &ids[directory];
        for Command { name, category, cwd, argv, tests } in draft.commands {
            let argv = argv.iter().map(|argument| argument.as_str().into()).collect();
            checks.push(ProjectCheck {
                cwd: Some(manifest_path(cwd)),
                category: Some(category),
                tests: tests.map(|globs| globs.iter().map(|glob| glob.as_str().into()).collect()),
                ..ProjectCheck::new(check_ids.take([format!("{id}-{name}")]), id.clone(), argv)
            });
        }
        let depends_on = draft.dependencies.map(|used| {
            let others = BTreeSet::from_iter(used).into_iter().filter(|other| *other != directory);
            others.filter_map(|other| ids.get(other).cloned()).collect()
        });
        let adapters = BTreeSet::from_iter(draft.adapters).into_iter().collect();
        components.push(Component { depends_on, ..Component::new(id.clone(), manifest_path(directory), adapters) });
    }
    let manifest = Manifest {
        checks: (!checks.is_empty()).then(|| checks.into_iter().collect()),
        ..Manifest::new(Protocol::Current, Kind::Repository, components.into_iter().collect())
    };
    let (faults, files_read) = listing.finish();
    Ok(Proposal { manifest, faults, files_read })
}

impl Module<'_> {
    /// Adds what another build tool sees in the same directory.
    fn absorb(&mut self, other: Self) {
        self.name = self.name.take().or(other.name);
        self.adapters.extend(other.adapters);
        if let Some(dependencies) = other.dependencies {
            self.dependencies.get_or_insert_default().extend(dependencies);
        }
        // The tests around such a project build it, if anything does, and it may be broken on purpose.
        if !paths::is_test_data(other.directory) {
            self.commands.extend(other.commands);
        }
    }
}

/// Gives each component the adapters of the files that it owns, and adds one at the root where it is needed.
fn add_adapters_of_files<'a>(drafts: &mut BTreeMap<&'a str, Module<'a>>, files: &'a [FileRecord]) {
    let roots: FxHashSet<&str> = drafts.keys().copied().collect();
    let of_components: Vec<Adapter> = STACKS.iter().flat_map(|stack| stack.component_adapters).copied().collect();
    let of_root: Vec<Adapter> = STACKS.iter().flat_map(|stack| stack.root_adapters).copied().collect();
    let mut owned: FxHashMap<&str, BTreeSet<Adapter>> = FxHashMap::default();
    for file in files {
        let owner = paths::ancestors(&file.path).find(|directory| roots.contains(directory)).unwrap_or_default();
        let adapters = owned.entry(owner).or_default();
        if of_components.contains(&file.adapter) && !format_of(&file.path).is_build_file() {
            adapters.insert(file.adapter);
        }
        if of_root.contains(&file.adapter) {
            owned.entry("").or_default().insert(file.adapter);
        }
    }
    for (root, adapters) in owned {
        drafts.entry(root).or_default().adapters.extend(adapters);
    }
}

/// Names for a component, best first: its package's, its directory's, then ever more of its path.
fn names(directory: &str, package: Option<String>) -> impl Iterator<Item = String> {
    let starts = directory.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
    package.into_iter().chain(starts.map(|start| directory[start..].to_owned()))
}

fn manifest_path(directory: &str) -> RelativePath {
    if directory.is_empty() { "." } else { directory }.into()
}
