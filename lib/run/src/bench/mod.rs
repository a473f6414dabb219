//! Performs the runs of a benchmark's plan, and prints an observation for each. Start at [`start`].
//!
//! Each run has a directory and a lock of its own under the benchmark's. So several commands can work on one plan at
//! once, and a run that is finished is printed again whichever lines it comes with.

mod baseline;
mod grading;
mod observe;
mod oracle;
mod overview;
mod predictions;
mod runners;
pub mod sources;
mod trial;

use std::{
    cell::OnceCell,
    env,
    path::{Path, PathBuf},
};

use forge_experiment::{
    baseline::Baseline,
    observation::{Observation, OracleOutcome},
    plan::RunLine,
};
use forge_harness::{Agent, Health, LOGIN, Role};
use forge_records::{Error, Exit, Result, secrets::Credentials, values::Digest};
use forge_store::Observer;
use serde::Serialize;

use self::{
    baseline::Source,
    grading::{Grader, in_case},
    oracle::Commands,
};
pub use self::{
    baseline::{Copied, checkout},
    overview::{Standing, status, summary},
    predictions::predictions,
    runners::Choice,
};
use crate::{
    directory::{self, RunDirectory},
    launch::{self, Launcher},
    registry,
    session::{Options, Surroundings, require_no_credential},
    tasks::{refusal, report::Report},
};

const OBSERVATION: &str = "observation.json";

/// What `forge run bench` is asked for.
pub struct Start<'a> {
    /// Of one plan, and at least one.
    pub runs: Vec<RunLine>,
    /// A copy of the plan's source, if that lies elsewhere on this machine.
    pub root: Option<PathBuf>,
    pub directory: Option<PathBuf>,
    pub options: Options,
    /// The variables to pass to the agents, and [`LOGIN`] for their login files.
    pub credentials: Vec<String>,
    pub may_execute: bool,
    /// The file that the observations go to, which is no part of the baseline.
    pub destination: &'a Path,
}

/// What all the runs of a benchmark must have in common. The source's place and the keys may change.
#[derive(Serialize)]
struct Settings<'a> {
    plan: &'a Digest,
    #[serde(flatten)]
    options: Options,
}

/// What the runs of one command share.
struct Bench<'a> {
    request: &'a Start<'a>,
    surroundings: &'a Surroundings<'a>,
    root: PathBuf,
    /// The benchmark's directory.
    path: PathBuf,
    /// Each worker, and then the reviewer if there is one.
    agents: Vec<Agent>,
    /// Set by [`Self::ready`]. There is none if each run has a base of its own.
    baseline: OnceCell<Option<Baseline>>,
}

/// Performs each run that has not been observed yet, in order, and stops at the first that cannot be.
pub fn start(request: &Start, surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    let (first, options) = (&request.runs[0], &request.options);
    require_no_credential("--setup", options.setup.as_deref())?;
    let reviewer = options.models.file.reviewer.as_ref();
    if reviewer.is_none() && request.runs.iter().any(|run| run.oracle.is_none()) {
        return Err(Error::input("a case without an oracle needs a `reviewer`; name one in --models FILE"));
    }
    let mut agents = Vec::<Agent>::new();
    for model in request.runs.iter().map(|run| &run.worker_input.model) {
        if agents.iter().all(|agent| agent.model != *model) {
            agents.push(options.agent(model, Role::Worker)?);
        }
    }
    agents.extend(reviewer.map(|model| options.agent(model, Role::Reviewer)).transpose()?);
    let root = request.root.clone().unwrap_or_else(|| first.binding.root.clone().into());

    let default = || registry::default_directory(first.binding.root.as_ref(), &first.plan_id);
    let path = request.directory.clone().map_or_else(default, Ok)?;
    let mut bench = Bench { request, surroundings, root, path: path.clone(), agents, baseline: OnceCell::new() };
    let has_work = request.runs.iter().any(|run| !directory_of(&path, run).join(OBSERVATION).exists());
    if has_work {
        // Before the settings are saved, so that one which cannot work can still be put right.
        bench.ready()?;
    }
    if !request.may_execute {
        return Err(refusal(false));
    }
    // A tool that spreads the runs over machines may put the models file in a new directory each time.
    let mut options = options.clone();
    options.models.here.clear();
    let path = RunDirectory::share(&path, &Settings { plan: &first.plan_id, options })?;
    overview::note(&path, &bench.root, &request.runs)?;
    registry::register(&path, &bench.root, surroundings.progress);
    bench.path = path.clone();
    bench.try_oracles()?;

    for run in &request.runs {
        let observation = bench.observe(run, &RunDirectory::open(&directory_of(&path, run))?)?;
        report.print("observation", &observation, |observation| observe::text(run, observation))?;
        if surroundings.interrupt.is_requested() {
            return Err(launch::interrupted());
        }
    }
    Ok(Exit::Done)
}

/// Named so that nobody who sees the path learns the arm.
fn directory_of(benchmark: &Path, run: &RunLine) -> PathBuf {
    benchmark.join(&run.run_id.0["sha256:".len()..][..16])
}

