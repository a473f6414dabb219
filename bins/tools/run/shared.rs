//! The arguments that several verbs have.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use forge_cli::{CacheArgs, Console, OutputArgs, PlainFormat};
use forge_harness::{Choice, Models};
use forge_process::Interrupt;
use forge_records::{Error, Exit, Result};
use forge_roles::Tier;
use forge_run::{
    progress::Progress,
    session::{Options, Surroundings},
    tasks::{self, report::Report},
};
use forge_wording::duration;

/// What every mode shares.
#[derive(clap::Args)]
pub struct AttemptArgs {
    /// Harnesses, the reviewer, and the worker of each tier [default, except for bench: $FORGE_HOME/models.json]
    #[arg(long, value_name = "FILE")]
    pub models: Option<PathBuf>,

    /// Where the run is kept [default: a directory for this work under $FORGE_DATA_HOME/runs]
    #[arg(long, value_name = "DIR")]
    pub run_dir: Option<PathBuf>,

    /// A shell command that prepares each new checkout, such as 'npm ci'
    #[arg(long, value_name = "COMMAND")]
    pub setup: Option<String>,

    /// For each call of a model, such as 90s or 2h [default: $FORGE_TIMEOUT, the model's timeout, or 45m]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    pub timeout: Option<Duration>,

    /// For the setup command, each check or oracle, and the verify command
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = duration::parse)]
    pub command_timeout: Duration,

    #[command(flatten)]
    pub execution: ExecutionArgs,

    /// Allow the project's checks, and a benchmark's oracles, to run on the work
    #[arg(long, help_heading = "Permissions")]
    pub allow_checks: bool,

    /// Turn off the sandbox of the worker's harness
    #[arg(long, help_heading = "Permissions")]
    pub bypass_worker_sandbox: bool,

    /// Turn off the sandbox of the reviewer's harness
    #[arg(long, help_heading = "Permissions")]
    pub bypass_reviewer_sandbox: bool,
}

#[derive(clap::Args)]
pub struct ChoiceArgs {
    /// The worker of every tier: HARNESS:MODEL[:EFFORT], or an alias of the models file
    #[arg(long, value_name = "MODEL", help_heading = "Models")]
    worker: Option<String>,

    /// The reviewer
    #[arg(long, value_name = "MODEL", help_heading = "Models")]
    reviewer: Option<String>,

    /// The planner [default: the reviewer]
    #[arg(long, value_name = "MODEL", help_heading = "Models")]
    planner: Option<String>,
}

/// What every command that can call a model has.
#[derive(clap::Args)]
pub struct ExecutionArgs {
    /// Allow models to be called, and the setup and verify commands to run
    #[arg(long, help_heading = "Permissions")]
    pub execute: bool,

    /// Let the agents, checks, setup and verify command have this credential; they get no other. May be repeated
    #[arg(long, value_name = "NAME", help_heading = "Permissions")]
    pub pass_env: Vec<String>,

    /// After a quota, login, rate-limit, network or setup failure, wait and try again this often
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub infra_retries: u32,

    #[command(flatten)]
    pub cache: CacheArgs,
}

#[derive(clap::Args)]
pub struct JobsArgs {
    /// How many tasks are worked on at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    pub jobs: std::num::NonZeroUsize,
}

#[derive(clap::Args)]
pub struct RunArgs {
    /// The run [default: the latest of this repository]
    #[arg(long, value_name = "DIR")]
    pub run_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct PrintArgs {
    /// [default: text on a terminal, jsonl elsewhere]
    #[arg(long, help_heading = "Output")]
    pub format: Option<PlainFormat>,

    #[command(flatten)]
    pub output: OutputArgs,
}

impl AttemptArgs {
    pub fn options(&self, models: Models) -> Options {
        Options {
            models,
            allow_checks: self.allow_checks,
            bypass_worker_sandbox: self.bypass_worker_sandbox,
            bypass_reviewer_sandbox: self.bypass_reviewer_sandbox,
            setup: self.setup.clone(),
            timeout: self.timeout,
            command_timeout: self.command_timeout,
            review_threshold: None,
            shadow: None,
        }
    }
}

impl ChoiceArgs {
    pub fn choice(&self) -> Choice {
        Choice { worker: self.worker.clone(), reviewer: self.reviewer.clone(), planner: self.planner.clone() }
    }
}

impl RunArgs {
    pub fn locate(&self, report: &Report) -> Result<PathBuf> {
        tasks::locate(self.run_dir.as_deref(), false, report)
    }
}

impl ExecutionArgs {
    /// Runs `work`, during which a signal only asks it to stop.
    pub fn with(
        &self,
        progress: &Progress,
        models_file: Option<&Path>,
        work: impl FnOnce(&Surroundings) -> Result<Exit>,
    ) -> Result<Exit> {
        let (interrupt, cache) = (&Interrupt::catch()?, self.cache.store(progress).cache);
        // It is not shown, lest it be the credential itself.
        if self.pass_env.iter().any(|name| std::env::var_os(name).is_none()) {
            return Err(Error::input("--pass-env must name a variable that is set"));
        }
        let (infra_retries, pass_env) = (self.infra_retries, &self.pass_env);
        work(&Surroundings { interrupt, progress, cache, infra_retries, models_file, pass_env })
    }
}

impl PrintArgs {
    /// Runs `work` with the output open. Its exit status stands even if the reader stops listening.
    pub fn with(&self, console: &Console, work: impl FnOnce(&mut Report) -> Result<Exit>) -> Result<Exit> {
        let (mut output, progress) = (self.output.open()?.as_gate(true), &Progress::new(console));
        let exit = work(&mut Report { output: &mut output, progress, is_text: self.output.wants_text(self.format) })?;
        output.finish().map(|()| exit)
    }

    /// Like [`Self::with`], for a verb that changes a run and starts nothing but Git.
    pub fn without_models(
        &self,
        console: &Console,
        work: impl FnOnce(&Surroundings, &mut Report) -> Result<Exit>,
    ) -> Result<Exit> {
        self.with(console, |report| {
            let (interrupt, progress) = (&Interrupt::catch()?, report.progress);
            work(
                &Surroundings { interrupt, progress, cache: None, infra_retries: 0, models_file: None, pass_env: &[] },
                report,
            )
        })
    }
}

pub fn tier(text: &str) -> Result<Tier, &'static str> {
    text.parse().map_err(|_| "expected low, medium or high")
}
