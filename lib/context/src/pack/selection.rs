//! Decides what a packet would hold if it had room, and in which order that room is spent.

use forge_records::graph::{Edge, EdgeKind, File, FileId, Graph, Node, NodeId, NodeKind};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    checks::Checks,
    neighbours::{self, Link, Popularity, Side},
};
use crate::{
    rank::{Ranking, ScoredNode},
    reach,
    scope::Scope,
};

/// The files whose symbols lead to neighbours and tests, unless the task names more.
const LEADING_FILES: usize = 3;
const MOST_LEADING_FILES: usize = 8;
/// So many of the best files bring their tests and the other side of their requests, even if they do not lead.
const CROSSING_FILES: usize = 6;
/// The files that come before any detail but that of the leading ones.
const CORE_FILES: usize = 12;
const RELATED_FILES: usize = 4;
const SYMBOLS_IN_A_FILE: usize = 5;

/// One thing that a packet may hold.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// An index into [`Selection::files`].
    File(usize),
    Symbol(Node<'a>),
    Relation(Edge<'a>),
    /// A test case, and the edge by which it reaches a leading symbol.
    Test(Node<'a>, Edge<'a>),
    Check(usize),
    /// The text of a node, around a line if it is too long.
    Excerpt(Node<'a>, Option<u32>),
}

pub struct Selection<'a> {
    /// The ranked files, then the related ones.
    pub files: Vec<Chosen<'a>>,
    /// How many more files match or are related.
    pub other_files: usize,
    places: FxHashMap<FileId, usize>,
    ranked: usize,
    /// For each leading file, the nodes whose neighbours are wanted.
    seeds: Vec<Vec<Node<'a>>>,
    /// The most useful first, and one for each seed and file.
    links: Vec<Link<'a>>,
    tests: Vec<Link<'a>>,
}

pub struct Chosen<'a> {
    pub file: File<'a>,
    pub reasons: Vec<String>,
    /// Best first.
    pub symbols: Vec<Node<'a>>,
    /// The line that the task points at, or matches best.
    line: Option<u32>,
}

impl<'a> Selection<'a> {
    /// `room` is how many files are worth their place in this budget.
    pub fn new(graph: &'a Graph, ranking: &Ranking<'a>, scope: &Scope, room: usize) -> Self {
        let (files, places, seeds, links, tests) = Default::default();
        let mut selection = Self { files, other_files: 0, places, ranked: 0, seeds, links, tests };
        let (mut seeds, mut runners_up) = (Vec::new(), Vec::new());
        // What the task names leads alone, unless none of it may be edited.
        let is_named = |file| ranking.mentions_in(file).next().is_some();
        let mut named = ranking.files.iter().take_while(|ranked| is_named(ranked.file));
        let others_lead = !named.any(|ranked| scope.contains(ranked.file.path()));
        let best = ranking.best(room);
        let nodes: Vec<_> = best.par_iter().map(|ranked| ranking.nodes_in(ranked)).collect();
        for (ranked, nodes) in best.into_iter().zip(nodes) {
            let leads = is_named(ranked.file)
                || (others_lead && seeds.len() < LEADING_FILES && ranking.is_near_the_best(ranked));
            if leads && seeds.len() < MOST_LEADING_FILES {
                seeds.push(seeds_of(ranked.file, &nodes));
            } else if others_lead && selection.files.len() < CROSSING_FILES && !nodes.is_empty() {
                let is_sure = nodes[0].has_word;
                runners_up.extend(seeds_of(ranked.file, &nodes).into_iter().map(|seed| (seed, is_sure)));
            }
            let line = ranking.line_in(ranked);
            selection.add(Chosen { file: ranked.file, reasons: ranking.reasons(ranked), symbols: shown(&nodes), line });
        }
        // A file that the scope spells out is wanted, whatever its words.
        for file in scope.entries().iter().filter_map(|entry| graph.file_at(entry)) {
            if selection.place(file.node()).is_none() {
                seeds.extend((seeds.len() < LEADING_FILES).then(|| seeds_of(file, &[])));
                selection.add(Chosen { file, reasons: vec!["scope".to_owned()], symbols: Vec::new(), line: None });
            }
        }
        for chosen in selection.files.iter_mut().filter(|chosen| chosen.symbols.is_empty()) {
            chosen.symbols = outline(chosen.file);
        }
        selection.ranked = selection.files.len();
        selection.seeds = seeds;
        selection.find_links(ranking, &runners_up);
        selection.add_related(ranking, room.max(selection.ranked) + RELATED_FILES);
        selection
    }

