//! Joins requests to the endpoints that serve them. Start at [`join`].

mod backends;
mod clients;
mod described;
mod documents;
mod gateway;
mod hints;
mod homes;
mod hosts;
mod index;
mod patterns;
mod precedence;
mod proxies;
mod router;
mod routes;
mod strays;
mod tails;

use forge_parse::sites;
use forge_records::graph::{EdgeKind, Evidence, Metadata, NodeId, NodeKind, Resolution};
use rayon::prelude::*;

use self::{
    backends::Backends,
    homes::Homes,
    patterns::Patterns,
    router::{Miss, Outcome, Router},
};
use crate::{
    Fragment, LinkedNode, Repository,
    http::{
        url::{Address, Origin, Port},
        *,
    },
};

/// Why a request has no endpoint.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Failure {
    Ambiguous,
    ForeignHost,
    NoRoute,
    StaticFile,
    UnknownBase,
    UnknownHost,
    UnknownMethod,
    UnknownPattern,
    UnknownPort,
    UnknownPrefix,
    UnknownRewrite,
    UnknownUrl,
    WrongMethod,
    WrongSlash,
}

impl From<Failure> for Miss {
    fn from(failure: Failure) -> Self {
        (failure, Vec::new())
    }
}

/// Makes the nodes of all endpoints and requests, and an edge or an unresolved record for each request.
pub fn join<'a>(repository: &Repository<'a>, stacks: &[&Hosting], mut traffic: Traffic) -> Fragment<'a> {
    documents::add_implementations(repository, &mut traffic);
    traffic.endpoints.sort_by_key(|endpoint| endpoint.file);
    let events = std::mem::take(&mut traffic.events);
    let applications = std::mem::take(&mut traffic.applications);
    let backends = Backends::new(repository, Homes::new(repository, stacks, &applications), &traffic);
    for of_file in traffic.endpoints.chunk_by_mut(|one, next| one.file == next.file) {
        let home = backends.home(of_file[0].file);
        for endpoint in of_file {
            if endpoint.path.contains("${") {
                endpoint.path = backends.fill_in(home, &endpoint.path);
            }
            backends.adjust(endpoint, home);
        }
    }
    documents::complete_prefixes(&traffic.descriptions, &mut traffic.endpoints);
    let mut patterns = Vec::new();
    for endpoint in &mut traffic.endpoints {
        patterns.push(Patterns::take_from(&mut endpoint.path));
        if endpoint.path.is_empty() {
            endpoint.path.push('/');
        }
    }
    let operations = std::mem::take(&mut traffic.descriptions.operations);
    let operations = documents::unserved(operations, &traffic.endpoints, &backends);
    for (file, _) in traffic.adjustments.iter().filter(|(_, it)| *it == Adjustment::HooksClients) {
        let home = backends.home(*file);
        for request in traffic.requests.iter_mut().filter(|it| it.caller == Caller::Server && it.hooks.is_empty()) {
            if backends.home(request.file) == home {
                request.hooks.push(Hook::Rewrites(String::new()));
            }
        }
    }
    let mut fragment = Fragment::default();
    let mut endpoints: Vec<NodeId> = traffic.endpoints.iter().map(|it| add_endpoint(&mut fragment, it)).collect();
    endpoints.extend(operations.iter().map(|it| add_operation(&mut fragment, it)));
    let router = Router::new(repository, &backends, &traffic, patterns);
    let tails = tails::Tails::new(&traffic.endpoints);
    let described = described::Described::new(&operations, traffic.endpoints.len());
    let mut outcomes: Vec<Outcome> = traffic.requests.par_iter().map(|request| router.route(request)).collect();
    clients::reconsider(&router, &traffic.requests, &mut outcomes);
    strays::dismiss(repository, &traffic, &mut outcomes);
    for (request, mut outcome) in traffic.requests.iter().zip(outcomes) {
        described.take(request.method, &mut outcome);
        if outcome.endpoint.is_err() && request.hooks.contains(&Hook::Possible) {
            continue;
        }
        tails.suggest(request.method, &mut outcome);
        if let Err((failure @ Failure::NoRoute, _)) = &mut outcome.endpoint {
            if router.routes.may_have(&outcome.address.path) {
                *failure = Failure::UnknownUrl;
            } else if request.method == Some(Method::Get) && is_static_file(&outcome.address.path) {
                *failure = Failure::StaticFile;
            }
        }
        add_request(repository, &mut fragment, request, outcome, &endpoints);
    }
    crate::events::join(events, &backends, &mut fragment);
    fragment
}

/// Servers and bundlers hand these out of a directory, with no route.
fn is_static_file(path: &str) -> bool {
    const TYPES: [&str; 14] =
        ["css", "csv", "html", "ico", "jpg", "js", "json", "md", "pdf", "png", "svg", "txt", "wasm", "xml"];
    path.rsplit_once('.').is_some_and(|(_, extension)| TYPES.contains(&extension))
}

