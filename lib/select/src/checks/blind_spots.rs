//! The places where code may use a file without an edge, and guesses at which file that is.

use forge_records::{
    graph::{Edge, EdgeKind, File, FileId, FileStatus, Graph, Node, NodeKind, Resolution, SymbolKind},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    role::{self, Ecosystem, Role},
    touched::Touched,
    words::Names,
};

pub struct BlindSpots<'a> {
    graph: &'a Graph,
    /// These need no guess. Searching them for each other's names would cost the square of a large change.
    changed: FxHashSet<FileId>,
    /// By the name of a module, class or component, the files with an unresolved use of that name.
    by_name: FxHashMap<&'a str, Vec<File<'a>>>,
    /// By component and name, the tests whose own name says that they test it.
    by_subject: FxHashMap<(Option<usize>, String), Vec<File<'a>>>,
    /// The files not yet found to hold the name of a changed path. Most changes never ask.
    unnamed: Option<Vec<File<'a>>>,
    /// By a file, those with a use that could mean one of its types.
    by_candidate: FxHashMap<FileId, Vec<File<'a>>>,
    /// Code that was read only in part, or only for its words, and is not yet known to be affected.
    unread: Vec<(File<'a>, Ecosystem)>,
    /// By component, the files that import a name known only at run time.
    computing: FxHashMap<Option<usize>, Vec<File<'a>>>,
    /// By component, the files that import by a pattern. Those have edges only to the matches that are in the map.
    globbing: FxHashMap<Option<usize>, Vec<File<'a>>>,
}

impl<'a> BlindSpots<'a> {
    pub fn new(graph: &'a Graph, touched: &[Touched]) -> Self {
        let mut spots = Self {
            graph,
            changed: touched.iter().filter_map(|path| Some(path.file?.id)).collect(),
            by_name: FxHashMap::default(),
            by_subject: FxHashMap::default(),
            unnamed: None,
            by_candidate: FxHashMap::default(),
            unread: Vec::new(),
            computing: FxHashMap::default(),
            globbing: FxHashMap::default(),
        };
        for unresolved in graph.unresolved() {
            let (Some(user), name) = (unresolved.from().file(), unresolved.name()) else { continue };
            if unresolved.from().kind() == NodeKind::HttpCall {
                continue;
            }
            if unresolved.reason() == "computed-import" {
                spots.computing.entry(user.node().component_index()).or_default().push(user);
            } else if name.starts_with(char::is_uppercase) || (name.contains('/') && !name.starts_with('.')) {
                spots.by_name.entry(role::module_name(name)).or_default().push(user);
            }
            for candidate in unresolved.candidates().filter(|it| !is_member(*it)).filter_map(Node::file) {
                spots.by_candidate.entry(candidate.id).or_default().push(user);
            }
        }
        let patterns = Names::new(["import meta glob"]);
        for file in graph.files() {
            if let Some(subject) = role::subject(file.path()) {
                spots.by_subject.entry((file.node().component_index(), subject.to_owned())).or_default().push(file);
            }
            let Some(ecosystem) = Ecosystem::of(file.path()) else { continue };
            if file.status() != FileStatus::Analyzed
                && Role::of(file.path()) == Role::Source
                && !spots.changed.contains(&file.id)
            {
                spots.unread.push((file, ecosystem));
            }
            let is_by_pattern = |edge: Edge| is_import(&edge) && edge.evidence().resolution == Resolution::Partial;
            if ecosystem == Ecosystem::Script && (patterns.occur_in(file) || file.node().outgoing().any(is_by_pattern))
            {
                spots.globbing.entry(file.node().component_index()).or_default().push(file);
            }
        }
        spots
    }

