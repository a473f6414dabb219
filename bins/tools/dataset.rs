use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{
    Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use forge_cli::{Console, Invocation, Output, OutputArgs, PlainFormat};
use forge_dataset::{
    Dataset, Filter,
    export::{ExportOptions, Slice},
    import::ImportOptions,
    outcomes::OutcomeOptions,
    text,
};
use forge_records::{Error, Exit, Result, text::printable};
use forge_store::Observer;
use jiff::{SignedDuration, Timestamp};

/// Keeps what forge run did, and derives labels and statistics from it
#[derive(Parser)]
#[command(
    name = "forge-dataset",
    after_help = "\
The store is dataset/ under $FORGE_DATA_HOME, else $XDG_DATA_HOME/forge, else ~/.local/share/forge.
The credentials that a run knew are blanked. If another secret has reached it, forget that run.

Examples:
  forge dataset status
  forge dataset dump --kind attempt --jq '[.task, .status]'
  forge dataset import runs-of-the-build-host.tar.gz
  forge dataset outcomes && forge dataset export --slice review --out decisions
  forge dataset routing --repo . --since 90"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show where the store is, what it holds, and its gaps
    #[command(after_help = "Examples:\n  forge dataset status --jq 'select(.type == \"gap\")'")]
    Status {
        #[command(flatten)]
        printing: Printing,
    },
    /// Print events in the order of time
    #[command(after_help = "Examples:\n  forge dataset dump --task captcha --kind dispatch --jq .tokens")]
    Dump {
        /// Only events of this kind, such as attempt or dispatch
        #[arg(long)]
        kind: Option<String>,
        /// Only events of the run with this name or id
        #[arg(long)]
        run: Option<String>,
        /// Only events of the task with this id
        #[arg(long)]
        task: Option<String>,
        /// Only events from this time on, in seconds since 1970
        #[arg(long, value_name = "UNIX", value_parser = unix_time)]
        since: Option<Timestamp>,
        #[command(flatten)]
        printing: Printing,
    },
    /// Print a stored prompt, diff, answer or log
    #[command(
        after_help = "Examples:\n  forge dataset dump --kind attempt -r --jq '.diff.sha // empty' | xargs -n1 forge dataset blob"
    )]
    Blob {
        /// The `sha` of a reference in an event
        sha: String,
    },
    /// Add the runs in directories or archives, from any host
    #[command(
        after_help = "Examples:\n  forge dataset import --dry-run runs/\n  ssh build tar cz runs | forge dataset import -"
    )]
    Import {
        /// A run directory, a directory that holds some, or a .tar or .tar.gz of either; - is standard input
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// Count, and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Also take runs whose repository lay in a temporary directory
        #[arg(long)]
        include_temp: bool,
        #[command(flatten)]
        printing: Printing,
    },
    /// Remove a run for good; neither its later commands nor an import bring it back
    #[command(after_help = "Examples:\n  forge dataset forget 20270102-3fa91c")]
    Forget {
        /// The run's name or id
        run: String,
        #[command(flatten)]
        printing: Printing,
    },
    /// Write decisions with known answers, and print their manifest
    #[command(after_help = "Examples:\n  forge dataset export --slice routing --slice retry --limit 500 --seed 7")]
    Export {
        /// A kind of decision; may be repeated [default: all]
        #[arg(long = "slice", value_name = "SLICE", value_delimiter = ',')]
        #[arg(value_parser = PossibleValuesParser::new(Slice::NAMES).try_map(|name| name.parse::<Slice>()))]
        slices: Vec<Slice>,
        /// The most cases of each slice
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Decides the order, the sample and the false cases
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u32,
        /// Where the files go [default: exports/forge-decisions beside the store]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        printing: Printing,
    },
    /// Measure how much of each integrated task has lasted
    #[command(after_help = "Examples:\n  forge dataset outcomes --repo . --horizon-days 30")]
    Outcomes {
        /// How long after its integration a task is measured
        #[arg(long, value_name = "DAYS", default_value_t = 14)]
        horizon_days: u16,
        /// Measure only in this repository: its own runs, and those whose commits it has
        #[arg(long, value_name = "DIR")]
        repo: Option<PathBuf>,
        /// Print, and record nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        printing: Printing,
    },
    /// Compare the models of each tier; no setting is changed
    #[command(after_help = "Examples:\n  forge dataset routing --repo . --since 90")]
    Routing {
        /// Only the runs of this repository
        #[arg(long, value_name = "DIR")]
        repo: Option<PathBuf>,
        /// Only the tasks of the last DAYS days
        #[arg(long, value_name = "DAYS")]
        since: Option<u16>,
        #[command(flatten)]
        printing: Printing,
    },
}

