//! The verbs that show runs and the memory.

use std::path::{Path, PathBuf};

use forge_cli::Console;
use forge_process::Interrupt;
use forge_records::{Exit, Result};
use forge_run::{
    memory,
    tasks::{self, view},
};

use super::shared::{PrintArgs, RunArgs};

#[derive(clap::Args)]
pub struct StatusArgs {
    #[command(flatten)]
    run: RunArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct ShowArgs {
    /// The id of the task [default: the only one]
    task: Option<String>,

    #[command(flatten)]
    run: RunArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Where the page is written [default: report.html in the run's directory]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,

    /// Keep the page current until Ctrl-C; it reloads itself meanwhile
    #[arg(long)]
    watch: bool,

    #[command(flatten)]
    run: RunArgs,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// The most runs to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,

    #[command(flatten)]
    print: PrintArgs,
}

#[derive(clap::Subcommand)]
pub enum MemoryVerb {
    /// List the lessons, and say which of them the planner and workers are told
    Show(PrintArgs),
    /// Take lessons out of the memory
    Prune {
        /// The lessons, which are then never learned again [default: only clear out those whose path is gone]
        id: Vec<String>,

        #[command(flatten)]
        print: PrintArgs,
    },
}

pub fn status(args: StatusArgs, console: &Console) -> Result<Exit> {
    args.print.with(console, |report| tasks::status(&tasks::locate(args.run.run_dir.as_deref(), true, report)?, report))
}

pub fn show(args: ShowArgs, console: &Console) -> Result<Exit> {
    args.print.with(console, |report| view::show(&args.run.locate(report)?, args.task.as_deref(), report))
}

pub fn report(args: ReportArgs, console: &Console) -> Result<Exit> {
    let watch = if args.watch { Some(Interrupt::catch()?) } else { None };
    args.print.with(console, |report| view::report(&args.run.locate(report)?, args.file, watch.as_ref(), report))
}

pub fn list(args: ListArgs, console: &Console) -> Result<Exit> {
    args.print.with(console, |report| tasks::list(args.limit, report))
}

pub fn memory(verb: MemoryVerb, console: &Console) -> Result<Exit> {
    let here = Path::new(".");
    match verb {
        MemoryVerb::Show(print) => print.without_models(console, |it, report| memory::show(here, it, report)),
        MemoryVerb::Prune { id, print } => {
            print.without_models(console, |it, report| memory::prune(here, &id, it, report))
        }
    }
}
