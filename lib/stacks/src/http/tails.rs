//! Endpoints whose prefix is added at run time. The end of a path proves nothing, so they get no edge, but a request
//! that ends like one must not be said to have no route.

use forge_link::http::{Endpoint, Method, url};
use forge_records::graph::Resolution;
use rustc_hash::FxHashMap;

use super::{Failure, router::Outcome, routes::EndpointId};

/// By their paths, with `{}` for each variable.
pub struct Tails<'t>(FxHashMap<String, Vec<(EndpointId, &'t Endpoint)>>);

impl<'t> Tails<'t> {
    pub fn new(endpoints: &'t [Endpoint]) -> Self {
        let mut tails: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entry in endpoints.iter().enumerate().filter(|(_, it)| it.evidence.resolution == Resolution::Partial) {
            tails.entry(url::open_template(&entry.1.path).replace(url::HOLES, "{}")).or_default().push(entry);
        }
        Self(tails)
    }

    /// Gives a request with no route the endpoints that have its longest ending as candidates.
    pub fn suggest(&self, method: Option<Method>, mut outcome: Outcome) -> Outcome {
        if let Err(miss @ (Failure::NoRoute | Failure::UnknownPrefix, _)) = &mut outcome.endpoint
            && miss.1.is_empty()
        {
            let path = outcome.address.shown_path();
            let fits =
                |endpoint: &Endpoint| method.is_none_or(|method| [method, Method::Any].contains(&endpoint.method));
            let endings = path.match_indices('/').skip(1).filter_map(|(at, _)| self.0.get(&path[at..]));
            let mut candidates = endings.map(|it| it.iter().filter(|it| fits(it.1)).map(|it| it.0).collect::<Vec<_>>());
            if let Some(candidates) = candidates.find(|candidates| !candidates.is_empty()) {
                *miss = (Failure::UnknownPrefix, candidates);
            }
        }
        outcome
    }
}
