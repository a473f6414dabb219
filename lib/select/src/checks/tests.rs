//! The test files that a change may break, and the cases in them that are known to reach it.

use std::collections::{BTreeMap, BTreeSet};

use forge_lookup::reach::Reach;
use forge_records::{
    Result,
    graph::{Diagnostic, File, FileId, Graph, Node, NodeKind},
    paths,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Selection,
    components::Components,
    coverage::Coverage,
    doubts,
    impact::Impact,
    role::{self, Ecosystem, Role},
    runners::{self, Runners},
    spread::Link,
    touched::{Touched, touched},
};
use crate::change::Change;

/// A test file to run or, with a `name`, a case in it that is known to reach the change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AffectedTest {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The qualified name of a Java class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_name: Option<String>,
    pub component: Option<String>,
    pub reason: TestReason,
    /// The ids on the way from the change to the test, both included.
    pub via: Vec<String>,
}

/// Why a test is affected, from the surest reason to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TestReason {
    /// The test itself changed, or its snapshot did.
    Changed,
    /// Edges lead from it to the change.
    Uses,
    /// The way has a step that the map cannot confirm.
    MayUse,
    /// It is type-checked, and uses types that the change reaches.
    UsesTypes,
    /// The change reaches a file that its runner loads.
    RunnerSetup,
    SpringContext,
    /// It runs code that it does not import, or could not be read.
    Opaque,
    /// A changed file near it reaches no test, or bears on all.
    Fallback,
}

/// The affected test files, nearest first, each followed by those of its cases that reach the change.
pub(super) fn tests_for_change(graph: &Graph, change: &Change) -> Result<Selection<AffectedTest>> {
    let (components, runners) = (Components::new(graph), Runners::new(graph));
    let touched = touched(&components, change)?;
    let impact = Impact::new(&components, &touched, &change.base, &runners);
    let chosen = affected_tests(&impact, &runners);
    let reach = Reach::new(touched.iter().filter_map(|it| it.file).flat_map(File::nodes));
    let mut items = Vec::new();
    for (file, (reason, via)) in chosen {
        let test = |name, class_name, reason, via| {
            let component = file.component().map(|component| component.id.0.clone());
            AffectedTest { file: file.path().to_owned(), name, class_name, component, reason, via }
        };
        items.push(test(None, file.nodes().find_map(class_name), reason, via));
        let mut cases: Vec<_> =
            file.nodes().filter(|it| it.kind() == NodeKind::Test).filter_map(|it| reach.step(it)).collect();
        cases.sort_by_key(|step| step.distance);
        for step in cases {
            let mut via: Vec<String> =
                [step.node].into_iter().chain(reach.path(step.node).map(|hop| hop.to)).map(Node::id).collect();
            via.reverse();
            let class = std::iter::successors(Some(step.node), |node| node.parent()).find_map(class_name);
            let reason = if step.distance == 0 { TestReason::Changed } else { TestReason::Uses };
            items.push(test(Some(step.node.name().to_owned()), class, reason, via));
        }
    }
    let mut diagnostics = change.diagnostics.clone();
    if touched.iter().any(|path| path.role != Role::Prose) {
        diagnostics.extend(doubts::of_map(&components));
    }
    let unowned: Vec<Touched> =
        touched.iter().filter(|path| path.owner.is_none() && path.path != ".").cloned().collect();
    for gap in Coverage::new(&impact, &runners, &[]).unmapped(&unowned, &[]).into_iter().take(1) {
        let message = format!(
            "its tests, such as {}, lie outside every component; add one to the manifest, or list the paths under `unchecked`",
            gap.test
        );
        diagnostics.push(Diagnostic { file: Some(gap.cause), ..Diagnostic::error("tests-not-mapped", message) });
    }
    Ok(Selection { items, diagnostics })
}

/// The test files that the change may break, nearest first.
pub(super) fn affected_tests<'a>(impact: &'a Impact<'a>, runners: &'a Runners<'a>) -> Vec<(File<'a>, Why)> {
    let files = impact.components.graph.files();
    let tests = files.filter(|&file| runners.is_test(file)).map(|file| (file.id, (file, None))).collect();
    let mut choice = Choice { impact, runners, tests };
    choice.add_users();
    if !choice.has_all() {
        choice.add_whole_applications();
        choice.add_fallbacks();
    }
    let mut chosen: Vec<_> = choice.tests.into_values().filter_map(|(file, why)| Some((file, why?))).collect();
    chosen.sort_by_key(|(_, (reason, via))| (*reason, via.len()));
    chosen
}

fn class_name(node: Node) -> Option<String> {
    let metadata = (node.kind() == NodeKind::TestSuite).then(|| node.metadata())?;
    Some(metadata.get("className")?.as_str()?.to_owned())
}

/// The reason for a test, and the way to it.
type Why = (TestReason, Vec<String>);

struct Choice<'a> {
    impact: &'a Impact<'a>,
    runners: &'a Runners<'a>,
    /// Every test file of the repository.
    tests: BTreeMap<FileId, (File<'a>, Option<Why>)>,
}

