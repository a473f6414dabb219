//! Cheap handles on the rows of a graph. Each reads only the fields that it is asked for.

use itertools::Itertools;

use super::{
    EdgeKind, Evidence, FileId, FileStatus, Graph, Location, Metadata, NodeId, NodeKind, Position, SymbolKind, Tables,
    Term,
    splice::Place,
    tables::{EdgeRow, FileRow, NONE, NodeRow, Span, UnresolvedRow},
};
use crate::{Adapter, digest::Hash, manifest::Component};

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub id: FileId,
    graph: &'a Graph,
    tables: &'a Tables,
    row: &'a FileRow,
}

impl<'a> File<'a> {
    #[inline]
    pub(super) fn new(graph: &'a Graph, id: FileId) -> Self {
        let (tables, row) = graph.row_at(graph.splice.place_of_file(id));
        Self { id, graph, tables, row: &tables.files[row] }
    }

    #[inline]
    pub fn path(self) -> &'a str {
        self.tables.text(self.row.path)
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
        self.row.terms.of(&self.tables.terms)
    }

    #[inline]
    pub fn path_terms(self) -> &'a [Term] {
        self.row.path_terms.of(&self.tables.path_terms)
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
    pub fn nodes(self) -> impl Iterator<Item = Node<'a>> + Clone {
        let Graph { base, top, splice, .. } = self.graph;
        let in_base = match splice.place_of_file(self.id) {
            Place::Base(former) => Span::group(&base.member_starts, former).of(&base.members),
            Place::Top(_) => &[],
        };
        let in_top = Span::group(&top.member_starts, self.id.index()).of(&top.members);
        let ids = in_base.iter().map(|&former| splice.moved(former)).chain(in_top.iter().copied());
        ids.map(move |id| self.graph.node(id))
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub index: NodeId,
    graph: &'a Graph,
    tables: &'a Tables,
    row: &'a NodeRow,
}

impl<'a> Node<'a> {
    #[inline]
    pub(super) fn new(graph: &'a Graph, index: NodeId) -> Self {
        let (tables, row) = graph.row_at(graph.splice.place_of_node(index));
        Self { index, graph, tables, row: &tables.nodes[row] }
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
        self.tables.text(self.row.key)
    }

    #[inline]
    pub fn name(self) -> &'a str {
        self.tables.text(self.row.name)
    }

    #[inline]
    pub fn is_named(self, name: &str) -> bool {
        self.tables.bytes(self.row.name) == name.as_bytes()
    }

    #[inline]
    pub fn kind(self) -> NodeKind {
        NodeKind::from_repr(self.row.kind).expect("written from the enum")
    }

    #[inline]
    pub fn symbol_kind(self) -> Option<SymbolKind> {
        SymbolKind::from_repr(self.row.symbol_kind)
    }

    /// The name of the type of a method that is declared apart from it, at the top of any file in the same directory.
    pub fn receiver(self) -> Option<&'a str> {
        let is_at_top = || self.parent().is_some_and(|parent| parent.kind() == NodeKind::File);
        let (receiver, _) = self.key().split_once('.')?;
        (self.symbol_kind() == Some(SymbolKind::Method) && is_at_top()).then_some(receiver)
    }

    /// The head of the declaration on one line, or the empty string.
    pub fn signature(self) -> &'a str {
        self.tables.text(self.row.signature)
    }

    #[inline]
    pub fn file(self) -> Option<File<'a>> {
        let id = match self.row.file {
            NONE => return None,
            file if is_base(self.graph, self.tables) => self.graph.splice.moved_files[file as usize],
            file => file,
        };
        Some(self.graph.file(FileId(id)))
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
        metadata(self.metadata_text())
    }

    /// A JSON object, or empty.
    pub fn metadata_text(self) -> &'a str {
        rare_text(self.tables, self.row.metadata)
    }

    #[inline]
    pub fn outgoing(self) -> impl Iterator<Item = Edge<'a>> + Clone {
        let (graph, former) = (self.graph, self.former_if_fresh());
        let edges = move |tables: &'a Tables, id: Option<NodeId>| {
            let span = id.map_or_else(Span::default, |id| Span::group(&tables.outgoing_starts, id.index()));
            span.of(&tables.edges).iter().map(move |row| Edge { graph, tables, row })
        };
        edges(&graph.base, former).chain(edges(&graph.top, Some(self.index)))
    }

    /// Sorted by the node that they leave.
    #[inline]
    pub fn incoming(self) -> impl Iterator<Item = Edge<'a>> + Clone {
        let graph = self.graph;
        let edges = move |tables: &'a Tables, id: Option<NodeId>| {
            let span = id.map_or_else(Span::default, |id| Span::group(&tables.incoming_starts, id.index()));
            let rows: &[EdgeRow] = &tables.edges;
            span.of(&tables.incoming).iter().map(move |&index| Edge { graph, tables, row: &rows[index as usize] })
        };
        let in_base = edges(&graph.base, graph.splice.former(self.index))
            .filter_map(move |edge| Some((graph.splice.moved_if_fresh(edge.row.from)?, edge)));
        merge(in_base, edges(&graph.top, Some(self.index)).map(|edge| (edge.row.from, edge)))
    }

    /// The node that contains this one.
    pub fn parent(self) -> Option<Self> {
        self.incoming().find(|edge| edge.kind() == EdgeKind::Contains).map(Edge::from)
    }

    /// The uses in this node that lead to no edge.
    pub fn unresolved(self) -> impl Iterator<Item = Unresolved<'a>> {
        let (graph, former) = (self.graph, self.former_if_fresh());
        let uses = move |tables: &'a Tables, id: Option<NodeId>| {
            let rows: &[UnresolvedRow] = if id.is_some() { &tables.unresolved } else { &[] };
            let rows = rows[rows.partition_point(|row| Some(row.from) < id)..].iter();
            rows.take_while(move |row| Some(row.from) == id).map(move |row| Unresolved { graph, tables, row })
        };
        uses(&graph.base, former).chain(uses(&graph.top, Some(self.index)))
    }

    /// The node's id in the base, if what leaves it there still counts.
    #[inline]
    fn former_if_fresh(self) -> Option<NodeId> {
        let splice = &self.graph.splice;
        splice.former(self.index).filter(|&former| splice.moved_if_fresh(former).is_some())
    }
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    graph: &'a Graph,
    tables: &'a Tables,
    row: &'a EdgeRow,
}

