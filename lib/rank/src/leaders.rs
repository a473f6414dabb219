//! How files stand to the leading ones: a task that needs one file often needs those that go with it.

use forge_records::graph::{Edge, EdgeKind, File, FileId, Node};
use rustc_hash::FxHashMap;

use super::{
    layout::{Groups, Layout},
    past::{self, HALF_LIVES, LASTING, Past},
    term_set::TermSet,
};

/// Bounds the work around a file that everything uses. Such a file passes on next to nothing anyway.
const MOST_EDGES: usize = 2000;

pub struct Leaders<'a> {
    /// Each with its likelihood.
    files: Vec<(File<'a>, f32)>,
    by_edges: FxHashMap<FileId, Ties>,
    by_commits: FxHashMap<FileId, Ties>,
}

/// What the leaders pass on to one file. The more files a leader is tied to, the less each gets.
#[derive(Clone, Copy, Default)]
pub struct Ties {
    pub is_used: f32,
    pub uses: f32,
    /// One extends or implements the other.
    pub inherits: f32,
    /// One renders the other, or sends it requests.
    pub renders: f32,
    /// How often it changed when a leader did, and how often a leader changed when it did.
    pub follows: f32,
    pub is_followed: f32,
}

impl<'a> Leaders<'a> {
    pub fn new(files: Vec<(File<'a>, f32)>, past: &Past) -> Self {
        let (by_edges, by_commits) = rayon::join(|| by_edges(&files), || by_commits(&files, past));
        Self { files, by_edges, by_commits }
    }

    pub fn ties(&self, file: FileId) -> Ties {
        let [by_edges, by_commits] =
            [&self.by_edges, &self.by_commits].map(|it| it.get(&file).copied().unwrap_or_default());
        Ties { follows: by_commits.follows, is_followed: by_commits.is_followed, ..by_edges }
    }

    /// The likelihood of the other leaders that are in each of a file's groups.
    pub fn in_groups_of(&self, file: FileId, layout: &Layout) -> Groups<f32> {
        std::array::from_fn(|at| {
            let is_with_it = |other| other != file && layout.of(other).groups[at] == layout.of(file).groups[at];
            self.files
                .iter()
                .filter(|(leader, _)| is_with_it(leader.id))
                .fold(0.0, |sum, (_, likelihood)| sum + likelihood)
        })
    }
}

fn by_edges(leaders: &[(File, f32)]) -> FxHashMap<FileId, Ties> {
    use EdgeKind::{Extends, Implements, Overrides, Renders, Requests};
    type Rule = (fn(EdgeKind, bool) -> bool, fn(&mut Ties) -> &mut f32);
    const RULES: [Rule; 4] = [
        (|_, is_outgoing| is_outgoing, |ties| &mut ties.is_used),
        (|_, is_outgoing| !is_outgoing, |ties| &mut ties.uses),
        (|kind, _| matches!(kind, Extends | Implements | Overrides), |ties| &mut ties.inherits),
        (|kind, _| matches!(kind, Renders | Requests), |ties| &mut ties.renders),
    ];
    let mut ties = FxHashMap::default();
    for &(leader, likelihood) in leaders {
        let neighbours = neighbours(leader);
        for (applies, tie) in RULES {
            let tied = neighbours.iter().filter(|&&(_, kind, is_outgoing)| applies(kind, is_outgoing));
            let mut tied: Vec<FileId> = tied.map(|&(file, ..)| file).collect();
            tied.dedup();
            let share = likelihood / (tied.len() as f32 + 1.0).sqrt();
            for file in tied {
                *tie(ties.entry(file).or_default()) += share;
            }
        }
    }
    ties
}

fn by_commits(leaders: &[(File, f32)], past: &Past) -> FxHashMap<FileId, Ties> {
    /// One shared commit is no habit.
    const ASSUMED_CHANGES: f32 = 1.0;
    let mut ties = FxHashMap::<FileId, Ties>::default();
    let ids = TermSet::new(leaders.iter().map(|(leader, _)| leader.id.0));
    for commit in past.history.commits().filter(|commit| commit.files.len() > 1) {
        for &id in commit.files.iter().filter(|file| ids.index_of(file.0).is_some()) {
            let likelihood =
                leaders.iter().find(|(leader, _)| leader.id == id).map_or(0.0, |(_, likelihood)| *likelihood);
            let weight = likelihood * commit.weight * past::decay(commit, HALF_LIVES[LASTING]);
            let part_of = |file| weight / (past.of(file).decayed[LASTING] + ASSUMED_CHANGES);
            for &file in commit.files.iter().filter(|&&file| file != id) {
                let ties = ties.entry(file).or_default();
                ties.follows += part_of(id);
                ties.is_followed += part_of(file);
            }
        }
    }
    ties
}

/// Sorted: the other file of each edge, the edge's kind, and whether it leaves `file`.
fn neighbours(file: File) -> Vec<(FileId, EdgeKind, bool)> {
    let is_use = |edge: &Edge| {
        use EdgeKind::{Contains, TestExercises, TestFileDependsOn, TestReferences};
        !matches!(edge.kind(), Contains | TestExercises | TestReferences | TestFileDependsOn)
    };
    let used = file.nodes().flat_map(Node::outgoing).filter(is_use).map(|edge| (edge.to(), edge.kind(), true));
    let users = file.nodes().flat_map(Node::incoming).filter(is_use).map(|edge| (edge.from(), edge.kind(), false));
    let ends = used.take(MOST_EDGES).chain(users.take(MOST_EDGES));
    let ends = ends.filter_map(|(node, kind, is_outgoing)| Some((node.file()?.id, kind, is_outgoing)));
    let mut neighbours: Vec<_> = ends.filter(|end| end.0 != file.id).collect();
    neighbours.sort_unstable();
    neighbours.dedup();
    neighbours
}
