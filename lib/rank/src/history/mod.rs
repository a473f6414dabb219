//! What Git remembers of the mapped files. Start at [`History::of`].
//!
//! Only the newest ancestors of `HEAD` are read. What each commit did is cached, so that when `HEAD` moves only the
//! new commits are compared, and the result is the same as without the cache.

mod log;

use std::ops::Range;

use forge_records::{
    graph::{File, FileId},
    paths,
};
use forge_store::{Freshness, Map, Observer};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::log::{Log, PathKey};

/// Recent commits in terms of today's files. Without a repository it is empty, and says so.
pub struct History {
    pub summary: HistorySummary,
    /// One for each repository that has a commit.
    logs: Vec<Log>,
    /// Newest first.
    commits: Vec<Entry>,
    files: Vec<FileId>,
}

/// Which history a ranking used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HistorySummary {
    pub status: HistoryStatus,
    /// The commit that `HEAD` named, unless there are several repositories.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// How many commits were read.
    pub commits: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HistoryStatus {
    Read,
    /// A shallow or partial clone lacks some of the commits that would be read, or one repository of several has none.
    Partial,
    /// There is no repository, or no commit.
    Absent,
    /// It was not asked for, or the tree was not to be looked at.
    Off,
}

struct Entry {
    /// Its place in [`History::logs`].
    log: u32,
    age: u32,
    weight: f32,
    terms: Range<u32>,
    files: Range<u32>,
}

/// A commit that changed a few files, some of which still exist.
#[derive(Clone, Copy)]
pub(crate) struct Commit<'a> {
    /// How many commits came after it in its repository.
    pub age: u32,
    /// The more files a commit changed, the less it says of each.
    pub weight: f32,
    /// The sorted terms of its subject.
    pub terms: &'a [u32],
    pub files: &'a [FileId],
}

impl History {
    /// Never fails: what cannot be read is left out.
    pub fn of(map: &Map, observer: &dyn Observer) -> Self {
        if map.freshness == Freshness::Unverified {
            return Self::off();
        }
        let origin = &map.graph.header().origin;
        let (mut history, mut is_partial) = (Self::empty(HistoryStatus::Absent), false);
        for repository in origin.repository_directories() {
            let files = || {
                let own = |file: File| Some((log::path_key(paths::within(repository, file.path())?), file.id));
                map.graph.files_below(repository).filter_map(own).collect()
            };
            let (log, files) = rayon::join(|| Log::current(map, repository, observer), files);
            is_partial |= log.as_ref().is_none_or(|log| log.head.is_partial);
            if let Some(log) = log {
                history.add(log, files);
            }
        }
        history.commits.sort_by_key(|entry| entry.age);
        if let Some(first) = history.logs.first() {
            history.summary.status = if is_partial { HistoryStatus::Partial } else { HistoryStatus::Read };
            history.summary.head = (!origin.is_system()).then(|| first.head.id.clone());
        }
        history
    }

    pub fn off() -> Self {
        Self::empty(HistoryStatus::Off)
    }

    pub(crate) fn commits(&self) -> impl ExactSizeIterator<Item = Commit<'_>> {
        self.commits.iter().map(|entry| Commit {
            age: entry.age,
            weight: entry.weight,
            terms: log::run(&self.logs[entry.log as usize].terms, &entry.terms),
            files: log::run(&self.files, &entry.files),
        })
    }

    fn empty(status: HistoryStatus) -> Self {
        let (logs, commits, files) = Default::default();
        Self { summary: HistorySummary { status, head: None, commits: 0 }, logs, commits, files }
    }

    /// `today` starts as the mapped files by their paths. Going back in time, a rename hands a file to its older path.
    fn add(&mut self, log: Log, mut today: FxHashMap<PathKey, FileId>) {
        self.commits.reserve(log.commits().len());
        for (commit, age) in log.commits().zip(0..) {
            let first = self.files.len() as u32;
            self.files.extend(commit.changed.iter().filter_map(|path| today.get(path)));
            let (weight, files) = ((commit.changed.len() as f32).sqrt().recip(), first..self.files.len() as u32);
            if !files.is_empty() {
                self.commits.push(Entry { log: self.logs.len() as u32, age, weight, terms: commit.terms, files });
            }
            for [old, new] in commit.renamed {
                today.extend(today.get(new).map(|&file| (*old, file)));
            }
        }
        self.summary.commits += log.commits().len();
        self.logs.push(log);
    }
}
