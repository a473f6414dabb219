use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};
use forge_cli::{Console, Invocation, MapArgs, Output, OutputArgs};
use forge_experiment::{
    baseline::Baseline,
    plan::{Arms, Plan, REPETITIONS, Request},
};
use forge_pack::{LARGEST_INPUT, cases::MOST_CASES};
use forge_process::Interrupt;
use forge_rank::history::History;
use forge_records::{Error, Exit, Result, typed::Document};
use forge_roles::Model;
use forge_run::{
    bench::{
        Choice,
        sources::{Guide, Mining, Origin},
    },
    progress::Progress,
};
use forge_store::Store;
use forge_wording::duration;

/// Plans paired runs of an agent, by default with a packet and without, or mines their cases from history
#[derive(Parser)]
#[command(
    name = "forge-bench-plan",
    arg_required_else_help = true,
    after_help = "\
Examples:
  forge bench-plan --mine HEAD~200 --execute > cases.jsonl
  forge bench-plan --cases cases.jsonl --model-config model.json --repetitions 3 > plan.jsonl
  forge bench-plan --cases cases.jsonl --arms arms.json > plan.jsonl
  forge bench-plan --runs-of plan.jsonl | forge run bench --models models.json --execute --allow-checks |
    forge bench-eval --plan plan.jsonl"
)]
pub struct Args {
    /// The tasks: cases as for forge pack --cases, or SWE-bench's instances
    #[arg(long, value_name = "FILE", required_unless_present_any = ["runs_of", "mine"])]
    cases: Option<PathBuf>,

    /// The model of each arm that names no other: {provider, name, settings}
    #[arg(long, value_name = "FILE", required_unless_present_any = ["runs_of", "mine", "arms"])]
    model_config: Option<PathBuf>,

    /// What to compare: two of {name, model?, instructions?, packet?}, the control first [default: no packet, packet]
    #[arg(long, value_name = "FILE")]
    arms: Option<PathBuf>,

    /// How often each case is run in each arm, from 1 to 10
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = repetitions())]
    repetitions: u32,

    /// The most characters of a packet, from 2048 to 50000
    #[arg(long, value_name = "N", default_value_t = forge_pack::DEFAULT_BUDGET, value_parser = forge_pack::budget_parser())]
    max_chars: usize,

    /// Give packets an outline of symbols and relations in place of code
    #[arg(long)]
    no_source: bool,

    /// Rank without Git history
    #[arg(long)]
    no_history: bool,

    /// [default: text on a terminal, else jsonl]
    #[arg(long)]
    format: Option<Format>,

    /// Check a saved plan and print its run lines alone, which hold none of the expected files
    #[arg(
        long,
        value_name = "PLAN",
        conflicts_with_all = [
            "cases", "model_config", "repetitions", "max_chars", "no_source", "no_history", "format",
            "root", "graph", "manifest", "frozen", "snapshot_id", "arms", "mine", "test_command", "setup",
        ]
    )]
    runs_of: Option<PathBuf>,

    /// Print a case for each commit after REV that changes both source and tests, from the newest on
    #[arg(
        long,
        value_name = "REV",
        help_heading = "Mining",
        conflicts_with_all = [
            "cases", "model_config", "arms", "repetitions", "max_chars", "no_source", "no_history", "format", "graph",
        ]
    )]
    mine: Option<String>,

    /// Run each commit's tests, and keep it only if they fail before it and pass after it, twice over
    #[arg(long, conflicts_with_all = ["cases", "runs_of"], help_heading = "Mining")]
    execute: bool,

    /// Stop at this many cases, from 1 to 100
    #[arg(
        long,
        value_name = "N",
        default_value_t = MOST_CASES,
        value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_CASES as u64),
        conflicts_with_all = ["cases", "runs_of"],
        help_heading = "Mining"
    )]
    limit: usize,

    /// For the setup command and each run of the tests, such as 90s or 1h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration::parse, help_heading = "Mining")]
    command_timeout: Duration,

    /// Let the setup command and the tests have this credential; they get no other. May be repeated
    #[arg(long, value_name = "NAME", requires = "execute", help_heading = "Mining")]
    pass_env: Vec<String>,

    /// A shell command that runs the test files in "$@" [default: Vitest, Maven or pytest]
    #[arg(long, value_name = "COMMAND", help_heading = ORACLES)]
    test_command: Option<String>,

    /// The JUnit XML files that it writes; may be repeated [default: its exit status decides]
    #[arg(long, value_name = "GLOB", requires = "test_command", help_heading = ORACLES)]
    test_reports: Vec<String>,

    /// A shell command that installs the dependencies [default: that of Vitest's lock file]
    #[arg(long, value_name = "COMMAND", help_heading = ORACLES)]
    setup: Option<String>,

    #[command(flatten)]
    map: MapArgs,

    #[command(flatten)]
    output: OutputArgs,
}

