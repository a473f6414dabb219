//! Endpoints whose prefix is added at run time. The end of a path proves nothing, so they get no edge, but a request
//! that ends like one must not be said to have no route.

use forge_records::graph::Resolution;
use rustc_hash::FxHashMap;

use super::{Failure, router::Outcome, routes::EndpointId};
use crate::http::{Endpoint, Method, url};

/// By their paths, with `{}` for each variable.
pub struct Tails<'t>(FxHashMap<String, Vec<(EndpointId, &'t Endpoint)>>);

impl<'t> Tails<'t> {
    pub fn new(endpoints: &'t [Endpoint]) -> Self {
        let mut tails: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, endpoint) in endpoints.iter().enumerate() {
            if endpoint.evidence.resolution == Resolution::Partial {
                let path = url::open_template(&endpoint.path).replace(url::HOLES, "{}");
                tails.entry(path).or_default().push((id, endpoint));
            }
        }
        Self(tails)
    }

    /// Gives a request with no route the endpoints that have its longest ending as candidates.
    pub fn suggest(&self, method: Option<Method>, outcome: &mut Outcome) {
        let Err((failure @ (Failure::NoRoute | Failure::UnknownPrefix), candidates)) = &mut outcome.endpoint else {
            return;
        };
        let path = outcome.address.shown_path();
        let fits = |endpoint: &Endpoint| method.is_none_or(|method| [method, Method::Any].contains(&endpoint.method));
        for (_, ending) in url::cuts(&path) {
            if candidates.is_empty()
                && let Some(endpoints) = self.0.get(ending)
            {
                candidates.extend(endpoints.iter().filter(|(_, endpoint)| fits(endpoint)).map(|(id, _)| id));
                if !candidates.is_empty() {
                    *failure = Failure::UnknownPrefix;
                }
            }
        }
    }
}
