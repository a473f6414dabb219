//! Follows a change from declaration to declaration.
//!
//! An exported method may be called through any library's interface, or by reflection. It runs only where a value of its
//! type has been made, so it reaches all that names the type. Code that runs as a program starts reaches every test that
//! is built with its package.

use std::collections::VecDeque;

use forge_records::{
    graph::{EdgeKind, File, FileId, FileStatus, Graph, Node, NodeId, NodeKind, SymbolKind},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    difference::{Changed, Difference},
    files_in, is_test_file,
    neighbours::Neighbours,
    packages::Loaders,
};
use crate::{
    go::parse::RUNS_AT_START,
    selection::{Affected, Guess, Role, Scene, Tracer, Use},
};

type ByName<'a> = FxHashMap<&'a str, Vec<Node<'a>>>;

pub struct SymbolTracer<'a> {
    scene: &'a Scene<'a>,
    reached: FxHashSet<NodeId>,
    pending: VecDeque<Node<'a>>,
    /// The declarations that are to be reached next, each with the file through which.
    related: Vec<(Node<'a>, File<'a>)>,
    /// The files whose code runs in every program that is built with them.
    starting: Vec<File<'a>>,
    /// The packages that are built with something that has changed. No other can run it.
    loaders: Loaders<'a>,
    /// Those that are built with such a starting file.
    started: Loaders<'a>,
    /// By a directory and whether only its tests count, a file by which all of it was reached.
    whole: FxHashMap<(&'a str, bool), File<'a>>,
    /// By a name, the declarations with a use of it that has no edge.
    unresolved: Option<ByName<'a>>,
    /// By a directory, the declarations of its package.
    declared: FxHashMap<&'a str, ByName<'a>>,
    neighbours: Neighbours<'a>,
    /// The files that were started as neighbours of a change.
    guessed: FxHashSet<FileId>,
}

impl<'a> SymbolTracer<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let (reached, pending, related, starting, loaders, started, whole, declared, guessed) = Default::default();
        let (neighbours, unresolved) = (Neighbours::new(scene), None);
        Self {
            scene,
            reached,
            pending,
            related,
            starting,
            loaders,
            started,
            whole,
            declared,
            unresolved,
            neighbours,
            guessed,
        }
    }

    fn reach(&mut self, node: Node<'a>) -> bool {
        let is_new = self.reached.insert(node.index);
        self.pending.extend(is_new.then_some(node));
        is_new
    }

    /// The declarations that may run or hold an affected one.
    fn users(&mut self, node: Node<'a>, file: File<'a>) -> Vec<Node<'a>> {
        let is_use = |kind| !matches!(kind, EdgeKind::Implements | EdgeKind::Overrides | EdgeKind::Requests);
        let edges = node.incoming().filter(|edge| is_use(edge.kind()));
        let mut users: Vec<Node> = edges.map(|edge| edge.from()).filter(|user| user.kind() != NodeKind::File).collect();
        if node.receiver().is_some() && node.name().starts_with(char::is_uppercase) {
            users.extend(self.receiver(node, file));
        } else if node.receiver().is_some() {
            // Only an interface of its own package can have a method that is not exported.
            users.extend(self.declared_beside(file, node.name()).filter(|&it| is_of_interface(it)));
        }
        let graph = self.scene.graph;
        users.extend(heir(graph, node));
        let unresolved = self.unresolved.get_or_insert_with(|| {
            let mut by_name = ByName::default();
            for entry in
                graph.unresolved().filter(|entry| entry.from().file().is_some_and(|it| it.path().ends_with(".go")))
            {
                by_name.entry(entry.name()).or_default().push(entry.from());
            }
            by_name
        });
        users.extend(unresolved.get(node.name()).into_iter().flatten());
        users
    }

    /// The type of a method. There is one for each build that declares it.
    fn receiver(&mut self, method: Node<'a>, file: File<'a>) -> Vec<Node<'a>> {
        method
            .receiver()
            .map_or(Vec::new(), |name| self.declared_beside(file, name).filter(|&it| is_type(it)).collect())
    }

    /// What has a name in the package of a file.
    fn declared_beside(&mut self, file: File<'a>, name: &str) -> impl Iterator<Item = Node<'a>> {
        let (scene, directory) = (self.scene, paths::parent(file.path()));
        let by_name = self.declared.entry(directory).or_insert_with(|| {
            let mut by_name = ByName::default();
            for node in files_in(scene, directory).into_iter().flat_map(File::nodes) {
                by_name.entry(node.name()).or_default().push(node);
            }
            by_name
        });
        by_name.get(name).into_iter().flatten().copied()
    }

    /// Reaches every file that is built with one, and each test beside those.
    fn follow_start(&mut self, start: File<'a>, uses: &mut Vec<Use<'a>>) {
        let imports = self.started.add(self.scene, start);
        self.add_package(start, uses);
        for (importer, directory) in imports {
            uses.extend(self.whole.get(&(directory, false)).map(|&used| Use { user: importer, used }));
            self.add_package(importer, uses);
        }
    }

    fn add_package(&mut self, used: File<'a>, uses: &mut Vec<Use<'a>>) {
        let key @ (directory, only_tests) = (paths::parent(used.path()), is_test_file(used.path()));
        if self.whole.insert(key, used).is_none() {
            let files = files_in(self.scene, directory).into_iter().filter(|it| !only_tests || is_test_file(it.path()));
            uses.extend(files.map(|user| Use { user, used }));
        }
    }
}

