//! Finds what a path in a Dockerfile or Compose file stands for in the map.

use forge_records::{
    glob::Globs,
    graph::{FileId, NodeId},
    paths,
};
use rustc_hash::FxHashMap;

use crate::Repository;

pub struct Sources<'r, 'a> {
    repository: &'r Repository<'a>,
    known: FxHashMap<String, Vec<NodeId>>,
}

impl<'r, 'a> Sources<'r, 'a> {
    const MOST_FILES: usize = 32;

    pub fn new(repository: &'r Repository<'a>) -> Self {
        Self { repository, known: FxHashMap::default() }
    }

    /// The files that a path or pattern covers or, if they are many, the components that own them.
    pub fn nodes(&mut self, pattern: String) -> &[NodeId] {
        let repository = self.repository;
        self.known.entry(pattern).or_insert_with_key(|pattern| {
            let files = covered_files(repository, pattern);
            if files.len() <= Self::MOST_FILES {
                return files.into_iter().map(FileId::node).collect();
            }
            let mut components: Vec<usize> = files.iter().filter_map(|&it| repository.component_index(it)).collect();
            components.sort_unstable();
            components.dedup();
            components.into_iter().map(|index| repository.component_node(index)).collect()
        })
    }

    /// The component with the deepest root in or above a directory.
    pub fn component(&self, directory: &str) -> Option<NodeId> {
        let roots = self.repository.manifest.components.iter().map(|it| it.root.normalized()).enumerate();
        let deepest = roots.filter(|(_, root)| paths::within(root, directory).is_some()).max_by_key(|it| it.1.len());
        Some(self.repository.component_node(deepest?.0))
    }
}

fn covered_files(repository: &Repository, pattern: &str) -> Vec<FileId> {
    let Some(wildcard) = pattern.find(['*', '?']) else {
        let files = repository.files_starting_with(pattern);
        return files.filter(|&file| paths::within(pattern, repository.path(file)).is_some()).collect();
    };
    let globs = Globs::new([pattern, &format!("{pattern}/**")]).unwrap_or_default();
    repository.files_starting_with(&pattern[..wildcard]).filter(|&file| globs.matches(repository.path(file))).collect()
}
