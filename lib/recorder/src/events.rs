//! What a runner records: one type for each kind of event. Start at [`Event`].
//!
//! An *execution* is one go at a task, from its [`Start`] to its [`Attempt`]. Several may share an attempt's number:
//! the one after an interrupt or an infrastructure stop, and a repeated review. Commits are full hexadecimal ids, and
//! what was not measured is `None`.
//!
//! Stores outlive releases, so a field is never renamed or removed, and a new one must be optional.

use std::collections::BTreeMap;

use forge_roles::{
    Arm, CheckStatus, Choice, Finding, Lesson, ModelName, Role, TaskStatus, Tier, Trigger, Verdict, VerifyResult,
};
use forge_wording::words;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Blob;

/// Defines [`Event`], with a conversion from each of its kinds.
macro_rules! kinds {
    ($($(#[$meta:meta])* $kind:ident),* $(,)?) => {
        /// Anything that can be recorded. Each kind converts into it.
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, strum::VariantNames)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum Event { $($(#[$meta])* $kind(Box<$kind>)),* }

        $(impl From<$kind> for Event {
            fn from(event: $kind) -> Self {
                Self::$kind(Box::new(event))
            }
        })*
    };
}

kinds! {
    Start, Dispatch, Attempt, Verification, VerifyRun, Plan, RunEnd, Invocation,
    #[serde(rename = "event")]
    #[strum(serialize = "event")]
    Action,
    Observation, Outcome, Advice, Taught, Pruned,
}

impl Event {
    /// What tells this event from others of its kind about the same run, task and execution.
    pub fn identity(&self) -> Value {
        match self {
            Self::Start(_) => json!(["start"]),
            Self::Attempt(_) => json!(["attempt"]),
            Self::Observation(_) => json!(["observation"]),
            Self::Dispatch(call) => json!(["dispatch", call.role, call.started_at]),
            Self::Verification(check) => json!(["verification", check.commit, check.started_at]),
            Self::VerifyRun(run) => json!(["verify_run", run.commit, run.started_at, run.number]),
            Self::Invocation(command) => json!(["invocation", command.arguments, command.started_at]),
            Self::Outcome(outcome) => outcome.identity(),
            Self::Plan(_) | Self::RunEnd(_) | Self::Action(_) | Self::Advice(_) | Self::Taught(_) | Self::Pruned(_) => {
                json!(self)
            }
        }
    }
}

/// An execution began. It holds all that was known of the task beforehand.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    /// The attempt's number, from 1.
    pub attempt: u32,
    pub trigger: Trigger,
    /// Null if the task has none.
    pub tier: Option<Tier>,
    /// The task's own words, without the runner's instructions, a packet or findings.
    pub prompt: Blob,
    /// The files and directories that the task says it will edit.
    pub declared: Vec<String>,
    /// The tasks that it depends on.
    pub deps: Vec<String>,
    /// As asked for, before a harness resolves an alias.
    pub worker: ModelName,
    pub reviewer: Option<ModelName>,
    /// The commit from which the diff runs.
    pub base: Option<String>,
    /// The paths in that commit, each ended by a NUL. The recorder makes it on request.
    pub tree: Option<Blob>,
}

/// One call of a harness ended. Each try after an infrastructure stop is a call of its own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dispatch {
    pub role: Role,
    /// The model that the harness named as used, or else the one asked for.
    #[serde(flatten)]
    pub model: ModelName,
    /// It identifies the call, so a call that is recorded again keeps it.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// Null if the runner was killed before the call's process ended.
    pub duration_ms: Option<u64>,
    /// Null if the process was killed or never started.
    pub exit: Option<i32>,
    pub timed_out: bool,
    /// The class of the infrastructure stop, if it was one.
    pub infra: Option<String>,
    pub tokens: Tokens,
    /// A reviewer's verdict. Null for a worker, and for a review that is void or did not end.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// The diff that a reviewer was given. Null for a worker.
    pub diff: Option<Blob>,
    /// All that the harness was told.
    pub prompt: Blob,
    /// The last message, and not the transcript.
    pub answer: Option<Blob>,
}

/// The provider's counters. An unknown one is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub input: Option<u64>,
    /// The part of `input` that came from the provider's cache.
    pub cached: Option<u64>,
    pub output: Option<u64>,
}

/// An execution ended, however it did. It carries nothing over from an earlier attempt.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// The attempt's number, from 1.
    pub attempt: u32,
    pub trigger: Trigger,
    /// As it stood before any merge. It is `PASS` with the verdict `FAIL` where a review threshold let the work through.
    pub status: TaskStatus,
    /// Whether it used up an attempt. An infrastructure stop and a repeated review do not.
    pub counted: bool,
    /// Who ran out of time, if the status is `TIMEOUT`.
    pub timed_out: Option<Role>,
    /// Null unless a review of this execution stands.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// The result of each check that was to run.
    pub checks: BTreeMap<String, CheckStatus>,
    pub declared: Vec<String>,
    /// The files of the diff.
    pub changed: Vec<String>,
    /// Null if the execution ended before it took one.
    pub diff: Option<Blob>,
    /// The commit that holds the diff, if one was made.
    pub commit: Option<String>,
    /// What else happened, such as a stray commit or a checkout that could not be mapped.
    pub notes: Vec<String>,
}

