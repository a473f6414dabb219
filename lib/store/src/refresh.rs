//! Compares a tree with its saved map, and maps it again where they differ.

use std::{io, path::Path, sync::Once};

use bytes::Bytes;
use forge_parse::{Facts, Parsed, ParsedFile};
use forge_records::{
    Error, ErrorKind, Result,
    digest::{Hash, Hasher},
    graph::Graph,
    scan::{FileRecord, Origin, Scan, SkipReason},
};
use forge_scan::{Survey, Tree};
use forge_stacks::format_of;
use rayon::prelude::*;

use crate::{
    Cache, Freshness, Map, Store,
    facts::{Slot, Slots},
    notices,
    sealed::{self, Fault},
    verify,
};

pub const MAP: &str = "map";
pub const SURVEY: &str = "survey";

/// How often a tree is scanned when its files keep changing before they are parsed.
const ATTEMPTS: usize = 5;

/// Other roots are asked for facts only when that is quicker than parsing.
const FEWEST_WORTH_BORROWING: usize = 8;

impl Store<'_> {
    /// The map of the tree as it is now. Only what has changed since the saved map is parsed.
    pub fn current(&self, tree: &Tree) -> Result<Map> {
        Session::new(self, tree).refresh(false)
    }

    /// The saved map, which is stale unless the tree still has the same manifest and files.
    pub fn frozen(&self, tree: &Tree) -> Result<Map> {
        Session::new(self, tree).refresh(true)
    }

    /// The saved map, whatever has become of the tree. Without one, the current map.
    pub fn unverified(&self, tree: &Tree) -> Result<Map> {
        let session = Session::new(self, tree);
        session
            .saved_map()
            .map_or_else(|| session.refresh(false), |saved| Ok(session.map(saved.graph, Freshness::Unverified)))
    }

    /// Saves a map that was linked from `parsed`, perhaps elsewhere, as that of `tree`.
    pub fn save(&self, tree: &Tree, parsed: &Parsed, graph: &Graph) -> Result<()> {
        let cache =
            self.cache.as_ref().ok_or_else(|| Error::input("there is no cache to save to; give --cache-dir"))?;
        let directory = cache.directory_of(tree);
        let mut slots = Slots::empty(parsed.files.iter().map(|file| &file.record));
        slots.slots().par_iter_mut().zip(&parsed.files).for_each(|(slot, file)| slot.set(&file.facts));
        (cache.prepare(tree).and_then(|()| slots.save(&directory)).and_then(|()| write_map(&directory, graph)))
            .map_err(|cause| Error::failed(format!("cannot save the map in {}: {cause}", directory.display())))
    }
}

/// One use of one root's part of the cache.
pub(crate) struct Session<'a> {
    store: &'a Store<'a>,
    tree: &'a Tree,
    directory: Option<std::path::PathBuf>,
    damage_warning: Once,
    write_warning: Once,
}

struct SavedMap {
    graph: Graph,
    input: Bytes,
}

impl<'a> Session<'a> {
    pub fn new(store: &'a Store, tree: &'a Tree) -> Self {
        let directory = store.cache.as_ref().map(|cache| cache.directory_of(tree));
        Self { store, tree, directory, damage_warning: Once::new(), write_warning: Once::new() }
    }

    fn refresh(&self, is_frozen: bool) -> Result<Map> {
        let sections = self.read(SURVEY);
        let (input, survey) = decode_survey(&sections);
        let holds = || self.tree.withheld.is_empty() && survey.holds(&self.tree.root);
        let (saved, holds) = rayon::join(|| self.saved_map(), holds);
        let mut saved = match saved {
            Some(saved) if holds && saved.input == input => return Ok(self.map(saved.graph, Freshness::Current)),
            other => other,
        };
        let mut attempt = 1;
        loop {
            let scan = self.scan(&survey)?;
            match saved.take() {
                Some(saved) if saved.input == input_of_scan(&scan).0[..] => {
                    return Ok(self.map(saved.graph, Freshness::Current));
                }
                Some(saved) if is_frozen => {
                    verify::require_same(&saved.graph, self.tree, &scan, "run again without --frozen")?
                }
                None if is_frozen => return Err(Error::stale("this tree has no saved map; run once without --frozen")),
                _ => {}
            }
            match self.build(scan) {
                Err(error) if error.kind == ErrorKind::Stale && attempt < ATTEMPTS => attempt += 1,
                result => return Ok(self.map(result?, Freshness::Current)),
            }
        }
    }

    /// Scans the tree with the help of the saved survey.
    pub fn scan_again(&self) -> Result<Scan> {
        self.scan(&decode_survey(&self.read(SURVEY)).1)
    }

    pub fn map(&self, mut graph: Graph, freshness: Freshness) -> Map {
        graph.set_root(&self.tree.root.to_string_lossy());
        notices::of(&graph).iter().for_each(|notice| self.store.observer.warn(notice));
        let cache_directory = self.directory.clone().filter(|directory| directory.is_dir());
        Map {
            graph,
            root: self.tree.root.clone(),
            freshness,
            cache_directory,
            is_cache_read_only: self.store.is_read_only,
        }
    }

    fn scan(&self, previous: &Survey) -> Result<Scan> {
        let (scan, survey) = forge_scan::scan(self.tree, previous)?;
        self.write(|directory| {
            let survey = postcard::to_stdvec(&survey).map_err(io::Error::other)?;
            sealed::write(&directory.join(SURVEY), &version(), &[&input_of_scan(&scan).0[..], &survey])
        });
        Ok(scan)
    }

