//! A few terms, to be looked for among very many.

const SLOTS: usize = 1 << 13;

pub struct TermSet {
    sorted: Vec<u32>,
    /// By the low bits of a term, whether it may be in the set. Terms are hashes, so nearly all others fail here.
    may_hold: Box<[bool; SLOTS]>,
}

impl TermSet {
    pub fn new(terms: impl IntoIterator<Item = u32>) -> Self {
        let mut sorted: Vec<u32> = terms.into_iter().collect();
        sorted.sort_unstable();
        let mut may_hold = Box::new([false; SLOTS]);
        for &term in sorted.iter() {
            may_hold[term as usize % SLOTS] = true;
        }
        Self { sorted, may_hold }
    }

    /// The term's place in ascending order.
    #[inline]
    pub fn index_of(&self, term: u32) -> Option<usize> {
        if self.may_hold[term as usize % SLOTS] { self.sorted.binary_search(&term).ok() } else { None }
    }
}
