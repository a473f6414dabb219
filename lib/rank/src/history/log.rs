//! The cached form of history: for each commit its subject's terms and the paths that it changed, as flat tables that
//! are read in place.

use std::{hash::BuildHasher, io, ops::Range, path::Path};

use bytemuck::{Pod, Zeroable, cast_slice};
use forge_git::{Changes, Git};
use forge_parse::words;
use forge_records::graph::Table;
use forge_store::{Map, Observer, sealed};
use gix::ObjectId;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

/// Older commits say little more, and would delay the first answer.
const MOST_COMMITS: usize = 5000;
/// A commit that changes more files is a sweep, whose subject says nothing of any one of them.
const MOST_FILES: usize = 30;

/// The hash of a path. Paths are only ever compared, and their text would be most of the log.
pub type PathKey = u64;

/// The start of a commit's id: all of a SHA-1, and as much of a SHA-256.
type CommitKey = [u8; 20];

#[derive(Default)]
pub struct Log {
    pub head: Head,
    /// Newest first.
    rows: Table<Row>,
    pub terms: Table<u32>,
    changed: Table<PathKey>,
    renamed: Table<[PathKey; 2]>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    pub id: String,
    /// Deepening a clone changes these, and leaves `id` as it is.
    shallow_ends: Vec<String>,
    pub is_partial: bool,
}

/// A commit, with the start and end of its run in each other table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    id: CommitKey,
    terms: [u32; 2],
    changed: [u32; 2],
    renamed: [u32; 2],
}

pub struct LoggedCommit<'a> {
    id: CommitKey,
    /// A run of [`Log::terms`].
    pub terms: Range<u32>,
    pub changed: &'a [PathKey],
    /// The old path and the new.
    pub renamed: &'a [[PathKey; 2]],
}

impl Log {
    /// The log of `HEAD` for the repository in a directory, from the cache as far as that goes. `None` before the first commit.
    pub fn current(map: &Map, repository: &str, observer: &dyn Observer) -> Option<Self> {
        let git = &Git::open(&map.root.join(repository))?;
        if git.has_reftable() {
            observer
                .warn("Git's references are in the reftable format, which forge cannot read, so no history is used");
            return None;
        }
        let head = git.head()?;
        let shallow_ends: Vec<String> = git.shallow_ends().iter().map(ObjectId::to_string).collect();
        let path = map.cache_directory_of(repository).map(|directory| directory.join("history"));
        let version = env!("FORGE_FINGERPRINT").to_owned();
        let saved = path.as_deref().and_then(|path| Self::read(path, &version, observer)).unwrap_or_default();
        if saved.head.id == head && saved.head.shallow_ends == shallow_ends {
            return Some(saved);
        }
        let log = saved.extended(git, head, shallow_ends);
        if let Some(path) = path.filter(|_| !map.is_cache_read_only) {
            // The store has already warned of a cache that cannot be written.
            _ = log.write(&path, &version);
        }
        Some(log)
    }

    pub fn commits(&self) -> impl ExactSizeIterator<Item = LoggedCommit<'_>> {
        let (changed, renamed) = (&*self.changed, &*self.renamed);
        let range = |[start, end]: [u32; 2]| start..end;
        self.rows.iter().map(move |row| LoggedCommit {
            id: row.id,
            terms: range(row.terms),
            changed: run(changed, &range(row.changed)),
            renamed: run(renamed, &range(row.renamed)),
        })
    }

    fn read(path: &Path, version: &str, observer: &dyn Observer) -> Option<Self> {
        let sections = sealed::read(path, version);
        if sections == Err(sealed::Fault::Damaged) {
            observer.warn("this tree's cached history is damaged, so it is read again");
        }
        let [head, rows, terms, changed, renamed] = sections.ok()?.try_into().ok()?;
        Some(Self {
            head: postcard::from_bytes(&head).ok()?,
            rows: Table::from_bytes(rows)?,
            terms: Table::from_bytes(terms)?,
            changed: Table::from_bytes(changed)?,
            renamed: Table::from_bytes(renamed)?,
        })
    }

    fn write(&self, path: &Path, version: &str) -> io::Result<()> {
        let Self { head, rows, terms, changed, renamed } = self;
        let head = postcard::to_stdvec(head).map_err(io::Error::other)?;
        let sections = [&head[..], cast_slice(rows), cast_slice(terms), cast_slice(changed), cast_slice(renamed)];
        sealed::write(path, version, &sections)
    }

    fn extended(&self, git: &Git, head: ObjectId, shallow_ends: Vec<String>) -> Self {
        let known: FxHashMap<CommitKey, LoggedCommit> = self.commits().map(|commit| (commit.id, commit)).collect();
        let ids: Vec<ObjectId> = git.ancestors(head).take(MOST_COMMITS).collect();
        let unknown: Vec<ObjectId> = ids.iter().filter(|id| !known.contains_key(&commit_key(id))).copied().collect();
        let mut read = git.changes(&unknown).into_iter();

        let mut tables = Tables::default();
        for id in &ids {
            if let Some(commit) = known.get(&commit_key(id)) {
                tables.add(id, run(&self.terms, &commit.terms), commit.changed, commit.renamed);
            } else if let Some(changes) = read.next().flatten() {
                tables.add_changes(id, &changes);
            }
        }
        let is_partial = tables.rows.len() < ids.len() || (!shallow_ends.is_empty() && ids.len() < MOST_COMMITS);
        Self {
            head: Head { id: head.to_string(), shallow_ends, is_partial },
            rows: tables.rows.into(),
            terms: tables.terms.into(),
            changed: tables.changed.into(),
            renamed: tables.renamed.into(),
        }
    }
}

/// A log that is being written.
#[derive(Default)]
struct Tables {
    rows: Vec<Row>,
    terms: Vec<u32>,
    changed: Vec<PathKey>,
    renamed: Vec<[PathKey; 2]>,
}

impl Tables {
    fn add_changes(&mut self, id: &ObjectId, changes: &Changes) {
        let is_sweep = changes.modified.len() + changes.added.len() > MOST_FILES;
        let changed = changes.modified.iter().chain(&changes.added).filter(|_| !is_sweep);
        let changed: Vec<_> = changed.map(|path| path_key(path)).collect();
        let renamed: Vec<_> = changes.renamed.iter().map(|(old, new)| [path_key(old), path_key(new)]).collect();
        let terms: Vec<_> = words::text_terms(&changes.subject).iter().map(|term| term.0).collect();
        self.add(id, &terms, &changed, &renamed);
    }

    fn add(&mut self, id: &ObjectId, terms: &[u32], changed: &[PathKey], renamed: &[[PathKey; 2]]) {
        fn append<T: Copy>(table: &mut Vec<T>, rows: &[T]) -> [u32; 2] {
            table.extend_from_slice(rows);
            [(table.len() - rows.len()) as u32, table.len() as u32]
        }
        self.rows.push(Row {
            id: commit_key(id),
            terms: append(&mut self.terms, terms),
            changed: append(&mut self.changed, changed),
            renamed: append(&mut self.renamed, renamed),
        });
    }
}

fn commit_key(id: &ObjectId) -> CommitKey {
    id.as_bytes().first_chunk().copied().unwrap_or_default()
}

pub fn path_key(path: &str) -> PathKey {
    FxBuildHasher.hash_one(path)
}

pub fn run<'a, T>(table: &'a [T], range: &Range<u32>) -> &'a [T] {
    &table[range.start as usize..range.end as usize]
}
