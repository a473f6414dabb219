//! The graph stream. Start at [`Graph::write`] and [`Graph::read`].
//!
//! The order is `header`, each `file` with its `words`, `skipped`, `node`, `edge`, `unresolved`, `diagnostic`,
//! `coverage`, `end`. A record names only what came before it.

use std::{
    borrow::Cow,
    io::{BufRead, Write},
};

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Builder, Coverage, Diagnostic, Edge, EdgeKind, Evidence, File, FileId, FileStatus, Graph, GraphHeader, Location,
    Metadata, NewEdge, NewNode, Node, NodeId, NodeKind, Notes, Position, Renumbering, SymbolKind, Tables, Term,
    Unresolved, metadata_text,
};
use crate::{
    Result,
    scan::{Entries, FileRecord, Skipped},
    stream::{End, Header, Line, Reader, Stream, Writer, encode},
};

/// One line of a graph stream.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum GraphRecord<'a> {
    Header(Box<Header<GraphHeader>>),
    File(MappedFile),
    Words(WordsRecord<'a>),
    Skipped(Skipped),
    Node(NodeRecord<'a>),
    Edge(EdgeRecord),
    Unresolved(UnresolvedRecord<'a>),
    Diagnostic(Diagnostic),
    Coverage(Coverage),
    End(End),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MappedFile {
    #[serde(flatten)]
    pub file: FileRecord,
    pub status: FileStatus,
}

/// What ranking knows of a file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WordsRecord<'a> {
    pub file: Cow<'a, str>,
    pub terms: Cow<'a, [Term]>,
    pub path_terms: Cow<'a, [Term]>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeRecord<'a> {
    pub id: String,
    pub kind: NodeKind,
    pub name: Cow<'a, str>,
    /// Null for what belongs to no component, such as a library or an image.
    pub component: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol_kind: Option<SymbolKind>,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub signature: Cow<'a, str>,
    pub evidence: Evidence,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EdgeRecord {
    pub kind: EdgeKind,
    pub from: String,
    pub to: String,
    /// In the file of `from`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Position>,
    pub evidence: Evidence,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UnresolvedRecord<'a> {
    pub from: String,
    pub name: Cow<'a, str>,
    pub reason: Cow<'a, str>,
    pub count: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
}

impl File<'_> {
    pub fn record(self) -> MappedFile {
        let file = FileRecord {
            path: self.path().to_owned(),
            hash: self.hash(),
            size: self.size(),
            component: self.component().map(|component| component.id.0.clone()),
            adapter: self.adapter(),
        };
        MappedFile { file, status: self.status() }
    }
}

impl<'a> Node<'a> {
    pub fn record(self) -> NodeRecord<'a> {
        NodeRecord {
            id: self.id(),
            kind: self.kind(),
            name: self.name().into(),
            component: self.component().map(|component| Cow::from(&*component.id)),
            file: self.file().map(|file| file.path().into()),
            location: self.location(),
            symbol_kind: self.symbol_kind(),
            signature: self.signature().into(),
            evidence: self.evidence(),
            metadata: self.metadata(),
        }
    }
}

impl Edge<'_> {
    pub fn record(self) -> EdgeRecord {
        EdgeRecord {
            kind: self.kind(),
            from: self.from().id(),
            to: self.to().id(),
            location: self.position(),
            evidence: self.evidence(),
            metadata: self.metadata(),
        }
    }
}

impl<'a> Unresolved<'a> {
    pub fn record(self) -> UnresolvedRecord<'a> {
        UnresolvedRecord {
            from: self.from().id(),
            name: self.name().into(),
            reason: self.reason().into(),
            count: self.count(),
            candidates: self.candidates().map(Node::id).collect(),
        }
    }
}

