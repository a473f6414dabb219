//! `routes`: endpoints, pages and HTTP calls, each with its other side.

use forge_lookup::{reach::Hop, target, wording};
use forge_records::graph::{EdgeKind, File, FileStatus, Graph, Node, NodeKind};
use forge_stacks::conventions::may_declare_routes;
use forge_store::Map;
use forge_wording::count;

use crate::{Answer, Item, Query, Relevance, doubts, leads, mentions};

pub fn routes<'a>(map: &'a Map, query: &Query) -> Answer<'a> {
    let (graph, text) = (&map.graph, query.text().to_lowercase());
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
        (node.kind(), node.name().split_once(' ').map_or(node.name(), |(_, path)| path), node.name())
    });
    let mut summary = match (wording::count_by_kind(found.iter().map(|(node, _)| *node)), query.unmatched) {
        (none, true) if none.is_empty() => "No route is unmatched.".to_owned() + &unread(graph),
        (none, false) if none.is_empty() => "No routes are known.".to_owned() + &unread(graph),
        (counts, true) => format!("Unmatched in this repository: {counts}."),
        (counts, false) => format!("{counts}."),
    };
    let of_kind = |kind| found.iter().map(|(node, _)| *node).filter(|node| node.kind() == kind).collect::<Vec<_>>();
    let mut unresolved = None;
    if query.unmatched {
        let (sentence, doubts) = on_endpoints(map, &of_kind(NodeKind::Endpoint));
        summary += &sentence;
        if let calls @ [_, ..] = &of_kind(NodeKind::HttpCall)[..] {
            summary += &(on_calls(calls) + &unread(graph));
        }
        unresolved = Some(doubts);
    }
    let items = found.into_iter().map(|(node, hops)| Item::Node(node, Relevance::Linked(hops))).collect();
    Answer { items, summary, unresolved, ..Answer::default() }
}

/// Says whether nothing calls these endpoints or only nothing known does, and counts what might.
fn on_endpoints<'a>(map: &'a Map, endpoints: &[Node<'a>]) -> (String, u32) {
    if endpoints.is_empty() {
        return (String::new(), 0);
    }
    let requests = map.graph.unresolved().filter(|it| it.from().kind() == NodeKind::HttpCall);
    let open = requests.filter(|it| it.reason() != "foreign-host").count();
    let near = doubts::total(&doubts::might_use(&map.graph, endpoints));
    let leads = leads::to_endpoints(map, endpoints, near == 0);
    let them = if endpoints.len() == 1 { "the endpoint" } else { "the endpoints" };
    let sentence = match open {
        0 if leads.is_empty() => format!(" Nothing in this repository calls {them}."),
        0 => format!(" Nothing known calls {them}."),
        1 => format!(" Nothing known calls {them}, and 1 request is unresolved; {near} might."),
        _ => format!(" Nothing known calls {them}, and {open} requests are unresolved; {near} of those might."),
    };
    (sentence + &leads::sentence(&leads), near + leads.len() as u32)
}

/// Says how many of these calls may be served after all.
fn on_calls(calls: &[Node]) -> String {
    let is_open = |reason: &str| reason == "ambiguous" || reason.starts_with("unknown-");
    match calls.iter().filter(|call| call.unresolved().any(|it| is_open(it.reason()))).count() {
        0 => String::new(),
        open => format!(" {} could not be followed, and may well be served.", count(open, "call")),
    }
}

/// A sentence to append, if routes can lie where the map does not look.
fn unread(graph: &Graph) -> String {
    let is_unread = |file: &File| file.status() != FileStatus::Analyzed && may_declare_routes(file.path());
    match graph.files().filter(is_unread).count() {
        0 => String::new(),
        files => format!(" Routes were not sought in {}; `coverage` lists them.", count(files, "source file")),
    }
}

/// What the node leads to, then the requests of an endpoint or the maker of a request.
fn sides(node: Node<'_>) -> Vec<Hop<'_>> {
    let outgoing = node.outgoing().filter(|edge| edge.kind() != EdgeKind::Contains);
    let wanted = if node.kind() == NodeKind::HttpCall { EdgeKind::Contains } else { EdgeKind::Requests };
    outgoing.chain(node.incoming().filter(|edge| edge.kind() == wanted)).map(Hop::along).collect()
}
