//! The order in which a packet's room is spent, for an outline and for a packet with code.

use forge_rank::is_product_code;
use forge_records::graph::{Edge, Node, NodeId, NodeKind};
use rustc_hash::FxHashSet;

use super::{
    checks::Checks,
    neighbours::Link,
    selection::{LEADING_FILES, RELATED_FILES, SYMBOLS_IN_A_FILE, Selection},
};

/// The files that come before any detail but that of the leading ones.
const CORE_FILES: usize = 12;
const ALL: usize = usize::MAX;

/// One thing that a packet may hold. A number is an index into the selection's list of such things.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    File(usize),
    Symbol(Node<'a>),
    Relation(Edge<'a>),
    Flow(usize),
    /// A test case, and the edge by which it reaches a leading symbol.
    Test(Node<'a>, Edge<'a>),
    Check(usize),
}

/// Items that are taken together or not at all.
pub type Wish<'a> = Vec<Item<'a>>;

impl<'a> Selection<'a> {
    /// The most useful first.
    pub fn outline_wishes(&self, checks: &Checks) -> Vec<Wish<'a>> {
        let related = |skip, count| self.related().skip(skip).take(count).map(|link| self.link_items(link));
        let links = |count: usize| self.links.iter().take(count).map(|link| self.link_items(link));
        let mut wishes: Vec<Wish> = self.file_wishes(LEADING_FILES).collect();
        wishes.extend(self.symbol_wishes(0, LEADING_FILES).chain(self.test_wishes(1)).chain(related(0, 1)));
        wishes.extend(check_wishes(checks, 1).chain(self.file_wishes(CORE_FILES)).chain(self.flow_wishes(1)));
        wishes.extend(self.test_wishes(3).chain(related(1, RELATED_FILES - 1)).chain(self.file_wishes(ALL)));
        wishes.extend(check_wishes(checks, checks.firsts.clamp(3, 6)).chain(self.holder_wishes()));
        wishes.extend(self.symbol_wishes(1, LEADING_FILES).chain(links(2)).chain(self.flow_wishes(ALL)));
        wishes.extend(self.symbol_wishes(0, self.ranked).chain(self.test_wishes(6)));
        wishes.extend(related(RELATED_FILES, ALL).chain(links(6)).chain(self.symbol_wishes(2, LEADING_FILES)));
        wishes.extend(check_wishes(checks, ALL).chain(self.symbol_wishes(1, self.ranked)));
        wishes.extend(self.edges_between_symbols().map(|edge| self.edge_items(edge)));
        wishes.extend(links(ALL).chain(self.test_wishes(ALL)));
        wishes.extend((2..SYMBOLS_IN_A_FILE).flat_map(|nth| self.symbol_wishes(nth, self.ranked)));
        wishes
    }

    /// What stands around the code, the most useful first.
    pub fn frame_wishes(&self, checks: &Checks) -> Vec<Wish<'a>> {
        let related = |count| self.related_to_show().take(count).map(|link| self.file_of(link.node));
        let test = self.tests.first().and_then(test_item).map(|test| vec![test]);
        let crossing = (0..self.flows.len()).filter(|&at| self.flows[at].crosses_http());
        let mut wishes: Vec<Wish> = self.file_wishes(LEADING_FILES).collect();
        wishes.extend(check_wishes(checks, 1).chain(self.flow_wishes(1)).chain(related(1)).chain(test));
        wishes.extend(self.file_wishes(ALL).chain(related(ALL)).chain(self.holder_wishes()));
        wishes.extend(crossing.map(|at| vec![Item::Flow(at)]));
        wishes
    }

    /// What gets the room that the code leaves.
    pub fn spare_wishes(&self, checks: &Checks) -> Vec<Wish<'a>> {
        let tests = |count| self.tests.iter().take(count).filter_map(test_item).map(|test| vec![test]);
        let mut wishes: Vec<Wish> = check_wishes(checks, checks.firsts).chain(tests(3)).collect();
        wishes.extend(self.flow_wishes(ALL).chain(check_wishes(checks, ALL)).chain(tests(ALL)));
        wishes
    }

    /// The symbols of a file whose code cannot be shown.
    pub fn wishes_without_code(&self, at: usize) -> impl Iterator<Item = Wish<'a>> {
        self.files[at].symbols.iter().map(|&node| self.with_file(node))
    }

    /// The first link to each file that is there only for its links.
    fn related(&self) -> impl Iterator<Item = &Link<'a>> {
        let mut seen = FxHashSet::default();
        let is_new = move |link: &&Link| self.place(link.node).is_some_and(|at| at >= self.ranked && seen.insert(at));
        self.links.iter().filter(is_new)
    }

    /// Beside code, a plain user or callee takes room only if the task names what it is linked to.
    pub fn related_to_show(&self) -> impl Iterator<Item = &Link<'a>> {
        const MOST_PLAIN: usize = 2;
        let plain = self.related().filter(|link| {
            self.is_led_by_names && !link.is_beyond_search() && link.node.file().is_some_and(is_product_code)
        });
        self.related().filter(|link| link.is_beyond_search()).chain(plain.take(MOST_PLAIN)).take(RELATED_FILES)
    }

    fn file_wishes(&self, count: usize) -> impl Iterator<Item = Wish<'a>> + use<'a> {
        (0..count.min(self.ranked)).map(|at| vec![Item::File(at)])
    }

    fn holder_wishes(&self) -> impl Iterator<Item = Wish<'a>> {
        self.holders.iter().map(|holder| self.file_of(holder.file.node()))
    }

    fn flow_wishes(&self, count: usize) -> impl Iterator<Item = Wish<'a>> + use<'a> {
        (0..count.min(self.flows.len())).map(|at| vec![Item::Flow(at)])
    }

    /// The `nth` best symbol of each of the first files.
    fn symbol_wishes(&self, nth: usize, files: usize) -> impl Iterator<Item = Wish<'a>> {
        let nodes = self.files.iter().take(files).filter_map(move |chosen| chosen.symbols.get(nth));
        nodes.map(|&node| self.with_file(node))
    }

    fn test_wishes(&self, count: usize) -> impl Iterator<Item = Wish<'a>> {
        self.tests.iter().take(count).map(|link| {
            let mut items = self.file_of(link.node);
            items.extend(test_item(link));
            items
        })
    }

    /// Between the symbols of different files, and once for each pair.
    fn edges_between_symbols(&self) -> impl Iterator<Item = Edge<'a>> {
        let symbols = || self.files.iter().flat_map(|chosen| chosen.symbols.iter().take(2).copied());
        let held: FxHashSet<NodeId> = symbols().map(|node| node.index).collect();
        let is_between =
            move |edge: &Edge| held.contains(&edge.to().index) && self.place(edge.from()) != self.place(edge.to());
        symbols().flat_map(Node::outgoing).filter(is_between)
    }

    fn link_items(&self, link: &Link<'a>) -> Wish<'a> {
        let mut items = self.with_file(link.node);
        if !items.is_empty() {
            items.extend(link.edges.iter().flat_map(|&edge| self.edge_items(edge)));
        }
        items
    }

    /// An edge comes with its ends, so that a packet never names what it does not hold.
    fn edge_items(&self, edge: Edge<'a>) -> Wish<'a> {
        let (from, to) = (self.with_file(edge.from()), self.with_file(edge.to()));
        if from.is_empty() || to.is_empty() { Vec::new() } else { [from, to, vec![Item::Relation(edge)]].concat() }
    }

    /// Empty if the node's file was not chosen.
    fn with_file(&self, node: Node<'a>) -> Wish<'a> {
        let mut items = self.file_of(node);
        if !items.is_empty() && node.kind() != NodeKind::File {
            items.push(Item::Symbol(node));
        }
        items
    }

    fn file_of(&self, node: Node) -> Wish<'a> {
        Vec::from_iter(self.place(node).map(Item::File))
    }
}

fn test_item<'a>(link: &Link<'a>) -> Option<Item<'a>> {
    Some(Item::Test(link.node, *link.edges.last()?))
}

fn check_wishes<'a>(checks: &Checks, count: usize) -> impl Iterator<Item = Wish<'a>> + use<'a> {
    (0..count.min(checks.ordered.len())).map(|at| vec![Item::Check(at)])
}
