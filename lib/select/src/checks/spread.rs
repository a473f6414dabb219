//! Follows a change from file to file. Start at [`Spread::new`].
//!
//! The unit is the file, since loading a module or class runs its top level whichever member is wanted. Beside the
//! edges of the map it follows guesses, wherever the map is known to be blind.

use forge_records::{
    Adapter,
    graph::{Assurance, Edge, EdgeKind, File, FileId, Graph, Node, NodeId, NodeKind},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    blind_spots::BlindSpots,
    borrowers::{Affected, borrowers},
    components::Components,
    lost_routes::{first_suspect, unanswered_requests},
    role::{self, Ecosystem, Role},
    touched::Touched,
};
use crate::change::Base;

pub struct Spread<'a> {
    graph: &'a Graph,
    touched: &'a [Touched<'a>],
    /// Those reached at run time come first, and among them the nearest.
    pub arrivals: Vec<Arrival<'a>>,
    places: FxHashMap<FileId, usize>,
    /// Each use at run time that an edge proves, as the user and what it uses. Both are files, but an overridden method
    /// stands between its callers and its implementations.
    proven: Vec<(NodeId, NodeId)>,
    overridden: FxHashSet<NodeId>,
}

#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub file: File<'a>,
    /// The index of the changed path that it started from.
    pub origin: usize,
    previous: Option<FileId>,
    /// The weakest link on the way.
    pub link: Link,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    Changed,
    Uses,
    MayUse,
    /// Only a type checker would notice.
    UsesTypes,
}

impl<'a> Spread<'a> {
    pub fn new(components: &Components<'a>, touched: &'a [Touched<'a>], base: &Base) -> Self {
        let graph = components.graph;
        let (arrivals, places, proven, overridden) = Default::default();
        let mut spread = Self { graph, touched, arrivals, places, proven, overridden };
        let mut blind = BlindSpots::new(graph, touched);
        for (origin, file) in touched.iter().enumerate().filter_map(|(origin, it)| Some((origin, it.file?))) {
            spread.add(Arrival { file, origin, previous: None, link: Link::Changed });
        }
        // Guesses wait until the edges are exhausted, so that a file's way is a proven one where there is any.
        let (mut guessed, mut typed) = (Vec::new(), Vec::new());
        spread.follow(Vec::new(), 0, &mut blind, |arrival| match arrival.link {
            Link::MayUse => guessed.push(arrival),
            _ => typed.push(arrival),
        });
        for (origin, changed) in touched.iter().enumerate() {
            let users = blind.users_of_path(changed);
            guessed.extend(users.into_iter().map(|file| Arrival { file, origin, previous: None, link: Link::MayUse }));
        }
        guessed.extend(spread.callers_of_lost_routes(components, base));
        spread.follow(guessed, spread.arrivals.len(), &mut blind, |arrival| typed.push(arrival));
        spread.follow(typed, spread.arrivals.len(), &mut blind, |_| {});
        loop {
            let borrowers = spread.borrowers(components);
            if borrowers.is_empty() {
                return spread;
            }
            spread.follow(borrowers, spread.arrivals.len(), &mut blind, |_| {});
        }
    }

    pub fn arrival(&self, file: File) -> Option<Arrival<'a>> {
        self.places.get(&file.id).map(|&place| self.arrivals[place])
    }

    /// The paths from the change to the file, both included.
    pub fn via(&self, arrival: Arrival<'a>) -> Vec<String> {
        let way = std::iter::successors(Some(arrival), |it| self.arrival(self.graph.file(it.previous?)));
        let mut via: Vec<&str> = way.map(|it| it.file.path()).chain([self.touched[arrival.origin].path]).collect();
        via.dedup();
        via.into_iter().rev().map(str::to_owned).collect()
    }

    /// The given files, and each affected file that edges prove one of them to load.
    pub fn loaded_by(&self, files: impl Iterator<Item = FileId>) -> FxHashSet<FileId> {
        let mut uses: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
        self.proven.iter().for_each(|&(user, used)| uses.entry(user).or_default().push(used));
        let (mut pending, mut loaded) = (files.map(FileId::node).collect::<Vec<_>>(), FxHashSet::default());
        while let Some(node) = pending.pop().map(|index| self.graph.node(index)) {
            loaded.extend(node.file().filter(|_| node.kind() == NodeKind::File).map(|file| file.id));
            pending.extend(uses.remove(&node.index).unwrap_or_default());
        }
        loaded
    }

    fn add(&mut self, arrival: Arrival<'a>) {
        if *self.places.entry(arrival.file.id).or_insert(self.arrivals.len()) == self.arrivals.len() {
            self.arrivals.push(arrival);
        }
    }

