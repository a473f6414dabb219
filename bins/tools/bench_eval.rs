use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};
use forge_cli::{Console, Invocation, OutputArgs};
use forge_experiment::{
    LARGEST_RECORDS, baseline,
    plan::Plan,
    report::{Report, gaps},
};
use forge_jq::Jq;
use forge_records::{Exit, Result, typed::Document};

/// Compares what a runner observed in the two arms of a plan. It needs no repository, and runs nothing
#[derive(Parser)]
#[command(
    name = "forge-bench-eval",
    arg_required_else_help = true,
    after_help = "\
Examples:
  forge bench-plan --runs-of plan.jsonl | my-runner | forge bench-eval --plan plan.jsonl
  forge bench-eval --plan plan.jsonl --observations observations.jsonl --format html > report.html
  forge bench-eval --plan plan.jsonl --require '.metrics.inputTokens.verdict == \"lower\"' < observations.jsonl"
)]
pub struct Args {
    /// The plan: its stream, its single object, or an object that holds it under "plan"
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,

    /// One observation a line, or a JSON array of them; - is standard input
    #[arg(long, value_name = "FILE", default_value = "-")]
    observations: PathBuf,

    /// Exit 3 unless the plan is bound to this tree as it is now
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    /// The manifest that the plan was made with, if not the root's own
    #[arg(long, value_name = "FILE", requires = "root")]
    manifest: Option<PathBuf>,

    /// Exit 1 unless this jq expression is true of the report as one object; may be repeated
    #[arg(long, value_name = "EXPR")]
    require: Vec<String>,

    /// [default: text on a terminal, else jsonl]
    #[arg(long)]
    format: Option<Format>,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// A line for each run, a line for each pair, and then the report
    Jsonl,
    /// One object
    Json,
    /// A row for each pair
    Csv,
    /// The text, with a table of the cases
    Markdown,
    /// One page with plots, which needs no network
    Html,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        forge_cli::check_stdin([&args.plan, &args.observations], "a plan, or a runner's observations")?;
        let requirements = args.require.iter().map(|program| Jq::compile("--require", program, false));
        let requirements: Vec<Jq> = requirements.collect::<Result<_>>()?;
        let mut output = args.output.open()?.as_gate(!requirements.is_empty());

        let plan = Plan::read(&args.plan)?;
        let observations = Document::read(&args.observations, LARGEST_RECORDS)?;
        let report = Report::new(&plan, &observations)?;
        if let Some(root) = &args.root {
            let tree = forge_cli::tree(Some(root), args.manifest.as_deref())?;
            baseline::require_bound(&plan, tree, &[&args.observations, args.output.destination()])?;
        }
        let exit = args.judge(&requirements, &report, console)?;
        match args.format.unwrap_or(if args.output.is_for_people() { Format::Text } else { Format::Jsonl }) {
            Format::Text => output.text(&report.to_text())?,
            Format::Jsonl => report.write_lines(&mut output)?,
            Format::Json => report.write_object(&mut output)?,
            Format::Csv => output.text(&report.to_csv())?,
            Format::Markdown => output.text(&report.to_markdown())?,
            Format::Html => output.text(&report.to_html())?,
        }
        output.finish().map(|()| exit)
    })
}

impl Args {
    fn judge(&self, requirements: &[Jq], report: &Report, console: &Console) -> Result<Exit> {
        let (mut exit, mut object) = (Exit::Done, Vec::new());
        if !requirements.is_empty() {
            report.write_object(&mut object)?;
        }
        for (requirement, program) in requirements.iter().zip(&self.require) {
            if !requirement.holds(&object)? {
                console.say(&format!("the report does not meet the requirement `{program}`"));
                exit = Exit::Failed;
            } else if let Some(worst) = gaps::with_gaps_at_their_worst(&object, program)
                && !requirement.holds(&worst)?
            {
                console.say(&format!("the requirement `{program}` rests on a figure that the report does not have"));
                exit = Exit::Failed;
            }
        }
        Ok(exit)
    }
}
