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
    /// For one repository of a system: the facts of them all, and the place of its own first file there.
    whole: Option<(&'a Parsed<'a>, u32)>,
}

impl<'a> Parsed<'a> {
    /// `load` is called at most once for each file, when its facts are first asked for.
    pub fn on_demand(scan: &'a Scan, load: &'a (dyn Fn(FileId) -> Facts + Sync)) -> Self {
        Self { scan, facts: scan.files.iter().map(|_| OnceLock::new()).collect(), load, whole: None }
    }

    /// `facts` has those of each file in turn.
    pub fn new(scan: &'a Scan, facts: Vec<Facts>) -> Self {
        let facts = facts.into_iter().map(|facts| OnceLock::from(Box::new(facts))).collect();
        Self { scan, facts, load: &|_| unreachable!("all facts are given"), whole: None }
    }

    /// Lends its facts to one of the [parts](Scan::parts) of its scan.
    pub fn part(&'a self, scan: &'a Scan, first_file: usize) -> Self {
        Self { scan, facts: Vec::new(), load: self.load, whole: Some((self, first_file as u32)) }
    }

    /// Frees the facts on every core.
    pub fn free(self) {
        self.facts.into_par_iter().for_each(drop);
    }

    #[inline]
    pub fn facts(&self, file: FileId) -> &Facts {
        let (whole, file) = self.whole.map_or((self, file), |(whole, first)| (whole, FileId(first + file.0)));
        whole.facts[file.index()].get_or_init(|| Box::new((whole.load)(file)))
    }
}
