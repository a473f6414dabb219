//! One way from a page or an endpoint, through a leading symbol, to the handler or the statement at its other end.
//! Start at [`Flow::through`].

use std::collections::VecDeque;

use forge_lookup::reach::{self, Step};
use forge_records::graph::{Edge, EdgeKind, Node, NodeId, NodeKind, SymbolKind};
use forge_select::checks::is_test_path;
use rustc_hash::FxHashMap;

/// Bound the walk around a symbol that everything uses, or that uses everything.
const MOST_NODES: usize = 300;
const MOST_HOPS_UP: usize = 10;
const MOST_HOPS_DOWN: usize = 5;

pub struct Flow<'a> {
    /// Each runs the next.
    pub nodes: Vec<Node<'a>>,
    /// The index of the node that it was made for.
    pub seed: usize,
}

impl<'a> Flow<'a> {
    /// `None` if the map knows no page, endpoint or statement on either side of the seed.
    pub fn through(seed: Node<'a>) -> Option<Self> {
        let mut nodes = best_way(seed, MOST_HOPS_UP, users, |node| match node.kind() {
            NodeKind::Page => 4,
            NodeKind::UiComponent => 3,
            _ if reach::members(node).any(|member| member.kind() == NodeKind::HttpCall) => 2,
            NodeKind::Endpoint => 1,
            _ => 0,
        });
        nodes.reverse();
        let place = nodes.len() - 1;
        let is_handler = |node: Node| node.incoming().any(|edge| edge.kind() == EdgeKind::HandledBy);
        let to_handler = best_way(seed, MOST_HOPS_DOWN, used, |node| u8::from(is_handler(node) || is_statement(node)));
        nodes.extend(&to_handler[1..]);
        if let Some(&handler) = to_handler[1..].last() {
            nodes.extend(&best_way(handler, MOST_HOPS_DOWN, used, |node| u8::from(is_statement(node)))[1..]);
        }
        let is_landmark =
            |node: &Node| matches!(node.kind(), NodeKind::Page | NodeKind::Endpoint) || is_statement(*node);
        (nodes.len() > 2 && nodes.iter().any(is_landmark)).then_some(Self { nodes, seed: place })
    }

    pub fn has(&self, node: Node) -> bool {
        self.nodes.iter().any(|own| own.index == node.index)
    }

    pub fn crosses_http(&self) -> bool {
        self.nodes.iter().any(|node| node.kind() == NodeKind::HttpCall)
    }

    /// As a reader would name them. A request goes by its endpoint, and a method of an interface by what implements it.
    pub fn steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        for (at, &node) in self.nodes.iter().enumerate() {
            let owner =
                node.parent().filter(|parent| parent.kind() != NodeKind::File && node.kind() == NodeKind::Symbol);
            steps.push(match node.kind() {
                _ if self.is_implemented_next(at) => continue,
                NodeKind::HttpCall => continue,
                NodeKind::Page => format!("page {}", node.name()),
                _ if is_statement(node) => format!("SQL {}", node.name()),
                _ => owner.map_or_else(|| node.name().to_owned(), |owner| format!("{}.{}", owner.name(), node.name())),
            });
        }
        steps
    }

    /// The functions and the statement that run after the seed, the last first.
    pub fn further_code(&self) -> impl Iterator<Item = Node<'a>> {
        let leads_to_statement = |at: usize| self.nodes.get(at + 1).is_some_and(|next| is_statement(*next));
        let has_code = move |&at: &usize| {
            self.nodes[at].kind() == NodeKind::Symbol && !self.is_implemented_next(at) && !leads_to_statement(at)
        };
        (self.seed + 1..self.nodes.len()).rev().filter(has_code).map(|at| self.nodes[at])
    }

    fn is_implemented_next(&self, at: usize) -> bool {
        let is_it = |edge: Edge| edge.kind() == EdgeKind::Overrides && edge.to().index == self.nodes[at].index;
        self.nodes.get(at + 1).is_some_and(|next| next.outgoing().any(is_it))
    }
}

pub fn is_statement(node: Node) -> bool {
    node.symbol_kind() == Some(SymbolKind::Statement)
}

/// The shortest way from `start` to the node of highest merit, or `start` alone if none has any.
fn best_way<'a>(
    start: Node<'a>,
    most_hops: usize,
    next: fn(Node<'a>) -> Vec<Node<'a>>,
    merit: impl Fn(Node) -> u8,
) -> Vec<Node<'a>> {
    let mut came_from: FxHashMap<NodeId, Option<Node>> = FxHashMap::from_iter([(start.index, None)]);
    let (mut pending, mut best) = (VecDeque::from([(start, 0)]), (0, start));
    while let Some((node, hops)) = pending.pop_front() {
        if hops > 0 && merit(node) > best.0 {
            best = (merit(node), node);
        }
        if hops < most_hops && came_from.len() < MOST_NODES {
            for other in next(node) {
                came_from.entry(other.index).or_insert_with(|| {
                    pending.push_back((other, hops + 1));
                    Some(node)
                });
            }
        }
    }
    let mut way = Vec::from_iter(std::iter::successors(Some(best.1), |node| came_from[&node.index]));
    way.reverse();
    way
}

/// What runs a node, tests aside.
fn users(node: Node<'_>) -> Vec<Node<'_>> {
    use EdgeKind::{Calls, Contains, HandledBy, Overrides, Publishes, References, Renders, Requests, RoutesTo};
    let is_callback = matches!(node.symbol_kind(), Some(SymbolKind::Function | SymbolKind::Method));
    let hops = Step { node, distance: 1, hop: None }.arrivals().take(MOST_NODES);
    let runs = hops.filter(|hop| match hop.edge.kind() {
        Calls | Contains | HandledBy | Overrides | Publishes | Renders | Requests | RoutesTo => true,
        kind => kind == References && is_callback,
    });
    runs.map(|hop| hop.from).filter(|user| user.file().is_some_and(|file| !is_test_path(file.path()))).collect()
}

/// What a node runs. A method of an interface leads on only if one class implements it.
fn used(node: Node<'_>) -> Vec<Node<'_>> {
    let runs = |edge: &Edge| match edge.kind() {
        EdgeKind::Contains => edge.to().kind() == NodeKind::HttpCall,
        kind => matches!(kind, EdgeKind::Calls | EdgeKind::Requests | EdgeKind::HandledBy),
    };
    let mut nodes: Vec<Node> = node.outgoing().filter(runs).map(Edge::to).take(MOST_NODES).collect();
    let mut overrides = node.incoming().filter(|edge| edge.kind() == EdgeKind::Overrides);
    if let (Some(only), None) = (overrides.next(), overrides.next()) {
        nodes.push(only.from());
    }
    nodes
}