impl Graph {
    pub fn write(&self, output: &mut dyn Write) -> Result<()> {
        let mut writer = Writer::open(output, Stream::Graph, self.header())?;
        writer.each(self.files().len(), |index, lines| {
            let file = self.file(FileId(index as u32));
            encode(lines, "file", &file.record());
            let (terms, path_terms) = (file.terms().into(), file.path_terms().into());
            encode(lines, "words", &WordsRecord { file: file.path().into(), terms, path_terms });
        })?;
        let skipped: Vec<_> = self.skipped().collect();
        writer.each(skipped.len(), |index, lines| {
            let (path, reason) = skipped[index];
            encode(lines, "skipped", &Skipped { path: path.to_owned(), reason });
        })?;
        let (node, node_count) = (|index| self.node(NodeId(index as u32)), self.nodes().len());
        writer.each(node_count, |index, lines| encode(lines, "node", &node(index).record()))?;
        writer.each(node_count, |index, lines| {
            for edge in node(index).outgoing() {
                encode(lines, "edge", &edge.record());
            }
        })?;
        let unresolved: Vec<_> = self.unresolved().collect();
        writer.each(unresolved.len(), |index, lines| encode(lines, "unresolved", &unresolved[index].record()))?;
        writer
            .each(self.diagnostics().len(), |index, lines| encode(lines, "diagnostic", &self.diagnostics()[index]))?;
        writer.each(1, |_, lines| encode(lines, "coverage", &self.coverage()))?;
        writer.close()
    }

    /// Reads a graph stream. `source` names the input in messages.
    pub fn read(input: &mut dyn BufRead, source: &str) -> Result<Self> {
        let mut reader = Reader::open(input, source, Stream::Graph);
        let header: GraphHeader = reader.header()?;
        let components = header.origin.manifest.components.iter().map(|component| component.id.0.clone());
        let components = components.zip(0..).collect();
        let (builder, entries, last_path, files, file_components, nodes, node_count) = Default::default();
        let notes = Notes { header, diagnostics: Vec::new(), limitations: Vec::new() };
        let mut loader =
            Loader { builder, notes, components, entries, last_path, files, file_components, nodes, node_count };
        let records = reader.records(decode, |record| loader.take(record))?;
        reader.require_intact(records)?;
        reader.require_exhausted()?;
        if loader.node_count < loader.files.len() {
            return Err(reader.error("some files have no node"));
        }
        let Loader { builder, mut notes, .. } = loader;
        notes.header = GraphHeader::new(notes.header.snapshot_id, notes.header.origin, notes.header.adapters);
        let counts = (loader.files.len(), loader.node_count);
        let graph = builder.into_graph(Tables::default(), Renumbering::new(0, 0), counts, notes);
        let files = graph.files().map(|file| (file.path(), file.hash()));
        if graph.header().snapshot_id != crate::scan::snapshot_id(&graph.header().origin, files) {
            return Err(reader.error("the header's snapshotId is not that of its manifest and files"));
        }
        let containers = |node: Node| node.incoming().filter(|edge| edge.kind() == EdgeKind::Contains).count();
        if let Some(node) = graph.nodes().find(|&node| containers(node) > 1) {
            return Err(reader.error(&format!("the node {:?} is contained twice", node.id())));
        }
        match node_inside_itself(&graph) {
            Some(node) => Err(reader.error(&format!("the node {:?} contains itself", node.id()))),
            None => Ok(graph),
        }
    }
}

/// Readers climb from a node to what contains it, and descend to what it contains. Both must come to an end.
fn node_inside_itself(graph: &Graph) -> Option<Node<'_>> {
    let mut climbed_from = vec![None; graph.nodes().len()];
    graph.nodes().find_map(|start| {
        let mut way = std::iter::successors(Some(start), |node| node.parent());
        let met = way.find_map(|node| Some((node, climbed_from[node.index.index()].replace(start.index)?)));
        met.filter(|&(_, from)| from == start.index).map(|(node, _)| node)
    })
}

fn decode(line: &Line) -> Result<GraphRecord<'static>> {
    match line.kind {
        "file" => line.decode().map(GraphRecord::File),
        "words" => line.decode().map(GraphRecord::Words),
        "skipped" => line.decode().map(GraphRecord::Skipped),
        "node" => line.decode().map(GraphRecord::Node),
        "edge" => line.decode().map(GraphRecord::Edge),
        "unresolved" => line.decode().map(GraphRecord::Unresolved),
        "diagnostic" => line.decode().map(GraphRecord::Diagnostic),
        "coverage" => line.decode().map(GraphRecord::Coverage),
        _ => Err(line.unexpected()),
    }
}

