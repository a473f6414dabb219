use std::borrow::Cow;

use forge_records::graph::{
    EdgeKind, Evidence, FileId, Location, MOST_CANDIDATES, Metadata, NodeId, NodeKind, Position, Severity,
};
use serde::{Deserialize, Serialize};

use crate::http::{
    Traffic,
    instances::{Instance, Template},
};

/// What linking one file, or one concern, adds to the graph.
#[derive(Default)]
pub struct Fragment<'a> {
    /// The file whose linking made it.
    pub(crate) file: Option<FileId>,
    pub traffic: Traffic,
    pub templates: Vec<Template>,
    pub instances: Vec<Instance>,
    pub nodes: Vec<LinkedNode>,
    pub edges: Vec<LinkedEdge>,
    pub unresolved: Vec<UnresolvedUse<'a>>,
    pub diagnostics: Vec<(Severity, &'static str, Option<FileId>, String)>,
}

/// A node that only linking can know of, such as a page or a service.
pub struct LinkedNode {
    pub kind: NodeKind,
    /// A node with a file is always new, and its key is made unique. Nodes without one, such as a library, are the
    /// same node when their keys are equal.
    pub file: Option<FileId>,
    /// What follows `#` in the id or, without a file, the whole id, such as `image:node:22`.
    pub key: String,
    pub name: String,
    /// What contains the node, if that is not its file.
    pub parent: Option<NodeId>,
    pub location: Option<Location>,
    pub evidence: Evidence,
    pub metadata: Metadata,
}

impl LinkedNode {
    pub fn new(kind: NodeKind, key: impl Into<String>, name: impl Into<String>, evidence: Evidence) -> Self {
        let (key, name) = (key.into(), name.into());
        Self { kind, file: None, key, name, parent: None, location: None, evidence, metadata: Metadata::new() }
    }

    pub fn in_file(self, file: FileId, location: Option<Location>) -> Self {
        Self { file: Some(file), location, ..self }
    }

    pub fn with(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        self.metadata.insert(name.to_owned(), value.into());
        self
    }
}

/// There is one for each use.
#[derive(Clone, Debug)]
pub struct LinkedEdge {
    pub kind: EdgeKind,
    pub from: NodeId,
    pub to: NodeId,
    /// In the file of `from`. Line 0 means that the edge has no position.
    pub position: Position,
    pub evidence: Evidence,
    pub metadata: Option<Box<Metadata>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnresolvedUse<'a> {
    pub from: NodeId,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub reason: &'a str,
    pub candidates: Vec<NodeId>,
    pub count: u32,
}

impl<'a> Fragment<'a> {
    /// Marks the ids that [`Self::node`] hands out. They hold only in their own fragment.
    const LOCAL: u32 = 1 << 31;

    pub fn node(&mut self, node: LinkedNode) -> NodeId {
        self.nodes.push(node);
        NodeId(Self::LOCAL | (self.nodes.len() as u32 - 1))
    }

    /// The index in [`Self::nodes`] of a node that was added to a fragment.
    #[inline]
    pub fn local_index(node: NodeId) -> Option<usize> {
        node.0.checked_sub(Self::LOCAL).map(|index| index as usize)
    }

    /// `at` is where the callee, tag or type name stands in the file of `from`.
    #[inline]
    pub fn edge(
        &mut self,
        kind: EdgeKind,
        from: NodeId,
        to: NodeId,
        at: impl Into<Option<Position>>,
        evidence: Evidence,
    ) -> &mut LinkedEdge {
        let position = at.into().unwrap_or_default();
        self.edges.push_mut(LinkedEdge { kind, from, to, position, evidence, metadata: None })
    }

    /// Records a use that may be of the repository's own code, but has no candidate or several. A use of a library
    /// or built-in is external, and gets no record. `name` is the simple name that a declaration would have.
    pub fn unresolved(
        &mut self,
        from: NodeId,
        name: impl Into<Cow<'a, str>>,
        reason: &'static str,
        candidates: &[NodeId],
    ) {
        let candidates = candidates[..candidates.len().min(MOST_CANDIDATES)].to_vec();
        self.unresolved.push(UnresolvedUse { from, name: name.into(), reason, candidates, count: 1 });
    }

    pub fn diagnostic(
        &mut self,
        severity: Severity,
        code: &'static str,
        file: Option<FileId>,
        message: impl Into<String>,
    ) {
        self.diagnostics.push((severity, code, file, message.into()));
    }

    /// Folds equal unresolved uses into one with their count.
    pub(crate) fn count_unresolved(&mut self) {
        self.unresolved.sort_unstable();
        self.unresolved.dedup_by(|next, kept| {
            let same = (next.from, &next.name, next.reason) == (kept.from, &kept.name, kept.reason);
            kept.count += if same { next.count } else { 0 };
            same
        });
    }
}
