//! The test files that a change may break, and the cases in them that are known to reach it.

use std::collections::{BTreeMap, BTreeSet};

use forge_lookup::reach::Reach;
use forge_records::{
    Result,
    graph::{Diagnostic, File, FileId, FileStatus, Graph, Node, NodeKind},
};
use forge_stacks::selection::{Family, Reason, Role, par_files, role};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, coverage::Coverage, doubts, fallback, impact::Impact, touched::Touched};
use crate::change::Change;

/// A test file to run or, with a `name`, a case in it that is known to reach the change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AffectedTest {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The qualified name of its class. A file with several at its top has a record for each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_name: Option<String>,
    pub component: Option<String>,
    pub reason: Reason,
    /// The ids on the way from the change to the test, both included.
    pub via: Vec<String>,
}

/// The reason for a test, and the way to it.
pub type Why = (Reason, Vec<String>);

/// The affected test files, nearest first. Each may be followed by those of its cases that reach the change.
pub(super) fn tests_for_change(graph: &Graph, change: &Change, with_cases: bool) -> Result<Selection<AffectedTest>> {
    Impact::with(graph, change, |impact| Selection::new(records(impact, with_cases), diagnostics(impact, change)))
}

fn records(impact: &Impact, with_cases: bool) -> Vec<AffectedTest> {
    let reach = Reach::new(impact.touched.iter().filter(|_| with_cases).flat_map(Touched::nodes));
    let mut items = Vec::new();
    for (file, (reason, via)) in affected_tests(impact) {
        let test = |name, class_name, reason, via| {
            let component = file.component().map(|component| component.id.0.clone());
            AffectedTest { file: file.path().to_owned(), name, class_name, component, reason, via }
        };
        let is_outermost = |node: &Node| node.parent().is_none_or(|parent| parent.kind() != NodeKind::TestSuite);
        let suites = file.nodes().filter(|node| node.kind() == NodeKind::TestSuite).filter(is_outermost);
        let mut classes = suites.filter_map(class_name);
        items.push(test(None, classes.next(), reason, via.clone()));
        items.extend(classes.map(|class| test(None, Some(class), reason, via.clone())));
        let mut cases: Vec<_> =
            file.nodes().filter(|it| it.kind() == NodeKind::Test).filter_map(|it| reach.step(it)).collect();
        cases.sort_by_key(|step| step.distance);
        for step in cases {
            let mut via: Vec<String> =
                [step.node].into_iter().chain(reach.path(step.node).map(|hop| hop.to)).map(Node::id).collect();
            via.reverse();
            let class = std::iter::successors(Some(step.node), |node| node.parent()).find_map(class_name);
            let reason = if step.distance == 0 { Reason::Changed } else { Reason::Uses };
            items.push(test(Some(step.node.name().to_owned()), class, reason, via));
        }
    }
    items
}

fn diagnostics(impact: &Impact, change: &Change) -> Vec<Diagnostic> {
    let Impact { components, touched, .. } = impact;
    let mut diagnostics = change.diagnostics.clone();
    if touched.iter().any(|path| path.role != Role::Prose) {
        diagnostics.extend(doubts::of_map(components));
    }
    let unowned: Vec<Touched> =
        touched.iter().filter(|path| path.owner.is_none() && path.path != ".").cloned().collect();
    for gap in Coverage::new(impact, &[]).unmapped(&unowned, &[]).into_iter().take(1) {
        let message = format!(
            "its tests, such as {}, lie outside every component; add one to the manifest, or list the paths under `unchecked`",
            gap.test
        );
        diagnostics.push(Diagnostic { file: Some(gap.cause), ..Diagnostic::error("tests-not-mapped", message) });
    }
    diagnostics
}

/// The test files that the change may break, nearest first.
pub fn affected_tests<'a>(impact: &Impact<'a>) -> Vec<(File<'a>, Why)> {
    let scene = impact.scene;
    let tests = par_files(scene.graph).filter(|&file| scene.is_test(file));
    let mut choice = Choice { impact, tests: tests.map(|file| (file.id, (file, None))).collect() };
    choice.add_users();
    // The weaker reasons compare each changed file with each package.
    if choice.tests.values().any(|(_, why)| why.is_none()) {
        choice.add_opaque();
        let causes = fallback::causes(impact);
        choice.choose(|test| Some((Reason::Fallback, causes.get(&test.node().component_index()?)?.clone())));
    }
    let mut chosen: Vec<_> = choice.tests.into_values().filter_map(|(file, why)| Some((file, why?))).collect();
    chosen.sort_by_key(|(_, (reason, via))| (*reason, via.len()));
    chosen
}

