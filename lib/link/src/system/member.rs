//! Copies the rows of one repository's graph into that of its system. Start at [`MemberGraph::all`].

use std::borrow::Cow;

use forge_parse::words;
use forge_records::{
    graph::{
        Builder, EdgeKind, Evidence, FileId, Graph, MOST_CANDIDATES, NewEdge, NewNode, Node, NodeId, NodeKind,
        metadata_text,
    },
    paths,
};
use serde_json::Value;

use super::packages::{Publisher, Publishers, Source};
use crate::{Repository, assembly::Assembly, parts::NodeRow};

/// The fields of metadata that hold a path, or a list of them.
const PATH_FIELDS: [(NodeKind, &str); 2] = [(NodeKind::Package, "modules"), (NodeKind::ContainerService, "context")];

pub struct MemberGraph<'g> {
    pub name: &'g str,
    pub graph: &'g Graph,
    pub first_component: usize,
    /// Its place among the members.
    index: usize,
    first_file: u32,
    /// The id in the system of each of its nodes so far. A library that another member publishes has none.
    node_ids: Vec<Option<NodeId>>,
}

impl<'g> MemberGraph<'g> {
    /// Each knows the ids of its files, components and declarations, which `repository` has numbered.
    pub fn all(repository: &Repository<'g>, graphs: &'g [Graph]) -> Vec<Self> {
        let (mut members, mut first_file, mut first_component) = (Vec::new(), 0, 0);
        for (index, (member, graph)) in repository.parsed.scan.header.origin.repositories.iter().zip(graphs).enumerate()
        {
            let files = first_file..first_file + graph.files().len() as u32;
            let components = first_component..first_component + graph.manifest().components.len();
            let mut node_ids: Vec<_> = files.clone().map(|file| Some(NodeId(file))).collect();
            node_ids.extend(components.clone().map(|component| Some(repository.component_node(component))));
            let declarations = files.clone().flat_map(|file| repository.declaration_nodes(FileId(file)));
            node_ids.extend(declarations.map(|node| Some(NodeId(node))));
            members.push(Self { name: &member.name, graph, first_component, index, first_file, node_ids });
            (first_file, first_component) = (files.end, components.end);
        }
        members
    }

    pub fn file(&self, own: FileId) -> FileId {
        FileId(self.first_file + own.0)
    }

    pub fn node(&self, own: NodeId) -> NodeId {
        self.node_ids[own.index()].expect("only edges lead to a library")
    }

    pub fn add_files(&self, repository: &Repository, layer: &mut Builder) {
        for file in self.graph.files() {
            let id = self.file(file.id);
            let record = &repository.parsed.scan.files[id.index()];
            layer.file(id, record, file.status());
            layer.terms(id, file.terms().to_vec().into(), &words::path_terms(&record.path));
            self.add_node(file.node(), layer);
        }
    }

    pub fn add_declarations(&self, layer: &mut Builder) {
        let first = self.graph.files().len() + self.graph.manifest().components.len();
        (first..self.node_ids.len()).for_each(|own| self.add_node(self.graph.node(NodeId(own as u32)), layer));
    }

    pub fn add_linked_nodes<'r>(&mut self, assembly: &mut Assembly<'r, '_>, publishers: &Publishers)
    where
        'g: 'r,
    {
        let graph = self.graph;
        for node in (self.node_ids.len()..graph.nodes().len()).map(|own| graph.node(NodeId(own as u32))) {
            let file = node.file().map(|file| self.file(file.id));
            let row = NodeRow {
                kind: node.kind(),
                file,
                key: node.key().into(),
                name: node.name().into(),
                parent: None,
                location: node.location(),
                evidence: node.evidence(),
                metadata: self.metadata(node),
            };
            let is_replaced = matches!(publishers.source_of(node, self.index), Source::Package(_));
            self.node_ids.push(if is_replaced { None } else { Some(assembly.add_linked(&row, file)) });
        }
    }

    /// All `members` must have added their nodes.
    pub fn add_edges(&self, layer: &mut Builder, members: &[Self], publishers: &Publishers) {
        let package = |publisher: &Publisher| members[publisher.member].node(publisher.package);
        for edge in self.graph.edges() {
            let (from, to, kind) = (edge.from(), edge.to(), edge.kind());
            // The system's components were given their files when they were made.
            if kind == EdgeKind::Contains && from.kind() == NodeKind::Component && to.kind() == NodeKind::File {
                continue;
            }
            let (from, position) = (self.node(from.index), edge.position().unwrap_or_default());
            let (to, evidence) = match publishers.source_of(to, self.index) {
                Source::Itself => (self.node(to.index), edge.evidence()),
                // Only the name says that it is this package which the registry has.
                Source::Package(publisher) => (package(&publisher), Evidence::INFERRED),
                Source::OneOf(all) => {
                    let candidates: Vec<NodeId> = all.iter().take(MOST_CANDIDATES).map(package).collect();
                    layer.unresolved(from, to.name(), "ambiguous", 1, &candidates);
                    (self.node(to.index), edge.evidence())
                }
            };
            layer.edge(NewEdge { kind, from, to, position, evidence, metadata: edge.metadata_text() });
        }
        for entry in self.graph.unresolved() {
            let candidates: Vec<NodeId> = entry.candidates().filter_map(|it| self.node_ids[it.index.index()]).collect();
            layer.unresolved(self.node(entry.from().index), entry.name(), entry.reason(), entry.count(), &candidates);
        }
    }

    fn add_node(&self, node: Node, layer: &mut Builder) {
        let new = NewNode {
            kind: node.kind(),
            symbol_kind: node.symbol_kind(),
            file: node.file().map(|file| self.file(file.id)),
            component: node.component_index().map(|index| self.first_component + index),
            key: node.key(),
            name: node.name(),
            signature: node.signature(),
            location: node.location(),
            evidence: node.evidence(),
            metadata: node.metadata_text(),
        };
        layer.node(self.node(node.index), &new);
    }

    fn metadata(&self, node: Node<'g>) -> Cow<'g, str> {
        let Some((_, field)) = PATH_FIELDS.iter().find(|(kind, _)| *kind == node.kind()) else {
            return node.metadata_text().into();
        };
        let mut metadata = node.metadata();
        let values = match metadata.get_mut(*field) {
            Some(Value::Array(values)) => &mut values[..],
            Some(value) => std::slice::from_mut(value),
            None => &mut [],
        };
        for value in values {
            if let Value::String(path) = value {
                *path = paths::below(self.name, path);
            }
        }
        metadata_text(&metadata).into()
    }
}
