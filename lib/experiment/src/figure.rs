//! Numbers as reports write them.

pub use forge_records::figure::{Figure, LARGEST_COUNT};
