//! Cheap handles on the rows of a graph. Each reads only the fields that it is asked for.

use super::{
    EdgeKind, Evidence, FileId, FileStatus, Graph, Location, Metadata, NodeId, NodeKind, Position, SymbolKind, Term,
    tables::{EdgeRow, FileRow, NONE, NodeRow, Span, UnresolvedRow},
};
use crate::{Adapter, digest::Hash, manifest::Component};

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub id: FileId,
    graph: &'a Graph,
    row: &'a FileRow,
}

impl<'a> File<'a> {
    #[inline]
    pub(super) fn new(graph: &'a Graph, id: FileId) -> Self {
        Self { id, graph, row: &graph.tables.files[id.index()] }
    }

    #[inline]
    pub fn path(self) -> &'a str {
        self.graph.tables.text(self.row.path)
    }

    pub fn hash(self) -> Hash {
        self.row.hash
    }

    pub fn size(self) -> u32 {
        self.row.size
    }

    pub fn component(self) -> Option<&'a Component> {
        self.node().component()
    }

    pub fn adapter(self) -> Adapter {
        Adapter::from_repr(self.row.adapter).expect("written from the enum")
    }

    pub fn status(self) -> FileStatus {
        FileStatus::from_repr(self.row.status).expect("written from the enum")
    }

    #[inline]
    pub fn terms(self) -> &'a [Term] {
        self.row.terms.of(&self.graph.tables.terms)
    }

    #[inline]
    pub fn path_terms(self) -> &'a [Term] {
        self.row.path_terms.of(&self.graph.tables.path_terms)
    }

    /// How many words each field of [`Self::terms`] holds.
    #[inline]
    pub fn field_lengths(self) -> [u32; 4] {
        self.row.field_lengths
    }

    pub fn node(self) -> Node<'a> {
        self.graph.node(self.id.node())
    }

    /// The file's own node, then its declarations, then what linking found in it.
    pub fn nodes(self) -> impl ExactSizeIterator<Item = Node<'a>> + Clone {
        let tables = &self.graph.tables;
        let members = Span::group(&tables.member_starts, self.id.index()).of(&tables.members);
        members.iter().map(move |&index| self.graph.node(NodeId(index)))
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub index: NodeId,
    graph: &'a Graph,
    row: &'a NodeRow,
}

impl<'a> Node<'a> {
    #[inline]
    pub(super) fn new(graph: &'a Graph, index: NodeId) -> Self {
        Self { index, graph, row: &graph.tables.nodes[index.index()] }
    }

    /// The id that users see: unique, readable, and untouched by unrelated edits.
    pub fn id(self) -> String {
        match self.file() {
            Some(file) if self.kind() == NodeKind::File => file.path().to_owned(),
            Some(file) => [file.path(), "#", self.key()].concat(),
            None => self.key().to_owned(),
        }
    }

