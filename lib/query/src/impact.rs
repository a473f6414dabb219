//! `impact`, `tests` and `trace`: three views of what reaches a node.

use forge_lookup::{
    reach::{self, Hop, Reach, Step},
    wording::{count_by_kind, label},
};
use forge_records::graph::{File, Node, NodeId, NodeKind};
use forge_store::Map;
use forge_wording::count;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Answer, Item, Query, Relevance,
    doubts::{self, Doubts},
    leads, reading_order, uses,
};

pub fn impact<'a>(map: &'a Map, target: Node<'a>, query: &Query) -> Answer<'a> {
    reached(map, target, query, &|node| query.wants(node), &|steps| match steps {
        [] => format!(
            "Nothing{} is known to reach {}.",
            if query.kinds.is_empty() { "" } else { " of that kind" },
            label(target)
        ),
        _ => format!("A change to {} may affect {}.", label(target), count_by_kind(steps.iter().map(|it| it.node))),
    })
}

pub fn tests<'a>(map: &'a Map, target: Node<'a>, query: &Query) -> Answer<'a> {
    // A suite or a test file is reached by its hooks, its own statements and its imports, which all its cases run.
    let has_cases = |file: File| file.nodes().any(|node| node.kind() == NodeKind::Test);
    let is_test = |node: Node| match node.kind() {
        NodeKind::File => node.file().is_some_and(has_cases),
        kind => matches!(kind, NodeKind::Test | NodeKind::TestSuite),
    };
    reached(map, target, query, &is_test, &|steps| match steps {
        [] => format!("No test is known to reach {}.", label(target)),
        _ => format!(
            "{} may run {}; no coverage was observed.",
            count_by_kind(steps.iter().map(|it| it.node)),
            label(target)
        ),
    })
}

fn reached<'a>(
    map: &'a Map,
    target: Node<'a>,
    query: &Query,
    is_wanted: &dyn Fn(Node) -> bool,
    describe: &dyn Fn(&[Step]) -> String,
) -> Answer<'a> {
    let mut seeds = reach::with_members(target);
    let reach = Reach::new(seeds.iter().copied());
    let distances = 1..=query.depth.unwrap_or(u32::MAX);
    let steps = reach.steps().iter().filter(|step| distances.contains(&step.distance) && is_wanted(step.node));
    let mut steps: Vec<Step> = steps.copied().collect();
    steps.sort_by_cached_key(|step| (step.distance, reading_order(step.node)));
    // What is nested in a function is not used from outside by its name.
    seeds.retain(|node| reach::runner(*node).is_none());
    seeds.extend(uses::standing_for(target));
    let is_unused = reach.steps().iter().all(|step| step.distance == 0);
    let own = Doubts::about(map, target, &seeds, is_unused);
    let mut counted = doubts::total(&own.unresolved);
    let mut doubt = String::new();
    if counted > 0 {
        doubt += &format!(" {} of it might lead further.", count(counted as usize, "unresolved use"));
    }
    let mut more_with = |nodes: &mut dyn Iterator<Item = Node<'a>>| {
        seeds.extend(nodes);
        let before = std::mem::replace(&mut counted, doubts::total(&doubts::might_use(&map.graph, &seeds)));
        (counted - before) as usize
    };
    let on_the_way = || reach.steps().iter().filter(|step| distances.contains(&step.distance)).map(|step| step.node);
    // The way on from an endpoint is a request, and those are often unresolved.
    let endpoints: Vec<Node> = on_the_way().filter(|node| node.kind() == NodeKind::Endpoint).collect();
    if let requests @ 1.. = more_with(&mut endpoints.iter().copied()) {
        let requests = count(requests, "unresolved request");
        doubt += &format!(" {requests} might reach it through an endpoint, so some callers may be unknown.");
    }
    if let publishers @ 1.. = more_with(&mut on_the_way().filter(|node| node.kind() == NodeKind::Event)) {
        doubt += &format!(" {} of an unknown event might reach it too.", count(publishers, "publisher"));
    }
    // An empty answer is sure only if nothing on the way has an unknown user either.
    let mut leads = own.leads;
    if steps.is_empty() && !is_unused {
        if let further @ 1.. = more_with(&mut on_the_way().filter(|node| node.kind() != NodeKind::File)) {
            doubt += &format!(" {} of what reaches it might lead further.", count(further, "unresolved use"));
        }
        leads.extend(leads::to_callers(map, [target].into_iter().chain(on_the_way()), &endpoints));
        leads::tidy(&mut leads);
    }
    Answer {
        summary: [&describe(&steps), &doubt, &leads::sentence(&leads), doubts::blind_spot(target)].concat(),
        items: steps.iter().map(|step| Item::Node(step.node, Relevance::Reached(step.distance))).collect(),
        unresolved: Some(counted + leads.len() as u32),
        reach: Some(reach),
        ..Answer::default()
    }
}

