//! Finds the tests of a change that no selected check runs. Start at [`Coverage::gaps`].

use std::{collections::BTreeSet, ffi::OsStr, path::Path};

use forge_records::{
    graph::{Diagnostic, File},
    manifest::Category,
    paths,
    scan::SkipReason,
};
use forge_wording::count;
use ignore::WalkBuilder;

use forge_stacks::selection::{Family, Reason, role};

use super::{
    impact::Impact,
    runs::{Test, TestRun},
    tests::{affected_tests, is_unread},
    touched::Touched,
};

pub struct Coverage<'a> {
    impact: &'a Impact<'a>,
    /// Of the checks that run tests.
    all: &'a [TestRun<'a>],
}

/// A test that the change may break.
pub struct Gap {
    pub test: String,
    owner: Option<usize>,
    /// The changed path that leads to it.
    pub cause: String,
}

impl<'a> Coverage<'a> {
    pub fn new(impact: &'a Impact<'a>, all: &'a [TestRun<'a>]) -> Self {
        Self { impact, all }
    }

    /// The tests of the changed code that none of `selected` runs.
    pub fn gaps(&self, selected: &[&TestRun]) -> Vec<Gap> {
        let Impact { components, scene, dependents, touched, spread, .. } = self.impact;
        let code: Vec<Touched> = touched.iter().filter(|path| !path.is_cosmetic()).cloned().collect();
        if code.is_empty() {
            return Vec::new();
        }
        let affected = self.impact.affected();
        let is_unrun = |file: &File| {
            let test = Test::of(*file);
            (test.owner.is_some_and(|owner| affected.contains(&owner)) || spread.arrival(*file).is_some())
                && Family::of_code(test.path).is_some()
                && !selected.iter().any(|run| self.runs(run, test))
                && scene.is_test(*file)
                && self.needs_running(test)
        };
        let unrun: BTreeSet<&str> = components.graph.files().filter(is_unrun).map(File::path).collect();
        let mut gaps = self.unmapped(&code, selected);
        if unrun.is_empty() {
            return gaps;
        }
        // Only now is it worth asking which of them the change reaches, without its documents and pictures.
        let impact = Impact::new(components, scene, dependents, &code);
        for (file, (reason, via)) in affected_tests(&impact) {
            if !unrun.contains(file.path()) {
                continue;
            }
            let (test, owner) = (file.path(), file.node().component_index());
            let is_akin = |path: &&Touched| Family::of(path.path) == Family::of_code(test);
            let is_near = |path: &&Touched| is_akin(path) && path.owner == owner;
            // A test that is only near the change, or was not parsed, is not one of code in another language.
            let is_guess = reason == Reason::Fallback || (reason == Reason::Opaque && is_unread(file));
            let cause = if is_guess {
                code.iter().find(is_near).or_else(|| code.iter().find(is_akin)).map(|path| path.path)
            } else {
                via.first().map(String::as_str)
            };
            gaps.extend(cause.map(|cause| Gap { test: test.to_owned(), owner, cause: cause.to_owned() }));
        }
        gaps
    }

    pub fn closes(&self, run: &TestRun, gap: &Gap) -> bool {
        self.runs(run, Test { path: &gap.test, owner: gap.owner })
    }

    /// The tests that a manifest leaves outside its components. Nothing is known of what they use, so they count for
    /// changed code of their language that has no test command of its own.
    pub fn unmapped(&self, code: &[Touched], selected: &[&TestRun]) -> Vec<Gap> {
        let graph = self.impact.components.graph;
        let mut causes: Vec<(&Family, &str)> = Vec::new();
        for changed in code {
            let Some(family) = Family::of_code(changed.path) else { continue };
            let tests_it = |run: &&TestRun| Some(run.component) == changed.owner && run.may_run(Some(family));
            if causes.iter().all(|(known, _)| *known != family) && !selected.iter().any(tests_it) {
                causes.push((family, changed.path));
            }
        }
        let is_whole_tree = code.iter().any(|changed| changed.path == ".");
        if causes.is_empty() && !is_whole_tree {
            return Vec::new();
        }
        let (root, mut gaps) = (Path::new(&graph.header().origin.root), Vec::new());
        for (skipped, _) in graph.skipped().filter(|(_, reason)| *reason == SkipReason::OutsideComponents) {
            let mut walk = WalkBuilder::new(root.join(skipped));
            walk.git_global(false).sort_by_file_name(Ord::cmp).filter_entry(|it| !is_generated(it.file_name()));
            for entry in walk.build().flatten() {
                let Some(path) = entry.path().strip_prefix(root).ok().and_then(Path::to_str) else { continue };
                let cause = causes.iter().find(|(family, _)| Family::of_code(path) == Some(*family));
                let test = Test { path, owner: None };
                if let Some(cause) = cause.map(|(_, cause)| *cause).or(is_whole_tree.then_some("."))
                    && role::is_test_by_path(path)
                    && self.needs_running(test)
                    && !selected.iter().any(|run| run.runs(test))
                {
                    gaps.push(Gap { test: path.to_owned(), owner: None, cause: cause.to_owned() });
                }
            }
        }
        gaps
    }

    /// The tests of a fixture project are the input of other tests.
    fn needs_running(&self, test: Test) -> bool {
        let components = self.impact.components;
        !components.unchecked.matches(test.path)
            && !role::is_fixture(test.path)
            && !test.owner.is_some_and(|owner| paths::is_test_data(&components.roots[owner]))
    }

    pub fn runs(&self, run: &TestRun, test: Test) -> bool {
        let graph = self.impact.components.graph;
        if !run.runs(test) {
            return false;
        }
        if !super::runs::is_discovered(graph, run.check) {
            return true;
        }
        if let Some(rules) = run.family.and_then(|family| family.rules).filter(|rules| rules.has_workspaces()) {
            let is_unit_test = || graph.file_at(test.path).is_some_and(|file| rules.is_unit_test(file));
            return run.check.category != Some(Category::Integration) || run.check.tests.is_some() || !is_unit_test();
        }
        // What a project's own command leaves out, that of the project around it does too.
        let is_own = |other: &TestRun| Some(other.component) == test.owner && other.family == run.family;
        test.owner == Some(run.component) || !self.all.iter().any(is_own)
    }
}

