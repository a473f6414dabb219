//! The whole graph in a form that is small, quick to write and quick to read. `script/graph.js` reads it.
//!
//! A part holds a run of nodes. Each node is some numbers and a line or two of text, and most of those say only how it
//! differs from the node before. Its links are the hops by which `impact` arrives at it, so that the page can walk them
//! without knowing their rules.

use std::borrow::Cow;

use forge_lookup::{
    reach::{Hop, Step},
    wording,
};
use forge_records::{
    graph::{Assurance, EdgeKind, FileStatus, Graph, Node, NodeId, NodeKind, Resolution},
    text::printable_line,
};
use forge_select::checks::is_test_path;
use rayon::prelude::*;
use serde::Serialize;

use super::{super::text::plain, without_tags};

/// Parts are written side by side.
const NODES_IN_A_PART: usize = 2048;

/// Each digit holds five bits, lowest first. The second half says that another digit follows.
const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// A line of JSON for each part.
pub fn parts(graph: &Graph) -> Vec<String> {
    let size = graph.nodes().len();
    let write = |first: usize| {
        let mut writer = Writer::default();
        for index in first..size.min(first + NODES_IN_A_PART) {
            writer.node(graph.node(NodeId(index as u32)));
        }
        without_tags(&serde_json::to_string(&writer.part).expect("a part has string keys")) + "\n"
    };
    (0..size).into_par_iter().step_by(NODES_IN_A_PART).map(write).collect()
}

#[derive(Default, Serialize)]
struct Part<'a> {
    nodes: usize,
    links: usize,
    sorts: Vec<Sort>,
    relations: Vec<Relation>,
    numbers: String,
    texts: String,
    /// A node's index, a name and a value.
    facts: Vec<(u32, String, String)>,
    unresolved: Vec<UnresolvedUse<'a>>,
}

/// A node's index, and the name, reason, count and candidates of a use in it.
type UnresolvedUse<'a> = (u32, Cow<'a, str>, &'a str, u32, Vec<u32>);

#[derive(PartialEq, Serialize)]
struct Sort {
    kind: NodeKind,
    /// What the node is in its own language.
    word: &'static str,
    /// Of a file: `product`, `test` or `other`.
    role: Option<&'static str>,
    status: Option<FileStatus>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Relation {
    name: &'static str,
    /// Whether a walk takes the hop anywhere, and not only at its start.
    carries: bool,
    is_sure: bool,
}

#[derive(Default)]
struct Writer<'a> {
    part: Part<'a>,
    /// Those of the node before.
    key: Cow<'a, str>,
    place: [u32; 3],
    /// The node that each hop leaves, whether it holds only at a walk's start, its relation, and its line.
    links: Vec<(u32, bool, usize, u32)>,
}

impl<'a> Writer<'a> {
    fn node(&mut self, node: Node<'a>) {
        self.part.nodes += 1;
        let sort = place_in(&mut self.part.sorts, Sort::of(node));
        self.number(sort);
        self.names(node);
        // In each of these, 0 stands for none.
        let place = [
            node.file().map_or(0, |file| file.id.0 + 1),
            node.component_index().map_or(0, |index| index as u32 + 1),
            node.location().map_or(0, |location| location.line),
        ];
        for (own, before) in place.into_iter().zip(std::mem::replace(&mut self.place, place)) {
            self.difference(own, before);
        }
        self.difference(node.parent().unwrap_or(node).index.0, node.index.0);
        self.links(node);
        self.details(node);
    }

    /// The key, without the start that it shares with the one before. Then the length of the name, if the key ends in
    /// it. Lengths count ASCII only, on which UTF-8 and UTF-16 agree.
    fn names(&mut self, node: Node<'a>) {
        let path = node.file().filter(|_| node.kind() == NodeKind::File).map(|file| file.path());
        let (key, name) = (shown(path.unwrap_or(node.key())), shown(node.name()));
        let shared = key.bytes().zip(self.key.bytes()).take_while(|(a, b)| a == b && a.is_ascii()).count();
        self.number(shared);
        self.part.texts.extend([&key[shared..], "\n"]);
        let length = if name.is_ascii() && key.ends_with(&*name) { name.len() } else { 0 };
        self.number(length);
        if length == 0 {
            self.part.texts.extend([&name, "\n"]);
        }
        self.key = key;
    }

