//! All that keeps an answer from being sure: the unresolved uses that might belong to it, and the leads.

use forge_records::graph::{FileStatus, Graph, MOST_CANDIDATES, Node, NodeId, NodeKind, Unresolved};
use forge_stacks::conventions::{Conventions, conventions_of, module_name};
use forge_store::Map;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::leads::{self, Lead};

pub struct Doubts<'a> {
    pub unresolved: Vec<Unresolved<'a>>,
    pub leads: Vec<Lead<'a>>,
}

impl<'a> Doubts<'a> {
    /// On the uses of `target`, for which `nodes` stand. `is_empty` says that none is resolved.
    pub fn about(map: &'a Map, target: Node<'a>, nodes: &[Node<'a>], is_empty: bool) -> Self {
        let unresolved = might_use(&map.graph, nodes);
        let leads = leads::to_node(map, target, is_empty && unresolved.is_empty());
        Self { unresolved, leads }
    }

    pub fn count(&self) -> u32 {
        total(&self.unresolved) + self.leads.len() as u32
    }
}

/// The unresolved uses that have one of `nodes` as a candidate or, with no list to go by, could be of one.
pub fn might_use<'a>(graph: &'a Graph, nodes: &[Node<'a>]) -> Vec<Unresolved<'a>> {
    let indexes: FxHashSet<NodeId> = nodes.iter().map(|node| node.index).collect();
    let mut names: FxHashMap<&str, Vec<_>> = FxHashMap::default();
    for &node in nodes {
        let (known, own) = (names.entry(node.name()).or_default(), stack_of(node));
        if !known.contains(&own) {
            known.push(own);
        }
    }
    // Looking at the name first spares reading the node of every use.
    let has_name = |it: &Unresolved| names.get(it.name()).is_some_and(|stacks| stacks.contains(&stack_of(it.from())));
    let importable = || nodes.iter().filter(|&&node| leads::is_importable(node));
    let modules: FxHashSet<&str> = importable().filter_map(|it| Some(module_name(it.file()?.path()))).collect();
    let components: FxHashSet<_> = importable().map(|node| node.component_index()).collect();
    let holders: FxHashSet<NodeId> = nodes.iter().filter_map(|node| Some(node.parent()?.index)).collect();
    let endpoints = Endpoints::new(nodes);
    let events = nodes.iter().filter(|node| node.kind() == NodeKind::Event);
    let buses: FxHashSet<String> = events.filter_map(|it| Some(it.metadata().get("bus")?.as_str()?.into())).collect();
    let might_belong = |it: &Unresolved| {
        if it.candidates().any(|candidate| indexes.contains(&candidate.index)) {
            return true;
        }
        match it.reason() {
            "module-not-found" => modules.contains(module_name(it.name())),
            "computed-import" => components.contains(&it.from().component_index()),
            "computed-channel" => buses.contains(it.name()),
            "computed-member" => it.candidates().next().is_some_and(|holder| holders.contains(&holder.index)),
            "unknown-url" | "unknown-rewrite" => endpoints.have_method_of(it.name()),
            "no-route" | "unknown-host" | "unknown-port" => endpoints.end_like(it.name()),
            _ if (1..MOST_CANDIDATES).contains(&it.candidates().len()) => false,
            _ => has_name(it) || endpoints.end_like(it.name()),
        }
    };
    graph.unresolved().filter(might_belong).collect()
}

/// The names of one stack are apart from those of another.
fn stack_of(node: Node) -> Option<&'static Conventions> {
    conventions_of(node.file()?.path())
}

pub fn total(unresolved: &[Unresolved]) -> u32 {
    unresolved.iter().map(|it| it.count()).sum()
}

/// A sentence to append, if the map knows less of the node's file than of others.
pub fn blind_spot(node: Node) -> &'static str {
    match node.file().map(|file| file.status()) {
        Some(FileStatus::Unsupported) => " Files of this kind are not analysed.",
        Some(FileStatus::Error) => " Its file has errors, and was read only in part.",
        Some(FileStatus::Analyzed) | None => "",
    }
}

/// The routes of some endpoints, such as `GET /users/{id}`.
struct Endpoints<'a> {
    methods: FxHashSet<&'a str>,
    by_last_word: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Endpoints<'a> {
    fn new(nodes: &[Node<'a>]) -> Self {
        let mut endpoints = Self { methods: FxHashSet::default(), by_last_word: FxHashMap::default() };
        for route in nodes.iter().filter(|node| node.kind() == NodeKind::Endpoint).map(|node| node.name()) {
            endpoints.methods.insert(method(route));
            endpoints.by_last_word.entry(leads::last_word(route).unwrap_or_default()).or_default().push(route);
        }
        endpoints
    }

    /// A request whose path is known only at run time could go to any endpoint of its method.
    fn have_method_of(&self, request: &str) -> bool {
        self.methods.iter().any(|served| may_be_same_method(method(request), served))
    }

    /// A proxy that the map does not show can add to the start of a path, or take from it.
    fn end_like(&self, request: &'a str) -> bool {
        let ends = |route: &'a str| route.split('/').skip(1).collect::<Vec<_>>().into_iter().rev();
        let is_alike = |route: &&'a str| {
            may_be_same_method(method(request), method(route))
                && ends(request).zip(ends(route)).all(|(sent, served)| sent == served || served.contains(['{', '*']))
        };
        let words = request.split('/').skip(1).filter(|_| !self.methods.is_empty());
        words.filter_map(|word| self.by_last_word.get(word)).flatten().any(is_alike)
    }
}

fn method(route: &str) -> &str {
    route.split_once(' ').map_or(route, |(method, _)| method)
}

fn may_be_same_method(one: &str, other: &str) -> bool {
    one == other || one == "ANY" || other == "ANY"
}