    /// Groups of items, the most useful first. A group is taken whole or not at all.
    pub fn wishes(&self, checks: &Checks, with_source: bool) -> Vec<Vec<Item<'a>>> {
        let files = |from: usize, to: usize| (from..to.min(self.ranked)).map(|at| vec![Item::File(at)]);
        let symbols = |nth: usize, files: usize| {
            let nodes = self.files.iter().take(files).filter_map(move |chosen| chosen.symbols.get(nth));
            nodes.map(|&node| self.with_file(node))
        };
        let related = |skip: usize, count: usize| {
            let mut seen = FxHashSet::default();
            let is_new =
                move |link: &&Link| self.place(link.node).is_some_and(|at| at >= self.ranked && seen.insert(at));
            self.links.iter().filter(is_new).skip(skip).take(count).map(|link| self.link_items(link))
        };
        let links = |count: usize| self.links.iter().take(count).map(|link| self.link_items(link));
        let tests = |count: usize| self.tests.iter().take(count).map(|link| self.test_items(link));
        let excerpts = |nth: usize, files: usize| {
            let chosen = self.files.iter().enumerate().take(if with_source { files } else { 0 });
            chosen.filter_map(move |(at, chosen)| {
                let node = chosen.symbols.get(nth).copied().or((nth == 0).then(|| chosen.file.node()))?;
                Some(vec![Item::File(at), Item::Excerpt(node, chosen.line)])
            })
        };
        let early_checks = checks.firsts.clamp(3, 6);
        let checks = |count: usize| (0..checks.ordered.len()).take(count).map(|at| vec![Item::Check(at)]);
        let all = usize::MAX;

