use rustc_hash::FxHashMap;

use super::{
    EdgeKind, Evidence, FileId, FileStatus, Graph, Location, NodeId, NodeKind, Notes, Position, Renumbering,
    SymbolKind, Term,
    splice::Splice,
    tables::{EdgeRow, FileRow, NONE, NodeRow, SkippedRow, Span, Table, Tables, UnresolvedRow},
    words,
};
use crate::scan::{FileRecord, Skipped};

/// Fills one layer of a graph. The caller numbers the files and nodes, and gives each kind in the order of their ids.
#[derive(Default)]
pub struct Builder {
    pool: Vec<u8>,
    rare_texts: Vec<Span>,
    files: Vec<FileRow>,
    file_ids: Vec<FileId>,
    skipped: Vec<SkippedRow>,
    /// The terms of each file. They are large, so they are joined only once the facts that share them are gone.
    terms: Vec<Table<Term>>,
    term_count: usize,
    path_terms: Vec<Term>,
    nodes: Vec<NodeRow>,
    node_ids: Vec<NodeId>,
    edges: Vec<EdgeRow>,
    unresolved: Vec<UnresolvedRow>,
    candidates: Vec<NodeId>,
    reasons: FxHashMap<String, Span>,
}

/// A node to add. Its id is `path#key` if it has a file, and else the key alone.
pub struct NewNode<'a> {
    pub kind: NodeKind,
    pub symbol_kind: Option<SymbolKind>,
    pub file: Option<FileId>,
    /// The index of its component in the manifest.
    pub component: Option<usize>,
    pub key: &'a str,
    pub name: &'a str,
    pub signature: &'a str,
    pub location: Option<Location>,
    pub evidence: Evidence,
    /// A JSON object, or empty.
    pub metadata: &'a str,
}

impl<'a> NewNode<'a> {
    pub fn new(kind: NodeKind, key: &'a str, name: &'a str, evidence: Evidence) -> Self {
        let (symbol_kind, file, component, location) = Default::default();
        Self { kind, symbol_kind, file, component, key, name, signature: "", location, evidence, metadata: "" }
    }
}

/// An edge to add. There is one for each use.
#[derive(Clone, Copy)]
pub struct NewEdge<'a> {
    pub kind: EdgeKind,
    pub from: NodeId,
    pub to: NodeId,
    /// In the file of `from`. Line 0 means that the edge has no position.
    pub position: Position,
    pub evidence: Evidence,
    /// A JSON object, or empty.
    pub metadata: &'a str,
}

impl Builder {
    /// Makes room, so that large tables are not copied as they grow.
    pub fn reserve(&mut self, nodes: usize, edges: usize) {
        const USUAL_TEXT_OF_A_NODE: usize = 160;
        self.pool.reserve(nodes * USUAL_TEXT_OF_A_NODE);
        self.nodes.reserve(nodes);
        self.edges.reserve(edges);
    }

    pub fn file(&mut self, id: FileId, record: &FileRecord, status: FileStatus) {
        let row = FileRow {
            path: self.text(&record.path),
            terms: Span::default(),
            path_terms: Span::default(),
            field_lengths: [0; 4],
            hash: record.hash,
            size: record.size,
            adapter: record.adapter as u8,
            status: status as u8,
            padding: [0; 2],
        };
        self.files.push(row);
        self.file_ids.push(id);
    }

    /// Gives its words to a file that was added.
    pub fn terms(&mut self, file: FileId, terms: Table<Term>, path_terms: &[Term]) {
        let row = &mut self.files[self.file_ids.partition_point(|&id| id < file)];
        row.terms = Span::default().part(self.term_count..self.term_count + terms.len());
        row.path_terms = Span::append(&mut self.path_terms, path_terms);
        row.field_lengths = words::field_lengths(&terms);
        self.term_count += terms.len();
        self.terms.push(terms);
    }

    pub fn skipped(&mut self, skipped: &Skipped) {
        let row = SkippedRow { path: self.text(&skipped.path), reason: skipped.reason as u32 };
        self.skipped.push(row);
    }

    pub fn node(&mut self, id: NodeId, node: &NewNode) {
        let key = self.text(node.key);
        // A key mostly ends in the name, or has it just before a list of parameters.
        let head = node.key.split('(').next().unwrap_or_default();
        let name = match head.strip_suffix(node.name) {
            Some(before) => key.part(before.len()..head.len()),
            None => self.text(node.name),
        };
        let row = NodeRow {
            key,
            name,
            signature: self.text(node.signature),
            metadata: self.rare_text(node.metadata),
            location: node.location.unwrap_or_default(),
            file: node.file.map_or(NONE, |file| file.0),
            component: node.component.map_or(u16::MAX, |index| index as u16),
            kind: node.kind as u8,
            symbol_kind: node.symbol_kind.map_or(u8::MAX, |kind| kind as u8),
            evidence: node.evidence.into(),
            padding: [0; 2],
        };
        self.nodes.push(row);
        self.node_ids.push(id);
    }

    /// Edges that leave one node keep the order in which they were added.
    #[inline]
    pub fn edge(&mut self, edge: NewEdge) {
        let row = EdgeRow {
            from: edge.from,
            to: edge.to,
            position: edge.position,
            metadata: self.rare_text(edge.metadata),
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

    /// Makes a base, whose files and nodes have the first ids. Its edges may lead to any of `node_count` nodes.
    pub fn into_base(self, node_count: usize) -> Tables {
        let file_count = self.files.len();
        self.into_tables(file_count, node_count)
    }

    /// Makes the top layer of a graph of so many files and nodes. Those that it lacks must come from the base.
    pub fn into_graph(mut self, base: Tables, moves: Renumbering, counts: (usize, usize), notes: Notes) -> Graph {
        let (files, nodes) = (std::mem::take(&mut self.file_ids), self.node_ids.clone());
        let (top, splice) =
            rayon::join(|| self.into_tables(counts.0, counts.1), || Splice::new(moves, &files, &nodes, counts));
        Graph { notes, base, top, splice, appendix: Default::default() }
    }

    fn into_tables(mut self, file_count: usize, node_count: usize) -> Tables {
        let ((outgoing_starts, edges, (incoming_starts, incoming)), (member_starts, members, terms)) = rayon::join(
            || {
                let (starts, order) = group(node_count, &self.edges, |edge| edge.from.0);
                let edges: Vec<EdgeRow> = order.iter().map(|&index| self.edges[index as usize]).collect();
                self.edges = Vec::new();
                let incoming = group(node_count, &edges, |edge| edge.to.0);
                (starts, edges, incoming)
            },
            || {
                self.unresolved.sort_by_key(|row| row.from);
                let (starts, order) = group(file_count + 1, &self.nodes, |node| node.file.min(file_count as u32));
                let members: Vec<NodeId> = order.iter().map(|&row| self.node_ids[row as usize]).collect();
                let mut terms: Vec<Term> = Vec::with_capacity(self.term_count);
                self.terms.drain(..).for_each(|of_file| terms.extend_from_slice(&of_file));
                (starts, members, terms)
            },
        );
        Tables {
            pool: self.pool.into(),
            rare_texts: self.rare_texts.into(),
            files: self.files.into(),
            skipped: self.skipped.into(),
            terms: terms.into(),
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
        }
    }

    #[inline]
    fn rare_text(&mut self, text: &str) -> u32 {
        if text.is_empty() {
            return NONE;
        }
        let span = self.text(text);
        self.rare_texts.push(span);
        self.rare_texts.len() as u32 - 1
    }

    #[inline]
    fn text(&mut self, text: &str) -> Span {
        Span::append(&mut self.pool, text.as_bytes())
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
