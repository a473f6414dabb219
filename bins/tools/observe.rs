use std::{path::PathBuf, process::ExitCode, time::Duration};

use clap::{Parser, Subcommand};
use forge_cli::{Console, Invocation, MapArgs, Output, OutputArgs, PlainFormat};
use forge_observe::{
    Collected, DEFAULT_ENVIRONMENT, DEFAULT_VALIDITY, Execution, Place, Plan,
    runtime::{self, Report, Status},
    text,
};
use forge_process::Interrupt;
use forge_records::{Error, Exit, Result, manifest::ArtifactFormat, values::Id};
use forge_wording::duration;

/// Runs the manifest's exporters in a throwaway copy, and sets what they report beside the map
#[derive(Parser)]
#[command(
    name = "forge-observe",
    arg_required_else_help = true,
    after_help = "\
Examples:
  forge observe plan
  forge observe run --execute --write
  forge observe context 'loan routes'
  forge observe context --compare
  forge observe collect --format http-trace session.har"
)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// Show what would run; this starts and writes nothing
    Plan(PlanArgs),
    /// Run the observations and print their report; the copy is no sandbox
    Run(RunArgs),
    /// Print the facts of the saved report that bear on a question; this runs nothing
    Context(ContextArgs),
    /// Print the facts of an export that you already have
    Collect(CollectArgs),
}

#[derive(clap::Args)]
struct PlanArgs {
    /// Only this observation
    #[arg(long, value_name = "ID")]
    observation: Option<String>,

    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct RunArgs {
    /// Allow the manifest's commands to run
    #[arg(long)]
    execute: bool,

    /// Save the report, for `context` and for packets
    #[arg(long)]
    write: bool,

    /// Let the commands inherit this variable; they get only PATH otherwise
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pass_env: Vec<String>,

    /// How long the report holds, such as 90s, 30m or 2h; a bare number is minutes [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration::parse_minutes)]
    valid_for: Option<Duration>,

    #[command(flatten)]
    plan: PlanArgs,
}

#[derive(clap::Args)]
struct ContextArgs {
    /// Facts with more of these words come first
    #[arg(default_value = "")]
    query: String,

    /// Only the facts of this component
    #[arg(long, value_name = "ID")]
    component: Vec<String>,

    /// The most characters to print, from 256 to 16000
    #[arg(long, value_name = "N", default_value_t = runtime::DEFAULT_BUDGET)]
    max_chars: usize,

    /// List the routes, components and services that the map knows, that the run saw, or both
    #[arg(long, conflicts_with_all = ["query", "max_chars"])]
    compare: bool,

    /// Read this report in place of the saved one
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct CollectArgs {
    /// nuxt-components, nuxt-imports, spring-mappings, spring-beans, docker-inspect, http-trace or forge-runtime
    #[arg(long, value_parser = |name: &str| serde_json::from_value::<ArtifactFormat>(name.into()))]
    format: ArtifactFormat,

    /// The export
    file: PathBuf,

    /// The component that the facts are about [default: the one that holds the file, or else the first]
    #[arg(long, value_name = "ID")]
    component: Option<String>,

    #[command(flatten)]
    map: MapArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::Args)]
struct Common {
    /// Your label for where the commands run
    #[arg(long, value_name = "ID", default_value = DEFAULT_ENVIRONMENT, value_parser = forge_observe::environment)]
    environment_id: Id,

    /// [default: text on a terminal, jsonl elsewhere]
    #[arg(long)]
    format: Option<PlainFormat>,

    #[command(flatten)]
    map: MapArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| match args.verb {
        Some(Verb::Plan(args)) => plan(args, console),
        Some(Verb::Run(args)) => run(args, console),
        Some(Verb::Context(args)) => context(args, console),
        Some(Verb::Collect(args)) => collect(args, console),
        None => Err(Error::input("give a verb: plan, run, context or collect")),
    })
}

fn plan(PlanArgs { observation, common }: PlanArgs, console: &Console) -> Result<Exit> {
    let mut output = common.output.open()?;
    let plan = Plan::new(&common.map.open_read_only(console)?, common.environment_id.clone(), observation.as_deref())?;
    common.print(&mut output, "plan", &plan, text::plan)?;
    output.finish().map(|()| Exit::Done)
}

fn run(args: RunArgs, console: &Console) -> Result<Exit> {
    let PlanArgs { observation, common } = args.plan;
    if !args.execute {
        return Err(Error::input("nothing runs without --execute; `forge observe plan` shows what would"));
    }
    let mut output = common.output.open()?.as_gate(true);
    let map = common.map.open(console)?;
    let plan = Plan::new(&map, common.environment_id.clone(), observation.as_deref())?;
    let interrupt = Interrupt::catch()?;
    let (passed_variables, valid_for) = (&args.pass_env, args.valid_for.unwrap_or(DEFAULT_VALIDITY));
    let execution = Execution { map: &map, passed_variables, valid_for, interrupt: &interrupt, observer: console };
    let mut report = execution.run(&plan)?;
    let is_complete = report.observations.iter().all(|observation| observation.status == Status::Completed);
    if args.write && !interrupt.is_requested() {
        report = report.save(&map)?;
    }
    common.print(&mut output, "report", &report, text::report)?;
    output.finish()?;
    Ok(match is_complete {
        _ if interrupt.is_requested() => Exit::Interrupted,
        true => Exit::Done,
        false => Exit::Failed,
    })
}

fn context(args: ContextArgs, console: &Console) -> Result<Exit> {
    let common = &args.common;
    let mut output = common.output.open()?;
    let map = common.map.open(console)?;
    args.component.iter().try_for_each(|id| map.graph.manifest().require_component(id).map(drop))?;
    let report = Report::current(&map, args.report.as_deref(), Some(&common.environment_id))?;
    if args.compare {
        let rows = runtime::compare(&map.graph, &report, &args.component);
        rows.iter().try_for_each(|row| common.print(&mut output, "comparison", row, text::comparison))?;
    } else {
        let context = report.context(&args.query, &args.component, args.max_chars)?;
        common.print(&mut output, "context", &context, text::context)?;
    }
    output.finish().map(|()| Exit::Done)
}

fn collect(args: CollectArgs, console: &Console) -> Result<Exit> {
    let mut output = args.output.open()?;
    let map = args.map.open(console)?;
    // A pipe has no canonical path, and needs none.
    let file = args.file.canonicalize().unwrap_or(args.file);
    let mut collected = Collected::default();
    forge_observe::collect(args.format, &file, &Place::of(&map, &file, args.component.as_deref())?, &mut collected)?;
    collected.limitations().iter().for_each(|limitation| console.say(limitation));
    for fact in &collected.facts {
        if args.output.is_for_people() { output.text(&text::fact(fact)) } else { output.record("fact", fact) }?;
    }
    output.finish().map(|()| Exit::Done)
}

impl Common {
    fn print<T: serde::Serialize>(
        &self,
        output: &mut Output,
        kind: &str,
        record: &T,
        text: fn(&T) -> String,
    ) -> Result<()> {
        if self.output.wants_text(self.format) { output.text(&text(record)) } else { output.record(kind, record) }
    }
}
