//! Fills a packet with the wishes that fit. Start at [`Filler::fill`].

use forge_lookup::scope::Scope;
use forge_records::{
    Error, Result,
    graph::{EdgeKind, FileStatus, Node, NodeId, NodeKind, Resolution},
};
use forge_select::checks::Suggestion;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{
    Access, Omitted, Packet, PacketFile, PacketSymbol, PacketTest, Relation,
    selection::Selection,
    wishes::{Item, Wish},
};

pub struct Filler<'a> {
    pub selection: &'a Selection<'a>,
    pub scope: &'a Scope,
    pub checks: &'a [Suggestion],
    /// Whether the files are to stand beside their code.
    pub is_terse: bool,
}

/// An item as it is printed. A number is the index of a file in the selection.
enum Entry {
    File(usize, PacketFile),
    Symbol(usize, PacketSymbol),
    Flow(Vec<String>),
    Relation(Relation),
    Test(PacketTest),
    Check(usize),
}

/// Items with equal keys are the same to a reader, such as two calls of one function by another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    File(usize),
    Symbol(NodeId),
    Flow(usize),
    Relation(EdgeKind, NodeId, NodeId),
    Test(NodeId),
    Check(usize),
}

impl Filler<'_> {
    /// Adds to `empty` those of the first `count` wishes that fit, and counts all others as omitted. Whatever the
    /// format, the result has at most `max_chars` characters.
    pub fn fill(&self, empty: Packet, wishes: &[Wish], count: usize, max_chars: usize) -> Result<Packet> {
        let wished: FxHashSet<Key> = wishes.iter().flatten().map(Key::of).collect();
        let mut spent = self.assemble(empty.clone(), &[], &wished).size();
        if spent > max_chars {
            return Err(Error::input(format!(
                "an empty packet with this scope and id takes {spent} characters; raise the budget, or shorten the \
                 scope with globs"
            )));
        }
        let (mut taken, mut groups): (FxHashSet<Key>, Vec<Vec<(Key, Entry)>>) = Default::default();
        for wish in &wishes[..count] {
            let mut group: Vec<(Key, Entry)> = Vec::new();
            let mut cost = 0;
            for item in wish.iter().filter(|item| !taken.contains(&Key::of(item))) {
                if spent + cost <= max_chars && group.iter().all(|(key, _)| *key != Key::of(item)) {
                    let entry = self.entry(item);
                    cost += self.cost(&entry);
                    group.push((Key::of(item), entry));
                }
            }
            if spent + cost <= max_chars && !group.is_empty() {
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
                Entry::Symbol(at, symbol) => {
                    files[*at].iter_mut().for_each(|file| file.symbols.get_or_insert_default().push(symbol.clone()))
                }
                Entry::Flow(steps) => packet.flows.push(steps.clone()),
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
                Key::Relation(..) | Key::Flow(_) => &mut packet.omitted.relations,
                Key::Test(_) => &mut packet.omitted.tests,
                Key::Check(_) => &mut packet.omitted.checks,
            } += 1;
        }
        packet.truncated = packet.omitted != Omitted::default();
        packet
    }

    fn entry(&self, item: &Item) -> Entry {
        let place = |node| self.selection.place(node).expect("a node is wished for along with its file");
        match *item {
            Item::File(at) => {
                let chosen = &self.selection.files[at];
                let path = chosen.file.path();
                let file = PacketFile {
                    path: path.to_owned(),
                    access: Some(if self.scope.contains(path) { Access::WriteScope } else { Access::ReadOnly }),
                    status: Some(chosen.file.status()).filter(|&status| status != FileStatus::Analyzed),
                    reasons: Some(chosen.reasons.clone()),
                    symbols: Some(Vec::new()),
                    source: Vec::new(),
                };
                Entry::File(at, if self.is_terse { terse(file) } else { file })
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
            Item::Flow(at) => Entry::Flow(self.selection.flows[at].steps()),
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
        }
    }

    fn cost(&self, entry: &Entry) -> usize {
        fn with_comma(value: &impl Serialize) -> usize {
            serde_json::to_string(value).expect("entries have string keys").chars().count() + 1
        }
        match entry {
            Entry::File(_, file) => with_comma(file),
            Entry::Symbol(_, symbol) if self.is_terse => with_comma(symbol) + r#""symbols":[],"#.len(),
            Entry::Symbol(_, symbol) => with_comma(symbol),
            Entry::Flow(steps) => with_comma(steps) + r#""flows":[],"#.len(),
            Entry::Relation(relation) => with_comma(relation),
            Entry::Test(test) => with_comma(test),
            Entry::Check(at) => with_comma(&self.checks[*at]),
        }
    }
}

impl Key {
    fn of(item: &Item) -> Self {
        match *item {
            Item::File(at) => Self::File(at),
            Item::Symbol(node) => Self::Symbol(node.index),
            Item::Flow(at) => Self::Flow(at),
            Item::Relation(edge) => Self::Relation(edge.kind(), edge.from().index, edge.to().index),
            Item::Test(case, _) => Self::Test(case.index),
            Item::Check(at) => Self::Check(at),
        }
    }
}

/// Drops what a reader sees from the file's path and code, or would assume.
fn terse(file: PacketFile) -> PacketFile {
    let is_wording =
        |reason: &String| ["path:", "text:", "commit-", "between:"].iter().any(|start| reason.starts_with(start));
    let mut reasons = file.reasons.unwrap_or_default();
    reasons.retain(|reason| !is_wording(reason));
    PacketFile {
        access: file.access.filter(|access| *access == Access::ReadOnly),
        status: file.status.filter(|status| *status == FileStatus::Error),
        reasons: Some(reasons).filter(|reasons| !reasons.is_empty()),
        symbols: None,
        ..file
    }
}

fn lines_of(node: Node) -> [u32; 2] {
    node.location().map_or([1, 1], |at| [at.start_line, at.end_line])
}
