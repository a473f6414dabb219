//! What ranking alone misses: the users of the leading symbols, their tests, and the other side of their requests.
//!
//! Walks go from symbol to symbol and never turn round, so a helper or a test file that two features share does not
//! join them. Crossing HTTP, or an interface to its implementation, is one hop, and there are at most two.

use forge_lookup::reach::{self, Step};
use forge_records::graph::{Edge, EdgeKind, FileId, Node, NodeKind};
use forge_select::checks::is_test_path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flows::is_statement;

/// Bounds the work around a symbol that everything uses.
const MOST_EDGES: usize = 200;
const MOST_SECOND_HOPS: usize = 12;
const LONGEST_HOP: usize = 5;
/// A file that so many others use is a utility, which says nothing about one task.
const USERS_OF_A_UTILITY: usize = 20;

/// A node near a seed.
#[derive(Clone)]
pub struct Link<'a> {
    pub seed: Node<'a>,
    pub node: Node<'a>,
    pub side: Side,
    /// From the seed outwards.
    pub edges: Vec<Edge<'a>>,
    pub hops: usize,
}

/// What the node is to the seed, the most useful first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Server,
    Client,
    Statement,
    Implementation,
    User,
    Used,
    Test,
}

impl<'a> Link<'a> {
    fn start(seed: Node<'a>) -> Self {
        Self { seed, node: seed, side: Side::User, edges: Vec::new(), hops: 1 }
    }

    /// To what a flow comes to after the seed, however many hops away.
    pub fn down_a_flow(seed: Node<'a>, node: Node<'a>) -> Self {
        Self { node, side: if is_statement(node) { Side::Statement } else { Side::Used }, ..Self::start(seed) }
    }

    /// Whether it crosses HTTP or leads into a mapper, where no search for a name would follow.
    pub fn is_beyond_search(&self) -> bool {
        matches!(self.side, Side::Server | Side::Client | Side::Statement)
    }

    pub fn reason(&self) -> String {
        let verb = match self.side {
            Side::Server => "serves",
            Side::Client => "requests",
            Side::Statement => "statement-of",
            Side::Implementation => "implements",
            Side::User => "uses",
            Side::Used => "used-by",
            Side::Test => "tests",
        };
        let request = self.edges.iter().find(|edge| edge.kind() == EdgeKind::Requests);
        format!("{verb}:{}", request.map_or(self.seed, |edge| edge.to()).name())
    }

    fn along(&self, edge: Edge<'a>, node: Node<'a>, side: Side) -> Self {
        let edges = self.edges.iter().copied().chain((edge.kind() != EdgeKind::Contains).then_some(edge)).collect();
        Self { node, side, edges, ..*self }
    }

    fn next_hop(&self) -> Self {
        Self { hops: self.hops + 1, ..self.clone() }
    }
}

/// The second hop is taken only to cross HTTP, from across it, or to the statement behind a mapper's method.
pub fn around(seed: Node<'_>) -> Vec<Link<'_>> {
    let start = Link::start(seed);
    let (mut first, mut second) = (Vec::new(), Vec::new());
    add_users(&start, 0, &mut first);
    add_servers(&start, &mut first);
    add_used(&start, &mut first);
    for link in first.iter().filter(|link| matches!(link.side, Side::User | Side::Client)).take(MOST_SECOND_HOPS) {
        add_users(&link.next_hop(), 1, &mut second);
    }
    for link in first.iter().filter(|link| link.side == Side::Used).take(MOST_SECOND_HOPS) {
        add_servers(&link.next_hop(), &mut second);
        add_used(&link.next_hop(), &mut second);
    }
    first.extend(second.into_iter().filter(Link::is_beyond_search));
    first
}

/// The handlers of the seed's own requests, the senders of those that it handles, and its tests.
pub fn across_http_or_tests(seed: Node<'_>) -> Vec<Link<'_>> {
    let (start, mut links) = (Link::start(seed), Vec::new());
    add_users(&start, 0, &mut links);
    add_servers(&start, &mut links);
    links.retain(|link| link.is_beyond_search() || link.side == Side::Test);
    links
}

/// Remembers how many files use each file, up to [`USERS_OF_A_UTILITY`].
#[derive(Default)]
pub struct Popularity(FxHashMap<FileId, usize>);

impl Popularity {
    /// How many other files use the file of a callee. Zero for any other link.
    pub fn of_callee(&mut self, link: &Link) -> usize {
        let Some(file) = link.node.file().filter(|_| link.side == Side::Used) else { return 0 };
        *self.0.entry(file.id).or_insert_with(|| {
            let mut seen = FxHashSet::from_iter([file.id]);
            let users = file.nodes().flat_map(Node::incoming).filter_map(|edge| edge.from().file());
            users.filter(|user| seen.insert(user.id) && !is_test_path(user.path())).take(USERS_OF_A_UTILITY).count()
        })
    }

    pub fn is_common_callee(&mut self, link: &Link) -> bool {
        self.of_callee(link) == USERS_OF_A_UTILITY
    }
}

fn add_users<'a>(link: &Link<'a>, depth: usize, links: &mut Vec<Link<'a>>) {
    let step = Step { node: link.node, distance: depth as u32, hop: None };
    for hop in step.arrivals().take(MOST_EDGES) {
        let kind = hop.edge.kind();
        let is_dispatch = kind == EdgeKind::Overrides && hop.edge.to().index == hop.from.index;
        let side = match kind {
            _ if hop.from.kind() == NodeKind::Test => Side::Test,
            EdgeKind::Requests => Side::Client,
            EdgeKind::Overrides | EdgeKind::Implements | EdgeKind::Extends if !is_dispatch => Side::Implementation,
            _ => link.side,
        };
        let next = link.along(hop.edge, hop.from, side);
        if is_dispatch || matches!(hop.from.kind(), NodeKind::Endpoint | NodeKind::Event | NodeKind::HttpCall) {
            if depth < LONGEST_HOP && links.len() < MOST_EDGES {
                add_users(&next, depth + 1, links);
            }
        } else if side == Side::Test || hop.from.file().is_some_and(|file| !is_test_path(file.path())) {
            // What merely holds the seed does not use it.
            if !next.edges.is_empty() {
                links.push(next);
            }
        }
    }
}

fn add_servers<'a>(link: &Link<'a>, links: &mut Vec<Link<'a>>) {
    let calls = reach::members(link.node).chain([link.node]).filter(|node| node.kind() == NodeKind::HttpCall);
    for request in calls.flat_map(Node::outgoing).filter(|edge| edge.kind() == EdgeKind::Requests).take(MOST_EDGES) {
        let endpoint = request.to();
        let handler = endpoint.outgoing().find(|edge| edge.kind() == EdgeKind::HandledBy).map_or(endpoint, Edge::to);
        links.push(link.along(request, handler, Side::Server));
    }
}

fn add_used<'a>(link: &Link<'a>, links: &mut Vec<Link<'a>>) {
    let runs = |edge: &Edge| matches!(edge.kind(), EdgeKind::Calls | EdgeKind::Renders | EdgeKind::RoutesTo);
    let edges = link.node.outgoing().filter(|edge| runs(edge) && edge.to().file().is_some());
    let side = |node| if is_statement(node) { Side::Statement } else { Side::Used };
    links.extend(edges.take(MOST_EDGES).map(|edge| link.along(edge, edge.to(), side(edge.to()))));
}
