//! What history says of each file and word.

use forge_records::{
    graph::{File, FileId, Graph},
    paths,
};
use rustc_hash::FxHashMap;

use super::wording::Wording;
use crate::history::{Commit, History};

/// After this many commits, a change counts half as recent.
const HALF_LIFE: f32 = 200.0;

pub struct Past<'a> {
    history: &'a History,
    /// By file.
    activity: Vec<Activity>,
    all_changes: f32,
}

/// Sums over the commits that changed a file.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    changes: f32,
    pub recent_changes: f32,
    /// The mean of `recent_changes` over the file's directory.
    pub recent_changes_nearby: f32,
    /// The same over the files of its component and language.
    pub recent_changes_of_kind: f32,
    pub subject_length: f32,
}

impl<'a> Past<'a> {
    pub fn new(graph: &Graph, history: &'a History) -> Self {
        let mut activity = vec![Activity::default(); graph.files().len()];
        for commit in history.commits() {
            let recent = commit.weight * (-(commit.age as f32) / HALF_LIFE).exp2();
            for file in commit.files {
                let activity = &mut activity[file.index()];
                activity.changes += commit.weight;
                activity.recent_changes += recent;
                activity.subject_length += commit.weight * commit.terms.len() as f32;
            }
        }
        let (nearby, of_kind) = rayon::join(
            || group_means(graph, &activity, |file| paths::parent(file.path())),
            || group_means(graph, &activity, |file| (file.node().component_index(), file.adapter())),
        );
        activity.iter_mut().zip(nearby).for_each(|(activity, mean)| activity.recent_changes_nearby = mean);
        activity.iter_mut().zip(of_kind).for_each(|(activity, mean)| activity.recent_changes_of_kind = mean);
        Self { history, all_changes: activity.iter().map(|it| it.changes).sum(), activity }
    }

    pub fn of(&self, file: FileId) -> Activity {
        self.activity[file.index()]
    }

    pub fn commits(&self) -> impl Iterator<Item = Commit<'a>> {
        self.history.commits()
    }

    /// For each word, the commits whose subjects hold it.
    pub fn commits_by_word(&self, wording: &Wording) -> Vec<Vec<Commit<'a>>> {
        let mut commits = vec![Vec::new(); wording.0.len()];
        for commit in self.commits() {
            commit.terms.iter().filter_map(|&term| wording.index_of(term)).for_each(|word| commits[word].push(commit));
        }
        commits
    }

    /// How much more often than by chance the `commits` that have a word changed a file that holds it. A word such as
    /// "prevent" is in many subjects and few of their files. It is 1 for a word that history does not know.
    pub fn reliability(
        &self,
        commits: &[Commit],
        holders: impl Iterator<Item = usize>,
        holds: impl Fn(usize) -> bool,
    ) -> f32 {
        /// A word starts out as if this many commits had shown it to be of average use.
        const ASSUMED_COMMITS: f32 = 3.0;
        const LEAST: f32 = 0.05;
        let chance = holders.map(|file| self.activity[file].changes).sum::<f32>() / self.all_changes;
        if commits.is_empty() || chance > 1.0 - LEAST {
            return 1.0;
        }
        let held = |commit: &Commit| {
            commit.files.iter().filter(|file| holds(file.index())).count() as f32 / commit.files.len() as f32
        };
        let assumed = (1.0 + chance) / 2.0;
        let observed = (commits.iter().map(held).sum::<f32>() + ASSUMED_COMMITS * assumed)
            / (commits.len() as f32 + ASSUMED_COMMITS);
        ((observed - chance) / (assumed - chance)).max(LEAST)
    }
}

/// By file, the mean recent changes of the files that have its key.
fn group_means<'g, K: Eq + std::hash::Hash>(
    graph: &'g Graph,
    activity: &[Activity],
    key: impl Fn(File<'g>) -> K,
) -> Vec<f32> {
    let (mut groups, mut sums) = (FxHashMap::default(), Vec::new());
    let join = |(file, activity): (File<'g>, &Activity)| {
        let group = *groups.entry(key(file)).or_insert(sums.len());
        sums.resize(groups.len(), (0.0, 0.0));
        sums[group] = (sums[group].0 + activity.recent_changes, sums[group].1 + 1.0);
        group
    };
    let members: Vec<usize> = graph.files().zip(activity).map(join).collect();
    members.into_iter().map(|group| sums[group].0 / sums[group].1).collect()
}
