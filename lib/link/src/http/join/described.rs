//! Endpoints that only a document shows. They get the requests that no code's endpoint does.

use super::{Failure, index::Index, router::Outcome, routes::EndpointId};
use crate::http::{Method, Operation, url};

pub struct Described<'o> {
    operations: &'o [Operation],
    /// The id of the first, since they are numbered after the endpoints of the code.
    first: EndpointId,
    whole: Index,
    /// The paths without the base of their document.
    bare: Index,
}

impl<'o> Described<'o> {
    pub fn new(operations: &'o [Operation], first: EndpointId) -> Self {
        let (mut whole, mut bare) = (Index::new(), Index::new());
        for (number, operation) in operations.iter().enumerate() {
            whole.insert(&url::join([&*operation.base, &operation.path]), number, false);
            bare.insert(&operation.path, number, false);
        }
        Self { operations, first, whole, bare }
    }

    pub fn take(&self, method: Option<Method>, outcome: &mut Outcome) {
        use Failure::{NoRoute, UnknownHost, UnknownPort, UnknownPrefix, WrongMethod};
        if !matches!(outcome.endpoint, Err((NoRoute | UnknownHost | UnknownPort | UnknownPrefix | WrongMethod, _))) {
            return;
        }
        let segments: Vec<&str> = url::segments(&outcome.address.path).collect();
        let mut hits = self.whole.find(&segments);
        if hits.is_empty() && outcome.is_base_unknown {
            hits = self.bare.find(&segments);
        }
        hits.retain(|hit| hit.has_literal && method.is_none_or(|method| method == self.operations[hit.number].method));
        // Of the paths that fit, a concrete one comes before one with a template.
        let variables = |number: usize| self.operations[number].path.matches('{').count();
        let fewest = hits.iter().map(|hit| variables(hit.number)).min();
        hits.retain(|hit| Some(variables(hit.number)) == fewest);
        // A document need not list all the routes of a backend whose code is not read.
        let has_only_documents = self.first == 0 && !self.operations.is_empty();
        outcome.endpoint = match hits[..] {
            [] if has_only_documents && matches!(outcome.endpoint, Err((NoRoute, _))) => Err(UnknownPrefix.into()),
            [] => return,
            [only] => Ok(self.first + only.number),
            _ => {
                let failure = if method.is_some() { Failure::Ambiguous } else { Failure::UnknownMethod };
                Err((failure, hits.iter().map(|hit| self.first + hit.number).collect()))
            }
        };
    }
}
