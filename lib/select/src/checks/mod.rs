//! Chooses the checks or tests that a task or a change calls for. Start at [`select`].
//!
//! Selection reads the map, Git, and the text of the files that the change may reach. It runs no command and probes no
//! capability. What it knows of languages and tools, it asks of [`forge_stacks::selection`].

mod borrowers;
mod change;
mod commands;
mod components;
mod coverage;
mod dependents;
mod doubts;
mod fallback;
mod impact;
mod joining;
mod lost_routes;
mod readers;
mod runs;
mod shards;
mod spread;
mod suggestion;
mod task;
mod tests;
pub mod text;
mod touched;
mod walk;

use forge_lookup::scope::Scope;
use forge_records::{
    Result,
    graph::{Diagnostic, Severity},
};
use forge_stacks::selection::Role;
use forge_store::{Freshness, Map};
use schemars::JsonSchema;
use serde::Serialize;

pub use forge_stacks::selection::{role::is_test_path, words};

pub use self::{
    change::for_change,
    commands::{Commands, commands_for_change},
    suggestion::{Execution, Requirements, RequirementsStatus, Selection, Share, Suggestion},
    task::{Task, for_task},
    tests::AffectedTest,
    touched::{Touched, edits_of},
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
    /// The checks, with those that run tests narrowed to the affected ones.
    Commands(Commands),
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
        Subject::Since(revision) => Some(Change::since(map, revision)?),
        Subject::Changed { source, list } => Some(Change::from_list(map, source, list)?),
        Subject::Task => None,
    };
    let capabilities = task.capabilities.as_deref();
    let of_task = (change.is_none() && wanted != Wanted::Checks).then(|| task::as_change(graph, task)).transpose()?;
    match (wanted, change.as_ref().or(of_task.as_ref())) {
        (Wanted::Commands(commands), Some(edits)) => {
            let commands = commands_for_change(graph, edits, capabilities, commands)?;
            with_doubts(commands, map, change.as_ref(), task, wanted).map(Selected::Checks)
        }
        (Wanted::TestFiles | Wanted::TestCases, Some(edits)) => {
            let tests = tests::tests_for_change(graph, edits, wanted == Wanted::TestCases)?;
            with_doubts(tests, map, change.as_ref(), task, wanted).map(Selected::Tests)
        }
        (_, edits) => {
            let mut checks =
                edits.map_or_else(|| for_task(graph, task), |edits| for_change(graph, edits, capabilities))?;
            checks.items = joining::joined(graph, checks.items);
            with_doubts(checks, map, change.as_ref(), task, wanted).map(Selected::Checks)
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
    let is_prose = |path: &String| Role::of(path) == Role::Prose;
    match doubts::of_checkout(map, change) {
        Some(_) if change.is_some_and(|change| change.paths.iter().all(is_prose)) => {}
        Some(sparse) => selection.diagnostics.insert(0, sparse),
        None => {
            // A glob that matches nothing costs a check only when a change is made.
            let is_told = |it: &Diagnostic| {
                it.severity == Severity::Error
                    || (change.is_some() && matches!(wanted, Wanted::Checks | Wanted::Commands(_)))
            };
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
