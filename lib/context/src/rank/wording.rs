//! The words of a task, each with its weight. Start at [`Wording::new`].

use std::collections::BTreeMap;

use forge_parse::words;
use forge_records::graph::Term;

use super::portuguese;

/// Bounds the work for a pasted report. What matters comes first.
const MOST_WORDS: usize = 256;
const GENERIC_WEIGHT: f32 = 0.3;
const PAIR_WEIGHT: f32 = 0.6;

const STOP_WORDS: &str = "a about after all also an and any are as at be been before being but by can cannot could did \
    do does doesn don for from had has have how i if in instead into is isn it its just more my no not of on only or \
    our please should so some than that the their then there these they this those to via was we were what when where \
    which while who why will with without would you";

/// Words that say that something should change, and not what.
const GENERIC_WORDS: &str = "add added adding adds adjust allow avoid better broken bug change changes chore correct \
    correctly debug edit enhance ensure explain feat feature fix fixed fixes fixing implement improve improved \
    improvement improves investigate issue make modify new optimize perf prevent problem proper properly refactor \
    resolve review support update updated updates use using wrong";

/// The words to search for, sorted by term.
pub struct Wording(pub Vec<Word>);

pub struct Word {
    pub term: u32,
    /// As it is shown in reasons.
    pub text: String,
    pub weight: f32,
    /// A weak word orders files, but is no reason to include one.
    pub is_weak: bool,
    /// Whether it was made by joining two neighbouring words.
    pub is_pair: bool,
}

impl Wording {
    /// `named` holds the tokens that were found as they stand, such as the name of a class.
    pub fn new(task: &str, named: &[&str], has_mentions: bool) -> Self {
        let mut tokens = Vec::new();
        words::tokens(without_commit_type(task), |token| tokens.push(token));
        tokens.truncate(MOST_WORDS * 16);
        let tokens: Vec<(&str, Vec<String>)> = tokens.into_iter().map(|token| (token, words::parts(token))).collect();
        let is_portuguese = portuguese::is_language_of(tokens.iter().flat_map(|(_, parts)| parts));

        let mut collected = Collected::default();
        let mut previous: Option<(&str, bool)> = None;
        for (token, parts) in &tokens {
            let is_named = named.contains(token);
            for part in parts {
                let is_stop = is_stop_word(part) || (is_portuguese && portuguese::is_stop_word(part));
                let english = if is_portuguese { portuguese::english(part) } else { None };
                let is_generic = parts.len() == 1 && !is_named && is_generic(english.unwrap_or(part));
                let is_weak = is_generic || is_named;
                if !is_stop {
                    let weight = if is_generic { GENERIC_WEIGHT } else { 1.0 };
                    let spellings = english.into_iter().flat_map(str::split_whitespace).chain([part.as_str()]);
                    spellings.for_each(|text| collected.add(text, weight, is_weak, false));
                }
                if let Some((previous, was_weak)) = previous.filter(|_| !part.starts_with(words::is_ideographic)) {
                    collected.add(&[previous, part].concat(), PAIR_WEIGHT, was_weak || is_weak || is_stop, true);
                }
                previous = Some((part, is_weak || is_stop));
            }
            if parts.len() > 1 {
                collected.add(&parts.concat(), 1.0, false, false);
            }
        }
        let mut words: Vec<Word> = collected.0.into_values().collect();
        // A task such as "update" has nothing else to go by.
        if !has_mentions && words.iter().all(|word| word.is_weak) {
            words.iter_mut().for_each(|word| word.is_weak = word.is_pair);
        }
        Self(words)
    }

    /// The index of each word that the sorted `terms` hold, with its counts.
    #[inline]
    pub fn found_in<'a>(&'a self, mut terms: &'a [Term]) -> impl Iterator<Item = (usize, [u8; 4])> {
        self.0.iter().enumerate().filter_map(move |(index, word)| {
            terms = &terms[terms.partition_point(|term| term.0 < word.term)..];
            terms.first().filter(|term| term.0 == word.term).map(|term| (index, term.1))
        })
    }

    pub fn index_of(&self, term: u32) -> Option<usize> {
        self.0.binary_search_by_key(&term, |word| word.term).ok()
    }
}

#[derive(Default)]
struct Collected(BTreeMap<u32, Word>);

impl Collected {
    fn add(&mut self, text: &str, weight: f32, is_weak: bool, is_pair: bool) {
        if text.len() < 2 || self.0.len() == MOST_WORDS {
            return;
        }
        let term = words::term(text);
        let word = self.0.entry(term).or_insert_with(|| Word { term, text: text.to_owned(), weight, is_weak, is_pair });
        word.weight = word.weight.max(weight);
        word.is_weak &= is_weak;
        word.is_pair &= is_pair;
    }
}

/// Whether a word in lower case says anything about where to look.
pub fn is_telling(word: &str) -> bool {
    let word = portuguese::english(word).unwrap_or(word);
    !is_stop_word(word) && !is_generic(word) && !portuguese::is_stop_word(word)
}

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|stop| stop == word)
}

fn is_generic(word: &str) -> bool {
    GENERIC_WORDS.split(' ').any(|generic| generic == word)
}

/// Drops the `fix` of a conventional commit's `fix(scope): subject`. The scope stays.
pub fn without_commit_type(task: &str) -> &str {
    const TYPES: [&str; 10] = ["build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "style", "test"];
    let Some(end) = task.find([':', '(', '!']) else { return task };
    if TYPES.iter().any(|name| task[..end].eq_ignore_ascii_case(name)) { &task[end..] } else { task }
}
