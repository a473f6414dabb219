//! What ranking knows of a file's text.

use bytemuck::{Pod, Zeroable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One search term of a file. A file's terms are sorted by hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize, JsonSchema)]
#[repr(C)]
pub struct Term(
    /// The hash of the stemmed word.
    pub u32,
    /// How often it occurs in each field.
    pub [u8; 4],
);
