//! What a scan looked at, so that the next one can tell from timestamps alone that nothing has changed.

use std::{
    borrow::Cow,
    fs::{self, DirEntry, Metadata},
    io,
    path::Path,
    time::SystemTime,
};

use forge_records::{
    digest::Hash,
    paths,
    scan::{LARGEST_FILE, Scan, SkipReason},
};
use forge_system::unix;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Every directory and file whose state decided a scan's result. Adding, removing or renaming an entry changes its
/// directory's timestamps, so a survey that still holds needs no directory to be read.
#[derive(Default, Serialize, Deserialize)]
pub struct Survey<'a> {
    #[serde(borrow)]
    pub(crate) witnesses: Vec<Witness<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Witness<'a> {
    /// From the root, or absolute.
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    pub stamp: Stamp,
    pub content: Option<Content>,
    /// Whether the manifest was proposed from its text.
    pub decides_manifest: bool,
}

/// What reading a file or directory showed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Content {
    Source {
        hash: [u8; 32],
        size: u32,
    },
    Skipped(SkipReason),
    /// A digest of the names and types of its entries.
    Directory(u64),
}

/// How a tree differs from its survey.
pub enum Comparison {
    Same,
    /// It has the same entries, and what was rewritten decides nothing else. The survey is now that of the present tree.
    Edited(Edits),
    /// Only a new scan can tell.
    Other,
}

/// The files that have other content, each with its hash and size.
pub struct Edits(Vec<(String, Hash, u32)>);

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What a scan would give now, given the scan that made the survey.
    pub fn applied_to(self, mut scan: Scan) -> Scan {
        for (path, hash, size) in self.0 {
            if let Ok(index) = scan.files.binary_search_by(|file| file.path.cmp(&path)) {
                (scan.files[index].hash, scan.files[index].size) = (hash, size);
            }
        }
        scan.renew_id();
        scan
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stamp {
    Absent,
    /// Written so near the scan that another write could leave the same timestamps. It vouches for nothing.
    Unsettled,
    Settled {
        size: u64,
        inode: u64,
        modified: i64,
        changed: i64,
    },
}

const SECOND: i64 = 1_000_000_000;

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self::Settled {
            size: metadata.len(),
            inode: unix::identity(metadata).inode,
            modified: unix::modified(metadata).as_nanoseconds(),
            changed: unix::changed(metadata).as_nanoseconds(),
        }
    }
}

/// The moment at which a scan began.
#[derive(Clone, Copy)]
pub(crate) struct Clock(i64);

impl Clock {
    pub fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as i64))
    }

    pub fn stamp(self, metadata: &Metadata) -> Stamp {
        // Kernels stamp files from a clock that ticks up to 10 ms apart. File systems that keep whole seconds may
        // round to two, and some of them do not stamp directories at all.
        let is_coarse = unix::changed(metadata).nanoseconds == 0;
        let margin = if is_coarse { 3 * SECOND } else { SECOND / 20 };
        match Stamp::of(metadata) {
            _ if is_coarse && metadata.is_dir() => Stamp::Unsettled,
            Stamp::Settled { modified, changed, .. } if modified.max(changed) > self.0 - margin => Stamp::Unsettled,
            stamp => stamp,
        }
    }

    /// Take it before reading what is at `path`, so that a change in between shows next time.
    pub fn witness(self, root: &Path, path: String) -> Witness<'static> {
        let stamp = fs::symlink_metadata(root.join(&path)).map_or(Stamp::Absent, |metadata| self.stamp(&metadata));
        Witness { path: path.into(), stamp, content: None, decides_manifest: false }
    }
}

impl Witness<'_> {
    /// The witness of a repository as its system has it, in which it is the `directory`.
    pub fn below(self, directory: &str) -> Self {
        let path = if self.path.is_empty() { directory.into() } else { Path::new(directory).join(&*self.path) };
        Self { path: path.to_string_lossy().into_owned().into(), ..self }
    }

    /// What it would say now, unless that changes more of a scan than the hash and size of this one file.
    fn again(&self, root: &Path, clock: Clock) -> Option<(Stamp, Content)> {
        let (before, path) = (self.content?, root.join(&*self.path));
        let metadata = fs::symlink_metadata(&path).ok()?;
        let now = match before {
            Content::Directory(_) if metadata.is_dir() => Content::of_directory(&list(&path).ok()?),
            Content::Source { .. } | Content::Skipped(_) if metadata.is_file() => {
                crate::read(root, &self.path, metadata.len().min(LARGEST_FILE + 1))
            }
            _ => return None,
        };
        let is_edit =
            matches!((before, now), (Content::Source { .. }, Content::Source { .. })) && !self.decides_manifest;
        (now == before || is_edit).then(|| (clock.stamp(&metadata), now))
    }
}

