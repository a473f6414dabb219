//! What history says of each file: how much it changes, why it changed, and what changed with it.

use forge_records::graph::FileId;

use super::{
    text::{length_norm, rarity, saturated},
    wording::Wording,
};
use crate::history::History;

/// After this many commits, a change counts half as recent.
const HALF_LIFE: f32 = 200.0;
const SUBJECT_SATURATION: f32 = 1.5;

pub struct Past<'a> {
    history: &'a History,
    /// By file.
    pub activity: Vec<Activity>,
    mean_subject_length: f32,
}

/// Sums over the commits that changed a file.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub changes: f32,
    pub recent_changes: f32,
    subject_length: f32,
}

impl<'a> Past<'a> {
    pub fn new(history: &'a History, files: usize) -> Self {
        let mut activity = vec![Activity::default(); files];
        for commit in history.commits() {
            let recent = commit.weight * (-(commit.age as f32) / HALF_LIFE).exp2();
            for file in commit.files {
                let activity = &mut activity[file.index()];
                activity.changes += commit.weight;
                activity.recent_changes += recent;
                activity.subject_length += commit.weight * commit.terms.len() as f32;
            }
        }
        let lengths = || activity.iter().map(|it| it.subject_length).filter(|&length| length > 0.0);
        let mean_subject_length = lengths().sum::<f32>() / lengths().count().max(1) as f32;
        Self { history, activity, mean_subject_length }
    }

    /// By file: BM25 over the subjects of its commits, and whether one of them holds a word that is not weak.
    pub fn subject_scores(&self, wording: &Wording) -> Vec<(f32, bool)> {
        let mut commits_by_word = vec![Vec::new(); wording.0.len()];
        for commit in self.history.commits() {
            let words = commit.terms.iter().filter_map(|&term| wording.index_of(term));
            words.for_each(|word| commits_by_word[word].push(commit));
        }
        let files = self.activity.len();
        let (mut scores, mut counts, mut holders) = (vec![(0.0, false); files], vec![0.0; files], Vec::new());
        for (word, commits) in wording.0.iter().zip(commits_by_word) {
            for commit in commits {
                for file in commit.files.iter().map(|file| file.index()) {
                    holders.extend((counts[file] == 0.0).then_some(file));
                    counts[file] += commit.weight;
                }
            }
            let worth = word.weight * rarity(files, holders.len());
            for file in holders.drain(..) {
                let length = length_norm(self.activity[file].subject_length, self.mean_subject_length);
                scores[file].0 += worth * saturated(std::mem::take(&mut counts[file]) / length, SUBJECT_SATURATION);
                scores[file].1 |= !word.is_weak;
            }
        }
        scores
    }

    /// By file: the share of each leader's commits that changed it too, weighed by the leader's strength.
    pub fn changed_with(&self, leaders: &[(FileId, f32)]) -> Vec<f32> {
        let (mut pulls, mut shares) = (vec![0.0; self.activity.len()], vec![0.0; self.activity.len()]);
        for &(leader, strength) in leaders {
            pulls[leader.index()] = strength / (self.activity[leader.index()].changes + 1.0);
        }
        for commit in self.history.commits() {
            let pull: f32 = commit.files.iter().map(|file| pulls[file.index()]).sum();
            for file in commit.files.iter().filter(|_| pull > 0.0) {
                shares[file.index()] += commit.weight * (pull - pulls[file.index()]);
            }
        }
        shares
    }
}
