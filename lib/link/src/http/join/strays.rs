//! The requests that fit a route of another repository by chance. Start at [`dismiss`].

use std::collections::{BTreeMap, BTreeSet};

use super::{Failure, router::Outcome};
use crate::{
    Repository,
    http::{Caller, Traffic, url},
};

/// How many endpoints of another repository a client must reach before that is no coincidence.
const FEWEST_ENDPOINTS: usize = 3;

/// Unlinks the requests under an unknown base that go to a repository which serves next to nothing of their client.
pub fn dismiss(repository: &Repository, traffic: &Traffic, outcomes: &mut [Outcome]) {
    let origin = &repository.parsed.scan.header.origin;
    if !origin.is_system() {
        return;
    }
    let home = |file| origin.repository_at(repository.path(file));
    let mut clients: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, (request, outcome)) in traffic.requests.iter().zip(&*outcomes).enumerate() {
        // A server has many clients whose bases look alike, and calls few routes with each.
        if request.caller == Caller::Script && outcome.is_base_unknown && !outcome.is_hinted {
            let client = (home(request.file), repository.component_index(request.file), url::flatten(&request.base));
            clients.entry(client).or_default().push(index);
        }
    }
    for ((own, ..), requests) in clients {
        let mut served: BTreeMap<&str, (Vec<usize>, BTreeSet<usize>)> = BTreeMap::new();
        for &request in &requests {
            if let Ok(endpoint) = outcomes[request].endpoint {
                let (linked, endpoints) = served.entry(home(traffic.endpoints[endpoint].file)).or_default();
                linked.push(request);
                endpoints.insert(endpoint);
            }
        }
        served.remove(own);
        for (linked, endpoints) in served.into_values() {
            if endpoints.len() < FEWEST_ENDPOINTS && linked.len() * 4 < requests.len() {
                for request in linked {
                    let candidates = Vec::from_iter(outcomes[request].endpoint.as_ref().ok().copied());
                    outcomes[request].endpoint = Err((Failure::UnknownBase, candidates));
                }
            }
        }
    }
}
