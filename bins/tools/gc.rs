use std::{
    path::PathBuf,
    process::ExitCode,
    time::{Duration, SystemTime},
};

use clap::Parser;
use forge_cli::{Invocation, OutputArgs, PlainFormat};
use forge_records::{Error, Exit};
use forge_store::gc::{Collection, DEFAULT_GRACE};

/// Frees the cached maps of roots that are gone, facts that no map uses, and leftovers of crashes
#[derive(Parser)]
#[command(
    name = "forge-gc",
    after_help = "\
Examples:
  forge gc
  forge gc --write --grace-hours 1"
)]
pub struct Args {
    /// Record what is unused, and delete what has been so for the grace period; without this, only preview
    #[arg(long)]
    write: bool,

    /// How long a file must have been seen unused
    #[arg(long, value_name = "1-720", value_parser = clap::value_parser!(u64).range(1..=720))]
    #[arg(default_value_t = DEFAULT_GRACE.as_secs() / 3600)]
    grace_hours: u64,

    /// The cache [default: $FORGE_CACHE_DIR, or forge/ in the user's cache directory]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,

    /// [default: text on a terminal, jsonl elsewhere]
    #[arg(long)]
    format: Option<PlainFormat>,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, _| {
        let mut output = args.output.open()?;
        let cache = forge_store::Cache::locate(args.cache_dir.as_deref());
        let cache = cache.ok_or_else(|| Error::input("there is no cache directory; give --cache-dir"))?;
        let collection = (cache.collect(SystemTime::now(), Duration::from_hours(args.grace_hours), args.write))
            .map_err(|cause| Error::failed(format!("cannot clean {cache}: {cause}")))?;
        if args.output.wants_text(args.format) {
            output.text(&summary(&collection, args.write))?;
        } else {
            collection.unused.iter().try_for_each(|unused| output.record("unused", unused))?;
            output.record("summary", &collection)?;
        }
        output.finish().map(|()| Exit::Done)
    })
}

fn summary(collection: &Collection, is_written: bool) -> String {
    let Collection { live, in_grace, eligible, deleted, unrecognised, .. } = collection;
    let rows = [
        ("live", live),
        ("in grace", in_grace),
        ("eligible", eligible),
        ("deleted", deleted),
        ("not ours", unrecognised),
    ];
    let rows =
        rows.map(|(name, tally)| format!("{name:9}{:7} files {:9.1} MB\n", tally.entries, tally.bytes as f64 / 1e6));
    rows.concat() + if is_written { "" } else { "This was a preview. --write starts the grace period, and deletes.\n" }
}
