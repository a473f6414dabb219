//! Selection for work that is done. A missed check is the worst fault, so every doubt selects.

use std::mem;

use forge_records::{
    Result,
    graph::{Diagnostic, Graph},
    manifest::{Category, ProjectCheck},
    paths,
    values::{Id, entries},
};
use rustc_hash::FxHashMap;

use forge_stacks::selection::Role;

use super::{
    Selection,
    coverage::{self, Coverage},
    dependents::Reached,
    doubts,
    impact::Impact,
    runs::{self, TestRun},
    suggestion::{Grounds, checks_of, suggest},
    touched::Touched,
};
use crate::change::Change;

/// The checks of every component that the change touches, and of all that depend on those. The
/// selection is [incomplete](Selection::is_complete) if changed code has tests that none of them runs.
pub fn for_change(graph: &Graph, change: &Change, capabilities: Option<&[Id]>) -> Result<Selection> {
    Impact::with(graph, change, |impact| checks_for(impact, change, capabilities))
}

pub(super) fn checks_for<'a>(impact: &'a Impact<'a>, change: &Change, capabilities: Option<&[Id]>) -> Selection {
    let Impact { components, touched, .. } = impact;
    let graph = components.graph;
    let affected = impact.affected();
    let judge =
        Judge { deployers: impact.dependents.deployers_of(&affected), affected: Vec::from_iter(affected), impact };
    let checks = checks_of(graph);
    let mut grounds: FxHashMap<&Id, Grounds> =
        checks.iter().map(|&(check, component)| (&check.id, judge.grounds(check, component))).collect();

    let runs: Vec<TestRun> =
        checks.iter().filter_map(|&(check, index)| TestRun::of(components, check, index)).collect();
    let (selected, others): (Vec<&TestRun>, Vec<&TestRun>) =
        runs.iter().partition(|run| !grounds[&run.check.id].reasons.is_empty());
    let coverage = Coverage::new(impact, &runs);
    let mut gaps = coverage.gaps(&selected);
    // A check that `files` keeps out is about other code, unless it names the test.
    for run in others.into_iter().filter(|run| entries(&run.check.files).is_empty() || run.check.tests.is_some()) {
        if let Some(gap) = gaps.iter().find(|gap| coverage.closes(run, gap)) {
            let (reasons, via) = (vec!["runs-affected-test".to_owned()], vec![gap.cause.clone(), gap.test.clone()]);
            grounds.insert(&run.check.id, Grounds { reasons, via });
        }
    }
    let added: Vec<&TestRun> = runs.iter().filter(|run| !grounds[&run.check.id].reasons.is_empty()).collect();
    gaps.retain(|gap| !added.iter().any(|run| coverage.closes(run, gap)));

    let items = suggest(graph, capabilities, |check, _| grounds.get_mut(&check.id).map(mem::take).unwrap_or_default());
    let mut diagnostics = change.diagnostics.clone();
    if touched.iter().any(|path| path.role != Role::Prose) {
        diagnostics.extend(doubts::of_map(components));
    }
    diagnostics.extend(coverage::report(gaps, graph.header().origin.manifest_discovered));
    if entries(&graph.manifest().checks).is_empty() && !touched.is_empty() && diagnostics.is_empty() {
        let message = "the repository has no checks to select; list them under `checks` in forge.manifest.json";
        diagnostics.push(Diagnostic::warning("no-checks", message));
    }
    Selection::new(items, diagnostics)
}

struct Judge<'a> {
    impact: &'a Impact<'a>,
    affected: Vec<usize>,
    deployers: Reached,
}

