//! `overview`: a first look at a repository.

use std::{cmp::Reverse, collections::BTreeSet};

use forge_lookup::reach;
use forge_records::{
    Adapter,
    graph::{Coverage, Edge, EdgeKind, Graph, Node, NodeKind},
    paths,
};
use forge_select::checks::words::Names;
use forge_stacks::conventions;
use forge_wording::count;

use crate::{Answer, ComponentSummary, Item, Relevance, requests::Requests};

const CENTRAL_FILES: usize = 10;

pub fn overview(graph: &Graph) -> Answer<'_> {
    let Census { components, entry_points, requests } = Census::of(graph);
    let sum = |number: fn(&ComponentSummary) -> usize| components.iter().map(number).sum();
    let summary = format!(
        "{} in {}, with {}, {} and {}.",
        count(graph.files().len(), "file"),
        count(components.len(), "component"),
        count(sum(|it| it.pages), "page"),
        count(sum(|it| it.endpoints), "endpoint"),
        count(sum(|it| it.tests), "test"),
    );
    let summary = summary + &requests.sentences();
    let items = (components.into_iter().map(Item::Component))
        .chain(entry_points.into_iter().map(|node| Item::Node(node, Relevance::EntryPoint)))
        .chain(central_files(graph))
        .chain([Item::Coverage(Coverage { limitations: Vec::new(), ..graph.coverage() })]);
    Answer { items: items.collect(), summary, ..Answer::default() }
}

/// In the order of the manifest.
pub(super) fn component_nodes(graph: &Graph) -> Vec<Node<'_>> {
    let nodes = graph.nodes().skip(graph.files().len()).filter(|node| node.kind() == NodeKind::Component);
    nodes.take(graph.manifest().components.len()).collect()
}

/// What one pass over the nodes finds. It reads no symbol's edges, which are most of a map.
struct Census<'a> {
    /// Largest first.
    components: Vec<ComponentSummary<'a>>,
    entry_points: Vec<Node<'a>>,
    requests: Requests<'a>,
}

impl<'a> Census<'a> {
    fn of(graph: &'a Graph) -> Self {
        let nodes = component_nodes(graph);
        let empty = |(&node, stacks)| {
            let (depends_on, requests) = (Vec::new(), Vec::new());
            ComponentSummary { node, stacks, files: 0, endpoints: 0, pages: 0, tests: 0, depends_on, requests }
        };
        let mut components: Vec<ComponentSummary> = nodes.iter().zip(stacks(graph)).map(empty).collect();
        let (mut entry_points, mut links) = (Vec::new(), BTreeSet::new());
        let mut requests = Requests::default();
        for node in graph.nodes() {
            if node.kind() == NodeKind::HttpCall {
                requests.add(node);
            }
            // An application's class would only repeat its `main`.
            if is_entry_point(node) && !reach::members(node).any(is_entry_point) {
                entry_points.push(node);
            }
            let Some(own) = node.component_index().filter(|index| *index < components.len()) else { continue };
            match node.kind() {
                NodeKind::File => components[own].files += 1,
                NodeKind::Endpoint => components[own].endpoints += 1,
                NodeKind::Page => components[own].pages += 1,
                NodeKind::Test => components[own].tests += 1,
                _ => {}
            }
            if matches!(node.kind(), NodeKind::File | NodeKind::Package | NodeKind::HttpCall) {
                let edges = node.outgoing().filter(|edge| edge.kind() != EdgeKind::Contains && !only_inherits(*edge));
                let others = edges.filter_map(|edge| Some((edge.to().component_index()?, edge.kind())));
                let others = others.filter(|(other, _)| *other != own && *other < nodes.len());
                links.extend(others.map(|(other, kind)| (own, kind == EdgeKind::Requests, other)));
            }
        }
        for (own, is_request, other) in links {
            let component = &mut components[own];
            if is_request { &mut component.requests } else { &mut component.depends_on }.push(nodes[other]);
        }
        components.sort_by_key(|component| Reverse(component.files));
        Self { components, entry_points, requests }
    }
}

/// For each component of the manifest. An adapter that has a sign counts only if the component's sources show it.
fn stacks(graph: &Graph) -> Vec<Vec<Adapter>> {
    let mut adapters: Vec<Vec<Adapter>> = graph.manifest().components.iter().map(|it| it.adapters.to_vec()).collect();
    for sign in conventions::all().flat_map(|stack| stack.signs) {
        let word = sign.word.map(|word| Names::new([word]));
        let mut is_shown = vec![false; adapters.len()];
        for file in graph.files().filter(|file| sign.extensions.contains(&paths::extension(file.path()))) {
            if let Some(is_shown) = file.node().component_index().and_then(|index| is_shown.get_mut(index)) {
                *is_shown = *is_shown || word.as_ref().is_none_or(|word| word.occur_in(file));
            }
        }
        for (adapters, is_shown) in adapters.iter_mut().zip(is_shown) {
            adapters.retain(|&adapter| is_shown || adapter != sign.adapter);
        }
    }
    adapters
}

/// A package that takes its settings from a parent uses none of the parent's code.
fn only_inherits(edge: Edge) -> bool {
    edge.kind() == EdgeKind::DependsOn && edge.metadata().get("relation").is_some_and(|relation| relation == "parent")
}

fn is_entry_point(node: Node) -> bool {
    node.metadata().get("entryPoint").is_some_and(|value| *value == true)
}

/// The files that the most others import. Tests do not count.
fn central_files(graph: &Graph) -> impl Iterator<Item = Item<'_>> {
    let (mut importers, mut latest) = (vec![0; graph.files().len()], vec![None; graph.files().len()]);
    for file in graph.files() {
        let imports = file.node().outgoing().filter(|edge| edge.kind() == EdgeKind::Imports);
        for imported in imports.filter_map(|edge| edge.to().file()) {
            let is_new = latest[imported.id.index()].replace(file.id) != Some(file.id);
            importers[imported.id.index()] += usize::from(is_new);
        }
    }
    let mut files: Vec<_> = graph.files().zip(importers).filter(|(_, importers)| *importers > 1).collect();
    files.sort_by_key(|(_, importers)| Reverse(*importers));
    files
        .into_iter()
        .take(CENTRAL_FILES)
        .map(|(file, importers)| Item::Node(file.node(), Relevance::Central(importers)))
}
