//! The cached facts of a root, keyed by content and format. Start at [`Packs`].
//!
//! They lie in two packs: a large one that is seldom written, and a small one with the files that differ from it.
//! So an edit writes little, and the cache never grows past a fraction more than its fresh size.

use std::{
    cell::RefCell,
    fs, io,
    path::{Path, PathBuf},
};

use bytemuck::{Pod, Zeroable};
use bytes::{Bytes, BytesMut};
use forge_parse::Facts;
use forge_records::{digest::Hash, scan::FileRecord};
use forge_stacks::format_of;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    FINGERPRINT,
    sealed::{self, Fault, Sealed},
};

pub const BASE: &str = "facts";
pub const RECENT: &str = "recent-facts";

/// How many other roots are asked for facts that this one lacks.
const MOST_LENDERS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Key {
    hash: Hash,
    format: u64,
}

impl Key {
    pub fn of(file: &FileRecord) -> Self {
        Self { hash: file.hash, format: xxh3_64(format_of(&file.path).name.as_bytes()) }
    }
}

/// A file whose sections are the sorted keys, and then the encoded facts of each.
struct Pack {
    keys: Bytes,
    file: Sealed,
}

impl Pack {
    fn open(path: &Path) -> Result<Self, Fault> {
        let file = Sealed::open(path, FINGERPRINT)?;
        Ok(Self { keys: file.section(0)?, file })
    }

    fn keys(&self) -> &[Key] {
        bytemuck::try_cast_slice(&self.keys).unwrap_or_default()
    }

    /// The section that holds the facts.
    fn find(&self, key: Key) -> Option<usize> {
        Some(self.keys().binary_search(&key).ok()? + 1)
    }

    fn get(&self, key: Key) -> Result<Bytes, Fault> {
        self.file.section(self.find(key).ok_or(Fault::Missing)?)
    }
}

/// The facts that are known for a root.
#[derive(Default)]
pub struct Packs {
    base: Option<Pack>,
    recent: Option<Pack>,
    /// Those that are in neither pack.
    unsaved: FxHashMap<Key, Bytes>,
    pub is_damaged: bool,
}

impl Packs {
    pub fn open(directory: &Path) -> Self {
        let [base, recent] = [BASE, RECENT].map(|name| Pack::open(&directory.join(name)));
        let is_damaged = [&base, &recent].iter().any(|pack| matches!(pack, Err(Fault::Damaged)));
        Self { base: base.ok(), recent: recent.ok(), unsaved: FxHashMap::default(), is_damaged }
    }

    pub fn get(&self, key: Key) -> Result<Bytes, Fault> {
        if let Some(encoded) = self.unsaved.get(&key) {
            return Ok(encoded.clone());
        }
        let mut packs = self.recent.iter().chain(&self.base);
        packs.find(|pack| pack.find(key).is_some()).ok_or(Fault::Missing)?.get(key)
    }

    pub fn add(&mut self, key: Key, encoded: Bytes) {
        self.unsaved.insert(key, encoded);
    }

    /// Takes those of `keys` that other roots have, such as another worktree of the same repository.
    pub fn borrow(&mut self, keys: &[Key], directories: impl Iterator<Item = PathBuf>) {
        for directory in directories.take(MOST_LENDERS) {
            for pack in [BASE, RECENT].into_iter().filter_map(|name| Pack::open(&directory.join(name)).ok()) {
                for &key in keys {
                    if !self.unsaved.contains_key(&key)
                        && let Ok(encoded) = pack.get(key)
                    {
                        self.add(key, encoded);
                    }
                }
            }
        }
    }

    /// Writes the facts that the packs lack to the small one, from which those that no file has any more are dropped.
    pub fn save_recent(&self, directory: &Path, files: &[FileRecord]) -> io::Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let known = self.recent.iter().flat_map(Pack::keys).chain(self.unsaved.keys());
        let hashes: FxHashSet<Hash> = known.map(|key| key.hash).collect();
        let keys = files.iter().filter(|file| hashes.contains(&file.hash)).map(Key::of);
        self.write(&directory.join(RECENT), keys.collect())
    }

    /// Saves the facts of all files. The large pack is written again once it differs much from them.
    pub fn save(&self, directory: &Path, files: &[FileRecord]) -> io::Result<()> {
        let keys: FxHashSet<Key> = files.iter().map(Key::of).collect();
        let outside: usize = self.unsaved.values().map(Bytes::len).sum();
        if let Some(base) = self.base.as_ref().filter(|_| !self.is_damaged) {
            let used: usize = keys.iter().filter_map(|&key| base.find(key)).map(|at| base.file.length(at)).sum();
            let recent = self.recent.as_ref().map_or(0, |pack| pack.file.size());
            if (outside + recent + base.file.size() - base.keys.len() - used) * 4 <= base.file.size() {
                return self.save_recent(directory, files);
            }
        }
        self.write(&directory.join(BASE), keys.into_iter().collect())?;
        _ = fs::remove_file(directory.join(RECENT));
        Ok(())
    }

    fn write(&self, path: &Path, mut keys: Vec<Key>) -> io::Result<()> {
        keys.sort_unstable();
        keys.dedup();
        let (keys, mut sections): (Vec<Key>, Vec<Bytes>) =
            keys.into_iter().filter_map(|key| Some((key, self.get(key).ok()?))).unzip();
        sections.insert(0, Bytes::copy_from_slice(bytemuck::cast_slice(&keys)));
        sealed::write(path, FINGERPRINT, &sections)
    }
}

/// Puts the bytes in a large block. Once saved, such blocks are free for the linker's tables, which small holes between
/// the facts would not be.
pub fn encode(facts: &Facts) -> Bytes {
    thread_local!(static BLOCK: RefCell<BytesMut> = RefCell::default());
    let bytes = postcard::to_stdvec(facts).expect("every list has a known length");
    BLOCK.with_borrow_mut(|block| {
        if block.capacity() < bytes.len() {
            *block = BytesMut::with_capacity(bytes.len().max(1 << 20));
        }
        block.extend_from_slice(&bytes);
        block.split().freeze()
    })
}

pub fn decode(encoded: &Bytes) -> Option<Facts> {
    postcard::from_bytes(encoded).ok()
}
