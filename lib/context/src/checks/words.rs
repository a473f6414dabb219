//! Asks whether a file's text names something, from the search terms in the map and without opening the file.
//!
//! Equal names prove nothing, so this only ever adds to a selection.

use forge_parse::words::text_terms;
use forge_records::graph::{File, Term};

/// Names, any one of which a file may hold.
pub struct Names(Vec<Vec<Term>>);

impl Names {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(text_terms).collect())
    }

    /// A name that gives no term, such as one letter, could be anywhere.
    pub fn occur_in(&self, file: File) -> bool {
        let terms = file.terms();
        self.0.iter().any(|name| name.iter().all(|word| terms.binary_search_by_key(&word.0, |term| term.0).is_ok()))
    }
}
