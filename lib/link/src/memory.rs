//! What linking a whole repository leaves for the updates that follow. Start at [`Base`].

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use forge_records::{
    digest::Hash,
    graph::{FileId, NodeId, Table, Tables},
};
use serde::{Deserialize, Serialize};

use crate::{offers::Offers, reads::Read};

/// The base layer of a graph, and how it came about. The default is that of an empty repository.
#[derive(Default)]
pub struct Base {
    pub tables: Tables,
    pub memory: Memory,
}

/// All that a reader of the graph does not need.
#[derive(Default)]
pub struct Memory {
    pub(crate) offers: Offers,
    /// For each file, what linking it read.
    pub(crate) reads: ReadLists,
    /// For each file, what was read to work out what others ask of it.
    pub(crate) reads_on_behalf: ReadLists,
    /// An encoded [`Account`].
    pub(crate) account: Bytes,
}

impl Memory {
    pub fn to_sections(&self) -> Vec<Bytes> {
        let tables = [self.offers.to_sections(), self.reads.to_sections(), self.reads_on_behalf.to_sections()];
        [tables.concat(), vec![self.account.clone()]].concat()
    }

    pub fn from_sections(sections: &mut impl Iterator<Item = Bytes>) -> Option<Self> {
        Some(Self {
            offers: Offers::from_sections(sections)?,
            reads: ReadLists::from_sections(sections)?,
            reads_on_behalf: ReadLists::from_sections(sections)?,
            account: sections.next()?,
        })
    }
}

forge_records::tables! {
    /// A sorted list of reads for each file.
    pub(crate) struct ReadLists {
        reads: Read,
        starts: u32,
    }
}

impl ReadLists {
    pub fn new(lists: Vec<Mutex<Vec<Read>>>) -> Self {
        let (mut reads, mut starts) = (Vec::new(), vec![0]);
        for list in lists {
            let mut list = list.into_inner().unwrap_or_else(PoisonError::into_inner);
            list.sort_unstable();
            list.dedup();
            reads.extend(list);
            starts.push(reads.len() as u32);
        }
        Self { reads: Table::from(reads), starts: Table::from(starts) }
    }

    /// The list of each file in turn.
    pub fn iter(&self) -> impl Iterator<Item = &[Read]> {
        let reads: &[Read] = &self.reads;
        self.starts.windows(2).map(move |span| &reads[span[0] as usize..span[1] as usize])
    }
}

/// The irregular part of a [`Memory`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Account<'a> {
    pub manifest: Option<Hash>,
    pub has_odd_paths: bool,
    /// What was read to work out things that every file may depend on.
    pub preparation: Vec<Read>,
    pub sifts: BTreeMap<String, Sift>,
    /// What the parsers found wrong.
    pub problems: Vec<(FileId, Vec<forge_parse::Problem>)>,
    /// One for each linker, and then one for the HTTP join.
    #[serde(borrow)]
    pub runs: Vec<Run<'a>>,
}

/// The outcome of [`Repository::sift`](crate::Repository::sift).
#[derive(Serialize, Deserialize)]
pub(crate) struct Sift {
    /// The files in which something was found.
    pub files: Vec<FileId>,
    pub is_preparation: bool,
}

/// What one linker did.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Run<'a> {
    /// What it read outside the linking of single files.
    pub reads: Vec<Read>,
    #[serde(borrow)]
    pub parts: Vec<SavedPart<'a>>,
}

/// What a fragment holds beyond the edges and unresolved uses of its own file, which are in the base.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedPart<'a> {
    pub file: Option<FileId>,
    /// Encoded [`Rows`](crate::parts::Rows), or empty.
    #[serde(borrow, with = "serde_bytes")]
    pub rows: Cow<'a, [u8]>,
    /// An encoded [`Report`](crate::http::instances::Report), or empty.
    #[serde(borrow, with = "serde_bytes")]
    pub traffic: Cow<'a, [u8]>,
    /// The ids that its nodes have in the base.
    pub node_ids: Vec<NodeId>,
}

/// Gathers the reads while a whole repository is linked.
pub(crate) struct Recorder {
    pub reads: Vec<Mutex<Vec<Read>>>,
    pub reads_on_behalf: Vec<Mutex<Vec<Read>>>,
    pub preparation: Mutex<Vec<Read>>,
    pub sifts: Mutex<BTreeMap<String, Sift>>,
}

impl Recorder {
    pub fn new(files: usize) -> Self {
        let lists = || (0..files).map(|_| Mutex::default()).collect();
        Self { reads: lists(), reads_on_behalf: lists(), preparation: Mutex::default(), sifts: Mutex::default() }
    }
}

/// Nothing panics while it holds one of the recorder's locks.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