impl Content {
    pub fn of_directory(entries: &[DirEntry]) -> Self {
        let mut digest = 0u64;
        for entry in entries {
            let kind = entry.file_type().map_or(0, |kind| {
                1 + u64::from(kind.is_dir()) + 2 * u64::from(kind.is_file()) + 4 * u64::from(kind.is_symlink())
            });
            digest = digest.wrapping_add(xxh3_64_with_seed(entry.file_name().as_encoded_bytes(), kind));
        }
        Self::Directory(digest)
    }
}

pub(crate) fn list(directory: &Path) -> io::Result<Vec<DirEntry>> {
    fs::read_dir(directory)?.collect()
}

impl Survey<'_> {
    /// Looks at the timestamps of all that the scan saw, and reads what has other ones.
    pub fn compare(&mut self, root: &Path) -> Comparison {
        let clock = Clock::now();
        let is_unchanged = |witness: &Witness| {
            let metadata = fs::symlink_metadata(root.join(&*witness.path));
            witness.stamp == metadata.map_or(Stamp::Absent, |metadata| Stamp::of(&metadata))
        };
        let touched: Vec<usize> =
            self.witnesses.par_iter().with_min_len(64).positions(|witness| !is_unchanged(witness)).collect();
        if self.witnesses.is_empty() {
            return Comparison::Other;
        }
        if touched.is_empty() {
            return Comparison::Same;
        }
        let again = touched.par_iter().map(|&index| self.witnesses[index].again(root, clock));
        let Some(again) = again.collect::<Option<Vec<(Stamp, Content)>>>() else { return Comparison::Other };
        let mut edits = Vec::new();
        for (index, (stamp, content)) in touched.into_iter().zip(again) {
            let witness = &mut self.witnesses[index];
            if let Content::Source { hash, size } = content
                && witness.content != Some(content)
            {
                edits.push((witness.path.to_string(), Hash(hash), size));
            }
            (witness.stamp, witness.content) = (stamp, Some(content));
        }
        Comparison::Edited(Edits(edits))
    }

    /// Those of all but the directories that it read.
    pub fn stamps(&self) -> Stamps {
        let digest = |witness: &Witness| match (witness.stamp, witness.content) {
            (_, Some(Content::Directory(_))) | (Stamp::Absent | Stamp::Unsettled, _) => None,
            (Stamp::Settled { size, inode, modified, changed }, _) => {
                Some(Stamps::digest(&witness.path, [size as u32, inode as u32], [modified, changed]))
            }
        };
        Stamps(self.witnesses.iter().filter_map(digest).collect())
    }

    /// What a system's survey has of one of its repositories.
    pub(crate) fn within(&self, directory: &str) -> Survey<'_> {
        let mut witnesses = Vec::new();
        for witness in &self.witnesses {
            witnesses
                .extend(paths::within(directory, &witness.path).map(|path| Witness { path: path.into(), ..*witness }));
        }
        Survey { witnesses }
    }

    pub(crate) fn contents(&self) -> Contents<'_> {
        let read =
            self.witnesses.iter().filter(|witness| !matches!(witness.content, None | Some(Content::Directory(_))));
        Contents(read.map(|witness| (&*witness.path, witness)).collect())
    }
}

/// The timestamps that a survey found, so that others need not ask the file system again.
#[derive(Default)]
pub struct Stamps(Vec<u64>);

impl Stamps {
    /// Tells whether a path had this size, inode, and times of modification and change in nanoseconds. The first two are
    /// cut to 32 bits, as Git keeps them.
    pub fn matcher(&self) -> impl Fn(&str, [u32; 2], [i64; 2]) -> bool + Sync + use<> {
        let digests: FxHashSet<u64> = self.0.iter().copied().collect();
        move |path, numbers, times| digests.contains(&Self::digest(path, numbers, times))
    }

    fn digest(path: &str, [size, inode]: [u32; 2], [modified, changed]: [i64; 2]) -> u64 {
        let numbers = [(i64::from(size) << 32) | i64::from(inode), modified, changed].map(i64::to_le_bytes);
        xxh3_64_with_seed(path.as_bytes(), xxh3_64_with_seed(numbers.as_flattened(), 0))
    }
}

/// The files that an earlier scan read.
pub(crate) struct Contents<'a>(FxHashMap<&'a str, &'a Witness<'a>>);

impl Contents<'_> {
    pub fn of(&self, path: &str, stamp: Stamp) -> Option<Content> {
        self.0.get(path).filter(|witness| witness.stamp == stamp && stamp != Stamp::Unsettled)?.content
    }
}
