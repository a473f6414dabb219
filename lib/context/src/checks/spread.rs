//! Follows a change from file to file. Start at [`Spread::new`].
//!
//! The unit is the file, since loading a module or class runs its top level whichever member is wanted. Beside the
//! edges of the map it follows guesses, wherever the map is known to be blind.

use forge_records::{
    Adapter,
    graph::{Assurance, Edge, EdgeKind, File, FileId, Graph, Node, NodeKind},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    blind_spots::BlindSpots,
    components::Components,
    role::{self, Ecosystem, Role},
    touched::{Touched, unanswered_requests},
};

pub struct Spread<'a> {
    graph: &'a Graph,
    touched: &'a [Touched<'a>],
    /// Those reached at run time come first, and among them the nearest.
    pub arrivals: Vec<Arrival<'a>>,
    places: FxHashMap<FileId, usize>,
    /// Each use at run time that an edge proves, as the user and the used file.
    proven: Vec<(FileId, FileId)>,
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
    pub fn new(components: &Components<'a>, touched: &'a [Touched<'a>]) -> Self {
        let graph = components.graph;
        let mut spread =
            Self { graph, touched, arrivals: Vec::new(), places: FxHashMap::default(), proven: Vec::new() };
        let mut blind = BlindSpots::new(graph);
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
        guessed.extend(spread.callers_of_lost_routes(components));
        spread.follow(guessed, spread.arrivals.len(), &mut blind, |arrival| typed.push(arrival));
        spread.follow(typed, spread.arrivals.len(), &mut blind, |_| {});
        spread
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
        let mut uses: FxHashMap<FileId, Vec<FileId>> = FxHashMap::default();
        self.proven.iter().for_each(|&(user, used)| uses.entry(user).or_default().push(used));
        let (mut pending, mut loaded) = (files.collect::<Vec<_>>(), FxHashSet::default());
        while let Some(file) = pending.pop() {
            loaded.insert(file);
            pending.extend(uses.remove(&file).unwrap_or_default());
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
            let mut users = users(from);
            users.extend(blind.users_of_file(from.file).into_iter().map(|file| (file.id, Link::MayUse)));
            users.sort_unstable();
            users.dedup_by_key(|(file, _)| *file);
            for (file, link) in users {
                self.proven.extend((link == Link::Uses).then_some((file, from.file.id)));
                let (file, previous) = (self.graph.file(file), Some(from.file.id));
                let arrival = Arrival { file, origin: from.origin, previous, link: link.max(from.link) };
                if link <= from.link.max(Link::Uses) { self.add(arrival) } else { defer(arrival) }
            }
            next += 1;
        }
    }

    /// If the change reaches a route, or may have removed one, the files with a request that nothing answers.
    fn callers_of_lost_routes(&self, components: &Components) -> Vec<Arrival<'a>> {
        let has_route = |arrival: &&Arrival| {
            !matches!(self.touched[arrival.origin].role, Role::Asset | Role::Prose)
                && arrival.file.nodes().any(|node| node.kind() == NodeKind::Endpoint)
        };
        let by_route = self.arrivals.iter().find(has_route).map(|it| (it.origin, Some(it.file.id)));
        let by_kind = || self.touched.iter().position(|it| it.may_have_served(components)).map(|origin| (origin, None));
        let Some((origin, previous)) = by_route.or_else(by_kind) else { return Vec::new() };
        let callers = unanswered_requests(self.graph).filter_map(Node::file);
        callers.map(|file| Arrival { file, origin, previous, link: Link::MayUse }).collect()
    }
}

/// The files with an edge into this one.
fn users(arrival: Arrival) -> Vec<(FileId, Link)> {
    let file = arrival.file;
    let is_script = Ecosystem::of(file.path()) == Some(Ecosystem::Script);
    // A script's implementation runs only where something imports it, and a test's is for that test alone. Elsewhere
    // a container or service loader may hand it to any caller of the interface.
    let is_injectable = (!is_script || arrival.link == Link::Changed) && !role::is_in_test_directory(file.path());
    let mut users = Vec::new();
    let mut add = |edge: Edge, link: &dyn Fn() -> Link| {
        if let Some(user) = edge.from().file().filter(|user| user.id != file.id && user.adapter() != Adapter::Docker) {
            users.push((user.id, link()));
        }
    };
    for node in file.nodes() {
        for edge in node.incoming().filter(|edge| edge.kind() != EdgeKind::Contains) {
            add(edge, &|| if is_script && is_erased(edge) { Link::UsesTypes } else { Link::Uses });
        }
        for declared in if is_injectable { overridden(node) } else { Vec::new() } {
            let is_call = |edge: &Edge| !matches!(edge.kind(), EdgeKind::Contains | EdgeKind::Overrides);
            declared.incoming().filter(is_call).for_each(|edge| add(edge, &|| Link::Uses));
        }
    }
    users
}

/// The methods that this one overrides, at any remove.
fn overridden(method: Node<'_>) -> Vec<Node<'_>> {
    let (mut all, mut next, mut current) = (Vec::<Node>::new(), 0, Some(method));
    while let Some(method) = current {
        for edge in method.outgoing().filter(|edge| edge.kind() == EdgeKind::Overrides) {
            if all.iter().all(|known| known.index != edge.to().index) {
                all.push(edge.to());
            }
        }
        current = all.get(next).copied();
        next += 1;
    }
    all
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
