use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    Diagnostic, EdgeKind, Evidence, FileId, FileStatus, Graph, GraphHeader, Limitation, Location, Metadata, NodeId,
    NodeKind, Notes, Position, SymbolKind, Term,
    tables::{EdgeRow, FileRow, NONE, NodeRow, SkippedRow, Span, Tables, UnresolvedRow},
    words,
};
use crate::{
    Adapter,
    scan::{self, FileRecord, Origin, Skipped},
};

/// Fills the tables of a graph. Files come first, sorted by path, then their nodes in the same order.
pub struct Builder {
    origin: Origin,
    components: FxHashMap<String, u16>,
    pool: Vec<u8>,
    files: Vec<FileRow>,
    skipped: Vec<SkippedRow>,
    terms: Vec<Term>,
    path_terms: Vec<Term>,
    nodes: Vec<NodeRow>,
    edges: Vec<EdgeRow>,
    unresolved: Vec<UnresolvedRow>,
    candidates: Vec<NodeId>,
    reasons: FxHashMap<String, Span>,
    pub diagnostics: Vec<Diagnostic>,
    pub limitations: Vec<Limitation>,
}

/// A node to add. Its id is `path#key` if it has a file, and else the key alone.
pub struct NewNode<'a> {
    pub kind: NodeKind,
    pub symbol_kind: Option<SymbolKind>,
    pub file: Option<FileId>,
    /// The index of its component in the manifest, for a node that has no file to take one from.
    pub component: Option<usize>,
    pub key: &'a str,
    pub name: &'a str,
    pub signature: &'a str,
    pub location: Option<Location>,
    pub evidence: Evidence,
    pub metadata: Option<&'a Metadata>,
}

impl<'a> NewNode<'a> {
    pub fn new(kind: NodeKind, key: &'a str, name: &'a str, evidence: Evidence) -> Self {
        let (symbol_kind, file, component, location, metadata) = Default::default();
        Self { kind, symbol_kind, file, component, key, name, signature: "", location, evidence, metadata }
    }
}

/// An edge to add. There is one for each use.
#[derive(Clone, Debug)]
pub struct NewEdge {
    pub kind: EdgeKind,
    pub from: NodeId,
    pub to: NodeId,
    /// In the file of `from`. Line 0 means that the edge has no position.
    pub position: Position,
    pub evidence: Evidence,
    pub metadata: Option<Box<Metadata>>,
}

impl Builder {
    pub fn new(origin: Origin) -> Self {
        let components = origin.manifest.components.iter().zip(0..);
        Self {
            components: components.map(|(component, index)| (component.id.0.clone(), index)).collect(),
            origin,
            pool: Vec::new(),
            files: Vec::new(),
            skipped: Vec::new(),
            terms: Vec::new(),
            path_terms: Vec::new(),
            nodes: Vec::new(),
            edges: Vec::new(),
            unresolved: Vec::new(),
            candidates: Vec::new(),
            reasons: FxHashMap::default(),
            diagnostics: Vec::new(),
            limitations: Vec::new(),
        }
    }

    /// Makes room, so that large tables are not copied as they grow.
    pub fn reserve(&mut self, nodes: usize, edges: usize, terms: usize) {
        const USUAL_TEXT_OF_A_NODE: usize = 160;
        self.pool.reserve(nodes * USUAL_TEXT_OF_A_NODE);
        self.nodes.reserve(nodes);
        self.edges.reserve(edges);
        self.terms.reserve(terms);
    }

    pub fn component_index(&self, id: &str) -> Option<usize> {
        self.components.get(id).map(|&index| index.into())
    }

    pub fn file(&mut self, record: &FileRecord, status: FileStatus) -> FileId {
        let row = FileRow {
            path: self.text(&record.path),
            terms: Span::default(),
            path_terms: Span::default(),
            field_lengths: [0; 4],
            hash: record.hash,
            size: record.size,
            component: record.component.as_ref().and_then(|id| self.components.get(id).copied()).unwrap_or(u16::MAX),
            adapter: record.adapter as u8,
            status: status as u8,
        };
        self.files.push(row);
        FileId(self.files.len() as u32 - 1)
    }

    pub fn terms(&mut self, file: FileId, terms: &[Term], path_terms: &[Term]) {
        let row = &mut self.files[file.index()];
        row.terms = Span::append(&mut self.terms, terms);
        row.path_terms = Span::append(&mut self.path_terms, path_terms);
        row.field_lengths = words::field_lengths(terms);
    }

    pub fn skipped(&mut self, skipped: &Skipped) {
        let row = SkippedRow { path: self.text(&skipped.path), reason: skipped.reason as u32 };
        self.skipped.push(row);
    }

