//! The verbs that choose models, and that begin a run.

use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use forge_cli::Console;
use forge_harness::{Choice, Models, Role};
use forge_pack::LARGEST_INPUT;
use forge_process::Interrupt;
use forge_records::{Error, Exit, Result, typed::Document};
use forge_roles::{Mode, Severity, Tier};
use forge_run::{
    init::Init,
    session::{Options, Shadow},
    tasks::{
        self, Advisor, Settings, Start, Task,
        planning::{self, Plan, SavedPlan},
    },
};
use forge_wording::duration;

use super::shared::{AttemptArgs, ChoiceArgs, ExecutionArgs, JobsArgs, PrintArgs, tier};

#[derive(clap::Args)]
pub struct InitArgs {
    /// The agent that works, and then the one that plans and reviews [default: those that are installed]
    #[arg(num_args = 0..=2)]
    harness: Vec<String>,

    /// The server of all these models, in place of the provider
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,

    /// The variable that holds that server's key
    #[arg(long, value_name = "NAME")]
    key_variable: Option<String>,

    /// Replace the models of an existing file, and keep its harnesses, aliases and prices
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    choice: ChoiceArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct PlanArgs {
    /// What is to be achieved; - is standard input
    #[arg(required = true)]
    goal: Vec<String>,

    /// How finely to divide it: low, medium or high, for about 2-3, 4-6 or 7-12 tasks
    #[arg(long, default_value = "medium", value_parser = tier)]
    level: Tier,

    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,

    /// Harnesses and models [default: $FORGE_HOME/models.json]
    #[arg(long, value_name = "FILE")]
    models: Option<PathBuf>,

    /// For each call of the planner [default: $FORGE_TIMEOUT, the model's timeout, or 45m]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    timeout: Option<Duration>,

    /// Neither tell the planner what earlier runs learned, nor keep what it learns
    #[arg(long)]
    no_memory: bool,

    #[command(flatten)]
    choice: ChoiceArgs,

    #[command(flatten)]
    execution: ExecutionArgs,

    /// Turn off the sandbox of the planner's harness
    #[arg(long, help_heading = "Permissions")]
    bypass_planner_sandbox: bool,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct TasksArgs {
    /// Records of {id, prompt, files?, deps?, tier?, …}; - is standard input [default: what is piped in, or else the latest plan]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,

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
pub struct SoloArgs {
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

    /// Hand a task to the tier above after this many failed attempts, or with 0 never [default: 2]
    #[arg(long, value_name = "N")]
    escalate_after: Option<u32>,

    /// Let a failed review pass if its confirmed findings, or else all, are milder than this: P0 (the worst) to P3
    #[arg(long, value_name = "SEVERITY", value_parser = severity)]
    review_threshold: Option<Severity>,

    /// Neither tell the workers what earlier runs learned, nor keep what this one learns
    #[arg(long)]
    no_memory: bool,

    #[command(flatten)]
    choice: ChoiceArgs,

    /// Send some attempts to this reviewer too; its verdict is only recorded
    #[arg(long, value_name = "MODEL", help_heading = "Second opinions")]
    shadow_reviewer: Option<String>,

    /// The share of the attempts that it gets
    #[arg(long, value_name = "P", default_value = "0.1", value_parser = share, requires = "shadow_reviewer", help_heading = "Second opinions")]
    shadow_rate: f64,

    /// A shell command that is asked for each task's tier, and whether a failed verification is a flake
    #[arg(long, value_name = "COMMAND", help_heading = "Second opinions")]
    advisor: Option<String>,

    /// Let its answers choose workers and grant one more try; otherwise they are only recorded
    #[arg(long, requires = "advisor", help_heading = "Second opinions")]
    act_on_advice: bool,

    #[command(flatten)]
    attempt: AttemptArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// The harnesses to test [default: those of the models file, or else the shipped ones]
    harness: Vec<String>,

    /// Harnesses, the reviewer, and the worker of each tier [default: $FORGE_HOME/models.json]
    #[arg(long, value_name = "FILE")]
    models: Option<PathBuf>,

    #[command(flatten)]
    print: PrintArgs,
}

pub fn init(args: InitArgs, console: &Console) -> Result<Exit> {
    let given = [("baseUrl", args.base_url), ("keyVariable", args.key_variable)];
    let settings = given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let request = Init { harnesses: args.harness, choice: args.choice.choice(), settings, replaces: args.force };
    args.print.with(console, |report| forge_run::init::init(&request, &Interrupt::catch()?, report))
}

pub fn plan(args: PlanArgs, console: &Console) -> Result<Exit> {
    let goal = words_or_stdin(&args.goal, args.models.as_deref(), "a goal")?;
    let (choice, file) = (args.choice.choice(), models_file(args.models.clone()));
    let options = Options {
        timeout: args.timeout,
        bypass_reviewer_sandbox: args.bypass_planner_sandbox,
        ..Options::new(chosen_models(file.as_deref(), &choice)?)
    };
    let request = Plan {
        goal,
        level: args.level,
        settings: Settings { no_memory: args.no_memory, ..Settings::new(Mode::Tasks, args.root, Vec::new(), options) },
        // A pipe cannot be read again.
        models_file: args.models.filter(|path| path.is_file()).and_then(|path| std::path::absolute(path).ok()),
        choice,
        may_execute: args.execution.execute,
    };
    args.print.with(console, |report| {
        args.execution.with(report.progress, file.as_deref(), |it| planning::plan(request, it, report))
    })
}

pub fn tasks(args: TasksArgs, console: &Console) -> Result<Exit> {
    let (file, plan) = planning::source_of_tasks(args.file, &args.start.root)?;
    forge_cli::check_stdin([&file].into_iter().chain(&args.start.attempt.models), "tasks")?;
    let settings = Settings {
        explore: args.explore,
        seed: args.seed,
        verify: args.verify,
        verify_retries: args.verify_retries.into(),
        ..args.start.settings(Mode::Tasks, Task::read_all(&file)?, plan.as_ref())?
    };
    args.start.run(settings, plan.as_ref(), args.jobs.jobs.get(), console)
}

pub fn solo(args: SoloArgs, console: &Console) -> Result<Exit> {
    if args.start.attempt.setup.is_some() {
        return Err(Error::input("--setup prepares new checkouts, and solo works in yours; run the command yourself"));
    }
    let prompt = words_or_stdin(&args.task, args.start.attempt.models.as_deref(), "a task")?;
    let settings = args.start.settings(Mode::Solo, vec![Task::solo(prompt, &args.files, args.tier)?], None)?;
    args.start.run(settings, None, 1, console)
}

pub fn doctor(args: DoctorArgs, console: &Console) -> Result<Exit> {
    forge_cli::check_stdin(&args.models, "a models file")?;
    let models = Models::read(models_file(args.models).as_deref())?;
    args.print.with(console, |report| forge_run::doctor::doctor(&models, &args.harness, &Interrupt::catch()?, report))
}

impl StartArgs {
    fn settings(&self, mode: Mode, tasks: Vec<Task>, plan: Option<&SavedPlan>) -> Result<Settings> {
        let choice = match plan.filter(|_| self.attempt.models.is_none()) {
            Some(plan) => self.choice.choice().or(&plan.choice),
            None => self.choice.choice(),
        };
        let models = chosen_models(self.models_file(plan).as_deref(), &choice)?;
        let shadow = self.shadow_reviewer.as_ref().map(|name| models.named(name, Role::Reviewer)).transpose()?;
        let shadow = shadow.map(|model| Shadow { model, rate: self.shadow_rate });
        let options = Options { review_threshold: self.review_threshold, shadow, ..self.attempt.options(models) };
        Ok(Settings {
            max_attempts: self.max_attempts.get(),
            escalate_after: self.escalate_after,
            advisor: self.advisor.clone().map(|command| Advisor { command, decides: self.act_on_advice }),
            no_memory: self.no_memory,
            ..Settings::new(mode, self.root.clone(), tasks, options)
        })
    }

    fn run(&self, settings: Settings, plan: Option<&SavedPlan>, jobs: usize, console: &Console) -> Result<Exit> {
        let (AttemptArgs { run_dir, execution, .. }, file) = (&self.attempt, self.models_file(plan));
        let plan = plan.map(|plan| plan.directory.clone());
        let request = Start { settings, directory: run_dir.clone(), plan, jobs, may_execute: execution.execute };
        self.print.with(console, |report| {
            execution.with(report.progress, file.as_deref(), |it| tasks::start(request, it, report))
        })
    }

    fn models_file(&self, plan: Option<&SavedPlan>) -> Option<PathBuf> {
        models_file(self.attempt.models.clone().or_else(|| plan?.models_file.clone()))
    }
}

/// The `named` file, or else the user's own if there is one.
fn models_file(named: Option<PathBuf>) -> Option<PathBuf> {
    named.or_else(|| Models::default_file().filter(|file| file.exists()))
}

fn chosen_models(file: Option<&Path>, choice: &Choice) -> Result<Models> {
    let mut models = Models::read(file)?;
    if file.is_none() {
        // No path starts here, and a run must resume from any directory.
        models.here = PathBuf::from("/");
    }
    models.choose(choice).map(|()| models)
}

fn words_or_stdin(words: &[String], models: Option<&Path>, expected: &str) -> Result<String> {
    let stdin = Some(Path::new("-")).filter(|_| words == ["-"]);
    forge_cli::check_stdin(stdin.into_iter().chain(models), expected)?;
    match stdin {
        Some(path) => Ok(Document::read(path, LARGEST_INPUT)?.text().to_owned()),
        None => Ok(words.join(" ")),
    }
}

fn severity(text: &str) -> Result<Severity, &'static str> {
    text.to_uppercase().parse().map_err(|_| "expected P0, P1, P2 or P3")
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}