const ORACLES: &str = "Oracles of mined cases and SWE-bench's instances";

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A summary for people
    Text,
    /// The plan stream: a header, a line for each run, and an end line
    Jsonl,
    /// One object
    Json,
}

fn repetitions() -> RangedU64ValueParser<u32> {
    RangedU64ValueParser::new().range(u64::from(*REPETITIONS.start())..=u64::from(*REPETITIONS.end()))
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        let inputs = [&args.cases, &args.model_config, &args.arms, &args.runs_of, &args.map.graph];
        forge_cli::check_stdin(inputs.into_iter().flatten(), "a file of cases, a model or a plan")?;
        let mut output = args.output.open()?;
        if let Some(after) = &args.mine {
            args.mine(after, &mut output, console)?;
        } else if let Some(cases) = &args.cases {
            let plan = args.make(cases, console)?;
            let format = args.format.unwrap_or(if args.output.is_for_people() { Format::Text } else { Format::Jsonl });
            if !matches!(format, Format::Text) {
                console.say(&plan.sensitivity());
            }
            match format {
                Format::Text => output.text(&plan.to_text())?,
                Format::Jsonl => plan.write_stream(&mut output)?,
                Format::Json => plan.write_object(&mut output)?,
            }
        } else if let Some(path) = &args.runs_of {
            Plan::read(path)?.write_runs(&mut output)?;
        }
        output.finish().map(|()| Exit::Done)
    })
}

impl Args {
    fn mine(&self, after: &str, output: &mut Output, console: &Console) -> Result<()> {
        let root = forge_scan::find_root(self.map.root.as_deref())?;
        forge_scan::require_one_repository(&root, "a benchmark")?;
        let origin = Origin { root: &root, interrupt: &Interrupt::catch()?, choice: &self.choice() };
        let Self { limit, execute: may_execute, command_timeout: timeout, .. } = *self;
        let request = Mining { after, limit, may_execute, timeout, pass_env: &self.pass_env };
        let mined = origin.mine(&request, &Progress::new(console))?;
        console.say(&mined.account());
        if mined.cases.is_empty() {
            return Err(Error::failed(format!("no commit after {after:?} makes a case")));
        }
        mined.cases.iter().try_for_each(|case| output.record("case", case))
    }

    fn choice(&self) -> Choice {
        Choice { command: self.test_command.clone(), reports: self.test_reports.clone(), setup: self.setup.clone() }
    }

    /// The arms, and the model of each that names no other.
    fn models(&self) -> Result<(Option<Arms>, Model)> {
        let arms = self.arms.as_deref().map(Arms::read).transpose()?;
        let model = match (&self.model_config, arms.as_ref().map(|arms| arms.0.each_ref().map(|arm| &arm.model))) {
            (Some(path), _) => Model::read(path)?,
            (None, Some([Some(control), Some(_)])) => control.clone(),
            _ => return Err(Error::input("an arm names no model; give it one, or give --model-config")),
        };
        Ok((arms, model))
    }

    fn make(&self, cases: &Path, console: &Console) -> Result<Plan> {
        if self.map.no_verify {
            return Err(Error::input("a plan is bound to the tree as it is now; leave out --no-verify"));
        }
        let (cases, (arms, model)) = (Document::read(cases, LARGEST_INPUT)?, self.models()?);
        let mut baseline = None;
        let map = self.map.open_without(console, |root| {
            let found = Baseline::of(root, arms.is_none().then_some(&model), &[self.output.destination()])?;
            Ok(baseline.insert(found).withheld.clone())
        })?;
        // No command of the project runs, so a signal may end the planner as it ends any reader.
        let origin = Origin { root: &map.root, interrupt: Interrupt::unheeded(), choice: &self.choice() };
        let cases = origin.cases(&cases)?;
        let baseline = baseline.expect("a map that is verified has a tree");
        if !baseline.withheld.is_empty() {
            let files = baseline.withheld.join(", ");
            console.say(&format!("left out of the baseline, and to be deleted from each checkout: {files}"));
        }
        let history = if self.no_history { History::off() } else { History::of(&map, console) };
        let packets = forge_pack::Options { max_chars: self.max_chars, with_source: !self.no_source, phase: None };
        let manifest = forge_cli::tree(Some(&map.root), self.map.manifest.as_deref())?.manifest;
        let guide = Guide { packets, with_history: !self.no_history, manifest: manifest.as_deref() };
        let store = Store { is_read_only: true, ..self.map.cache.store(console) };
        let request = Request { cases, model, arms, repetitions: self.repetitions, packets };
        Plan::make(request, &map, &baseline, &history, |case, base| origin.guidance(case, base, &store, guide))
    }
}
