//! Chooses the checks or tests that a task or a change calls for. Start at [`for_task`], [`for_change`] or
//! [`tests_for_change`].
//!
//! Selection reads the map and nothing else. It runs no command and probes no capability.

mod blind_spots;
mod change;
mod components;
mod dependents;
mod impact;
mod role;
mod runners;
mod spread;
mod suggestion;
mod task;
mod tests;
pub mod text;
mod touched;
mod words;

use forge_records::graph::Diagnostic;
use forge_store::Freshness;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::{
    change::for_change,
    role::is_test_path,
    suggestion::{Execution, Requirements, RequirementsStatus, Selection, Suggestion},
    task::{Task, for_task, tests_for_task},
    tests::{AffectedTest, TestReason, tests_for_change},
};

/// One line of what `forge-select-checks` prints.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum SelectionRecord {
    Check(Marked<Suggestion>),
    Test(Marked<AffectedTest>),
    Diagnostic(Diagnostic),
}

/// A check or test as it is printed.
#[derive(Serialize, JsonSchema)]
pub struct Marked<Item> {
    #[serde(flatten)]
    pub item: Item,
    /// Present only if the map was not compared with the tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub freshness: Option<Freshness>,
}
