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

/// The sum of each field's counts.
pub(super) fn field_lengths(terms: &[Term]) -> [u32; 4] {
    terms.iter().fold([0; 4], |sums, Term(_, counts)| std::array::from_fn(|at| sums[at] + u32::from(counts[at])))
}