    fn build(&self, scan: Scan) -> Result<Graph> {
        let observer = self.store.observer;
        let mut slots = self.known_facts(&scan);
        observer.parsing(slots.missing());
        let files = scan.files.into_par_iter().zip(slots.slots()).with_max_len(16).map(|(mut record, slot)| {
            if let Some(facts) = slot.facts() {
                return Ok(ParsedFile { record, facts });
            }
            let mut facts = match forge_stacks::parse_file(&self.tree.root, &record) {
                Ok(facts) => facts,
                Err(stale) => self.parse_as_it_is(&mut record, slot).ok_or(stale)?,
            };
            if self.writable_cache().is_some() {
                slot.set(&facts);
                // A parser's tables have room to grow, and decoded ones have none.
                facts = slot.facts().unwrap_or(facts);
            }
            observer.parsed();
            Ok(ParsedFile { record, facts })
        });
        let files = files.collect::<Result<_>>()?;
        let parsed = Parsed { origin: scan.header.origin, files, skipped: scan.skipped };
        parsed
            .skipped
            .iter()
            .filter_map(|skipped| skipped.warning())
            .for_each(|warning| observer.warn(&warning.to_string()));

        let ((), graph) = rayon::join(|| self.write(|directory| slots.save(directory)), || forge_stacks::link(&parsed));
        // Freeing the facts takes about as long as saving the map, and nothing waits for it.
        rayon::spawn(move || drop(parsed));
        self.write(|directory| write_map(directory, &graph));
        if let Some(cache) = self.writable_cache()
            && let Err(cause) = cache.collect_if_due()
        {
            self.write_warning.call_once(|| observer.warn(&format!("cannot clean {cache}: {cause}")));
        }
        Ok(graph)
    }

    /// Parses a file that was rewritten after the scan, and makes its record that of the bytes which were read. A build
    /// file may have decided the scan's manifest, so it needs a new scan.
    fn parse_as_it_is(&self, record: &mut FileRecord, slot: &mut Slot) -> Option<Facts> {
        let format = format_of(&record.path);
        if format.is_build_file() {
            return None;
        }
        let bytes = forge_scan::read_source(&self.tree.root, &record.path, record.size.into()).ok()?;
        (record.hash, record.size) = (Hash::of(&bytes), bytes.len() as u32);
        *slot = Slot::empty(record);
        Some(format.parse(&bytes))
    }

    fn known_facts(&self, scan: &Scan) -> Slots {
        let mut slots = Slots::empty(&scan.files);
        if let (Some(cache), Some(directory)) = (&self.store.cache, &self.directory) {
            slots.fill(directory);
            if slots.is_damaged {
                self.warn_of(Fault::Damaged);
            }
            if slots.missing() >= FEWEST_WORTH_BORROWING {
                slots.borrow(cache.directories().iter().filter(|other| *other != directory));
            }
        }
        slots
    }

    fn saved_map(&self) -> Option<SavedMap> {
        let mut sections = self.read(MAP);
        let input = sections.pop()?;
        Some(SavedMap { graph: Graph::from_sections(sections)?, input })
    }

    /// The sections of one of the root's files, or none.
    fn read(&self, name: &str) -> Vec<Bytes> {
        let Some(directory) = &self.directory else { return Vec::new() };
        sealed::read(&directory.join(name), &version()).inspect_err(|&fault| self.warn_of(fault)).unwrap_or_default()
    }

    fn write(&self, write: impl FnOnce(&Path) -> io::Result<()>) {
        let (Some(cache), Some(directory)) = (self.writable_cache(), &self.directory) else { return };
        if let Err(cause) = cache.prepare(self.tree).and_then(|()| write(directory)) {
            self.write_warning.call_once(|| {
                self.store.observer.warn(&format!(
                    "cannot write the cache in {}: {cause}; the answer is right, but the next one will be slow too",
                    directory.display()
                ));
            });
        }
    }

    /// What is saved for a root is always the map of its whole tree.
    fn writable_cache(&self) -> Option<&Cache> {
        self.store.cache.as_ref().filter(|_| !self.store.is_read_only && self.tree.withheld.is_empty())
    }

    fn warn_of(&self, fault: Fault) {
        let message = match fault {
            Fault::Missing => return,
            Fault::Foreign => "this tree's cache was not made by this build of forge, so it is rebuilt",
            Fault::Damaged => "this tree's cache is damaged, so it is rebuilt",
        };
        self.damage_warning.call_once(|| self.store.observer.warn(message));
    }
}

/// The input that the survey vouches for, and the survey.
fn decode_survey(sections: &[Bytes]) -> (&[u8], Survey<'_>) {
    match sections {
        [input, survey] => (input, postcard::from_bytes(survey).unwrap_or_default()),
        _ => Default::default(),
    }
}

fn write_map(directory: &Path, graph: &Graph) -> io::Result<()> {
    let header = graph.header();
    let mut sections = graph.to_sections();
    sections.push(input(&header.snapshot_id, &header.origin, graph.skipped()).0.to_vec().into());
    sealed::write(&directory.join(MAP), &version(), &sections)
}

fn input_of_scan(scan: &Scan) -> Hash {
    input(&scan.header.scan_id, &scan.header.origin, scan.skipped.iter().map(|entry| (&*entry.path, entry.reason)))
}

/// Names all that a map is made from. Beyond the snapshot, a map also reports what was skipped.
fn input<'a>(snapshot_id: &str, origin: &Origin, skipped: impl Iterator<Item = (&'a str, SkipReason)>) -> Hash {
    let mut hasher = Hasher::default();
    hasher.text(snapshot_id);
    hasher.text(origin.manifest_path.as_deref().unwrap_or_default());
    hasher.update([origin.manifest_discovered.into(), origin.filtered.into()]);
    for (path, reason) in skipped {
        hasher.text(path);
        hasher.update([reason as u8]);
    }
    hasher.finish()
}

fn version() -> String {
    crate::FINGERPRINT.to_owned()
}
