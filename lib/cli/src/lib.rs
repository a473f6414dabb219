//! The arguments, output and exit codes that the tools share. Start at [`run`].

mod console;
mod generated;
mod map_args;
mod output;
mod resources;

use std::{
    ffi::{OsStr, OsString},
    io::{self, BufRead, BufReader, IsTerminal},
    iter,
    path::Path,
    process::ExitCode,
};

use clap::{Arg, Command, Parser, builder::EnumValueParser};
use forge_records::{
    Error, ErrorKind, Exit, Result,
    graph::{Diagnostic, Severity},
    stream::Stream,
};

use crate::generated::Generated;

pub use crate::{
    console::Console,
    map_args::{CacheArgs, MapArgs, revisions, tree},
    output::{Output, OutputArgs, PlainFormat},
};

/// Parsing allocates many small objects on every core, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How a tool was called.
pub struct Invocation {
    /// As usage messages give it: `forge-pack`, or `forge pack`.
    pub name: String,
    /// What followed that name.
    pub arguments: Vec<OsString>,
}

impl Invocation {
    fn words(&self) -> impl Iterator<Item = &OsStr> {
        iter::once(self.name.as_ref()).chain(self.arguments.iter().map(OsString::as_os_str))
    }
}

/// The whole of a tool's `main`: parses the arguments, runs `work`, and turns its result into a message and a status.
pub fn run<Args: Parser>(invocation: &Invocation, work: impl FnOnce(Args, &Console) -> Result<Exit>) -> ExitCode {
    run_serial(invocation, |args, console| resources::start_workers().and_then(|()| work(args, console)))
}

/// Like [`run`], for a tool that maps nothing and so need not start a thread for each core.
pub fn run_serial<Args: Parser>(
    invocation: &Invocation,
    work: impl FnOnce(Args, &Console) -> Result<Exit>,
) -> ExitCode {
    forge_system::unix::catch_file_limit();
    let command = with_shared_options(Args::command());
    let console = Console::new(command.get_name());
    // Read apart from the tool's own arguments, since none of those is required with it.
    let alone = Command::new("").arg(generate_option()).try_get_matches_from(invocation.words()).ok();
    let result = match alone.and_then(|mut matches| matches.remove_one::<Generated>("generate")) {
        Some(what) => what.print(command),
        None => {
            let matches = command.get_matches_from(invocation.words());
            work(Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()), &console)
        }
    };
    let exit = result.unwrap_or_else(|error| {
        if error.kind != ErrorKind::OutputClosed {
            console.say(&error.message);
        }
        error.kind.into()
    });
    ExitCode::from(exit as u8)
}

/// Adds `--version` and `--generate`, which every tool has.
pub fn with_shared_options(command: Command) -> Command {
    command.version(env!("CARGO_PKG_VERSION")).max_term_width(100).arg(generate_option())
}

fn generate_option() -> Arg {
    Arg::new("generate")
        .long("generate")
        .value_name("WHAT")
        .exclusive(true)
        .value_parser(EnumValueParser::<Generated>::new())
        .help("Print the manual page, or completions for a shell")
}

/// The name of standard input in messages.
pub const STDIN: &str = "standard input";

/// Standard input, from which a `stream` is expected. On a terminal that is an error, since nobody types one.
pub fn stdin_stream(stream: Stream) -> Result<impl BufRead> {
    if io::stdin().is_terminal() {
        let producer = stream.producer();
        return Err(Error::input(format!(
            "expected a {stream} stream on {STDIN}; pipe `{producer}` into this command"
        )));
    }
    Ok(BufReader::with_capacity(1 << 16, io::stdin().lock()))
}

/// Refuses more than one `-` among the `inputs`, and one that would wait on a terminal for what is `expected`.
pub fn check_stdin(inputs: impl IntoIterator<Item = impl AsRef<Path>>, expected: &str) -> Result<()> {
    match inputs.into_iter().filter(|input| input.as_ref() == Path::new("-")).count() {
        2.. => Err(Error::input(format!("only one input can come from {STDIN}; put the other in a file"))),
        1 if io::stdin().is_terminal() => {
            Err(Error::input(format!("expected {expected} on {STDIN}, which is a terminal; use a pipe or a file")))
        }
        _ => Ok(()),
    }
}

/// What `--strict` asks for: fails with every diagnostic that is an error.
pub fn require_no_errors(diagnostics: &[Diagnostic]) -> Result<()> {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let errors: Vec<String> = errors.map(Diagnostic::to_string).collect();
    if errors.is_empty() { Ok(()) } else { Err(Error::failed(errors.join("\n"))) }
}
