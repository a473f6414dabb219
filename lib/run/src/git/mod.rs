//! Runs the git program so that the user's hooks, signing, identity and taste in diffs have no say. Start at [`Git`].
//!
//! The rest of the user's configuration holds, because line endings and filters such as LFS decide what a file's
//! content is.

mod clones;
mod edits;
mod repository;
mod trees;

use std::{
    ffi::OsStr,
    fs::File,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use forge_process::{Ending, Job, Sink};
use forge_records::{Error, Result};

pub use self::{
    clones::{git_directory_of, object_format, remove_clone},
    edits::Edit,
    repository::{Merge, Repository},
    trees::{Author, Change, Head},
};
use crate::launch::{self, Launcher};

/// A filter may have to fetch large files.
const TIMEOUT: Duration = Duration::from_secs(3600);

const SETTINGS: [&str; 16] = [
    "checkout.workers=0",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustCtime=true",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "diff.suppressBlankEmpty=false",
    "i18n.commitEncoding=UTF-8",
    "submodule.recurse=false",
    "branch.autoSetupMerge=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// That of the author and committer of forge's own commits.
pub const EMAIL: &str = "forge@localhost";

const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "forge"),
    ("GIT_AUTHOR_EMAIL", EMAIL),
    ("GIT_COMMITTER_NAME", "forge"),
    ("GIT_COMMITTER_EMAIL", EMAIL),
];

const ENVIRONMENT: [(&str, &str); 3] = [
    // Otherwise even a command that only reads may write the user's index.
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Git, in one directory.
#[derive(Clone)]
pub struct Git<'a> {
    launcher: Launcher<'a>,
    directory: PathBuf,
    environment: Vec<(&'static str, PathBuf)>,
}

/// A command that has not run yet.
#[must_use]
pub struct GitCommand<'a> {
    launcher: Launcher<'a>,
    command: Command,
    verb: String,
    input: Option<Vec<u8>>,
    output: Sink,
}

impl<'a> Git<'a> {
    pub fn at(launcher: Launcher<'a>, directory: &Path) -> Self {
        Self { launcher, directory: directory.to_owned(), environment: Vec::new() }
    }

    /// Names the repository, so that it is still the right one after a worker has removed or replaced `.git`.
    pub fn in_repository(self, git_directory: &Path) -> Self {
        let work_tree = self.directory.clone();
        self.with("GIT_DIR", git_directory).with("GIT_WORK_TREE", &work_tree)
    }

    /// Uses this index in place of the checkout's own.
    pub fn with_index(self, index: &Path) -> Self {
        self.with("GIT_INDEX_FILE", index)
    }

    /// Ignores all of the user's configuration, for a repository that is forge's alone.
    pub fn without_configuration(self) -> Self {
        let nothing = Path::new("/dev/null");
        self.with("GIT_CONFIG_GLOBAL", nothing).with("GIT_CONFIG_SYSTEM", nothing)
    }

    fn with(mut self, name: &'static str, value: &Path) -> Self {
        self.environment.push((name, value.to_owned()));
        self
    }

    /// Any argument that is not a constant must be an object id, a full ref, or follow `--`.
    pub fn command(&self, arguments: &[&str]) -> GitCommand<'a> {
        let mut command = launch::command("git", &self.directory);
        command.env_remove("GIT_DIFF_OPTS").envs(IDENTITY).envs(ENVIRONMENT).envs(self.environment.iter().cloned());
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        let verb = arguments.iter().find(|word| !word.starts_with('-') && !word.contains('='));
        let verb = format!("git {} in {}", verb.unwrap_or(&""), self.directory.display());
        GitCommand { launcher: self.launcher, command, verb, input: None, output: Sink::Keep(usize::MAX) }
    }
}

impl GitCommand<'_> {
    pub fn argument(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self }
    }

    pub fn output(self, file: File) -> Self {
        Self { output: Sink::File(file), ..self }
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Leaves the author and the committer to the user's own environment and configuration.
    pub fn by_user(mut self) -> Self {
        for (name, _) in IDENTITY {
            match std::env::var_os(name) {
                Some(value) => self.command.env(name, value),
                None => self.command.env_remove(name),
            };
        }
        self
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.finish(&[0]).map(|(_, bytes)| bytes)
    }

    /// The output, less its final line feed.
    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| text_of(&bytes))
    }

    /// For a command that says no with status 1: whether it said yes, and its output.
    pub fn answer(self) -> Result<(bool, Vec<u8>)> {
        self.finish(&[0, 1]).map(|(code, bytes)| (code == 0, bytes))
    }

    /// For a command that says with status 1 that what it should print does not exist.
    pub fn optional_text(self) -> Result<Option<String>> {
        self.answer().map(|(exists, bytes)| exists.then(|| text_of(&bytes)))
    }

    fn finish(self, expected: &[i32]) -> Result<(i32, Vec<u8>)> {
        let Self { launcher, command, verb, input, output } = self;
        let mut job = Job::new(command, TIMEOUT).stdout(output).stderr(Sink::Keep(4096)).holding(launcher.lock);
        if let Some(input) = input {
            job = job.input(input);
        }
        let outcome =
            job.run(launcher.interrupt).map_err(|cause| Error::failed(format!("cannot run {verb}: {cause}")))?;
        match outcome.ending {
            Ending::Exited(Some(code)) if expected.contains(&code) => {
                Ok((code, outcome.stdout.whole().expect("the output has no limit")))
            }
            Ending::Interrupted => Err(launch::interrupted()),
            Ending::TimedOut => Err(Error::failed(format!("{verb} did not end within an hour"))),
            Ending::Exited(_) => Err(Error::failed(format!("{verb} failed: {}", outcome.stderr.text().trim()))),
        }
    }
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

/// The fields of output that was asked for with `-z`.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}
