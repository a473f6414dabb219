use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{ArgGroup, Parser, ValueEnum};
use forge_cli::{Console, Invocation, MapArgs, Output, OutputArgs};
use forge_pack::{
    Options, Packer, Packet, Phase, Task,
    cases::{self, Case, Summary},
    mine, render,
};
use forge_rank::history::History;
use forge_records::{Error, Exit, Result, typed::Document};

/// Prints the files, code, tests and checks that a task needs, within a budget
#[derive(Parser)]
#[command(
    name = "forge-pack",
    arg_required_else_help = true,
    group = ArgGroup::new("work").multiple(true).required(true),
    after_help = "\
Examples:
  forge pack \"the captcha never expires\"
  forge pack --scope web/src --format markdown \"show overdue loans first\" | my-agent
  forge pack - < bug-report.txt
  forge pack --jq '.files[].path' -r \"POST /api/loans returns 500\"
  forge pack --mine-cases v1.0 > ../cases.jsonl && git switch -d v1.0 && forge pack --cases ../cases.jsonl"
)]
pub struct Args {
    /// What is to be done, from a few words to a bug report with a stack trace; - is standard input
    #[arg(group = "work")]
    task: Vec<String>,

    /// A file, directory or glob that may be edited, from the root; may be repeated [default: everything]
    #[arg(long, value_name = "PATH")]
    scope: Vec<String>,

    /// The most characters of a packet, from 2048 to 50000
    #[arg(long, value_name = "N", default_value_t = forge_pack::DEFAULT_BUDGET, value_parser = forge_pack::budget_parser())]
    max_chars: usize,

    /// Spend the budget on code [default with --format markdown]
    #[arg(long, overrides_with = "no_source")]
    source: bool,

    /// Spend the budget on an outline of symbols and relations
    #[arg(long)]
    no_source: bool,

    /// Rank without Git history
    #[arg(long)]
    no_history: bool,

    /// Label a packet that is made in a clone: source or prepared-input
    #[arg(long, value_parser = phase)]
    phase: Option<Phase>,

    /// [default: text on a terminal, else json]
    #[arg(long)]
    format: Option<Format>,

    /// Print a packet for each {id, query, scope?} in FILE
    #[arg(long, value_name = "FILE", group = "work", conflicts_with_all = ["task", "cases", "mine_cases", "render"])]
    tasks: Option<PathBuf>,

    /// Print the ranking's signals instead of packets, to fit its weights
    #[arg(long, hide = true, requires = "tasks", conflicts_with_all = ["scope", "format"])]
    signals: bool,

    /// Compare packets with the cases in FILE, and exit 1 unless all pass
    #[arg(long, value_name = "FILE", group = "work", conflicts_with_all = ["task", "scope", "mine_cases", "render"])]
    cases: Option<PathBuf>,

    /// Print cases made from the commits after BASE
    #[arg(long, value_name = "BASE", group = "work", conflicts_with_all = ["task", "scope", "format", "render"])]
    mine_cases: Option<String>,

    /// Print the saved packets or benchmark run lines in FILE as Markdown
    #[arg(long, value_name = "FILE", group = "work", conflicts_with_all = ["scope", "source", "no_source", "jq"])]
    render: Option<PathBuf>,

    #[command(flatten)]
    map: MapArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// One line a packet
    #[value(alias = "jsonl")]
    Json,
    /// The task and then the packet, for an agent
    Markdown,
}

fn phase(text: &str) -> Result<Phase, &'static str> {
    text.parse().map_err(|_| "expected source or prepared-input")
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        args.check()?;
        let mut output = args.output.open()?.as_gate(args.cases.is_some());
        let mut exit = Exit::Done;
        if let Some(path) = &args.render {
            output.text(&render::saved_prompts(path, args.query()?.as_deref())?.join("\n"))?;
        } else if let Some(base) = &args.mine_cases {
            let root = forge_scan::find_root(args.map.root.as_deref())?;
            forge_scan::require_one_repository(&root, "mining cases")?;
            mine::cases(&root, base)?.iter().try_for_each(|case| output.record("case", case))?;
        } else if let Some(path) = &args.cases {
            exit = args.print_results(&Case::read_all(path)?, console, &mut output)?;
        } else {
            args.print_packets(console, &mut output)?;
        }
        output.finish().map(|()| exit)
    })
}

impl Args {
    fn check(&self) -> Result<()> {
        let files = [&self.tasks, &self.cases, &self.render, &self.map.graph].into_iter().flatten().map(|it| &**it);
        forge_cli::check_stdin(files.chain((self.task == ["-"]).then_some(Path::new("-"))), "a task or its records")?;
        let problem = if self.output.has_filter() && self.format.is_some_and(|format| format != Format::Json) {
            "--jq filters JSON; leave out --format".to_owned()
        } else if self.render.is_some() && self.format.is_some_and(|format| format != Format::Markdown) {
            "--render prints Markdown; leave out --format".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::input(problem))
    }

    fn query(&self) -> Result<Option<String>> {
        if self.task == ["-"] {
            return Ok(Some(Document::read(Path::new("-"), forge_pack::LARGEST_INPUT)?.text().to_owned()));
        }
        Ok((!self.task.is_empty()).then(|| self.task.join(" ")))
    }

    fn format(&self) -> Format {
        self.format.unwrap_or(if self.output.is_for_people() { Format::Text } else { Format::Json })
    }

    fn with_packer<T>(&self, console: &Console, work: impl FnOnce(&Packer, Options) -> Result<T>) -> Result<T> {
        let map = self.map.open(console)?;
        let history = if self.no_history { History::off() } else { History::of(&map, console) };
        let with_source = self.source || (self.format() == Format::Markdown && !self.no_source);
        let options = Options { max_chars: self.max_chars, with_source, phase: self.phase };
        work(&Packer::new(&map, &history), options)
    }

    fn print_packets(&self, console: &Console, output: &mut Output) -> Result<()> {
        let mut tasks = match &self.tasks {
            Some(path) => Task::read_all(path)?,
            None => vec![Task { query: self.query()?.unwrap_or_default(), ..Task::default() }],
        };
        if self.signals {
            let samples = self.with_packer(console, |packer, _| Ok(packer.samples(&tasks)))?;
            return samples.iter().try_for_each(|sample| output.record("signals", sample));
        }
        tasks.iter_mut().filter(|task| task.scope.is_empty()).for_each(|task| task.scope.clone_from(&self.scope));
        let packets = self.with_packer(console, |packer, options| packer.pack_all(&tasks, options))?;
        let pairs = || tasks.iter().zip(&packets);
        let texts: Vec<String> = match self.format() {
            Format::Json => return packets.iter().try_for_each(|packet| output.record(Packet::RECORD, packet)),
            Format::Text => packets.iter().map(Packet::to_text).collect(),
            Format::Markdown => pairs().map(|(task, packet)| render::prompt(&task.query, Some(packet))).collect(),
        };
        output.text(&texts.join("\n"))
    }

    fn print_results(&self, cases: &[Case], console: &Console, output: &mut Output) -> Result<Exit> {
        let results = self.with_packer(console, |packer, options| cases::evaluate(packer, cases, options))?;
        let summary = Summary::of(&results);
        if self.format() == Format::Json {
            results.iter().try_for_each(|result| output.record("result", result))?;
            output.record("summary", &summary)?;
        } else {
            results.iter().try_for_each(|result| output.text(&result.to_text()))?;
            output.text(&summary.to_text())?;
        }
        Ok(if summary.failed == 0 { Exit::Done } else { Exit::Failed })
    }
}
