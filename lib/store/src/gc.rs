//! Frees what no map needs any more. Start at [`Cache::collect`].
//!
//! A file goes only after a journal has shown it unused for the whole grace period, so a root on a disk that is
//! unplugged for an afternoon keeps its map. A race with a writer costs at worst a file that is made again.

use std::{
    collections::BTreeMap,
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use forge_system::unix;
use serde::{Deserialize, Serialize};

use crate::{
    cache::{Cache, LABEL, TAG},
    facts, refresh, saved,
    sealed::{self, Fault},
};

/// How long a file must have been unused, unless the user says otherwise. Saves also collect this often.
pub const DEFAULT_GRACE: Duration = Duration::from_hours(24);

const JOURNAL: &str = "journal";
const JOURNAL_VERSION: &str = "journal 1";

/// What a collection found. Every file is counted in one tally.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Collection {
    pub live: Tally,
    pub in_grace: Tally,
    /// Past the grace period, but only previewed.
    pub eligible: Tally,
    pub deleted: Tally,
    /// Not forge's, and so kept.
    pub unrecognised: Tally,
    #[serde(skip)]
    pub unused: Vec<Unused>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub entries: u64,
    pub bytes: u64,
}

/// A file that is freed, or will be.
#[derive(Serialize)]
pub struct Unused {
    /// From the cache's directory of roots.
    pub path: String,
    pub bytes: u64,
    pub reason: Reason,
    pub state: State,
    #[serde(skip)]
    modified: i64,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    RootGone,
    /// Facts whose root has no sound map.
    NoMap,
    Damaged,
    /// What a writer left when it was killed.
    Unfinished,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    InGrace,
    Eligible,
    Deleted,
}

/// When a file was first seen unused. If it has been written since, that no longer counts.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sighting {
    at: SystemTime,
    modified: i64,
}

impl Cache {
    /// Sorts the cache's files into live and unused. Only with `write` is anything recorded or deleted.
    pub fn collect(&self, now: SystemTime, grace: Duration, write: bool) -> io::Result<Collection> {
        let (roots, mut collection) = (self.roots(), Collection::default());
        let mut strangers = list(self.path())?;
        let has_roots = strangers.extract_if(.., |(_, path, metadata)| *path == roots && metadata.is_dir()).count() > 0;
        strangers.iter().for_each(|(.., metadata)| collection.unrecognised.add(metadata.len()));
        if !has_roots {
            return Ok(collection);
        }
        collection.inspect(&roots)?;

        let earlier = read_journal(&roots);
        let mut journal = BTreeMap::new();
        for unused in &mut collection.unused {
            let sighting = earlier.get(&unused.path).filter(|sighting| sighting.modified == unused.modified);
            let sighting = sighting.copied().unwrap_or(Sighting { at: now, modified: unused.modified });
            if now.duration_since(sighting.at).is_ok_and(|age| age >= grace) {
                unused.state = State::Eligible;
            }
            journal.insert(unused.path.clone(), sighting);
        }
        if write {
            match write_journal(&roots, &journal) {
                // No grace period can begin without a journal, and space is worth more now than a map that may return.
                Err(cause) if is_disk_full(&cause) => {
                    collection.unused.iter_mut().for_each(|unused| unused.state = State::Eligible);
                }
                result => result?,
            }
            collection.delete(&roots)?;
        }
        for unused in &collection.unused {
            let tally = match unused.state {
                State::InGrace => &mut collection.in_grace,
                State::Eligible => &mut collection.eligible,
                State::Deleted => &mut collection.deleted,
            };
            tally.add(unused.bytes);
        }
        Ok(collection)
    }

    /// Collects, unless that was done within the default grace period.
    pub(crate) fn collect_if_due(&self) -> io::Result<()> {
        let last = self.roots().join(JOURNAL).metadata().and_then(|journal| journal.modified());
        // A cache that was just made has nothing to clean, and checking its files would read them all again.
        if last.is_err() && self.directories().len() == 1 {
            return write_journal(&self.roots(), &BTreeMap::new());
        }
        if !last.is_ok_and(|last| last.elapsed().is_ok_and(|age| age < DEFAULT_GRACE)) {
            self.collect(SystemTime::now(), DEFAULT_GRACE, true)?;
        }
        Ok(())
    }
}

