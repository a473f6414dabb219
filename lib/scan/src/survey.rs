//! What a scan looked at, so that the next one can tell from timestamps alone that nothing has changed.

use std::{
    borrow::Cow,
    fs::{self, Metadata},
    path::Path,
    time::SystemTime,
};

use forge_records::scan::SkipReason;
use forge_system::unix;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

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
}

/// What reading a file showed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Content {
    Source { hash: [u8; 32], size: u32 },
    Skipped(SkipReason),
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
        Witness { path: path.into(), stamp, content: None }
    }
}

impl Survey<'_> {
    /// Whether a scan now would give the result of the one that made this survey.
    pub fn holds(&self, root: &Path) -> bool {
        let is_unchanged = |witness: &Witness| {
            let metadata = fs::symlink_metadata(root.join(&*witness.path));
            witness.stamp == metadata.map_or(Stamp::Absent, |metadata| Stamp::of(&metadata))
        };
        !self.witnesses.is_empty()
            && self.witnesses.iter().all(|witness| witness.stamp != Stamp::Unsettled)
            && self.witnesses.par_iter().with_min_len(64).all(is_unchanged)
    }

    pub(crate) fn contents(&self) -> Contents<'_> {
        let read = self.witnesses.iter().filter(|witness| witness.content.is_some());
        Contents(read.map(|witness| (&*witness.path, witness)).collect())
    }
}

/// The files that an earlier scan read.
pub(crate) struct Contents<'a>(FxHashMap<&'a str, &'a Witness<'a>>);

impl Contents<'_> {
    pub fn of(&self, path: &str, stamp: Stamp) -> Option<Content> {
        self.0.get(path).filter(|witness| witness.stamp == stamp && stamp != Stamp::Unsettled)?.content
    }
}
