//! Takes a run out of the store for good. Start at [`Dataset::forget`].

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
};

use forge_records::{Error, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::Dataset;

/// What went with a run, and what did not.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Forgotten {
    pub run: String,
    pub run_id: String,
    pub events: usize,
    pub blobs: usize,
    /// The blobs that stay, because other runs recorded the same text.
    pub blobs_shared: usize,
    /// Runs that hold those blobs.
    pub shared_with: BTreeSet<String>,
    /// The default export, if it held the run and was removed.
    pub export_removed: Option<PathBuf>,
}

impl Dataset {
    /// `run` is a run's id, or its name if no other has that.
    pub fn forget(&self, run: &str) -> Result<Forgotten> {
        let (run_id, name) = self.identify(run)?;
        let export_removed = self.remove_export_with(&run_id)?;
        let erased = self.store.erase(&run_id, &name)?;
        Ok(Forgotten {
            run: name,
            run_id,
            events: erased.events,
            blobs: erased.blobs,
            blobs_shared: erased.shared.len(),
            shared_with: erased.shared.into_iter().collect(),
            export_removed,
        })
    }

    fn identify(&self, run: &str) -> Result<(String, String)> {
        let mut found = BTreeMap::<String, String>::new();
        self.store.each("SELECT DISTINCT run_id, run FROM events WHERE ? IN (run, run_id)", [run], |row| {
            found.insert(row.get(0)?, row.get(1)?);
            Ok(())
        })?;
        if found.len() > 1 {
            let ids = Vec::from_iter(found.into_keys()).join(", ");
            return Err(Error::input(format!("several runs are called {run:?}; give one of their ids: {ids}")));
        }
        let earlier = || self.store.forgotten().into_iter().find(|(id, name)| id == run || name == run);
        found.pop_first().or_else(earlier).ok_or_else(|| {
            Error::input(format!("the store has no run {run:?}; give the `run` or `runId` that `dump` prints"))
        })
    }

    fn remove_export_with(&self, run_id: &str) -> Result<Option<PathBuf>> {
        let directory = self.export_directory();
        let names_run = |name: &&str| fs::read_to_string(directory.join(name)).is_ok_and(|text| text.contains(run_id));
        if !["meta.jsonl", "assignments.jsonl"].iter().any(names_run) {
            return Ok(None);
        }
        // The cases go before the files that show whose they are.
        for name in ["cases.jsonl", "manifest.json", "assignments.jsonl", "meta.jsonl"] {
            let path = directory.join(name);
            if path.exists() {
                fs::remove_file(&path)
                    .map_err(|cause| Error::failed(format!("cannot remove {}: {cause}", path.display())))?;
            }
        }
        Ok(Some(directory))
    }
}
