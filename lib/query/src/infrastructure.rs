//! `infrastructure`: what Compose files and Dockerfiles declare.

use forge_lookup::{reach::Hop, wording};
use forge_records::graph::{Edge, EdgeKind, FileStatus, Graph, Node, NodeKind};
use forge_stacks::STACKS;

use crate::{Answer, Item, Query, Relevance, mentions, reading_order};

/// In the order in which they are listed.
const KINDS: [NodeKind; 5] =
    [NodeKind::ContainerService, NodeKind::BuildStage, NodeKind::Image, NodeKind::Network, NodeKind::Volume];

pub fn infrastructure<'a>(graph: &'a Graph, query: &Query) -> Answer<'a> {
    let text = query.text().to_lowercase();
    let is_wanted = |node: &Node| KINDS.contains(&node.kind()) && query.wants(*node) && mentions(*node, &text);
    let mut found: Vec<Node> = graph.nodes().filter(is_wanted).collect();
    found.sort_by_key(|node| (KINDS.iter().position(|kind| *kind == node.kind()), reading_order(*node)));
    let summary = match wording::count_by_kind(found.iter().copied()) {
        none if none.is_empty() => match tool_with_errors(graph) {
            Some(tool) => format!(
                "No services, build stages, images, networks or volumes are known, but a {tool} file has errors."
            ),
            None => "No services, build stages, images, networks or volumes.".to_owned(),
        },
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

fn tool_with_errors(graph: &Graph) -> Option<&'static str> {
    let mut deployments = STACKS.iter().filter_map(|stack| stack.deployment.as_ref());
    let has_errors =
        |adapter| graph.files().any(|file| file.adapter() == adapter && file.status() == FileStatus::Error);
    deployments.find(|deployment| has_errors(deployment.adapter)).map(|deployment| deployment.tool)
}
