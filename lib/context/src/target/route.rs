//! Reads a target such as `GET /orders/{id}` or `/orders/7`.

use forge_records::graph::{Graph, Node, NodeKind};

/// The endpoints, and without a method the pages, that serve a route. As in a router, a literal beats a variable.
pub fn routes_matching<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    let Some(wanted) = Route::new(text) else { return Vec::new() };
    let served = graph.nodes().filter(|node| matches!(node.kind(), NodeKind::Endpoint | NodeKind::Page));
    let mut fits: Vec<_> =
        served.filter_map(|node| Some((Route::new(node.name())?.distance(&wanted)?, node))).collect();
    let nearest = fits.iter().map(|(distance, _)| *distance).min();
    fits.retain(|(distance, _)| Some(*distance) == nearest);
    fits.into_iter().map(|(_, node)| node).collect()
}

struct Route<'a> {
    method: Option<&'a str>,
    path: &'a str,
}

impl<'a> Route<'a> {
    fn new(text: &'a str) -> Option<Self> {
        let (method, path) = match text.split_once(' ') {
            Some((method, path)) if !text.starts_with('/') => (Some(method), path.trim_start()),
            _ => (None, text),
        };
        path.starts_with('/').then(|| Self { method, path: path.split('?').next().unwrap_or(path) })
    }

    /// How loosely this route fits: whether by a catch-all, by how many variables, and whether by `ANY`.
    fn distance(&self, wanted: &Self) -> Option<(bool, usize, bool)> {
        let is_any = match (self.method, wanted.method) {
            (_, None) => false,
            (Some(own), Some(wanted)) if own.eq_ignore_ascii_case(wanted) => false,
            (Some("ANY"), _) => true,
            _ => return None,
        };
        let (mut segments, mut filled) = (wanted.segments(), 0);
        for own in self.segments() {
            match segments.next() {
                Some(segment) if segment == own => {}
                _ if own.starts_with("{*") => return Some((true, filled + segments.count(), is_any)),
                Some(segment) if is_variable(own) => filled += usize::from(!is_variable(segment)),
                _ => return None,
            }
        }
        segments.next().is_none().then_some((false, filled, is_any))
    }

    fn segments(&self) -> impl Iterator<Item = &'a str> {
        self.path.split('/').filter(|segment| !segment.is_empty())
    }
}

fn is_variable(segment: &str) -> bool {
    segment.starts_with(['{', ':', '['])
}
