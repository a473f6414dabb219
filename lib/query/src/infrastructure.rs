//! `infrastructure`: what Compose files and Dockerfiles declare.

use forge_lookup::{reach::Hop, wording};
use forge_records::{
    Adapter,
    graph::{Edge, EdgeKind, File, FileStatus, Graph, Node, NodeKind},
};

use crate::{Answer, Item, Query, Relevance, mentions, reading_order};

/// In the order in which they are listed.
const KINDS: [NodeKind; 5] =
    [NodeKind::ContainerService, NodeKind::BuildStage, NodeKind::Image, NodeKind::Network, NodeKind::Volume];

pub fn infrastructure<'a>(graph: &'a Graph, query: &Query) -> Answer<'a> {
    let text = query.text().to_lowercase();
    let is_wanted = |node: &Node| KINDS.contains(&node.kind()) && query.wants(*node) && mentions(*node, &text);
    let mut found: Vec<Node> = graph.nodes().filter(is_wanted).collect();
    found.sort_by_key(|node| (KINDS.iter().position(|kind| *kind == node.kind()), reading_order(*node)));
    let is_broken = |file: File| file.adapter() == Adapter::Docker && file.status() == FileStatus::Error;
    let summary = match wording::count_by_kind(found.iter().copied()) {
        none if none.is_empty() && graph.files().any(is_broken) => {
            "No services, build stages, images, networks or volumes are known, but a Docker file has errors.".to_owned()
        }
        none if none.is_empty() => "No services, build stages, images, networks or volumes.".to_owned(),
        counts => format!("Declared, which proves neither traffic nor health: {counts}."),
    };
    let items = found.into_iter().map(|node| Item::Node(node, Relevance::Linked(sides(node)))).collect();
    Answer { items, summary, ..Answer::default() }
}

/// What a service or stage uses, and what uses anything else.
fn sides(node: Node<'_>) -> Vec<Hop<'_>> {
    let is_user = matches!(node.kind(), NodeKind::ContainerService | NodeKind::BuildStage);
    let edges = node.outgoing().chain(node.incoming().filter(|_| !is_user));
    // `COPY . .` would list the whole repository. `dependencies` of the stage has those files.
    let copies_file = |edge: &Edge| edge.kind() == EdgeKind::CopiesFrom && edge.to().kind() == NodeKind::File;
    edges.filter(|edge| edge.kind() != EdgeKind::Contains && !copies_file(edge)).map(Hop::along).collect()
}
