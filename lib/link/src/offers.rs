//! An index of what files offer to others, such as the classes that they declare. It lets a linker find a file without
//! looking at all of them. Start at [`Key`].

use bytemuck::{Pod, Zeroable};
use forge_records::graph::FileId;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A name within a scope, such as a class within a package.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Key(u64);

/// The hash of the name of a scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scope(u64);

impl Scope {
    /// The kinds of the files' bodies.
    pub(crate) const BODIES: Self = Self(0);

    /// What each file with a body of this type offers.
    pub fn body<T: forge_parse::Body>() -> Key {
        Self::BODIES.key(T::KIND)
    }

    /// A scope that a linker names for one kind of key, so that it meets no other.
    pub const fn named(name: &str) -> Self {
        Self(xxhash_rust::const_xxh3::xxh3_64(name.as_bytes()))
    }

    pub fn inner(self, name: &str) -> Self {
        Self(xxh3_64_with_seed(name.as_bytes(), self.0))
    }

    #[inline]
    pub fn key(self, name: &str) -> Key {
        Key(xxh3_64(name.as_bytes()) ^ u64::from((self.0 ^ self.0 >> 32) as u32))
    }
}

impl Key {
    /// The part that is the same in every scope. Reads are noted by it, since one name is often tried in many scopes.
    #[inline]
    pub(crate) fn name_hash(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Offer {
    pub key: Key,
    pub file: FileId,
    /// Whatever helps its linker to find the thing in the file. A change of this alone affects no one who asked.
    pub place: u32,
}

forge_records::tables! {
    pub struct Offers {
        /// Sorted.
        rows: Offer,
        /// Where the keys of each of some equal ranges of hashes start, and once more.
        starts: u32,
    }
}

impl Offers {
    pub fn new(mut rows: Vec<Offer>) -> Self {
        rows.par_sort_unstable();
        rows.dedup();
        let ranges = rows.len() / 4 + 1;
        let mut starts = vec![0; ranges + 1];
        for row in &rows {
            starts[range_of(row.key, ranges) + 1] += 1;
        }
        for range in 0..ranges {
            starts[range + 1] += starts[range];
        }
        Self { rows: rows.into(), starts: starts.into() }
    }

    /// Sorted by file.
    #[inline]
    pub fn of(&self, key: Key) -> &[Offer] {
        let starts: &[u32] = &self.starts;
        let Some(ranges) = starts.len().checked_sub(1) else { return &[] };
        let range = range_of(key, ranges);
        let near = &self.rows[starts[range] as usize..starts[range + 1] as usize];
        let rest = &near[near.partition_point(|row| row.key < key)..];
        &rest[..rest.partition_point(|row| row.key == key)]
    }
}

#[inline]
fn range_of(key: Key, ranges: usize) -> usize {
    ((u64::from(key.name_hash()) * ranges as u64) >> 32) as usize
}
