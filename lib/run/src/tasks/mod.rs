//! Runs of tasks: many in worktrees that are merged, or one in the user's own tree. Start at [`start`].

mod declared;
mod integrate;
mod merge;
mod overrides;
mod plan;
mod repeat;
pub mod report;
mod run;
mod schedule;
mod task;
mod text;
mod verify;

use std::{
    fs::File,
    mem,
    path::{Path, PathBuf},
};

use forge_harness::{Agent, Health};
use forge_records::{Error, Exit, Result, secrets::Credentials};
use forge_roles::Mode;
use forge_store::Observer;

use self::{
    report::{Report, Summary},
    run::{Assignment, Run, State},
};
use crate::{
    bench,
    directory::{self, RunDirectory},
    git::Repository,
    launch::Launcher,
    registry,
    session::{Identity, Session, Surroundings, require_no_credential},
};

pub use self::{
    integrate::{Integrate, integrate},
    overrides::{Retry, Undone, accept, retry, undo},
    run::Settings,
    task::Task,
};

/// How a run is to be started or resumed.
pub struct Start {
    /// Its `root` may be any directory of the repository.
    pub settings: Settings,
    pub directory: Option<PathBuf>,
    /// How many tasks are worked on at once.
    pub jobs: usize,
    pub may_execute: bool,
}

/// A run that this command has locked, with all that is needed to change it.
struct Runner<'a> {
    run: Run,
    session: &'a Session<'a>,
    repository: &'a Repository<'a>,
}

/// Starts a run, or resumes the one that the same command started.
pub fn start(request: Start, surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    let Start { mut settings, directory, jobs, may_execute } = request;
    let launcher = Launcher { interrupt: surroundings.interrupt, lock: None };
    let repository = Repository::find(launcher, &settings.root)?;
    let here = mem::replace(&mut settings.root, repository.root.clone());
    plan::require_known_destinations(&settings)?;
    require_no_credential("--setup", settings.options.setup.as_deref())?;
    require_no_credential("--verify", settings.verify.as_deref())?;
    let credentials = Credentials::of_environment();
    for task in &mut settings.tasks {
        task.prompt = credentials.blank(&task.prompt).into_owned();
    }
    let path = repeat::directory(directory, &settings, &repository, launcher)?;
    let saved = State::load(&path)?;
    let is_new = saved.is_none();
    let state = saved.map_or_else(|| plan::begin(&settings, &repository, surroundings.progress), Ok)?;
    let agents = if is_new { plan::agents(&settings.options, state.assignments.clone())? } else { Vec::new() };
    if is_new {
        declared::warn_of_slips(&settings, &repository, &here, surroundings.progress)?;
    }
    require_execute(may_execute, is_new && !settings.options.allow_checks)?;
    // Before the settings are saved, so that one which cannot work can still be put right.
    preflight(&agents, surroundings)?;

    let directory = RunDirectory::open(&path)?;
    directory.settle(&settings)?;
    let run = match Run::load(directory.path())? {
        Some(run) => run,
        None => Run::new(directory.path(), settings, state).and_then(|run| run.save().map(|()| run))?,
    };
    if !is_new {
        surroundings.progress.say(&format!("resuming the run in {}", run.directory.display()));
    }
    if let Err(error) = registry::register(&run.directory, &run.settings.root) {
        surroundings.progress.warn(&format!("`forge-run list` will not show this run: {error}"));
    }
    Runner::drive(&directory, run, &[], surroundings, |runner| {
        plan::event(&runner.run).into_iter().for_each(|plan| runner.session.recorder.record(plan));
        if !is_new {
            runner.preflight()?;
        }
        runner.proceed(jobs, false, report)
    })
}

/// Prints where each task of a run stands. Without a `directory`, that is the latest run of the current repository.
pub fn status(directory: Option<&Path>, report: &mut Report) -> Result<Exit> {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let latest = || recent(report).into_iter().find(|run| here.starts_with(&run.root));
    let directory = directory.map(Path::to_owned).or_else(|| Some(latest()?.run_dir));
    let directory = directory.ok_or_else(|| Error::input("this repository has no run; name one with --run-dir"))?;
    if bench::status(&directory, report)? {
        return Ok(Exit::Done);
    }
    let run = Run::require(&directory)?;
    let is_active = RunDirectory::is_in_use(&run.directory);
    let statuses = report::statuses(&run, is_active);
    run.indexes().try_for_each(|index| report.result(&run, index, statuses[index]))?;
    verify::saved(&run)?.iter().try_for_each(|verification| report.verification(verification))?;
    report.run(&run, is_active).map(|()| Exit::Done)
}

