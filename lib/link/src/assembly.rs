//! Pours parts into the layers of a graph. Start at [`Assembly::new`].

use std::{borrow::Cow, collections::hash_map::Entry};

use forge_records::graph::{
    Builder, Diagnostic, Evidence, FileId, Graph, NewEdge, NewNode, NodeId, Notes, Renumbering, Tables, metadata_text,
};
use rustc_hash::FxHashMap;

use crate::{
    Fragment, Repository, UnresolvedUse,
    changes::State,
    declarations::{Ids, changed_components, containment},
    http::instances::Report,
    parts::{self, NodeRow, Part, Rows},
};

pub struct Assembly<'r, 'a> {
    repository: &'r Repository<'a>,
    ids: &'r Ids<'a>,
    /// The new base, when the whole repository is linked.
    base: Option<Builder>,
    top: Builder,
    moves: Renumbering,
    node_count: usize,
    /// Each linked node by its file and key, with how many asked for that key.
    linked: FxHashMap<(Option<FileId>, Cow<'r, str>), (NodeId, u32)>,
    pub diagnostics: Vec<Diagnostic>,
}

/// A part whose nodes have been added.
pub struct Placed<'r, 'a> {
    part: &'r Part<'a>,
    rows: Rows<'r>,
    pub node_ids: Vec<NodeId>,
}

impl<'r, 'a> Assembly<'r, 'a> {
    /// `files` holds the rows of the changed files. It becomes the base if there is none, and else the top layer.
    pub fn new(repository: &'r Repository<'a>, ids: &'r Ids<'a>, files: Builder) -> Self {
        let is_whole = repository.changes.base.tables.node_count() == 0;
        let (base, mut top) = if is_whole { (Some(files), Builder::default()) } else { (None, files) };
        for skipped in &repository.parsed.scan.skipped {
            top.skipped(skipped);
        }
        let (moves, node_count) = (renumber_files(repository), repository.node_count());
        Self { repository, ids, base, top, moves, node_count, linked: FxHashMap::default(), diagnostics: Vec::new() }
    }

    /// Adds the parts in their order. The edges that leave a node are those of its own file and then those of the other
    /// parts, whichever layer the former lie in.
    pub fn pour(&mut self, parts: impl Iterator<Item = &'r Part<'a>>) -> Vec<Placed<'r, 'a>> {
        let placed: Vec<Placed> = parts.map(|part| self.add_nodes(part)).collect();
        let layer = self.layer();
        layer.reserve(0, placed.iter().map(|placed| placed.part.own_edges.len()).sum());
        for Placed { part, node_ids, .. } in &placed {
            let moved = |node| Fragment::local_index(node).map_or(node, |index| node_ids[index]);
            for edge in &part.own_edges {
                let (kind, from, to, position, evidence) =
                    (edge.kind, edge.from, moved(edge.to), edge.position, edge.evidence);
                let metadata = &edge.metadata.as_deref().map(metadata_text).unwrap_or_default();
                layer.edge(NewEdge { kind, from, to, position, evidence, metadata });
            }
            part.own_unresolved.iter().for_each(|entry| add_unresolved(layer, entry, moved));
        }
        placed.iter().for_each(|placed| self.add_shared_rows(placed));
        placed
    }

    /// The layer for the edges of single files.
    pub fn layer(&mut self) -> &mut Builder {
        self.base.as_mut().unwrap_or(&mut self.top)
    }

    /// What a part says of HTTP, in the present ids.
    pub fn report(&self, placed: &Placed) -> Report {
        let mut report: Report = parts::decode(&placed.part.saved.traffic);
        report.renumber(|file| placed.file(&self.moves, file), |node| placed.node(&self.moves, node));
        report
    }

    pub fn finish(self, notes: Notes) -> Unsorted {
        let (counts, former) =
            ((self.repository.file_count(), self.node_count), self.repository.changes.base.tables.clone());
        Unsorted { base: self.base, former, top: self.top, moves: self.moves, counts, notes }
    }

    fn add_nodes(&mut self, part: &'r Part<'a>) -> Placed<'r, 'a> {
        let mut placed = Placed { part, rows: parts::decode(&part.saved.rows), node_ids: Vec::new() };
        for node in &placed.rows.nodes {
            let file = node.file.map(|file| placed.file(&self.moves, file));
            placed.node_ids.push(self.add_linked(node, file));
        }
        for (&former, &id) in part.saved.node_ids.iter().zip(&placed.node_ids) {
            self.moves.move_node(former, id, false);
        }
        placed
    }