/// Whether the map holds only some of what the file uses, or none.
pub fn is_unread(file: File) -> bool {
    file.status() != FileStatus::Analyzed
}

/// The test whose expected output a path holds.
pub fn test_of_snapshot<'a>(impact: &Impact<'a>, path: &str) -> Option<File<'a>> {
    let test = Family::linked().find_map(|(_, rules)| rules.test_of_snapshot(path))?;
    impact.scene.graph.file_at(&test).filter(|&test| impact.scene.is_test(test))
}

fn class_name(node: Node) -> Option<String> {
    let metadata = (node.kind() == NodeKind::TestSuite).then(|| node.metadata())?;
    Some(metadata.get("className")?.as_str()?.to_owned())
}

struct Choice<'i, 'a> {
    impact: &'i Impact<'a>,
    /// Every test file of the repository.
    tests: BTreeMap<FileId, (File<'a>, Option<Why>)>,
}

impl<'a> Choice<'_, 'a> {
    /// Asks about each test that is not chosen yet. The way need not include the test.
    fn choose(&mut self, why: impl Fn(File<'a>) -> Option<Why>) {
        for (file, chosen) in self.tests.values_mut().filter(|(_, chosen)| chosen.is_none()) {
            *chosen = why(*file).map(|(reason, mut via)| {
                via.push(file.path().to_owned());
                via.dedup();
                (reason, via)
            });
        }
    }

    fn add_users(&mut self) {
        let impact = self.impact;
        let snapshots: BTreeMap<FileId, &str> =
            impact.touched.iter().filter_map(|it| Some((test_of_snapshot(impact, it.path)?.id, it.path))).collect();
        self.choose(|test| Some((Reason::Changed, vec![(*snapshots.get(&test.id)?).to_owned()])));
        self.choose(|test| {
            let arrival = impact.spread.arrival(test)?;
            let is_noticed = arrival.reason != Reason::UsesTypes || impact.spread.checks_types_of(test);
            is_noticed.then(|| (arrival.reason, impact.spread.via(arrival)))
        });
    }

    /// Adds the tests that any change to their component, or to what that depends on, may break.
    fn add_opaque(&mut self) {
        let impact = self.impact;
        // What uses a test of a linked stack has an edge to it.
        let is_test = |path: &Touched| {
            Family::rules_of_code(path.path).is_some()
                && path.file.is_some_and(|it| self.tests.contains_key(&it.id) && !is_unread(it))
        };
        let is_felt =
            |path: &&Touched| path.role != Role::Prose && !impact.spread.inert.contains(path.path) && !is_test(path);
        let felt: Vec<&Touched> = impact.touched.iter().filter(is_felt).collect();
        if felt.is_empty() {
            return;
        }
        let used = impact.spread.arrivals.iter().filter(|it| !role::is_test_path(it.file.path()));
        let used = used.filter_map(|arrival| arrival.file.node().component_index());
        let loaders = impact.scene.loaders(felt.iter().flat_map(|path| path.components()).chain(used));
        let affected: BTreeSet<usize> = impact.affected();
        self.choose(|test| {
            let own = test.node().component_index()?;
            let is_opaque = match Family::rules_of_code(test.path()) {
                None => true,
                Some(rules) if rules.starts_programs(test) => true,
                Some(_) if loaders.contains(&own) => is_unread(test),
                // Its component requests what changed.
                Some(_) => {
                    affected.contains(&own) && !impact.dependents.is_server[own] && role::may_need_servers(test.path())
                }
            };
            let is_held = |&inner: &usize| impact.components.is_workspace_of(own, inner);
            let component = || affected.get(&own).copied().or_else(|| affected.iter().copied().find(is_held));
            Some((Reason::Opaque, impact.via(is_opaque.then(component)??)))
        });
    }
}
