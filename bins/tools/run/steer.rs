//! The verbs that change the course of a run.

use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use forge_cli::Console;
use forge_records::{Error, Exit, Result};
use forge_roles::Tier;
use forge_run::tasks::{self, Amendment, ModelArgument, Retry, Task, planning, regroup};
use forge_wording::duration;

use super::shared::{ExecutionArgs, JobsArgs, PrintArgs, RunArgs, tier};

#[derive(clap::Args)]
pub struct RetryArgs {
    /// The ids of the tasks [default: all that began and did not get through]
    task: Vec<String>,

    #[command(flatten)]
    run: RunArgs,

    /// Hand the work to this tier's worker: low, medium or high
    #[arg(long, value_parser = tier, conflicts_with = "worker")]
    tier: Option<Tier>,

    /// Hand the work to this model: HARNESS:MODEL[:EFFORT], an alias, or a file with {provider, name, settings}
    #[arg(long, value_name = "MODEL")]
    worker: Option<String>,

    /// Hand the review to this model
    #[arg(long, value_name = "MODEL")]
    reviewer: Option<String>,

    /// Tell the worker this, in a new attempt
    #[arg(long, value_name = "TEXT")]
    hint: Option<String>,

    /// Have the planner replace one task with smaller ones; nothing of them runs yet
    #[arg(long, conflicts_with_all = ["tier", "worker", "reviewer", "timeout", "tasks", "allow_checks", "max_attempts", "setup", "verify"])]
    split: bool,

    /// The planner of --split [default: the run's]
    #[arg(long, value_name = "MODEL", requires = "split")]
    planner: Option<String>,

    /// Make these the run's tasks: edit, add or drop any that has not merged; - is standard input
    #[arg(long, value_name = "FILE", help_heading = "Changing the run")]
    tasks: Option<PathBuf>,

    /// Allow the project's checks from now on
    #[arg(long, help_heading = "Changing the run")]
    allow_checks: bool,

    /// How many attempts a task gets from now on
    #[arg(long, value_name = "N", help_heading = "Changing the run")]
    max_attempts: Option<NonZeroU32>,

    #[command(flatten)]
    commands: CommandArgs,

    /// For each call of a model [default: the run's]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    timeout: Option<Duration>,

    #[command(flatten)]
    jobs: JobsArgs,

    #[command(flatten)]
    execution: ExecutionArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct CommandArgs {
    /// A shell command that prepares each new checkout, from now on
    #[arg(long, value_name = "COMMAND", help_heading = "Changing the run")]
    setup: Option<String>,

    /// A shell command that tests the merged tasks, from now on
    #[arg(long, value_name = "COMMAND", help_heading = "Changing the run")]
    verify: Option<String>,
}

#[derive(clap::Args)]
pub struct AcceptArgs {
    /// The id of the task
    task: String,

    #[command(flatten)]
    run: RunArgs,

    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct SplitArgs {
    /// The ids of the tasks to move
    #[arg(required = true)]
    task: Vec<String>,

    #[command(flatten)]
    new: NewRunArgs,

    #[command(flatten)]
    run: RunArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct CombineArgs {
    /// The directories of the runs, which `forge run list` shows
    #[arg(required = true, num_args = 2.., value_name = "RUN_DIR")]
    run: Vec<PathBuf>,

    #[command(flatten)]
    new: NewRunArgs,

    #[command(flatten)]
    commands: CommandArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct NewRunArgs {
    /// Where the new run is kept [default: a directory under $FORGE_DATA_HOME/runs]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,

    /// Make the new run; without this, only preview
    #[arg(long)]
    execute: bool,
}

impl CommandArgs {
    pub fn amendment(self) -> Amendment {
        Amendment { setup: self.setup, verify: self.verify, ..Amendment::default() }
    }
}

pub fn retry(args: RetryArgs, console: &Console) -> Result<Exit> {
    let models = args.worker.iter().chain(&args.reviewer).chain(&args.planner).map(Path::new);
    forge_cli::check_stdin(models.chain(args.tasks.as_deref()), "a model or tasks")?;
    let (RetryArgs { run, print, execution, .. }, may_execute) = (&args, args.execution.execute);
    if args.split {
        let [id] = &args.task[..] else { return Err(Error::input("--split replaces one task; name it")) };
        let (planner, hint) = (args.planner.clone().map(ModelArgument), args.hint.as_deref());
        return print.with(console, |report| {
            execution.with(report.progress, None, |it| {
                planning::split_task(&run.locate(report)?, id, planner.as_ref(), hint, may_execute, it, report)
            })
        });
    }
    let amendment = Amendment {
        tasks: args.tasks.as_deref().map(Task::read_all).transpose()?,
        allow_checks: args.allow_checks,
        max_attempts: args.max_attempts.map(NonZeroU32::get),
        ..args.commands.amendment()
    };
    let request = Retry {
        tasks: args.task,
        tier: args.tier,
        worker: args.worker.map(ModelArgument),
        reviewer: args.reviewer.map(ModelArgument),
        hint: args.hint,
        amendment,
        timeout: args.timeout,
        jobs: args.jobs.jobs.get(),
        may_execute,
    };
    args.print.with(console, |report| {
        args.execution.with(report.progress, None, |it| tasks::retry(&args.run.locate(report)?, request, it, report))
    })
}

pub fn accept(args: AcceptArgs, console: &Console) -> Result<Exit> {
    args.print.without_models(console, |it, report| {
        tasks::accept(&args.run.locate(report)?, &args.task, args.reason, it, report)
    })
}

pub fn split(args: SplitArgs, console: &Console) -> Result<Exit> {
    args.print.without_models(console, |it, report| {
        regroup::split(&args.run.locate(report)?, &args.task, args.new.to, args.new.execute, it, report)
    })
}

pub fn combine(args: CombineArgs, console: &Console) -> Result<Exit> {
    args.print.without_models(console, |it, report| {
        regroup::combine(&args.run, args.new.to, args.commands.amendment(), args.new.execute, it, report)
    })
}
