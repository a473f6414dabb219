//! One module for each tool, with its arguments and glue. [`JOBS`] lists them.

mod agent;
mod bench_eval;
mod bench_plan;
mod dataset;
mod gc;
mod install;
mod link;
mod mcp;
mod observe;
mod pack;
mod parse;
mod query;
mod run;
mod scan;
mod select_checks;

use std::process::ExitCode;

use clap::{Command, CommandFactory};
use forge_cli::Invocation;

/// A new tool is a module, an entry here, and a launcher that `Cargo.toml` names.
pub const JOBS: &[Job] = &[
    Job {
        title: "Ask about a repository",
        tools: &[
            Tool {
                name: "pack",
                summary: "The code, tests and checks that a task needs",
                command: pack::Args::command,
                main: pack::main,
            },
            Tool {
                name: "query",
                summary: "Who calls this, what it reaches, which handler a request meets",
                command: query::Args::command,
                main: query::main,
            },
            Tool {
                name: "select-checks",
                summary: "The checks or tests that a task or a change calls for",
                command: select_checks::Args::command,
                main: select_checks::main,
            },
            Tool {
                name: "mcp",
                summary: "The same answers for an agent, over MCP",
                command: mcp::Args::command,
                main: mcp::main,
            },
        ],
    },
    Job {
        title: "Have agents do the work",
        tools: &[
            Tool {
                name: "run",
                summary: "Run tasks in isolation, with checks and a review",
                command: run::Args::command,
                main: run::main,
            },
            Tool {
                name: "agent",
                summary: "A coding agent with the map at hand",
                command: agent::Args::command,
                main: agent::main,
            },
            Tool {
                name: "dataset",
                summary: "What past runs did, and whether it lasted",
                command: dataset::Args::command,
                main: dataset::main,
            },
        ],
    },
    Job {
        title: "Gather evidence",
        tools: &[
            Tool {
                name: "bench-plan",
                summary: "Plan paired runs of an agent, or mine cases from history",
                command: bench_plan::Args::command,
                main: bench_plan::main,
            },
            Tool {
                name: "bench-eval",
                summary: "Compare the arms of a plan",
                command: bench_eval::Args::command,
                main: bench_eval::main,
            },
            Tool {
                name: "observe",
                summary: "What the running application says, beside the map",
                command: observe::Args::command,
                main: observe::main,
            },
        ],
    },
    Job {
        title: "Make the map a stage at a time",
        tools: &[
            Tool {
                name: "scan",
                summary: "List the files, with their hashes",
                command: scan::Args::command,
                main: scan::main,
            },
            Tool {
                name: "parse",
                summary: "Turn each file into facts",
                command: parse::Args::command,
                main: parse::main,
            },
            Tool {
                name: "link",
                summary: "Join the facts into the map",
                command: link::Args::command,
                main: link::main,
            },
        ],
    },
    Job {
        title: "Look after the installation",
        tools: &[
            Tool {
                name: "install",
                summary: "Add the MCP server and skills to your coding agents",
                command: install::Args::command,
                main: install::main,
            },
            Tool {
                name: "gc",
                summary: "Free what the cache no longer needs",
                command: gc::Args::command,
                main: gc::main,
            },
        ],
    },
];

/// A heading of the list that bare `forge` prints.
pub struct Job {
    pub title: &'static str,
    pub tools: &'static [Tool],
}

pub struct Tool {
    /// Without `forge-`.
    pub name: &'static str,
    pub summary: &'static str,
    pub command: fn() -> Command,
    pub main: fn(&Invocation) -> ExitCode,
}

pub fn all() -> impl Iterator<Item = &'static Tool> {
    JOBS.iter().flat_map(|job| job.tools)
}

pub fn named(name: &str) -> Option<&'static Tool> {
    all().find(|tool| tool.name == name)
}
