//! The cached facts of a root, keyed by content and format. Start at [`Packs`].
//!
//! They lie in two packs. The large one is written with the base of the map, which holds the words of the same files, so
//! it leaves those out. The small one has the files that an update has parsed since.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use bytemuck::{Pod, Zeroable};
use bytes::{Bytes, BytesMut};
use forge_parse::{Facts, Parsed};
use forge_records::{
    digest::Hash,
    graph::{FileId, Table, Tables, Term},
    scan::{FileRecord, Scan},
};
use forge_stacks::format_of;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    FINGERPRINT, saved,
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
        Self::new(&file.path, file.hash)
    }

    fn new(path: &str, hash: Hash) -> Self {
        Self { hash, format: xxh3_64(format_of(path).name.as_bytes()) }
    }
}

/// The facts of a file as they are kept.
#[derive(Clone)]
pub struct Encoded {
    /// All but the words, compressed.
    rest: Bytes,
    terms: Table<Term>,
}

impl Encoded {
    pub fn new(facts: &mut Facts) -> Self {
        let terms = std::mem::take(&mut facts.terms);
        let plain = postcard::to_stdvec(facts).expect("every list has a known length");
        facts.terms = terms.clone();
        Self { rest: in_shared_block(&lz4_flex::block::compress_prepend_size(&plain)), terms }
    }

    fn decode(self) -> Option<Facts> {
        let mut facts: Facts =
            postcard::from_bytes(&lz4_flex::block::decompress_size_prepended(&self.rest).ok()?).ok()?;
        facts.terms = self.terms;
        Some(facts)
    }
}

/// Copies bytes into a large block, so that they leave no small holes when they are freed.
fn in_shared_block(bytes: &[u8]) -> Bytes {
    thread_local!(static BLOCK: RefCell<BytesMut> = RefCell::default());
    BLOCK.with_borrow_mut(|block| {
        if block.capacity() < bytes.len() {
            *block = BytesMut::with_capacity(bytes.len().max(1 << 20));
        }
        block.extend_from_slice(bytes);
        block.split().freeze()
    })
}

/// A file whose first section lists [`Entry`]s by key. Two more follow for each: the rest of its facts, and its words.
struct Pack {
    entries: Bytes,
    file: Sealed,
    /// The base of the map beside it, once that is needed.
    map: OnceLock<Option<Tables>>,
    directory: PathBuf,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    key: Key,
    /// The file of the map's base that has its words, or [`NOT_IN_MAP`].
    file: u64,
}

const NOT_IN_MAP: u64 = u64::MAX;

impl Pack {
    fn open(directory: &Path, name: &str) -> Result<Self, Fault> {
        let file = Sealed::open(&directory.join(name), FINGERPRINT)?;
        Ok(Self { entries: file.section(0)?, file, map: OnceLock::new(), directory: directory.to_owned() })
    }

    fn entries(&self) -> &[Entry] {
        bytemuck::try_cast_slice(&self.entries).unwrap_or_default()
    }

    fn find(&self, key: Key) -> Option<usize> {
        self.entries().binary_search_by_key(&key, |entry| entry.key).ok()
    }

    fn get(&self, key: Key) -> Result<Encoded, Fault> {
        let index = self.find(key).ok_or(Fault::Missing)?;
        let terms = match self.entries()[index].file {
            NOT_IN_MAP => Table::from_bytes(self.file.section(2 * index + 2)?).ok_or(Fault::Damaged)?,
            file => self.words_in_map(FileId(file as u32), key).ok_or(Fault::Missing)?,
        };
        Ok(Encoded { rest: self.file.section(2 * index + 1)?, terms })
    }

    /// `None` if the map has been replaced since the pack was written.
    fn words_in_map(&self, file: FileId, key: Key) -> Option<Table<Term>> {
        let read = || sealed::read(&self.directory.join(saved::BASE), FINGERPRINT).ok();
        let map = self.map.get_or_init(|| Tables::from_sections(&mut read()?.into_iter())).as_ref()?;
        let (path, hash, terms) = map.words_of(file)?;
        (Key::new(path, hash) == key).then_some(terms)
    }
}

/// The facts that are known for a root.
#[derive(Default)]
pub struct Packs {
    base: Option<Pack>,
    recent: Option<Pack>,
    /// Those that are in neither pack.
    unsaved: FxHashMap<Key, Encoded>,
    pub is_damaged: bool,
}

