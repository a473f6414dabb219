//! Makes the map of a scan, from as much as the cache still has. Start at [`Session::build`].

use std::sync::OnceLock;

use forge_parse::{Facts, Parsed};
use forge_records::{
    Error, Result,
    digest::Hash,
    graph::{FileId, Graph},
    scan::{FileRecord, Scan},
};
use forge_stacks::format_of;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;

use crate::{
    Store, Tree,
    facts::{Encoded, Key, Packs},
    saved::{self, SavedBase},
    sealed::Fault,
    session::Session,
};

/// Other roots are asked for facts only when that is quicker than parsing.
const FEWEST_WORTH_BORROWING: usize = 8;

impl Store<'_> {
    /// Links facts that were parsed elsewhere, and saves them and their map as those of `tree`.
    pub fn link_and_save(&self, tree: &Tree, scan: &Scan, mut facts: Vec<Facts>) -> Result<Graph> {
        if scan.header.origin.is_system() {
            return self.link_and_save_system(tree, scan, facts);
        }
        let cache =
            self.cache.as_ref().ok_or_else(|| Error::input("there is no cache to save to; give --cache-dir"))?;
        let (directory, mut packs) = (cache.directory_of(tree), Packs::default());
        let encoded: Vec<Encoded> = facts.par_iter_mut().map(Encoded::new).collect();
        for (file, encoded) in scan.files.iter().zip(encoded) {
            packs.add(Key::of(file), encoded);
        }
        let (graph, memory) = forge_stacks::linkers().link_for_updates(Parsed::new(scan, facts));
        let saving = cache.prepare(tree).and_then(|()| packs.save_all(&directory, &scan.files));
        match saving.and_then(|()| saved::write_whole(&directory, scan, &graph, &memory)) {
            Ok(()) => Ok(graph),
            Err(cause) => Err(Error::failed(format!("cannot save the map in {}: {cause}", directory.display()))),
        }
    }
}

