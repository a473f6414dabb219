//! Asks whether a file's text names something, from the search terms in the map and without opening the file.
//!
//! Equal names prove nothing, so this only ever adds to a selection.

use std::{ops::Deref, sync::OnceLock};

use forge_parse::words::{Field, text_terms};
use forge_records::graph::{File, Term};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Family;

/// With more names than this, it is quicker to look up each term of a file.
const FEW: usize = 24;

/// Names, any one of which a file may hold.
pub struct Names {
    terms: Vec<Vec<Term>>,
    /// Where there are many, each is listed under the term that it shares with the fewest others.
    by_term: FxHashMap<u32, Vec<usize>>,
    /// A name that gives no term, such as one letter, could be anywhere.
    unlisted: Vec<usize>,
}

impl Names {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let terms: Vec<Vec<Term>> = Vec::from_iter(names).into_par_iter().with_min_len(256).map(text_terms).collect();
        let (mut by_term, mut unlisted) = (FxHashMap::<u32, Vec<usize>>::default(), Vec::new());
        let mut shares: FxHashMap<u32, usize> = FxHashMap::default();
        for term in terms.iter().flatten() {
            *shares.entry(term.0).or_default() += 1;
        }
        for (index, name) in terms.iter().enumerate() {
            match name.iter().min_by_key(|term| shares[&term.0]) {
                Some(rarest) if terms.len() > FEW => by_term.entry(rarest.0).or_default().push(index),
                _ => unlisted.push(index),
            }
        }
        Self { terms, by_term, unlisted }
    }

    /// Whether one stands outside the comments of source code.
    pub fn occur_in(&self, file: File) -> bool {
        self.found_in(file).next().is_some()
    }

    /// The places, in the order given, of those that stand outside the comments of source code.
    pub fn found_in(&self, file: File) -> impl Iterator<Item = usize> {
        self.find(file, move |term| {
            let is_outside_comments = |(field, &count): (usize, &u8)| count > 0 && field != Field::Comment as usize;
            // In a style sheet or a document, a line that starts like a comment need not be one.
            term.1.iter().enumerate().any(is_outside_comments)
                || Family::of_code(file.path()).is_none_or(|family| family.is_shared)
        })
    }

    /// The places of those that stand outside both comments and imports.
    pub fn found_in_code_of(&self, file: File) -> impl Iterator<Item = usize> {
        self.find(file, |term| term.1[Field::Code as usize] > 0)
    }

    /// For a name that has a meaning in a comment too.
    pub fn found_anywhere_in(&self, file: File) -> impl Iterator<Item = usize> {
        self.find(file, |_| true)
    }

    pub fn occur_anywhere_in(&self, file: File) -> bool {
        self.found_anywhere_in(file).next().is_some()
    }

    pub fn occur_in_comments_of(&self, file: File) -> bool {
        self.find(file, |term| term.1[Field::Comment as usize] > 0).next().is_some()
    }

    fn find(&self, file: File, counts: impl Fn(&Term) -> bool) -> impl Iterator<Item = usize> {
        let terms = file.terms();
        let has = move |word: &Term| Term::find(terms, word.0).is_some_and(&counts);
        let looked_up = if self.by_term.is_empty() { &[] } else { terms };
        let listed = looked_up.iter().filter_map(|term| self.by_term.get(&term.0)).flatten();
        listed.chain(&self.unlisted).copied().filter(move |&index| self.terms[index].iter().all(&has))
    }
}

/// [`Names`] that are fixed in the source.
pub struct Words {
    pub spellings: &'static [&'static str],
    names: OnceLock<Names>,
}

impl Words {
    pub const fn new(spellings: &'static [&'static str]) -> Self {
        Self { spellings, names: OnceLock::new() }
    }
}

impl Deref for Words {
    type Target = Names;

    fn deref(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self.spellings.iter().copied()))
    }
}
