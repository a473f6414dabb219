use std::{num::NonZeroUsize, path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};
use forge_cli::{Console, Invocation, MapArgs, OutputArgs};
use forge_lookup::scope::Scope;
use forge_records::{Error, ErrorKind, Exit, Result, graph::Severity, typed::Document, values::Id};
use forge_select::checks::{self, Commands, Marked, Selected, Selection, Subject, Task, Wanted};
use forge_store::{Freshness, Map, Observer};
use serde::Serialize;
use serde_json::{Value, json};

const LARGEST_INPUT: u64 = 256 << 20;

/// GitHub Actions refuses a matrix of more jobs.
const MOST_JOBS: usize = 256;

/// Lists the checks, or the tests, that a task or a change calls for. It runs none of them
///
/// It exits 1 if changed code has tests that no selected check runs, or if that cannot be told.
#[derive(Parser)]
#[command(
    name = "forge-select-checks",
    after_help = "\
Examples:
  forge select-checks --since origin/main
  forge select-checks --since origin/main --tests --commands
  forge select-checks --since origin/main --commands --shards 4 --format github-matrix
  forge select-checks --since HEAD --tests -r --jq 'select(.type == \"test\" and .name == null) | .file'
  git diff --name-only --no-renames --cached | forge select-checks --changed -
  forge select-checks --scope web/src/api --capability docker"
)]
pub struct Args {
    /// The change from the merge base with REV to the working tree, untracked files included. With several repositories,
    /// NAME=REV is for one of them, and the others count from a plain REV or from HEAD
    #[arg(long, value_name = "REV", group = "change", help_heading = "A change")]
    since: Vec<String>,

    /// The changed paths, one a line, from the root; - is standard input
    #[arg(long, value_name = "FILE", group = "change", help_heading = "A change")]
    changed: Option<PathBuf>,

    /// A file, directory or glob that may be edited
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "change", help_heading = "A task")]
    scope: Vec<String>,

    /// A node that the task is about: an id, a path or a name
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with = "change", help_heading = "A task")]
    node: Vec<String>,

    /// A component that the task is about
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with = "change", help_heading = "A task")]
    component: Vec<String>,

    /// The task as JSON, with any of scope, nodes, components and capabilities; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "change", help_heading = "A task")]
    task: Option<PathBuf>,

    /// Something that this machine offers. Checks that need more are marked, never left out
    #[arg(long, value_name = "NAME", num_args = 1.., value_parser = capability)]
    capability: Vec<Id>,

    /// List the affected test files and cases in place of the checks
    #[arg(long)]
    tests: bool,

    /// Tell each test runner just the affected tests. With --tests, leave out the other checks
    #[arg(long)]
    commands: bool,

    /// Divide the commands among at most N shards of about equal work; implies --commands
    #[arg(long, value_name = "N")]
    shards: Option<NonZeroUsize>,

    /// How to print [default: text on a terminal, else json]
    #[arg(long, value_enum)]
    format: Option<Format>,

    #[command(flatten)]
    map: MapArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    /// One record a line
    #[value(alias = "jsonl")]
    Json,
    /// {"include":[…]}, with a job for each check, test file or shard
    GithubMatrix,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        let task = args.task()?;
        let list = args.changed.as_deref().map(|path| Document::read(path, LARGEST_INPUT)).transpose()?;
        let map = args.map.open(console)?;
        let since = forge_cli::revisions(&args.since);
        let subject = match (&since, &list) {
            (Some(revision), _) => Subject::Since(revision),
            (_, Some(list)) => Subject::Changed { source: list.name(), list: list.text() },
            _ => Subject::Task,
        };
        let wanted = match args.format {
            _ if args.commands || args.shards.is_some() => {
                Wanted::Commands(Commands { only_tests: args.tests, shards: args.shards, ..Commands::default() })
            }
            _ if !args.tests => Wanted::Checks,
            Some(Format::GithubMatrix) => Wanted::TestFiles,
            _ => Wanted::TestCases,
        };
        match checks::select(&map, subject, &task, wanted)? {
            Selected::Checks(ref checks @ Selection { share: Some(share), .. }) => {
                args.print(console, &map, "check", checks, |commands| checks::text::commands(commands, share))
            }
            Selected::Checks(checks) => args.print(console, &map, "check", &checks, checks::text::checks),
            Selected::Tests(tests) => args.print(console, &map, "test", &tests, checks::text::tests),
        }
    })
}

