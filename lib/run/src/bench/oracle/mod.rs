//! Runs a case's hidden tests on a piece of work, in a checkout that no worker has touched. Start at [`Examiner`].

pub mod go_events;
pub mod junit;
pub mod verdict;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use forge_experiment::observation::OracleOutcome;
use forge_lookup::scope::Scope;
use forge_pack::cases::Oracle;
use forge_records::{
    Error, ErrorKind, Result,
    secrets::Credentials,
    values::{RelativePath, entries},
};
use forge_select::checks::is_test_path;
use walkdir::WalkDir;

use self::{
    junit::Tests,
    verdict::{Finished, Trial},
};
use super::baseline::Source;
use crate::{
    attempt::is_runner_settings,
    directory,
    git::{Change, Git},
    launch::{self, Launcher, Logged},
};

/// A pass counts only if it happens this often in a row.
pub const TRIALS: usize = 2;

/// How the project's commands are run.
#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub launcher: Launcher<'a>,
    pub timeout: Duration,
    pub credentials: &'a Credentials,
    /// The credentials that they may have.
    pub pass_env: &'a [String],
}

/// A checkout of the base, in which one piece of work is examined. It is removed on drop.
pub struct Examiner<'a> {
    commands: Commands<'a>,
    oracle: &'a Oracle,
    root: PathBuf,
    base: String,
    /// What the oracle makes of the base.
    own: Vec<Change>,
    /// The part of the work that counts.
    work: Vec<Change>,
}

/// Whether a file is there to judge the code, so that an edit to it is no part of a fix.
pub fn judges_the_work(path: &str) -> bool {
    is_test_path(path) || is_runner_settings(path) || path.split('/').any(|name| name == "testdata")
}

impl<'a> Examiner<'a> {
    /// Makes the checkout at `root`. `work` is a diff of the base, and may be empty. No command of the project runs.
    pub fn new(commands: Commands<'a>, source: &Source, oracle: &'a Oracle, work: &[u8], root: &Path) -> Result<Self> {
        let (root, base) = (root.to_owned(), String::new());
        let mut examiner = Self { commands, oracle, root, base, own: Vec::new(), work: Vec::new() };
        directory::remove(&examiner.root)?;
        examiner.base = source.copy(&examiner.root, commands.launcher)?.commit;
        let git = examiner.git();
        let patch = oracle.patch.as_deref().unwrap_or_default().as_bytes();
        examiner.own = examiner.changes_of("the oracle's patch", patch, oracle.files.as_ref())?;
        let mut own: Vec<String> = examiner.own.iter().map(Change::path).collect();
        own.extend(oracle.files.iter().flat_map(BTreeMap::keys).map(RelativePath::normalized));
        let editable: Vec<String> = entries(&oracle.editable).iter().map(RelativePath::normalized).collect();
        for change in examiner.changes_of("the diff", work, None)? {
            let path = change.path();
            if !own.contains(&path) && (!judges_the_work(&path) || editable.contains(&path)) {
                examiner.work.push(change);
            }
        }
        let changes = [&examiner.work[..], &examiner.own[..]].concat();
        let tree = git.apply(&examiner.base, &changes, &examiner.root.join(".git"))?;
        git.command(&["read-tree", "--reset", "-u", &tree]).run()?;
        Ok(examiner)
    }

    /// Whether any of the work is left once its edits to tests are set aside.
    pub fn has_work(&self) -> bool {
        !self.work.is_empty()
    }

    /// Runs `setup`, and then the command up to [`TRIALS`] times, until `is_enough` says so of a trial. One that hangs
    /// or cannot start is not repeated. The logs and reports are kept in `logs`.
    pub fn examine(&self, setup: Option<&str>, logs: &Path, is_enough: impl Fn(&Trial) -> bool) -> Result<Vec<Trial>> {
        directory::remove(logs)?;
        if let Some(line) = setup
            && self.run(launch::shell(line, &self.root), &logs.join("setup.log"))?.exit != Some(0)
        {
            return Ok(vec![Err(OracleOutcome::SetupFailed)]);
        }
        let mut trials = Vec::new();
        for number in 1..=TRIALS {
            let trial = self.trial(&logs.join(format!("trial-{number}")))?;
            let is_last =
                matches!(trial, Err(OracleOutcome::TimedOut | OracleOutcome::NotStarted)) || is_enough(&trial);
            trials.push(trial);
            if is_last {
                break;
            }
        }
        Ok(trials)
    }

