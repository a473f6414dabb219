//! What reaches a node: its users, their users, and so on, across HTTP too. Start at [`Reach::new`].
//!
//! The walk goes from symbol to symbol. It does not spread from a member to its class or file, nor from one
//! implementation of a method to another, since those lead to code that never runs the member.

use std::collections::hash_map::Entry;

use forge_records::graph::{Edge, EdgeKind, File, Node, NodeId, NodeKind, SymbolKind};
use forge_stacks::conventions;
use rustc_hash::FxHashMap;

/// All that reaches some seeds, each node by one of its shortest paths.
pub struct Reach<'a> {
    steps: Vec<Step<'a>>,
    places: FxHashMap<NodeId, u32>,
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub node: Node<'a>,
    /// 0 for a seed.
    pub distance: u32,
    /// The first hop of the node's path to a seed.
    pub hop: Option<Hop<'a>>,
}

/// One node's direct way to another.
#[derive(Clone, Copy)]
pub struct Hop<'a> {
    pub from: Node<'a>,
    pub to: Node<'a>,
    /// It runs the other way when `to` implements `from`, and when `to` is the file of the component `from`.
    pub edge: Edge<'a>,
}

impl<'a> Reach<'a> {
    /// To start from a whole class or file, give [`with_members`] of it.
    pub fn new(seeds: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut reach = Self { steps: Vec::new(), places: FxHashMap::default() };
        for node in seeds {
            reach.add(Step { node, distance: 0, hop: None });
        }
        let mut next = 0;
        while let Some(&step) = reach.steps.get(next) {
            for hop in step.arrivals() {
                reach.add(Step { node: hop.from, distance: step.distance + 1, hop: Some(hop) });
            }
            next += 1;
        }
        reach
    }

    /// Nearest first, beginning with the seeds.
    pub fn steps(&self) -> &[Step<'a>] {
        &self.steps
    }

    pub fn step(&self, node: Node) -> Option<Step<'a>> {
        self.places.get(&node.index).map(|&place| self.steps[place as usize])
    }

    /// The hops from a node to its nearest seed.
    pub fn path(&self, node: Node) -> impl Iterator<Item = Hop<'a>> {
        let first = self.step(node).and_then(|step| step.hop);
        std::iter::successors(first, |hop| self.step(hop.to)?.hop)
    }

    fn add(&mut self, step: Step<'a>) {
        if let Entry::Vacant(place) = self.places.entry(step.node.index) {
            place.insert(self.steps.len() as u32);
            self.steps.push(step);
        }
    }
}

impl<'a> Step<'a> {
    /// Every hop that arrives at this node.
    pub fn arrivals(self) -> impl Iterator<Item = Hop<'a>> {
        let (to, is_seed) = (self.node, self.distance == 0);
        let users = to.incoming().filter_map(move |edge| {
            let from = match edge.kind() {
                EdgeKind::Contains => runner(to)?,
                // A file's statements may use a symbol, but the file's importers do not. A template is rendered whole.
                _ if to.kind() == NodeKind::File && !is_seed && edge.kind() != EdgeKind::Renders => return None,
                // An implementation depends on how a method is declared, but not on what that method calls.
                EdgeKind::Overrides if !is_seed => return None,
                // Such an endpoint is reached by the uses on its own lines, below.
                EdgeKind::HandledBy if !is_seed && is_written_inside(edge.from(), to) => return None,
                EdgeKind::References if only_lists(edge) => return None,
                _ => edge.from(),
            };
            Some(Hop { from, to, edge })
        });
        let users = users.flat_map(|hop| inline_endpoints(hop.edge).map(move |from| Hop { from, ..hop }).chain([hop]));
        let is_component_file = to.kind() == NodeKind::File && to.file().is_some_and(is_a_component);
        let standing_for_it = to.outgoing().filter(move |edge| match edge.kind() {
            EdgeKind::Overrides => true,
            EdgeKind::Contains => is_component_file && edge.to().kind() == NodeKind::UiComponent,
            _ => false,
        });
        users.chain(standing_for_it.map(move |edge| Hop { from: edge.to(), to, edge }))
    }
}

