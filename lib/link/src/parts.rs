//! Splits a fragment into what the base holds and what is saved beside it. Start at [`Part::new`].

use std::borrow::Cow;

use forge_records::graph::{EdgeKind, Evidence, FileId, Location, NodeId, NodeKind, Position, Severity, metadata_text};
use serde::{Deserialize, Serialize};

use crate::{Fragment, LinkedEdge, LinkedNode, Repository, UnresolvedUse, http::instances::Report, memory::SavedPart};

/// A fragment that is ready to be poured into a graph, whether it was just linked or saved earlier.
#[derive(Default)]
pub struct Part<'a> {
    /// The edges that leave the nodes of its own file, if it was just linked.
    pub own_edges: Vec<LinkedEdge>,
    pub own_unresolved: Vec<UnresolvedUse<'a>>,
    pub saved: SavedPart<'a>,
    /// Whether the ids in `saved` are those of the base.
    pub is_from_base: bool,
}

/// The rows of a fragment that always lie in the top layer.
#[derive(Default, Serialize, Deserialize)]
pub struct Rows<'a> {
    #[serde(borrow)]
    pub nodes: Vec<NodeRow<'a>>,
    pub edges: Vec<EdgeRow<'a>>,
    pub unresolved: Vec<UnresolvedUse<'a>>,
    pub diagnostics: Vec<(Severity, &'a str, Option<FileId>, String)>,
}

/// A [`LinkedNode`] with its metadata as text.
#[derive(Serialize, Deserialize)]
pub struct NodeRow<'a> {
    pub kind: NodeKind,
    pub file: Option<FileId>,
    #[serde(borrow)]
    pub key: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub parent: Option<NodeId>,
    pub location: Option<Location>,
    pub evidence: Evidence,
    #[serde(borrow)]
    pub metadata: Cow<'a, str>,
}

/// A [`LinkedEdge`] with its metadata as text.
#[derive(Serialize, Deserialize)]
pub struct EdgeRow<'a> {
    pub kind: EdgeKind,
    pub from: NodeId,
    pub to: NodeId,
    pub position: Position,
    pub evidence: Evidence,
    #[serde(borrow)]
    pub metadata: Cow<'a, str>,
}

impl<'a> Part<'a> {
    pub fn new(repository: &Repository, mut fragment: Fragment<'a>) -> Self {
        fragment.count_unresolved();
        let Fragment { file, traffic, templates, instances, nodes, mut edges, mut unresolved, diagnostics } = fragment;
        let is_own = |node: NodeId| {
            file.is_some_and(|file| node == file.node() || repository.declaration_nodes(file).contains(&node.0))
        };
        let mut rows = Rows { diagnostics, ..Rows::default() };
        for LinkedNode { kind, file, key, name, parent, location, evidence, metadata } in nodes {
            let (key, name, metadata) = (key.into(), name.into(), metadata_text(&metadata).into());
            rows.nodes.push(NodeRow { kind, file, key, name, parent, location, evidence, metadata });
        }
        for LinkedEdge { kind, from, to, position, evidence, metadata } in
            edges.extract_if(.., |edge| !is_own(edge.from))
        {
            let metadata = metadata.as_deref().map(metadata_text).unwrap_or_default().into();
            rows.edges.push(EdgeRow { kind, from, to, position, evidence, metadata });
        }
        rows.unresolved.extend(unresolved.extract_if(.., |entry| !is_own(entry.from)));
        let traffic = encode(&Report { traffic, templates, instances }).into();
        let saved = SavedPart { file, rows: encode(&rows).into(), traffic, node_ids: Vec::new() };
        Self { own_edges: edges, own_unresolved: unresolved, saved, is_from_base: false }
    }

    pub fn from_base(saved: &SavedPart<'a>) -> Self {
        Self { saved: saved.clone(), is_from_base: true, ..Self::default() }
    }
}

/// Gives no bytes for a value whose lists are all empty, as they are for most files.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let bytes = postcard::to_stdvec(value).expect("every list has a known length");
    if bytes.iter().all(|&byte| byte == 0) { Vec::new() } else { bytes }
}

pub fn decode<'a, T: Deserialize<'a> + Default>(bytes: &'a [u8]) -> T {
    if bytes.is_empty() { T::default() } else { postcard::from_bytes(bytes).expect("this build encoded the part") }
}
