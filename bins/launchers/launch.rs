//! The whole of every `forge-NAME` that Cargo builds. It becomes the `forge` beside it, which then acts by that name.

use std::{
    env,
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

const NAME: &str = env!("CARGO_BIN_NAME");

/// What a shell reports for a program that it cannot find.
const NOT_FOUND: u8 = 127;

pub fn main() -> ExitCode {
    let cause = match env::current_exe() {
        Ok(launcher) => Command::new(launcher.with_file_name("forge")).arg0(NAME).args(env::args_os().skip(1)).exec(),
        Err(cause) => cause,
    };
    _ = writeln!(io::stderr(), "{NAME}: cannot start `forge`, which must be in the same directory: {cause}");
    ExitCode::from(NOT_FOUND)
}
