//! Where the components of a map lie, and which files their checks are about.

use forge_records::{
    glob::{self, Globs},
    graph::Graph,
    manifest::ProjectCheck,
    paths,
    values::{RelativePath, entries},
};

use forge_stacks::selection::{Family, role};

pub struct Components<'a> {
    pub graph: &'a Graph,
    /// By the component's index in the manifest. The repository's root is the empty string.
    pub roots: Vec<String>,
    /// The paths that the manifest says need no check.
    pub unchecked: Globs,
}

impl<'a> Components<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let roots = graph.manifest().components.iter().map(|it| it.root.normalized()).collect();
        // Patterns that cannot be used exempt nothing.
        let unchecked = Globs::with_contents(entries(&graph.manifest().unchecked)).unwrap_or_default();
        Self { graph, roots, unchecked }
    }

    pub fn id(&self, component: usize) -> &'a str {
        &self.graph.manifest().components[component].id
    }

    /// Whether the check's `files` could match a path that `pattern` matches. A path is a pattern too.
    pub fn files_overlap(&self, check: &ProjectCheck, component: usize, pattern: &str) -> bool {
        entries(&check.files).iter().any(|files| self.entry_overlaps(&self.roots[component], files, pattern))
    }

    /// Whether the component could own a path that `pattern` matches.
    pub fn overlaps(&self, component: usize, pattern: &str) -> bool {
        let narrowing = |index: usize| entries(&self.graph.manifest().components[index].files);
        let is_narrowed_to = |files: &RelativePath| {
            self.entry_overlaps(&self.roots[component], files, pattern) || self.entry_overlaps("", files, pattern)
        };
        let takes_over = |inner: usize| {
            paths::within(&self.roots[inner], pattern).is_some()
                && self.encloses(component, inner)
                && narrowing(inner).is_empty()
                && !self.is_workspace_of(component, inner)
        };
        glob::overlap(&paths::child(&self.roots[component], "**"), pattern)
            && (narrowing(component).is_empty() || narrowing(component).iter().any(is_narrowed_to))
            && !(0..self.roots.len()).any(takes_over)
    }

    pub fn encloses(&self, outer: usize, inner: usize) -> bool {
        outer != inner && paths::within(&self.roots[outer], &self.roots[inner]).is_some()
    }

    /// Whether both are packages of one workspace, one inside the other. The outer one's linter and test runner then
    /// usually cover the inner one, and often it has no commands of its own.
    pub fn is_workspace_of(&self, outer: usize, inner: usize) -> bool {
        let has = |index: usize, name| self.graph.file_at(&paths::child(&self.roots[index], name)).is_some();
        let mut descriptors = Family::linked().filter(|(_, it)| it.has_workspaces()).map(|(_, it)| it.descriptor());
        self.encloses(outer, inner) && descriptors.any(|name| has(outer, name) && has(inner, name))
    }

    /// The component in whose sources or test data this one lies, as a fixture project does.
    pub fn host(&self, inner: usize) -> Option<usize> {
        let holds = |&outer: &usize| {
            paths::within(&self.roots[outer], &self.roots[inner]).is_some_and(|way| {
                role::is_in_test_directory(way) || paths::is_test_data(way) || role::is_in_main_sources(way)
            })
        };
        (0..self.roots.len()).filter(holds).max_by_key(|&outer| self.roots[outer].len())
    }

    /// Whether an entry of the manifest, which starts at `directory`, could match a path that `pattern` matches.
    fn entry_overlaps(&self, directory: &str, entry: &RelativePath, pattern: &str) -> bool {
        let entry = paths::child(directory, &entry.normalized());
        if self.graph.file_at(&entry).is_some() {
            return glob::overlap(&entry, pattern);
        }
        glob::with_contents(&entry).iter().any(|entry| glob::overlap(entry, pattern))
    }
}
