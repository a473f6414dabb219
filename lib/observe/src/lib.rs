//! Runs a manifest's runtime observations in a throwaway copy of the tree, and keeps a few structural facts from
//! the files that they export. Start at [`Plan::new`], or at [`collect`] for an export that exists already.
//!
//! No output of a command, and no header, query, host or variable of an export, reaches a report.

mod collectors;
mod execution;
mod redaction;
pub mod runtime;
pub mod text;

use std::time::Duration;

use forge_lookup::binding::Binding;
use forge_records::{Error, Result, digest::Hash, manifest::Observation, values::Id};
use forge_scan::Inputs;
use forge_store::Map;
use schemars::JsonSchema;
use serde::Serialize;

use crate::runtime::{Isolation, SCHEMA_VERSION};

pub use crate::{
    collectors::{Collected, Place, collect},
    execution::Execution,
};

pub const DEFAULT_ENVIRONMENT: &str = "local";
pub const DEFAULT_VALIDITY: Duration = Duration::from_mins(15);

/// The user's label for where commands run.
pub fn environment(label: &str) -> Result<Id> {
    let refusal = || Error::input("an environment's id has up to 80 letters, digits, '.', '_' and '-'");
    Id::is_valid(label).then(|| label.into()).ok_or_else(refusal)
}

/// What a run would do. Making one starts and writes nothing.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    kind: &'static str,
    schema_version: u32,
    pub environment_id: Id,
    snapshot_id: String,
    manifest_hash: Hash,
    scenario_hash: Hash,
    input_digest: String,
    execution: &'static str,
    isolation: Isolation,
    pub observations: Vec<Observation>,
    pub limitations: [&'static str; 2],
    #[serde(skip)]
    inputs: Inputs,
    #[serde(skip)]
    binding: Binding,
}

impl Plan {
    /// The plan for all observations of the manifest, or for `only` one.
    pub fn new(map: &Map, environment_id: Id, only: Option<&str>) -> Result<Self> {
        forge_scan::require_one_repository(&map.root, "an observation")?;
        let declared = map.graph.manifest().runtime.as_ref().map(|runtime| &runtime.observations).ok_or_else(|| {
            Error::input("the manifest declares no runtime.observations; add one, or use `collect` on an export")
        })?;
        let observations: Vec<_> = declared.iter().filter(|it| only.is_none_or(|id| *it.id == *id)).cloned().collect();
        if let (Some(id), []) = (only, &observations[..]) {
            let known: Vec<&str> = declared.iter().map(|observation| &*observation.id).collect();
            return Err(Error::input(format!("there is no observation {id:?}; the manifest has {}", known.join(", "))));
        }
        let inputs = Inputs::of(&map.root)?;
        let binding = Binding::of(map, &inputs)?;
        Ok(Self {
            kind: "repository-runtime-plan",
            schema_version: SCHEMA_VERSION,
            environment_id,
            snapshot_id: binding.snapshot_id.clone(),
            manifest_hash: binding.manifest_hash,
            scenario_hash: binding.scenario_hash,
            input_digest: binding.input_digest.clone(),
            execution: "not-executed",
            isolation: Isolation::TemporaryCopy,
            observations,
            limitations: [
                "The copy is no sandbox: commands keep your access to this host and the network.",
                "Limits: a copy of 500,000 entries and 4 GiB; timeoutMs for a command (default 120000) and 60 minutes \
                 in all; 256 MiB an artifact; 50,000 facts an observation; a report is valid for 15 minutes by default.",
            ],
            inputs,
            binding,
        })
    }
}
