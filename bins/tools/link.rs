use std::{
    mem::ManuallyDrop,
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Parser;
use forge_cli::{CacheArgs, Console, Invocation, OutputArgs, STDIN};
use forge_parse::Parsed;
use forge_records::{Error, Exit, Result, graph::Graph, stream::Stream};

/// Reads the facts streams of all shards and writes a graph stream: the map
#[derive(Parser)]
#[command(
    name = "forge-link",
    after_help = "\
Examples:
  forge scan | forge parse | forge link > map.jsonl
  cat facts-*.jsonl | forge link --write --output map.jsonl
  forge link --current > map.jsonl"
)]
pub struct Args {
    /// Also save the map in the cache, for readers of its root
    #[arg(long)]
    write: bool,

    /// Read no stream, and write the map that a reader would answer from, which the cache makes quick
    #[arg(long, conflicts_with = "write")]
    current: bool,

    /// The copy of the tree that the map is for [default: the root that was scanned]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    /// Exit 1 if a file has errors
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    cache: CacheArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        let mut output = args.output.open()?.as_gate(args.strict);
        let graph = if args.current {
            args.cache.store(console).current(&forge_cli::tree(args.root.as_deref(), None)?)?.graph
        } else {
            link_stream(&args, console)?
        };
        graph.write(&mut output)?;
        if args.strict {
            forge_cli::require_no_errors(graph.diagnostics())?;
        }
        output.finish().map(|()| Exit::Done)
    })
}

fn link_stream(args: &Args, console: &Console) -> Result<Graph> {
    let (mut scan, facts) = forge_stacks::stream::read(&mut forge_cli::stdin_stream(Stream::Facts)?, STDIN)?;
    if let Some(root) = &args.root {
        scan.header.origin.root = forge_scan::find_root(Some(root))?.to_string_lossy().into_owned();
    }
    let origin = &scan.header.origin;
    let link = || {
        if !args.write {
            // The process ends soon, and freeing the facts one by one would only delay that.
            return Ok(forge_stacks::link(&ManuallyDrop::new(Parsed::new(&scan, facts))));
        }
        let root = Path::new(&origin.root);
        let manifest = origin.manifest_path.as_ref().map(|path| root.join(path));
        args.cache.store(console).link_and_save(&forge_cli::tree(Some(root), manifest.as_deref())?, &scan, facts)
    };
    // The linker trusts the indexes inside facts, and whoever edits a stream can also mend its digest.
    panic::catch_unwind(AssertUnwindSafe(link)).map_err(|_| {
        Error::input("the linker failed on these facts; give them to it exactly as `forge parse` wrote them")
    })?
}
