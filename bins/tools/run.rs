use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use clap::{Parser, Subcommand};
use forge_cli::{CacheArgs, Console, Invocation, OutputArgs, PlainFormat};
use forge_experiment::plan::RunLine;
use forge_harness::Models;
use forge_pack::LARGEST_INPUT;
use forge_process::Interrupt;
use forge_records::{Error, Exit, Result, typed::Document};
use forge_roles::{Mode, Model, Severity, Tier};
use forge_run::{
    bench,
    progress::Progress,
    session::{Options, Surroundings},
    tasks::{self, Integrate, Retry, Settings, Start, Task, report::Report},
};
use forge_wording::duration;

/// Has a model make a change in isolation, runs checks, and has another model review the diff
#[derive(Parser)]
#[command(
    name = "forge-run",
    arg_required_else_help = true,
    after_help = "\
Examples:
  forge run solo --models models.json --execute 'show overdue loans first'
  forge run tasks tasks.jsonl --models models.json --run-dir ../run --execute --allow-checks --jobs 3
  forge run status --run-dir ../run
  forge run retry overdue --run-dir ../run --tier high --execute
  forge run integrate --run-dir ../run --execute --apply
  forge bench-plan --runs-of plan.jsonl | forge run bench --models models.json --execute --allow-checks
  forge run checkout --plan plan.jsonl ../baseline
  forge run doctor --models models.json"
)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// Do tasks in worktrees, and merge those that pass on a branch of their own; repeat the command to resume
    Tasks(TasksArgs),
    /// Do one task in your own tree, and leave its changes uncommitted
    Solo(SoloArgs),
    /// Show where each task of a run stands
    Status(StatusArgs),
    /// Show the latest runs
    List(ListArgs),
    /// Give tasks another go with their findings, and then do what is left of the run
    Retry(RetryArgs),
    /// Merge a task's work on your own word, without a passing review
    Accept(AcceptArgs),
    /// Put your tree back as it was before a solo run
    Undo(UndoArgs),
    /// Merge a run with your tip on a branch of forge's, and verify the result
    Integrate(IntegrateArgs),
    /// Perform the runs of a benchmark's plan, and print an observation for each; repeat the command to resume
    Bench(BenchArgs),
    /// Copy a benchmark's baseline into a new repository
    Checkout(CheckoutArgs),
    /// Print the diffs of a benchmark's arm in SWE-bench's predictions format
    Predictions(PredictionsArgs),
    /// Test that the harnesses can start; this calls no model, so it tests no login or quota
    Doctor(DoctorArgs),
}

#[derive(clap::Args)]
struct TasksArgs {
    /// Records of {id, prompt, files?, deps?, tier?, worker?, reviewer?}; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    file: PathBuf,

    #[command(flatten)]
    jobs: JobsArgs,

    /// A shell command that tests the merged tasks [default: .forge/verify, or else their checks]
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,

    /// How often a failed verification is run again; a later pass is flagged FLAKY
    #[arg(long, value_name = "N", default_value_t = 1)]
    verify_retries: u8,

    /// Enter this share of the tasks in an even draw between their tier's worker and its neighbour [bare: 0.2]
    #[arg(long, value_name = "P", num_args = 0..=1, default_missing_value = "0.2", value_parser = share)]
    explore: Option<f64>,

    /// Make the draws repeatable
    #[arg(long, value_name = "N", requires = "explore")]
    seed: Option<u64>,

    #[command(flatten)]
    start: StartArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("setup", |setup| setup.hide(true)))]
struct SoloArgs {
    /// What is to be done; - is standard input
    #[arg(required = true)]
    task: Vec<String>,

    /// A file, directory or glob that it is meant to edit; may be repeated. Paths start at the repository's root
    #[arg(long, value_name = "PATH")]
    files: Vec<String>,

    /// Whose worker does it: low, medium or high [default: medium]
    #[arg(long, value_parser = tier)]
    tier: Option<Tier>,

    #[command(flatten)]
    start: StartArgs,
}

/// What `tasks` and `solo` share.
#[derive(clap::Args)]
struct StartArgs {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,

    /// Try a task that fails again, with the reasons, until it has had this many attempts
    #[arg(long, value_name = "N", default_value = "1")]
    max_attempts: NonZeroU32,

    /// Let a failed review pass if its confirmed findings, or else all, are milder than this: P0 (the worst) to P3
    #[arg(long, value_name = "SEVERITY", value_parser = severity)]
    review_threshold: Option<Severity>,

    #[command(flatten)]
    attempt: AttemptArgs,

