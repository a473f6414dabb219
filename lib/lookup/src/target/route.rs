//! Reads a target such as `GET /orders/{id}` or `/orders/7`.

use forge_records::graph::{Graph, Node, NodeKind};
use rustc_hash::FxHashMap;

/// The endpoints, and without a method the pages, that serve a route. As in a router, a literal beats a variable.
pub fn routes_matching<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    let Some(wanted) = Route::new(text) else { return Vec::new() };
    let served = graph.nodes().filter(|node| matches!(node.kind(), NodeKind::Endpoint | NodeKind::Page));
    nearest(served, &wanted)
}

fn nearest<'a>(served: impl Iterator<Item = Node<'a>>, wanted: &Route) -> Vec<Node<'a>> {
    let mut fits: Vec<_> = served.filter_map(|node| Some((Route::new(node.name())?.distance(wanted)?, node))).collect();
    let nearest = fits.iter().map(|(distance, _)| *distance).min();
    fits.retain(|(distance, _)| Some(*distance) == nearest);
    fits.into_iter().map(|(_, node)| node).collect()
}

/// Endpoints by the first segment of their paths, for matching many routes.
pub struct RouteTable<'a>(FxHashMap<&'a str, Vec<Node<'a>>>);

impl<'a> RouteTable<'a> {
    pub fn new(endpoints: impl Iterator<Item = Node<'a>>) -> Self {
        let mut table: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (route, node) in endpoints.filter_map(|node| Some((Route::new(node.name())?, node))) {
            table.entry(route.first_literal()).or_default().push(node);
        }
        Self(table)
    }

    /// The endpoints with just this method and path, whatever their variables are called.
    pub fn declared_as(&self, text: &str) -> Vec<Node<'a>> {
        let Some(wanted) = Route::new(text) else { return Vec::new() };
        let is_same = |own: Route| own.method == wanted.method && own.shape().eq(wanted.shape());
        self.starting_with(wanted.first_literal()).filter(|node| Route::new(node.name()).is_some_and(is_same)).collect()
    }

    /// The endpoints that serve a recorded request, and how many segments came before their own path. A context
    /// path or a proxy puts those there.
    pub fn serving_after_prefix(&self, text: &str) -> (usize, Vec<Node<'a>>) {
        const LONGEST_PREFIX: usize = 2;
        let Some(whole) = Route::new(text) else { return Default::default() };
        let rests = whole.path.match_indices('/').map(|(at, _)| Route { path: &whole.path[at..], ..whole });
        let rests = rests.take(LONGEST_PREFIX + 1).filter(|rest| !rest.first_literal().is_empty());
        let mut found = rests.map(|rest| nearest(self.starting_with(rest.first_literal()), &rest)).enumerate();
        found.find(|(_, nodes)| !nodes.is_empty()).unwrap_or_else(|| (0, nearest(self.starting_with(""), &whole)))
    }

    fn starting_with(&self, literal: &str) -> impl Iterator<Item = Node<'a>> {
        self.0.get(literal).into_iter().flatten().copied()
    }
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

    /// Empty for the root, and for a path that starts with a variable.
    fn first_literal(&self) -> &'a str {
        self.shape().next().unwrap_or_default()
    }

    /// The segments, with an empty one for each variable.
    fn shape(&self) -> impl Iterator<Item = &'a str> {
        self.segments().map(|segment| if is_variable(segment) || segment.starts_with('*') { "" } else { segment })
    }

    fn segments(&self) -> impl Iterator<Item = &'a str> {
        self.path.split('/').filter(|segment| !segment.is_empty())
    }
}

fn is_variable(segment: &str) -> bool {
    segment.starts_with(['{', ':', '['])
}