    /// Of several equal hops from one node, only the first is kept.
    fn links(&mut self, node: Node<'a>) {
        let arrivals = |distance| Step { node, distance, hop: None }.arrivals();
        let mut unseen = node.incoming().filter(|edge| edge.kind() != EdgeKind::Contains).count();
        for hop in arrivals(1) {
            let is_plain = hop.edge.kind() != EdgeKind::Contains && hop.edge.from().index == hop.from.index;
            unseen = unseen.saturating_sub(is_plain.into());
            self.add_link(hop, true);
        }
        // Most nodes have no other hops at a walk's start, which spares going through them again.
        if unseen > 0 {
            arrivals(0).for_each(|hop| self.add_link(hop, false));
        }

        let mut links = std::mem::take(&mut self.links);
        links.sort_unstable();
        let name = |relation: usize| self.part.relations[relation].name;
        let mut kept = 0;
        for index in 0..links.len() {
            let (from, _, relation, _) = links[index];
            let mut earlier = links[..kept].iter().rev().take_while(|link| link.0 == from);
            if !earlier.any(|link| name(link.2) == name(relation)) {
                links.swap(kept, index);
                kept += 1;
            }
        }
        links.truncate(kept);
        self.part.links += kept;
        self.number(kept);
        let mut before = node.index.0;
        for (from, _, relation, line) in links.drain(..) {
            self.difference(from, std::mem::replace(&mut before, from));
            self.number(relation);
            self.number(line as usize);
        }
        self.links = links;
    }

    /// Its line is counted from that of the node which it leaves, from 1. It is 0 if there is no such line.
    fn add_link(&mut self, hop: Hop, carries: bool) {
        let evidence = hop.edge.evidence();
        let is_sure = evidence.assurance != Assurance::Inferred && evidence.resolution == Resolution::Complete;
        let relation = place_in(&mut self.part.relations, Relation { name: hop.relation(), carries, is_sure });
        let position = hop.edge.position().filter(|_| hop.edge.to().index == hop.to.index);
        let start = hop.from.location().map_or(0, |location| location.line);
        let line = position.map_or(0, |at| (at.line + 1).saturating_sub(start));
        self.links.push((hop.from.index.0, !carries, relation, line));
    }

    fn details(&mut self, node: Node<'a>) {
        use NodeKind::*;
        let index = node.index.0;
        let mut add = |name: &str, value: &str| {
            if !value.is_empty() {
                self.part.facts.push((index, shown(name).into(), shown(value).into()));
            }
        };
        // The signatures of all code would be a third of the page.
        if node.incoming().any(|edge| edge.kind() == EdgeKind::HandledBy) {
            add("signature", node.signature());
        }
        // These are nearly all the nodes, and their names say the most.
        if !matches!(node.kind(), File | Symbol | UiComponent | Test | TestSuite | HttpCall | Endpoint | Page) {
            node.metadata().iter().for_each(|(name, value)| add(name, &plain(value)));
        }
        for it in node.unresolved() {
            let candidates = it.candidates().map(|candidate| candidate.index.0).collect();
            self.part.unresolved.push((index, shown(it.name()), it.reason(), it.count(), candidates));
        }
    }

    /// The lowest bit is the sign.
    fn difference(&mut self, own: u32, other: u32) {
        self.number((own.abs_diff(other) as usize) << 1 | usize::from(own < other));
    }

    fn number(&mut self, mut number: usize) {
        while number >= 32 {
            self.part.numbers.push(DIGITS[32 + number % 32].into());
            number /= 32;
        }
        self.part.numbers.push(DIGITS[number].into());
    }
}

impl Sort {
    fn of(node: Node) -> Self {
        let file = node.file().filter(|_| node.kind() == NodeKind::File);
        let role = file.map(|file| match file {
            _ if forge_rank::is_product_code(file) => "product",
            _ if is_test_path(file.path()) => "test",
            _ => "other",
        });
        Self { kind: node.kind(), word: wording::kind(node), role, status: file.map(|file| file.status()) }
    }
}

/// Nearly all names are plain ASCII, which is much quicker to check for.
fn shown(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
    if is_plain { text.into() } else { printable_line(text) }
}

/// Adds the value if it is new.
fn place_in<T: PartialEq>(values: &mut Vec<T>, value: T) -> usize {
    values.iter().position(|known| *known == value).unwrap_or_else(|| {
        values.push(value);
        values.len() - 1
    })
}