/// Turns the names in records back into indexes.
struct Loader {
    builder: Builder,
    notes: Notes,
    components: FxHashMap<String, usize>,
    entries: Entries,
    last_path: String,
    files: FxHashMap<String, FileId>,
    file_components: Vec<Option<usize>>,
    nodes: FxHashMap<String, NodeId>,
    node_count: usize,
}

impl Loader {
    fn take(&mut self, record: GraphRecord) -> Result<(), String> {
        match record {
            GraphRecord::File(MappedFile { file, status }) => {
                self.entries.admit_file(&self.notes.header.origin, &file)?;
                if !self.nodes.is_empty() || file.path < self.last_path {
                    return Err("files must come before nodes, in the order of their paths".to_owned());
                }
                self.last_path.clone_from(&file.path);
                let id = FileId(self.file_components.len() as u32);
                self.builder.file(id, &file, status);
                self.file_components.push(self.component_index(file.component.as_deref()));
                self.files.insert(file.path, id);
            }
            GraphRecord::Words(words) => {
                self.builder.terms(
                    earlier(&self.files, &words.file)?,
                    words.terms.into_owned().into(),
                    &words.path_terms,
                );
            }
            GraphRecord::Skipped(skipped) => self.entries.admit().map(|()| self.builder.skipped(&skipped))?,
            GraphRecord::Node(node) => self.node(node)?,
            GraphRecord::Edge(edge) => self.builder.edge(NewEdge {
                kind: edge.kind,
                from: earlier(&self.nodes, &edge.from)?,
                to: earlier(&self.nodes, &edge.to)?,
                position: edge.location.unwrap_or_default(),
                evidence: edge.evidence,
                metadata: &metadata_text(&edge.metadata),
            }),
            GraphRecord::Unresolved(record) => {
                let from = earlier(&self.nodes, &record.from)?;
                let candidates = record.candidates.iter().map(|id| earlier(&self.nodes, id));
                let candidates = candidates.collect::<Result<Vec<_>, _>>()?;
                self.builder.unresolved(from, &record.name, &record.reason, record.count, &candidates);
            }
            GraphRecord::Diagnostic(diagnostic) => self.notes.diagnostics.push(diagnostic),
            GraphRecord::Coverage(coverage) => self.notes.limitations = coverage.limitations,
            GraphRecord::Header(_) | GraphRecord::End(_) => {}
        }
        Ok(())
    }

    fn component_index(&self, id: Option<&str>) -> Option<usize> {
        self.components.get(id?).copied()
    }

    fn node(&mut self, node: NodeRecord) -> Result<(), String> {
        let file = node.file.as_deref().map(|path| earlier(&self.files, path)).transpose()?;
        let is_file = node.kind == NodeKind::File;
        if is_file != (self.node_count < self.files.len())
            || is_file && file.map(FileId::index) != Some(self.node_count)
        {
            return Err("the nodes of the files must come first, in the order of the files".to_owned());
        }
        let key = match node.file.as_deref() {
            Some(path) if is_file => (node.id == path).then_some(""),
            Some(path) => node.id.strip_prefix(path).and_then(|rest| rest.strip_prefix('#')),
            None => Some(&*node.id),
        };
        let id = NodeId(self.node_count as u32);
        let own_component = self.component_index(node.component.as_deref());
        self.builder.node(
            id,
            &NewNode {
                kind: node.kind,
                symbol_kind: node.symbol_kind,
                file,
                component: file.map_or(own_component, |file| self.file_components[file.index()]),
                key: key.ok_or_else(|| format!("the id {:?} is not of the node's file", node.id))?,
                name: &node.name,
                signature: &node.signature,
                location: node.location,
                evidence: node.evidence,
                metadata: &metadata_text(&node.metadata),
            },
        );
        self.nodes.insert(node.id, id);
        self.node_count += 1;
        Ok(())
    }
}

fn earlier<T: Copy>(known: &FxHashMap<String, T>, name: &str) -> Result<T, String> {
    known.get(name).copied().ok_or_else(|| format!("no earlier record declares {name:?}"))
}
