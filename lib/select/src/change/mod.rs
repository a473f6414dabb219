//! The files that a change touches. Start at [`Change::since`] or [`Change::from_list`].

mod base;
pub mod edits;
mod list;
mod since;
pub(crate) mod spelling;
mod system;
mod work_tree;

use forge_records::graph::Diagnostic;

pub use self::base::{Base, Before};

/// Paths that were added, edited or deleted. A rename is its two paths.
#[derive(Default)]
pub struct Change {
    /// From the root, sorted. A directory stands for all that it holds.
    pub paths: Vec<String>,
    /// The changed files of the directories above the root, from the top of the work tree.
    pub above_root: Vec<String>,
    /// The other changed files outside the root, likewise.
    pub beside_root: Vec<String>,
    pub base: Base,
    pub diagnostics: Vec<Diagnostic>,
}

impl Change {
    pub fn new(paths: impl IntoIterator<Item = String>) -> Self {
        let mut paths: Vec<String> = paths.into_iter().collect();
        paths.sort_unstable();
        paths.dedup();
        Self { paths, ..Self::default() }
    }
}
