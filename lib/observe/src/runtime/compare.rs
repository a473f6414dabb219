//! Routes, components and services that the map knows, that a run saw, or both.

use std::collections::{BTreeMap, BTreeSet};

use forge_lookup::target::RouteTable;
use forge_records::graph::{Graph, Node, NodeKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Fact, FactKind, Report};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// `route`, `component` or `service`.
    pub subject: &'static str,
    pub name: String,
    pub known_to: KnownTo,
    /// The ids of its nodes in the map.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum KnownTo {
    RunOnly,
    MapOnly,
    Both,
}

/// A subject that no fact speaks of is left out, since the run says nothing about it.
pub fn compare(graph: &Graph, report: &Report, components: &[String]) -> Vec<Comparison> {
    let observations =
        report.observations.iter().filter(|it| components.is_empty() || components.contains(&it.component));
    let facts: Vec<&Fact> = observations.flat_map(|observation| &observation.facts).collect();
    let of_kinds = |kinds: &'static [FactKind]| facts.iter().copied().filter(|fact| kinds.contains(&fact.kind));
    let nodes = |kind| graph.nodes().filter(move |node| node.kind() == kind);

    let table = RouteTable::new(nodes(NodeKind::Endpoint));
    let routes = of_kinds(&[FactKind::SpringRoute, FactKind::HttpRequest]).map(|fact| {
        let served = match fact.kind {
            FactKind::SpringRoute => table.declared_as(&fact.name),
            _ => table.serving_after_prefix(&fact.name).1,
        };
        (&*fact.name, served)
    });
    let ui_components = of_kinds(&[FactKind::NuxtComponent]).map(|fact| {
        let file = fact.details.source_path.as_deref().and_then(|path| graph.file_at(path));
        let node =
            file.map(|file| file.nodes().find(|node| node.kind() == NodeKind::UiComponent).unwrap_or(file.node()));
        (&*fact.name, node.into_iter().collect())
    });
    let services = of_kinds(&[FactKind::DockerContainer]).map(|fact| {
        let name = fact.details.service.as_deref().unwrap_or(&fact.name);
        (name, nodes(NodeKind::ContainerService).filter(|node| node.is_named(name)).collect())
    });
    // Nuxt registers only what lies in its component directories, so pages and layouts are not missing from a run.
    let registered = nodes(NodeKind::UiComponent)
        .filter(|node| node.file().is_some_and(|file| file.path().split('/').any(|segment| segment == "components")));
    let mut comparisons = side_by_side("route", routes, nodes(NodeKind::Endpoint));
    comparisons.extend(side_by_side("component", ui_components, registered));
    comparisons.extend(side_by_side("service", services, nodes(NodeKind::ContainerService)));
    comparisons
}

fn side_by_side<'a>(
    subject: &'static str,
    seen: impl Iterator<Item = (&'a str, Vec<Node<'a>>)>,
    mapped: impl Iterator<Item = Node<'a>>,
) -> Vec<Comparison> {
    let seen: BTreeMap<&str, Vec<Node>> = seen.collect();
    let matched: BTreeSet<_> = seen.values().flatten().map(|node| node.index).collect();
    let unseen = mapped.filter(|node| !seen.is_empty() && !matched.contains(&node.index));
    let unseen = unseen.map(|node| (node.name(), KnownTo::MapOnly, vec![node.id()]));
    let seen = seen.iter().map(|(name, nodes)| {
        let known_to = if nodes.is_empty() { KnownTo::RunOnly } else { KnownTo::Both };
        (*name, known_to, nodes.iter().map(|node| node.id()).collect())
    });
    let mut rows: Vec<_> = seen.chain(unseen).collect();
    rows.sort_by_key(|&(name, known_to, _)| (known_to, name));
    rows.into_iter()
        .map(|(name, known_to, nodes)| Comparison { subject, name: name.to_owned(), known_to, nodes })
        .collect()
}
