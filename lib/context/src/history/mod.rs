//! What Git remembers of the mapped files. Start at [`History::of`].
//!
//! Only the newest ancestors of `HEAD` are read. What each commit did is cached, so that when `HEAD` moves only the
//! new commits are compared, and the result is the same as without the cache.

pub mod git;
mod log;

use std::ops::Range;

use forge_records::graph::{FileId, Graph};
use forge_store::{Freshness, Map};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::{git::Git, log::Log};

/// Recent commits in terms of today's files. Without a repository it is empty, and says so.
pub struct History {
    pub summary: HistorySummary,
    /// Newest first.
    commits: Vec<Entry>,
    terms: Vec<u32>,
    files: Vec<FileId>,
}

/// Which history a ranking used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HistorySummary {
    pub status: HistoryStatus,
    /// The commit that `HEAD` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// How many commits were read.
    pub commits: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HistoryStatus {
    Read,
    /// A shallow or partial clone lacks some of the commits that would be read.
    Partial,
    /// There is no repository, or no commit.
    Absent,
    /// It was not asked for, or the tree was not to be looked at.
    Off,
}

struct Entry {
    age: usize,
    weight: f32,
    terms: Range<usize>,
    files: Range<usize>,
}

/// A commit that changed a few files, some of which still exist.
#[derive(Clone, Copy)]
pub(crate) struct Commit<'a> {
    /// How many commits came after it.
    pub age: usize,
    /// The more files a commit changed, the less it says of each.
    pub weight: f32,
    /// The sorted terms of its subject.
    pub terms: &'a [u32],
    pub files: &'a [FileId],
}

impl History {
    /// Never fails: what cannot be read is left out.
    pub fn of(map: &Map) -> Self {
        if map.freshness == Freshness::Unverified {
            return Self::off();
        }
        let log = Git::open(&map.root).and_then(|git| Log::current(&git, map));
        log.map_or_else(|| Self::empty(HistoryStatus::Absent), |log| Self::from_log(&map.graph, &log))
    }

    pub fn off() -> Self {
        Self::empty(HistoryStatus::Off)
    }

    pub(crate) fn commits(&self) -> impl ExactSizeIterator<Item = Commit<'_>> {
        self.commits.iter().map(|entry| Commit {
            age: entry.age,
            weight: entry.weight,
            terms: &self.terms[entry.terms.clone()],
            files: &self.files[entry.files.clone()],
        })
    }

    fn empty(status: HistoryStatus) -> Self {
        let (commits, terms, files) = Default::default();
        Self { summary: HistorySummary { status, head: None, commits: 0 }, commits, terms, files }
    }

    fn from_log(graph: &Graph, log: &Log) -> Self {
        let mut history = Self::empty(if log.is_partial { HistoryStatus::Partial } else { HistoryStatus::Read });
        history.summary.head = Some(log.head.clone());
        history.summary.commits = log.commits.len();
        let mapped: FxHashMap<&str, FileId> = graph.files().map(|file| (file.path(), file.id)).collect();
        // What each path has become. Going back in time, a rename hands the file to its older path.
        let mut today: Vec<Option<FileId>> = log.paths.iter().map(|path| mapped.get(&**path).copied()).collect();
        for (age, commit) in log.commits.iter().enumerate() {
            let (first_term, first_file) = (history.terms.len(), history.files.len());
            history.files.extend(commit.changed.iter().filter_map(|&path| today[path as usize]));
            if history.files.len() > first_file {
                history.terms.extend(&commit.terms);
                history.commits.push(Entry {
                    age,
                    weight: (commit.changed.len() as f32).sqrt().recip(),
                    terms: first_term..history.terms.len(),
                    files: first_file..history.files.len(),
                });
            }
            for &(old, new) in &commit.renamed {
                today[old as usize] = today[new as usize].or(today[old as usize]);
            }
        }
        history
    }
}
