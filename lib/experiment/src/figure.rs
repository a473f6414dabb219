//! Numbers as reports write them.

pub use forge_records::figure::{Figure, LARGEST_COUNT};

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