    fn trial(&self, logs: &Path) -> Result<Trial> {
        // The work may hold a report of its own making, and the trial before this one has left one.
        for report in self.reports()? {
            directory::remove(&self.root.join(report))?;
        }
        let directory = self.root.join(self.oracle.cwd.as_deref().unwrap_or("."));
        let mut command = launch::command(&self.oracle.command[0], &directory);
        command.args(self.oracle.command[1..].iter().map(|argument| &argument.0));
        let logged = self.run(command, &logs.join("command.log"))?;
        // A shell says with 126 and 127 that it could not start a program.
        if !logged.has_started || matches!(logged.exit, Some(126 | 127)) {
            return Ok(Err(OracleOutcome::NotStarted));
        }
        if logged.exit.is_none() {
            return Ok(Err(if logged.has_timed_out { OracleOutcome::TimedOut } else { OracleOutcome::Crashed }));
        }
        let has_succeeded = logged.exit == Some(0);
        if self.oracle.reports.is_none() {
            return Ok(Ok(Finished { has_succeeded, tests: None }));
        }
        let (reports, mut tests) = (self.reports()?, Tests::default());
        if reports.is_empty() {
            return Ok(Err(OracleOutcome::NoReport));
        }
        for report in reports {
            let text = directory::read_text(&self.root.join(&report))?;
            directory::write(&logs.join("reports").join(&report), self.commands.credentials.blank(&text).as_bytes())?;
            let add = if report.ends_with(go_events::SUFFIX) { go_events::add_report } else { Tests::add_report };
            if let Err(reason) = add(&mut tests, &text) {
                directory::write(&logs.join("unreadable.log"), format!("{report}: {reason}\n").as_bytes())?;
                return Ok(Err(OracleOutcome::UnreadableReport));
            }
        }
        Ok(Ok(Finished { has_succeeded, tests: Some(tests) }))
    }

    /// The reports that the oracle's globs name, from the root.
    fn reports(&self) -> Result<Vec<String>> {
        let Some(globs) = &self.oracle.reports else { return Ok(Vec::new()) };
        let (scope, mut reports) = (Scope::new(globs.iter())?, Vec::new());
        let walk = WalkDir::new(&self.root).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|it| it.file_name() != ".git" && it.file_name() != "node_modules").flatten() {
            let path = entry.path().strip_prefix(&self.root).unwrap_or(entry.path()).to_string_lossy();
            let is_report = path.ends_with(".xml") || path.ends_with(go_events::SUFFIX);
            if entry.file_type().is_file() && is_report && scope.contains(&path) {
                reports.push(path.into_owned());
            }
        }
        Ok(reports)
    }

    /// What a patch and some whole files do to the base. They are applied in an index, where no link can be followed.
    fn changes_of(
        &self,
        name: &str,
        patch: &[u8],
        files: Option<&BTreeMap<RelativePath, String>>,
    ) -> Result<Vec<Change>> {
        let git = self.git().with_index(&self.root.join(".git/examined-index"));
        git.command(&["read-tree", &self.base]).run()?;
        if !patch.is_empty() {
            git.command(&["apply", "--cached", "--whitespace=nowarn"]).input(patch).run().map_err(
                |error| match error.kind {
                    ErrorKind::Interrupted => error,
                    _ => Error::input(format!("{name} does not apply to the base\n{error}")),
                },
            )?;
        }
        for (path, text) in files.into_iter().flatten() {
            let blob = git.command(&["hash-object", "-w", "--stdin"]).input(text.as_bytes()).text()?;
            let mode = if text.starts_with("#!") { "100755" } else { "100644" };
            let entry = format!("{mode},{blob},{}", path.normalized());
            git.command(&["update-index", "--add", "--replace", "--cacheinfo", &entry]).run()?;
        }
        git.changes(&self.base, &git.command(&["write-tree"]).text()?)
    }

    fn run(&self, mut command: std::process::Command, log: &Path) -> Result<Logged> {
        let Commands { launcher, timeout, credentials, pass_env } = self.commands;
        credentials.withhold_from(&mut command, pass_env);
        launcher.logged(command, timeout, log, credentials)
    }

    fn git(&self) -> Git<'a> {
        Git::at(self.commands.launcher, &self.root).without_configuration()
    }
}

impl Drop for Examiner<'_> {
    fn drop(&mut self) {
        // A container may have made files that cannot be removed, which is no reason to lose the result.
        _ = directory::remove(&self.root);
    }
}
