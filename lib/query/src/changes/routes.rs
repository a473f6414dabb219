//! The routes that a change adds, removes or gives another method, and the requests that it leaves without a handler.
//! Start at [`differences`].
//!
//! A route may depend on constants, mounts and settings in any file, so the former routes come from linking the former
//! files. That is done only if the change may bear on routes, and once for each base: its routes are saved.

use std::collections::{BTreeMap, BTreeSet};

use forge_records::{
    Error, Result,
    digest::Hash,
    graph::{Edge, EdgeKind, File, Graph, Node, NodeKind},
};
use forge_select::{
    change::{Before, Change, edits::is_code},
    checks::{Touched, is_test_path},
};
use forge_stacks::{conventions::conventions_of, selection::role::is_parsed};
use forge_store::{Map, sealed};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Difference, Entry};

const SAVED: &str = "base-routes";

/// How many constants may lie between a changed one and a route or request.
const LONGEST_WAY: usize = 4;

#[derive(Serialize, Deserialize)]
struct Routes {
    endpoints: Vec<Entry>,
    /// Each has the endpoint that answers it, if any, as `was`.
    requests: Vec<Entry>,
}

/// The changed routes and the broken requests. `may_have_served` says whether some changed code may have had a route.
pub fn differences(
    map: &Map,
    change: &Change,
    touched: &[Touched],
    may_have_served: bool,
) -> Result<(Vec<Entry>, Vec<Entry>)> {
    if !may_have_served && !touched.iter().any(may_bear_on_routes) {
        return Ok(Default::default());
    }
    let (before, mut after) = (former_routes(map, change)?, Routes::of(&map.graph));
    after.drop_outdated(&before, touched);
    Ok((changed_routes(&before.endpoints, &after.endpoints), broken_requests(&map.graph, &before, &after)))
}

fn may_bear_on_routes(path: &Touched) -> bool {
    let (Some(file), Some(edit)) = (path.file, &path.edit) else {
        return is_parsed(path.path);
    };
    let has_traffic =
        |file: File| file.nodes().any(|node| matches!(node.kind(), NodeKind::Endpoint | NodeKind::HttpCall));
    if has_traffic(file) {
        return true;
    }
    // Where types decide nothing, any function may wrap a client or mount a router.
    let is_typed = conventions_of(path.path).is_some_and(|conventions| conventions.is_resolved_by_types);
    if !is_typed {
        return edit.has_changed_top || edit.nodes().next().is_some() || !edit.removed.is_empty();
    }
    // A method of more lines than these does more than return a text.
    let is_short = |node: &Node| node.location().is_some_and(|it| it.end_line - it.line <= 2);
    let may_be_value = |node: &Node| !is_code(node.kind(), node.symbol_kind()) || is_short(node);
    let (mut nodes, mut seen): (Vec<Node>, _) = (edit.nodes().filter(may_be_value).collect(), FxHashSet::default());
    for _ in 0..LONGEST_WAY {
        let edges = nodes.iter().flat_map(|node| node.incoming()).filter(|edge| edge.kind() != EdgeKind::Contains);
        nodes = edges.map(Edge::from).collect();
        if nodes.iter().filter_map(|node| node.file()).any(|user| seen.insert(user.id) && has_traffic(user)) {
            return true;
        }
        nodes.retain(may_be_value);
        nodes.sort_by_key(|node| node.index);
        nodes.dedup_by_key(|node| node.index);
    }
    false
}

fn former_routes(map: &Map, change: &Change) -> Result<Routes> {
    let Some(commit) = change.base.commits() else { return Ok(Routes::of(&map.graph)) };
    // The base is mapped with the present manifest, and without what is skipped now.
    let skipped = Hash::of_json(&Vec::from_iter(map.graph.skipped().map(|(path, _)| path).filter(|it| is_parsed(it))));
    let manifests = Hash::of_json(&(map.graph.header().manifest_hash, &map.graph.header().origin.repositories));
    let version = format!("{} {commit} {manifests} {skipped}", forge_stacks::VERSION);
    let place = map.cache_directory.as_ref().map(|directory| directory.join(SAVED));
    let saved = place.as_ref().and_then(|place| sealed::read(place, &version).ok());
    if let Some(routes) = saved.and_then(|sections| serde_json::from_slice(sections.first()?).ok()) {
        return Ok(routes);
    }
    let mut former = BTreeMap::new();
    for path in change.paths.iter().filter(|path| is_parsed(path) || map.graph.file_at(path).is_some()) {
        let content = match change.base.before(path) {
            Before::Text(bytes) => Some(bytes),
            Before::Absent => None,
            Before::Unknown | Before::AsMapped => {
                return Err(Error::input(format!(
                    "what {path} held before cannot be read, so its routes are not known; it lies in a submodule, or the \
                    clone is partial and needs `git fetch --refetch --no-filter`"
                )));
            }
        };
        former.insert(&**path, content);
    }
    let routes = Routes::of(&map.earlier(&former)?);
    if let (Some(place), Ok(bytes)) = (place.filter(|_| !map.is_cache_read_only), serde_json::to_vec(&routes)) {
        // The cache only saves time.
        sealed::write(&place, &version, &[bytes]).ok();
    }
    Ok(routes)
}

