//! Checks as commands that run just the affected tests. Start at [`commands_for_change`].

use std::{collections::BTreeSet, num::NonZeroUsize};

use forge_records::{
    Result,
    graph::{File, FileId, Graph, NodeKind},
    manifest::ProjectCheck,
    paths,
    values::{Id, Word},
};
use forge_stacks::selection::Runner;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Selection, Share, Suggestion,
    change::checks_for,
    coverage::Coverage,
    impact::Impact,
    joining,
    runs::{self, Test, TestRun},
    shards,
    suggestion::checks_of,
    tests::affected_tests,
};
use crate::change::Change;

/// Linux refuses an argument of 128 KiB, and a package manager hands its shell all of them as one.
const LONGEST_LIST: usize = 40_000;

/// The weight of a check whose tests are not known, such as a linter, counted in cases.
const UNKNOWN_WEIGHT: usize = 50;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Commands {
    /// Leaves out the checks that run none of the affected tests, such as linters and builds.
    pub only_tests: bool,
    pub shards: Option<NonZeroUsize>,
    /// Gives each check a command of its own, for a caller that keeps their results apart.
    pub keeps_checks_apart: bool,
}

pub fn commands_for_change(
    graph: &Graph,
    change: &Change,
    capabilities: Option<&[Id]>,
    wanted: Commands,
) -> Result<Selection> {
    Impact::with(graph, change, |impact| narrow(impact, checks_for(impact, change, capabilities), wanted))
}

/// The tests that one check runs.
#[derive(Default)]
struct Load<'a> {
    /// The affected ones that it is to run.
    due: Vec<File<'a>>,
    all: Vec<File<'a>>,
}

/// A command with its tests.
struct Job<'a> {
    check: Suggestion,
    load: Load<'a>,
    /// Present if the command can be narrowed to any of the tests that are due.
    runner: Option<Box<dyn Runner<'a> + 'a>>,
}

fn narrow<'a>(impact: &'a Impact<'a>, mut selection: Selection, wanted: Commands) -> Selection {
    let graph = impact.scene.graph;
    let declared: FxHashMap<&Id, (&ProjectCheck, usize)> =
        checks_of(graph).into_iter().map(|it| (&it.0.id, it)).collect();
    let selected: Vec<&ProjectCheck> = selection.items.iter().map(|item| declared[&item.id].0).collect();
    let gathers = |check| {
        runs::rules_of(check).is_some_and(|rules| rules.only_gathers(impact.scene, check, &selected, wanted.only_tests))
    };
    let all_runs: Vec<TestRun> = checks_of(graph)
        .into_iter()
        .filter_map(|(check, component)| TestRun::of(impact.components, check, component))
        .collect();
    selection.items.retain(|item| !gathers(declared[&item.id].0));
    let ids: FxHashSet<&Id> = selection.items.iter().map(|item| &item.id).collect();
    let runs: Vec<&TestRun> = all_runs.iter().filter(|run| ids.contains(&run.check.id)).collect();
    let tests: Vec<File> = graph.files().filter(|&file| impact.scene.is_test(file)).collect();
    let mut loads = assign(impact, &Coverage::new(impact, &all_runs), &runs, &tests);

    let mut checks = Vec::new();
    for item in std::mem::take(&mut selection.items) {
        let (check, load) = (declared[&item.id].0, loads.remove(&item.id));
        // A command that is said to run no test of its own starts those of other checks.
        let repeats_others =
            check.tests.as_ref().is_some_and(|tests| tests.is_empty()) && !runs::tests_as_it_builds(check);
        let is_needed = match &load {
            Some(load) if !load.due.is_empty() => true,
            _ if repeats_others => false,
            _ if !wanted.only_tests => true,
            // Nothing is known of the tests that it does run.
            Some(load) => {
                runs::rules_of(check).is_none()
                    || (load.all.is_empty() && runner_of(impact, &item).is_none() && !runs::tests_as_it_builds(check))
            }
            None => false,
        };
        if is_needed {
            checks.push((item, load.unwrap_or_default()));
        }
    }
    let checks = match wanted.keeps_checks_apart {
        true => checks.into_iter().map(|(check, load)| (check, vec![load])).collect(),
        false => joining::join(graph, checks.into_iter()),
    };
    let jobs: Vec<Job> = checks.into_iter().map(|(check, loads)| Job::new(impact, check, loads)).collect();
    let run: BTreeSet<FileId> = jobs.iter().flat_map(Job::tests).map(|test| test.id).collect();
    selection.items = commands(&jobs, wanted.shards);
    Selection { share: Some(Share { selected: run.len(), all: tests.len() }), ..selection }
}

fn runner_of<'a>(impact: &Impact<'a>, check: &Suggestion) -> Option<Box<dyn Runner<'a> + 'a>> {
    let argv: Vec<String> = check.argv.iter().map(|word| word.0.clone()).collect();
    runs::runner(impact.scene, &check.cwd, &argv)
}

