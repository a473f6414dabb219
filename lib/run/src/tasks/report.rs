//! The records that the commands on runs of tasks print. Start at [`Report`].

use std::{collections::BTreeMap, io::Write, path::PathBuf};

use forge_cli::Output;
use forge_records::{Error, Result};
use forge_roles::{Finding, Mode, ModelName, TaskStatus, Verdict, VerifyResult};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    integrate::{Integration, IntegrationStatus},
    run::{Landing, Run},
    text,
    verify::{self, Verification},
};
use crate::{attempt::CheckResult, progress::Progress};

/// One line of output.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum RunRecord {
    Result(Box<TaskResult>),
    Verification(Verification),
    Integration(Integration),
    Run(Summary),
    Undo(super::Undone),
    Task(Box<super::preview::Planned>),
    Preview(super::preview::Preview),
    Detail(Box<super::view::Detail>),
    Report(super::view::Page),
    Split(super::regroup::Regrouped),
    Combine(super::regroup::Regrouped),
    Clean(super::clean::Cleaned),
    Models(crate::init::Written),
    Lesson(crate::memory::Entry),
    Pruned(crate::memory::Entry),
    Trial(crate::bench::Standing),
    Checkout(crate::bench::Copied),
    Harness(forge_harness::Health),
}

/// Where one task stands.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskResult {
    pub id: String,
    pub status: TaskStatus,
    /// The number of its latest attempt, or 0.
    pub attempt: u32,
    /// Null until the task has a worktree, and in a solo run.
    pub branch: Option<String>,
    /// The commit that holds the diff.
    pub commit: Option<String>,
    pub findings: Vec<Finding>,
    /// The changed files that the task did not declare.
    pub drift: Vec<String>,
    pub changed: Vec<String>,
    pub checks: Vec<CheckResult>,
    /// Null unless a review stands.
    pub verdict: Option<Verdict>,
    /// Null unless the work was let through.
    pub passed_by: Option<PassedBy>,
    /// The findings of work that was let through in spite of its review.
    pub known_issues: Vec<Finding>,
    /// The files that keep it from merging.
    pub conflicts: Vec<String>,
    pub worker: ModelName,
    pub reviewer: ModelName,
    /// Where the work lies. Null once it is merged.
    pub worktree: Option<PathBuf>,
    /// The file of the diff.
    pub diff: Option<PathBuf>,
    /// What happened, where no verdict says it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The kind of an `INFRA` stop: `auth`, `quota`, `rate-limit`, `network`, `empty-reply` or `setup`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// The seconds that the provider asked to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PassedBy {
    Review,
    Threshold,
    Accept,
}

/// A run as a whole.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: String,
    pub mode: Mode,
    pub run_dir: PathBuf,
    pub root: PathBuf,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// Whether another command is working on it now.
    pub active: bool,
    /// The integration branch. Null in a solo run, like `commit`.
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// How many tasks have each status.
    pub counts: BTreeMap<TaskStatus, usize>,
    /// Of `commit`. Null until that has been verified.
    pub verification: Option<VerifyResult>,
    /// What `integrate` last came to. Null if it has not run since the last task merged.
    pub integration: Option<IntegrationStatus>,
    /// The command that usually follows.
    pub next: Option<String>,
}

/// Prints each record at once, since the next may be an hour away.
pub struct Report<'a> {
    pub output: &'a mut Output,
    pub progress: &'a Progress<'a>,
    pub is_text: bool,
}

impl Report<'_> {
    pub(super) fn result(&mut self, run: &Run, index: usize, status: TaskStatus) -> Result<()> {
        self.print("result", &TaskResult::of(run, index, status), text::result)
    }

    pub(super) fn verification(&mut self, verification: &Verification) -> Result<()> {
        self.print("verification", verification, text::verification)
    }

    pub(super) fn integration(&mut self, integration: &Integration) -> Result<()> {
        self.print("integration", integration, text::integration)
    }

    pub(super) fn run(&mut self, run: &Run, active: bool) -> Result<()> {
        self.summary(&Summary::of(run, active)?)
    }

    pub(crate) fn summary(&mut self, summary: &Summary) -> Result<()> {
        self.print("run", summary, text::summary)
    }

    pub fn print<T: Serialize>(&mut self, kind: &str, record: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        self.progress.above(|| {
            if self.is_text { self.output.text(&text(record)) } else { self.output.record(kind, record) }?;
            self.output.flush().map_err(Error::output)
        })
    }
}