    /// Goes on from the arrival at `next`, after adding `starts`. A link weaker than the way so far is deferred.
    fn follow(
        &mut self,
        starts: Vec<Arrival<'a>>,
        mut next: usize,
        blind: &mut BlindSpots<'a>,
        mut defer: impl FnMut(Arrival<'a>),
    ) {
        starts.into_iter().for_each(|arrival| self.add(arrival));
        while let Some(&from) = self.arrivals.get(next) {
            let mut users = self.users(from);
            users.extend(blind.users_of_file(from.file).into_iter().map(|file| (file.id, Link::MayUse)));
            users.sort_unstable();
            users.dedup_by_key(|(file, _)| *file);
            for (file, link) in users {
                let (file, previous) = (self.graph.file(file), Some(from.file.id));
                let arrival = Arrival { file, origin: from.origin, previous, link: link.max(from.link) };
                if link <= from.link.max(Link::Uses) { self.add(arrival) } else { defer(arrival) }
            }
            next += 1;
        }
    }

    /// The files of further components that name an affected path.
    fn borrowers(&self, components: &Components) -> Vec<Arrival<'a>> {
        let changed =
            self.touched.iter().zip(0..).map(|(it, origin)| Affected { path: it.path, component: it.owner, origin });
        let arrived = self.arrivals.iter().map(|&Arrival { file, origin, .. }| Affected {
            path: file.path(),
            component: file.node().component_index(),
            origin,
        });
        let arrival =
            |(file, origin)| Arrival { file: self.graph.file(file), origin, previous: None, link: Link::MayUse };
        borrowers(components, changed.chain(arrived).collect()).into_iter().map(arrival).collect()
    }

    /// If the change reaches a route, or may have removed one, the files with a request that nothing answers.
    fn callers_of_lost_routes(&self, components: &Components, base: &Base) -> Vec<Arrival<'a>> {
        let mut callers = unanswered_requests(self.graph).filter_map(Node::file).peekable();
        if callers.peek().is_none() {
            return Vec::new();
        }
        let has_route = |arrival: &&Arrival| {
            !matches!(self.touched[arrival.origin].role, Role::Asset | Role::Prose)
                && !role::is_test_name(arrival.file.path())
                && arrival.file.nodes().any(|node| node.kind() == NodeKind::Endpoint)
        };
        let by_route = self.arrivals.iter().find(has_route).map(|it| (it.origin, Some(it.file.id)));
        let by_kind = || first_suspect(components, self.touched, base).map(|origin| (origin, None));
        let Some((origin, previous)) = by_route.or_else(by_kind) else { return Vec::new() };
        callers.map(|file| Arrival { file, origin, previous, link: Link::MayUse }).collect()
    }

    /// The files with an edge into this one, and those that call what it overrides.
    fn users(&mut self, arrival: Arrival<'a>) -> Vec<(FileId, Link)> {
        let file = arrival.file;
        let is_script = Ecosystem::of(file.path()) == Some(Ecosystem::Script);
        let link = |edge| if is_script && is_erased(edge) { Link::UsesTypes } else { Link::Uses };
        let edges = file.nodes().flat_map(Node::incoming).filter(|edge| edge.kind() != EdgeKind::Contains);
        let mut users: Vec<_> = edges.filter_map(|edge| Some((user(edge)?, link(edge)))).collect();
        users.sort_unstable();
        users.dedup();
        self.proven.extend(users.iter().filter(|it| it.1 == Link::Uses).map(|it| (it.0.node(), file.id.node())));
        // A script's implementation runs only where something imports it, and a test's is for that test alone.
        // Elsewhere a container or service loader may hand it to any caller of the interface.
        if (!is_script || arrival.link == Link::Changed) && !role::is_in_test_directory(file.path()) {
            users.extend(self.new_callers_of_overridden(file).into_iter().map(|caller| (caller, Link::Uses)));
        }
        users
    }

    /// The callers of the methods that the file overrides, at any remove. Each method gives its callers only once,
    /// since it may have thousands of implementations, and the first to be reached has the strongest link.
    fn new_callers_of_overridden(&mut self, file: File<'a>) -> Vec<FileId> {
        let mut callers = Vec::new();
        let mut pending: Vec<_> = file.nodes().map(|node| (node, file.id.node())).collect();
        while let Some((method, used)) = pending.pop() {
            for declared in method.outgoing().filter(|edge| edge.kind() == EdgeKind::Overrides).map(Edge::to) {
                self.proven.push((declared.index, used));
                if self.overridden.insert(declared.index) {
                    let is_call = |edge: &Edge| !matches!(edge.kind(), EdgeKind::Contains | EdgeKind::Overrides);
                    for caller in declared.incoming().filter(is_call).filter_map(user) {
                        self.proven.push((caller.node(), declared.index));
                        callers.push(caller);
                    }
                    pending.push((declared, declared.index));
                }
            }
        }
        callers
    }
}

/// The file of code that an edge leaves.
fn user(edge: Edge) -> Option<FileId> {
    edge.from().file().filter(|file| file.adapter() != Adapter::Docker).map(|file| file.id)
}

/// Whether an edge into a script says nothing about run time. A value that is used has an import beside it, unless
/// a framework imports it unasked.
fn is_erased(edge: Edge) -> bool {
    match edge.kind() {
        EdgeKind::Imports | EdgeKind::TestFileDependsOn => edge.metadata().get("typeOnly").is_some_and(|it| it == true),
        EdgeKind::References
        | EdgeKind::TestReferences
        | EdgeKind::Extends
        | EdgeKind::Implements
        | EdgeKind::Overrides => edge.evidence().assurance != Assurance::Inferred,
        _ => false,
    }
}
