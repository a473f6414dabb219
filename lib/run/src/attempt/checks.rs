//! Runs checks, and tells one that a change broke from one that was failing before. Start at [`Prover::judge`].

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use forge_records::{
    Result,
    values::{Id, Word},
};
use forge_roles::CheckStatus;
use forge_select::checks::Suggestion;
use forge_store::Observer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    git::{Git, remove_clone},
    launch,
    session::{Halt, Session},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckResult {
    pub id: Id,
    pub argv: Vec<Word>,
    pub cwd: String,
    /// `unknown` if the command could not start.
    pub status: CheckStatus,
    /// How a check that did not pass did before the change, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_start: Option<CheckStatus>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<PathBuf>,
}

/// Runs checks on commits, each in a clean checkout, so that no file outside a commit can help it pass.
pub struct Prover<'a> {
    pub session: &'a Session<'a>,
    /// Names the work in progress lines.
    pub label: &'a str,
    /// The repository that holds the commits.
    pub source: Git<'a>,
    /// Where the checkout is made.
    pub place: &'a Path,
    /// The directory of the logs.
    pub logs: &'a Path,
}

impl CheckResult {
    pub fn not_run(check: &Suggestion) -> Self {
        let Suggestion { id, argv, cwd, .. } = check.clone();
        Self { id, argv, cwd, status: CheckStatus::NotRun, at_start: None, log: None }
    }

    /// Its status, in words that can follow its name.
    pub fn outcome(&self) -> &'static str {
        match self.status {
            CheckStatus::Passed => "passed",
            CheckStatus::Failed => "failed",
            CheckStatus::NotRun => "was not run",
            CheckStatus::Unknown => "could not start",
        }
    }

    /// Whether it was tried, and did not pass.
    pub fn is_red(&self) -> bool {
        is_red(self.status)
    }

    pub fn was_already_red(&self) -> bool {
        self.is_red() && self.at_start.is_some_and(is_red)
    }

    /// Whether it is red, and nothing shows that the change is not the cause.
    pub fn is_broken(&self) -> bool {
        self.is_red() && !self.was_already_red()
    }

    /// Gives each red check its status at the start.
    pub(super) fn compare(results: &mut [Self], at_start: &BTreeMap<Id, CheckStatus>) {
        for result in results.iter_mut().filter(|result| result.is_red()) {
            result.at_start = at_start.get(&result.id).copied();
        }
    }
}

fn is_red(status: CheckStatus) -> bool {
    matches!(status, CheckStatus::Failed | CheckStatus::Unknown)
}

impl Prover<'_> {
    /// Runs the checks on `commit`. If one is red they are run on `start` too, unless `at_start` has the answer.
    /// Without `at_start`, nobody asks who is to blame.
    pub fn judge(
        &self,
        checks: &[Suggestion],
        [start, commit]: [&str; 2],
        at_start: Option<&mut BTreeMap<Id, CheckStatus>>,
    ) -> Result<Vec<CheckResult>, Halt> {
        let mut results = match self.on_commit(checks, commit, "check") {
            Err(Halt::Infrastructure(_)) => {
                // If the start can be set up, it is the change that cannot.
                self.on_commit(&[], start, "start")?;
                let log = Some(self.logs.join("check-setup.log"));
                let failed = |check| CheckResult {
                    status: CheckStatus::Failed,
                    log: log.clone(),
                    ..CheckResult::not_run(check)
                };
                return Ok(checks.iter().map(failed).collect());
            }
            results => results?,
        };
        if let Some(at_start) = at_start {
            if results.iter().any(|result| result.is_red() && !at_start.contains_key(&result.id)) {
                // All of them, since one may build what the next needs. Each is whole, since the start may lack a test.
                let whole: Vec<Suggestion> = checks.iter().map(Suggestion::as_whole).collect();
                for result in self.on_commit(&whole, start, "start")? {
                    at_start.entry(result.id).or_insert(result.status);
                }
            }
            CheckResult::compare(&mut results, at_start);
        }
        Ok(results)
    }

    /// Runs the checks in a directory as it stands. Their logs are called `NAME-1.log` and so on.
    pub(super) fn in_directory(&self, checks: &[Suggestion], root: &Path, name: &str) -> Result<Vec<CheckResult>> {
        let mut results = Vec::new();
        for (number, check) in (1..).zip(checks) {
            let mut result = CheckResult::not_run(check);
            if let Some((program, arguments)) = check.argv.split_first() {
                let when = if name == "start" { " on the start" } else { "" };
                self.session.progress().stage(self.label, &format!("running the check {}{when}", check.id));
                let mut command = launch::command(program, &root.join(&check.cwd));
                command.args(arguments.iter().map(|argument| &argument.0));
                let log = result.log.insert(self.logs.join(format!("{name}-{number}.log")));
                let logged = self.session.run_logged(command, log)?;
                result.status = match logged.exit {
                    Some(0) => CheckStatus::Passed,
                    _ if logged.has_started => CheckStatus::Failed,
                    _ => CheckStatus::Unknown,
                };
            }
            results.push(result);
        }
        Ok(results)
    }

    fn on_commit(&self, checks: &[Suggestion], commit: &str, name: &str) -> Result<Vec<CheckResult>, Halt> {
        self.with_checkout(commit, || {
            self.session.set_up(self.label, self.place, &self.logs.join(format!("{name}-setup.log")))?;
            Ok(self.in_directory(checks, self.place, name)?)
        })
    }

    /// Runs `action` while [`Self::place`] holds a clean checkout of `commit`.
    pub fn with_checkout<T>(&self, commit: &str, action: impl FnOnce() -> Result<T, Halt>) -> Result<T, Halt> {
        self.session.progress().stage(self.label, "preparing a clean checkout");
        let result = self.source.clone_to(self.place, None, commit).map_err(Halt::from).and_then(|()| action());
        // A container may have made files that cannot be removed, which is no reason to lose the result.
        if let Err(error) = remove_clone(self.place) {
            self.session.progress().warn(&error.message);
        }
        result
    }
}
