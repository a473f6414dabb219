use std::{
    cell::Cell,
    collections::BTreeMap,
    hash::BuildHasher,
    panic::{self, AssertUnwindSafe},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use forge_parse::{Body, Declaration, DeclarationId, Facts, Parsed};
use forge_records::{
    graph::{FileId, NodeId, Severity},
    manifest::{Component, Manifest},
    paths,
    scan::FileRecord,
};
use hashbrown::HashTable;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{
    Fragment, Key, Offer, Scope,
    changes::{Changes, State},
    memory::{Recorder, Sift, lock},
    reads::{self, Read},
    test_edges,
};

/// All that a linker knows: each file's facts, and the nodes that exist before anything is resolved. Those are the
/// files, then the components, then the declarations of each file in turn.
///
/// It notes what is read of it, so that an update links only what read something that has changed. For that, whatever a
/// linker keeps for several files must be worked out in [`Self::prepare`] or [`Self::on_behalf_of`].
pub struct Repository<'a> {
    pub manifest: &'a Manifest,
    pub(crate) parsed: &'a Parsed<'a>,
    pub(crate) changes: &'a Changes<'a>,
    files: &'a [FileRecord],
    by_path: OnceLock<HashTable<FileId>>,
    components: FxHashMap<&'a str, usize>,
    /// For each file, and once more, the node of its first declaration.
    first_declarations: Vec<u32>,
    /// Those of the base, if this is an update.
    sifts: Option<&'a BTreeMap<String, Sift>>,
    recorder: Option<&'a Recorder>,
    needs_whole_link: AtomicBool,
}

thread_local! {
    static IS_PREPARING: Cell<bool> = const { Cell::new(false) };
}

/// Files and their facts.
impl<'a> Repository<'a> {
    pub(crate) fn new(
        parsed: &'a Parsed<'a>,
        changes: &'a Changes<'a>,
        sifts: Option<&'a BTreeMap<String, Sift>>,
        recorder: Option<&'a Recorder>,
    ) -> Self {
        let (files, manifest) = (&parsed.scan.files, &parsed.scan.header.origin.manifest);
        let mut first_declarations = vec![(files.len() + manifest.components.len()) as u32];
        for (index, count) in changes.declaration_counts.iter().enumerate() {
            first_declarations.push(first_declarations[index] + count);
        }
        Self {
            manifest,
            parsed,
            changes,
            files,
            by_path: OnceLock::new(),
            components: manifest.components.iter().map(|component| &*component.id).zip(0..).collect(),
            first_declarations,
            sifts,
            recorder,
            needs_whole_link: AtomicBool::new(false),
        }
    }

    /// For tables that have an entry for each file.
    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// The files that have a body of this type, sorted by path.
    pub fn files_with<T: Body>(&self) -> Vec<FileId> {
        self.offers(Scope::body::<T>()).map(|offer| offer.file).collect()
    }

    /// The files whose paths start with the given text, sorted.
    pub fn files_starting_with(&self, start: &str) -> impl Iterator<Item = FileId> + use<> {
        self.note(|| Read::listing(paths::parent(start)));
        let first = self.files.partition_point(|file| *file.path < *start);
        let count = self.files[first..].partition_point(|file| file.path.starts_with(start));
        (first as u32..(first + count) as u32).map(FileId)
    }

    #[inline]
    pub fn file_at(&self, path: &str) -> Option<FileId> {
        self.note(|| Read::path(path));
        let hash = |path: &str| FxBuildHasher.hash_one(path);
        let by_path = self.by_path.get_or_init(|| {
            let mut table = HashTable::with_capacity(self.files.len());
            for file in (0..self.files.len() as u32).map(FileId) {
                table.insert_unique(hash(self.path(file)), file, |&file| hash(self.path(file)));
            }
            table
        });
        by_path.find(hash(path), |&file| self.path(file) == path).copied()
    }

