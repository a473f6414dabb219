//! Runs of tasks: many in worktrees that are merged, or one in the user's own tree. Start at [`start`].

mod advice;
mod amend;
mod begin;
mod capsule;
mod clean;
mod declared;
mod integrate;
mod merge;
mod next;
mod overrides;
pub mod planning;
mod preview;
pub mod regroup;
mod repeat;
pub mod report;
mod resolve;
mod run;
mod schedule;
mod task;
mod text;
mod verify;
pub mod view;

use std::{
    fs::File,
    mem,
    path::{Path, PathBuf},
};

use forge_harness::{Agent, Health, Role, Tiers};
use forge_records::{Error, Exit, Result, digest::Hash, secrets::Credentials};
use forge_roles::Mode;
use forge_store::Observer;

use self::{
    preview::Preview,
    report::{Report, Summary},
    run::{Assignment, Run, State},
};
use crate::{
    bench,
    directory::{self, RunDirectory},
    git::Repository,
    launch::Launcher,
    memory::Memory,
    registry,
    session::{Identity, Session, Surroundings, require_no_credential},
};

pub use self::{
    advice::Advisor,
    amend::Amendment,
    clean::clean,
    integrate::{Integrate, Style, integrate},
    overrides::{ModelArgument, Retry, Undone, accept, retry, undo},
    run::Settings,
    task::Task,
};

/// How a run is to be started or resumed.
pub struct Start {
    /// Its `root` may be any directory of the repository.
    pub settings: Settings,
    pub directory: Option<PathBuf>,
    /// The directory of the plan that the tasks come from, if they do.
    pub plan: Option<PathBuf>,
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
    let Start { mut settings, directory, plan, jobs, may_execute } = request;
    let launcher = Launcher { interrupt: surroundings.interrupt, lock: None };
    let repository = Repository::find(launcher, &settings.root)?;
    let here = mem::replace(&mut settings.root, repository.root.clone());
    begin::require_known_destinations(&settings)?;
    require_no_credential("--setup", settings.options.setup.as_deref())?;
    require_no_credential("--verify", settings.verify.as_deref())?;
    require_no_credential("--advisor", settings.advisor.as_ref().map(|advisor| &*advisor.command))?;
    settings.blank_credentials(&Credentials::of_environment());
    // A plan has one run, however it is edited.
    let of_plan = plan.as_ref().map(|plan| registry::default_directory(&settings.root, plan)).transpose()?;
    let directory = directory.or(of_plan);
    let path = repeat::directory(directory, &settings, &repository, launcher)?;
    let saved = State::load(&path)?;
    let is_new = saved.is_none();
    let state = match saved {
        Some(state) => state,
        None => State { plan, ..begin::begin(&settings, &repository, surroundings.progress)? },
    };
    let mut agents = Vec::new();
    if is_new {
        agents = begin::agents(&settings.options, state.assignments.clone())?;
        agents.extend(spare_agents(&settings)?);
        declared::warn_of_slips(&settings, &repository, &here, surroundings.progress)?;
    }
    if !may_execute {
        let skips_checks = is_new && !settings.options.allow_checks;
        let run = Run::load(&path)?.map_or_else(|| Run::new(&path, settings, state), Ok)?;
        let open = run.indexes().filter(|&index| run.needs_work(index)).map(|index| (index, run.models(index)));
        report.preview_tasks(&run.settings, &open.collect::<Vec<_>>(), run.preview(), surroundings)?;
        return Err(refusal(skips_checks));
    }
    // Before the settings are saved, so that one which cannot work can still be put right.
    preflight(&agents, surroundings)?;

    let directory = RunDirectory::open(&path)?;
    require_whole(directory.path())?;
    if state.amended.as_ref().is_none_or(|amended| Hash::of_json(amended) != Hash::of_json(&settings)) {
        let advice = "`forge run retry` changes a run: see its --tasks, --allow-checks, --setup and --verify";
        let advised = |error: Error| Error { message: format!("{error}\n{advice}"), ..error };
        directory.settle(&settings).map_err(|error| if is_new { error } else { advised(error) })?;
    }
    let run = match Run::load(directory.path())? {
        Some(run) => run,
        None => Run::new(directory.path(), settings, state).and_then(|run| run.save_with_tasks().map(|()| run))?,
    };
    if !is_new {
        surroundings.progress.say(&format!("resuming the run in {}", run.directory.display()));
    }
    registry::register(&run.directory, &run.settings.root, surroundings.progress);
    Runner::drive(&directory, run, &[], surroundings, |runner| {
        runner.record_plan();
        if !is_new {
            runner.preflight()?;
        }
        runner.proceed(jobs, false, report)
    })
}

