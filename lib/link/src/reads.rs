//! Notes what each piece of linking reads, so that a later update can tell which pieces a change affects.
//! Start at [`collect`].
//!
//! Reads are noted for the thread that makes them. So code that reads the repository must not hand work to other threads,
//! except through [`Repository`](crate::Repository).

use std::cell::RefCell;

use bytemuck::{Pod, Zeroable};
use forge_records::{graph::FileId, paths};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Key;

/// The facts of a file, or the hash of a question about the repository. Two questions may have the same hash, which only
/// links more than was needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Read(u32);

const IS_QUESTION: u32 = 1 << 31;

impl Read {
    #[inline]
    pub fn facts(file: FileId) -> Self {
        Self(file.0)
    }

    /// Whether there is a file at a path. Paths that differ only in their extensions count as one, since a resolver tries
    /// many of those.
    pub fn path(path: &str) -> Self {
        let name = paths::file_name(path);
        let extensions = name.find('.').map_or(0, |dot| name.len() - dot);
        Self::question(xxh3_64_with_seed(&path.as_bytes()[..path.len() - extensions], 1) as u32)
    }

    /// Which files lie in and below a directory.
    pub fn listing(directory: &str) -> Self {
        Self::question(xxh3_64_with_seed(directory.as_bytes(), 2) as u32)
    }

    /// Which files offer a key.
    #[inline]
    pub fn offers(key: Key) -> Self {
        Self::question(key.name_hash())
    }

    /// Whether any file offers a key.
    #[inline]
    pub fn any_offer(key: Key) -> Self {
        Self::question(!key.name_hash())
    }

    #[inline]
    pub fn file(self) -> Option<FileId> {
        (self.0 & IS_QUESTION == 0).then_some(FileId(self.0))
    }

    #[inline]
    fn question(hash: u32) -> Self {
        Self(hash | IS_QUESTION)
    }
}

const RECENT: usize = 64;
/// No repository has a file of this number.
const NOTHING: Read = Read(IS_QUESTION - 1);

struct Log {
    reads: Vec<Read>,
    /// Some of the reads that the innermost collection has already. Most reads repeat one of the last few.
    recent: [Read; RECENT],
    is_collecting: bool,
}

thread_local! {
    static LOG: RefCell<Log> =
        const { RefCell::new(Log { reads: Vec::new(), recent: [NOTHING; RECENT], is_collecting: false }) };
}

/// Notes a read for the innermost [`collect`] of this thread. Returns whether there is one.
#[inline]
pub fn note(read: Read) -> bool {
    LOG.with_borrow_mut(|log| {
        let recent = &mut log.recent[read.0 as usize % RECENT];
        if log.is_collecting && *recent != read {
            *recent = read;
            log.reads.push(read);
        }
        log.is_collecting
    })
}

/// Runs `work`, and returns what it read, sorted. A collection around this one does not get those reads.
pub fn collect<T>(work: impl FnOnce() -> T) -> (T, Vec<Read>) {
    let (start, was_collecting) = LOG.with_borrow_mut(|log| {
        log.recent = [NOTHING; RECENT];
        (log.reads.len(), std::mem::replace(&mut log.is_collecting, true))
    });
    let result = work();
    let mut reads = LOG.with_borrow_mut(|log| {
        log.recent = [NOTHING; RECENT];
        log.is_collecting = was_collecting;
        log.reads.split_off(start)
    });
    reads.sort_unstable();
    reads.dedup();
    (result, reads)
}
