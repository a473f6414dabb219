//! `symbol` and `locate`.

use forge_lookup::{reach, wording};
use forge_records::{
    graph::{File, Graph, Node, SymbolKind},
    paths,
};
use forge_store::Map;
use forge_wording::count;

use crate::{Answer, Item, Query, Relevance, doubts, reading_order};

pub fn symbol<'a>(graph: &'a Graph, target: Node<'a>) -> Answer<'a> {
    let (mut items, mut pending) = (Vec::new(), vec![(target, 0)]);
    while let Some((node, depth)) = pending.pop() {
        items.push(Item::Node(node, if depth == 0 { Relevance::Declaration } else { Relevance::Member(depth) }));
        // The outline of a component ends at its files.
        if depth == 0 || target.file().is_some() {
            let first = pending.len();
            pending.extend(reach::members(node).map(|member| (member, depth + 1)));
            pending[first..].sort_by_key(|(member, _)| std::cmp::Reverse(reading_order(*member)));
        }
    }
    items.extend(methods_apart(graph, target).map(|method| Item::Node(method, Relevance::Member(1))));
    let members = if items.len() > 1 { format!(", with {}", count(items.len() - 1, "member")) } else { String::new() };
    let summary =
        format!("The {} {}{members}.{}", wording::kind(target), wording::label(target), doubts::blind_spot(target));
    Answer { items, summary, ..Answer::default() }
}

/// The methods of a type that are not written inside it.
fn methods_apart<'a>(graph: &'a Graph, target: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let home =
        target.file().filter(|_| target.symbol_kind() == Some(SymbolKind::Class)).map(|it| paths::parent(it.path()));
    let files = home.into_iter().flat_map(|home| graph.files_in(home));
    files.flat_map(File::nodes).filter(move |node| node.receiver() == Some(target.key()))
}

pub fn locate<'a>(map: &'a Map, query: &Query) -> Answer<'a> {
    let found = forge_rank::locate(map, &query.text()).into_iter().filter(|it| query.wants(it.node));
    let items: Vec<Item> = found.map(|it| Item::Node(it.node, Relevance::Match(it.reasons))).collect();
    let summary = match items.len() {
        0 => "Nothing in the map fits these words.".to_owned(),
        number => format!("{}, best first.", count(number, "node")),
    };
    Answer { items, summary, ..Answer::default() }
}
