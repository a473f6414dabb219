//! Suggests names for a target that fits nothing.

use forge_records::graph::{Graph, NodeKind};

const MOST: usize = 8;

/// The ids of the nodes whose names are nearest to the last part of `text`.
pub fn names(graph: &Graph, text: &str) -> Vec<String> {
    let whole = text.trim().to_lowercase();
    let unqualified = whole.split('(').next().unwrap_or_default();
    let file_name = unqualified.rsplit('/').next().and_then(|name| name.split([':', '#']).next()).unwrap_or_default();
    let member = unqualified.rsplit(['.', '#', ':', '/']).next().unwrap_or_default();
    let mut name = String::new();
    let mut near = Vec::new();
    for node in graph.nodes() {
        let wanted = match node.kind() {
            NodeKind::File => file_name,
            NodeKind::Endpoint | NodeKind::Page => &whole,
            NodeKind::HttpCall => continue,
            _ => member,
        };
        name.clear();
        name.extend(node.name().chars().map(|letter| letter.to_ascii_lowercase()));
        near.extend(distance(wanted, &name).map(|distance| (distance, node)));
    }
    // Among equal names, the qualifier that was typed decides.
    near.sort_by_cached_key(|(distance, node)| (*distance, strsim::levenshtein(&whole, &node.key().to_lowercase())));
    near.iter().take(MOST).map(|(_, node)| node.id()).collect()
}

/// A few slips of the keyboard are nearer than a longer name that holds the wanted one.
fn distance(wanted: &str, name: &str) -> Option<usize> {
    let most_slips = (wanted.len() / 4).clamp(1, 3);
    let extra = name.len().abs_diff(wanted.len());
    let slips = (extra <= most_slips).then(|| strsim::osa_distance(wanted, name)).filter(|slips| *slips <= most_slips);
    slips.or_else(|| (wanted.len() >= 4 && name.contains(wanted)).then_some(most_slips + extra))
}
