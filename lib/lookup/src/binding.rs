//! Ties evidence that was gathered elsewhere to the exact tree that it is about.

use forge_records::{Error, Result, digest::Hash};
use forge_scan::Inputs;
use forge_store::Map;

forge_records::object! {
    /// The tree that a plan or report holds for.
    Binding {
        /// The absolute path of the source.
        root: String,
        snapshot_id: String,
        /// Covers every file that a copy of the tree would hold, mapped or not.
        input_digest: String,
        manifest_hash: Hash,
        scenario_hash: Hash;
    }
}

impl Binding {
    /// It is stale if the map and the inputs are not of the same moment.
    pub fn of(map: &Map, inputs: &Inputs) -> Result<Self> {
        if let Some(file) = map.graph.files().find(|file| inputs.hash_of(file.path()) != Some(file.hash())) {
            return Err(Error::stale(format!("{} has changed since it was mapped; try again", file.path())));
        }
        let (header, root) = (map.graph.header(), map.root.to_string_lossy().into_owned());
        Ok(Self::new(root, header.snapshot_id.clone(), inputs.digest(), header.manifest_hash, header.scenario_hash))
    }
}

/// Enough of a snapshot's id for a reader to see whether two answers are of the same tree.
pub fn short_snapshot_id(id: &str) -> &str {
    &id[..id.floor_char_boundary("repo:".len() + 8)]
}