impl Routes {
    fn of(graph: &Graph) -> Self {
        let mut routes = Self { endpoints: Vec::new(), requests: Vec::new() };
        for node in graph.nodes() {
            match node.kind() {
                NodeKind::Endpoint => routes.endpoints.push(Entry::of(node)),
                NodeKind::HttpCall => {
                    let answer = node.outgoing().find(|edge| edge.kind() == EdgeKind::Requests);
                    routes
                        .requests
                        .push(Entry { was: answer.map(|edge| Entry::of(edge.to()).into()), ..Entry::of(node) });
                }
                _ => {}
            }
        }
        routes
    }

    /// An operation of an unchanged document becomes an endpoint when the code stops serving it, and is then out of date.
    fn drop_outdated(&mut self, before: &Self, touched: &[Touched]) {
        let former: FxHashSet<&str> = before.endpoints.iter().map(|endpoint| &*endpoint.id).collect();
        let is_outdated = |endpoint: &Entry| {
            conventions_of(&endpoint.file).is_none()
                && !former.contains(&*endpoint.id)
                && touched.iter().all(|changed| changed.path != endpoint.file)
        };
        self.endpoints.retain(|endpoint| !is_outdated(endpoint));
        for request in &mut self.requests {
            request.was.take_if(|endpoint| is_outdated(endpoint));
        }
    }
}

/// A route that only moved to another file is the same route. Those that a test declares for itself are left out.
fn changed_routes(before: &[Entry], after: &[Entry]) -> Vec<Entry> {
    let lacking = |these: &[Entry], others: &[Entry]| {
        let mut counts: FxHashMap<&str, isize> = FxHashMap::default();
        let places: FxHashSet<(&str, &str)> = others.iter().map(|it| (&*it.name, &*it.file)).collect();
        for (entries, step) in [(these, 1), (others, -1)] {
            entries
                .iter()
                .filter(|it| !is_test_path(&it.file))
                .for_each(|it| *counts.entry(&it.name).or_default() += step);
        }
        let is_lacking =
            |it: &&Entry| !is_test_path(&it.file) && counts[&*it.name] > 0 && !places.contains(&(&*it.name, &*it.file));
        these.iter().filter(is_lacking).cloned().collect::<Vec<Entry>>()
    };
    let path = |route: &Entry| route.name.split_once(' ').map_or("", |(_, path)| path).to_owned();
    let mut removed: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
    for route in lacking(before, after) {
        removed.entry(path(&route)).or_default().push(route);
    }
    let mut routes = Vec::new();
    for route in lacking(after, before) {
        routes.push(match removed.get_mut(&path(&route)).and_then(Vec::pop) {
            Some(former) => Entry { was: Some(former.into()), ..route.with(Difference::MethodChanged) },
            None => route.with(Difference::Added),
        });
    }
    routes.extend(removed.into_values().flatten().map(|route| route.with(Difference::Removed)));
    routes.sort_by_key(|route| route.change);
    routes
}

fn broken_requests(graph: &Graph, before: &Routes, after: &Routes) -> Vec<Entry> {
    let by_id: FxHashMap<&str, &Entry> = before.requests.iter().map(|request| (&*request.id, request)).collect();
    let present: FxHashSet<&str> = after.requests.iter().map(|request| &*request.id).collect();
    // A request whose URL was edited keeps its owner, and one that moved keeps its name.
    let (mut by_owner, mut by_name) = (FxHashMap::<&str, Vec<&Entry>>::default(), FxHashMap::default());
    for gone in before.requests.iter().filter(|request| !present.contains(&*request.id)) {
        by_owner.entry(owner(gone)).or_default().push(gone);
        by_name.entry(&*gone.name).or_insert(gone);
    }
    let served: FxHashSet<&str> = after.endpoints.iter().map(|endpoint| &*endpoint.id).collect();
    let mut broken = Vec::new();
    for request in after.requests.iter().filter(|request| request.was.is_none()) {
        let edited =
            || by_owner.get(owner(request)).filter(|gone| gone.iter().all(|it| it.was.is_some())).map(|gone| &gone[0]);
        let former = by_id.get(&*request.id).or_else(|| by_name.get(&*request.name)).or_else(edited);
        let (Some(route), Some(node)) = (former.and_then(|it| it.was.as_ref()), graph.node_with_id(&request.id)) else {
            continue;
        };
        let has_lost_route = by_id.contains_key(&*request.id) && !served.contains(&*route.id);
        let reason = node.unresolved().next().map_or("", |it| it.reason());
        if crate::requests::CERTAIN.contains(&reason) || (has_lost_route && reason != "ambiguous") {
            broken.push(Entry { was: Some(route.clone()), callers: callers(node), ..request.clone() });
        }
    }
    broken
}

fn owner(request: &Entry) -> &str {
    request.id.rfind(&request.name).map_or(&request.id, |end| &request.id[..end])
}

fn callers(request: Node) -> Vec<String> {
    let sender = request.parent().filter(|parent| parent.kind() == NodeKind::Symbol);
    let calls = sender.into_iter().flat_map(Node::incoming).filter(|edge| edge.kind() != EdgeKind::Contains);
    calls.map(|edge| edge.from().id()).collect::<BTreeSet<_>>().into_iter().collect()
}
