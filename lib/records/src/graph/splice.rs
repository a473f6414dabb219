//! How the top layer of a graph lies over its base. Start at [`Renumbering`].

use super::{FileId, NodeId, tables::NONE};

/// Marks a row of the top layer.
const IN_TOP: u32 = 1 << 31;
/// Marks a node whose edges and unresolved uses in the base no longer count. [`NONE`] has it too.
const IS_STALE: u32 = 1 << 31;

/// What has become of the files and nodes of a base. At first all are gone.
pub struct Renumbering {
    files: Vec<u32>,
    nodes: Vec<u32>,
}

impl Renumbering {
    pub fn new(files: usize, nodes: usize) -> Self {
        Self { files: vec![NONE; files], nodes: vec![NONE; nodes] }
    }

    pub fn move_file(&mut self, from: FileId, to: FileId) {
        self.files[from.index()] = to.0;
    }

    /// If the node `is_stale`, what leaves it in the base is dropped. What leads to it is kept.
    pub fn move_node(&mut self, from: NodeId, to: NodeId, is_stale: bool) {
        self.nodes[from.index()] = if is_stale { to.0 | IS_STALE } else { to.0 };
    }

    pub fn file(&self, former: FileId) -> Option<FileId> {
        Some(FileId(self.files[former.index()])).filter(|file| file.0 != NONE)
    }

    pub fn node(&self, former: NodeId) -> Option<NodeId> {
        let moved = self.nodes[former.index()];
        (moved != NONE).then_some(NodeId(moved & !IS_STALE))
    }
}

crate::tables! {
    /// Leads from an id to its row, and from an id in the base to the present one.
    pub(super) struct Splice {
        file_rows: u32,
        node_rows: u32,
        moved_files: u32,
        moved_nodes: u32,
        /// For each node of the top layer, the id that it has in the base, if any.
        former_nodes: u32,
    }
}

/// Where a file or node is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Base(usize),
    Top(usize),
}

impl Splice {
    /// `top_files` and `top_nodes` are the ids of the rows of the top layer. They hide the base's rows for those ids.
    pub fn new(moves: Renumbering, top_files: &[FileId], top_nodes: &[NodeId], counts: (usize, usize)) -> Self {
        let (file_rows, _) = rows(&moves.files, bytemuck::cast_slice(top_files), counts.0);
        let (node_rows, former_nodes) = rows(&moves.nodes, bytemuck::cast_slice(top_nodes), counts.1);
        Self {
            file_rows: file_rows.into(),
            node_rows: node_rows.into(),
            moved_files: moves.files.into(),
            moved_nodes: moves.nodes.into(),
            former_nodes: former_nodes.into(),
        }
    }

    #[inline]
    pub fn place_of_file(&self, file: FileId) -> Place {
        place(self.file_rows[file.index()])
    }

    #[inline]
    pub fn place_of_node(&self, node: NodeId) -> Place {
        place(self.node_rows[node.index()])
    }

    /// The present id of a node of the base that is not gone.
    #[inline]
    pub fn moved(&self, former: NodeId) -> NodeId {
        NodeId(self.moved_nodes[former.index()] & !IS_STALE)
    }

    /// The present id of a node of the base, if what leaves it there still counts.
    #[inline]
    pub fn moved_if_fresh(&self, former: NodeId) -> Option<NodeId> {
        let moved = self.moved_nodes[former.index()];
        (moved & IS_STALE == 0).then_some(NodeId(moved))
    }

    /// The id that a node has in the base.
    #[inline]
    pub fn former(&self, node: NodeId) -> Option<NodeId> {
        match self.place_of_node(node) {
            Place::Base(row) => Some(NodeId(row as u32)),
            Place::Top(row) => Some(NodeId(self.former_nodes[row])).filter(|former| former.0 != NONE),
        }
    }
}

#[inline]
pub(super) fn place(row: u32) -> Place {
    if row & IN_TOP == 0 { Place::Base(row as usize) } else { Place::Top((row & !IN_TOP) as usize) }
}

/// The row of each of `count` ids, and the former id of each row of the top layer.
fn rows(moved: &[u32], in_top: &[u32], count: usize) -> (Vec<u32>, Vec<u32>) {
    let mut rows = vec![NONE; count];
    for (former, &id) in moved.iter().enumerate() {
        if id != NONE {
            rows[(id & !IS_STALE) as usize] = former as u32;
        }
    }
    let mut former_ids = Vec::with_capacity(in_top.len());
    for (row, &id) in in_top.iter().enumerate() {
        former_ids.push(std::mem::replace(&mut rows[id as usize], row as u32 | IN_TOP));
    }
    (rows, former_ids)
}