impl Judge<'_> {
    fn grounds(&self, check: &ProjectCheck, component: usize) -> Grounds {
        let Self { impact, .. } = self;
        let (components, id) = (impact.components, impact.components.id(component));
        let is_narrowed = !entries(&check.files).is_empty();
        let matches = |path: &str| components.files_overlap(check, component, path);
        let mut grounds = Grounds::default();
        let mut add = |reason: String, via: &dyn Fn() -> Vec<String>| {
            if grounds.reasons.is_empty() {
                grounds.via = via();
            }
            grounds.reasons.push(reason);
        };

        let bears_on_it = |path: &&Touched| {
            let is_own = path.owner == Some(component) && (!is_narrowed || path.is_sweeping || matches(path.path));
            let is_near = path.others.contains(&component) && (path.is_sweeping || path.owner != Some(component));
            (is_own || is_near) && (is_narrowed || may_read(check, path))
        };
        if let Some(path) = impact.touched.iter().find(bears_on_it) {
            add(format!("changed-component:{id}"), &|| vec![path.path.to_owned(), format!("component:{id}")]);
        }
        if impact.is_dependent(component) {
            add(format!("dependent-component:{id}"), &|| impact.via(component));
        } else if let Some(&held) = self.deployers.get(&component).filter(|_| self.may_run_containers(check)) {
            add(format!("dependent-component:{id}"), &|| self.via_then(held, component));
        }
        if is_narrowed {
            if let Some(path) = impact.touched.iter().find(|path| matches(path.path)) {
                add("check-files-match-change".to_owned(), &|| vec![path.path.to_owned()]);
            } else if let Some(&user) = impact.spread.arrivals.iter().find(|arrival| matches(arrival.file.path())) {
                add("check-files-use-change".to_owned(), &|| impact.spread.via(user));
            }
        }
        let covers = |&&inner: &&usize| {
            let is_sweeping = |path: &Touched| path.is_sweeping && path.components().any(|it| it == inner);
            components.is_workspace_of(component, inner)
                && !runs::tests_as_it_builds(check)
                && (!is_narrowed || impact.touched.iter().any(is_sweeping))
        };
        if let Some(&inner) = self.affected.iter().find(covers) {
            add(format!("workspace-of-component:{}", components.id(inner)), &|| self.via_then(inner, component));
        }
        let is_document_inside = |path: &&Touched| {
            let is_held = path.owner.is_some_and(|inner| components.is_workspace_of(component, inner));
            path.role == Role::Prose
                && !is_narrowed
                && is_held
                && may_read(check, path)
                && !runs::tests_as_it_builds(check)
        };
        if let Some(path) =
            impact.touched.iter().find(is_document_inside).filter(|_| !self.affected.iter().any(|it| covers(&it)))
        {
            let inner = components.id(path.owner.unwrap_or(component));
            add(format!("workspace-of-component:{inner}"), &|| vec![path.path.to_owned(), format!("component:{id}")]);
        }
        if let Some(path) = impact.touched.iter().find(|path| !is_narrowed && may_read_stray_file(check, path)) {
            add("unowned-file-in-cwd".to_owned(), &|| vec![path.path.to_owned()]);
        }
        grounds
    }

    /// Discovery finds unit tests, linters and builds, which start no container.
    fn may_run_containers(&self, check: &ProjectCheck) -> bool {
        !runs::is_discovered(self.impact.components.graph, check) || check.category == Some(Category::Integration)
    }

    fn via_then(&self, affected: usize, component: usize) -> Vec<String> {
        let mut via = self.impact.via(affected);
        via.push(format!("component:{}", self.impact.components.id(component)));
        via
    }
}

/// A document selects only the checks that may read it. A test that does so is found by its words.
fn may_read(check: &ProjectCheck, path: &Touched) -> bool {
    path.role != Role::Prose || runs::rules_of(check).is_none_or(|rules| rules.reads_prose(check.category, path.path))
}

/// A document outside every component is read by no compiler or test, but a linter started above it may see it.
fn may_read_stray_file(check: &ProjectCheck, path: &Touched) -> bool {
    let directory = runs::directory_of(check);
    path.components().next().is_none()
        && matches!(check.category, None | Some(Category::Lint | Category::Security | Category::Other))
        && paths::within(&directory, path.path).is_some()
}