impl<'a> Edge<'a> {
    #[inline]
    pub fn kind(self) -> EdgeKind {
        EdgeKind::from_repr(self.row.kind).expect("written from the enum")
    }

    #[inline]
    pub fn from(self) -> Node<'a> {
        node_of(self.graph, self.tables, self.row.from)
    }

    #[inline]
    pub fn to(self) -> Node<'a> {
        node_of(self.graph, self.tables, self.row.to)
    }

    /// In the file of [`Self::from`].
    pub fn position(self) -> Option<Position> {
        (self.row.position.line > 0).then_some(self.row.position)
    }

    pub fn evidence(self) -> Evidence {
        self.row.evidence.into()
    }

    pub fn metadata(self) -> Metadata {
        metadata(self.metadata_text())
    }

    /// A JSON object, or empty.
    pub fn metadata_text(self) -> &'a str {
        rare_text(self.tables, self.row.metadata)
    }
}

/// Uses of one name, in one node, whose target is not known.
#[derive(Clone, Copy)]
pub struct Unresolved<'a> {
    graph: &'a Graph,
    tables: &'a Tables,
    row: &'a UnresolvedRow,
}

impl<'a> Unresolved<'a> {
    pub(super) fn all(graph: &'a Graph) -> impl Iterator<Item = Self> + Clone {
        let uses = move |tables: &'a Tables| tables.unresolved.iter().map(move |row| Self { graph, tables, row });
        let in_base = uses(&graph.base).filter_map(|entry| Some((graph.splice.moved_if_fresh(entry.row.from)?, entry)));
        merge(in_base, uses(&graph.top).map(|entry| (entry.row.from, entry)))
    }

    pub fn from(self) -> Node<'a> {
        node_of(self.graph, self.tables, self.row.from)
    }

    #[inline]
    pub fn name(self) -> &'a str {
        self.tables.text(self.row.name)
    }

    pub fn reason(self) -> &'a str {
        self.tables.text(self.row.reason)
    }

    pub fn count(self) -> u32 {
        self.row.count
    }

    pub fn candidates(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        self.row.candidates.of(&self.tables.candidates).iter().map(move |&id| node_of(self.graph, self.tables, id))
    }
}

#[inline]
fn is_base(graph: &Graph, tables: &Tables) -> bool {
    std::ptr::eq(tables, &graph.base)
}

/// The node that a row of `tables` means.
#[inline]
fn node_of<'a>(graph: &'a Graph, tables: &Tables, id: NodeId) -> Node<'a> {
    graph.node(if is_base(graph, tables) { graph.splice.moved(id) } else { id })
}

/// Joins rows of the two layers, each sorted by a node. Of those with the same node, the base's come first.
#[inline]
fn merge<T: Clone>(
    base: impl Iterator<Item = (NodeId, T)> + Clone,
    top: impl Iterator<Item = (NodeId, T)> + Clone,
) -> impl Iterator<Item = T> + Clone {
    base.merge_by(top, |first, second| first.0 <= second.0).map(|(_, row)| row)
}

fn rare_text(tables: &Tables, index: u32) -> &str {
    tables.rare_texts.get(index as usize).map_or("", |&span| tables.text(span))
}

fn metadata(json: &str) -> Metadata {
    if json.is_empty() { Metadata::new() } else { serde_json::from_str(json).unwrap_or_default() }
}