    /// Each is handed out once, since a file needs reaching only once.
    pub fn users_of_file(&mut self, file: File<'a>) -> Vec<File<'a>> {
        let mut users = self.by_candidate.remove(&file.id).unwrap_or_default();
        let Some(ecosystem) = Ecosystem::of(file.path()) else { return users };
        let name = role::module_name(file.path());
        if let Some(named) = self.by_name.get_mut(name) {
            users.extend(named.extract_if(.., |user| Ecosystem::of(user.path()) == Some(ecosystem)));
        }
        if !self.unread.is_empty() {
            let name = Names::new([name]);
            let unread = self.unread.extract_if(.., |(user, its)| *its == ecosystem && name.occur_in(*user));
            users.extend(unread.map(|(user, _)| user));
        }
        if ecosystem == Ecosystem::Script && !role::is_test_name(file.path()) {
            users.extend(self.computing.remove(&file.node().component_index()).unwrap_or_default());
        }
        users
    }

    /// The files that may use, or have used, a changed path in a way that leaves no edge.
    pub fn users_of_path(&mut self, changed: &Touched) -> Vec<File<'a>> {
        let mut users = match (changed.role, changed.file) {
            (Role::Build, _) => return Vec::new(),
            (Role::Source, Some(_)) => Vec::new(),
            (Role::Source, None) => self.former_importers(changed),
            _ => self.readers(changed),
        };
        if changed.role != Role::Prose {
            users.extend(
                self.by_subject
                    .remove(&(changed.owner, role::module_name(changed.path).to_owned()))
                    .unwrap_or_default(),
            );
            users.extend(self.computing.remove(&changed.owner).unwrap_or_default());
        }
        if changed.file.is_none() {
            users.extend(self.globbing.remove(&changed.owner).unwrap_or_default());
        }
        users
    }

    /// The importers of deleted code now have an unresolved import, or one of a file that it used to shadow.
    fn former_importers(&mut self, changed: &Touched) -> Vec<File<'a>> {
        let (name, is_index) = (Names::new([role::module_name(changed.path)]), paths::stem(changed.path) == "index");
        // The compiler follows `/// <reference path>`, and an `import` in JSDoc.
        let directives = Names::new(["reference path", "reference types", "import"]);
        let is_directed_to = |file: File| name.occur_anywhere_in(file) && directives.occur_in_comments_of(file);
        self.take_unnamed(|file| {
            (name.occur_in(file) || is_directed_to(file) || (is_index && may_import_by_directory(file, changed.path)))
                && Ecosystem::of(file.path()) == changed.ecosystem
        })
    }

    /// The files that hold the name of one that is not code.
    fn readers(&mut self, changed: &Touched) -> Vec<File<'a>> {
        let file_name = paths::file_name(changed.path);
        let name = Names::new([file_name]);
        let could_read = |file: File| {
            let is_near = file.node().component_index() == changed.owner;
            let means_another =
                || changed.file.is_some() && imported(file).any(|it| paths::file_name(it.path()) == file_name);
            match changed.role {
                Role::Prose => is_near && role::is_test_name(file.path()),
                Role::Asset => is_near || (Ecosystem::of(file.path()) == Some(Ecosystem::Script) && !means_another()),
                _ => is_near || !means_another(),
            }
        };
        self.take_unnamed(|file| name.occur_in(file) && could_read(file))
    }

    fn take_unnamed(&mut self, is_user: impl Fn(File) -> bool) -> Vec<File<'a>> {
        let (graph, changed) = (self.graph, &self.changed);
        let unnamed = self.unnamed.get_or_insert_with(|| {
            graph.files().filter(|it| !changed.contains(&it.id) && Role::of(it.path()) != Role::Prose).collect()
        });
        unnamed.extract_if(.., |file| is_user(*file)).collect()
    }
}

/// The files that a script imports.
pub fn imported(file: File<'_>) -> impl Iterator<Item = File<'_>> {
    file.node().outgoing().filter(is_import).filter_map(|edge| edge.to().file())
}

pub fn is_import(edge: &Edge) -> bool {
    matches!(edge.kind(), EdgeKind::Imports | EdgeKind::TestFileDependsOn)
}

/// An `index` file is also imported as `..` or by its package's name, neither of which holds its directory's.
fn may_import_by_directory(user: File, path: &str) -> bool {
    let is_specifier = |name: &str| name.starts_with(['.', '@']) || name.contains('/');
    paths::within(paths::parent(path), user.path()).is_some()
        || user.node().unresolved().any(|unresolved| is_specifier(unresolved.name()))
}

/// A method of that name exists in many unrelated classes, and its caller depends on the right one in other ways.
fn is_member(node: Node) -> bool {
    matches!(node.symbol_kind(), Some(SymbolKind::Method | SymbolKind::Field))
}
