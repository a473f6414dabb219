//! `references` and `calls`, and the unresolved uses that might belong to them.

use forge_records::{
    Adapter,
    graph::{Edge, EdgeKind, FileStatus, Graph, Node, NodeId, NodeKind, SymbolKind, Unresolved},
};
use rustc_hash::FxHashSet;

use super::{
    Answer, Direction, Item,
    wording::{count, label},
};
use crate::reach;

pub fn references<'a>(graph: &'a Graph, target: Node<'a>) -> Answer<'a> {
    let is_container = matches!(target.kind(), NodeKind::File | NodeKind::Component);
    let used = if is_container { reach::with_members(target) } else { standing_for(target) };
    let inside: FxHashSet<NodeId> = used.iter().filter(|_| is_container).map(|node| node.index).collect();
    let edges = used.iter().flat_map(|node| node.incoming());
    let edges = edges.filter(|edge| edge.kind() != EdgeKind::Contains && !inside.contains(&edge.from().index));
    // Overriding what the target overrides is no use of the target.
    let edges = edges.filter(|it| is_container || it.kind() != EdgeKind::Overrides || it.to().index == target.index);
    let mut edges: Vec<Edge> = edges.collect();
    edges.sort_by_key(|edge| (edge.from().file().map(|file| file.id), edge.position()));
    let files = edges.chunk_by(|a, b| a.from().file().map(|it| it.id) == b.from().file().map(|it| it.id)).count();
    let unresolved = might_use(graph, &used);
    let name = label(target);
    let known = match edges.len() {
        0 if unresolved.is_empty() && blind_spot(target).is_empty() => format!("No references to {name}."),
        0 => format!("References to {name} are unknown: none is resolved."),
        number => format!("{} to {name} in {}.", count(number, "reference"), count(files, "file")),
    };
    with_unresolved(known, target, edges.into_iter().map(|edge| Item::Use(edge, Direction::Incoming)), unresolved)
}

pub fn calls(target: Node<'_>) -> Answer<'_> {
    use EdgeKind::*;
    let members = reach::with_members(target);
    let edges = members.iter().flat_map(|node| node.outgoing());
    let edges =
        edges.filter(|edge| matches!(edge.kind(), Calls | Renders | Requests | HandledBy | RoutesTo | TestExercises));
    let mut edges: Vec<Edge> = edges.collect();
    edges.sort_by_key(|edge| (edge.from().file().map(|file| file.id), edge.position()));
    let unresolved: Vec<Unresolved> = members.iter().flat_map(|node| node.unresolved()).collect();
    let name = label(target);
    let known = match edges.len() {
        0 if unresolved.is_empty() && blind_spot(target).is_empty() => {
            format!("{name} calls nothing in this repository.")
        }
        0 => format!("The calls of {name} are unknown: none is resolved."),
        number => format!("{name} makes {} within this repository.", count(number, "call")),
    };
    with_unresolved(known, target, edges.into_iter().map(|edge| Item::Use(edge, Direction::Outgoing)), unresolved)
}

fn with_unresolved<'a>(
    known: String,
    target: Node,
    uses: impl Iterator<Item = Item<'a>>,
    unresolved: Vec<Unresolved<'a>>,
) -> Answer<'a> {
    let number = total(&unresolved);
    Answer {
        summary: [&known, &doubt(number), blind_spot(target)].concat(),
        items: uses.chain(unresolved.into_iter().map(Item::Unresolved)).collect(),
        unresolved: Some(number),
        ..Answer::default()
    }
}

/// The target, its constructors, the methods that it overrides and those that override it. Other implementations of
/// what it overrides are left out, since a use of one of those never leads here.
pub(super) fn standing_for(target: Node<'_>) -> Vec<Node<'_>> {
    let (mut all, mut seen) = (vec![target], FxHashSet::from_iter([target.index]));
    for is_upward in [true, false] {
        let mut pending = vec![target];
        while let Some(node) = pending.pop() {
            let edges: Vec<Edge> = if is_upward { node.outgoing().collect() } else { node.incoming().collect() };
            let overrides = edges.into_iter().filter(|edge| edge.kind() == EdgeKind::Overrides);
            for next in overrides.map(|edge| if is_upward { edge.to() } else { edge.from() }) {
                if seen.insert(next.index) {
                    all.push(next);
                    pending.push(next);
                }
            }
        }
    }
    all.extend(reach::members(target).filter(|member| member.symbol_kind() == Some(SymbolKind::Constructor)));
    all
}

/// The unresolved uses that have one of `nodes` as a candidate or, with no list to go by, its name and language.
pub(super) fn might_use<'a>(graph: &'a Graph, nodes: &[Node<'a>]) -> Vec<Unresolved<'a>> {
    let is_java = |node: Node| node.file().is_some_and(|file| file.adapter() == Adapter::Java);
    let indexes: FxHashSet<NodeId> = nodes.iter().map(|node| node.index).collect();
    let names: FxHashSet<(&str, bool)> = nodes.iter().map(|&node| (node.name(), is_java(node))).collect();
    let has_name = |it: &Unresolved| {
        let is_known = |is_java| names.contains(&(it.name(), is_java));
        // Looking at the name first spares reading the node of every use.
        (is_known(true) || is_known(false)) && is_known(is_java(it.from()))
    };
    let endpoints = nodes.iter().filter(|node| node.kind() == NodeKind::Endpoint);
    let methods: FxHashSet<&str> = endpoints.map(|endpoint| method(endpoint.name())).collect();
    // A request whose URL is known only at run time could go to any endpoint of its method.
    let may_request = |it: &Unresolved| {
        !methods.is_empty()
            && it.reason() == "unknown-url"
            && (method(it.name()) == "ANY" || methods.contains("ANY") || methods.contains(method(it.name())))
    };
    let might_belong = |it: &Unresolved| {
        it.candidates().any(|candidate| indexes.contains(&candidate.index))
            || (!(1..forge_records::graph::MOST_CANDIDATES).contains(&it.candidates().len())
                && (has_name(it) || may_request(it)))
    };
    graph.unresolved().filter(might_belong).collect()
}

fn method(route: &str) -> &str {
    route.split_once(' ').map_or(route, |(method, _)| method)
}

pub(super) fn total(unresolved: &[Unresolved]) -> u32 {
    unresolved.iter().map(|it| it.count()).sum()
}

/// A sentence to append, on the uses that the map could not resolve.
pub(super) fn doubt(unresolved: u32) -> String {
    match unresolved {
        0 => " No unresolved use might belong.".to_owned(),
        number => format!(" {} might belong.", count(number as usize, "unresolved use")),
    }
}

/// A sentence to append, if the map knows less of the node's file than of others.
pub(super) fn blind_spot(node: Node) -> &'static str {
    match node.file().map(|file| file.status()) {
        Some(FileStatus::Unsupported) => " Files of this kind are not analysed.",
        Some(FileStatus::Error) => " Its file has errors, and was read only in part.",
        Some(FileStatus::Analyzed) | None => "",
    }
}
