//! Saves maps and keeps them current. Start at [`Store::current`].
//!
//! The cache only ever saves time. Whatever is missing, damaged or unwritable in it, the answer is the same.

mod build;
mod cache;
mod earlier;
mod facts;
pub mod gc;
pub mod notices;
mod refresh;
mod saved;
pub mod sealed;
mod session;
mod system;
mod verify;

use std::path::PathBuf;

use forge_records::graph::Graph;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::cache::Cache;
pub use forge_scan::Tree;

/// Changes whenever this crate's code does.
const FINGERPRINT: &str = env!("FORGE_FINGERPRINT");

/// Version 0.1.0 saved a root's runtime report in its cache directory, under this name. It is still read and kept.
pub const RUNTIME_REPORT: &str = "runtime-report.json";

/// A graph, and what is known of the tree that it describes.
pub struct Map {
    pub graph: Graph,
    pub root: PathBuf,
    pub freshness: Freshness,
    /// Where other caches of this root may be kept, with [`sealed`]. It exists.
    pub cache_directory: Option<PathBuf>,
    /// Whether that directory must be left as it is.
    pub is_cache_read_only: bool,
    /// What the comparison with the tree found. Empty if there was none.
    pub stamps: forge_scan::Stamps,
}

impl Map {
    /// Like [`Self::cache_directory`], for the repository in one of the origin's `repository_directories`.
    pub fn cache_directory_of(&self, repository: &str) -> Option<PathBuf> {
        let own = self.cache_directory.as_ref()?;
        if repository.is_empty() {
            return Some(own.clone());
        }
        let member = Tree::at(self.root.clone()).member(repository);
        Some(own.with_file_name(cache::directory_name(&member))).filter(|directory| directory.is_dir())
    }
}

/// Whether the map was compared with the tree before it answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Freshness {
    Current,
    Unverified,
}

/// Hears of what takes time, and of what went wrong without stopping the work.
pub trait Observer: Sync {
    fn warn(&self, message: &str);

    /// This many files are about to be parsed.
    fn parsing(&self, _files: usize) {}

    /// One of them is done.
    fn parsed(&self) {}
}

/// The way to the maps of trees.
pub struct Store<'a> {
    /// `None` reads and writes no cache.
    pub cache: Option<Cache>,
    /// Uses the cache, but leaves it as it is.
    pub is_read_only: bool,
    pub observer: &'a dyn Observer,
}
