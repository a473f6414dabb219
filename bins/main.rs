//! The one program. It runs the tool that its own name stands for, or else the one that its first argument names.

mod overview;
mod tools;

use std::{env, path::PathBuf, process::ExitCode};

use forge_cli::Invocation;

fn main() -> ExitCode {
    let mut words = env::args_os();
    let program = PathBuf::from(words.next().unwrap_or_default());
    let program = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut arguments: Vec<_> = words.collect();

    if let Some(tool) = program.strip_prefix("forge-").and_then(tools::named) {
        return (tool.main)(&Invocation { name: program, arguments });
    }
    if arguments.len() > 1 && arguments[0] == "help" {
        arguments.remove(0);
        arguments.push("--help".into());
    }
    match arguments.first().and_then(|word| tools::named(word.to_str()?)) {
        Some(tool) => {
            (tool.main)(&Invocation { name: format!("forge {}", tool.name), arguments: arguments.split_off(1) })
        }
        None => overview::main(&Invocation { name: "forge".to_owned(), arguments }),
    }
}
