//! This one is the whole tool and no launcher, since workflows install and cache it without the rest of forge.

#[path = "../tools/select_checks.rs"]
mod select_checks;

use std::{env, process::ExitCode};

use forge_cli::Invocation;

fn main() -> ExitCode {
    let name = env!("CARGO_BIN_NAME").to_owned();
    select_checks::main(&Invocation { name, arguments: env::args_os().skip(1).collect() })
}