    /// What files offer under a key, sorted by file.
    #[inline]
    pub fn offers(&self, key: Key) -> impl Iterator<Item = Offer> + use<'a> {
        self.note(|| Read::offers(key));
        self.changes.offers(key)
    }

    #[inline]
    pub fn is_offered(&self, key: Key) -> bool {
        self.note(|| Read::any_offer(key));
        self.changes.offers(key).next().is_some()
    }

    #[inline]
    pub fn path(&self, file: FileId) -> &'a str {
        &self.files[file.index()].path
    }

    #[inline]
    pub fn facts(&self, file: FileId) -> &'a Facts {
        self.touch(file);
        self.parsed.facts(file)
    }

    /// The facts of a file, for a caller that looks only at what one of the file's offers is a digest of. It then depends on
    /// that offer and not on the rest of the file. `digest` gives the offer's key, if the file makes one.
    pub fn facts_by_digest(&self, file: FileId, digest: fn(&Facts) -> Option<Key>) -> &'a Facts {
        let facts = self.parsed.facts(file);
        self.note(|| digest(facts).map_or(Read::facts(file), Read::offers));
        facts
    }

    /// Notes that something which was kept of a file's facts is used again.
    #[inline]
    pub fn touch(&self, file: FileId) {
        self.note(|| Read::facts(file));
    }

    /// The index in the manifest of the component that owns the file.
    pub fn component_index(&self, file: FileId) -> Option<usize> {
        self.components.get(self.files[file.index()].component.as_deref()?).copied()
    }

    pub fn component(&self, file: FileId) -> Option<&'a Component> {
        self.manifest.components.get(self.component_index(file)?)
    }

    #[inline]
    fn note(&self, read: impl Fn() -> Read) {
        // If it is not known who reads, everyone may depend on it.
        if let Some(recorder) = self.recorder
            && !reads::note(read())
        {
            lock(&recorder.preparation).push(read());
        }
    }
}

/// Nodes.
impl<'a> Repository<'a> {
    pub fn component_node(&self, index: usize) -> NodeId {
        NodeId((self.files.len() + index) as u32)
    }

    #[inline]
    pub fn node(&self, file: FileId, declaration: DeclarationId) -> NodeId {
        self.touch(file);
        NodeId(self.first_declarations[file.index()] + declaration.0)
    }

    /// The node that a use belongs to: the declaration around it, or else the file.
    #[inline]
    pub fn owner(&self, file: FileId, declaration: Option<DeclarationId>) -> NodeId {
        declaration.map_or(file.node(), |declaration| self.node(file, declaration))
    }

    /// The declaration behind `node`, if it is one of `file`.
    #[inline]
    pub fn declaration_in(&self, file: FileId, node: NodeId) -> Option<&'a Declaration> {
        self.facts(file).declarations.get(node.0.checked_sub(self.first_declarations[file.index()])? as usize)
    }

    /// The file and the declaration behind a node, if it is a declaration's.
    pub fn declaration_of(&self, node: NodeId) -> Option<(FileId, DeclarationId)> {
        let index = self.first_declarations.partition_point(|&first| first <= node.0).checked_sub(1)?;
        (index < self.files.len())
            .then(|| (FileId(index as u32), DeclarationId(node.0 - self.first_declarations[index])))
    }

    /// The ids of the nodes of a file's declarations.
    #[inline]
    pub(crate) fn declaration_nodes(&self, file: FileId) -> std::ops::Range<u32> {
        self.first_declarations[file.index()]..self.first_declarations[file.index() + 1]
    }

    pub(crate) fn node_count(&self) -> usize {
        self.first_declarations[self.files.len()] as usize
    }
}

