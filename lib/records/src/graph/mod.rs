//! The map of a repository. Start at [`Graph`] to read one, and at [`Builder`] to make one.
//!
//! A graph is a few flat tables of plain numbers over one pool of text. The linker fills them, the cache saves
//! their bytes as they are, and a reader uses those bytes in place.

mod builder;
mod kinds;
mod tables;
mod views;
pub mod wire;
mod words;

use std::{collections::BTreeMap, fmt};

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::tables::Tables;
pub use self::{
    builder::{Builder, NewEdge, NewNode},
    kinds::{Assurance, EdgeKind, Evidence, FileStatus, NodeKind, Resolution, Severity, SymbolKind},
    tables::Table,
    views::{Edge, File, Node, Unresolved},
    words::Term,
};
use crate::{
    Adapter,
    digest::Hash,
    manifest::Manifest,
    scan::{Origin, SkipReason},
};

/// An unresolved use lists at most this many candidates, so a full list may lack some.
pub const MOST_CANDIDATES: usize = 16;

/// Nodes, edges, and a report of what they do not cover.
pub struct Graph {
    notes: Notes,
    tables: Tables,
}

/// The small, irregular part of a graph.
#[derive(Serialize, Deserialize)]
struct Notes {
    header: GraphHeader,
    diagnostics: Vec<Diagnostic>,
    limitations: Vec<Limitation>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GraphHeader {
    pub snapshot_id: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub manifest_hash: Hash,
    pub scenario_hash: Hash,
    /// The version of each adapter that had files to read.
    pub adapters: BTreeMap<Adapter, String>,
}

/// A file's place in the list of files, which is sorted by path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct FileId(pub u32);

/// A node's place in the list of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct NodeId(pub u32);

impl FileId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The file's own node. Those come first, in the order of the files.
    pub fn node(self) -> NodeId {
        NodeId(self.0)
    }
}

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a name starts. Both count from 1, and columns count Unicode characters.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Serialize, Deserialize, JsonSchema,
)]
#[repr(C)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// The position of a node's name, and the lines of its whole extent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[repr(C)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub start_line: u32,
    pub end_line: u32,
}

impl Location {
    pub fn new(name: Position, start_line: u32, end_line: u32) -> Self {
        Self { line: name.line, column: name.column, start_line, end_line }
    }

    pub fn position(self) -> Position {
        Position { line: self.line, column: self.column }
    }
}

impl From<Position> for Location {
    fn from(name: Position) -> Self {
        Self::new(name, name.line, name.line)
    }
}

/// What only some nodes and edges have, such as the method and path of an endpoint.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

/// Something that went wrong while mapping, at the cost of a part of the map.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub code: String,
    pub severity: Severity,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

/// A blind spot of an adapter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limitation {
    pub adapter: Adapter,
    pub message: String,
}

/// How much of the repository the map covers. `found` is `analyzed` + `unsupported` + `errors`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub found: usize,
    pub analyzed: usize,
    pub unsupported: usize,
    pub errors: usize,
    /// Skipped entries. A directory counts once.
    pub ignored: usize,
    pub limitations: Vec<Limitation>,
}

impl Graph {
    pub fn header(&self) -> &GraphHeader {
        &self.notes.header
    }

    pub fn manifest(&self) -> &Manifest {
        &self.notes.header.origin.manifest
    }

    /// Says where the tree lies now, when the graph was made from a copy of it.
    pub fn set_root(&mut self, root: &str) {
        root.clone_into(&mut self.notes.header.origin.root);
    }

    /// Sorted by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = File<'_>> + Clone {
        (0..self.tables.files.len() as u32).map(|index| self.file(FileId(index)))
    }

    pub fn file(&self, id: FileId) -> File<'_> {
        File::new(self, id)
    }

    pub fn file_at(&self, path: &str) -> Option<File<'_>> {
        let index = self.tables.files.binary_search_by(|row| self.tables.bytes(row.path).cmp(path.as_bytes())).ok()?;
        Some(self.file(FileId(index as u32)))
    }

    /// The files in and below a directory, sorted by path.
    pub fn files_below(&self, directory: &str) -> impl ExactSizeIterator<Item = File<'_>> + use<'_> {
        let (prefix, rows) = (crate::paths::child(directory, ""), &self.tables.files);
        let start = rows.partition_point(|row| self.tables.bytes(row.path) < prefix.as_bytes());
        let count = rows[start..].partition_point(|row| self.tables.bytes(row.path).starts_with(prefix.as_bytes()));
        (start..start + count).map(|index| self.file(FileId(index as u32)))
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node<'_>> + Clone {
        (0..self.tables.nodes.len() as u32).map(|index| self.node(NodeId(index)))
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node::new(self, id)
    }

    /// The node whose printed id is `id`.
    pub fn node_with_id(&self, id: &str) -> Option<Node<'_>> {
        let in_file = id.match_indices('#').find_map(|(at, _)| {
            self.file_at(&id[..at])?.nodes().find(|node| node.kind() != NodeKind::File && node.key() == &id[at + 1..])
        });
        in_file
            .or_else(|| self.file_at(id).map(File::node))
            .or_else(|| self.nodes().find(|node| node.file().is_none() && node.key() == id))
    }

    pub fn nodes_named<'a>(&'a self, name: &str) -> impl Iterator<Item = Node<'a>> {
        self.nodes().filter(move |node| node.is_named(name))
    }

    /// Sorted by the node that they leave.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge<'_>> + Clone {
        self.tables.edges.iter().map(|row| Edge::new(self, row))
    }

    /// Sorted by the node that holds the use.
    pub fn unresolved(&self) -> impl ExactSizeIterator<Item = Unresolved<'_>> + Clone {
        self.tables.unresolved.iter().map(|row| Unresolved::new(self, row))
    }

    /// Sorted by path.
    pub fn skipped(&self) -> impl ExactSizeIterator<Item = (&str, SkipReason)> + Clone {
        self.tables.skipped.iter().map(|row| (self.tables.text(row.path), row.reason()))
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.notes.diagnostics
    }

    pub fn coverage(&self) -> Coverage {
        let count = |status| self.files().filter(|file| file.status() == status).count();
        Coverage {
            found: self.files().len(),
            analyzed: count(FileStatus::Analyzed),
            unsupported: count(FileStatus::Unsupported),
            errors: count(FileStatus::Error),
            ignored: self.skipped().len(),
            limitations: self.notes.limitations.clone(),
        }
    }

    /// The graph as blocks of bytes, which mean something only to this build of forge.
    pub fn to_sections(&self) -> Vec<Bytes> {
        let mut sections = self.tables.to_sections();
        sections.push(serde_json::to_vec(&self.notes).expect("notes have string keys").into());
        sections
    }

    /// Uses the blocks of [`Self::to_sections`] in place. The caller vouches that they are undamaged.
    pub fn from_sections(mut sections: Vec<Bytes>) -> Option<Self> {
        let notes = serde_json::from_slice(&sections.pop()?).ok()?;
        Some(Self { notes, tables: Tables::from_sections(sections)? })
    }
}

impl Diagnostic {
    /// A warning that concerns no one file.
    pub fn warning(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), severity: Severity::Warning, message: message.into(), file: None }
    }

    /// An error that concerns no one file.
    pub fn error(code: &str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, ..Self::warning(code, message) }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(formatter, "{file}: "))?;
        formatter.write_str(&self.message)
    }
}