impl<'a> Hop<'a> {
    /// The hop along an edge.
    pub fn along(edge: Edge<'a>) -> Self {
        Self { from: edge.from(), to: edge.to(), edge }
    }

    /// The kind of the edge, or what it means when it is followed backwards.
    pub fn relation(self) -> &'static str {
        match (self.edge.kind(), self.edge.to().index == self.to.index) {
            (kind, true) => kind.into(),
            (EdgeKind::Overrides, false) => "dispatches-to",
            (_, false) => "declared-in",
        }
    }
}

/// A node, then all that it contains, each before its own members.
pub fn with_members(node: Node<'_>) -> Vec<Node<'_>> {
    let (mut all, mut pending) = (Vec::new(), vec![node]);
    while let Some(node) = pending.pop() {
        all.push(node);
        let first = pending.len();
        pending.extend(members(node));
        pending[first..].reverse();
    }
    all
}

/// What a node directly contains.
pub fn members(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.outgoing().filter(|edge| edge.kind() == EdgeKind::Contains).map(Edge::to)
}

/// The node that may run this one without naming it: the maker of a request, the function around a callback, or the
/// component or suite whose hook it is.
pub fn runner(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        NodeKind::HttpCall => node.parent(),
        NodeKind::Symbol if is_test_hook(node) => node.parent(),
        NodeKind::Symbol => std::iter::successors(node.parent(), |parent| parent.parent()).find(|parent| {
            matches!(parent.kind(), NodeKind::UiComponent | NodeKind::Test)
                || matches!(
                    parent.symbol_kind(),
                    Some(SymbolKind::Function | SymbolKind::Method | SymbolKind::Constructor | SymbolKind::Field)
                )
        }),
        _ => None,
    }
}

/// The endpoints whose own lines hold a use. One function can list many routes, each with its code in a lambda.
fn inline_endpoints(edge: Edge<'_>) -> impl Iterator<Item = Node<'_>> {
    let owner = edge.from();
    let line = edge.position().filter(|_| matches!(edge.kind(), EdgeKind::Calls | EdgeKind::References));
    line.into_iter().flat_map(move |at| {
        let endpoints = owner.incoming().filter(|edge| edge.kind() == EdgeKind::HandledBy).map(Edge::from);
        endpoints.filter(move |endpoint| spans(*endpoint, at.line) && is_written_inside(*endpoint, owner))
    })
}

fn is_a_component(file: File) -> bool {
    conventions::all().any(|stack| stack.component_files.contains(&file.adapter()))
}

fn is_written_inside(endpoint: Node, handler: Node) -> bool {
    let (Some(own), Some(other)) = (endpoint.location(), handler.location()) else { return false };
    endpoint.file().map(|it| it.id) == handler.file().map(|it| it.id)
        && own.line > other.line
        && spans(handler, own.line)
}

fn spans(node: Node, line: u32) -> bool {
    node.location().is_some_and(|location| (location.start_line..=location.end_line).contains(&line))
}

/// A method of a test class that no code uses is there for the framework to call.
fn is_test_hook(node: Node) -> bool {
    node.incoming().count() == 1 && node.parent().is_some_and(|parent| parent.kind() == NodeKind::TestSuite)
}

/// A route table names every page's component, and a store every one of its actions. Whoever uses the router or the
/// store does not run them all.
fn only_lists(reference: Edge) -> bool {
    let (from, to) = (reference.from(), reference.to());
    let routes_to_it = |edge: Edge| {
        edge.kind() == EdgeKind::RoutesTo && edge.from().file().map(|it| it.id) == from.file().map(|it| it.id)
    };
    match to.kind() {
        NodeKind::UiComponent => to.incoming().any(routes_to_it),
        _ => from.kind() == NodeKind::Store && to.parent().is_some_and(|parent| parent.index == from.index),
    }
}