    pub fn node(&mut self, node: &NewNode) -> NodeId {
        let own_component = node.component.map_or(u16::MAX, |index| index as u16);
        let row = NodeRow {
            key: self.text(node.key),
            name: self.text(node.name),
            signature: self.text(node.signature),
            metadata: self.metadata(node.metadata),
            location: node.location.unwrap_or_default(),
            file: node.file.map_or(NONE, |file| file.0),
            component: node.file.map_or(own_component, |file| self.files[file.index()].component),
            kind: node.kind as u8,
            symbol_kind: node.symbol_kind.map_or(u8::MAX, |kind| kind as u8),
            evidence: node.evidence.into(),
            padding: [0; 2],
        };
        self.nodes.push(row);
        NodeId(self.nodes.len() as u32 - 1)
    }

    #[inline]
    pub fn edge(&mut self, edge: &NewEdge) {
        let row = EdgeRow {
            from: edge.from,
            to: edge.to,
            position: edge.position,
            metadata: self.metadata(edge.metadata.as_deref()),
            evidence: edge.evidence.into(),
            kind: edge.kind as u8,
            padding: 0,
        };
        self.edges.push(row);
    }

    pub fn unresolved(&mut self, from: NodeId, name: &str, reason: &str, count: u32, candidates: &[NodeId]) {
        let reason = self.reasons.get(reason).copied().unwrap_or_else(|| {
            let span = self.text(reason);
            self.reasons.insert(reason.to_owned(), span);
            span
        });
        let candidates = Span::append(&mut self.candidates, candidates);
        let row = UnresolvedRow { from, name: self.text(name), reason, candidates, count };
        self.unresolved.push(row);
    }

    /// Sorts and indexes the tables. Edges that leave one node keep the order in which they were added.
    pub fn finish(mut self, adapters: BTreeMap<Adapter, String>) -> Graph {
        let node_count = self.nodes.len();
        let ((outgoing_starts, edges, (incoming_starts, incoming)), ((member_starts, members), snapshot_id)) =
            rayon::join(
                || {
                    let (starts, order) = group(node_count, &self.edges, |edge| edge.from.0);
                    let edges: Vec<EdgeRow> = order.iter().map(|&index| self.edges[index as usize]).collect();
                    let incoming = group(node_count, &edges, |edge| edge.to.0);
                    (starts, edges, incoming)
                },
                || {
                    self.unresolved.sort_by_key(|row| row.from);
                    let path = |row: &FileRow| str::from_utf8(row.path.of(&self.pool)).unwrap_or_default();
                    let files = self.files.iter().map(|row| (path(row), row.hash));
                    let unfiled = self.files.len() as u32;
                    let members = group(self.files.len() + 1, &self.nodes, |node| node.file.min(unfiled));
                    (members, scan::snapshot_id(&self.origin.manifest, files))
                },
            );
        let header = GraphHeader {
            snapshot_id,
            manifest_hash: self.origin.manifest.hash(),
            scenario_hash: self.origin.manifest.scenario_hash(),
            origin: self.origin,
            adapters,
        };
        let tables = Tables {
            pool: self.pool.into(),
            files: self.files.into(),
            skipped: self.skipped.into(),
            terms: self.terms.into(),
            path_terms: self.path_terms.into(),
            nodes: self.nodes.into(),
            edges: edges.into(),
            outgoing_starts: outgoing_starts.into(),
            incoming: incoming.into(),
            incoming_starts: incoming_starts.into(),
            members: members.into(),
            member_starts: member_starts.into(),
            unresolved: self.unresolved.into(),
            candidates: self.candidates.into(),
        };
        Graph { notes: Notes { header, diagnostics: self.diagnostics, limitations: self.limitations }, tables }
    }

    #[inline]
    fn text(&mut self, text: &str) -> Span {
        Span::append(&mut self.pool, text.as_bytes())
    }

    #[inline]
    fn metadata(&mut self, metadata: Option<&Metadata>) -> Span {
        match metadata {
            Some(metadata) if !metadata.is_empty() => {
                self.text(&serde_json::to_string(metadata).expect("metadata has string keys"))
            }
            _ => Span::default(),
        }
    }
}

/// A stable counting sort: where each of `groups` starts, and the indexes of the rows in sorted order.
fn group<T>(groups: usize, rows: &[T], key: impl Fn(&T) -> u32) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; groups + 1];
    rows.iter().for_each(|row| starts[key(row) as usize] += 1);
    for group in 1..=groups {
        starts[group] += starts[group - 1];
    }
    // Each entry is now the end of its group, and walks back to the start as the group is filled.
    let mut order = vec![0; rows.len()];
    for (index, row) in rows.iter().enumerate().rev() {
        let start = &mut starts[key(row) as usize];
        *start -= 1;
        order[*start as usize] = index as u32;
    }
    (starts, order)
}
