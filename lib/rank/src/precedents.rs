//! What the past commits that are worded like a task changed: which files, and which groups of files.

use super::{
    layout::Layout,
    past::{self, HALF_LIVES, Past, RECENT},
    wording::Wording,
};

/// How the subjects of one file's commits resemble the task.
#[derive(Clone, Copy, Default)]
pub struct Resemblance {
    /// The highest share of the task in one subject, less for a commit of many files.
    pub best: f32,
    /// The part of all votes that the file has. A commit has far more votes the closer its subject is.
    pub votes: f32,
    pub recent_votes: f32,
}

pub struct Precedents {
    /// By file.
    pub files: Vec<Resemblance>,
    /// By group, the part of all votes.
    pub group_votes: Vec<f32>,
    /// How close the closest subject is.
    pub closest: f32,
}

impl Precedents {
    /// `worth` is by word.
    pub fn new(layout: &Layout, past: &Past, wording: &Wording, worth: &[f32]) -> Self {
        /// Kept back, so that a few distant subjects do not look like a consensus.
        const UNCAST_VOTES: f32 = 0.02;
        const USUAL_TERMS: f32 = 8.0;
        let mut files = vec![Resemblance::default(); layout.files().len()];
        let (mut all, mut all_recent, mut closest) = (UNCAST_VOTES, UNCAST_VOTES / 4.0, 0.0_f32);
        let whole_worth: f32 = worth.iter().sum();
        for commit in past.history.commits() {
            let held: f32 = commit.terms.iter().filter_map(|&term| Some(worth[wording.index_of(term)?])).sum();
            if held > 0.0 {
                let share = held / whole_worth;
                let closeness = share * (2.0 * USUAL_TERMS / (USUAL_TERMS + commit.terms.len() as f32)).sqrt();
                let votes = closeness.powi(4) * commit.weight;
                let recent = votes * past::decay(commit, HALF_LIVES[RECENT]);
                for file in commit.files {
                    let file = &mut files[file.index()];
                    file.best = file.best.max(share * commit.weight);
                    file.votes += votes;
                    file.recent_votes += recent;
                }
                (all, all_recent) = (all + votes / commit.weight, all_recent + recent / commit.weight);
                closest = closest.max(closeness);
            }
        }
        let mut group_votes = vec![0.0; layout.group_count()];
        for (file, layout) in files.iter_mut().zip(layout.files()).filter(|(file, _)| file.best > 0.0) {
            (file.votes, file.recent_votes) = (file.votes / all, file.recent_votes / all_recent);
            for &group in layout.groups.iter() {
                group_votes[group as usize] += file.votes;
            }
        }
        Self { files, group_votes, closest }
    }
}
