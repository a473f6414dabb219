//! `routes`: endpoints, pages and HTTP calls, each with its other side.

use forge_records::graph::{EdgeKind, Graph, Node, NodeKind};

use super::{Answer, Item, Query, Role, mentions, wording};
use crate::{reach::Hop, target};

pub fn routes<'a>(graph: &'a Graph, query: &Query) -> Answer<'a> {
    let text = query.text().to_lowercase();
    let serving = target::routes_matching(graph, &query.text());
    // `post` is a word of a path or a file, and only `POST` the method.
    let is_word = query.text().bytes().all(|byte| byte.is_ascii_lowercase());
    let has_text = |node: Node| match node.name().split_once(' ') {
        Some((method, _)) if is_word && method.eq_ignore_ascii_case(&text) => {
            node.id().replace(method, "").to_lowercase().contains(&text)
        }
        _ => mentions(node, &text),
    };
    let fits = |node: Node| has_text(node) || serving.iter().any(|it| it.index == node.index);
    let all =
        graph.nodes().filter(|node| matches!(node.kind(), NodeKind::Endpoint | NodeKind::Page | NodeKind::HttpCall));
    let mut found: Vec<(Node, Vec<Hop>)> =
        all.filter(|node| query.wants(*node)).map(|node| (node, sides(node))).collect();
    found.retain(|(node, hops)| {
        let is_matched = node.kind() == NodeKind::Page || hops.iter().any(|hop| hop.edge.kind() == EdgeKind::Requests);
        let leads_to_fit = || hops.iter().any(|hop| hop.from.index == node.index && fits(hop.to));
        !(query.unmatched && is_matched) && (fits(*node) || leads_to_fit())
    });
    // By path before method, so that the routes of one resource stand together.
    found.sort_by_key(|(node, _)| {
        (node.kind(), node.name().split_once(' ').map_or(node.name(), |it| it.1), node.name())
    });
    let summary = match (wording::count_by_kind(found.iter().map(|(node, _)| *node)), query.unmatched) {
        (none, true) if none.is_empty() => "No route is unmatched.".to_owned(),
        (none, false) if none.is_empty() => "No routes.".to_owned(),
        (counts, true) => format!("Unmatched in this repository: {counts}."),
        (counts, false) => format!("{counts}."),
    };
    let items = found.into_iter().map(|(node, hops)| Item::Node(node, Role::Linked(hops))).collect();
    Answer { items, summary, ..Answer::default() }
}

/// What the node leads to, then the requests of an endpoint or the maker of a request.
fn sides(node: Node<'_>) -> Vec<Hop<'_>> {
    let outgoing = node.outgoing().filter(|edge| edge.kind() != EdgeKind::Contains);
    let wanted = if node.kind() == NodeKind::HttpCall { EdgeKind::Contains } else { EdgeKind::Requests };
    outgoing.chain(node.incoming().filter(|edge| edge.kind() == wanted)).map(Hop::along).collect()
}
