//! Joins requests to the endpoints that serve them. Languages report both as [`Traffic`]. Start at [`link`].

mod backends;
mod gateway;
mod hints;
mod hosts;
mod index;
mod patterns;
mod precedence;
mod proxies;
mod router;
mod routes;
mod settings;
mod spring_version;
mod tails;

use forge_link::{
    Fragment, Limitations, LinkedNode, Repository,
    http::{
        url::{Address, Origin, Port},
        *,
    },
};
use forge_parse::sites;
use forge_records::{
    Adapter,
    graph::{EdgeKind, Evidence, Metadata, NodeId, NodeKind, Resolution},
};
use rayon::prelude::*;

use self::{
    backends::Backends,
    patterns::Patterns,
    router::{Miss, Outcome, Router},
};
use crate::jvm::{modules::Modules, parse::spring::FOREIGN_URL};

const ROUTING: &str = "Requests are routed by method, path, host and port alone: production proxies and headers are not \
                       read.";

pub const LIMITATIONS: Limitations = &[
    (Adapter::TypeScript, ROUTING),
    (Adapter::Spring, ROUTING),
    (Adapter::Spring, "Settings from the environment, a configuration server or an imported file are not seen."),
];

/// Why a request has no endpoint.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Failure {
    Ambiguous,
    ForeignHost,
    NoRoute,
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

pub fn link<'a>(repository: &Repository<'a>, mut traffic: Traffic) -> Fragment<'a> {
    traffic.endpoints.sort_by_key(|endpoint| endpoint.file);
    let modules = Modules::new(repository);
    let backends = Backends::new(repository, &modules, &traffic);
    let mut patterns = Vec::new();
    for of_file in traffic.endpoints.chunk_by_mut(|one, next| one.file == next.file) {
        let home = backends.home(of_file[0].file);
        for endpoint in of_file {
            if endpoint.path.contains("${") {
                endpoint.path = backends.expand(home, &endpoint.path);
            }
            backends.adjust(endpoint, home);
            patterns.push(Patterns::take_from(&mut endpoint.path));
            endpoint.path.extend(endpoint.path.is_empty().then_some('/'));
        }
    }
    for (file, _) in traffic.adjustments.iter().filter(|(_, it)| *it == Adjustment::HooksClients) {
        let home = backends.home(*file);
        for request in traffic.requests.iter_mut().filter(|it| it.caller == Caller::Server && it.hooks.is_empty()) {
            if backends.home(request.file) == home {
                request.hooks.push(Hook::Rewrites(String::new()));
            }
        }
    }
    let mut fragment = Fragment::default();
    let endpoints: Vec<NodeId> = traffic.endpoints.iter().map(|it| add_endpoint(&mut fragment, it)).collect();
    let router = Router::new(repository, &backends, &traffic, patterns);
    let tails = tails::Tails::new(&traffic.endpoints);
    let outcomes: Vec<Outcome> =
        traffic.requests.par_iter().map(|request| tails.suggest(request.method, router.route(request))).collect();
    for (request, outcome) in traffic.requests.iter().zip(outcomes) {
        add_request(repository, &mut fragment, request, outcome, &endpoints);
    }
    fragment
}

fn add_endpoint(fragment: &mut Fragment, endpoint: &Endpoint) -> NodeId {
    let Endpoint { file, location, method, path, handler, framework, evidence, .. } = endpoint;
    let name = format!("{method} {path}");
    let node_evidence = if path.contains("${") { evidence.with(Resolution::Partial) } else { *evidence };
    let node = LinkedNode::new(NodeKind::Endpoint, &name, &name, node_evidence).in_file(*file, Some(*location));
    let node =
        fragment.node(node.with("method", method.to_string()).with("path", &**path).with("framework", *framework));
    if let Some(handler) = handler {
        fragment.edge(EdgeKind::HandledBy, node, *handler, location.position(), *evidence);
    }
    node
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
            metadata.extend(outcome.is_base_unknown.then(|| ("baseUnknown".to_owned(), true.into())));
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
    node.metadata.extend(shown_host(address).map(|host| ("host".to_owned(), host.into())));
    LinkedNode { parent: Some(request.owner), ..node.in_file(request.file, Some(request.location)) }
}

fn shown_host(address: &Address) -> Option<String> {
    let Origin::Host { name, port } = &address.origin else { return None };
    let port = if let Port::Stated(port) = port { format!(":{port}") } else { String::new() };
    (FOREIGN_URL.strip_prefix("https://") != Some(name))
        .then(|| name.trim_end_matches(HOLES).replace(HOLES, "{}") + &port)
}
