//! Counts terms quickly. Each thread remembers the terms of the tokens that it has met, so that most tokens cost one
//! look-up, and a word is split and stemmed once.

use std::{cell::Cell, ops::Range};

use forge_records::{graph::Term, secrets::looks_like_key};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Parts, terms_of, tokens};

/// A thread forgets everything once it knows this many terms or tokens, which bounds its memory.
const MOST_REMEMBERED: usize = 200_000;

thread_local! {
    static TALLY: Cell<Tally> = Cell::default();
}

/// The sorted terms of what `fill` adds.
pub fn count(fill: impl FnOnce(&mut Tally)) -> Vec<Term> {
    // Taken out of its cell, so that a panic cannot leave one file's counts to the next.
    let mut tally = TALLY.take();
    fill(&mut tally);
    let Tally { slots, counted, .. } = &mut tally;
    let take = |slot: u32| {
        let Term(hash, counts) = &mut slots[slot as usize];
        Term(*hash, std::mem::take(counts))
    };
    let mut terms: Vec<Term> = counted.drain(..).map(take).collect();
    terms.sort_unstable_by_key(|term| term.0);
    if tally.slots.len().max(tally.tokens.len()) < MOST_REMEMBERED {
        TALLY.set(tally);
    }
    terms
}

/// Frees what this thread remembers.
pub fn forget() {
    TALLY.take();
}

#[derive(Default)]
pub struct Tally {
    /// Each term that this thread has met, with its counts in the current text.
    slots: Vec<Term>,
    /// The slots whose counts are not zero.
    counted: Vec<u32>,
    /// By the hash of a token, its run of `token_slots`.
    tokens: FxHashMap<u64, Range<u32>>,
    token_slots: Vec<u32>,
    /// By the hash of a word before stemming.
    word_slots: FxHashMap<u64, (u32, Option<u32>)>,
    term_slots: FxHashMap<u32, u32>,
}

impl Tally {
    pub fn add(&mut self, text: &str, field: usize) {
        tokens(text, |token| {
            let key = xxh3_64(token.as_bytes());
            let run = self.tokens.get(&key).cloned().unwrap_or_else(|| self.learn(key, token));
            for &slot in &self.token_slots[run.start as usize..run.end as usize] {
                let Term(_, counts) = &mut self.slots[slot as usize];
                if *counts == [0; 4] {
                    self.counted.push(slot);
                }
                counts[field] = counts[field].saturating_add(1);
            }
        });
    }

    #[cold]
    fn learn(&mut self, key: u64, token: &str) -> Range<u32> {
        let start = self.token_slots.len() as u32;
        // The hashes of a key's short parts, and of their pairs, would give the key away.
        let parts = Parts::of(if looks_like_key(token) { "" } else { token });
        for (at, word) in parts.spellings().enumerate().filter(|(_, word)| word.len() > 1) {
            let (stem, inflection) = *self.word_slots.entry(xxh3_64(word.as_bytes())).or_insert_with(|| {
                let mut slot_of = |term| {
                    *self.term_slots.entry(term).or_insert_with(|| {
                        self.slots.push(Term(term, [0; 4]));
                        self.slots.len() as u32 - 1
                    })
                };
                let (stem, inflection) = terms_of(word);
                (slot_of(stem), inflection.map(slot_of))
            });
            self.token_slots.push(stem);
            self.token_slots.extend(inflection.filter(|_| at < parts.words().len()));
        }
        let run = start..self.token_slots.len() as u32;
        self.tokens.insert(key, run.clone());
        run
    }
}
