//! What Git remembers of the mapped files. Start at [`History::of`].
//!
//! Only the newest ancestors of `HEAD` are read. What each commit did is cached, so that when `HEAD` moves only the
//! new commits are compared, and the result is the same as without the cache.

mod log;

use std::ops::Range;

use forge_git::Git;
use forge_records::graph::FileId;
use forge_store::{Freshness, Map, Observer};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::log::{Log, PathKey};

/// Recent commits in terms of today's files. Without a repository it is empty, and says so.
pub struct History {
    pub summary: HistorySummary,
    log: Log,
    /// Newest first.
    commits: Vec<Entry>,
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
    age: u32,
    weight: f32,
    terms: Range<u32>,
    files: Range<u32>,
}

/// A commit that changed a few files, some of which still exist.
#[derive(Clone, Copy)]
pub(crate) struct Commit<'a> {
    /// How many commits came after it.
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
        let files = || map.graph.files().map(|file| (log::path_key(file.path()), file.id)).collect();
        let (log, files) = rayon::join(|| Log::current(&Git::open(&map.root)?, map, observer), files);
        log.map_or_else(|| Self::empty(HistoryStatus::Absent), |log| Self::from_log(log, files))
    }

    pub fn off() -> Self {
        Self::empty(HistoryStatus::Off)
    }

    pub(crate) fn commits(&self) -> impl ExactSizeIterator<Item = Commit<'_>> {
        let terms = &*self.log.terms;
        self.commits.iter().map(|entry| Commit {
            age: entry.age,
            weight: entry.weight,
            terms: log::run(terms, &entry.terms),
            files: log::run(&self.files, &entry.files),
        })
    }

    fn empty(status: HistoryStatus) -> Self {
        let (log, commits, files) = Default::default();
        Self { summary: HistorySummary { status, head: None, commits: 0 }, log, commits, files }
    }

    /// `today` starts as the mapped files by their paths. Going back in time, a rename hands a file to its older path.
    fn from_log(log: Log, mut today: FxHashMap<PathKey, FileId>) -> Self {
        let (mut commits, mut files) = (Vec::with_capacity(log.commits().len()), Vec::new());
        for (commit, age) in log.commits().zip(0..) {
            let first = files.len() as u32;
            files.extend(commit.changed.iter().filter_map(|path| today.get(path)));
            let (weight, files) = ((commit.changed.len() as f32).sqrt().recip(), first..files.len() as u32);
            if !files.is_empty() {
                commits.push(Entry { age, weight, terms: commit.terms, files });
            }
            for [old, new] in commit.renamed {
                today.extend(today.get(new).map(|&file| (*old, file)));
            }
        }
        let status = if log.head.is_partial { HistoryStatus::Partial } else { HistoryStatus::Read };
        let summary = HistorySummary { status, head: Some(log.head.id.clone()), commits: log.commits().len() };
        Self { summary, log, commits, files }
    }
}
