use std::process::ExitCode;

use clap::Parser;
use forge_cli::{Invocation, OutputArgs, PlainFormat};
use forge_install::{Action, Step};
use forge_records::{Exit, text::printable_line};

/// Adds forge's MCP server and skills to the coding agents that you have
#[derive(Parser)]
#[command(
    name = "forge-install",
    after_help = "\
Examples:
  forge install
  forge install --write
  forge install --remove --write codex"
)]
pub struct Args {
    /// The agents [default: all that are installed]
    #[arg(value_parser = forge_install::NAMES)]
    agent: Vec<String>,

    /// Change the files; without this, only preview
    #[arg(long)]
    write: bool,

    /// Take out what was added
    #[arg(long)]
    remove: bool,

    /// [default: text on a terminal, jsonl elsewhere]
    #[arg(long)]
    format: Option<PlainFormat>,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run_serial(invocation, |args: Args, console| {
        let mut output = args.output.open()?;
        let mut plan = forge_install::plan(&args.agent, args.remove)?;
        if args.write {
            plan.carry_out()?;
        }
        for step in &plan.steps {
            if args.output.wants_text(args.format) {
                output.text(&line(step))?;
            } else {
                output.record("step", step)?;
            }
        }
        output.finish()?;
        if plan.has_changes() {
            console.say("this was a preview; add --write to change the files");
        }
        let is_refused = plan.steps.iter().any(|step| step.action == Action::Refuse);
        Ok(if is_refused { Exit::Failed } else { Exit::Done })
    })
}

fn line(Step { agent, action, path, reason }: &Step) -> String {
    let action = match action {
        Action::Add => "add",
        Action::Update => "update",
        Action::Remove => "remove",
        Action::None => "no change",
        Action::Keep => "keep",
        Action::Skip => "skip",
        Action::Refuse => "refuse",
    };
    let place = path.as_ref().map_or_else(|| "it is not installed".to_owned(), |path| path.display().to_string());
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{agent:9} {action:10} {}\n", printable_line(&(place + &reason)))
}