impl Collection {
    fn inspect(&mut self, roots: &Path) -> io::Result<()> {
        for (name, path, metadata) in list(roots)? {
            if metadata.is_dir() && Cache::is_root_directory(&name) {
                self.inspect_root(&name, &path)?;
            } else if metadata.is_file() && name.starts_with(sealed::UNFINISHED_PREFIX) {
                self.add_unused(name, &metadata, Reason::Unfinished);
            } else if name != JOURNAL && name != TAG {
                self.unrecognised.add(metadata.len());
            }
        }
        Ok(())
    }

    fn inspect_root(&mut self, directory_name: &str, directory: &Path) -> io::Result<()> {
        let mut files = list(directory)?;
        files.extract_if(.., |(.., metadata)| !metadata.is_file()).for_each(|(.., it)| self.unrecognised.add(it.len()));
        let file = |wanted: &str| files.iter().find(|(name, ..)| name == wanted).map(|(_, path, _)| path);
        // A root that cannot be looked at may well be there.
        let is_gone = file(LABEL)
            .and_then(|label| fs::read(label).ok())
            .is_none_or(|root| unix::path_from_bytes(&root).try_exists().is_ok_and(|exists| !exists));
        let has_map = file(saved::BASE).is_some_and(|map| sealed::inspect(map).is_ok());
        for (name, path, metadata) in &files {
            let needs_map = [facts::BASE, facts::RECENT, saved::TOP, saved::MEMORY].contains(&name.as_str());
            let is_ours = needs_map || [LABEL, saved::BASE, refresh::SURVEY].contains(&name.as_str());
            let soundness = if name == LABEL || name == crate::RUNTIME_REPORT { Ok(()) } else { sealed::inspect(path) };
            let reason = match soundness {
                _ if name.starts_with(sealed::UNFINISHED_PREFIX) => Reason::Unfinished,
                Err(Fault::Foreign | Fault::Missing) if !is_ours => {
                    self.unrecognised.add(metadata.len());
                    continue;
                }
                _ if is_gone => Reason::RootGone,
                Err(_) => Reason::Damaged,
                Ok(()) if needs_map && !has_map => Reason::NoMap,
                Ok(()) => {
                    self.live.add(metadata.len());
                    continue;
                }
            };
            self.add_unused(format!("{directory_name}/{name}"), metadata, reason);
        }
        Ok(())
    }

    fn add_unused(&mut self, path: String, metadata: &Metadata, reason: Reason) {
        let modified = unix::modified(metadata).as_nanoseconds();
        self.unused.push(Unused { path, bytes: metadata.len(), reason, state: State::InGrace, modified });
    }

    fn delete(&mut self, roots: &Path) -> io::Result<()> {
        for unused in self.unused.iter_mut().filter(|unused| unused.state == State::Eligible) {
            match fs::remove_file(roots.join(&unused.path)) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => unused.state = State::Deleted,
            }
            if let Some((directory, _)) = unused.path.split_once('/') {
                // This succeeds only for the last file.
                _ = fs::remove_dir(roots.join(directory));
            }
        }
        Ok(())
    }
}

impl Tally {
    fn add(&mut self, bytes: u64) {
        self.entries += 1;
        self.bytes += bytes;
    }
}

fn is_disk_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge)
}

/// The entries of a directory by name, with links unfollowed. What vanishes meanwhile is left out.
fn list(directory: &Path) -> io::Result<Vec<(String, PathBuf, Metadata)>> {
    let entries = match fs::read_dir(directory) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?.flatten(),
    };
    let mut entries: Vec<_> = entries
        .filter_map(|entry| {
            Some((entry.file_name().to_string_lossy().into_owned(), entry.path(), entry.metadata().ok()?))
        })
        .collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// Without a sound journal, every grace period starts again.
fn write_journal(roots: &Path, journal: &BTreeMap<String, Sighting>) -> io::Result<()> {
    sealed::write(&roots.join(JOURNAL), JOURNAL_VERSION, &[postcard::to_stdvec(journal).map_err(io::Error::other)?])
}

fn read_journal(roots: &Path) -> BTreeMap<String, Sighting> {
    let sections = sealed::read(&roots.join(JOURNAL), JOURNAL_VERSION).unwrap_or_default();
    sections.first().and_then(|bytes| postcard::from_bytes(bytes).ok()).unwrap_or_default()
}
