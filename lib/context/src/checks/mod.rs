//! Chooses the checks or tests that a task or a change calls for. Start at [`select`].
//!
//! Selection reads the map and, for a change since a revision, Git. It runs no command and probes no capability.

mod blind_spots;
mod change;
mod components;
mod dependents;
mod impact;
mod lost_routes;
mod role;
mod runners;
mod spread;
mod suggestion;
mod task;
mod tests;
pub mod text;
mod touched;
pub(crate) mod words;

use forge_records::{Result, graph::Diagnostic};
use forge_store::{Freshness, Map};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::{
    change::for_change,
    role::is_test_path,
    suggestion::{Execution, Requirements, RequirementsStatus, Selection, Suggestion},
    task::{Task, for_task},
    tests::{AffectedTest, TestReason},
};
use crate::change::Change;

/// What checks or tests are selected for.
pub enum Subject<'a> {
    /// All that differs from the merge base with a revision.
    Since(&'a str),
    /// Paths as [`Change::from_list`] reads them, and what messages call their list.
    Changed {
        source: &'a str,
        list: &'a str,
    },
    Task,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Checks,
    TestFiles,
    /// Each test file is followed by its cases that reach the change.
    TestCases,
}

pub enum Selected {
    Checks(Selection),
    Tests(Selection<AffectedTest>),
}

/// For a change, only the capabilities of `task` count.
pub fn select(map: &Map, subject: Subject, task: &Task, wanted: Wanted) -> Result<Selected> {
    let graph = &map.graph;
    let change = match subject {
        Subject::Since(revision) => Some(Change::since(graph, &map.root, revision)?),
        Subject::Changed { source, list } => Some(Change::from_list(&map.root, source, list)?),
        Subject::Task => None,
    };
    let mut tests = match (wanted, &change) {
        (Wanted::Checks, Some(change)) => {
            return for_change(graph, change, task.capabilities.as_deref()).map(Selected::Checks);
        }
        (Wanted::Checks, None) => return for_task(graph, task).map(Selected::Checks),
        (_, Some(change)) => tests::tests_for_change(graph, change)?,
        (_, None) => task::tests_for_task(graph, task)?,
    };
    tests.items.retain(|test| test.name.is_none() || wanted == Wanted::TestCases);
    Ok(Selected::Tests(tests))
}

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