impl Args {
    /// The task of the file, with what the flags add.
    fn task(&self) -> Result<Task> {
        let file = self.task.as_deref().map(|path| Document::read(path, LARGEST_INPUT)?.value::<Task>());
        let mut task = file.transpose()?.unwrap_or_default();
        task.scope.extend_from_slice(&self.scope);
        task.nodes.extend_from_slice(&self.node);
        task.components.extend_from_slice(&self.component);
        if !self.capability.is_empty() {
            task.capabilities.get_or_insert_default().extend_from_slice(&self.capability);
        }
        // Refused here, before any time is spent on the map.
        if task.is_empty() && self.since.is_empty() && self.changed.is_none() {
            return Err(Error::input(
                "nothing was named to select for; give a change with --since or --changed, or a task with --scope, \
                --node or --component. `--scope .` selects every check",
            ));
        }
        Scope::new(&task.scope).map(|_| task)
    }

    fn print<Item: Serialize>(
        &self,
        console: &Console,
        map: &Map,
        kind: &str,
        selection: &Selection<Item>,
        text: impl Fn(&[Item]) -> String,
    ) -> Result<Exit> {
        for diagnostic in &selection.diagnostics {
            match diagnostic.severity {
                Severity::Error => console.say(&diagnostic.to_string()),
                _ => console.warn(&diagnostic.to_string()),
            }
        }
        // A workflow that overlooked the exit status would take a short matrix for the whole.
        if self.format == Some(Format::GithubMatrix) && !selection.is_complete() {
            return Ok(exit(selection));
        }
        match self.write(console, map, kind, selection, text) {
            // A reader that stops listening does not make the selection complete.
            Err(error) if error.kind != ErrorKind::OutputClosed => Err(error),
            _ => Ok(exit(selection)),
        }
    }

    fn write<Item: Serialize>(
        &self,
        console: &Console,
        map: &Map,
        kind: &str,
        selection: &Selection<Item>,
        text: impl Fn(&[Item]) -> String,
    ) -> Result<()> {
        let mut output = self.output.open()?;
        let freshness = Some(map.freshness).filter(|freshness| *freshness == Freshness::Unverified);
        let items: Vec<Marked<&Item>> = selection.items.iter().map(|item| Marked { item, freshness }).collect();
        match self.format.unwrap_or(if self.output.is_for_people() { Format::Text } else { Format::Json }) {
            Format::Text => {
                output.text(&text(&selection.items))?;
                let comment = if selection.share.is_some() { "# " } else { "" };
                if !selection.is_complete() {
                    output.text(&[comment, checks::text::INCOMPLETE].concat())?;
                    // A script that is piped to a shell must not pass either.
                    output.text(if selection.share.is_some() { "false\n" } else { "" })?;
                }
                if freshness.is_some() {
                    output.text(&format!("{comment}unverified: the map was not compared with the tree\n"))?;
                }
            }
            Format::Json => {
                items.iter().try_for_each(|item| output.record(kind, item))?;
                selection.diagnostics.iter().try_for_each(|diagnostic| output.record("diagnostic", diagnostic))?;
            }
            Format::GithubMatrix => {
                let mut jobs: Vec<Value> = items.iter().map(|item| json!(item)).collect();
                if self.shards.is_some() {
                    let job =
                        |checks: &[Value]| json!({"id": format!("shard-{}", checks[0]["shard"]), "checks": checks});
                    jobs = jobs.chunk_by(|one, next| one["shard"] == next["shard"]).map(job).collect();
                }
                if jobs.len() > MOST_JOBS {
                    console.warn(&format!("GitHub Actions takes at most {MOST_JOBS} jobs; give --shards"));
                }
                output.text(&format!("{}\n", json!({"include": jobs})))?;
            }
        }
        output.finish()
    }
}

fn exit<Item>(selection: &Selection<Item>) -> Exit {
    if selection.is_complete() {
        Exit::Done
    } else if selection.has_bad_input() {
        Exit::BadInput
    } else {
        Exit::Failed
    }
}

fn capability(name: &str) -> Result<Id, &'static str> {
    Id::is_valid(name).then(|| name.into()).ok_or("expected a name of letters, digits, '.', '_' and '-', not a value")
}
