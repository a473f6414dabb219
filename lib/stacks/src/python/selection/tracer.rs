//! Follows a change through Python code. Start at [`UnitTracer`].
//!
//! A unit is a function or class at the top of a module, and is affected by the units that it names. Whoever has an
//! instance got it from code that names its class, so calls on values of unknown types need not be followed. A module is
//! affected as a whole if importing it may do something else, and so is then each module that imports it.

use std::collections::VecDeque;

use forge_records::{
    graph::{Edge, EdgeKind, File, FileId, Node, NodeId, NodeKind, SymbolKind},
    paths,
};
use rustc_hash::FxHashSet;

use super::{blind_spots::BlindSpots, difference, is_code, registration};
use crate::selection::{Affected, Guess, Scene, Tracer, Use};

/// What is affected.
#[derive(Clone, Copy)]
pub enum Mark<'a> {
    Unit(File<'a>, Node<'a>),
    Whole(File<'a>),
}

pub struct UnitTracer<'a> {
    scene: &'a Scene<'a>,
    units: FxHashSet<NodeId>,
    wholes: FxHashSet<FileId>,
    /// Those whose edges are yet to be followed.
    pending: VecDeque<Mark<'a>>,
    /// Those that no guess has started from yet.
    unguessed: Vec<Mark<'a>>,
    blind_spots: BlindSpots<'a>,
}

impl<'a> Mark<'a> {
    pub fn file(self) -> File<'a> {
        let (Self::Unit(file, _) | Self::Whole(file)) = self;
        file
    }

    /// What is affected if the code of a node is: its unit if it lies in a function, and else all of its module.
    pub fn of(node: Node<'a>) -> Option<Self> {
        let file = node.file().filter(|&file| is_code(file))?;
        let is_function = |it: Node| {
            matches!(it.symbol_kind(), Some(SymbolKind::Function | SymbolKind::Method | SymbolKind::Constructor))
        };
        Some(if around(node).any(is_function) { Self::Unit(file, unit_of(node)) } else { Self::Whole(file) })
    }

    pub fn of_line(file: File<'a>, line: u32) -> Self {
        // What stands before the name of a function is a decorator.
        let holds = |node: &Node| {
            node.symbol_kind().is_some() && node.location().is_some_and(|it| it.line < line && line <= it.end_line)
        };
        file.nodes().filter(holds).last().and_then(Self::of).unwrap_or(Self::Whole(file))
    }

    fn of_user(edge: Edge<'a>) -> Option<Self> {
        let (from, file) = (edge.from(), edge.from().file().filter(|&file| is_code(file))?);
        match edge.kind() {
            EdgeKind::Imports | EdgeKind::TestFileDependsOn => Some(Self::of_line(file, edge.position()?.line)),
            // A base that runs code for each subclass is for `registration` to find.
            EdgeKind::Extends => Some(Self::Unit(file, unit_of(from))),
            _ if edge.metadata().contains_key("onImport") => Some(Self::Whole(file)),
            _ => Self::of(from),
        }
    }
}

impl<'a> UnitTracer<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let (units, wholes, pending, unguessed) = Default::default();
        Self { scene, units, wholes, pending, unguessed, blind_spots: BlindSpots::new(scene) }
    }

    /// Whether it is new.
    fn mark(&mut self, mark: Mark<'a>) -> bool {
        let is_new = match mark {
            Mark::Unit(file, unit) => !self.wholes.contains(&file.id) && self.units.insert(unit.index),
            Mark::Whole(file) => self.wholes.insert(file.id),
        };
        if is_new {
            self.pending.push_back(mark);
            self.unguessed.push(mark);
        }
        is_new
    }

    fn users(&self, mark: Mark<'a>) -> Vec<Mark<'a>> {
        let mut users = Vec::new();
        let edges: Vec<Edge> = match mark {
            Mark::Unit(file, unit) => {
                users.extend(registration::is_used_unnamed(self.scene, file, unit).then_some(Mark::Whole(file)));
                let own =
                    file.nodes().filter(|&node| node.kind() != NodeKind::File && unit_of(node).index == unit.index);
                // A module that is handed on gives access to all its names.
                let of_module = file
                    .node()
                    .incoming()
                    .filter(|it| matches!(it.kind(), EdgeKind::References | EdgeKind::TestReferences));
                own.flat_map(Node::incoming).chain(of_module).collect()
            }
            Mark::Whole(file) => {
                // These run before any module below them.
                let stem = paths::stem(file.path());
                let below = self.scene.graph.files_below(paths::parent(file.path())).filter(|&it| is_code(it));
                let is_preceded = |&it: &File| stem == "__init__" || self.scene.is_test(it);
                if matches!(stem, "__init__" | "conftest") {
                    users.extend(below.filter(is_preceded).map(Mark::Whole));
                }
                file.nodes().flat_map(Node::incoming).collect()
            }
        };
        let is_use = |edge: &Edge| match edge.kind() {
            EdgeKind::Contains | EdgeKind::Requests | EdgeKind::Overrides => false,
            _ => !edge.metadata().contains_key("typeOnly"),
        };
        users.extend(edges.into_iter().filter(is_use).filter_map(Mark::of_user));
        users
    }
}

impl<'a> Tracer<'a> for UnitTracer<'a> {
    fn start(&mut self, file: File<'a>, before: Option<&str>) -> bool {
        let texts = before.zip(self.scene.text(file)).filter(|_| is_code(file));
        let Some(lines) = texts.and_then(|(before, after)| difference::changed_bodies(before, after)) else {
            self.mark(Mark::Whole(file));
            return true;
        };
        for &line in &lines {
            let unit = file
                .nodes()
                .find(|it| it.symbol_kind().is_some() && it.location().is_some_and(|it| it.start_line == line));
            self.mark(unit.map_or(Mark::Whole(file), |unit| Mark::Unit(file, unit_of(unit))));
        }
        !lines.is_empty()
    }

    fn follow(&mut self) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        while let Some(used) = self.pending.pop_front() {
            for user in self.users(used) {
                if self.mark(user) {
                    uses.push(Use { user: user.file(), used: used.file() });
                }
            }
        }
        uses
    }

    fn guess(&mut self, affected: &[Affected<'a>]) -> Vec<Guess<'a>> {
        let guesses = self.blind_spots.users_of_changes(affected);
        guesses
            .into_iter()
            .map(|(mark, guess)| {
                self.mark(mark);
                guess
            })
            .collect()
    }

    fn guess_further(&mut self) -> Vec<Use<'a>> {
        let (affected, mut found) = (std::mem::take(&mut self.unguessed), Vec::new());
        for &used in &affected {
            found.extend(self.blind_spots.users_of(used).into_iter().map(|user| (user, used.file())));
        }
        found.extend(self.blind_spots.stray_importers(&affected));
        found.retain(|&(user, _)| self.mark(user));
        found.into_iter().map(|(user, used)| Use { user: user.file(), used }).collect()
    }
}

/// The node, and the declarations around it.
fn around(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), |node| node.parent()).take_while(|node| node.kind() != NodeKind::File)
}

/// The node at the top of its module that a node lies in. That of a file is itself.
pub fn unit_of(node: Node<'_>) -> Node<'_> {
    around(node).last().unwrap_or(node)
}