    #[command(flatten)]
    print: PrintArgs,
}

/// What every mode shares.
#[derive(clap::Args)]
struct AttemptArgs {
    /// Harnesses, the reviewer, and the worker of each tier
    #[arg(long, value_name = "FILE")]
    models: Option<PathBuf>,

    /// Where the run is kept [default: a directory for this work under $FORGE_DATA_HOME/runs]
    #[arg(long, value_name = "DIR")]
    run_dir: Option<PathBuf>,

    /// A shell command that prepares each new checkout, such as 'npm ci'
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,

    /// For each call of a model, such as 90s or 2h [default: $FORGE_TIMEOUT, the model's timeout, or 45m]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    timeout: Option<Duration>,

    /// For the setup command, each check or oracle, and the verify command
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = duration::parse)]
    command_timeout: Duration,

    #[command(flatten)]
    execution: ExecutionArgs,

    /// Allow the project's checks, and a benchmark's oracles, to run on the work
    #[arg(long, help_heading = "Permissions")]
    allow_checks: bool,

    /// Turn off the sandbox of the worker's harness
    #[arg(long, help_heading = "Permissions")]
    bypass_worker_sandbox: bool,

    /// Turn off the sandbox of the reviewer's harness
    #[arg(long, help_heading = "Permissions")]
    bypass_reviewer_sandbox: bool,
}

/// What every command that can call a model has.
#[derive(clap::Args)]
struct ExecutionArgs {
    /// Allow models to be called, and the setup and verify commands to run
    #[arg(long, help_heading = "Permissions")]
    execute: bool,

    /// Let the agents, checks, setup and verify command have this credential; they get no other. May be repeated
    #[arg(long, value_name = "NAME", help_heading = "Permissions")]
    pass_env: Vec<String>,

    /// After a quota, login, rate-limit, network or setup failure, wait and try again this often
    #[arg(long, value_name = "N", default_value_t = 0)]
    infra_retries: u32,

    #[command(flatten)]
    cache: CacheArgs,
}

#[derive(clap::Args)]
struct JobsArgs {
    /// How many tasks are worked on at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: std::num::NonZeroUsize,
}