/// The ways to do work, which differ in what depends on its reads.
impl<'a> Repository<'a> {
    /// Works out something that every file may depend on, such as the modules of a build. If anything that it reads
    /// changes, the whole repository is linked again.
    pub fn prepare<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(recorder) = self.recorder else { return work() };
        let was_preparing = IS_PREPARING.replace(true);
        let (result, reads) = reads::collect(work);
        IS_PREPARING.set(was_preparing);
        lock(&recorder.preparation).extend(reads);
        result
    }

    /// Works out something of a file that is kept for whoever asks, such as the ancestors of a class. Whoever touches the
    /// file then depends on what this reads.
    pub fn on_behalf_of<T>(&self, file: FileId, work: impl FnOnce() -> T) -> T {
        let Some(recorder) = self.recorder else { return work() };
        let (result, reads) = reads::collect(work);
        lock(&recorder.reads_on_behalf[file.index()]).extend(reads);
        self.touch(file);
        result
    }

    /// Looks on every core for something that few of the files with a body of type `T` have, such as the registration of
    /// a plugin. The caller depends only on those that have it, and an update does not look at the others again unless
    /// they are affected. No two searches have the same `name`.
    pub fn sift<T: Body, F: Send>(&self, name: &str, find: impl Fn(FileId) -> Option<F> + Sync) -> Vec<(FileId, F)> {
        let before = self.sifts.and_then(|sifts| sifts.get(name));
        let mut known = Vec::new();
        for former in before.iter().flat_map(|sift| &sift.files) {
            known.extend(self.changes.present_ids[former.index()]);
        }
        let files: Vec<FileId> = known.iter().copied().merge(self.files_to_link::<T>()).dedup().collect();
        let results: Vec<_> = files.par_iter().map(|&file| self.for_file(file, || find(file))).collect();

        let mut found = Vec::new();
        for (file, (result, reads)) in files.into_iter().zip(results) {
            let Some(result) = result else { continue };
            self.note(|| Read::path(self.path(file)));
            reads.into_iter().for_each(|read| self.note(|| read));
            found.push((file, result));
        }
        let files: Vec<FileId> = found.iter().map(|&(file, _)| file).collect();
        if self.sifts.is_some() && before.is_none_or(|sift| sift.is_preparation && files != known) {
            self.needs_whole_link.store(true, Ordering::Relaxed);
        }
        if let Some(recorder) = self.recorder {
            lock(&recorder.sifts).insert(name.to_owned(), Sift { files, is_preparation: IS_PREPARING.get() });
        }
        found
    }

    /// Runs `link` on every core, for each file with a body of type `T` that has to be linked. It adds the edges that
    /// leave the file's nodes, and need not treat tests apart. A fault in it costs that one file.
    pub fn link_each<T: Body>(&self, link: impl Fn(FileId, &mut Fragment<'a>) + Sync) -> Vec<Fragment<'a>> {
        let link_file = |file: FileId| {
            let mut fragment = Fragment::default();
            self.touch(file);
            if panic::catch_unwind(AssertUnwindSafe(|| link(file, &mut fragment))).is_err() {
                fragment = Fragment::default();
                fragment.diagnostic(Severity::Error, "linker-fault", Some(file), "the linker failed on this file");
            }
            test_edges::convert(self, file, &mut fragment);
            fragment.count_unresolved();
            fragment.edges.shrink_to_fit();
            fragment.file = Some(file);
            fragment
        };
        let files = if self.needs_whole_link() { Vec::new() } else { self.files_to_link::<T>() };
        files.par_iter().map(|&file| self.for_file(file, || link_file(file)).0).collect()
    }

    /// Whether an update has found that what was prepared for the base no longer holds.
    pub(crate) fn needs_whole_link(&self) -> bool {
        self.needs_whole_link.load(Ordering::Relaxed)
    }

    fn files_to_link<T: Body>(&self) -> Vec<FileId> {
        let files = self.changes.offers(Scope::body::<T>()).map(|offer| offer.file);
        files.filter(|file| self.changes.states[file.index()] != State::Fresh).collect()
    }

    /// Does work whose reads make the file stale when they change.
    fn for_file<T>(&self, file: FileId, work: impl FnOnce() -> T) -> (T, Vec<Read>) {
        let Some(recorder) = self.recorder else { return (work(), Vec::new()) };
        let (result, reads) = reads::collect(work);
        lock(&recorder.reads[file.index()]).extend(&reads);
        (result, reads)
    }
}
