//! The cached facts of a root, keyed by content and format.
//!
//! They lie in two packs: a large one that is seldom written, and a small one with the files that differ from it.
//! So an edit writes little, and the cache never grows past a fraction more than its fresh size.

use std::{cell::RefCell, fs, io, path::Path};

use bytemuck::{Pod, Zeroable};
use bytes::{Bytes, BytesMut};
use forge_parse::Facts;
use forge_records::{digest::Hash, scan::FileRecord};
use forge_stacks::format_of;

use crate::sealed::{self, Fault, Unverified};

pub const BASE: &str = "facts";
pub const RECENT: &str = "recent-facts";

/// How many other roots are asked for facts that this one lacks.
const MOST_LENDERS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Key {
    hash: Hash,
    format: u64,
}

/// The sections of a file: sorted keys, and then the encoded facts of each.
struct Pack<'a>(&'a [Bytes]);

impl Pack<'_> {
    fn get(&self, key: Key) -> Option<&Bytes> {
        let (keys, facts) = self.0.split_first()?;
        facts.get(bytemuck::try_cast_slice(keys).ok()?.binary_search(&key).ok()?)
    }

    fn size(&self) -> usize {
        self.0.iter().skip(1).map(Bytes::len).sum()
    }
}

/// The encoded facts of each file of a scan, as far as they are known.
pub struct Slots {
    slots: Vec<Slot>,
    base_size: usize,
    /// Whether some facts are in neither of the root's own packs.
    is_unsaved: bool,
    pub is_damaged: bool,
}

pub struct Slot {
    key: Key,
    encoded: Option<Bytes>,
    is_in_base: bool,
}

impl Slots {
    pub fn empty<'a>(files: impl IntoIterator<Item = &'a FileRecord>) -> Self {
        let slots = files.into_iter().map(Slot::empty).collect();
        Self { slots, base_size: 0, is_unsaved: true, is_damaged: false }
    }

    /// Takes what the root's own packs have.
    pub fn fill(&mut self, directory: &Path) {
        let [base, recent] = [BASE, RECENT].map(|name| {
            let sections = sealed::read(&directory.join(name), &version());
            self.is_damaged |= sections == Err(Fault::Damaged);
            sections.unwrap_or_default()
        });
        let (base, recent) = (Pack(&base), Pack(&recent));
        for slot in &mut self.slots {
            slot.encoded = base.get(slot.key).cloned();
            slot.is_in_base = slot.encoded.is_some();
        }
        self.take_from(&recent);
        self.base_size = base.size();
        self.is_unsaved = self.missing() > 0;
    }

    /// Takes what other roots have, such as another worktree of the same repository.
    pub fn borrow(&mut self, directories: impl Iterator<Item = impl AsRef<Path>>) {
        for directory in directories.take(MOST_LENDERS) {
            for name in [BASE, RECENT] {
                let Ok(file) = Unverified::open(&directory.as_ref().join(name), &version()) else { continue };
                // Verifying reads the whole pack, which pays only if it has more than a few common files.
                let pack = Pack(&file.sections);
                let on_offer =
                    self.slots.iter().filter(|slot| slot.encoded.is_none()).filter_map(|slot| pack.get(slot.key));
                if on_offer.map(Bytes::len).sum::<usize>() * 500 > pack.size()
                    && let Ok(sections) = file.verify()
                {
                    self.take_from(&Pack(&sections));
                }
            }
        }
    }

    pub fn missing(&self) -> usize {
        self.slots.iter().filter(|slot| slot.encoded.is_none()).count()
    }

    /// One for each file, in order.
    pub fn slots(&mut self) -> &mut [Slot] {
        &mut self.slots
    }

    /// Writes what the root's packs lack, and drops what no file uses any more once that is much.
    pub fn save(mut self, directory: &Path) -> io::Result<()> {
        self.slots.sort_unstable_by_key(|slot| slot.key);
        self.slots.dedup_by_key(|slot| slot.key);
        let size = |in_base| self.slots.iter().filter(|slot| slot.is_in_base == in_base).map(Slot::size).sum::<usize>();
        let drift = size(false) + self.base_size - size(true);
        if drift * 4 > self.base_size {
            write_pack(&directory.join(BASE), self.slots.iter())?;
            _ = fs::remove_file(directory.join(RECENT));
        } else if self.is_unsaved || self.is_damaged {
            write_pack(&directory.join(RECENT), self.slots.iter().filter(|slot| !slot.is_in_base))?;
        }
        Ok(())
    }

    fn take_from(&mut self, pack: &Pack) {
        for slot in self.slots.iter_mut().filter(|slot| slot.encoded.is_none()) {
            slot.encoded = pack.get(slot.key).cloned();
        }
    }
}

impl Slot {
    pub fn empty(file: &FileRecord) -> Self {
        Self {
            key: Key { hash: file.hash, format: xxhash_rust::xxh3::xxh3_64(format_of(&file.path).name.as_bytes()) },
            encoded: None,
            is_in_base: false,
        }
    }

    pub fn facts(&self) -> Option<Facts> {
        postcard::from_bytes(self.encoded.as_ref()?).ok()
    }

    pub fn set(&mut self, facts: &Facts) {
        self.encoded = postcard::to_stdvec(facts).ok().map(|bytes| in_shared_block(&bytes));
    }

    fn size(&self) -> usize {
        self.encoded.as_ref().map_or(0, Bytes::len)
    }
}

/// Copies bytes into a large block. Once saved, such blocks are free for the linker's tables, which small holes between
/// the facts would not be.
fn in_shared_block(bytes: &[u8]) -> Bytes {
    thread_local!(static BLOCK: RefCell<BytesMut> = RefCell::default());
    BLOCK.with_borrow_mut(|block| {
        if block.capacity() < bytes.len() {
            *block = BytesMut::with_capacity(bytes.len().max(4 << 20));
        }
        block.extend_from_slice(bytes);
        block.split().freeze()
    })
}

fn write_pack<'a>(path: &Path, slots: impl Iterator<Item = &'a Slot>) -> io::Result<()> {
    let (keys, mut sections): (Vec<Key>, Vec<&[u8]>) =
        slots.filter_map(|slot| Some((slot.key, slot.encoded.as_deref()?))).unzip();
    sections.insert(0, bytemuck::cast_slice(&keys));
    sealed::write(path, &version(), &sections)
}

fn version() -> String {
    crate::FINGERPRINT.to_owned()
}