/// The statuses as an onlooker sees them. If no command is `active`, an attempt with no ending was cut off.
pub(super) fn statuses(run: &Run, active: bool) -> Vec<TaskStatus> {
    let seen = |(status, work): (TaskStatus, &Option<_>)| match (status, work) {
        (TaskStatus::Pending, Some(_)) if !active => TaskStatus::Interrupted,
        _ => status,
    };
    run.statuses().into_iter().zip(&run.works).map(seen).collect()
}

impl Summary {
    pub(super) fn of(run: &Run, active: bool) -> Result<Self> {
        let mut counts = BTreeMap::new();
        statuses(run, active).into_iter().for_each(|status| *counts.entry(status).or_default() += 1);
        let verification = verify::saved(run)?.map(|verification| verification.status);
        Ok(Self {
            name: run.state.name.clone(),
            mode: run.settings.mode,
            run_dir: run.directory.clone(),
            root: run.settings.root.clone(),
            created_at: run.state.created_at,
            active,
            branch: (!run.is_solo()).then(|| run.integration_branch()),
            commit: run.integration_tip(),
            counts,
            verification,
            next: run.next(active, verification),
            integration: run.integration_status(),
        })
    }
}

impl TaskResult {
    pub(super) fn of(run: &Run, index: usize, status: TaskStatus) -> Self {
        let (work, models) = (run.works[index].as_ref(), run.models(index));
        let (attempt, checkout) = (work.map(|work| &work.attempt), work.and_then(|work| work.checkout.as_ref()));
        let (diff, ending) = (attempt.and_then(|it| it.diff.as_ref()), attempt.and_then(|it| it.ending.as_ref()));
        let (verdict, stop) = (attempt.and_then(|it| it.verdict()), ending.and_then(|ending| ending.stop.as_ref()));
        let findings = attempt.map(|attempt| attempt.findings().to_vec()).unwrap_or_default();
        let changed = diff.map(|diff| diff.files.clone()).unwrap_or_default();
        let passed_by = match ending.map(|ending| ending.status) {
            _ if run.acceptance(index).is_some() => Some(PassedBy::Accept),
            Some(TaskStatus::Pass) if verdict == Some(Verdict::Pass) => Some(PassedBy::Review),
            Some(TaskStatus::Pass) => Some(PassedBy::Threshold),
            _ => None,
        };
        let reason = match run.acceptance(index) {
            Some(acceptance) => acceptance.reason.clone(),
            None => stop.map(|stop| stop.message.clone()).or_else(|| ending?.reason.clone()),
        };
        Self {
            id: run.id(index).to_owned(),
            status,
            attempt: run.attempt(index),
            branch: (checkout.is_some() && !run.is_solo()).then(|| run.task_branch(index)),
            commit: run.commit(index),
            drift: run.settings.tasks[index].drift(&changed),
            changed,
            checks: attempt.and_then(|attempt| attempt.checks.clone()).unwrap_or_default(),
            verdict,
            passed_by,
            known_issues: if passed_by.is_some_and(|by| by != PassedBy::Review) {
                findings.clone()
            } else {
                Vec::new()
            },
            findings,
            conflicts: match run.landing(index) {
                Some(Landing::Conflict { files, .. }) => files.clone(),
                _ => Vec::new(),
            },
            worker: (&models.worker).into(),
            reviewer: (&models.reviewer).into(),
            worktree: checkout.filter(|_| status != TaskStatus::Merged).map(|checkout| checkout.root.clone()),
            diff: diff.map(|diff| diff.path.clone()),
            reason,
            class: stop.map(|stop| stop.class.clone()),
            retry_after: stop.and_then(|stop| stop.retry_after),
            notes: attempt.map(|attempt| attempt.all_notes()).unwrap_or_default(),
        }
    }
}
