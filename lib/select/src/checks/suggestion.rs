//! The records that selection answers with.

use std::collections::BTreeSet;

use forge_records::{
    graph::{Assurance, Diagnostic, Graph, Severity},
    manifest::{Category, Cost, ProjectCheck},
    values::{Id, Word, entries},
};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What was selected, and what in the question could not be used.
#[derive(Clone, Debug)]
pub struct Selection<Item = Suggestion> {
    pub items: Vec<Item>,
    pub diagnostics: Vec<Diagnostic>,
    /// For commands that run only some tests.
    pub share: Option<Share>,
}

/// How many test files a selection runs.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub selected: usize,
    pub all: usize,
}

impl<Item> Selection<Item> {
    pub(super) fn new(items: Vec<Item>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { items, diagnostics, share: None }
    }

    /// The reasons why running what was selected may not test the change, each with its remedy.
    pub fn faults(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Whether all tests of the changed code are known to be among what was selected.
    pub fn is_complete(&self) -> bool {
        self.faults().next().is_none()
    }

    /// Whether a fault lies in what was asked for, such as a name that means nothing.
    pub fn has_bad_input(&self) -> bool {
        const OF_INPUT: [&str; 4] = ["unknown-component", "unknown-node", "unknown-scope", "missing-directory"];
        self.faults().any(|fault| OF_INPUT.contains(&&*fault.code))
    }
}

/// A command worth running, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suggestion {
    pub id: Id,
    pub component: Id,
    /// The program and its arguments. No shell is meant to read them.
    pub argv: Vec<Word>,
    /// From the repository root.
    pub cwd: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<Category>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub requires: Vec<Id>,
    pub reasons: Vec<String>,
    /// For a change: a changed path, then the components through which it reaches this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<String>,
    /// The other checks whose work this command does too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<Id>,
    /// Present if the command was narrowed to these test files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<String>>,
    /// The command before it was narrowed.
    #[serde(skip)]
    pub whole: Option<Vec<Word>>,
    /// With `--shards`, the shard that is to run it, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<usize>,
    pub requirements: Requirements,
    /// `declared` by the manifest, or `inferred` from build files.
    pub assurance: Assurance,
    pub execution: Execution,
}

impl Suggestion {
    /// The check with all its tests, which means the same on any commit.
    pub fn as_whole(&self) -> Self {
        Self { argv: self.whole.as_ref().unwrap_or(&self.argv).clone(), tests: None, whole: None, ..self.clone() }
    }
}

/// Whether the capabilities that were given cover those that a check requires.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirements {
    pub status: RequirementsStatus,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RequirementsStatus {
    Satisfied,
    Missing,
    /// No capabilities were given.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Execution {
    NotExecuted,
}

/// Why a check is selected. No reasons means that it is not.
#[derive(Default)]
pub(super) struct Grounds {
    pub reasons: Vec<String>,
    pub via: Vec<String>,
}

/// Each check of the manifest, with its component's index.
pub(super) fn checks_of(graph: &Graph) -> Vec<(&ProjectCheck, usize)> {
    let manifest = graph.manifest();
    let indices: FxHashMap<&Id, usize> = manifest.components.iter().map(|component| &component.id).zip(0..).collect();
    entries(&manifest.checks).iter().filter_map(|check| Some((check, *indices.get(&check.component)?))).collect()
}

/// Asks `judge` about each check of the manifest, with its component's index. Cheap checks come first.
pub(super) fn suggest(
    graph: &Graph,
    capabilities: Option<&[Id]>,
    mut judge: impl FnMut(&ProjectCheck, usize) -> Grounds,
) -> Vec<Suggestion> {
    let capabilities: Option<BTreeSet<&Id>> = capabilities.map(|given| given.iter().collect());
    let suggestion = |(check, component): (&ProjectCheck, usize)| {
        let Grounds { reasons, via } = Some(judge(check, component)).filter(|it| !it.reasons.is_empty())?;
        Some(Suggestion {
            id: check.id.clone(),
            component: check.component.clone(),
            argv: check.argv.to_vec(),
            cwd: check.cwd.as_deref().unwrap_or(".").to_owned(),
            category: check.category,
            cost: check.cost,
            requires: entries(&check.requires).to_vec(),
            reasons,
            via,
            covers: Vec::new(),
            tests: None,
            whole: None,
            shard: None,
            requirements: requirements(entries(&check.requires), capabilities.as_ref()),
            assurance: if super::runs::is_discovered(graph, check) { Assurance::Inferred } else { Assurance::Declared },
            execution: Execution::NotExecuted,
        })
    };
    let mut suggestions: Vec<Suggestion> = checks_of(graph).into_iter().filter_map(suggestion).collect();
    let cost = |suggestion: &Suggestion| suggestion.cost.unwrap_or(Cost::Medium);
    suggestions.sort_by(|a, b| (cost(a), &a.id).cmp(&(cost(b), &b.id)));
    suggestions
}

fn requirements(required: &[Id], capabilities: Option<&BTreeSet<&Id>>) -> Requirements {
    let Some(capabilities) = capabilities else {
        return Requirements { status: RequirementsStatus::Unknown, missing: Vec::new() };
    };
    let missing: Vec<Id> = required.iter().filter(|name| !capabilities.contains(name)).cloned().collect();
    let status = if missing.is_empty() { RequirementsStatus::Satisfied } else { RequirementsStatus::Missing };
    Requirements { status, missing }
}