pub fn trace<'a>(from: Node<'a>, to: Node<'a>) -> Answer<'a> {
    let paths = shortest_paths(from, to);
    let (start, end) = (label(from), label(to));
    let summary = match paths.first() {
        Some(path) => format!("{} of {} from {start} to {end}.", count(paths.len(), "path"), count(path.len(), "hop")),
        None if shortest_paths(to, from).is_empty() => format!("No path is known from {start} to {end}."),
        None => format!("No path is known from {start} to {end}, but there is one the other way."),
    };
    Answer { targets: vec![from, to], items: paths.into_iter().map(Item::Path).collect(), summary, ..Answer::default() }
}

/// Shortest paths can multiply at every hop, so these are just enough of them to show each hop that lies on one.
fn shortest_paths<'a>(from: Node<'a>, to: Node<'a>) -> Vec<Vec<Hop<'a>>> {
    let reach = Reach::new(reach::with_members(to));
    // A class or file stands for its members. Whatever runs its own members is itself the start.
    let members = reach::with_members(from);
    let runs_members =
        members.iter().skip(1).any(|member| reach::runner(*member).is_some_and(|it| it.index == from.index));
    let starts = members.iter().take(if runs_members { 1 } else { usize::MAX }).filter_map(|node| reach.step(*node));
    let starts: Vec<Step> = starts.filter(|step| step.distance > 0).collect();
    let Some(length) = starts.iter().map(|step| step.distance).min() else { return Vec::new() };

    let mut nearer: FxHashMap<NodeId, Vec<Hop>> = FxHashMap::default();
    for step in reach.steps().iter().take_while(|step| step.distance < length) {
        let is_next = |hop: &Hop| reach.step(hop.from).is_some_and(|it| it.distance == step.distance + 1);
        for hop in step.arrivals().filter(is_next) {
            nearer.entry(hop.from.index).or_default().push(hop);
        }
    }

    let (mut paths, mut shown) = (Vec::new(), FxHashSet::default());
    for start in starts.iter().filter(|step| step.distance == length) {
        // For the start and for the end of each hop so far, `tried` counts the hops that were taken from there.
        let (mut path, mut tried) = (Vec::<Hop>::new(), vec![0]);
        while let Some(next) = tried.last_mut() {
            let end = path.last().map_or(start.node, |hop| hop.to);
            let Some(&hop) = nearer.get(&end.index).and_then(|hops| hops.get(*next)) else {
                tried.pop();
                path.pop();
                continue;
            };
            *next += 1;
            if !shown.insert((hop.from.index, hop.to.index)) {
                continue;
            }
            path.push(hop);
            tried.push(0);
            let is_finished = |rest: &Vec<Hop>| rest.iter().all(|it| shown.contains(&(it.from.index, it.to.index)));
            if nearer.get(&hop.to.index).is_none_or(is_finished) {
                paths.push(path.iter().copied().chain(reach.path(hop.to)).collect());
            }
        }
    }
    paths
}
