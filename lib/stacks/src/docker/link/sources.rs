//! Finds what a path in a Dockerfile or Compose file stands for in the map.

use forge_link::Repository;
use forge_records::{
    glob::Globs,
    graph::{FileId, NodeId},
    paths,
};
use rustc_hash::FxHashMap;

use crate::docker::parse::Ignored;

/// A `.dockerignore`, and the build context whose files it leaves out.
type Filter = (FileId, String);

pub struct Sources<'r, 'a> {
    repository: &'r Repository<'a>,
    known: FxHashMap<(String, Option<Filter>), Vec<NodeId>>,
}

impl<'r, 'a> Sources<'r, 'a> {
    const MOST_FILES: usize = 32;

    pub fn new(repository: &'r Repository<'a>) -> Self {
        Self { repository, known: FxHashMap::default() }
    }

    /// The files that a path or pattern covers or, if they are many, the components that own them.
    pub fn nodes(&mut self, pattern: String) -> &[NodeId] {
        self.filtered_nodes(pattern, None)
    }

    /// Like [`Self::nodes`], for a path that a Dockerfile copies from a context. Its own ignore file comes before the
    /// context's.
    pub fn copied(&mut self, dockerfile: FileId, context: &str, path: &str) -> &[NodeId] {
        let Some(pattern) = paths::join(context, path) else { return &[] };
        let places =
            [format!("{}.dockerignore", self.repository.path(dockerfile)), paths::child(context, ".dockerignore")];
        let list = places.iter().find_map(|path| self.repository.file_at(path));
        self.filtered_nodes(pattern, list.map(|list| (list, context.to_owned())))
    }

    fn filtered_nodes(&mut self, pattern: String, filter: Option<Filter>) -> &[NodeId] {
        let repository = self.repository;
        self.known.entry((pattern, filter)).or_insert_with_key(|(pattern, filter)| {
            let mut files = covered_files(repository, pattern);
            if let Some(filter) = filter {
                leave_out_ignored(repository, filter, &mut files);
            }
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

/// A pattern starts at the context and covers all below what it matches. The last one that fits decides.
fn leave_out_ignored(repository: &Repository, (list, context): &Filter, files: &mut Vec<FileId>) {
    let Some(Ignored(lines)) = repository.facts(*list).body() else { return };
    let mut runs = Vec::new();
    for run in lines.chunk_by(|one, next| one.starts_with('!') == next.starts_with('!')) {
        let patterns =
            run.iter().filter_map(|line| paths::join("", line.trim_start_matches('!').trim_start_matches('/')));
        let patterns = patterns.flat_map(|pattern| [format!("{pattern}/**"), pattern]);
        // With a pattern that cannot be read, it is not known what is left out.
        let Ok(globs) = Globs::new(patterns) else { return };
        runs.push((globs, run[0].starts_with('!')));
    }
    files.retain(|&file| {
        let path = paths::within(context, repository.path(file)).unwrap_or_default();
        runs.iter().rev().find(|(globs, _)| globs.matches(path)).is_none_or(|(_, is_exception)| *is_exception)
    });
}
