//! How answers speak of nodes.

use std::collections::BTreeMap;

use forge_records::graph::{Node, NodeKind};
use forge_wording::count;

/// The shortest name that tells a reader which node is meant, beside its place.
pub fn label(node: Node<'_>) -> &str {
    match node.kind() {
        NodeKind::Symbol if !node.key().starts_with('<') => node.key(),
        _ => node.name(),
    }
}

/// What the node is in its own language, or else in the map.
pub fn kind(node: Node) -> &'static str {
    node.symbol_kind().filter(|_| node.kind() == NodeKind::Symbol).map_or(node.kind().into(), Into::into)
}

/// `path:line`, a path, or nothing.
pub fn place(node: Node) -> String {
    let line = node.location().filter(|_| node.kind() != NodeKind::File).map(|location| location.line);
    place_in(node, line)
}

/// A line in the node's file.
pub fn place_in(node: Node, line: Option<u32>) -> String {
    let path = node.file().map_or("", |file| file.path());
    line.map_or_else(|| path.to_owned(), |line| format!("{path}:{line}"))
}

/// Such as `2 symbols, 1 page`.
pub fn count_by_kind<'a>(nodes: impl Iterator<Item = Node<'a>>) -> String {
    let mut numbers = BTreeMap::new();
    for node in nodes {
        *numbers.entry(node.kind()).or_insert(0) += 1;
    }
    numbers.into_iter().map(|(kind, number)| count(number, kind.into())).collect::<Vec<_>>().join(", ")
}