impl Packs {
    /// `map` is the base of the root's map, if it has one.
    pub fn open(directory: &Path, map: Option<&Tables>) -> Self {
        let [base, recent] = [BASE, RECENT].map(|name| Pack::open(directory, name));
        let is_damaged = [&base, &recent].iter().any(|pack| matches!(pack, Err(Fault::Damaged)));
        let base = base.ok().map(|pack| Pack { map: map.cloned().into(), ..pack });
        Self { base, recent: recent.ok(), unsaved: FxHashMap::default(), is_damaged }
    }

    pub fn get(&self, key: Key) -> Result<Encoded, Fault> {
        if let Some(encoded) = self.unsaved.get(&key) {
            return Ok(encoded.clone());
        }
        let mut packs = self.recent.iter().chain(&self.base);
        packs.find(|pack| pack.find(key).is_some()).ok_or(Fault::Missing)?.get(key)
    }

    /// The facts of a file, if they are here and undamaged.
    pub fn facts(&self, file: &FileRecord) -> Option<Facts> {
        self.get(Key::of(file)).ok()?.decode()
    }

    pub fn add(&mut self, key: Key, encoded: Encoded) {
        self.unsaved.insert(key, encoded);
    }

    /// Takes those of `keys` that other roots have, such as another worktree of the same repository.
    pub fn borrow(&mut self, keys: &[Key], directories: impl Iterator<Item = PathBuf>) {
        for directory in directories.take(MOST_LENDERS) {
            for pack in [BASE, RECENT].into_iter().filter_map(|name| Pack::open(&directory, name).ok()) {
                let on_offer =
                    keys.par_iter().filter(|&&key| !self.unsaved.contains_key(&key) && pack.find(key).is_some());
                let on_offer: Vec<Key> = on_offer.copied().collect();
                // Taking any reads the lender's whole map, which pays only for more than a few common files.
                if on_offer.len() * 500 > pack.entries().len() {
                    let taken = on_offer.into_par_iter().filter_map(|key| Some((key, pack.get(key).ok()?)));
                    self.unsaved.par_extend(taken);
                }
            }
        }
    }

    /// Writes the facts that the packs lack to the small one, from which those that no file has any more are dropped.
    pub fn save_recent(&self, directory: &Path, files: &[FileRecord]) -> io::Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let recent = self.recent.iter().flat_map(Pack::entries).map(|entry| entry.key.hash);
        let hashes: FxHashSet<Hash> = recent.chain(self.unsaved.keys().map(|key| key.hash)).collect();
        let kept = files.iter().filter(|file| hashes.contains(&file.hash));
        self.write(&directory.join(RECENT), kept.map(|file| Entry { key: Key::of(file), file: NOT_IN_MAP }).collect())
    }

    /// Saves the facts of the files of a new base.
    pub fn save_all(&self, directory: &Path, files: &[FileRecord]) -> io::Result<()> {
        let entries = files.iter().zip(0..).map(|(record, file)| Entry { key: Key::of(record), file });
        self.write(&directory.join(BASE), entries.collect())?;
        _ = fs::remove_file(directory.join(RECENT));
        Ok(())
    }

    fn write(&self, path: &Path, mut entries: Vec<Entry>) -> io::Result<()> {
        entries.sort_unstable_by_key(|entry| (entry.key, entry.file));
        entries.dedup_by_key(|entry| entry.key);
        let mut sections = vec![Bytes::new()];
        entries.retain(|entry| {
            let Ok(Encoded { rest, terms }) = self.get(entry.key) else { return false };
            sections.extend([rest, if entry.file == NOT_IN_MAP { terms.bytes() } else { Bytes::new() }]);
            true
        });
        sections[0] = Bytes::copy_from_slice(bytemuck::cast_slice(&entries));
        sealed::write(path, FINGERPRINT, &sections)
    }
}

/// Runs `link` on facts that are loaded as it asks for them. What no pack has is parsed: from the content that `replaced` gives
/// its path, or else from the tree.
pub fn with_facts<T>(
    scan: &Scan,
    root: &Path,
    packs: &[Packs],
    replaced: &BTreeMap<&str, Option<Vec<u8>>>,
    link: impl FnOnce(&Parsed) -> T,
) -> forge_records::Result<T> {
    let failure = OnceLock::new();
    let load = |file: FileId| {
        let record = &scan.files[file.index()];
        let facts = match (packs.iter().find_map(|packs| packs.facts(record)), replaced.get(&*record.path)) {
            (Some(facts), _) => Ok(facts),
            (None, Some(Some(bytes))) => Ok(format_of(&record.path).parse(bytes)),
            (None, _) => forge_stacks::parse_file(root, record),
        };
        facts.unwrap_or_else(|error| {
            failure.get_or_init(|| error);
            format_of(&record.path).parse(b"")
        })
    };
    let result = link(&Parsed::on_demand(scan, &load));
    failure.into_inner().map_or(Ok(result), Err)
}
