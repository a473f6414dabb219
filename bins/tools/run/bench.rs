//! The verbs of benchmarks.

use std::path::PathBuf;

use forge_cli::{Console, OutputArgs};
use forge_experiment::plan::RunLine;
use forge_harness::Models;
use forge_process::Interrupt;
use forge_records::{Exit, Result};
use forge_run::bench;

use super::shared::{AttemptArgs, PrintArgs};

#[derive(clap::Args)]
pub struct BenchArgs {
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
pub struct CheckoutArgs {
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
pub struct PredictionsArgs {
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

pub fn bench(args: BenchArgs, console: &Console) -> Result<Exit> {
    let AttemptArgs { models, run_dir, execution, .. } = &args.attempt;
    forge_cli::check_stdin([&args.runs].into_iter().chain(models), "run lines or a plan")?;
    let request = bench::Start {
        options: args.attempt.options(Models::read(models.as_deref())?),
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

pub fn checkout(args: CheckoutArgs, console: &Console) -> Result<Exit> {
    forge_cli::check_stdin(&args.plan, "run lines or a plan")?;
    let runs = args.plan.as_deref().map(RunLine::read_all).transpose()?.unwrap_or_default();
    let root = args.root.or_else(|| Some(runs.first()?.binding.root.clone().into()));
    let root = root.map_or_else(|| forge_scan::find_root(None), Ok)?;
    args.print.with(console, |report| {
        let copied = bench::checkout(&root, &runs, &args.destination, &Interrupt::catch()?)?;
        report.print("checkout", &copied, bench::Copied::to_text).map(|()| Exit::Done)
    })
}

pub fn predictions(args: &PredictionsArgs) -> Result<Exit> {
    let mut output = args.output.open()?;
    for prediction in bench::predictions(&args.run_dir, args.arm as usize, args.repetition)? {
        output.record("prediction", &prediction)?;
    }
    output.finish().map(|()| Exit::Done)
}