/// The combined result of a run was verified, or could not be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    pub commit: String,
    /// Null if there is none.
    pub command: Option<String>,
    pub result: VerifyResult,
    /// Whether it passed only after failing.
    pub flaky: bool,
    pub tries: u32,
    /// It identifies the verification, so one that is recorded again keeps it.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
}

/// One try of the verify command ended.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VerifyRun {
    pub commit: String,
    pub command: String,
    /// Which try it was, from 1.
    pub number: u32,
    /// It identifies the try, so one that is recorded again keeps it.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    pub duration_ms: u64,
    /// Null if the process was killed or never started.
    pub exit: Option<i32>,
    pub log: Blob,
}

/// What a run of tasks set out to do. It is recorded before any of them starts; an equal plan is the same event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The commit from which the run starts.
    pub base: String,
    /// The user's branch, without `refs/heads/`. Null on a detached head.
    pub branch: Option<String>,
    pub tasks: Vec<PlannedTask>,
    /// The share of tasks that enter a draw.
    pub explore: Option<f64>,
    /// One for each task that entered.
    pub draws: Vec<Draw>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlannedTask {
    pub id: String,
    pub tier: Tier,
    pub files: Vec<String>,
    pub deps: Vec<String>,
    /// The model that it is to run with, after any draw.
    pub worker: ModelName,
    pub reviewer: Option<ModelName>,
}

/// A random choice of a task's worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Draw {
    pub task: String,
    pub tier: Tier,
    pub usual: ModelName,
    pub neighbour: ModelName,
    pub choice: Choice,
    /// The chance of this choice for a task that entered the draw: 0.5 in an even one.
    pub propensity: f64,
}

/// A run of tasks had nothing more to do. It may end again after a retry; an equal end is the same event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunEnd {
    pub results: Vec<TaskResult>,
    /// The tip of the run's integration branch.
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskResult {
    pub id: String,
    pub status: TaskStatus,
    /// The number of its last attempt, or 0.
    pub attempt: u32,
    pub commit: Option<String>,
}

/// A command of the runner ended.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    /// The runner's own, and never a harness's.
    pub arguments: Vec<String>,
    pub exit: i32,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    pub duration_ms: u64,
}

/// Something was done with finished work. All but an integration are about a task. An equal action is the same event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// The reviewed `commit` went into the integration branch as `merge`, whose first parent is the earlier tip.
    Merge { commit: String, merge: String },
    /// The reviewed `commit` did not merge.
    Conflict { commit: String, files: Vec<String> },
    /// A person let the work of an attempt through.
    Accept { attempt: u32, commit: Option<String>, reason: Option<String> },
    /// `commit` joins the merged tasks with the user's `branch` (without `refs/heads/`; null on a detached head), which
    /// was moved to it if `applied`.
    Integration { commit: String, branch: Option<String>, applied: bool },
    /// From this attempt on, another model has the role.
    ModelChange { attempt: u32, role: Role, from: ModelName, to: ModelName },
}

/// An advisor was asked about a decision. Equal advice is the same event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// `tier` or `flake`.
    pub question: String,
    /// All that the advisor was given.
    pub asked: Blob,
    /// Null if it failed, or gave none of the choices.
    pub answer: Value,
    /// Whether the user let the answer decide.
    pub applied: bool,
}

/// A model ended its answer with a lesson. An equal lesson is the same event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Taught {
    pub role: Role,
    pub lesson: Lesson,
}

/// A person took a lesson out of the repository's memory by its id.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pruned {
    pub lesson: Lesson,
}

/// The result of a planned run of a benchmark. Like an attempt, it ends its execution.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    pub case_id: String,
    pub repetition: u32,
    pub arm: Arm,
    /// The observation as it was printed.
    pub observation: Value,
}

/// What became of an integrated task's lines. The dataset records this itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub result: OutcomeResult,
    /// The commit that brought the task to the user's branch.
    pub integration: String,
    /// The reviewed commit.
    pub commit: String,
    pub horizon_days: u32,
    /// The commit at which lines were counted.
    pub horizon: Option<String>,
    pub files: Vec<Survival>,
    /// The commits up to the horizon whose message reverts the task, its merge or the integration.
    pub reverts: Vec<String>,
}

impl Outcome {
    pub fn identity(&self) -> Value {
        json!(["outcome", self.integration, self.commit, self.horizon_days, self.horizon])
    }

    /// The added lines and the surviving ones, over all files.
    pub fn lines(&self) -> (u64, u64) {
        let sum = |count: fn(&Survival) -> u64| self.files.iter().map(count).fold(0, u64::saturating_add);
        (sum(|file| file.added), sum(|file| file.surviving))
    }
}

/// The lines that a task added to one text file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Survival {
    pub path: String,
    pub added: u64,
    pub surviving: u64,
}

words! {
    OutcomeResult in "snake_case" {
        Measured,
        /// The task added no line of text.
        NoAdditions,
        /// The horizon has not passed. This is printed and never recorded.
        Pending,
        /// The integration was rewritten off the branch, which says nothing of the work.
        Lost,
    }
}
