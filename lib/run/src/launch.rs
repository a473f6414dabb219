//! Starts the children of a run, so that none outlives it. Start at [`Launcher`].

use std::{env, fs::File, path::Path, process::Command, time::Duration};

use forge_process::{Ending, Interrupt, Job, Sink};
use forge_records::{Error, Result, secrets::Credentials};

use crate::directory;

/// The variables that point Git at a repository. A hook that starts forge has them set, for the user's own tree.
const GIT_LOCATIONS: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// The most of a command's output that is kept. A longer one loses its middle.
const LARGEST_LOG: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    pub interrupt: &'a Interrupt,
    /// Stays locked until the children are dead, even if forge is killed.
    pub lock: Option<&'a File>,
}

/// How a command of the project ended.
pub struct Logged {
    /// `None` if it could not start, was killed or ran out of time. Its log says which.
    pub exit: Option<i32>,
    pub has_started: bool,
    pub has_timed_out: bool,
    pub duration: Duration,
    pub log: String,
}

impl Launcher<'_> {
    /// Runs a command of the project, and saves what it prints in `log`. Only an interrupt or a full disk is an error.
    pub fn logged(self, command: Command, timeout: Duration, log: &Path, credentials: &Credentials) -> Result<Logged> {
        let program = command.get_program().display().to_string();
        let job = Job::new(command, timeout).stdout(Sink::Keep(LARGEST_LOG)).holding(self.lock);
        let outcome = job.run(self.interrupt);
        let has_started = outcome.is_ok();
        let has_timed_out = outcome.as_ref().is_ok_and(|outcome| outcome.ending == Ending::TimedOut);
        let (exit, duration, text) = match outcome {
            Err(cause) => (None, Duration::ZERO, format!("[cannot start {program}: {cause}]\n")),
            Ok(outcome) => {
                let (exit, remark) = match outcome.ending {
                    Ending::Exited(Some(code)) => (Some(code), String::new()),
                    Ending::Exited(None) => (None, "\n[ended by a signal]\n".to_owned()),
                    Ending::TimedOut => (None, format!("\n[stopped after {} s]\n", timeout.as_secs_f64())),
                    Ending::Interrupted => return Err(interrupted()),
                };
                (exit, outcome.duration, outcome.stdout.text() + &remark)
            }
        };
        let text = credentials.blank(&text).into_owned();
        directory::write(log, text.as_bytes())?;
        Ok(Logged { exit, has_started, has_timed_out, duration, log: text })
    }
}

/// A program that runs in `directory`, and finds the repository there.
pub fn command(program: &str, directory: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(directory);
    GIT_LOCATIONS.iter().for_each(|name| _ = command.env_remove(name));
    command
}

/// A command line that the user wrote. Text from a task or a repository never becomes part of one.
pub fn shell(line: &str, directory: &Path) -> Command {
    let mut command = command("/bin/sh", directory);
    command.args(["-c", "--", line]);
    command
}

/// A path as one word of a shell.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    if !path.is_empty() && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+:=".contains(c)) {
        return path.into_owned();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}

pub fn interrupted() -> Error {
    Error::interrupted("interrupted; repeat the command to go on")
}

/// The command that is running, as it could be typed again with one more `option`.
pub fn this_command_with(option: &str) -> String {
    let mut words: Vec<String> = env::args_os().map(|word| quoted(Path::new(&word))).collect();
    if let Some(program) = env::args_os().next().as_deref().map(Path::new).and_then(Path::file_name) {
        words[0] = quoted(Path::new(program));
    }
    words.insert(words.iter().position(|word| word == "--").unwrap_or(words.len()), option.to_owned());
    Credentials::of_environment().blank(&words.join(" ")).into_owned()
}