impl Bench<'_> {
    /// The saved observation of the run, which is performed first if there is none.
    fn observe(&self, run: &RunLine, directory: &RunDirectory) -> Result<Observation> {
        let (path, place) = (directory.path().join(OBSERVATION), trial::place(directory.path())?);
        let observation = match directory::load(&path)? {
            Some(observation) => observation,
            None => {
                let observation = trial::perform(self, run, directory, &place)?;
                directory::save(&path, &observation).map(|()| observation)?
            }
        };
        if let Err(error) = directory::remove(&place) {
            self.surroundings.progress.warn(&error.message);
        }
        Ok(observation)
    }

    /// Refuses the runs if an oracle passes on its base, before any worker is paid.
    fn try_oracles(&self) -> Result<()> {
        let Surroundings { interrupt, progress, pass_env, .. } = self.surroundings;
        let mut credentials = Credentials::of_environment();
        for name in self.agents.iter().flat_map(Agent::credentials).chain(pass_env.iter().map(String::as_str)) {
            credentials.add_variable(name);
        }
        let (mut tried, mut needless) = (Vec::new(), Vec::new());
        for run in self.request.runs.iter().filter(|run| run.oracle.is_some()) {
            if tried.contains(&&run.case_id) || directory_of(&self.path, run).join(OBSERVATION).exists() {
                continue;
            }
            tried.push(&run.case_id);
            let Some(grader) = self.grader(run, Launcher { interrupt, lock: None }, &credentials)? else { continue };
            progress.stage(&run.case_id, "trying the oracle before any work");
            let before = grader.before_work().map_err(|halt| in_case(&run.case_id, halt.into()))?;
            progress.finish(&run.case_id);
            let (id, outcome, logs) = (&run.case_id.0, before.result.outcome, before.result.evidence_ref);
            if before.needs_no_work {
                needless.push(format!("case {id:?}: its oracle passes before any work; see {logs}"));
            } else if !matches!(outcome, OracleOutcome::Failed | OracleOutcome::NoReport) {
                progress.warn(&format!("case {id:?}: before any work, the oracle's outcome is {outcome}; see {logs}"));
            }
        }
        if needless.is_empty() {
            return Ok(());
        }
        Err(Error::input(format!(
            "{}\nsuch a case measures nothing; leave it out, and plan again",
            needless.join("\n")
        )))
    }

    /// `None` for a run without an oracle.
    fn grader<'b>(
        &'b self,
        run: &'b RunLine,
        launcher: Launcher<'b>,
        credentials: &'b Credentials,
    ) -> Result<Option<Grader<'b>>> {
        let Some(oracle) = &run.oracle else { return Ok(None) };
        let (timeout, pass_env) = (self.request.options.command_timeout, self.surroundings.pass_env);
        let (commands, source) = (Commands { launcher, timeout, credentials, pass_env }, self.source(run, launcher)?);
        Ok(Some(Grader { commands, run, oracle, source, setup: self.setup(run), benchmark: &self.path }))
    }

    fn source<'b>(&'b self, run: &'b RunLine, launcher: Launcher) -> Result<Source<'b>> {
        match self.ready()? {
            Some(baseline) if run.base.is_none() => Ok(Source::Tree(baseline)),
            _ => Source::of_base(&self.root, run, launcher).map_err(|error| in_case(&run.case_id, error)),
        }
    }

    /// The user's command, or else the case's own.
    fn setup<'b>(&'b self, run: &'b RunLine) -> Option<&'b str> {
        self.request.options.setup.as_deref().or_else(|| run.oracle.as_ref()?.setup.as_deref())
    }

    fn reviewer(&self) -> Option<&Agent> {
        self.request.options.models.file.reviewer.as_ref().and(self.agents.last())
    }

    /// The verified baseline, once it is known that the agents can start. Saved observations need neither.
    fn ready(&self) -> Result<Option<&Baseline>> {
        if let Some(baseline) = self.baseline.get() {
            return Ok(baseline.as_ref());
        }
        let Start { runs, credentials, destination, may_execute, options, .. } = self.request;
        let on_the_tree = runs.iter().find(|run| run.base.is_none());
        let baseline = on_the_tree.map(|run| baseline::bound(&self.root, run, &[destination])).transpose()?;
        let launcher = Launcher { interrupt: self.surroundings.interrupt, lock: None };
        for run in runs {
            trial::packet(run)?;
            if run.base.is_some() {
                Source::of_base(&self.root, run, launcher).map_err(|error| in_case(&run.case_id, error))?;
            }
        }
        if !options.allow_checks && runs.iter().any(|run| run.oracle.is_some()) {
            return Err(Error::input("the plan's oracles run the project's tests; allow that with --allow-checks"));
        }
        let skips_checks = !options.allow_checks && runs.iter().any(|run| !run.worker_input.checks.is_empty());
        if !*may_execute {
            return Err(refusal(skips_checks));
        }
        if let Some(name) = credentials.iter().find(|name| *name != LOGIN && env::var_os(name).is_none()) {
            // It is not shown, lest it be the key itself.
            let hint = if name.contains(|c: char| c.is_ascii_lowercase()) { "" } else { name };
            return Err(Error::input(format!("--credential {hint} must name a variable that is set, or `{LOGIN}`")));
        }
        self.agents.iter().try_for_each(|agent| agent.timeout(options.timeout).map(drop))?;
        Health::require(&forge_harness::preflight(&self.agents, self.surroundings.interrupt)?)?;
        if skips_checks {
            self.surroundings.progress.warn("without --allow-checks, no pair that has checks will be comparable");
        }
        Ok(self.baseline.get_or_init(|| baseline).as_ref())
    }
}
