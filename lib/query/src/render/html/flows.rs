//! Which requests each page can make, and which handler serves each request.

use forge_lookup::{
    reach::Reach,
    wording::{label, place},
};
use forge_records::graph::{EdgeKind, Graph, Node, NodeKind};
use rayon::prelude::*;
use serde::Serialize;

/// Pages and requests refer to what they lead to by its index, since many share one.
#[derive(Serialize)]
pub struct Flows<'a> {
    pages: Vec<Stop<'a>>,
    requests: Vec<Stop<'a>>,
    endpoints: Vec<Stop<'a>>,
}

#[derive(Serialize)]
struct Stop<'a> {
    /// The route, or the name of a component that has none.
    name: &'a str,
    /// The component of a page, the maker of a request, or the handler of an endpoint.
    code: &'a str,
    place: String,
    /// The requests of a page, or the endpoint of a request.
    next: Vec<usize>,
    /// Why a request has no endpoint.
    unresolved: Option<&'a str>,
}

pub fn flows(graph: &Graph) -> Flows<'_> {
    let pages: Vec<Node> = graph.nodes().filter(|node| node.kind() == NodeKind::Page || is_outermost(*node)).collect();
    let [requests, endpoints] = [NodeKind::HttpCall, NodeKind::Endpoint]
        .map(|kind| graph.nodes().filter(|node| node.kind() == kind).collect::<Vec<_>>());
    let index_in = |nodes: &[Node], node: Node| nodes.binary_search_by_key(&node.index, |it| it.index).ok();

    let pages_reaching = |request: &Node| {
        let reach = Reach::new([*request]);
        reach.steps().iter().filter_map(|step| Some((index_in(&pages, step.node)?, step.distance))).collect::<Vec<_>>()
    };
    let mut made = vec![Vec::new(); pages.len()];
    for (request, found) in requests.par_iter().map(pages_reaching).collect::<Vec<_>>().into_iter().enumerate() {
        for (page, distance) in found {
            made[page].push((distance, request));
        }
    }

    // A page's own requests come before those of the components that it shares with others.
    for requests in made.iter_mut() {
        requests.sort_unstable();
    }
    let made = made.into_iter().map(|requests| requests.into_iter().map(|(_, request)| request).collect());

    let served_by =
        |request| Vec::from_iter(follow(request, EdgeKind::Requests).and_then(|it| index_in(&endpoints, it)));
    Flows {
        pages: (pages.iter().zip(made))
            .map(|(&it, next)| (it.kind(), Stop::new(it, follow(it, EdgeKind::RoutesTo), next)))
            .filter_map(|(kind, stop)| (kind == NodeKind::Page || !stop.next.is_empty()).then_some(stop))
            .collect(),
        requests: requests
            .iter()
            .map(|&it| Stop { place: place(it), ..Stop::new(it, it.parent(), served_by(it)) })
            .collect(),
        endpoints: endpoints.iter().map(|&it| Stop::new(it, follow(it, EdgeKind::HandledBy), Vec::new())).collect(),
    }
}

impl<'a> Stop<'a> {
    fn new(route: Node<'a>, code: Option<Node<'a>>, next: Vec<usize>) -> Self {
        let unresolved = route.unresolved().next().map(|it| it.reason());
        Self { name: route.name(), code: code.map_or("", label), place: place(code.unwrap_or(route)), next, unresolved }
    }
}

/// Many applications get their routes from a server, so a component that nothing shows is probably a page too.
fn is_outermost(node: Node) -> bool {
    node.kind() == NodeKind::UiComponent
        && !node.incoming().any(|edge| matches!(edge.kind(), EdgeKind::Renders | EdgeKind::RoutesTo))
}

fn follow(node: Node<'_>, kind: EdgeKind) -> Option<Node<'_>> {
    node.outgoing().find(|edge| edge.kind() == kind).map(|edge| edge.to())
}
