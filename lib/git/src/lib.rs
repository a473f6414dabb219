//! Reads commits and what they changed. No configuration outside the repository is read, no helper is run, and
//! nothing is fetched.

use std::path::{Path, PathBuf};

use forge_records::{Error, Result, paths};
use gix::{
    ObjectId, Repository,
    diff::tree::{Recorder, State, recorder::Change},
    index::entry::Flags,
    objs::TreeRefIter,
    revision::walk::Sorting,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The repository that holds a root, which may be one of its directories.
pub struct Git {
    pub repository: Repository,
    /// The way from the work tree to the root.
    pub prefix: PathBuf,
}

/// What one commit did below the root, against its first parent.
#[derive(Default)]
pub struct Changes {
    pub subject: String,
    pub added: Vec<String>,
    pub modified: Vec<String>,
    pub removed: Vec<String>,
    /// The old and the new path. Neither is in the other lists, unless the content changed too: then the new path
    /// counts as modified.
    pub renamed: Vec<(String, String)>,
}

impl Git {
    /// `None` outside a work tree.
    pub fn open(root: &Path) -> Option<Self> {
        let root = root.canonicalize().ok()?;
        // Git itself does not verify the checksum of the index that it reads, which takes longer than decoding it.
        let options = gix::open::Options::isolated().config_overrides(["index.skipHash=true"]);
        let repository = options.discover(&root).ok()?;
        let prefix = root.strip_prefix(repository.workdir()?.canonicalize().ok()?).ok()?.to_owned();
        Some(Self { repository, prefix })
    }

    /// Like [`Self::open`], for work that needs branches and commits. The error says why there are none.
    pub fn require(root: &Path) -> Result<Self> {
        let name = root.display();
        let git = Self::open(root)
            .ok_or_else(|| Error::input(format!("{name} is not in a Git work tree that can be read")))?;
        if git.has_reftable() {
            return Err(Error::input(format!(
                "{name} keeps its Git references in the reftable format, which forge cannot read \
                (`git refs migrate --ref-format=files` converts them)"
            )));
        }
        Ok(git)
    }

    pub fn has_reftable(&self) -> bool {
        self.repository.common_dir().join("reftable").is_dir()
    }

    /// The files and directories below the root that a sparse checkout lacks.
    pub fn left_out(&self) -> Vec<String> {
        // Git keeps this file after the checkout is made whole again, so it only tells when the index is worth reading.
        let may_be_sparse = self.repository.git_dir().join("info/sparse-checkout").exists();
        let Some(top) = self.repository.workdir().filter(|_| may_be_sparse) else { return Vec::new() };
        let Ok(index) = self.repository.index() else { return Vec::new() };
        let (prefix, mut missing) = (self.prefix.to_string_lossy(), Vec::new());
        for entry in index.entries().iter().filter(|entry| entry.flags.contains(Flags::SKIP_WORKTREE)) {
            let path = entry.path(&index).to_string();
            if let Some(own) = paths::within(&prefix, path.trim_end_matches('/'))
                && (entry.mode.is_sparse() || top.join(&path).symlink_metadata().is_err())
            {
                missing.push(own.to_owned());
            }
        }
        missing
    }

    pub fn head(&self) -> Option<ObjectId> {
        self.repository.head().ok()?.id().map(gix::Id::detach)
    }

    /// The commits at which a shallow clone ends. Their changes cannot be known.
    pub fn shallow_ends(&self) -> Vec<ObjectId> {
        self.repository.shallow_commits().ok().flatten().map_or_else(Vec::new, |ends| ends.iter().copied().collect())
    }

    /// `head` and its ancestors without the merges, newest first, as far as they can be read.
    pub fn ancestors(&self, head: ObjectId) -> impl Iterator<Item = ObjectId> {
        let walk = self.repository.rev_walk([head]).sorting(Sorting::ByCommitTime(Default::default())).all();
        walk.into_iter().flatten().map_while(Result::ok).filter(|info| info.parent_ids.len() < 2).map(|info| info.id)
    }

    pub fn commit_named(&self, revision: &str) -> Option<ObjectId> {
        Some(self.repository.rev_parse_single(revision).ok()?.object().ok()?.peel_to_commit().ok()?.id)
    }

    /// The first-parent line to `head` that `base` does not have, oldest first. `None` unless `head` has `base`.
    pub fn first_parents_after(&self, base: ObjectId, head: ObjectId) -> Option<Vec<ObjectId>> {
        let walk = |tip, hidden| self.repository.rev_walk([tip]).with_hidden([hidden]).first_parent_only().all().ok();
        let mut commits: Vec<ObjectId> = walk(head, base)?.map_while(Result::ok).map(|info| info.id).collect();
        commits.reverse();
        walk(base, head)?.next().is_none().then_some(commits)
    }

    /// Whether a commit has a path below the root.
    pub fn holds(&self, commit: ObjectId, path: &str) -> bool {
        let tree = self.repository.find_commit(commit).ok().and_then(|commit| commit.tree().ok());
        tree.is_some_and(|tree| matches!(tree.lookup_entry_by_path(self.prefix.join(path)), Ok(Some(_))))
    }

    /// The changes of each commit, read on every core. `None` for one whose parent or trees the clone lacks.
    pub fn changes(&self, commits: &[ObjectId]) -> Vec<Option<Changes>> {
        /// Neighbouring commits share trees, so each worker takes a run of them and keeps what it has unpacked.
        const RUN: usize = 128;
        const CACHE_BYTES: usize = 8 << 20;
        let (shared, prefix) = (self.repository.clone().into_sync(), &self.prefix);
        let worker = || {
            let mut repository = shared.to_thread_local();
            repository.object_cache_size(CACHE_BYTES);
            let objects = &mut repository.objects;
            objects.set_pack_cache(|| Box::new(gix::odb::pack::cache::lru::MemoryCappedHashmap::new(CACHE_BYTES)));
            objects.refresh_never();
            Self { repository, prefix: prefix.clone() }
        };
        let read = |git: &mut Self, run: &[ObjectId]| run.iter().map(|&id| git.changes_of(id)).collect::<Vec<_>>();
        commits.par_chunks(RUN).map_init(worker, read).flatten_iter().collect()
    }

    fn changes_of(&self, id: ObjectId) -> Option<Changes> {
        let commit = self.repository.find_commit(id).ok()?;
        let before = match commit.parent_ids().next() {
            Some(parent) => self.tree_at_root(&self.repository.find_commit(parent).ok()?)?,
            None => Vec::new(),
        };
        let after = self.tree_at_root(&commit)?;
        let entries = |tree| TreeRefIter::from_bytes(tree, id.kind());
        let mut recorder = Recorder::default();
        gix::diff::tree(entries(&before), entries(&after), State::default(), &self.repository.objects, &mut recorder)
            .ok()?;

        let subject = subject(&String::from_utf8_lossy(commit.message_raw_sloppy())).to_owned();
        let mut changes = Changes { subject, ..Changes::default() };
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for change in recorder.records {
            match change {
                Change::Addition { entry_mode, oid, path, .. } if entry_mode.is_blob() => {
                    added.push((path.to_string(), oid));
                }
                Change::Deletion { entry_mode, oid, path, .. } if entry_mode.is_blob() => {
                    removed.push((path.to_string(), oid));
                }
                Change::Modification { entry_mode, path, .. } if entry_mode.is_blob() => {
                    changes.modified.push(path.to_string());
                }
                _ => {}
            }
        }
        changes.find_renames(removed, added);
        Some(changes)
    }

    /// The bytes of the root's tree, which are empty before the root existed.
    fn tree_at_root(&self, commit: &gix::Commit) -> Option<Vec<u8>> {
        let mut tree = commit.tree().ok()?;
        if self.prefix.as_os_str().is_empty() {
            return Some(tree.take_data());
        }
        match tree.lookup_entry_by_path(&self.prefix).ok()? {
            Some(entry) if entry.mode().is_tree() => Some(entry.object().ok()?.detach().data),
            _ => Some(Vec::new()),
        }
    }
}

/// A path with the id of its content.
type Blob = (String, ObjectId);

impl Changes {
    /// Pairs files by content, and the rest by name. No content is read, since a partial clone may lack it.
    fn find_renames(&mut self, mut removed: Vec<Blob>, mut added: Vec<Blob>) {
        let keys: [fn(&Blob) -> &[u8]; 3] = [
            |(_, content)| content.as_bytes(),
            |(path, _)| path[paths::parent(paths::parent(path)).len()..].trim_start_matches('/').as_bytes(),
            |(path, _)| paths::stem(path).as_bytes(),
        ];
        for key in keys {
            let targets = sole_holders(&added, key);
            let pair = |(key, old): (&[u8], Option<usize>)| Some((old?, (*targets.get(key)?)?));
            let mut pairs: Vec<(usize, usize)> = sole_holders(&removed, key).into_iter().filter_map(pair).collect();
            pairs.sort_unstable();
            for (old, new) in pairs {
                if removed[old].1 != added[new].1 {
                    self.modified.push(added[new].0.clone());
                }
                self.renamed.push((std::mem::take(&mut removed[old].0), std::mem::take(&mut added[new].0)));
            }
            removed.retain(|(path, _)| !path.is_empty());
            added.retain(|(path, _)| !path.is_empty());
        }
        self.removed = removed.into_iter().map(|(path, _)| path).collect();
        self.added = added.into_iter().map(|(path, _)| path).collect();
    }
}

/// For each key, the index of the blob that has it, or `None` if several do.
fn sole_holders(blobs: &[Blob], key: fn(&Blob) -> &[u8]) -> FxHashMap<&[u8], Option<usize>> {
    let mut holders = FxHashMap::default();
    for (index, blob) in blobs.iter().enumerate() {
        holders.entry(key(blob)).and_modify(|holder| *holder = None).or_insert(Some(index));
    }
    holders
}

/// The first line of a message or, for a pull request that GitHub merged, the title below it.
fn subject(message: &str) -> &str {
    const LONGEST: usize = 400;
    let mut lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let subject = if first.starts_with("Merge pull request #") { lines.next().unwrap_or(first) } else { first };
    &subject[..subject.floor_char_boundary(LONGEST)]
}
