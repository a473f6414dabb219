//! A map as one selection sees it: with the text of its files, and with which components can load which.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Mutex, OnceLock, PoisonError},
};

use forge_records::{
    graph::{File, FileId, Graph, NodeKind},
    text,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Family, Role, role, words::Words};

pub struct Scene<'a> {
    pub graph: &'a Graph,
    /// By the component's index in the manifest. The repository's root is the empty string.
    pub roots: Vec<String>,
    users: Vec<Users>,
    files: Vec<Vec<FileId>>,
    texts: Vec<OnceLock<Option<Box<str>>>>,
    roles: Vec<OnceLock<Role>>,
    verdicts: Vec<OnceLock<bool>>,
    build_files: OnceLock<Vec<FileId>>,
    builds_by_words: Mutex<FxHashMap<&'static [&'static str], Vec<FileId>>>,
}

/// The components whose code or build uses one component. A request is no such use.
#[derive(Clone, Default)]
pub struct Users {
    pub passing_on: BTreeSet<usize>,
    /// These use it in their tests, which gives nothing to their own users.
    pub in_tests: BTreeSet<usize>,
}

/// The components that can load some code.
#[derive(Default)]
pub struct Loaders {
    pub all: BTreeSet<usize>,
    passing_on: BTreeSet<usize>,
}

impl<'a> Scene<'a> {
    pub fn new(graph: &'a Graph, users: Vec<Users>) -> Self {
        let roots: Vec<String> = graph.manifest().components.iter().map(|it| it.root.normalized()).collect();
        let mut files = vec![Vec::new(); roots.len()];
        for file in graph.files() {
            if let Some(component) = file.node().component_index() {
                files[component].push(file.id);
            }
        }
        let count = graph.files().len();
        Self {
            graph,
            roots,
            users,
            files,
            texts: cells(count),
            roles: cells(count),
            verdicts: cells(count),
            build_files: OnceLock::new(),
            builds_by_words: Mutex::default(),
        }
    }

    pub fn role(&self, file: File) -> Role {
        *self.roles[file.id.index()].get_or_init(|| Role::of(file.path()))
    }

    /// `None` if the file is no longer as it was mapped.
    pub fn text(&self, file: File) -> Option<&str> {
        let read = || {
            let root = Path::new(&self.graph.header().origin.root);
            Some(text::decode(&forge_parse::read_source(root, &file.record().file).ok()?).into())
        };
        self.texts[file.id.index()].get_or_init(read).as_deref()
    }

    /// Whether the file holds one of the words just as it is spelled, or may and cannot be read.
    pub fn spells(&self, file: File, words: &Words) -> bool {
        words.found_in(file).any(|index| self.text(file).is_none_or(|text| text.contains(words.spellings[index])))
    }

    pub fn files_of(&self, component: usize) -> impl Iterator<Item = File<'a>> {
        self.files[component].iter().map(|&id| self.graph.file(id))
    }

    pub fn build_files(&self) -> impl Iterator<Item = File<'a>> {
        let find = || self.graph.files().filter(|&file| self.role(file) == Role::Build).map(|file| file.id).collect();
        self.build_files.get_or_init(find).iter().map(|&id| self.graph.file(id))
    }

    /// The build files that [spell](Self::spells) one of the words.
    pub fn builds_with(&self, words: &Words) -> Vec<File<'a>> {
        let find = || self.build_files().filter(|&file| self.spells(file, words)).map(|file| file.id).collect();
        let mut found = self.builds_by_words.lock().unwrap_or_else(PoisonError::into_inner);
        found.entry(words.spellings).or_insert_with(find).iter().map(|&id| self.graph.file(id)).collect()
    }

    pub fn root_of(&self, file: File) -> &str {
        file.node().component_index().map_or("", |component| &self.roots[component])
    }

    /// The component and all that can load its code, apart from those in `seen`, to which they are added.
    pub fn new_loaders(&self, component: usize, seen: &mut Loaders) -> Vec<usize> {
        let (mut loaders, mut pending) = (Vec::new(), vec![component]);
        while let Some(next) = pending.pop() {
            if seen.passing_on.insert(next) {
                let users = &self.users[next];
                loaders.extend([next].iter().chain(&users.in_tests).filter(|&&loader| seen.all.insert(loader)));
                pending.extend(&users.passing_on);
            }
        }
        loaders
    }

    /// The components and all that can load their code.
    pub fn loaders(&self, components: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut seen = Loaders::default();
        for component in components {
            self.new_loaders(component, &mut seen);
        }
        seen.all
    }

    /// Whether the file has cases, inherits some, or looks as if it had cases that were not recognised.
    pub fn is_test(&self, file: File) -> bool {
        *self.verdicts[file.id.index()].get_or_init(|| match Family::of_code(file.path()) {
            Some(family) => {
                role::is_test_by_path(file.path())
                    || has_cases(file)
                    || family.inline_tests.is_some_and(|words| words.occur_anywhere_in(file))
                    || family.rules.is_some_and(|rules| rules.is_test(self, file))
            }
            None => Family::linked().any(|(_, rules)| rules.is_test(self, file)),
        })
    }
}

pub fn par_files(graph: &Graph) -> impl IndexedParallelIterator<Item = File<'_>> {
    graph.files().collect::<Vec<_>>().into_par_iter().with_min_len(256)
}

fn cells<T>(count: usize) -> Vec<OnceLock<T>> {
    std::iter::repeat_with(OnceLock::new).take(count).collect()
}

pub(crate) fn has_cases(file: File) -> bool {
    file.nodes().any(|node| matches!(node.kind(), NodeKind::Test | NodeKind::TestSuite))
}
