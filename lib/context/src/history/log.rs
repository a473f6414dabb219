//! The cached form of history: for each commit its subject's terms and the paths that it changed.

use forge_parse::words;
use forge_store::{Map, sealed};
use gix::ObjectId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::git::{Changes, Git};

/// Older commits say little more, and would delay the first answer.
const MOST_COMMITS: usize = 2500;
/// A commit that changes more files is a sweep, whose subject says nothing of any one of them.
const MOST_FILES: usize = 30;

#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    pub head: String,
    /// Deepening a clone changes these, and leaves `head` as it is.
    shallow_ends: Vec<String>,
    pub is_partial: bool,
    pub paths: Vec<String>,
    /// Newest first.
    pub commits: Vec<LoggedCommit>,
}

/// Paths are indexes into [`Log::paths`].
#[derive(Serialize, Deserialize)]
pub struct LoggedCommit {
    id: Vec<u8>,
    pub terms: Vec<u32>,
    pub changed: Vec<u32>,
    pub renamed: Vec<(u32, u32)>,
}

impl Log {
    /// The log of `HEAD`, from the cache as far as that goes. `None` before the first commit.
    pub fn current(git: &Git, map: &Map) -> Option<Self> {
        let head = git.head()?;
        let shallow_ends: Vec<String> = git.shallow_ends().iter().map(ObjectId::to_string).collect();
        let path = map.cache_directory.as_ref().map(|directory| directory.join("history"));
        let version = forge_parse::version() + env!("FORGE_FINGERPRINT");
        let read = |path| postcard::from_bytes::<Self>(sealed::read(path, &version).ok()?.first()?).ok();
        let saved = path.as_deref().and_then(read).unwrap_or_default();
        if saved.head == head && saved.shallow_ends == shallow_ends {
            return Some(saved);
        }
        let log = saved.extended(git, head, shallow_ends);
        if let (Some(path), Ok(bytes)) = (path.filter(|_| !map.is_cache_read_only), postcard::to_stdvec(&log)) {
            // The store has already warned of a cache that cannot be written.
            _ = sealed::write(&path, &version, &[bytes]);
        }
        Some(log)
    }

    fn extended(&self, git: &Git, head: ObjectId, shallow_ends: Vec<String>) -> Self {
        let known: FxHashMap<&[u8], &LoggedCommit> = self.commits.iter().map(|commit| (&*commit.id, commit)).collect();
        let ids: Vec<ObjectId> = git.ancestors(head).take(MOST_COMMITS).collect();
        let unknown: Vec<ObjectId> = ids.iter().filter(|id| !known.contains_key(id.as_bytes())).copied().collect();
        let read = git.changes(&unknown);

        let (mut paths, mut commits, mut read) = (Paths::default(), Vec::new(), read.iter());
        for id in &ids {
            commits.extend(match known.get(id.as_bytes()) {
                Some(commit) => Some(commit.with_paths(|path| paths.index(&self.paths[path as usize]))),
                None => read.next().and_then(Option::as_ref).map(|changes| LoggedCommit::new(id, changes, &mut paths)),
            });
        }
        let is_partial = commits.len() < ids.len() || (!shallow_ends.is_empty() && ids.len() < MOST_COMMITS);
        Self { head: head.to_string(), shallow_ends, is_partial, paths: paths.list, commits }
    }
}

impl LoggedCommit {
    fn new<'a>(id: &ObjectId, changes: &'a Changes, paths: &mut Paths<'a>) -> Self {
        let is_sweep = changes.modified.len() + changes.added.len() > MOST_FILES;
        let changed = changes.modified.iter().chain(&changes.added).filter(|_| !is_sweep);
        Self {
            id: id.as_bytes().to_vec(),
            terms: words::text_terms(&changes.subject).iter().map(|term| term.0).collect(),
            changed: changed.map(|path| paths.index(path)).collect(),
            renamed: changes.renamed.iter().map(|(old, new)| (paths.index(old), paths.index(new))).collect(),
        }
    }

    fn with_paths(&self, mut moved: impl FnMut(u32) -> u32) -> Self {
        Self {
            id: self.id.clone(),
            terms: self.terms.clone(),
            changed: self.changed.iter().map(|&path| moved(path)).collect(),
            renamed: self.renamed.iter().map(|&(old, new)| (moved(old), moved(new))).collect(),
        }
    }
}

#[derive(Default)]
struct Paths<'a> {
    list: Vec<String>,
    indexes: FxHashMap<&'a str, u32>,
}

impl<'a> Paths<'a> {
    fn index(&mut self, path: &'a str) -> u32 {
        *self.indexes.entry(path).or_insert_with(|| {
            self.list.push(path.to_owned());
            self.list.len() as u32 - 1
        })
    }
}