impl<'a> Tracer<'a> for SymbolTracer<'a> {
    fn start(&mut self, file: File<'a>, before: Option<&str>) -> bool {
        let changed = match before.zip(self.scene.text(file)).map(|(before, after)| Difference::between(before, after))
        {
            Some(Difference::Declarations(changed)) => changed,
            // A test may be due for a reason of its own, such as a request, and its package is not affected by that.
            None if is_test_file(file.path()) && file.status() == FileStatus::Analyzed => {
                vec![Changed { lines: 0..=u32::MAX, has_same_head: true }]
            }
            Some(Difference::Package) | None => {
                self.starting.push(file);
                return true;
            }
        };
        if changed.is_empty() {
            return false;
        }
        self.loaders.add(self.scene, file);
        for node in file.nodes().skip(1) {
            let holds = |piece: &&Changed| node.location().is_some_and(|at| piece.lines.contains(&at.line));
            let Some(piece) = changed.iter().find(holds) else { continue };
            self.reach(node);
            // A type with another method may have other interfaces, and an interface other implementations.
            if !piece.has_same_head {
                let implementations =
                    node.incoming().filter(|edge| edge.kind() == EdgeKind::Implements).map(|edge| edge.from());
                let related: Vec<Node> = self.receiver(node, file).into_iter().chain(implementations).collect();
                self.related.extend(related.into_iter().map(|user| (user, file)));
            }
        }
        true
    }

    fn follow(&mut self) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        loop {
            for (user, used) in std::mem::take(&mut self.related) {
                if let Some(file) = user.file().filter(|file| self.loaders.all.contains(paths::parent(file.path())))
                    && self.reach(user)
                {
                    uses.push(Use { user: file, used });
                }
            }
            let Some(node) = self.pending.pop_front() else { break };
            let Some(file) = node.file() else { continue };
            if runs_at_start(node, file) {
                self.starting.push(file);
            }
            let users = self.users(node, file);
            self.related.extend(users.into_iter().map(|user| (user, file)));
        }
        for start in std::mem::take(&mut self.starting) {
            self.follow_start(start, &mut uses);
        }
        uses
    }

    fn guess(&mut self, affected: &[Affected<'a>]) -> Vec<Guess<'a>> {
        let mut guesses = Vec::new();
        for (index, changed) in affected.iter().enumerate().filter(|(_, it)| it.is_changed()) {
            if changed.role == Role::Build
                || changed.path.ends_with(".go") && changed.file.is_some() && changed.role == Role::Source
            {
                continue;
            }
            // One user is enough to account for a path, where the others are known to be affected.
            for (place, file) in self.neighbours.of(changed.path).into_iter().enumerate() {
                let is_new = self.guessed.insert(file.id);
                if is_new {
                    self.start(file, None);
                }
                guesses.extend((is_new || place == 0).then(|| Guess::by_name(file, index)));
            }
        }
        guesses
    }
}

/// The next declaration, if it may repeat the type or value of this one and so lacks the edges, as `b` does in
/// `var a, b T` and `const (a T = iota; b)`.
fn heir<'a>(graph: &'a Graph, node: Node<'a>) -> Option<Node<'a>> {
    let next = NodeId(node.index.0 + 1);
    let next = (next.index() < graph.nodes().len()).then(|| graph.node(next))?;
    let is_bare = |it: Node| it.signature().strip_prefix("const ") == Some(it.name()) || it.signature().contains(',');
    let are_values = [node, next].iter().all(|it| it.symbol_kind() == Some(SymbolKind::Variable));
    (are_values && next.file()?.id == node.file()?.id && is_bare(next)).then_some(next)
}

fn is_type(node: Node) -> bool {
    matches!(node.symbol_kind(), Some(SymbolKind::Class | SymbolKind::Interface | SymbolKind::TypeAlias))
}

/// Only a method with a body stands at the top of its file.
fn is_of_interface(node: Node) -> bool {
    node.symbol_kind() == Some(SymbolKind::Method) && node.receiver().is_none()
}

fn runs_at_start(node: Node, file: File) -> bool {
    node.name() == "TestMain" && is_test_file(file.path())
        || (node.name() == "init" || node.symbol_kind() == Some(SymbolKind::Variable))
            && node.metadata().contains_key(RUNS_AT_START)
}
