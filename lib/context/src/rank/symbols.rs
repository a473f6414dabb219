//! Scores the nodes of one file against a task.

use forge_parse::words;
use forge_records::graph::{EdgeKind, File, Node, NodeKind, SymbolKind};
use rustc_hash::FxHashMap;

use super::Ranking;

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
    /// The highest fit of a declared name: the share of the task in the name, times that of the name in the task.
    pub(super) fn best_name_fit(&self, file: File) -> f32 {
        let fit = |node: Node| {
            let terms = words::text_terms(node.name());
            let (share, found) = self.text.share(&self.wording, &terms);
            share * found as f32 / terms.len().max(1) as f32
        };
        members(file).filter(|node| node.symbol_kind().is_some()).map(fit).fold(0.0, f32::max)
    }

    /// The nodes of a file that bear on the task, best first. The map holds no bodies, so the names that a node uses
    /// stand in for its own.
    pub(crate) fn nodes_in(&self, file: File<'a>) -> Vec<ScoredNode<'a>> {
        const NAMED: f32 = 2.0;
        const USED_WEIGHT: f32 = 0.4;
        const VALUE_WEIGHT: f32 = 0.6;
        let mut known: FxHashMap<&str, (Vec<usize>, usize)> = FxHashMap::default();
        let mut weights = vec![0.0_f32; self.wording.0.len()];
        let whole_worth = self.text.whole_worth();
        let mut score = |node: Node<'a>| {
            let used = node.outgoing().filter(|edge| edge.kind() != EdgeKind::Contains).map(|edge| edge.to().name());
            let used = used.chain(node.unresolved().map(|it| it.name())).chain([node.signature()]);
            let (mut tightness, mut has_word) = (0.0, false);
            for (name, weight) in used.map(|name| (name, USED_WEIGHT)).chain([(node.name(), 1.0)]) {
                let (found, length) = known.entry(name).or_insert_with(|| {
                    let terms = words::text_terms(name);
                    (terms.iter().filter_map(|term| self.wording.index_of(term.0)).collect(), terms.len())
                });
                found.iter().for_each(|&word| weights[word] = weights[word].max(weight));
                tightness = found.len() as f32 / (*length).max(1) as f32;
                has_word = found.iter().any(|&word| !self.wording.0[word].is_weak);
            }
            let is_match = weights.iter().zip(&self.wording.0).any(|(weight, word)| *weight > 0.0 && !word.is_weak);
            let worth: f32 =
                weights.iter_mut().zip(&self.text.worth).map(|(it, worth)| std::mem::take(it) * worth).sum();
            let kind = if is_value(node) { VALUE_WEIGHT } else { 1.0 };
            is_match.then(|| ScoredNode { node, score: kind * worth / whole_worth * (0.8 + 0.2 * tightness), has_word })
        };
        let mut nodes: Vec<ScoredNode> = Vec::new();
        for mention in self.mentions_in(file).filter(|mention| mention.node.kind() != NodeKind::File) {
            if nodes.iter().all(|it| it.node.index != mention.node.index) {
                nodes.push(ScoredNode { node: mention.node, score: NAMED, has_word: true });
            }
        }
        let named = nodes.len();
        for node in members(file).filter(|node| node.symbol_kind() != Some(SymbolKind::Constructor)) {
            if nodes[..named].iter().all(|it| it.node.index != node.index) {
                nodes.extend(score(node));
            }
        }
        nodes.sort_by(|a, b| b.score.total_cmp(&a.score));
        nodes
    }
}

fn members(file: File<'_>) -> impl Iterator<Item = Node<'_>> {
    file.nodes().filter(|node| node.kind() != NodeKind::File).take(MOST_NODES)
}

fn is_value(node: Node) -> bool {
    matches!(node.symbol_kind(), Some(SymbolKind::Field | SymbolKind::Variable | SymbolKind::EnumMember))
}
