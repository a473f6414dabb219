use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use forge_cli::{Invocation, OutputArgs, STDIN};
use forge_records::{Exit, scan::Scan, stream::Stream};
use forge_store::Observer;

/// Reads a scan stream and writes a facts stream: what each file says, taken alone
#[derive(Parser)]
#[command(
    name = "forge-parse",
    after_help = "\
Examples:
  forge scan | forge parse | forge link > map.jsonl
  forge scan | grep -v '\"path\":\"legacy/' | forge parse
  forge parse --root /mnt/copy < scan.jsonl"
)]
pub struct Args {
    /// Read the files from this copy of the tree; each must still have its hash
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,

    /// Exit 1 if a file has errors
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        let mut output = args.output.open()?.as_gate(args.strict);
        let scan = Scan::read(&mut forge_cli::stdin_stream(Stream::Scan)?, STDIN)?;
        let root = forge_scan::find_root(Some(args.root.as_deref().unwrap_or(scan.header.origin.root.as_ref())))?;
        console.parsing(scan.files.len());
        let diagnostics = forge_stacks::stream::write(&scan, &root, &mut output, &|| console.parsed())?;
        if args.strict {
            forge_cli::require_no_errors(&diagnostics)?;
        }
        for diagnostic in diagnostics.iter().filter(|diagnostic| forge_stacks::misleads_the_map(diagnostic)) {
            console.warn(&diagnostic.to_string());
        }
        output.finish().map(|()| Exit::Done)
    })
}