/// Gives each affected test to the checks that run it. Of those that would do so in the same manner, the innermost is
/// enough.
fn assign<'a>(
    impact: &Impact<'a>,
    coverage: &Coverage,
    runs: &[&TestRun],
    tests: &[File<'a>],
) -> FxHashMap<Id, Load<'a>> {
    let affected: FxHashSet<FileId> = affected_tests(impact).into_iter().map(|(test, _)| test.id).collect();
    let mut runs = runs.to_vec();
    runs.sort_by_key(|run| std::cmp::Reverse(impact.components.roots[run.component].len()));
    let (mut loads, mut taken) = (FxHashMap::default(), FxHashSet::default());
    for run in runs {
        let argv: Vec<String> = run.check.argv.iter().map(|word| word.0.clone()).collect();
        let runner = runs::runner(impact.scene, &runs::directory_of(run.check), &argv);
        let manner = runner.as_ref().map_or_else(|| run.check.id.to_string(), |runner| runner.manner());
        let mut load = Load::default();
        // A check that was discovered runs nothing outside its component's directory.
        let is_confined = runs::is_discovered(impact.scene.graph, run.check);
        let own = &*impact.components.roots[run.component];
        let start =
            paths::child(if is_confined { own } else { impact.scene.graph.header().origin.repository_at(own) }, "");
        let below = tests[tests.partition_point(|test| test.path() < &*start)..].iter();
        for &test in
            below.take_while(|test| test.path().starts_with(&start)).filter(|&&test| coverage.runs(run, Test::of(test)))
        {
            let is_run = || runner.as_ref().is_none_or(|runner| runner.runs(test) != Some(false));
            if affected.contains(&test.id) && is_run() && taken.insert((test.id, manner.clone())) {
                load.due.push(test);
            }
            load.all.push(test);
        }
        loads.insert(run.check.id.clone(), load);
    }
    loads
}

impl<'a> Job<'a> {
    fn new(impact: &Impact<'a>, check: Suggestion, loads: Vec<Load<'a>>) -> Self {
        let mut load = Load::default();
        for part in loads {
            load.due.extend(part.due);
            load.all.extend(part.all);
        }
        for tests in [&mut load.due, &mut load.all] {
            tests.sort_by_key(|test| test.id);
            tests.dedup_by_key(|test| test.id);
        }
        let runner =
            runner_of(impact, &check).filter(|runner| load.due.iter().all(|&test| runner.runs(test).is_some()));
        // A runner whose tests the map does not know is run as it is.
        let runner = runner.filter(|runner| !load.all.is_empty() || runner.without_tests().is_some());
        Self { check, load, runner }
    }

    fn tests(&self) -> &[File<'a>] {
        if self.runner.is_some() { &self.load.due } else { &self.load.all }
    }

    fn weight(&self, test: File<'a>) -> usize {
        let cases = test.nodes().filter(|node| node.kind() == NodeKind::Test).count();
        cases + self.runner.as_ref().map_or(1, |runner| runner.overhead(test))
    }

    /// The commands for some of its tests, or for all that it does if there are none to choose from.
    fn commands(&self, tests: &[File<'a>]) -> Vec<Suggestion> {
        let Some(runner) = &self.runner else { return vec![self.check.clone()] };
        let command = |argv: Vec<String>, tests: &[File]| Suggestion {
            argv: argv.iter().map(|word| Word::from(&**word)).collect(),
            tests: Some(tests.iter().map(|test| test.path().to_owned()).collect()),
            whole: Some(self.check.argv.clone()),
            ..self.check.clone()
        };
        if tests.is_empty() {
            return runner.without_tests().map(|argv| command(argv, &[])).into_iter().collect();
        }
        let others = |tests: &[File]| -> Vec<File<'a>> {
            self.load
                .all
                .iter()
                .copied()
                .filter(|other| tests.binary_search_by_key(&other.id, |it| it.id).is_err())
                .collect()
        };
        if others(tests).into_iter().all(|other| runner.runs(other) == Some(false)) && !runner.runs_more_than_its_own()
        {
            return vec![self.check.clone()];
        }
        let bytes: usize = tests.iter().map(|test| test.path().len() + 1).sum();
        let parts = tests.chunks(tests.len().div_ceil(bytes.div_ceil(LONGEST_LIST)));
        parts.map(|part| command(runner.narrowed(part, &others(part)), part)).collect()
    }
}

fn commands(jobs: &[Job], count: Option<NonZeroUsize>) -> Vec<Suggestion> {
    // Each piece is a job's index, and one of its tests or the whole of it.
    let (mut pieces, mut weights) = (Vec::new(), Vec::new());
    for (index, job) in jobs.iter().enumerate() {
        if job.runner.is_some() && !job.load.due.is_empty() {
            pieces.extend(job.load.due.iter().map(|&test| (index, Some(test))));
            weights.extend(job.load.due.iter().map(|&test| (job.weight(test), false)));
        } else if !job.commands(&[]).is_empty() {
            pieces.push((index, None));
            weights.push((job.tests().iter().map(|&test| job.weight(test)).sum::<usize>().max(UNKNOWN_WEIGHT), true));
        }
    }
    let mut placed: Vec<_> =
        shards::divide(&weights, count.map_or(1, NonZeroUsize::get)).into_iter().zip(pieces).collect();
    placed.sort_by_key(|(shard, _)| *shard);
    let mut commands = Vec::new();
    for (number, shard) in (1..).zip(placed.chunk_by(|one, next| one.0 == next.0)) {
        for of_job in shard.chunk_by(|one, next| one.1.0 == next.1.0) {
            let tests: Vec<File> = of_job.iter().filter_map(|(_, (_, test))| *test).collect();
            let numbered = |command| Suggestion { shard: count.map(|_| number), ..command };
            commands.extend(jobs[of_job[0].1.0].commands(&tests).into_iter().map(numbered));
        }
    }
    commands
}
