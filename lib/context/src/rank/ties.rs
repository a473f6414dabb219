//! How strongly the map's edges tie each file to the leading ones.

use forge_records::graph::{Edge, EdgeKind, File, FileId, Node};
use rustc_hash::{FxHashMap, FxHashSet};

/// Bounds the work around a file that everything uses. Such a file passes on next to nothing anyway.
const MOST_EDGES: usize = 2000;

/// Each leader passes its likelihood on to the files that it uses or that use it: the more there are, the less to each.
pub fn to_leaders(leaders: &[(File, f32)]) -> FxHashMap<FileId, f32> {
    let mut ties = FxHashMap::default();
    for &(leader, likelihood) in leaders {
        let neighbours = neighbours(leader);
        let share = likelihood / (neighbours.len() as f32 + 1.0).sqrt();
        neighbours.into_iter().for_each(|file| *ties.entry(file).or_default() += share);
    }
    ties
}

fn neighbours(file: File) -> FxHashSet<FileId> {
    let is_use = |edge: &Edge| {
        use EdgeKind::{Contains, TestExercises, TestFileDependsOn, TestReferences};
        !matches!(edge.kind(), Contains | TestExercises | TestReferences | TestFileDependsOn)
    };
    let used = file.nodes().flat_map(Node::outgoing).filter(is_use).map(Edge::to).take(MOST_EDGES);
    let users = file.nodes().flat_map(Node::incoming).filter(is_use).map(Edge::from).take(MOST_EDGES);
    used.chain(users).filter_map(|node| Some(node.file()?.id)).filter(|&other| other != file.id).collect()
}
