//! Counts terms quickly. The tokens of a text are counted first, in a table that is small enough to stay in the
//! processor's cache. Each thread remembers the terms of the tokens that it has met, so a token is split and stemmed once.

use std::{cell::Cell, ops::Range};

use forge_records::{graph::Term, secrets::looks_like_key};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Parts, may_have_suffix, terms_of, tokens};

/// A thread forgets everything once it knows this many tokens, which bounds its memory.
const MOST_REMEMBERED: usize = 200_000;

thread_local! {
    static MEMORY: Cell<Memory> = Cell::default();
}

/// The sorted terms of what `fill` adds. `length` is a hint for how much text that is.
pub fn count<'a>(length: usize, fill: impl FnOnce(&mut Tally<'a>)) -> Vec<Term> {
    let mut tally = Tally { tokens: Vec::new(), places: FxHashMap::default() };
    tally.places.reserve((length / 24).min(2048));
    fill(&mut tally);
    let (mut memory, mut terms) = (MEMORY.take(), Vec::with_capacity(3 * tally.tokens.len()));
    for (key, token, counts) in tally.tokens {
        terms.extend(memory.terms_of(key, token).iter().map(|&term| Term(term, counts)));
    }
    if memory.tokens.len() < MOST_REMEMBERED {
        MEMORY.set(memory);
    }
    terms.sort_unstable_by_key(|term| term.0);
    terms.dedup_by(|next, kept| {
        let is_same = next.0 == kept.0;
        if is_same {
            kept.1 = std::array::from_fn(|field| kept.1[field].saturating_add(next.1[field]));
        }
        is_same
    });
    terms.shrink_to_fit();
    terms
}

/// Frees what this thread remembers.
pub fn forget() {
    MEMORY.take();
}

/// The tokens of one text.
pub struct Tally<'a> {
    /// Each with its hash and its count in each field.
    tokens: Vec<(u64, &'a str, [u8; 4])>,
    places: FxHashMap<u64, u32>,
}

impl<'a> Tally<'a> {
    pub fn add(&mut self, text: &'a str, field: usize) {
        tokens(text, |token| {
            let key = xxh3_64(token.as_bytes());
            let place = *self.places.entry(key).or_insert_with(|| {
                self.tokens.push((key, token, [0; 4]));
                self.tokens.len() as u32 - 1
            });
            let count = &mut self.tokens[place as usize].2[field];
            *count = count.saturating_add(1);
        });
    }
}

#[derive(Default)]
struct Memory {
    /// By the hash of a token, its run of `terms`.
    tokens: FxHashMap<u64, Range<u32>>,
    terms: Vec<u32>,
    /// By the hash of a word that the stemmer has seen.
    stemmed: FxHashMap<u64, (u32, Option<u32>)>,
}

impl Memory {
    fn terms_of(&mut self, key: u64, token: &str) -> &[u32] {
        let run = self.tokens.get(&key).cloned().unwrap_or_else(|| self.learn(key, token));
        &self.terms[run.start as usize..run.end as usize]
    }

    #[cold]
    fn learn(&mut self, key: u64, token: &str) -> Range<u32> {
        let start = self.terms.len() as u32;
        // The hashes of a key's short parts, and of their pairs, would give the key away.
        let parts = Parts::of(if looks_like_key(token) { "" } else { token });
        for (at, word) in parts.spellings().enumerate().filter(|(_, word)| word.len() > 1) {
            let (stem, inflection) = if may_have_suffix(word) {
                *self.stemmed.entry(xxh3_64(word.as_bytes())).or_insert_with(|| terms_of(word))
            } else {
                terms_of(word)
            };
            self.terms.push(stem);
            self.terms.extend(inflection.filter(|_| at < parts.words().len()));
        }
        let run = start..self.terms.len() as u32;
        self.tokens.insert(key, run.clone());
        run
    }
}
