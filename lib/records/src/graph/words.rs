//! What ranking knows of a file's text and path.
//!
//! Each file has its own sorted runs of terms and there is no inverted index, so an edit changes only that file's
//! runs, and a search reads them in place.

use bytemuck::{Pod, Zeroable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One search term of a file. A run of terms is sorted by hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize, JsonSchema)]
#[repr(C)]
pub struct Term(
    /// The hash of the stemmed word.
    pub u32,
    /// How often it occurs in each field, up to 255.
    pub [u8; 4],
);

impl Term {
    /// The term with this hash in a sorted run. Hashes are spread evenly, so it is first sought where that would put it,
    /// which touches far less memory.
    pub fn find(terms: &[Self], hash: u32) -> Option<&Self> {
        const REACH: usize = 16;
        let place = ((u64::from(hash) * terms.len() as u64) >> 32) as usize;
        let (start, end) = (place.saturating_sub(REACH), terms.len().min(place + REACH));
        let part = match terms[start..end] {
            [first, ..] if hash < first.0 => &terms[..start],
            [.., last] if hash > last.0 => &terms[end..],
            _ => &terms[start..end],
        };
        part.binary_search_by_key(&hash, |term| term.0).ok().map(|at| &part[at])
    }
}

/// The sum of each field's counts.
pub(super) fn field_lengths(terms: &[Term]) -> [u32; 4] {
    terms.iter().fold([0; 4], |sums, Term(_, counts)| std::array::from_fn(|at| sums[at] + u32::from(counts[at])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_found_however_unevenly_the_hashes_lie() {
        for (count, first, step) in [(0, 0, 2), (1, u32::MAX - 1, 2), (300, 0, 2), (300, 1 << 31, 2), (255, 5, 1 << 24)]
        {
            let terms: Vec<Term> = (0..count).map(|at| Term(first + at * step, [1; 4])).collect();
            assert!(terms.iter().all(|term| Term::find(&terms, term.0) == Some(term)));
            assert!(terms.iter().all(|term| Term::find(&terms, term.0 + 1).is_none()));
            assert_eq!(Term::find(&terms, u32::MAX), None);
        }
    }
}
