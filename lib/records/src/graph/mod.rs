//! The map of a repository. Start at [`Graph`] to read one, and at [`Builder`] to make one.
//!
//! A graph is a few flat tables of plain numbers over a pool of text. The linker fills them, the cache saves their
//! bytes as they are, and a reader uses those bytes in place.
//!
//! The tables come in two layers. The large *base* holds what each file gave when the whole repository was last linked.
//! The small *top* holds the files that have been linked again since, and what belongs to no one file. So an edit
//! writes only a new top. Readers see one graph, numbered and ordered as if it had been linked in one go.

mod builder;
mod kinds;
mod splice;
mod tables;
mod views;
pub mod wire;
mod words;

use std::{collections::BTreeMap, fmt};

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::splice::{Place, Splice};
pub use self::{
    builder::{Builder, NewEdge, NewNode},
    kinds::{Assurance, EdgeKind, Evidence, FileStatus, NodeKind, Resolution, Severity, SymbolKind},
    splice::Renumbering,
    tables::{Table, Tables},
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
    base: Tables,
    top: Tables,
    splice: Splice,
    appendix: Bytes,
}

/// The small, irregular part of a graph.
#[derive(Serialize, Deserialize)]
pub struct Notes {
    pub header: GraphHeader,
    pub diagnostics: Vec<Diagnostic>,
    pub limitations: Vec<Limitation>,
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

    /// What its linker keeps with it. It is saved with the graph, and is no part of a stream.
    pub fn appendix(&self) -> &[u8] {
        &self.appendix
    }

    pub fn with_appendix(self, appendix: Bytes) -> Self {
        Self { appendix, ..self }
    }

    /// Sorted by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = File<'_>> + Clone {
        (0..self.splice.file_rows.len() as u32).map(|index| self.file(FileId(index)))
    }

    pub fn file(&self, id: FileId) -> File<'_> {
        File::new(self, id)
    }

    pub fn file_at(&self, path: &str) -> Option<File<'_>> {
        let index = self.first_file_where(|other| other >= path.as_bytes());
        (index < self.files().len()).then(|| self.file(FileId(index as u32))).filter(|file| file.path() == path)
    }

    /// The files in and below a directory, sorted by path.
    pub fn files_below(&self, directory: &str) -> impl ExactSizeIterator<Item = File<'_>> + use<'_> {
        let prefix = crate::paths::child(directory, "").into_bytes();
        let start = self.first_file_where(|path| path >= &prefix[..]);
        let end = self.first_file_where(|path| path >= &prefix[..] && !path.starts_with(&prefix));
        (start..end).map(|index| self.file(FileId(index as u32)))
    }

    /// The files of a directory, without those further down.
    pub fn files_in<'a>(&'a self, directory: &str) -> impl Iterator<Item = File<'a>> + use<'a> {
        let length = directory.len();
        self.files_below(directory).filter(move |file| crate::paths::parent(file.path()).len() == length)
    }

    /// The place of the first path that passes a test, which all later ones must pass too.
    fn first_file_where(&self, holds: impl Fn(&[u8]) -> bool) -> usize {
        self.splice.file_rows.partition_point(|&row| {
            let (tables, row) = self.row_at(splice::place(row));
            !holds(tables.bytes(tables.files[row].path))
        })
    }

    #[inline]
    fn row_at(&self, place: Place) -> (&Tables, usize) {
        match place {
            Place::Base(row) => (&self.base, row),
            Place::Top(row) => (&self.top, row),
        }
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node<'_>> + Clone {
        (0..self.splice.node_rows.len() as u32).map(|index| self.node(NodeId(index)))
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
    pub fn edges(&self) -> impl Iterator<Item = Edge<'_>> + Clone {
        self.nodes().flat_map(Node::outgoing)
    }

    /// Sorted by the node that holds the use.
    pub fn unresolved(&self) -> impl Iterator<Item = Unresolved<'_>> + Clone {
        Unresolved::all(self)
    }

    /// Sorted by path.
    pub fn skipped(&self) -> impl ExactSizeIterator<Item = (&str, SkipReason)> + Clone {
        self.top.skipped.iter().map(|row| (self.top.text(row.path), row.reason()))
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

    pub fn base(&self) -> &Tables {
        &self.base
    }

    /// All but the base as blocks of bytes, which mean something only to this build of forge.
    pub fn top_sections(&self) -> Vec<Bytes> {
        let notes = serde_json::to_vec(&self.notes).expect("notes have string keys");
        [self.top.to_sections(), self.splice.to_sections(), vec![notes.into(), self.appendix.clone()]].concat()
    }

    /// Uses the blocks of [`Self::top_sections`] in place. The caller vouches that they are undamaged, and of this base.
    pub fn from_sections(base: Tables, top: &mut impl Iterator<Item = Bytes>) -> Option<Self> {
        let (tables, splice) = (Tables::from_sections(top)?, Splice::from_sections(top)?);
        let notes = serde_json::from_slice(&top.next()?).ok()?;
        Some(Self { base, top: tables, splice, notes, appendix: top.next()? })
    }
}

impl GraphHeader {
    pub fn new(snapshot_id: String, origin: Origin, adapters: BTreeMap<Adapter, String>) -> Self {
        let (manifest_hash, scenario_hash) = (origin.manifest.hash(), origin.manifest.scenario_hash());
        Self { snapshot_id, origin, manifest_hash, scenario_hash, adapters }
    }
}

/// Metadata as a table holds it.
pub fn metadata_text(metadata: &Metadata) -> String {
    if metadata.is_empty() { String::new() } else { serde_json::to_string(metadata).expect("metadata has string keys") }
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

    /// The diagnostic of a repository as its system has it, in which it is the `directory`.
    pub fn below(&self, directory: &str) -> Self {
        Self { file: Some(crate::paths::below(directory, self.file.as_deref().unwrap_or_default())), ..self.clone() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(formatter, "{file}: "))?;
        formatter.write_str(&self.message)
    }
}
