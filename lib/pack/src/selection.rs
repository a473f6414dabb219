//! Decides what a packet would hold if it had room.

use forge_lookup::{reach, scope::Scope};
use forge_rank::{RankedFile, Ranking, ScoredNode};
use forge_records::graph::{Edge, EdgeKind, File, FileId, Node, NodeKind};
use forge_store::Map;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    flows::Flow,
    neighbours::{self, Link, Popularity, Side},
    route_literals::{self, Holder},
};

/// The files whose symbols lead to neighbours and tests, unless the task names more.
pub const LEADING_FILES: usize = 3;
const MOST_LEADING_FILES: usize = 8;
/// So many of the best files bring their tests and the other side of their requests, even if they do not lead.
const CROSSING_FILES: usize = 6;
pub const RELATED_FILES: usize = 4;
pub const SYMBOLS_IN_A_FILE: usize = 5;

#[derive(Default)]
pub struct Selection<'a> {
    /// The ranked files, then the related ones.
    pub files: Vec<Chosen<'a>>,
    /// How many more files match or are related.
    pub other_files: usize,
    pub ranked: usize,
    /// Whether the leading files are those that the task names.
    pub is_led_by_names: bool,
    /// The most useful first, and one for each seed and file.
    pub links: Vec<Link<'a>>,
    pub tests: Vec<Link<'a>>,
    pub flows: Vec<Flow<'a>>,
    /// Those of the leading route's literal.
    pub holders: Vec<Holder<'a>>,
    places: FxHashMap<FileId, usize>,
    /// For each leading file, the nodes whose neighbours are wanted.
    seeds: Vec<Vec<Node<'a>>>,
}

pub struct Chosen<'a> {
    pub file: File<'a>,
    pub reasons: Vec<String>,
    /// Best first.
    pub symbols: Vec<Node<'a>>,
}

impl<'a> Selection<'a> {
    /// `best` are the ranked files to hold, and `room` is how many are worth their place in this budget.
    pub fn new(map: &'a Map, ranking: &Ranking<'a>, best: Vec<&RankedFile<'a>>, scope: &Scope, room: usize) -> Self {
        let (graph, mut selection) = (&map.graph, Self::default());
        let (mut seeds, mut runners_up) = (Vec::new(), Vec::new());
        // What the task names leads alone, unless none of it may be edited.
        let is_named = |file| ranking.mentions_in(file).next().is_some();
        let mut named = ranking.files.iter().take_while(|ranked| is_named(ranked.file));
        let others_lead = !named.any(|ranked| scope.contains(ranked.file.path()));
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
            selection.add(Chosen { file: ranked.file, reasons: ranking.reasons(ranked), symbols: shown(&nodes) });
        }
        // A file that the scope spells out is wanted, whatever its words.
        for file in scope.entries().iter().filter_map(|entry| graph.file_at(entry)) {
            if selection.place(file.node()).is_none() {
                if seeds.len() < LEADING_FILES {
                    seeds.push(seeds_of(file, &[]));
                }
                selection.add(Chosen { file, reasons: vec!["scope".to_owned()], symbols: Vec::new() });
            }
        }
        for chosen in selection.files.iter_mut().filter(|chosen| chosen.symbols.is_empty()) {
            chosen.symbols = outline(chosen.file);
        }
        selection.ranked = selection.files.len();
        selection.is_led_by_names = !others_lead;
        selection.seeds = seeds;
        selection.find_links(ranking, &runners_up);
        selection.find_flows();
        selection.add_related(ranking, room.max(selection.ranked) + RELATED_FILES);
        selection.add_holders(map);
        selection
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
                Some(at) => {
                    if explained.insert(at) {
                        self.files[at].reasons.push(link.reason());
                    }
                }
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
            self.add(Chosen { file, reasons: vec![reason], symbols: Vec::new() });
        }
    }

    /// One for each leading file that is on none yet, and that which crosses HTTP if there is a choice. When the task
    /// names the first, the code further down it is linked too.
    fn find_flows(&mut self) {
        const MOST_SEEDS: usize = 4;
        /// One way to what so many use would be a chance pick.
        const MOST_USES: usize = 6;
        for (seeds, leader) in self.seeds.iter().zip(0..LEADING_FILES) {
            if seeds.iter().any(|&seed| self.flows.iter().any(|flow| flow.has(seed))) {
                continue;
            }
            let seeds =
                seeds.iter().take(MOST_SEEDS).filter(|seed| leader == 0 || seed.incoming().nth(MOST_USES).is_none());
            self.flows.extend(seeds.filter_map(|&seed| Flow::through(seed)).min_by_key(|flow| !flow.crosses_http()));
        }
        if let Some(flow) = self.flows.first().filter(|_| self.is_led_by_names) {
            let is_linked = |node: &Node| self.links.iter().any(|link| link.node.index == node.index);
            let further = flow.further_code().filter(|node| !is_linked(node));
            let links: Vec<Link> = further.map(|node| Link::down_a_flow(flow.nodes[flow.seed], node)).collect();
            let after_crossings = self.links.iter().take_while(|link| link.is_beyond_search()).count();
            self.links.splice(after_crossings..after_crossings, links);
        }
    }

    /// The leading route is one that the best seed is, handles or requests.
    fn add_holders(&mut self, map: &'a Map) {
        const MOST_HOLDERS: usize = 2;
        let Some(flow) = self.flows.first() else { return };
        let mut near = flow.nodes.iter().take(flow.seed + 3).skip(flow.seed.saturating_sub(1));
        let Some(&endpoint) = near.find(|node| node.kind() == NodeKind::Endpoint) else { return };
        let mut holders = route_literals::holders(map, endpoint, |file| self.places.contains_key(&file.id));
        holders.truncate(MOST_HOLDERS);
        for holder in holders.iter() {
            self.add_file_of(holder.file.node(), format!("holds:{}", holder.literal));
        }
        self.holders = holders;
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
    if leading.is_empty() {
        leading.push(file.node());
    }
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
