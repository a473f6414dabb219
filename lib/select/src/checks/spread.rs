//! The files that a change reaches, each with the way to it. [`super::walk`] finds them.

use forge_records::graph::{Edge, EdgeKind, File, FileId, Node};
use forge_stacks::selection::{Reason, Scene};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{dependents::is_deployment, touched::Touched};

pub struct Spread<'a> {
    scene: &'a Scene<'a>,
    touched: &'a [Touched<'a>],
    /// Those that edges prove come first, and among them the nearest.
    pub arrivals: Vec<Arrival<'a>>,
    /// The changed paths in which only comments and layout differ.
    pub inert: FxHashSet<&'a str>,
    /// The files that reach into another component, each with the index of a changed path that they lead to. Their
    /// own component's checks are due, whether or not they are arrivals.
    pub outsiders: Vec<(File<'a>, usize)>,
    pub places: FxHashMap<FileId, usize>,
    /// By a path, the files that name it.
    pub namers: FxHashMap<&'a str, Vec<File<'a>>>,
    /// Those arrivals through types that fail if their types do not check.
    pub type_checked: FxHashSet<FileId>,
}

#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub file: File<'a>,
    /// The index of the changed path that it started from.
    pub origin: usize,
    pub previous: Option<FileId>,
    /// That of the weakest step on the way.
    pub reason: Reason,
}

impl<'a> Spread<'a> {
    pub fn empty(scene: &'a Scene<'a>, touched: &'a [Touched<'a>]) -> Self {
        let (arrivals, inert, outsiders, places, namers, type_checked) = Default::default();
        Self { scene, touched, arrivals, inert, outsiders, places, namers, type_checked }
    }

    pub fn arrival(&self, file: File) -> Option<Arrival<'a>> {
        self.places.get(&file.id).map(|&place| self.arrivals[place])
    }

    pub fn checks_types_of(&self, test: File) -> bool {
        self.type_checked.contains(&test.id)
    }

    /// The paths from the change to the file, both included.
    pub fn via(&self, arrival: Arrival<'a>) -> Vec<String> {
        let way = std::iter::successors(Some(arrival), |it| self.arrival(self.scene.graph.file(it.previous?)));
        let mut via: Vec<&str> = way.map(|it| it.file.path()).chain([self.touched[arrival.origin].path]).collect();
        via.dedup();
        via.into_iter().rev().map(str::to_owned).collect()
    }

    /// The files that are known to load or to name a path, whatever they use of it.
    pub fn users_of(&self, path: &str) -> impl Iterator<Item = File<'a>> {
        let edges = self.scene.graph.file_at(path).into_iter().flat_map(File::nodes).flat_map(Node::incoming);
        edges.filter_map(user).chain(self.namers.get(path).into_iter().flatten().copied())
    }
}

/// The file of code that an edge leaves.
pub fn user(edge: Edge<'_>) -> Option<File<'_>> {
    edge.from().file().filter(|&file| edge.kind() != EdgeKind::Contains && !is_deployment(file))
}
