use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use clap::Parser;
use forge_cli::{CacheArgs, Invocation};
use forge_records::{Error, Exit, Result};

/// Serves packets, queries and check selection to an agent, over MCP on standard input and output
#[derive(Parser)]
#[command(
    name = "forge-mcp",
    after_help = "\
Give this as the command of an MCP client.

Examples:
  forge mcp
  forge mcp --root ~/src/shop --root ~/src/billing"
)]
pub struct Args {
    /// A repository to serve; may be repeated [default: the nearest directory upward with a manifest or .git]
    #[arg(long, value_name = "DIR")]
    root: Vec<PathBuf>,

    /// Offer the tool that runs the manifest's runtime observations
    #[arg(long)]
    allow_execute: bool,

    #[command(flatten)]
    cache: CacheArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        if io::stdin().is_terminal() {
            return Err(Error::input(
                "expected an MCP client on standard input; by hand, use forge pack or forge query",
            ));
        }
        let roots = args.root.iter().map(|root| Some(root.as_path())).chain(args.root.is_empty().then_some(None));
        let trees = roots.map(|root| forge_cli::tree(root, None)).collect::<Result<Vec<_>>>()?;
        forge_mcp::serve(&args.cache.store(console), &trees, args.allow_execute).map(|()| Exit::Done)
    })
}
