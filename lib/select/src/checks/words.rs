//! Asks whether a file's text names something, from the search terms in the map and without opening the file.
//!
//! Equal names prove nothing, so this only ever adds to a selection.

use forge_parse::words::{Field, text_terms};
use forge_records::graph::{File, Term};

use super::role::Role;

/// Names, any one of which a file may hold.
pub struct Names(Vec<Vec<Term>>);

impl Names {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(text_terms).collect())
    }

    /// Whether one stands outside the comments of source code.
    pub fn occur_in(&self, file: File) -> bool {
        let is_used = |term: &Term| {
            let is_outside_comments = |(field, &count): (usize, &u8)| count > 0 && field != Field::Comment as usize;
            // In a style sheet or a document, a line that starts like a comment need not be one.
            term.1.iter().enumerate().any(is_outside_comments) || Role::of(file.path()) != Role::Source
        };
        self.occur(file, is_used)
    }

    /// For a name that has a meaning in a comment too.
    pub fn occur_anywhere_in(&self, file: File) -> bool {
        self.occur(file, |_| true)
    }

    pub fn occur_in_comments_of(&self, file: File) -> bool {
        self.occur(file, |term| term.1[Field::Comment as usize] > 0)
    }

    /// A name that gives no term, such as one letter, could be anywhere.
    fn occur(&self, file: File, counts: impl Fn(&Term) -> bool) -> bool {
        let terms = file.terms();
        let has = |word: &Term| terms.binary_search_by_key(&word.0, |term| term.0).is_ok_and(|at| counts(&terms[at]));
        self.0.iter().any(|name| name.iter().all(has))
    }
}