        let mut wishes: Vec<Vec<Item>> = files(0, LEADING_FILES).collect();
        wishes.extend(symbols(0, LEADING_FILES).chain(tests(1)).chain(related(0, 1)).chain(checks(1)));
        wishes.extend(files(0, CORE_FILES).chain(tests(3)).chain(related(1, RELATED_FILES - 1)).chain(files(0, all)));
        wishes.extend(checks(early_checks).chain(symbols(1, LEADING_FILES)).chain(links(2)));
        wishes.extend(excerpts(0, LEADING_FILES));
        wishes.extend(symbols(0, self.ranked).chain(tests(6)).chain(related(RELATED_FILES, all)).chain(links(6)));
        wishes.extend(symbols(2, LEADING_FILES).chain(checks(all)).chain(symbols(1, self.ranked)));
        wishes.extend(self.edges_between_symbols().map(|edge| self.edge_items(edge)));
        wishes.extend(links(all).chain(tests(all)));
        wishes.extend((2..SYMBOLS_IN_A_FILE).flat_map(|nth| symbols(nth, self.ranked)));
        wishes.extend((0..SYMBOLS_IN_A_FILE).flat_map(|nth| excerpts(nth, all)));
        wishes.retain(|group| !group.is_empty());
        wishes
    }

    pub fn leading_files(&self) -> impl Iterator<Item = File<'a>> {
        self.seeds.iter().filter_map(|seeds| seeds.first()?.file())
    }

    /// The index in [`Self::files`] of a node's file.
    pub fn place(&self, node: Node) -> Option<usize> {
        self.places.get(&node.file()?.id).copied()
    }

    fn add(&mut self, chosen: Chosen<'a>) {
        self.places.insert(chosen.file.id, self.files.len());
        self.files.push(chosen);
    }

    /// Takes turns between the leading files and the sides, so that one symbol's many users do not crowd out the rest.
    /// Callees wait for all the others. The seeds of the `runners_up` share one turn, and only cross HTTP. Those that
    /// were found by their names, and not by their bodies alone, also bring their tests, after all the others.
    fn find_links(&mut self, ranking: &Ranking, runners_up: &[(Node<'a>, bool)]) {
        let ranks: FxHashMap<FileId, usize> = ranking.files.iter().zip(0..).map(|(it, at)| (it.file.id, at)).collect();
        let file_of = |node: Node| node.file().map(|file| file.id);
        let mut turns = Vec::new();
        let mut popularity = Popularity::default();
        for (leader, seeds) in self.seeds.iter().enumerate() {
            let mut links: Vec<Link> = seeds.iter().flat_map(|&seed| neighbours::around(seed)).collect();
            links.retain(|link| link.side == Side::Test || file_of(link.node) != file_of(link.seed));
            links.retain(|link| self.place(link.node).is_some() || !popularity.is_common_callee(link));
            links.sort_by_cached_key(|link| {
                let rank = file_of(link.node).and_then(|file| ranks.get(&file)).copied().unwrap_or(usize::MAX);
                let only_names = link.edges.last().is_some_and(|edge| is_mere_reference(edge.kind()));
                (link.side, only_names, link.hops, rank, popularity.of_callee(link))
            });
            let mut seen = FxHashSet::default();
            links.retain(|link| {
                seen.insert(if link.side == Side::Test {
                    Some(link.node.index)
                } else {
                    file_of(link.node).map(FileId::node)
                })
            });
            for side in links.chunk_by(|a, b| a.side == b.side) {
                turns.extend(side.iter().zip(0..).map(|(link, nth)| (leader + 2 * nth, link.clone())));
            }
        }
        let mut seen = FxHashSet::default();
        let near = runners_up.iter().flat_map(|&(seed, is_sure)| {
            neighbours::across_http_or_tests(seed).into_iter().filter(move |link| is_sure || link.side != Side::Test)
        });
        let (tests, crossings): (Vec<Link>, Vec<Link>) = near.partition(|link| link.side == Side::Test);
        turns.extend(tests.into_iter().map(|link| (usize::MAX, link)));
        let crossings = crossings.into_iter().filter(|link| seen.insert((file_of(link.seed), file_of(link.node))));
        turns.extend(crossings.zip(0..).map(|(link, nth)| (1 + 2 * nth, link)));
        turns.sort_by_key(|(turn, link)| (link.side == Side::Used, *turn, link.side));
        (self.tests, self.links) = turns.into_iter().map(|(_, link)| link).partition(|link| link.side == Side::Test);
        let mut seen = FxHashSet::default();
        self.tests.retain(|link| seen.insert(link.node.index));
    }

    fn add_related(&mut self, ranking: &Ranking, most_files: usize) {
        let mut wanted: FxHashSet<FileId> = ranking.files.iter().map(|ranked| ranked.file.id).collect();
        wanted.extend(&ranking.others);
        let mut explained = FxHashSet::from_iter([0]);
        let links = std::mem::take(&mut self.links);
        for link in &links {
            wanted.extend(link.node.file().map(|file| file.id));
            match self.place(link.node) {
                Some(at) => self.files[at].reasons.extend(explained.insert(at).then(|| link.reason())),
                None if self.files.len() < most_files => {
                    explained.insert(self.files.len());
                    self.add_file_of(link.node, link.reason());
                }
                None => continue,
            }
            // What the way passes through, such as an interface, comes with it.
            for node in link.edges.iter().flat_map(|edge| [edge.from(), edge.to()]) {
                self.add_file_of(node, format!("between:{},{}", link.seed.name(), link.node.name()));
            }
        }
        self.links = links;
        // The best test's file is one to read too.
        if let Some(link) = self.tests.first() {
            self.add_file_of(link.node, link.reason());
        }
        self.other_files = wanted.iter().filter(|file| !self.places.contains_key(file)).count();
    }

    fn add_file_of(&mut self, node: Node<'a>, reason: String) {
        if let Some(file) = node.file().filter(|file| !self.places.contains_key(&file.id)) {
            self.add(Chosen { file, reasons: vec![reason], symbols: Vec::new(), line: None });
        }
    }

    /// Between the symbols of different files, and once for each pair.
    fn edges_between_symbols(&self) -> impl Iterator<Item = Edge<'a>> {
        let symbols = || self.files.iter().flat_map(|chosen| chosen.symbols.iter().take(2).copied());
        let held: FxHashSet<NodeId> = symbols().map(|node| node.index).collect();
        let is_between =
            move |edge: &Edge| held.contains(&edge.to().index) && self.place(edge.from()) != self.place(edge.to());
        symbols().flat_map(Node::outgoing).filter(is_between)
    }

    fn link_items(&self, link: &Link<'a>) -> Vec<Item<'a>> {
        let mut items = self.with_file(link.node);
        if !items.is_empty() {
            items.extend(link.edges.iter().flat_map(|&edge| self.edge_items(edge)));
        }
        items
    }

    fn test_items(&self, link: &Link<'a>) -> Vec<Item<'a>> {
        let test = link.edges.last().map(|&edge| Item::Test(link.node, edge));
        self.place(link.node).map(Item::File).into_iter().chain(test).collect()
    }

    /// An edge comes with its ends, so that a packet never names what it does not hold.
    fn edge_items(&self, edge: Edge<'a>) -> Vec<Item<'a>> {
        let (from, to) = (self.with_file(edge.from()), self.with_file(edge.to()));
        if from.is_empty() || to.is_empty() { Vec::new() } else { [from, to, vec![Item::Relation(edge)]].concat() }
    }

    /// Empty if the node's file was not chosen.
    fn with_file(&self, node: Node<'a>) -> Vec<Item<'a>> {
        let symbol = (node.kind() != NodeKind::File).then_some(Item::Symbol(node));
        self.place(node).map_or_else(Vec::new, |at| [Item::File(at)].into_iter().chain(symbol).collect())
    }
}

/// The nodes that the task names or, failing that, matches best. A class or file stands for its members that match,
/// or else for all of them.
fn seeds_of<'a>(file: File<'a>, nodes: &[ScoredNode<'a>]) -> Vec<Node<'a>> {
    const BEST: usize = 2;
    const MOST_MEMBERS: usize = 60;
    let best = |nodes: Vec<&ScoredNode<'a>>| -> Vec<Node<'a>> {
        let is_close = |it: &ScoredNode| it.score >= 0.8 * nodes[0].score;
        let close = nodes.iter().enumerate().filter(|(nth, it)| it.is_named() || (*nth < BEST && is_close(it)));
        close.map(|(_, it)| it.node).collect()
    };
    let mut leading = best(nodes.iter().collect());
    leading.extend(leading.is_empty().then(|| file.node()));
    let mut seeds = Vec::new();
    for node in leading {
        let is_matching_member = |it: &&ScoredNode| {
            it.has_word && !it.is_value() && it.node.parent().is_some_and(|parent| parent.index == node.index)
        };
        let matching = best(nodes.iter().filter(is_matching_member).collect());
        if matching.is_empty() {
            seeds.extend(reach::with_members(node).into_iter().take(MOST_MEMBERS));
        } else {
            seeds.extend(matching.into_iter().chain([node]));
        }
        seeds.extend(node.outgoing().filter(|edge| edge.kind() == EdgeKind::HandledBy).map(Edge::to));
    }
    seeds
}

/// The best nodes. An endpoint brings its handler, which has the signature.
fn shown<'a>(nodes: &[ScoredNode<'a>]) -> Vec<Node<'a>> {
    const LEAST_SHARE_OF_THE_BEST: f32 = 0.3;
    let best = nodes.iter().find(|it| !it.is_named()).map_or(0.0, |it| it.score);
    let close = nodes.iter().filter(|it| it.score >= LEAST_SHARE_OF_THE_BEST * best).map(|it| it.node);
    let handler = |node: Node<'a>| node.outgoing().find(|edge| edge.kind() == EdgeKind::HandledBy).map(Edge::to);
    let mut seen = FxHashSet::default();
    let nodes = close.flat_map(|node| [Some(node), handler(node)]).flatten().filter(|node| seen.insert(node.index));
    nodes.take(SYMBOLS_IN_A_FILE).collect()
}

/// For a file none of whose names match: its largest declarations.
fn outline(file: File<'_>) -> Vec<Node<'_>> {
    const MOST: usize = 2;
    let mut nodes: Vec<Node> = reach::members(file.node()).filter(|node| node.location().is_some()).collect();
    nodes.sort_by_key(|node| std::cmp::Reverse(node.location().map(|at| at.end_line.saturating_sub(at.start_line))));
    nodes.truncate(MOST);
    nodes
}

fn is_mere_reference(kind: EdgeKind) -> bool {
    matches!(kind, EdgeKind::References | EdgeKind::TestReferences | EdgeKind::Imports)
}