/// Prints a line for each of the latest runs.
pub fn list(limit: usize, report: &mut Report) -> Result<Exit> {
    let runs = recent(report);
    runs.iter().take(limit).try_for_each(|run| report.summary(run))?;
    Ok(Exit::Done)
}

fn recent(report: &Report) -> Vec<Summary> {
    let summary = |directory: &Path| match Run::load(directory)? {
        Some(run) => Summary::of(&run, RunDirectory::is_in_use(directory)).map(Some),
        None => bench::summary(directory),
    };
    let load = |directory: &PathBuf| summary(directory).inspect_err(|it| report.progress.warn(&it.message)).ok()?;
    let mut runs: Vec<Summary> = registry::directories().iter().filter_map(load).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.created_at));
    runs
}

/// This refusal is the last moment at which a new run that `skips_checks` can be put right, so it says so.
pub(crate) fn require_execute(may_execute: bool, skips_checks: bool) -> Result<()> {
    const CAUTION: &str = "\nchecks will not run without --allow-checks, which cannot be added to the run later";
    let caution = if skips_checks { CAUTION } else { "" };
    let refusal = || Error::input(format!("the input is valid, but nothing starts without --execute{caution}"));
    may_execute.then_some(()).ok_or_else(refusal)
}

fn preflight(agents: &[Agent], surroundings: &Surroundings) -> Result<()> {
    Health::require(&forge_harness::preflight(agents, surroundings.interrupt)?)
}

/// Locks the run in `path`, and reads it as it stands then.
fn reopen(path: &Path) -> Result<(RunDirectory, Run)> {
    let directory = RunDirectory::open(&Run::require(path)?.directory)?;
    Run::require(directory.path()).map(|run| (directory, run))
}

impl Runner<'_> {
    /// Runs one command's `action` on a locked run, and records how it ended. It may call `newcomers` besides the
    /// run's own agents.
    fn drive(
        directory: &RunDirectory,
        mut run: Run,
        newcomers: &[Agent],
        surroundings: &Surroundings,
        action: impl FnOnce(&mut Runner) -> Result<Exit>,
    ) -> Result<Exit> {
        let (name, Settings { mode, root, options, .. }) = (run.state.name.clone(), run.settings.clone());
        // One that can no longer be called is refused by the preflight, if any work is left for it.
        let usable = run.indexes().filter_map(|index| plan::agents(&options, [run.models(index)]).ok());
        let agents: Vec<Agent> = usable.flatten().chain(newcomers.iter().cloned()).collect();
        let new_names: Vec<String> =
            surroundings.pass_env.iter().filter(|it| !run.state.pass_env.contains(it)).cloned().collect();
        if !new_names.is_empty() {
            run.state.pass_env.extend(new_names);
            run.save()?;
        }
        let pass_env = &run.state.pass_env.clone();
        let surroundings = &Surroundings { pass_env, cache: surroundings.cache.clone(), ..*surroundings };
        let identity = Identity { name: &name, mode, repository: &root };
        let session = Session::new(surroundings, &options, directory, &identity, &agents);
        let act = || {
            let repository = Repository::find(session.launcher, &root)?;
            let tree = File::open(&root).map_err(|cause| Error::unreadable(root.display(), &cause))?;
            if mode == Mode::Solo {
                directory::lock(&tree, &root, "has a worker already; wait for the other solo run")?;
            }
            action(&mut Runner { run, session: &session, repository: &repository })
        };
        session.finish(act())
    }

    /// Probes the harnesses of the tasks that are left.
    fn preflight(&self) -> Result<()> {
        let open = self.run.indexes().filter(|&index| self.run.needs_work(index)).map(|index| self.run.models(index));
        preflight(&plan::agents(self.session.options, open)?, self.session.surroundings)
    }
}

impl Run {
    /// The models of the task's latest attempt, or else of its first.
    fn models(&self, index: usize) -> Assignment {
        let first = self.state.assignments[index].clone();
        match self.works[index].as_ref().map(|work| work.attempt.clone()) {
            Some(attempt) => {
                Assignment { worker: attempt.worker, reviewer: attempt.reviewer.unwrap_or(first.reviewer) }
            }
            None => first,
        }
    }
}