fn is_generated(directory: &OsStr) -> bool {
    forge_stacks::STACKS.iter().flat_map(|stack| stack.files.generated_directories).any(|name| directory == *name)
}

/// An error for each changed path that has tests among the gaps.
pub fn report(mut gaps: Vec<Gap>, is_discovered: bool) -> Vec<Diagnostic> {
    const MOST_CAUSES: usize = 20;
    const MOST_TESTS: usize = 5;
    gaps.sort_by(|a, b| (&a.cause, &a.test).cmp(&(&b.cause, &b.test)));
    let remedy = if is_discovered {
        "add a test command that ends and rewrites nothing, such as a `test` script, or run `forge-scan --discover \
        --write` and list a check for them, or the paths under `unchecked`"
    } else {
        "in the manifest, add a check for them, name them in the `tests` of the check that runs them, or list the \
        paths under `unchecked`"
    };
    let mut diagnostics = Vec::new();
    let mut groups = gaps.chunk_by(|a, b| a.cause == b.cause);
    for group in groups.by_ref().take(MOST_CAUSES) {
        let mut names = group.iter().take(MOST_TESTS).map(|gap| &*gap.test).collect::<Vec<_>>().join(", ");
        if group.len() > MOST_TESTS {
            names += &format!(" and {} more", group.len() - MOST_TESTS);
        }
        let message = format!("no selected check runs its tests ({names}); {remedy}");
        diagnostics
            .push(Diagnostic { file: Some(group[0].cause.clone()), ..Diagnostic::error("tests-not-run", message) });
    }
    if let left @ 1.. = groups.count() {
        diagnostics
            .push(Diagnostic::error("tests-not-run", format!("the same holds for {}", count(left, "more path"))));
    }
    diagnostics
}