    /// The id without the file, such as `Cart.total`.
    #[inline]
    pub fn key(self) -> &'a str {
        self.graph.tables.text(self.row.key)
    }

    #[inline]
    pub fn name(self) -> &'a str {
        self.graph.tables.text(self.row.name)
    }

    #[inline]
    pub fn is_named(self, name: &str) -> bool {
        self.graph.tables.bytes(self.row.name) == name.as_bytes()
    }

    #[inline]
    pub fn kind(self) -> NodeKind {
        NodeKind::from_repr(self.row.kind).expect("written from the enum")
    }

    #[inline]
    pub fn symbol_kind(self) -> Option<SymbolKind> {
        SymbolKind::from_repr(self.row.symbol_kind)
    }

    /// The head of the declaration on one line, or the empty string.
    pub fn signature(self) -> &'a str {
        self.graph.tables.text(self.row.signature)
    }

    #[inline]
    pub fn file(self) -> Option<File<'a>> {
        (self.row.file != NONE).then(|| self.graph.file(FileId(self.row.file)))
    }

    /// The component's index in the manifest.
    #[inline]
    pub fn component_index(self) -> Option<usize> {
        (self.row.component != u16::MAX).then_some(self.row.component.into())
    }

    pub fn component(self) -> Option<&'a Component> {
        self.graph.manifest().components.get(self.component_index()?)
    }

    pub fn location(self) -> Option<Location> {
        (self.row.location.line > 0).then_some(self.row.location)
    }

    pub fn evidence(self) -> Evidence {
        self.row.evidence.into()
    }

    pub fn metadata(self) -> Metadata {
        metadata(self.graph, self.row.metadata)
    }

    #[inline]
    pub fn outgoing(self) -> impl ExactSizeIterator<Item = Edge<'a>> + Clone {
        let tables = &self.graph.tables;
        let rows = Span::group(&tables.outgoing_starts, self.index.index()).of(&tables.edges);
        rows.iter().map(move |row| Edge::new(self.graph, row))
    }

    #[inline]
    pub fn incoming(self) -> impl ExactSizeIterator<Item = Edge<'a>> + Clone {
        let tables = &self.graph.tables;
        let indexes = Span::group(&tables.incoming_starts, self.index.index()).of(&tables.incoming);
        indexes.iter().map(move |&index| Edge::new(self.graph, &tables.edges[index as usize]))
    }

    /// The node that contains this one.
    pub fn parent(self) -> Option<Self> {
        self.incoming().find(|edge| edge.kind() == EdgeKind::Contains).map(Edge::from)
    }

    /// The uses in this node that lead to no edge.
    pub fn unresolved(self) -> impl Iterator<Item = Unresolved<'a>> {
        let rows: &[UnresolvedRow] = &self.graph.tables.unresolved;
        let rows = rows[rows.partition_point(|row| row.from < self.index)..].iter();
        rows.take_while(move |row| row.from == self.index).map(move |row| Unresolved::new(self.graph, row))
    }
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    graph: &'a Graph,
    row: &'a EdgeRow,
}

impl<'a> Edge<'a> {
    #[inline]
    pub(super) fn new(graph: &'a Graph, row: &'a EdgeRow) -> Self {
        Self { graph, row }
    }

    #[inline]
    pub fn kind(self) -> EdgeKind {
        EdgeKind::from_repr(self.row.kind).expect("written from the enum")
    }

    #[inline]
    pub fn from(self) -> Node<'a> {
        self.graph.node(self.row.from)
    }

    #[inline]
    pub fn to(self) -> Node<'a> {
        self.graph.node(self.row.to)
    }

    /// In the file of [`Self::from`].
    pub fn position(self) -> Option<Position> {
        (self.row.position.line > 0).then_some(self.row.position)
    }

    pub fn evidence(self) -> Evidence {
        self.row.evidence.into()
    }

    pub fn metadata(self) -> Metadata {
        metadata(self.graph, self.row.metadata)
    }
}

/// Uses of one name, in one node, whose target is not known.
#[derive(Clone, Copy)]
pub struct Unresolved<'a> {
    graph: &'a Graph,
    row: &'a UnresolvedRow,
}

impl<'a> Unresolved<'a> {
    pub(super) fn new(graph: &'a Graph, row: &'a UnresolvedRow) -> Self {
        Self { graph, row }
    }

    pub fn from(self) -> Node<'a> {
        self.graph.node(self.row.from)
    }

    #[inline]
    pub fn name(self) -> &'a str {
        self.graph.tables.text(self.row.name)
    }

    pub fn reason(self) -> &'a str {
        self.graph.tables.text(self.row.reason)
    }

    pub fn count(self) -> u32 {
        self.row.count
    }

    pub fn candidates(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        self.row.candidates.of(&self.graph.tables.candidates).iter().map(move |&id| self.graph.node(id))
    }
}

fn metadata(graph: &Graph, span: Span) -> Metadata {
    match graph.tables.bytes(span) {
        [] => Metadata::new(),
        json => serde_json::from_slice(json).unwrap_or_default(),
    }
}
