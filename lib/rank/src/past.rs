//! What history says of each file, whatever the task.

use forge_records::graph::FileId;

use super::layout::{self, Layout};
use crate::history::{Commit, History};

/// After so many commits, a change counts half.
pub const HALF_LIVES: [f32; 3] = [25.0, 200.0, 1000.0];
/// Indexes into those.
pub const RECENT: usize = 1;
pub const LASTING: usize = 2;

pub struct Past<'a> {
    pub history: &'a History,
    /// By file.
    files: Vec<Activity>,
    /// By group, the sums over its files.
    groups: Vec<Activity>,
    pub all_changes: f32,
    mean_subject_length: f32,
}

/// Sums over the commits that changed a file, each by its weight.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub changes: f32,
    /// By half-life.
    pub decayed: [f32; 3],
    pub commits: f32,
    /// The ages of the newest commit and of the oldest.
    pub ages: Option<[u32; 2]>,
    subject_length: f32,
}

impl<'a> Past<'a> {
    pub fn new(layout: &Layout, history: &'a History) -> Self {
        let mut files = vec![Activity::default(); layout.files().len()];
        for commit in history.commits() {
            let change = Activity::of(commit);
            for file in commit.files.iter() {
                files[file.index()].add(&change);
            }
        }
        let mut groups = vec![Activity::default(); layout.group_count()];
        for (activity, file) in files.iter().zip(layout.files()).filter(|(activity, _)| activity.ages.is_some()) {
            for &group in file.groups.iter() {
                groups[group as usize].add(activity);
            }
        }
        let all_changes = files.iter().map(|file| file.changes).sum();
        let mean_subject_length = layout::mean_length(files.iter().map(|file| file.subject_length));
        Self { history, files, groups, all_changes, mean_subject_length }
    }

    pub fn of(&self, file: FileId) -> &Activity {
        &self.files[file.index()]
    }

    pub fn of_group(&self, group: u32) -> &Activity {
        &self.groups[group as usize]
    }

    /// What one occurrence in the subjects of a file's commits counts for.
    pub fn subject_scale(&self, file: FileId) -> f32 {
        layout::scale(self.of(file).subject_length / self.mean_subject_length, 0.5)
    }
}

impl Activity {
    fn of(commit: Commit) -> Self {
        Self {
            changes: commit.weight,
            decayed: HALF_LIVES.map(|half_life| commit.weight * decay(commit, half_life)),
            commits: 1.0,
            ages: Some([commit.age; 2]),
            subject_length: commit.weight * commit.terms.len() as f32,
        }
    }

    fn add(&mut self, other: &Self) {
        self.changes += other.changes;
        self.decayed = std::array::from_fn(|at| self.decayed[at] + other.decayed[at]);
        self.commits += other.commits;
        self.subject_length += other.subject_length;
        self.ages = self.ages.into_iter().chain(other.ages).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    }
}

pub fn decay(commit: Commit, half_life: f32) -> f32 {
    (-(commit.age as f32) / half_life).exp2()
}
