//! `references` and `calls`.

use forge_lookup::{reach, wording::label};
use forge_records::graph::{Edge, EdgeKind, Node, NodeId, NodeKind, SymbolKind};
use forge_store::Map;
use forge_wording::count;
use rustc_hash::FxHashSet;

use crate::{
    Answer, Direction, Item,
    doubts::{self, Doubts, blind_spot},
    leads,
};

pub fn references<'a>(map: &'a Map, target: Node<'a>) -> Answer<'a> {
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
    let doubts = Doubts::about(map, target, &used, edges.is_empty());
    let name = label(target);
    let known = match edges.len() {
        0 if doubts.count() == 0 => format!("No references to {name}."),
        0 => format!("References to {name} are unknown: none is resolved."),
        number => format!("{} to {name} in {}.", count(number, "reference"), count(files, "file")),
    };
    with_doubts(known, target, edges.into_iter().map(|edge| Item::Use(edge, Direction::Incoming)), doubts)
}

/// With a `depth` above 1, it goes on from what is called, and from each implementation of that.
pub fn calls(target: Node<'_>, depth: u32) -> Answer<'_> {
    let (mut edges, mut unresolved) = (Vec::<Edge>::new(), Vec::new());
    let mut callers = reach::with_members(target);
    let mut seen: FxHashSet<NodeId> = callers.iter().map(|node| node.index).collect();
    for distance in 1..=depth {
        let first = edges.len();
        edges.extend(callers.iter().flat_map(|node| node.outgoing()).filter(|edge| is_call(edge.kind())));
        unresolved.extend(callers.drain(..).flat_map(|node| node.unresolved()));
        edges[first..].sort_by_key(|edge| (edge.from().file().map(|file| file.id), edge.position()));
        if distance == depth || edges.len() == first {
            break;
        }
        let mut pending: Vec<Node> = edges[first..].iter().rev().map(|edge| edge.to()).collect();
        while let Some(node) = pending.pop() {
            if seen.insert(node.index) {
                let implementations = node.incoming().filter(|edge| edge.kind() == EdgeKind::Overrides);
                implementations.for_each(|edge| pending.push(edges.push_mut(edge).from()));
                let inner = reach::with_members(node).into_iter();
                pending.extend(inner.filter(|&it| reach::runner(it).is_some_and(|runner| runner.index == node.index)));
                callers.push(node);
            }
        }
    }

    let doubts = Doubts { unresolved, leads: Vec::from_iter(leads::own_file(target)) };
    let name = label(target);
    let known = match edges.iter().filter(|edge| is_call(edge.kind())).count() {
        0 if doubts.count() == 0 => {
            format!("{name} calls nothing in this repository.")
        }
        0 => format!("The calls of {name} are unknown: none is resolved."),
        number if depth > 1 => {
            format!(
                "{name} leads to {} in this repository, within {}.",
                count(number, "call"),
                count(depth as usize, "step")
            )
        }
        number => format!("{name} makes {} within this repository.", count(number, "call")),
    };
    with_doubts(known, target, edges.into_iter().map(|edge| Item::Use(edge, Direction::Outgoing)), doubts)
}

fn is_call(kind: EdgeKind) -> bool {
    use EdgeKind::*;
    matches!(kind, Calls | Renders | Requests | Publishes | HandledBy | RoutesTo | TestExercises)
}

fn with_doubts<'a>(
    known: String,
    target: Node,
    uses: impl Iterator<Item = Item<'a>>,
    doubts: Doubts<'a>,
) -> Answer<'a> {
    let unresolved = Some(doubts.count());
    let doubt = match doubts::total(&doubts.unresolved) {
        _ if unresolved == Some(0) => " No unresolved use might belong.".to_owned(),
        0 => String::new(),
        number => format!(" {} might belong.", count(number as usize, "unresolved use")),
    };
    let summary = [&known, &doubt, &leads::sentence(&doubts.leads), blind_spot(target)].concat();
    let items =
        uses.chain(doubts.unresolved.into_iter().map(Item::Unresolved)).chain(doubts.leads.into_iter().map(Item::Lead));
    Answer { summary, items: items.collect(), unresolved, ..Answer::default() }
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