    pub fn add_linked(&mut self, node: &NodeRow<'r>, file: Option<FileId>) -> NodeId {
        let mut key = self.ids.apart_from_paths(file.map(|file| self.repository.path(file)), node.key.clone());
        let vacancy = loop {
            match self.linked.entry((file, key.clone())) {
                Entry::Vacant(vacancy) => break vacancy,
                Entry::Occupied(taken) if file.is_none() => return taken.get().0,
                Entry::Occupied(mut taken) => {
                    taken.get_mut().1 += 1;
                    key = format!("{key}~{}", taken.get().1).into();
                }
            }
        };
        let id = NodeId(self.node_count as u32);
        self.node_count += 1;
        vacancy.insert((id, 1));
        let component = file.and_then(|file| self.repository.component_index(file));
        let new = NewNode::new(node.kind, &key, &node.name, node.evidence);
        self.top.node(id, &NewNode { file, component, location: node.location, metadata: &node.metadata, ..new });
        id
    }

    fn add_shared_rows(&mut self, placed: &Placed) {
        let (moves, top) = (&self.moves, &mut self.top);
        let moved = |node| placed.node(moves, node);
        // Only a node with a file is sure to be new, and so to need a container.
        for (node, &id) in placed.rows.nodes.iter().zip(&placed.node_ids) {
            if let Some(file) = node.file {
                top.edge(containment(moved(node.parent.unwrap_or(file.node())), id, Evidence::SYNTACTIC));
            }
        }
        for edge in &placed.rows.edges {
            let (from, to, metadata) = (moved(edge.from), moved(edge.to), &*edge.metadata);
            top.edge(NewEdge { kind: edge.kind, from, to, position: edge.position, evidence: edge.evidence, metadata });
        }
        placed.rows.unresolved.iter().for_each(|entry| add_unresolved(top, entry, moved));
        for (severity, code, file, message) in &placed.rows.diagnostics {
            let file = file.map(|file| self.repository.path(placed.file(moves, file)).to_owned());
            self.diagnostics.push(Diagnostic {
                code: (*code).to_owned(),
                severity: *severity,
                message: message.clone(),
                file,
            });
        }
    }
}

/// All rows of a graph. They need no facts any more, so those can be freed before the rows are sorted.
pub struct Unsorted {
    base: Option<Builder>,
    /// The base, if there is no new one.
    former: Tables,
    top: Builder,
    moves: Renumbering,
    /// Of files and of nodes.
    counts: (usize, usize),
    notes: Notes,
}

impl Unsorted {
    pub fn into_graph(self) -> Graph {
        let Self { base, former, top, moves, counts: counts @ (files, nodes), notes } = self;
        let Some(base) = base else { return top.into_graph(former, moves, counts, notes) };
        let mut unmoved = Renumbering::new(files, nodes);
        (0..files as u32).map(FileId).for_each(|file| unmoved.move_file(file, file));
        (0..nodes as u32).map(NodeId).for_each(|node| unmoved.move_node(node, node, false));
        top.into_graph(base.into_base(nodes), unmoved, counts, notes)
    }
}

impl Placed<'_, '_> {
    /// The present id of a file that the part names.
    fn file(&self, moves: &Renumbering, file: FileId) -> FileId {
        if self.part.is_from_base { moves.file(file).expect("a part that names a lost file is stale") } else { file }
    }

    /// The present id of a node that the part names.
    fn node(&self, moves: &Renumbering, node: NodeId) -> NodeId {
        match Fragment::local_index(node) {
            Some(index) => self.node_ids[index],
            None if self.part.is_from_base => moves.node(node).expect("a part that names a lost node is stale"),
            None => node,
        }
    }
}

fn add_unresolved(layer: &mut Builder, entry: &UnresolvedUse, moved: impl Fn(NodeId) -> NodeId) {
    let candidates: Vec<NodeId> = entry.candidates.iter().map(|&candidate| moved(candidate)).collect();
    layer.unresolved(moved(entry.from), &entry.name, entry.reason, entry.count, &candidates);
}

/// What has become of the files, components and declarations of the base. The declarations of a changed file are gone.
fn renumber_files(repository: &Repository) -> Renumbering {
    let changes = repository.changes;
    let (former_files, former_nodes) = (changes.present_ids.len(), changes.base.tables.node_count());
    let mut moves = Renumbering::new(former_files, former_nodes);
    if former_nodes == 0 {
        return moves;
    }
    let mut next = former_files as u32;
    for (index, is_changed) in changed_components(repository).into_iter().enumerate() {
        moves.move_node(NodeId(next), repository.component_node(index), is_changed);
        next += 1;
    }
    for (former, (_, _, declarations)) in (0..).map(FileId).zip(changes.base.tables.contents()) {
        if let Some(file) = changes.present_ids[former.index()] {
            let state = changes.states[file.index()];
            moves.move_file(former, file);
            moves.move_node(former.node(), file.node(), state != State::Fresh);
            if state != State::Changed {
                for (before, now) in (next..).zip(repository.declaration_nodes(file)) {
                    moves.move_node(NodeId(before), NodeId(now), state == State::Stale);
                }
            }
        }
        next += declarations as u32;
    }
    moves
}