#[derive(clap::Args)]
struct StatusArgs {
    /// The run [default: the latest of this repository]
    #[arg(long, value_name = "DIR")]
    run_dir: Option<PathBuf>,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct ListArgs {
    /// The most runs to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct RetryArgs {
    /// The ids of the tasks [default: all that began and did not get through]
    task: Vec<String>,

    /// The run
    #[arg(long, value_name = "DIR")]
    run_dir: PathBuf,

    /// Hand the work to this tier's worker: low, medium or high
    #[arg(long, value_parser = tier, conflicts_with = "worker")]
    tier: Option<Tier>,

    /// Hand the work to the model in FILE, {provider, name, settings}
    #[arg(long, value_name = "FILE")]
    worker: Option<PathBuf>,

    /// Hand the review to the model in FILE
    #[arg(long, value_name = "FILE")]
    reviewer: Option<PathBuf>,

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
struct AcceptArgs {
    /// The id of the task
    task: String,

    /// The run
    #[arg(long, value_name = "DIR")]
    run_dir: PathBuf,

    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct UndoArgs {
    /// The run
    #[arg(long, value_name = "DIR")]
    run_dir: PathBuf,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct IntegrateArgs {
    /// The run
    #[arg(long, value_name = "DIR")]
    run_dir: PathBuf,

    /// A shell command that tests the merge, from now on [default: the run's, or else the checks]
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,

    /// Have the reviewer judge all the merged tasks together
    #[arg(long)]
    final_review: bool,

    /// Fast-forward your branch to a merge that passes; the tree must be clean
    #[arg(long, help_heading = "Permissions")]
    apply: bool,

    /// Apply a merge that nothing could verify
    #[arg(long, help_heading = "Permissions")]
    unverified: bool,

    /// Allow the project's checks to verify the merge, if the run did not
    #[arg(long, help_heading = "Permissions")]
    allow_checks: bool,

    #[command(flatten)]
    execution: ExecutionArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct BenchArgs {
    /// Run lines, or a whole plan; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    runs: PathBuf,

    /// Where the source lies on this machine [default: the plan's root]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    #[command(flatten)]
    attempt: AttemptArgs,

    /// Pass this variable to the agents, or with `login` their login files; they get no other. May be repeated
    #[arg(long, value_name = "NAME", help_heading = "Permissions")]
    credential: Vec<String>,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct CheckoutArgs {
    /// A new or empty directory
    #[arg(value_name = "DEST")]
    destination: PathBuf,

    /// The source [default: the plan's root, or else the repository here]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    /// Exit 3 unless the source is the baseline of this plan or these run lines; - is standard input
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct PredictionsArgs {
    /// The benchmark's directory, which `forge run list` shows
    #[arg(long, value_name = "DIR")]
    run_dir: PathBuf,

    /// Whose diffs to print
    #[arg(long)]
    arm: Side,

    /// Which run of each case
    #[arg(long, value_name = "N", default_value_t = 1)]
    repetition: u32,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Side {
    /// The first arm; by default, the one with no packet
    Control,
    /// The second arm; by default, the one with a packet
    Treatment,
}

#[derive(clap::Args)]
struct DoctorArgs {
    /// The harnesses to test [default: those of the models file, or else the shipped ones]
    harness: Vec<String>,

    /// Harnesses, the reviewer, and the worker of each tier
    #[arg(long, value_name = "FILE")]
    models: Option<PathBuf>,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
struct PrintArgs {
    /// [default: text on a terminal, jsonl elsewhere]
    #[arg(long, help_heading = "Output")]
    format: Option<PlainFormat>,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| match args.verb {
        Some(Verb::Tasks(args)) => tasks(args, console),
        Some(Verb::Solo(args)) => solo(args, console),
        Some(Verb::Status(args)) => args.print.with(console, |report| tasks::status(args.run_dir.as_deref(), report)),
        Some(Verb::List(args)) => args.print.with(console, |report| tasks::list(args.limit, report)),
        Some(Verb::Retry(args)) => retry(args, console),
        Some(Verb::Accept(args)) => accept(args, console),
        Some(Verb::Undo(args)) => {
            args.print.without_models(console, |it, report| tasks::undo(&args.run_dir, it, report))
        }
        Some(Verb::Integrate(args)) => integrate(args, console),
        Some(Verb::Bench(args)) => bench(args, console),
        Some(Verb::Checkout(args)) => checkout(args, console),
        Some(Verb::Predictions(args)) => predictions(&args),
        Some(Verb::Doctor(args)) => doctor(args, console),
        None => Err(Error::input("give a verb; --help lists them")),
    })
}

fn tasks(args: TasksArgs, console: &Console) -> Result<Exit> {
    forge_cli::check_stdin([&args.file].into_iter().chain(&args.start.attempt.models), "tasks")?;
    let settings = Settings {
        explore: args.explore,
        seed: args.seed,
        verify: args.verify,
        verify_retries: args.verify_retries.into(),
        ..args.start.settings(Mode::Tasks, Task::read_all(&args.file)?)?
    };
    args.start.run(settings, args.jobs.jobs.get(), console)
}

fn solo(args: SoloArgs, console: &Console) -> Result<Exit> {
    if args.start.attempt.setup.is_some() {
        return Err(Error::input("--setup prepares new checkouts, and solo works in yours; run the command yourself"));
    }
    let stdin = (args.task == ["-"]).then_some(Path::new("-"));
    forge_cli::check_stdin(stdin.into_iter().chain(args.start.attempt.models.as_deref()), "a task")?;
    let typed = stdin.map(|path| Document::read(path, LARGEST_INPUT)).transpose()?;
    let prompt = typed.map_or_else(|| args.task.join(" "), |document| document.text().to_owned());
    let settings = args.start.settings(Mode::Solo, vec![Task::solo(prompt, &args.files, args.tier)?])?;
    args.start.run(settings, 1, console)
}

fn retry(args: RetryArgs, console: &Console) -> Result<Exit> {
    forge_cli::check_stdin(args.worker.iter().chain(&args.reviewer), "a model")?;
    let request = Retry {
        tasks: args.task,
        tier: args.tier,
        worker: args.worker.as_deref().map(Model::read).transpose()?,
        reviewer: args.reviewer.as_deref().map(Model::read).transpose()?,
        timeout: args.timeout,
        jobs: args.jobs.jobs.get(),
        may_execute: args.execution.execute,
    };
    args.print.with(console, |report| {
        args.execution.with(report.progress, None, |it| tasks::retry(&args.run_dir, request, it, report))
    })
}

fn accept(args: AcceptArgs, console: &Console) -> Result<Exit> {
    args.print.without_models(console, |it, report| tasks::accept(&args.run_dir, &args.task, args.reason, it, report))
}

fn integrate(args: IntegrateArgs, console: &Console) -> Result<Exit> {
    let IntegrateArgs { apply, unverified, verify, allow_checks, final_review, .. } = args;
    let request =
        Integrate { apply, unverified, verify, allow_checks, final_review, may_execute: args.execution.execute };
    args.print.with(console, |report| {
        args.execution.with(report.progress, None, |it| tasks::integrate(&args.run_dir, request, it, report))
    })
}

fn bench(args: BenchArgs, console: &Console) -> Result<Exit> {
    let AttemptArgs { models, run_dir, execution, .. } = &args.attempt;
    forge_cli::check_stdin([&args.runs].into_iter().chain(models), "run lines or a plan")?;
    let request = bench::Start {
        options: args.attempt.options()?,
        runs: RunLine::read_all(&args.runs)?,
        root: args.root,
        directory: run_dir.clone(),
        credentials: args.credential,
        may_execute: execution.execute,
        destination: args.print.output.destination(),
    };
    args.print.with(console, |report| {
        execution.with(report.progress, models.as_deref(), |it| bench::start(&request, it, report))
    })
}

fn checkout(args: CheckoutArgs, console: &Console) -> Result<Exit> {
    forge_cli::check_stdin(&args.plan, "run lines or a plan")?;
    let runs = args.plan.as_deref().map(RunLine::read_all).transpose()?.unwrap_or_default();
    let root = args.root.or_else(|| Some(runs.first()?.binding.root.clone().into()));
    let root = root.map_or_else(|| forge_scan::find_root(None), Ok)?;
    args.print.with(console, |report| {
        let copied = bench::checkout(&root, &runs, &args.destination, &Interrupt::catch()?)?;
        report.print("checkout", &copied, bench::Copied::to_text).map(|()| Exit::Done)
    })
}

fn predictions(args: &PredictionsArgs) -> Result<Exit> {
    let mut output = args.output.open()?;
    for prediction in bench::predictions(&args.run_dir, args.arm as usize, args.repetition)? {
        output.record("prediction", &prediction)?;
    }
    output.finish().map(|()| Exit::Done)
}

fn doctor(args: DoctorArgs, console: &Console) -> Result<Exit> {
    forge_cli::check_stdin(&args.models, "a models file")?;
    let models = Models::read(args.models.as_deref())?;
    args.print.with(console, |report| forge_run::doctor::doctor(&models, &args.harness, &Interrupt::catch()?, report))
}

impl StartArgs {
    fn settings(&self, mode: Mode, tasks: Vec<Task>) -> Result<Settings> {
        Ok(Settings {
            mode,
            root: self.root.clone(),
            tasks,
            options: Options { review_threshold: self.review_threshold, ..self.attempt.options()? },
            max_attempts: self.max_attempts.get(),
            explore: None,
            seed: None,
            verify: None,
            verify_retries: 0,
        })
    }

    fn run(&self, settings: Settings, jobs: usize, console: &Console) -> Result<Exit> {
        let AttemptArgs { models, run_dir, execution, .. } = &self.attempt;
        let request = Start { settings, directory: run_dir.clone(), jobs, may_execute: execution.execute };
        self.print.with(console, |report| {
            execution.with(report.progress, models.as_deref(), |it| tasks::start(request, it, report))
        })
    }
}

impl AttemptArgs {
    fn options(&self) -> Result<Options> {
        Ok(Options {
            models: Models::read(self.models.as_deref())?,
            allow_checks: self.allow_checks,
            bypass_worker_sandbox: self.bypass_worker_sandbox,
            bypass_reviewer_sandbox: self.bypass_reviewer_sandbox,
            setup: self.setup.clone(),
            timeout: self.timeout,
            command_timeout: self.command_timeout,
            review_threshold: None,
        })
    }
}

impl ExecutionArgs {
    /// Runs `work`, during which a signal only asks it to stop.
    fn with(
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
    fn with(&self, console: &Console, work: impl FnOnce(&mut Report) -> Result<Exit>) -> Result<Exit> {
        let (mut output, progress) = (self.output.open()?.as_gate(true), &Progress::new(console));
        let exit = work(&mut Report { output: &mut output, progress, is_text: self.output.wants_text(self.format) })?;
        output.finish().map(|()| exit)
    }

    /// Like [`Self::with`], for a verb that changes a run and starts nothing but Git.
    fn without_models(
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

fn tier(text: &str) -> Result<Tier, &'static str> {
    text.parse().map_err(|_| "expected low, medium or high")
}

fn severity(text: &str) -> Result<Severity, &'static str> {
    text.to_uppercase().parse().map_err(|_| "expected P0, P1, P2 or P3")
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}
