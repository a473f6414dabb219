//! Chooses the checks or tests that a task or a change calls for. Start at [`for_task`], [`for_change`] or
//! [`tests_for_change`].
//!
//! Selection reads the map and nothing else. It runs no command and probes no capability.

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
use schemars::JsonSchema;

pub use self::{
    change::for_change,
    suggestion::{Execution, Requirements, RequirementsStatus, Selection, Suggestion},
    task::{Task, for_task, tests_for_task},
    tests::{AffectedTest, TestReason, tests_for_change},
};

/// One line of what `forge-select-checks` prints. With `--no-verify` it also has `"freshness": "unverified"`.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum SelectionRecord {
    Check(Suggestion),
    Test(AffectedTest),
    Diagnostic(Diagnostic),
}
