//! Compares a repository with a base, and finds the files that must be linked again. Start at [`Changes::since`].

use std::cmp::Ordering;

use forge_parse::Parsed;
use forge_records::{graph::FileId, paths};
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{Base, Key, Linker, Offer, Scope, offers::Offers, reads::Read};

/// How a file stands to the base.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// All that the base holds of it is still true.
    Fresh,
    /// Its content is the same, but something that it read is not.
    Stale,
    /// It is new, or has other content.
    Changed,
}

pub struct Changes<'a> {
    pub base: &'a Base,
    /// For each present file.
    pub states: Vec<State>,
    /// For each present file, its id in the base.
    pub former_ids: Vec<Option<FileId>>,
    /// For each file of the base, its present id.
    pub present_ids: Vec<Option<FileId>>,
    /// For each present file.
    pub declaration_counts: Vec<u32>,
    /// Whether a file was added or removed.
    pub has_other_paths: bool,
    /// Those of the changed files.
    offers: Offers,
    /// For each file of the base, whether what others ask of it may have changed.
    is_shaken: Vec<bool>,
    /// The questions that may have another answer now.
    questions: FxHashSet<Read>,
}

impl<'a> Changes<'a> {
    pub fn since(base: &'a Base, parsed: &Parsed, linkers: &[&Linker]) -> Self {
        let mut changes = Self::of_files(base, parsed);
        let changed: Vec<FileId> = changes.files_that_are(State::Changed).collect();
        let offers = changed.par_iter().flat_map_iter(|&file| offers_of(parsed, file, linkers));
        changes.offers = Offers::new(offers.collect());
        for &file in &changed {
            changes.declaration_counts[file.index()] = parsed.facts(file).declarations.len() as u32;
        }
        if base.tables.node_count() > 0 {
            changes.note_other_offers();
            changes.spread();
        }
        changes
    }

    /// For a system, whose files have been linked in their own repositories. It knows of no offers.
    pub fn of_counts(empty: &'a Base, parsed: &Parsed, declaration_counts: Vec<u32>) -> Self {
        Self { declaration_counts, ..Self::of_files(empty, parsed) }
    }

    pub fn files_that_are(&self, wanted: State) -> impl Iterator<Item = FileId> {
        let states = self.states.iter().enumerate();
        states.filter(move |(_, state)| **state == wanted).map(|(index, _)| FileId(index as u32))
    }

    /// Whether one of these reads of the base could give something else now.
    pub fn affect(&self, reads: &[Read]) -> bool {
        reads.iter().any(|read| match read.file() {
            Some(file) => self.is_shaken[file.index()],
            None => !self.questions.is_empty() && self.questions.contains(read),
        })
    }

    /// Sorted by file.
    #[inline]
    pub fn offers(&self, key: Key) -> impl Iterator<Item = Offer> {
        let kept = self.base.memory.offers.of(key).iter();
        let kept = kept.filter_map(|offer| Some(Offer { file: self.if_unchanged(offer.file)?, ..*offer }));
        kept.merge(self.offers.of(key).iter().copied())
    }

    /// All offers, if the base is empty.
    pub fn into_offers(self) -> Offers {
        self.offers
    }

    /// The present id of a file of the base that has the same content.
    pub fn if_unchanged(&self, former: FileId) -> Option<FileId> {
        self.present_ids[former.index()].filter(|file| self.states[file.index()] != State::Changed)
    }

    fn of_files(base: &'a Base, parsed: &Parsed) -> Self {
        let (before, now) = (base.tables.contents(), &parsed.scan.files);
        let mut changes = Self {
            base,
            states: vec![State::Changed; now.len()],
            former_ids: vec![None; now.len()],
            present_ids: vec![None; before.len()],
            declaration_counts: vec![0; now.len()],
            has_other_paths: false,
            offers: Offers::default(),
            is_shaken: vec![true; before.len()],
            questions: FxHashSet::default(),
        };
        if before.len() == 0 {
            changes.has_other_paths = true;
            return changes;
        }
        let by_path = |(_, old): &(usize, (&[u8], _, _)),
                       (_, new): &(usize, &forge_records::scan::FileRecord)|
         -> Ordering { old.0.cmp(new.path.as_bytes()) };
        for pair in before.enumerate().merge_join_by(now.iter().enumerate(), by_path) {
            match pair {
                EitherOrBoth::Both((former, (_, hash, declarations)), (index, record)) => {
                    changes.former_ids[index] = Some(FileId(former as u32));
                    changes.present_ids[former] = Some(FileId(index as u32));
                    if hash == record.hash {
                        changes.states[index] = State::Fresh;
                        changes.declaration_counts[index] = declarations as u32;
                        changes.is_shaken[former] = false;
                    }
                }
                EitherOrBoth::Left((_, (path, ..))) => changes.note_other_path(&String::from_utf8_lossy(path)),
                EitherOrBoth::Right((_, record)) => changes.note_other_path(&record.path),
            }
        }
        changes
    }

    fn note_other_path(&mut self, path: &str) {
        self.has_other_paths = true;
        self.questions.insert(Read::path(path));
        self.questions.extend(paths::ancestors(path).map(Read::listing));
    }

    fn note_other_offers(&mut self) {
        let before = self.base.memory.offers.rows.iter().filter(|offer| self.is_shaken[offer.file.index()]);
        let mut before: Vec<_> = before.map(|offer| (offer.key, self.present_ids[offer.file.index()])).collect();
        before.sort_unstable();
        let now = self.offers.rows.iter().map(|offer| (offer.key, Some(offer.file)));
        let differences = before.into_iter().merge_join_by(now, Ord::cmp).filter(|pair| !pair.is_both());
        let keys: Vec<Key> = differences.map(|pair| pair.into_left().0).collect();
        for key in keys {
            self.questions.insert(Read::offers(key));
            if self.base.memory.offers.of(key).is_empty() != self.offers(key).next().is_none() {
                self.questions.insert(Read::any_offer(key));
            }
        }
    }

    /// If `B` extends `A`, a change of `A` shakes `B`, and so makes stale the files that read `B`.
    fn spread(&mut self) {
        /// Each round reads all lists, so a longer chain is cheaper to link whole.
        const MOST_ROUNDS: usize = 32;
        let mut rounds = 0;
        while self.shake_once_more() {
            rounds += 1;
            if rounds == MOST_ROUNDS {
                self.is_shaken.fill(true);
            }
        }
        for (former, reads) in self.base.memory.reads.iter().enumerate() {
            if let Some(file) = self.if_unchanged(FileId(former as u32))
                && self.affect(reads)
            {
                self.states[file.index()] = State::Stale;
            }
        }
    }

    /// Returns whether a file was shaken that had not been.
    fn shake_once_more(&mut self) -> bool {
        let mut has_spread = false;
        for (former, reads) in self.base.memory.reads_on_behalf.iter().enumerate() {
            if !self.is_shaken[former] && self.affect(reads) {
                self.is_shaken[former] = true;
                has_spread = true;
            }
        }
        has_spread
    }
}

fn offers_of(parsed: &Parsed, file: FileId, linkers: &[&Linker]) -> Vec<Offer> {
    let (facts, mut offers) = (parsed.facts(file), Vec::new());
    if !facts.body_kind().is_empty() {
        let mut offer = |key, place| offers.push(Offer { key, file, place });
        offer(Scope::BODIES.key(facts.body_kind()), 0);
        for linker in linkers.iter().filter(|linker| linker.links(facts)) {
            (linker.offers)(facts, &mut offer);
        }
    }
    offers
}