/// The `named` directory, or else that of the latest run of the repository here. Only `with_benchmarks` may that be one.
pub fn locate(named: Option<&Path>, with_benchmarks: bool, report: &Report) -> Result<PathBuf> {
    if let Some(path) = named {
        return Ok(path.to_owned());
    }
    let here = Path::new(".").canonicalize().unwrap_or_default();
    // A repository may lie inside another, whose runs are not its own.
    let top = here.ancestors().find(|directory| directory.join(".git").exists()).unwrap_or(Path::new(""));
    let is_meant = |run: &Summary| {
        here.starts_with(&run.root) && run.root.starts_with(top) && (with_benchmarks || run.mode != Mode::Bench)
    };
    let latest = recent(report).into_iter().find(is_meant).map(|run| run.run_dir);
    latest.ok_or_else(|| Error::input("this repository has no run; name one with --run-dir"))
}

/// Prints where each task of a run stands.
pub fn status(directory: &Path, report: &mut Report) -> Result<Exit> {
    if bench::status(directory, report)? {
        return Ok(Exit::Done);
    }
    let run = Run::require(directory)?;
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

/// How a command ends that lacks `--execute`. It is the cheapest moment to put right a new run that `skips_checks`.
pub(crate) fn refusal(skips_checks: bool) -> Error {
    let caution = if skips_checks { "\nchecks will not run without --allow-checks" } else { "" };
    Error::input(format!("the input is valid, but nothing starts without --execute{caution}"))
}

/// The agents that no task starts with: the shadow reviewer, and the workers that a task may be handed to.
fn spare_agents(settings: &Settings) -> Result<Vec<Agent>> {
    let (options, mut agents) = (&settings.options, Vec::new());
    if let Some(shadow) = &options.shadow {
        agents.push(options.agent(&shadow.model, Role::Reviewer)?);
    }
    if settings.escalates() || settings.advisor.as_ref().is_some_and(|advisor| advisor.decides) {
        for (_, tier) in options.models.file.tiers.iter().flat_map(Tiers::named) {
            agents.push(options.agent(&tier.worker, Role::Worker)?);
        }
    }
    Ok(agents)
}

fn require_whole(path: &Path) -> Result<()> {
    if path.join(clean::REMOVING).exists() {
        return Err(Error::input(format!("{} is half removed; repeat `forge run clean --execute`", path.display())));
    }
    Ok(())
}

fn preflight(agents: &[Agent], surroundings: &Surroundings) -> Result<()> {
    Health::require(&forge_harness::preflight(agents, surroundings.interrupt)?)
}

/// Locks the run in `path`, and reads it as it stands then.
fn reopen(path: &Path) -> Result<(RunDirectory, Run)> {
    let directory = RunDirectory::open(&Run::require(path)?.directory)?;
    require_whole(directory.path())?;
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
        let usable = run.indexes().filter_map(|index| begin::agents(&options, [run.models(index)]).ok());
        let mut agents: Vec<Agent> = usable.flatten().chain(newcomers.iter().cloned()).collect();
        agents.extend(spare_agents(&run.settings).unwrap_or_default());
        let new_names: Vec<String> =
            surroundings.pass_env.iter().filter(|it| !run.state.pass_env.contains(it)).cloned().collect();
        if !new_names.is_empty() {
            run.state.pass_env.extend(new_names);
            run.save()?;
        }
        let pass_env = &run.state.pass_env.clone();
        let surroundings = &Surroundings { pass_env, cache: surroundings.cache.clone(), ..*surroundings };
        let identity = Identity { name: &name, mode, repository: &root };
        let mut session = Session::new(surroundings, &options, directory, &identity, &agents);
        let repository = Repository::find(session.launcher, &root);
        session.memory = repository.as_ref().ok().filter(|_| !run.settings.no_memory).and_then(Memory::of);
        let act = || {
            let repository = repository?;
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
        preflight(&begin::agents(self.session.options, open)?, self.session.surroundings)
    }
}

impl Run {
    fn preview(&self) -> Preview {
        Preview::of(&self.settings, self.state.verify.as_ref().map(|verify| &*verify.line))
    }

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
