//! The facts of a whole repository, of which an update needs only a few.

use std::sync::OnceLock;

use forge_records::{graph::FileId, scan::Scan};
use rayon::prelude::*;

use crate::Facts;

/// A scan, with the facts of its files.
pub struct Parsed<'a> {
    pub scan: &'a Scan,
    facts: Vec<OnceLock<Box<Facts>>>,
    load: &'a (dyn Fn(FileId) -> Facts + Sync),
}

impl<'a> Parsed<'a> {
    /// `load` is called at most once for each file, when its facts are first asked for.
    pub fn on_demand(scan: &'a Scan, load: &'a (dyn Fn(FileId) -> Facts + Sync)) -> Self {
        Self { scan, facts: scan.files.iter().map(|_| OnceLock::new()).collect(), load }
    }

    /// `facts` has those of each file in turn.
    pub fn new(scan: &'a Scan, facts: Vec<Facts>) -> Self {
        let facts = facts.into_iter().map(|facts| OnceLock::from(Box::new(facts))).collect();
        Self { scan, facts, load: &|_| unreachable!("all facts are given") }
    }

    /// Frees the facts on every core.
    pub fn free(self) {
        self.facts.into_par_iter().for_each(drop);
    }

    #[inline]
    pub fn facts(&self, file: FileId) -> &Facts {
        self.facts[file.index()].get_or_init(|| Box::new((self.load)(file)))
    }
}
