use std::{num::NonZeroUsize, process::ExitCode};

use clap::Parser;
use forge_cli::{Invocation, MapArgs, OutputArgs};
use forge_query::{
    Query, Verb,
    render::{Format, Options},
};
use forge_records::{Error, ErrorKind, Exit, graph::NodeKind};

/// Answers a question from the map of a repository, which it first brings up to date
#[derive(Parser)]
#[command(
    name = "forge-query",
    after_help = "\
Examples:
  forge query
  forge query locate captcha expiry
  forge query symbol CaptchaService.verify --source
  forge query references web/src/dates.ts:3
  forge query impact LoanService.borrow --kind page,endpoint
  forge query trace /loans LoanService --format mermaid
  forge query routes --unmatched --format csv
  forge query changes --since origin/main --check
  forge query --format html --output map.html"
)]
pub struct Args {
    /// The question
    #[arg(value_enum, default_value_t)]
    verb: Verb,

    /// A name, a qualified name, a node id, a path, path:line, or a route such as 'GET /tools/{id}'
    #[arg(value_name = "TARGET")]
    arguments: Vec<String>,

    /// Add the source of declarations and uses, checked against the map's hashes
    #[arg(long)]
    source: bool,

    /// routes: only the calls with no known endpoint and the endpoints with no known call
    #[arg(long)]
    unmatched: bool,

    /// calls, impact, tests: go no further than this distance, which for calls is 1 by default
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    depth: Option<u32>,

    /// locate, impact, routes, infrastructure: list only these kinds of node, such as page,endpoint
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = node_kind)]
    kind: Vec<NodeKind>,

    /// changes: the diff from the merge base with REV to the working tree, untracked files included. With several
    /// repositories, NAME=REV is for one of them, and the others count from a plain REV or from HEAD
    #[arg(long, value_name = "REV")]
    since: Vec<String>,

    /// changes: exit 1 if a request that had a handler has none now
    #[arg(long, requires = "since")]
    check: bool,

    /// How to print the answer
    #[arg(long, value_enum, help_heading = "Output")]
    format: Option<Format>,

    /// Print at most N items, then a cursor; for changes, N of each list
    #[arg(long, value_name = "N", help_heading = "Output")]
    limit: Option<NonZeroUsize>,

    /// Print at most N characters in all, with a cursor if items are left
    #[arg(long, value_name = "N", conflicts_with = "jq", help_heading = "Output")]
    max_chars: Option<usize>,

    /// Go on where a cut answer to the same query ended
    #[arg(long, help_heading = "Output")]
    cursor: Option<String>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    map: MapArgs,
}

fn node_kind(name: &str) -> serde_json::Result<NodeKind> {
    serde_json::from_value(name.into())
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        let Args { verb, arguments, unmatched, depth, kind: kinds, since, .. } = args;
        let query = Query { verb, arguments, unmatched, depth, kinds, since: forge_cli::revisions(&since) };
        let options = Options {
            format: args.format.unwrap_or(if args.output.is_for_people() { Format::Text } else { Format::Json }),
            has_colors: args.output.has_colors(),
            with_source: args.source,
            limit: args.limit.map(NonZeroUsize::get),
            max_chars: args.max_chars,
            cursor: args.cursor,
        };
        query.check()?;
        options.check(verb)?;
        if args.output.has_filter() && options.format != Format::Json {
            return Err(Error::input("--jq filters JSON; leave out --format"));
        }
        let mut output = args.output.open()?;
        let map = args.map.open(console)?;
        let is_broken = forge_query::respond(&map, &query, &options, &mut output)?;
        match output.finish() {
            Err(error) if error.kind != ErrorKind::OutputClosed => Err(error),
            _ if is_broken && args.check => Ok(Exit::Failed),
            finished => finished.map(|()| Exit::Done),
        }
    })
}