fn add_endpoint(fragment: &mut Fragment, endpoint: &Endpoint) -> NodeId {
    let Endpoint { file, location, method, path, handler, framework, evidence, .. } = endpoint;
    let node_evidence = if path.contains("${") { evidence.with(Resolution::Partial) } else { *evidence };
    let node = fragment.node(endpoint_node(*method, path, framework, node_evidence).in_file(*file, Some(*location)));
    if let Some(handler) = handler {
        fragment.edge(EdgeKind::HandledBy, node, *handler, location.position(), *evidence);
    }
    node
}

fn add_operation(fragment: &mut Fragment, operation: &Operation) -> NodeId {
    let Operation { file, location, method, base, path, format, .. } = operation;
    let path = Address::parse(&url::join([&**base, path])).shown_path();
    fragment.node(endpoint_node(*method, &path, format, Evidence::DECLARED).in_file(*file, Some(*location)))
}

fn endpoint_node(method: Method, path: &str, framework: &str, evidence: Evidence) -> LinkedNode {
    let name = format!("{method} {path}");
    let node = LinkedNode::new(NodeKind::Endpoint, &name, &name, evidence);
    node.with("method", method.to_string()).with("path", path).with("framework", framework)
}

fn add_request(
    repository: &Repository,
    fragment: &mut Fragment,
    request: &Request,
    outcome: Outcome,
    endpoints: &[NodeId],
) {
    let node = request_node(repository, request, &outcome);
    let name = node.name.clone();
    let node = fragment.node(node);
    match outcome.endpoint {
        Ok(endpoint) => {
            let evidence =
                if outcome.is_hinted { Evidence::DECLARED } else { Evidence::INFERRED }.with(Resolution::Partial);
            let mut metadata = Metadata::from_iter([("runtimeRoutingVerified".to_owned(), false.into())]);
            let doubts = [
                ("baseUnknown", outcome.is_base_unknown),
                ("byMajority", outcome.is_by_majority),
                ("wrapperUnread", request.hooks.contains(&Hook::Unread)),
            ];
            for (doubt, _) in doubts.into_iter().filter(|(_, holds)| *holds) {
                metadata.insert(doubt.to_owned(), true.into());
            }
            let edge =
                fragment.edge(EdgeKind::Requests, node, endpoints[endpoint], request.location.position(), evidence);
            edge.metadata = Some(metadata.into());
        }
        Err((failure, mut candidates)) => {
            candidates.sort_unstable();
            candidates.dedup();
            let candidates: Vec<NodeId> = candidates.into_iter().map(|id| endpoints[id]).collect();
            fragment.unresolved(node, name, failure.into(), &candidates);
        }
    }
}

fn request_node(repository: &Repository, request: &Request, Outcome { address, endpoint, .. }: &Outcome) -> LinkedNode {
    let method = request.method.unwrap_or(Method::Any).to_string();
    let is_blank = matches!(address.origin, Origin::Hole(_)) && address.path.is_empty();
    // The path on another site can be a secret, as a webhook's is, and its parts may come from several files.
    let is_foreign = match (&address.origin, endpoint) {
        (Origin::Host { .. }, Err((Failure::ForeignHost, _))) => true,
        (Origin::Host { name, .. }, Err(_)) => sites::is_foreign_host(name),
        _ => false,
    };
    let path = if is_blank || is_foreign { "{}".to_owned() } else { address.shown_path() };
    let name = match shown_host(address) {
        Some(host) if is_foreign => format!("{method} //{host}"),
        _ => format!("{method} {path}"),
    };
    // With its owner in the id, a call keeps that id when another function gains the same request.
    let owner = repository.declaration_in(request.file, request.owner);
    let key = format!("{}>{name}", owner.map_or("", |owner| &repository.facts(request.file)[owner.key]));
    let mut node = LinkedNode::new(NodeKind::HttpCall, key, name, Evidence::SYNTACTIC);
    node = node.with("method", method).with("path", path).with("client", &*request.client);
    if let Some(host) = shown_host(address) {
        node = node.with("host", host);
    }
    LinkedNode { parent: Some(request.owner), ..node.in_file(request.file, Some(request.location)) }
}

fn shown_host(address: &Address) -> Option<String> {
    let Origin::Host { name, port } = &address.origin else { return None };
    if sites::FOREIGN_URL.strip_prefix("https://") == Some(name) {
        return None;
    }
    let name = name.trim_end_matches(HOLES).replace(HOLES, "{}");
    Some(match port {
        Port::Stated(port) => format!("{name}:{port}"),
        Port::Unstated(_) | Port::Unknown => name,
    })
}
