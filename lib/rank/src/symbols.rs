//! Scores the nodes of one file against a task.

use forge_records::graph::{File, Node, NodeKind, SymbolKind};

use super::{
    RankedFile, Ranking,
    lines::Line,
    spotter::{Spotted, Spotter},
};

/// Bounds the work in a generated file.
const MOST_NODES: usize = 2000;

/// A node, and the share of the task that it matches. A node that the task names has more than 1.
#[derive(Clone, Copy)]
pub struct ScoredNode<'a> {
    pub node: Node<'a>,
    pub score: f32,
    /// Whether its own name holds a word of the task.
    pub has_word: bool,
}

impl ScoredNode<'_> {
    pub fn is_named(self) -> bool {
        self.score > 1.0
    }

    pub fn is_value(self) -> bool {
        is_value(self.node)
    }
}

impl<'a> Ranking<'a> {
    /// The nodes of a file that bear on the task, best first. A word counts most in a node's name, and less in its
    /// own lines, which are those outside its members.
    pub fn nodes_in(&self, ranked: &RankedFile<'a>) -> Vec<ScoredNode<'a>> {
        const NAMED: f32 = 2.0;
        const BODY_WEIGHT: f32 = 0.5;
        const VALUE_WEIGHT: f32 = 0.6;
        let members: Vec<Node> = members(ranked.file).collect();
        let lines = &ranked.lines(self.map, &self.wording).lines;
        let spotter = Spotter::new(&self.wording, ranked.file);
        let mut own_lines: Vec<Vec<&Line>> = vec![Vec::new(); members.len()];
        for (line, owner) in lines.iter().zip(owners(&members, lines)) {
            if let Some(owner) = owner {
                own_lines[owner].push(line);
            }
        }
        let score = |(&node, lines): (&Node<'a>, &Vec<&Line>)| {
            // A constructor only repeats the name of its class.
            let is_constructor = node.symbol_kind() == Some(SymbolKind::Constructor);
            let Spotted { words: in_name, tightness } = spotter.words_in(if is_constructor { "" } else { node.name() });
            let mut in_body = Line::words_of(lines.iter().copied());
            in_body.retain(|word| !in_name.contains(word));
            let (has_word, is_match) = (self.is_strong(&in_name), self.is_strong(&in_name) || self.is_strong(&in_body));
            let share = self.text.share(in_name) * (0.8 + 0.2 * tightness) + BODY_WEIGHT * self.text.share(in_body);
            let score = share.min(1.0) * if is_value(node) { VALUE_WEIGHT } else { 1.0 };
            is_match.then_some(ScoredNode { node, score, has_word })
        };
        let named = self.mentions_in(ranked.file).filter(|mention| mention.node.kind() != NodeKind::File);
        let named = named.map(|it| ScoredNode { node: it.node, score: NAMED, has_word: true });
        let mut nodes: Vec<ScoredNode> = named.chain(members.iter().zip(&own_lines).filter_map(score)).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        nodes.retain(|it| seen.insert(it.node.index));
        nodes.sort_by(|a, b| b.score.total_cmp(&a.score));
        nodes
    }
}

/// For each line, the index of the smallest declaration around it.
fn owners(members: &[Node], lines: &[Line]) -> Vec<Option<usize>> {
    let extents = members.iter().enumerate().filter(|(_, node)| is_code(**node));
    let mut extents: Vec<_> = extents.filter_map(|(at, node)| Some((at, node.location()?))).collect();
    extents.sort_by_key(|&(at, extent)| std::cmp::Reverse((extent.end_line.saturating_sub(extent.start_line), at)));
    let mut owners = vec![None; lines.len()];
    for (at, extent) in extents {
        let first = lines.partition_point(|line| line.number < extent.start_line);
        let inside = lines[first..].partition_point(|line| line.number <= extent.end_line);
        owners[first..][..inside].fill(Some(at));
    }
    owners
}

pub fn members(file: File<'_>) -> impl Iterator<Item = Node<'_>> {
    file.nodes().filter(|node| node.kind() != NodeKind::File).take(MOST_NODES)
}

/// An endpoint, a request or a page only marks a place in the code of another node.
pub fn is_code(node: Node) -> bool {
    !matches!(node.kind(), NodeKind::Endpoint | NodeKind::HttpCall | NodeKind::Page)
}

/// Whether a declaration only holds others, as a class or a component does.
pub fn is_type(node: Node) -> bool {
    use SymbolKind::{Annotation, Class, Enum, Interface, Namespace, Record};
    matches!(node.kind(), NodeKind::UiComponent | NodeKind::TestSuite)
        || matches!(node.symbol_kind(), Some(Class | Interface | Enum | Record | Annotation | Namespace))
}

pub fn is_value(node: Node) -> bool {
    matches!(node.symbol_kind(), Some(SymbolKind::Field | SymbolKind::Variable | SymbolKind::EnumMember))
}
