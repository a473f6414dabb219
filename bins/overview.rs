//! What `forge` does when no tool is named: it lists them, or prints its own manual page or completions.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{ArgMatches, Command, CommandFactory, FromArgMatches, Parser};
use forge_cli::Invocation;
use forge_records::{Error, Exit};

use crate::tools;

const ABOUT: &str = "Maps a full-stack repository, and answers from that map";

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run_serial(invocation, |NoTool, _| {
        io::stdout().write_all(listing().as_bytes()).map_err(Error::output)?;
        Ok(Exit::Done)
    })
}

fn listing() -> String {
    let mut text = format!("{ABOUT}\n\nUsage: forge TOOL [ARGUMENTS]\n");
    for job in tools::JOBS {
        text += &format!("\n{}:\n", job.title);
        for tool in job.tools {
            text += &format!("  {:15}{}\n", tool.name, tool.summary);
        }
    }
    text + "\nIn a repository, start with: forge pack \"what you want to do\"\n\
            `forge TOOL --help` describes a tool, which can also be run as `forge-TOOL`.\n\
            `forge --generate man`, `bash`, `zsh` or `fish` prints the manual page or completions.\n"
}

/// Has every tool as a subcommand, for the sake of completions and of the hint after a mistyped name.
struct NoTool;

impl Parser for NoTool {}

impl CommandFactory for NoTool {
    fn command() -> Command {
        let mut command = Command::new("forge").about(ABOUT).override_help(listing()).subcommand_value_name("TOOL");
        for tool in tools::all() {
            command = command.subcommand(forge_cli::with_shared_options((tool.command)()).name(tool.name));
        }
        command
    }

    fn command_for_update() -> Command {
        Self::command()
    }
}

impl FromArgMatches for NoTool {
    fn from_arg_matches(_: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self)
    }

    fn update_from_arg_matches(&mut self, _: &ArgMatches) -> Result<(), clap::Error> {
        Ok(())
    }
}
