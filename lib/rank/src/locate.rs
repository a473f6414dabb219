//! Ranks nodes, where the rest of this module ranks files.

use forge_records::graph::{Node, NodeKind};
use forge_store::Map;

use super::{Ranker, Ranking, spotter::Spotter};
use crate::history::History;

/// A node that a text may be about.
pub struct Located<'a> {
    pub node: Node<'a>,
    /// Falls along the list. It means nothing between texts.
    pub score: f32,
    pub reasons: Vec<String>,
}

/// The nodes that match a text, best first: what it names exactly, then the matching declarations of the best files.
/// A file stands for itself when no declaration of it matches. History plays no part.
pub fn locate<'a>(map: &'a Map, text: &str) -> Vec<Located<'a>> {
    const NODE_WEIGHT: f32 = 6.0;
    const NAMED_BONUS: f32 = 10.0;
    const MOST_FILES: usize = 40;
    const MOST_IN_A_FILE: usize = 8;
    let history = History::off();
    let ranking = Ranker::new(map, &history).rank(text, |_| true);
    let mut located = Vec::new();
    for ranked in ranking.files.iter().take(MOST_FILES) {
        let nodes = ranking.nodes_in(ranked);
        let is_named = ranking.mentions_in(ranked.file).any(|mention| mention.node.kind() == NodeKind::File);
        if nodes.is_empty() || is_named {
            let score = ranked.score + if is_named { NAMED_BONUS + 2.0 * NODE_WEIGHT } else { 0.0 };
            located.push(Located { node: ranked.file.node(), score, reasons: ranking.reasons(ranked) });
        }
        located.extend(nodes.iter().take(MOST_IN_A_FILE).map(|scored| {
            let score = ranked.score + NODE_WEIGHT * scored.score + if scored.is_named() { NAMED_BONUS } else { 0.0 };
            let reasons = node_reasons(&ranking, scored.node).unwrap_or_else(|| ranking.reasons(ranked));
            Located { node: scored.node, score, reasons }
        }));
    }
    located.sort_by(|a, b| b.score.total_cmp(&a.score));
    located
}

fn node_reasons(ranking: &Ranking, node: Node) -> Option<Vec<String>> {
    let exact = ranking.mentions.iter().find(|mention| mention.node.index == node.index);
    let words = Spotter::new(&ranking.wording, node.file()?).words_in(node.name()).words;
    let reason = exact.map(|mention| mention.reason.clone()).or_else(|| ranking.word_reason("name", words))?;
    Some(vec![reason])
}
