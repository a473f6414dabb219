//! Compares a commit with Git's index and the files on disk, as `git status` does but without its filters, which are
//! programs that the repository's configuration names.

use std::{fs, path::Path};

use forge_records::paths;
use forge_system::unix;
use gix::{
    ObjectId, Repository,
    bstr::{BStr, BString, ByteSlice},
    index::{
        Entry, State,
        entry::{Flags, Mode, Stat, stat},
        extension,
        fs::Metadata,
    },
    objs::Kind,
};
use ignore::WalkBuilder;
use rayon::prelude::*;

const PRECISELY: stat::Options =
    stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Says whether to look for untracked files in a directory.
type Filter<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// Says whether the file at a path is known to have these timestamps.
type Witness<'a> = &'a (dyn Fn(&str, &Stat) -> bool + Sync);

/// Paths from the top of the work tree, in no order and perhaps repeated.
pub struct Differences {
    pub tracked: Vec<String>,
    pub untracked: Vec<String>,
}

pub fn compare(repository: &Repository, base: ObjectId, is_wanted: Filter, has_stamp: Witness) -> Outcome<Differences> {
    let top = repository.workdir().ok_or("the repository is bare")?;
    let index = repository.index_or_empty()?;
    let index: &State = &index;
    let mut staged = Staged { repository, index, is_as_in_base: vec![false; index.entries().len()], gone: Vec::new() };
    let base_tree = repository.find_commit(base)?.tree_id()?.detach();
    staged.compare(base_tree, index.tree())?;

    // A file system without executable bits is named in the repository's own configuration.
    let has_modes = repository.config_snapshot().boolean("core.fileMode").unwrap_or(true);
    let is_as_in_base = &staged.is_as_in_base;
    let edited = || {
        let entries = index.entries().par_iter().zip(is_as_in_base).filter(|(entry, _)| !entry.mode.is_submodule());
        let is_untouched = |entry: &Entry| {
            !entry.stat.is_racy(index.timestamp(), PRECISELY)
                && entry.path(index).to_str().is_ok_and(|path| has_stamp(path, &entry.stat))
        };
        let entries = entries.filter(|(entry, is_as_in_base)| {
            !**is_as_in_base || (!is_untouched(entry) && is_edited(top, index, entry, has_modes))
        });
        entries.map(|(entry, _)| entry.path(index).to_string().trim_end_matches('/').to_owned()).collect::<Vec<_>>()
    };
    let (mut tracked, untracked) = rayon::join(edited, || untracked(top, index, is_wanted));
    let mut untracked = untracked?;
    tracked.append(&mut staged.gone);

    for (entry, &is_as_in_base) in index.entries().iter().zip(is_as_in_base).filter(|it| it.0.mode.is_submodule()) {
        let path = entry.path(index).to_string();
        // A submodule that is not checked out can only have been moved to another commit.
        if !top.join(&path).join(".git").exists() {
            tracked.extend((!is_as_in_base || !top.join(&path).is_dir()).then_some(path));
            continue;
        }
        let inside = || -> Outcome<Differences> {
            let before = repository.find_tree(base_tree)?.lookup_entry_by_path(&path)?.ok_or("it is new")?.object_id();
            let submodule = gix::open_opts(top.join(&path), gix::open::Options::isolated())?;
            compare(&submodule, before, &|directory| is_wanted(&paths::child(&path, directory)), &|_, _| false)
        };
        match inside() {
            Ok(inside) if is_as_in_base || !inside.tracked.is_empty() => {
                tracked.extend(inside.tracked.iter().map(|inner| paths::child(&path, inner)));
                untracked.extend(inside.untracked.iter().map(|inner| paths::child(&path, inner)));
            }
            _ => tracked.push(path),
        }
    }
    Ok(Differences { tracked, untracked })
}

/// How the index differs from the base's tree.
struct Staged<'a> {
    repository: &'a Repository,
    index: &'a State,
    /// For each entry of the index.
    is_as_in_base: Vec<bool>,
    /// The base's files that the index lacks.
    gone: Vec<String>,
}

