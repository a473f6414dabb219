//! Chooses the checks or tests that a task or a change calls for. Start at [`select`].
//!
//! Selection reads the map, Git, and the few files that may name a path in another component. It runs no command and
//! probes no capability.

mod blind_spots;
mod borrowers;
mod change;
mod components;
mod coverage;
mod dependents;
mod doubts;
mod family;
mod impact;
mod lost_routes;
mod role;
mod runners;
mod runs;
mod spread;
mod suggestion;
mod task;
mod tests;
pub mod text;
mod touched;
pub mod words;

use forge_lookup::scope::Scope;
use forge_records::{
    Result,
    graph::{Diagnostic, Severity},
};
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
    match wanted {
        Wanted::Checks => {
            let checks = match &change {
                Some(change) => for_change(graph, change, task.capabilities.as_deref())?,
                None => for_task(graph, task)?,
            };
            with_doubts(checks, map, change.as_ref(), task, wanted).map(Selected::Checks)
        }
        Wanted::TestFiles | Wanted::TestCases => {
            let mut tests = match &change {
                Some(change) => tests::tests_for_change(graph, change)?,
                None => task::tests_for_task(graph, task)?,
            };
            tests.items.retain(|test| test.name.is_none() || wanted == Wanted::TestCases);
            with_doubts(tests, map, change.as_ref(), task, wanted).map(Selected::Tests)
        }
    }
}

/// Adds what only the tree on disk can tell against a selection.
fn with_doubts<Item>(
    mut selection: Selection<Item>,
    map: &Map,
    change: Option<&Change>,
    task: &Task,
    wanted: Wanted,
) -> Result<Selection<Item>> {
    if map.freshness == Freshness::Unverified {
        return Ok(selection);
    }
    let is_prose = |path: &String| role::Role::of(path) == role::Role::Prose;
    match doubts::of_checkout(map, change) {
        Some(_) if change.is_some_and(|change| change.paths.iter().all(is_prose)) => {}
        Some(sparse) => selection.diagnostics.insert(0, sparse),
        None => {
            // A glob that matches nothing costs a check only when a change is made.
            let is_told =
                |it: &Diagnostic| it.severity == Severity::Error || (change.is_some() && wanted == Wanted::Checks);
            selection.diagnostics.extend(doubts::of_manifest(map).into_iter().filter(is_told));
            if change.is_none() {
                let has_selected = !selection.items.is_empty();
                selection.diagnostics.extend(doubts::of_scope(map, &Scope::new(&task.scope)?, has_selected));
            }
        }
    }
    Ok(selection)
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
