//! Fills a packet with the wishes that fit. Start at [`Filler::fill`].

use std::collections::hash_map;

use forge_records::{
    Error, Result,
    graph::{EdgeKind, FileStatus, Node, NodeId, NodeKind, Resolution},
};
use forge_store::Map;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{
    Access, Excerpt, Omitted, Packet, PacketFile, PacketSymbol, PacketTest, Relation,
    selection::{Item, Selection},
};
use crate::{checks::Suggestion, scope::Scope, source};

pub struct Filler<'a> {
    pub map: &'a Map,
    pub selection: &'a Selection<'a>,
    pub scope: &'a Scope,
    pub checks: &'a [Suggestion],
}

/// An item as it is printed. A number is the index of a file in the selection.
enum Entry {
    File(usize, PacketFile),
    Symbol(usize, PacketSymbol),
    Excerpt(usize, Excerpt),
    Relation(Relation),
    Test(PacketTest),
    Check(usize),
}

/// Items with equal keys are the same to a reader, such as two calls of one function by another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    File(usize),
    Symbol(NodeId),
    Excerpt(NodeId),
    Relation(EdgeKind, NodeId, NodeId),
    Test(NodeId),
    Check(usize),
}

impl Filler<'_> {
    /// Adds to `empty`. Whatever the format, the result has at most `max_chars` characters.
    pub fn fill(&self, empty: Packet, wishes: &[Vec<Item>], max_chars: usize) -> Result<Packet> {
        let mut wished: FxHashSet<Key> = wishes.iter().flatten().map(Key::of).collect();
        let mut texts = FxHashMap::default();
        let mut spent = self.assemble(empty.clone(), &[], &wished).size();
        if spent > max_chars {
            return Err(Error::input(format!(
                "an empty packet with this scope and id takes {spent} characters; raise --max-chars, or shorten the \
                 scope with globs"
            )));
        }
        let (mut taken, mut groups): (FxHashSet<Key>, Vec<Vec<(Key, Entry)>>) = Default::default();
        for wish in wishes {
            let mut group: Vec<(Key, Entry)> = Vec::new();
            let mut cost = 0;
            for item in wish.iter().filter(|item| !taken.contains(&Key::of(item))) {
                if spent + cost <= max_chars && group.iter().all(|(key, _)| *key != Key::of(item)) {
                    let entry = self.entry(item, &mut texts)?;
                    cost += self.cost(&entry);
                    group.push((Key::of(item), entry));
                }
            }
            if let Some((key, _)) = group.last().filter(|(_, entry)| entry.repeats(groups.iter().flatten())) {
                wished.remove(key);
            } else if spent + cost <= max_chars && !group.is_empty() {
                spent += cost;
                taken.extend(group.iter().map(|(key, _)| *key));
                groups.push(group);
            }
        }
        // Costs are those of JSON, which is nearly always the longest format. Only the printed packet is proof.
        loop {
            let packet = self.assemble(empty.clone(), &groups, &wished);
            if packet.size() <= max_chars || groups.pop().is_none() {
                return Ok(packet);
            }
        }
    }

    fn assemble(&self, mut packet: Packet, groups: &[Vec<(Key, Entry)>], wished: &FxHashSet<Key>) -> Packet {
        let mut files: Vec<Option<PacketFile>> = vec![None; self.selection.files.len()];
        let mut left = wished.clone();
        for (key, entry) in groups.iter().flatten() {
            left.remove(key);
            match entry {
                Entry::File(at, file) => files[*at] = Some(file.clone()),
                Entry::Symbol(at, symbol) => files[*at].iter_mut().for_each(|file| file.symbols.push(symbol.clone())),
                Entry::Excerpt(at, text) => files[*at].iter_mut().for_each(|file| file.source.push(text.clone())),
                Entry::Relation(relation) => packet.relations.push(relation.clone()),
                Entry::Test(test) => packet.tests.push(test.clone()),
                Entry::Check(_) => {}
            }
        }
        let checks = self.checks.iter().enumerate().filter(|(at, _)| !left.contains(&Key::Check(*at)));
        packet.checks = checks.map(|(_, check)| check.clone()).collect();
        let held = self.selection.files.iter().zip(&files).filter(|(_, file)| file.is_some());
        let unresolved = held.flat_map(|(chosen, _)| chosen.file.nodes()).flat_map(Node::unresolved);
        packet.coverage.unresolved_uses = unresolved.map(|uses| uses.count() as usize).sum();
        packet.files = files.into_iter().flatten().collect();
        packet.omitted.files = self.selection.other_files;
        for key in left {
            *match key {
                Key::File(_) => &mut packet.omitted.files,
                Key::Symbol(_) => &mut packet.omitted.symbols,
                Key::Excerpt(_) => &mut packet.omitted.excerpts,
                Key::Relation(..) => &mut packet.omitted.relations,
                Key::Test(_) => &mut packet.omitted.tests,
                Key::Check(_) => &mut packet.omitted.checks,
            } += 1;
        }
        packet.truncated = packet.omitted != Omitted::default();
        packet
    }

    /// `texts` keeps the files that were read for excerpts.
    fn entry(&self, item: &Item, texts: &mut FxHashMap<usize, String>) -> Result<Entry> {
        let place = |node| self.selection.place(node).expect("a node is wished for along with its file");
        Ok(match *item {
            Item::File(at) => {
                let chosen = &self.selection.files[at];
                let path = chosen.file.path();
                let file = PacketFile {
                    path: path.to_owned(),
                    access: if self.scope.contains(path) { Access::WriteScope } else { Access::ReadOnly },
                    status: Some(chosen.file.status()).filter(|&status| status != FileStatus::Analyzed),
                    reasons: chosen.reasons.clone(),
                    symbols: Vec::new(),
                    source: Vec::new(),
                };
                Entry::File(at, file)
            }
            Item::Symbol(node) => {
                let symbol = PacketSymbol {
                    name: node.name().to_owned(),
                    key: (node.key() != node.name()).then(|| node.key().to_owned()),
                    kind: Some(node.kind()).filter(|&kind| kind != NodeKind::Symbol),
                    signature: node.signature().to_owned(),
                    lines: lines_of(node),
                };
                Entry::Symbol(place(node), symbol)
            }
            Item::Excerpt(node, line) => {
                let at = place(node);
                let text = match texts.entry(at) {
                    hash_map::Entry::Occupied(text) => text.into_mut(),
                    hash_map::Entry::Vacant(room) => {
                        room.insert(source::text(self.map, self.selection.files[at].file)?)
                    }
                };
                Entry::Excerpt(at, excerpt(text, lines_of(node), line))
            }
            Item::Relation(edge) => Entry::Relation(Relation {
                kind: edge.kind(),
                from: edge.from().id(),
                to: edge.to().id(),
                assurance: edge.evidence().assurance,
                resolution: Some(edge.evidence().resolution).filter(|&it| it != Resolution::Complete),
            }),
            Item::Test(case, edge) => Entry::Test(PacketTest {
                name: case.name().to_owned(),
                file: case.file().map_or("", |file| file.path()).to_owned(),
                line: case.location().map_or(1, |at| at.line),
                kind: edge.kind(),
                target: edge.to().name().to_owned(),
                assurance: edge.evidence().assurance,
            }),
            Item::Check(at) => Entry::Check(at),
        })
    }

    fn cost(&self, entry: &Entry) -> usize {
        fn with_comma(value: &impl Serialize) -> usize {
            serde_json::to_string(value).expect("entries have string keys").chars().count() + 1
        }
        match entry {
            Entry::File(_, file) => with_comma(file),
            Entry::Symbol(_, symbol) => with_comma(symbol),
            Entry::Excerpt(_, excerpt) => with_comma(excerpt) + r#""source":[],"#.len(),
            Entry::Relation(relation) => with_comma(relation),
            Entry::Test(test) => with_comma(test),
            Entry::Check(at) => with_comma(&self.checks[*at]),
        }
    }
}