impl<'a> Choice<'a> {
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

    /// Then the weaker reasons need not be sought, which compare each changed file with each package.
    fn has_all(&self) -> bool {
        self.tests.values().all(|(_, why)| why.is_some())
    }

    fn add_users(&mut self) {
        let (Impact { spread, components, touched, .. }, runners) = (self.impact, self.runners);
        let snapshots: BTreeMap<FileId, &str> =
            touched.iter().filter_map(|it| Some((self.test_of_snapshot(it.path)?, it.path))).collect();
        self.choose(|test| Some((TestReason::Changed, vec![(*snapshots.get(&test.id)?).to_owned()])));
        self.choose(|test| {
            let arrival = spread.arrival(test)?;
            let reason = match arrival.link {
                Link::Changed => TestReason::Changed,
                Link::Uses => TestReason::Uses,
                Link::MayUse => TestReason::MayUse,
                Link::UsesTypes => runners.checks_types_of(test).then_some(TestReason::UsesTypes)?,
            };
            Some((reason, spread.via(arrival)))
        });
        if self.has_all() {
            return;
        }
        let mut setups = BTreeMap::new();
        for &arrival in
            spread.arrivals.iter().filter(|it| it.link != Link::UsesTypes && !self.tests.contains_key(&it.file.id))
        {
            let root = arrival.file.node().component_index().map_or("", |component| &components.roots[component]);
            runners.loaded_for(arrival.file, root).into_iter().for_each(|it| _ = setups.entry(it).or_insert(arrival));
        }
        self.choose(|test| {
            let setup = paths::ancestors(test.path()).find_map(|directory| setups.get(directory))?;
            (Ecosystem::of(test.path()) == Some(Ecosystem::Script))
                .then(|| (TestReason::RunnerSetup, spread.via(*setup)))
        });
    }

    /// Adds the tests that any change to their component, or to what that depends on, may break.
    fn add_whole_applications(&mut self) {
        let (impact, runners) = (self.impact, self.runners);
        let (affected, is_prose) = (impact.affected(), impact.touched.iter().all(|path| path.role == Role::Prose));
        self.choose(|test| {
            let own = test.node().component_index()?;
            let is_held = |&inner: &usize| impact.components.is_workspace_of(own, inner);
            if affected.contains(&own) && runners::loads_spring_context(test) {
                Some((TestReason::SpringContext, impact.via(own)))
            } else if !is_prose && (runners::is_unread(test) || runners.runs_unnamed_code(test)) {
                let component = affected.get(&own).copied().or_else(|| affected.iter().copied().find(is_held))?;
                Some((TestReason::Opaque, impact.via(component)))
            } else {
                None
            }
        });
    }

    fn add_fallbacks(&mut self) {
        let impact = self.impact;
        let loaded = impact.spread.loaded_by(self.tests.keys().copied());
        let tested: BTreeSet<usize> =
            self.tests.values().filter_map(|(test, _)| test.node().component_index()).collect();
        let reaches_a_test = |path: &Touched| {
            path.file.map_or_else(|| role::is_test_name(path.path), |file| loaded.contains(&file.id))
                || self.test_of_snapshot(path.path).is_some()
        };
        let is_hosted =
            |path: &Touched| path.owner.is_some_and(|owner| impact.components.hosts(owner).next().is_some());
        let (mut causes, mut widened) = (BTreeMap::new(), BTreeSet::new());
        for path in
            impact.touched.iter().filter(|path| path.role == Role::Build || is_hosted(path) || !reaches_a_test(path))
        {
            // What uses code has an edge to it, and what reads a resource has none.
            let is_contained = match path.role {
                Role::Source => {
                    path.file.is_some_and(|file| !runners::is_unread(file))
                        && path.owner.is_some_and(|it| tested.contains(&it))
                }
                Role::Prose => true,
                Role::Build => false,
                Role::Asset | Role::Data => role::is_in_test_directory(path.path),
            };
            for component in path.components() {
                causes.entry(component).or_insert(path.path);
                widened.extend((!is_contained).then_some(component));
            }
        }
        let dependents = impact.dependents.of(&BTreeSet::new(), &widened);
        self.choose(|test| {
            let component = test.node().component_index()?;
            let via = match causes.get(&component) {
                Some(&path) => vec![path.to_owned()],
                None => dependents.contains_key(&component).then(|| impact.via(component))?,
            };
            Some((TestReason::Fallback, via))
        });
    }

    /// Jest and Vitest keep the snapshots of `a.test.ts` in `__snapshots__/a.test.ts.snap`, and Playwright in
    /// `a.test.ts-snapshots/`.
    fn test_of_snapshot(&self, path: &str) -> Option<FileId> {
        let directory = paths::parent(path);
        let test = match directory.strip_suffix("__snapshots__") {
            Some(beside) => [beside, paths::file_name(path).strip_suffix(".snap")?].concat(),
            None => directory.strip_suffix("-snapshots")?.to_owned(),
        };
        Some(self.impact.components.graph.file_at(&test)?.id).filter(|id| self.tests.contains_key(id))
    }
}
