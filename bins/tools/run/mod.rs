//! The verbs of `forge-run`. Each module has the arguments and glue of a few.

mod bench;
mod finish;
mod look;
mod shared;
mod start;
mod steer;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use forge_cli::Invocation;
use forge_records::Error;

/// Takes a goal to a merged change: one model plans, others do the tasks in isolation, and another reviews each diff
#[derive(Parser)]
#[command(
    name = "forge-run",
    arg_required_else_help = true,
    after_help = "\
Examples:
  forge run init
  forge run plan 'members can renew a loan once' --execute
  forge run tasks --execute --allow-checks --setup 'npm ci' --jobs 3
  forge run show renew-api
  forge run retry renew-api --hint 'keep the old due date if it is later' --execute
  forge run integrate --execute --apply
  forge run clean --execute
  forge run solo --worker codex:MODEL --reviewer claude:opus --execute 'show overdue loans first'
  forge bench-plan --runs-of plan.jsonl | forge run bench --models models.json --execute --allow-checks"
)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// Write your models file, from the agents that are installed
    Init(start::InitArgs),
    /// Have a model divide a goal into tasks, which the map checks; nothing of them runs yet
    Plan(start::PlanArgs),
    /// Do tasks in worktrees, and merge those that pass on a branch of their own; repeat the command to resume
    Tasks(start::TasksArgs),
    /// Do one task in your own tree, and leave its changes uncommitted
    Solo(start::SoloArgs),
    /// Show where each task of a run stands
    Status(look::StatusArgs),
    /// Show one task's diff, findings, checks, conversation, tokens and time
    Show(look::ShowArgs),
    /// Write all of a run as one web page
    Report(look::ReportArgs),
    /// Show the latest runs
    List(look::ListArgs),
    /// Give tasks another go with their findings, and then do what is left of the run
    Retry(steer::RetryArgs),
    /// Merge a task's work on your own word, without a passing review
    Accept(steer::AcceptArgs),
    /// Move unmerged tasks, with their work, to a new run
    Split(steer::SplitArgs),
    /// Join runs whose tasks have all merged, to verify and integrate them as one
    Combine(steer::CombineArgs),
    /// Merge a run with your tip on a branch of forge's, and verify the result
    Integrate(finish::IntegrateArgs),
    /// Put your tree back as it was before a solo run
    Undo(finish::UndoArgs),
    /// Remove a run's directory, worktrees and branches
    Clean(finish::CleanArgs),
    /// Show or prune what runs have learned of this repository
    #[command(subcommand)]
    Memory(look::MemoryVerb),
    /// Perform the runs of a benchmark's plan, and print an observation for each; repeat the command to resume
    Bench(bench::BenchArgs),
    /// Copy a benchmark's baseline into a new repository
    Checkout(bench::CheckoutArgs),
    /// Print the diffs of a benchmark's arm in SWE-bench's predictions format
    Predictions(bench::PredictionsArgs),
    /// Test that the harnesses can start; this calls no model, so it tests no login or quota
    Doctor(start::DoctorArgs),
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| match args.verb {
        Some(Verb::Init(args)) => start::init(args, console),
        Some(Verb::Plan(args)) => start::plan(args, console),
        Some(Verb::Tasks(args)) => start::tasks(args, console),
        Some(Verb::Solo(args)) => start::solo(args, console),
        Some(Verb::Status(args)) => look::status(args, console),
        Some(Verb::Show(args)) => look::show(args, console),
        Some(Verb::Report(args)) => look::report(args, console),
        Some(Verb::List(args)) => look::list(args, console),
        Some(Verb::Retry(args)) => steer::retry(args, console),
        Some(Verb::Accept(args)) => steer::accept(args, console),
        Some(Verb::Split(args)) => steer::split(args, console),
        Some(Verb::Combine(args)) => steer::combine(args, console),
        Some(Verb::Integrate(args)) => finish::integrate(args, console),
        Some(Verb::Undo(args)) => finish::undo(args, console),
        Some(Verb::Clean(args)) => finish::clean(args, console),
        Some(Verb::Memory(args)) => look::memory(args, console),
        Some(Verb::Bench(args)) => bench::bench(args, console),
        Some(Verb::Checkout(args)) => bench::checkout(args, console),
        Some(Verb::Predictions(args)) => bench::predictions(&args),
        Some(Verb::Doctor(args)) => start::doctor(args, console),
        None => Err(Error::input("give a verb; --help lists them")),
    })
}