impl Entry {
    /// Whether this shows lines that an earlier entry does, as the excerpts of a class and its method would.
    fn repeats<'a>(&self, mut earlier: impl Iterator<Item = &'a (Key, Self)>) -> bool {
        let Self::Excerpt(file, Excerpt { lines: [first, last], .. }) = self else { return false };
        earlier.any(|(_, entry)| {
            matches!(entry, Self::Excerpt(at, other) if at == file && *first <= other.lines[1] && other.lines[0] <= *last)
        })
    }
}

impl Key {
    fn of(item: &Item) -> Self {
        match *item {
            Item::File(at) => Self::File(at),
            Item::Symbol(node) => Self::Symbol(node.index),
            Item::Excerpt(node, _) => Self::Excerpt(node.index),
            Item::Relation(edge) => Self::Relation(edge.kind(), edge.from().index, edge.to().index),
            Item::Test(case, _) => Self::Test(case.index),
            Item::Check(at) => Self::Check(at),
        }
    }
}

fn lines_of(node: Node) -> [u32; 2] {
    node.location().map_or([1, 1], |at| [at.start_line, at.end_line])
}

/// The first lines of an extent or, if it holds `focus`, those around that line.
fn excerpt(text: &str, [first, last]: [u32; 2], focus: Option<u32>) -> Excerpt {
    const MOST_LINES: u32 = 40;
    let centred = focus.filter(|line| (first..=last).contains(line)).map(|line| line.saturating_sub(MOST_LINES / 2));
    let first = centred.unwrap_or(first).min((last + 1).saturating_sub(MOST_LINES)).max(first);
    let last = last.min(first + MOST_LINES - 1);
    Excerpt { lines: [first, last], text: source::lines(text, first..=last).collect::<Vec<_>>().join("\n") }
}