impl Session<'_> {
    /// It is stale if a file cannot be parsed as the scan saw it.
    pub fn build(&self, mut scan: Scan, base: Option<&SavedBase>) -> Result<Graph> {
        let graph =
            if scan.header.origin.is_system() { self.build_system(&mut scan)? } else { self.link(&mut scan, base)? };
        for warning in scan.skipped.iter().filter_map(|skipped| skipped.warning()) {
            self.store.observer.warn(&warning.to_string());
        }
        rayon::spawn(move || drop(scan));
        self.clean_if_due();
        Ok(graph)
    }

    fn link(&self, scan: &mut Scan, base: Option<&SavedBase>) -> Result<Graph> {
        let mut packs = self
            .directory
            .as_deref()
            .map(|directory| Packs::open(directory, base.map(|base| &base.tables)))
            .unwrap_or_default();
        let updated = match base {
            Some(base) => self.update(scan, base, &mut packs)?,
            None => None,
        };
        updated.map_or_else(|| self.link_whole(scan, packs), Ok)
    }

    /// Links only what differs from the base. `None` if a new base is due.
    fn update(&self, scan: &mut Scan, saved: &SavedBase, packs: &mut Packs) -> Result<Option<Graph>> {
        let before = saved.tables.contents();
        let pairs = before.merge_join_by(scan.files.iter().enumerate(), |old, new| old.0.cmp(new.1.path.as_bytes()));
        let changed = pairs.filter_map(|pair| match pair {
            EitherOrBoth::Both(old, (index, new)) if old.1 != new.hash => Some(index),
            EitherOrBoth::Right((index, _)) => Some(index),
            _ => None,
        });
        let changed: Vec<usize> = changed.collect();
        let (base, parsing) =
            rayon::join(|| saved.with_memory(self.read(saved::MEMORY)), || self.parse_unknown(scan, &changed, packs));
        parsing?;
        let Some(base) = base.filter(|_| !packs.is_damaged) else { return Ok(None) };

        let fault = OnceLock::new();
        let load = |file: FileId| {
            let record = &scan.files[file.index()];
            packs.facts(record).unwrap_or_else(|| {
                fault.get_or_init(|| ());
                format_of(&record.path).parse(b"")
            })
        };
        let parsed = Parsed::on_demand(scan, &load);
        let graph = forge_stacks::linkers().update(&base, &parsed).filter(|_| fault.get().is_none());
        if let Some(graph) = &graph {
            rayon::join(
                || self.write(|directory| saved::write_top(directory, scan, graph, &saved.input)),
                || self.write(|directory| packs.save_recent(directory, &scan.files)),
            );
        }
        Ok(graph)
    }

    fn link_whole(&self, scan: &mut Scan, mut packs: Packs) -> Result<Graph> {
        let all: Vec<usize> = (0..scan.files.len()).collect();
        self.parse_unknown(scan, &all, &mut packs)?;
        rayon::broadcast(|_| forge_parse::words::forget());
        let ((), facts) = rayon::join(
            || self.write(|directory| packs.save_all(directory, &scan.files)),
            || scan.files.par_iter().map(|file| packs.facts(file)).collect::<Option<Vec<Facts>>>(),
        );
        drop(packs);
        let parsed = Parsed::new(scan, facts.ok_or_else(|| Error::failed("the cache changed while it was read"))?);
        if self.writable_cache().is_none() {
            return Ok(forge_stacks::link(&parsed));
        }
        let (graph, memory) = forge_stacks::linkers().link_for_updates(parsed);
        self.write(|directory| saved::write_whole(directory, scan, &graph, &memory));
        Ok(graph)
    }

    /// Adds to `packs` the facts of those files, among the given places of the scan, that it lacks.
    fn parse_unknown(&self, scan: &mut Scan, places: &[usize], packs: &mut Packs) -> Result<()> {
        let lacking = |packs: &Packs, places: &[usize]| -> Vec<(usize, Fault)> {
            places.par_iter().filter_map(|&at| Some((at, packs.get(Key::of(&scan.files[at])).err()?))).collect()
        };
        let (mut places, faults): (Vec<usize>, Vec<Fault>) = lacking(packs, places).into_iter().unzip();
        packs.is_damaged |= faults.contains(&Fault::Damaged);
        if packs.is_damaged {
            self.warn_of(Fault::Damaged);
        }
        if let Some(cache) = self.store.cache.as_ref().filter(|_| places.len() >= FEWEST_WORTH_BORROWING) {
            let keys: Vec<Key> = places.iter().map(|&at| Key::of(&scan.files[at])).collect();
            packs.borrow(&keys, cache.directories().into_iter().filter(|other| Some(other) != self.directory.as_ref()));
            places = lacking(packs, &places).into_iter().map(|(at, _)| at).collect();
        }

        if !places.is_empty() {
            self.store.observer.parsing(places.len());
        }
        let results = places.par_iter().with_max_len(16).map(|&at| self.parse(&scan.files[at]));
        let mut has_moved_on = false;
        for (&at, (rewritten, encoded)) in places.iter().zip(results.collect::<Result<Vec<_>>>()?) {
            if let Some((hash, size)) = rewritten {
                (scan.files[at].hash, scan.files[at].size, has_moved_on) = (hash, size, true);
            }
            packs.add(Key::of(&scan.files[at]), encoded);
        }
        if has_moved_on {
            scan.renew_id();
        }
        Ok(())
    }

    /// The encoded facts of a file, with its new hash and size if it was rewritten after the scan. A build file may have
    /// decided the scan's manifest, so then it needs a new scan.
    fn parse(&self, record: &FileRecord) -> Result<(Option<(Hash, u32)>, Encoded)> {
        let format = format_of(&record.path);
        let (rewritten, bytes) = match forge_parse::read_source(&self.tree.root, record) {
            Ok(bytes) => (None, bytes),
            Err(stale) if format.is_build_file() => return Err(stale),
            Err(stale) => {
                let bytes =
                    forge_scan::read_source(&self.tree.root, &record.path, record.size.into()).or(Err(stale))?;
                (Some((Hash::of(&bytes), bytes.len() as u32)), bytes)
            }
        };
        let encoded = Encoded::new(&mut format.parse(&bytes));
        self.store.observer.parsed();
        Ok((rewritten, encoded))
    }
}
