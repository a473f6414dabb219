//! Says where a gateway sends a request.

use super::index::Index;
use crate::http::{
    Method,
    gateway::GatewayRoute,
    url::{self, Address},
};

pub struct Gateway<'r> {
    routes: &'r [GatewayRoute],
    paths: Index,
}

impl<'r> Gateway<'r> {
    /// `None` without routes.
    pub fn new(routes: &'r [GatewayRoute]) -> Option<Self> {
        if routes.is_empty() {
            return None;
        }
        let mut paths = Index::new();
        for (number, route) in routes.iter().enumerate() {
            for pattern in &route.paths {
                paths.insert(pattern, number, false);
            }
        }
        Some(Self { routes, paths })
    }

    /// Where a request may go next: by the first route that surely takes it, and any before that may. `None` if one of
    /// them changes the path in a way that is not known.
    pub fn forward(&self, method: Option<Method>, segments: &[&str]) -> Option<Vec<Address>> {
        let mut next = Vec::new();
        for hit in self.paths.find(segments) {
            let route = &self.routes[hit.number];
            if route.methods.is_empty() || method.is_none_or(|method| route.methods.contains(&method)) {
                let path = route.forwarded(url::join(segments.iter().copied()))?;
                next.push(Address { origin: route.target.clone(), path });
                if !route.is_conditional && (route.methods.is_empty() || method.is_some()) {
                    break;
                }
            }
        }
        Some(next)
    }
}