impl<'a> Staged<'a> {
    /// The index remembers the ids of its directories, so only the trees that differ are unpacked.
    fn compare(&mut self, tree: ObjectId, remembered: Option<&'a extension::Tree>) -> Outcome<()> {
        let mut pending = vec![(BString::default(), tree, remembered)];
        while let Some((prefix, tree, remembered)) = pending.pop() {
            // A sparse index has one entry for a whole directory.
            let sparse = self.index.entry_by_path(prefix.as_ref()).map(|entry| entry.id);
            if sparse.or(remembered.filter(|it| it.num_entries.is_some()).map(|it| it.id)) == Some(tree) {
                let entries = self.index.entries();
                let start = entries.partition_point(|entry| entry.path(self.index) < prefix.as_bstr());
                let count = entries[start..].partition_point(|entry| entry.path(self.index).starts_with(&prefix));
                self.is_as_in_base[start..start + count].fill(true);
                continue;
            }
            for entry in self.repository.find_tree(tree)?.decode()?.entries {
                let mut path = prefix.clone();
                path.extend_from_slice(entry.filename);
                if entry.mode.is_tree() {
                    path.push(b'/');
                    let child = remembered.and_then(|it| it.children.iter().find(|it| *it.name == **entry.filename));
                    pending.push((path, entry.oid.to_owned(), child));
                } else if let Ok(place) = self.index.entry_index_by_path(path.as_ref()) {
                    let staged = self.index.entry(place);
                    self.is_as_in_base[place] = staged.stage_raw() == 0
                        && staged.id == entry.oid
                        && staged.mode.to_tree_entry_mode().map(|mode| mode.kind()) == Some(entry.mode.kind());
                } else {
                    self.gone.push(path.to_string());
                }
            }
        }
        Ok(())
    }
}

/// Whether the file on disk may differ from its entry.
fn is_edited(top: &Path, index: &State, entry: &Entry, has_modes: bool) -> bool {
    let path = top.join(unix::path_from_bytes(entry.path(index)));
    let is_left_out = entry.flags.contains(Flags::SKIP_WORKTREE);
    let Ok(metadata) = Metadata::from_path_no_follow(&path) else { return !is_left_out };
    if entry.mode.is_sparse() {
        return false;
    }
    let is_regular = metadata.is_file() || metadata.is_symlink();
    if !is_regular || entry.mode.change_to_match_fs(&metadata, true, has_modes).is_some() {
        return true;
    }
    let stamp = Stat::from_fs(&metadata).unwrap_or_default();
    if stamp.matches(&entry.stat, PRECISELY) && !entry.stat.is_racy(index.timestamp(), PRECISELY) {
        return false;
    }
    // Git records the size on disk, or zero when it wants the content compared.
    if entry.stat.size != 0 && stamp.size != entry.stat.size {
        return true;
    }
    let content = if entry.mode == Mode::SYMLINK {
        fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes())
    } else {
        fs::read(&path)
    };
    let is_entry =
        |bytes: &[u8]| gix::objs::compute_hash(entry.id.kind(), Kind::Blob, bytes).is_ok_and(|id| id == entry.id);
    // The one conversion that Git makes by itself is that of line ends.
    !content.is_ok_and(|bytes| is_entry(&bytes) || is_entry(&bytes.replace("\r\n", "\n")))
}

/// The files that are neither in the index nor ignored by the repository's own rules.
fn untracked(top: &Path, index: &State, is_wanted: Filter) -> Outcome<Vec<String>> {
    let found = std::sync::Mutex::new(Vec::new());
    let mut walk = WalkBuilder::new(top);
    walk.standard_filters(false).git_ignore(true).git_exclude(true).threads(rayon::current_num_threads());
    walk.build_parallel().run(|| {
        Box::new(|entry| {
            let Ok(entry) = entry else { return ignore::WalkState::Continue };
            let path = BStr::new(entry.path().strip_prefix(top).unwrap_or(entry.path()).as_os_str().as_encoded_bytes());
            if entry.depth() == 0 {
                return ignore::WalkState::Continue;
            }
            if entry.file_name() == ".git" {
                return ignore::WalkState::Skip;
            }
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                let is_entered = is_wanted(&path.to_str_lossy()) && !entry.path().join(".git").exists();
                return if is_entered { ignore::WalkState::Continue } else { ignore::WalkState::Skip };
            }
            if index.entry_index_by_path(path).is_err()
                && let Ok(mut found) = found.lock()
            {
                found.push(path.to_string());
            }
            ignore::WalkState::Continue
        })
    });
    found.into_inner().map_err(|_| "a thread that walked the tree failed".into())
}
