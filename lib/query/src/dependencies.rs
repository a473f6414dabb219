//! `dependencies`: edges gathered by the files, packages, services or components that they join.

use std::collections::BTreeMap;

use forge_lookup::{reach, wording::label};
use forge_records::graph::{EdgeKind, Node, NodeId, NodeKind};
use forge_store::Map;
use forge_wording::count;
use rustc_hash::FxHashSet;

use crate::{
    Answer, Dependency, Direction, Item,
    doubts::{self, Doubts},
    leads, overview,
};

pub fn dependencies<'a>(map: &'a Map, target: Node<'a>) -> Answer<'a> {
    let (graph, subject) = (&map.graph, unit(target));
    let components = if subject.kind() == NodeKind::Component { overview::component_nodes(graph) } else { Vec::new() };
    let members = reach::with_members(subject);
    let inside: FxHashSet<NodeId> = members.iter().map(|node| node.index).collect();
    let mut found = BTreeMap::new();
    for &member in &members {
        let outgoing = member.outgoing().map(|edge| (Direction::Outgoing, edge.kind(), edge.to()));
        let incoming = member.incoming().map(|edge| (Direction::Incoming, edge.kind(), edge.from()));
        for (direction, kind, other) in outgoing.chain(incoming) {
            if kind == EdgeKind::Contains || inside.contains(&other.index) {
                continue;
            }
            let component = other.component_index().filter(|_| other.kind() != NodeKind::ContainerService);
            let other = component.and_then(|index| components.get(index).copied()).unwrap_or_else(|| unit(other));
            let (from, to) = if direction == Direction::Outgoing { (subject, other) } else { (other, subject) };
            let dependency = (found.entry((direction, other.kind(), other.index))).or_insert(Dependency {
                direction,
                from,
                to,
                kinds: Vec::new(),
                edges: 0,
            });
            dependency.edges += 1;
            if let Err(place) = dependency.kinds.binary_search(&kind) {
                dependency.kinds.insert(place, kind);
            }
        }
    }
    let outgoing = found.values().filter(|dependency| dependency.direction == Direction::Outgoing).count();
    let (needs, dependents) = (count(outgoing, "dependency"), count(found.len() - outgoing, "dependent"));
    let mut summary = format!("{} has {needs} and {dependents}.", label(subject));
    let own: u32 = members.iter().flat_map(|member| member.unresolved()).map(|it| it.count()).sum();
    if outgoing == 0 && own > 0 {
        summary += &format!(" {} in it might add a dependency.", count(own as usize, "unresolved use"));
    }
    if outgoing == found.len() {
        let mut doubts = Doubts::about(map, subject, &members, true);
        doubts.unresolved.retain(|it| !inside.contains(&it.from().index));
        if let number @ 1.. = doubts::total(&doubts.unresolved) {
            summary += &format!(" {} might add a dependent.", count(number as usize, "unresolved use"));
        }
        summary += &leads::sentence(&doubts.leads);
    }
    summary += doubts::blind_spot(subject);
    Answer { items: found.into_values().map(Item::Dependency).collect(), summary, ..Answer::default() }
}

/// Code has the dependencies of its file.
fn unit(node: Node<'_>) -> Node<'_> {
    use NodeKind::*;
    match node.kind() {
        Symbol | Store | UiComponent | Page | Endpoint | HttpCall | Test | TestSuite => {
            node.file().map_or(node, |file| file.node())
        }
        Component | File | Package | Dependency | BuildStage | Image | ContainerService | Network | Volume | Event => {
            node
        }
    }
}