#[derive(clap::Args)]
struct Printing {
    /// [default: text on a terminal, jsonl elsewhere]
    #[arg(long)]
    format: Option<PlainFormat>,

    #[command(flatten)]
    output: OutputArgs,
}

impl Printing {
    /// Runs `work` with the output, and with whether that is to be text.
    fn print(&self, work: impl FnOnce(&mut Output, bool) -> Result<()>) -> Result<()> {
        let mut output = self.output.open()?;
        work(&mut output, self.output.wants_text(self.format))?;
        output.finish()
    }
}

pub fn main(invocation: &Invocation) -> ExitCode {
    forge_cli::run(invocation, |args: Args, console| {
        perform(args.command, Dataset::open(&Dataset::locate()?)?, console).map(|()| Exit::Done)
    })
}

fn perform(command: Command, mut dataset: Dataset, console: &Console) -> Result<()> {
    match command {
        Command::Status { printing } => printing.print(|output, is_text| {
            let (status, gaps) = dataset.status()?;
            if is_text {
                return output.text(&text::status(&status, &gaps));
            }
            output.record("status", &status)?;
            gaps.iter().try_for_each(|gap| output.record("gap", gap))
        }),
        Command::Dump { kind, run, task, since, printing } => printing.print(|output, is_text| {
            let print = |line: &str| output.text(&if is_text { text::event(line) } else { format!("{line}\n") });
            dataset.dump(&Filter { kind, run, task, since }, print)
        }),
        Command::Blob { sha } => {
            let (mut bytes, mut stdout) = (dataset.blob(&sha)?, io::stdout());
            if stdout.is_terminal() {
                bytes = printable(&String::from_utf8_lossy(&bytes)).into_owned().into_bytes();
            }
            stdout.write_all(&bytes).and_then(|()| stdout.flush()).map_err(Error::output)
        }
        Command::Import { paths, dry_run, include_temp, printing } => printing.print(|output, is_text| {
            forge_cli::check_stdin(&paths, "an archive")?;
            let counts = dataset.import(&paths, ImportOptions { dry_run, include_temp })?;
            if is_text { output.text(&text::import(&counts)) } else { output.record("import", &counts) }
        }),
        Command::Forget { run, printing } => printing.print(|output, is_text| {
            let forgotten = dataset.forget(&run)?;
            if is_text { output.text(&text::forgotten(&forgotten)) } else { output.record("forgotten", &forgotten) }
        }),
        Command::Export { slices, limit, seed, out, printing } => printing.print(|output, is_text| {
            let directory = out.unwrap_or_else(|| dataset.export_directory());
            let manifest = dataset.export(&directory, &ExportOptions { slices, limit, seed })?;
            if is_text {
                output.text(&text::export(&manifest, &directory))
            } else {
                output.record("manifest", &manifest)
            }
        }),
        Command::Outcomes { horizon_days, repo, dry_run, printing } => {
            let repository = repo.as_deref();
            let options =
                OutcomeOptions { horizon_days: horizon_days.into(), repository, dry_run, now: Timestamp::now() };
            let mut failures = Vec::new();
            printing.print(|output, is_text| {
                let outcomes = dataset.outcomes(&options)?;
                for root in &outcomes.absent {
                    console
                        .warn(&format!("{root} is no repository here; to measure its tasks, name a clone with --repo"));
                }
                failures = outcomes.failures;
                if is_text {
                    return output.text(&text::outcomes(&outcomes.tasks));
                }
                outcomes.tasks.iter().try_for_each(|task| output.record("outcome", task))
            })?;
            if failures.is_empty() { Ok(()) } else { Err(Error::failed(failures.join("\n"))) }
        }
        Command::Routing { repo, since, printing } => printing.print(|output, is_text| {
            let since = since.map(|days| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)));
            let routing = dataset.routing(repo.as_deref(), since)?;
            if is_text {
                return output.text(&text::routing(&routing));
            }
            routing.observational.iter().try_for_each(|row| output.record("observational", row))?;
            routing.randomized.iter().try_for_each(|row| output.record("randomized", row))
        }),
    }
}

fn unix_time(seconds: &str) -> Result<Timestamp, &'static str> {
    let seconds = seconds.parse().ok().and_then(|seconds| SignedDuration::try_from_secs_f64(seconds).ok());
    seconds
        .and_then(|it| Timestamp::from_duration(it).ok())
        .ok_or("expected seconds since 1970, as `date +%s` prints them")
}
