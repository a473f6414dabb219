//! The attempt that all modes share: prepare, work, diff, check, review. Start at [`Work::advance`].
//!
//! Each step is saved as it ends and skipped once it is saved. So one call both starts an attempt and resumes it.

mod belongings;
pub mod bound;
mod call;
mod checkout;
mod checks;
mod guards;
mod guidance;
mod instructions;
mod leftovers;
pub mod prompts;
mod review;
mod steps;
pub mod verdict;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use forge_experiment::observation::{OracleOutcome, OracleResult};
use forge_harness::{Agent, Ending as CallEnding, Isolation};
use forge_pack::Packet;
use forge_records::{Result, digest::Hash, text::printable_line, values::Id};
use forge_roles::{CheckStatus, Finding, Model, Role, TaskStatus, Tier, Trigger, Verdict};
use forge_select::checks::Suggestion;
use serde::{Deserialize, Serialize};

use crate::{
    directory,
    session::{Halt, Session, Stop},
};

pub use self::{
    call::{Called, Slot},
    checkout::{Checkout, Owner},
    checks::{CheckResult, Prover},
    guards::is_runner_settings,
    guidance::{Catalogue, Guide},
    review::{Review, Subject, discard_review_copy},
};

const STATE: &str = "work.json";
/// The directory of the worker's calls, in that of an attempt.
const WORKER: &str = "worker";
const UNDONE: &str = "the work was undone";

/// What is to be done, and where.
pub struct Brief<'a> {
    /// The task's id in the dataset.
    pub id: &'a str,
    /// Names the work in progress lines and messages.
    pub label: &'a str,
    pub prompt: &'a str,
    /// More sections for the prompts of both roles, on the work around this one.
    pub background: &'a str,
    /// The files, directories and globs that it is meant to edit. With none, it may edit anything.
    pub files: &'a [String],
    pub deps: &'a [String],
    pub tier: Option<Tier>,
    pub owner: Owner,
    /// Makes the checkout, in place of any earlier one, and gives its root. Its HEAD is the start.
    pub create: &'a dyn Fn() -> Result<PathBuf>,
    /// The repository that the checkout borrows its objects from, if it is a clone.
    pub lender: Option<&'a Path>,
    /// Where the checks get a clean checkout.
    pub checks_place: &'a Path,
    /// The commit whose instructions the reviewer gets, if that is an earlier one than the start.
    pub origin: Option<&'a str>,
    /// Without this, packets and checks come from the checkout's own map.
    pub trial: Option<Trial<'a>>,
}

/// What a benchmark fixes beforehand. In a trial the reviewer gets no packet, a failed check does not end the
/// attempt, and a call that was cut off is made again in a new checkout, since its edits would help the next.
pub struct Trial<'a> {
    /// What the worker is asked, which may be more than the task that the reviewer sees.
    pub prompt: &'a str,
    /// If there is one it decides in place of the checks and the reviewer.
    pub oracle: Option<Grade<'a>>,
    pub packet: Option<&'a Packet>,
    pub checks: &'a [Suggestion],
    pub worker: Option<&'a Isolation>,
    pub reviewer: Option<&'a Isolation>,
}

/// Gives an oracle's word on a diff, and keeps its evidence in a directory.
pub type Grade<'a> = &'a dyn Fn(&Diff, &Path) -> Result<OracleResult, Halt>;

/// One checkout and the latest attempt in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    /// Holds the state, and a directory for each attempt.
    #[serde(skip)]
    pub directory: PathBuf,
    /// The commit of the user's repository that the checkout is made from.
    pub base: Option<String>,
    /// `None` until it is set up.
    pub checkout: Option<Checkout>,
    /// `None` if the start could not be mapped, and in a trial.
    pub catalogue: Option<Catalogue>,
    /// How each check did at the start, as far as that had to be known.
    #[serde(default)]
    pub at_start: BTreeMap<Id, CheckStatus>,
    /// The merge that the worker was last asked to resolve.
    #[serde(default)]
    pub conflict: Option<Conflict>,
    /// Counts the goes at the work, from 1. One that follows a stop or repeats a review is no new attempt.
    pub execution: u32,
    pub attempt: Attempt,
    /// The attempts before it, the oldest first.
    #[serde(default)]
    pub earlier: Vec<Attempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    /// It has markers in the files.
    pub tree: String,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub number: u32,
    pub trigger: Trigger,
    pub worker: Model,
    /// Only work that an oracle decides can do without.
    pub reviewer: Option<Model>,
    pub feedback: Option<Feedback>,
    /// What the user has told the worker. It holds for later attempts too.
    #[serde(default)]
    pub hint: Option<String>,
    /// The worker's call.
    pub called: Option<Called>,
    pub diff: Option<Diff>,
    /// `None` until all have run.
    pub checks: Option<Vec<CheckResult>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oracle: Option<OracleResult>,
    pub review: Option<Review>,
    pub notes: Vec<String>,
    /// What the worker did beside its diff that fails the attempt.
    #[serde(default)]
    pub faults: Vec<String>,
    pub ending: Option<Ending>,
    /// How many reviews were set aside.
    earlier_reviews: u32,
    /// Whether an earlier execution has used up this attempt.
    is_counted: bool,
    /// Whether the dataset has heard of the ending.
    is_recorded: bool,
}

/// What an attempt learns from the ones before it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Feedback {
    pub reason: String,
    pub findings: Vec<Finding>,
    /// Those that failed.
    pub checks: Vec<CheckResult>,
    /// The tree that a review turned down. It is not reviewed again.
    rejected: Option<String>,
    /// The tree that the last attempt left.
    inherited: Option<String>,
}

/// All the work so far, from the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diff {
    pub tree: String,
    /// `None` if nothing changed, and in the user's own tree.
    pub commit: Option<String>,
    pub files: Vec<String>,
    /// A patch that `git apply` takes.
    pub path: PathBuf,
    pub hash: Hash,
    /// Why it cannot pass, whatever a reviewer would say.
    #[serde(default)]
    pub faults: Vec<String>,
    /// What the reviewer and the user must know of it.
    #[serde(default)]
    pub cautions: Vec<String>,
}

/// How an execution ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub status: TaskStatus,
    /// What happened, where no verdict says it.
    pub reason: Option<String>,
    /// Who crashed or ran out of time.
    pub role: Option<Role>,
    /// Set if the status is `INFRA`.
    pub stop: Option<Stop>,
}

impl Work {
    /// The first attempt at something. Nothing is saved until it is advanced.
    pub fn new(directory: &Path, base: Option<String>, worker: Model, reviewer: Option<Model>) -> Self {
        let attempt = Attempt::new(1, Trigger::Initial, worker, reviewer, None);
        let (directory, at_start) = (directory.to_owned(), BTreeMap::new());
        Self {
            directory,
            base,
            checkout: None,
            catalogue: None,
            at_start,
            conflict: None,
            execution: 1,
            attempt,
            earlier: Vec::new(),
        }
    }

    pub fn load(directory: &Path) -> Result<Option<Self>> {
        let work = directory::load::<Self>(&directory.join(STATE))?;
        Ok(work.map(|work| Self { directory: directory.to_owned(), ..work }))
    }

    pub fn save(&self) -> Result<()> {
        directory::save(&self.directory.join(STATE), self)
    }

    /// Whether [`Self::advance`] has nothing left to do. After a stop or an interrupt it has.
    pub fn is_finished(&self) -> bool {
        self.attempt.is_recorded && self.attempt.ending.as_ref().is_some_and(Ending::is_final)
    }

    /// Carries the attempt to an ending, and records that. It fails only if the state cannot be saved.
    pub fn advance(&mut self, session: &Session, brief: &Brief) -> Result<Ending> {
        steps::advance(self, session, brief)
    }

    /// Whether the finished attempt lacks only a judgement, so that it can go on without a new call of the worker.
    pub fn awaits_judgement(&self) -> bool {
        let Attempt { ending, called, diff, .. } = &self.attempt;
        let has_work = diff.is_some() || self.checkout.as_ref().is_some_and(Checkout::exists);
        !ending.as_ref().is_some_and(|ending| matches!(ending.status, TaskStatus::Pass | TaskStatus::Fail))
            && called.as_ref().is_none_or(|called| has_work && called.reply.ending == CallEnding::Completed)
    }

    /// Sets the finished attempt's ending and review aside, so that it goes on from its last good step.
    pub fn reopen(&mut self) {
        let attempt = &mut self.attempt;
        attempt.earlier_reviews += u32::from(attempt.review.take().is_some());
        attempt.is_counted |= attempt.uses_up_the_attempt();
        (attempt.ending, attempt.is_recorded) = (None, false);
        self.execution += 1;
    }

    /// Follows the finished attempt with another, by the same models. `reason` tells the worker why, if the ending
    /// does not.
    pub fn follow(&mut self, trigger: Trigger, reason: Option<String>) {
        let last = &self.attempt;
        let mut feedback = last.feedback.clone().unwrap_or_default();
        feedback.inherited = self.checkout.as_ref().map(|checkout| checkout.tree.clone());
        if let Some(review) = last.review.as_ref().filter(|review| review.verdict.is_some()) {
            let has_failed = last.ending.as_ref().is_some_and(|ending| ending.status == TaskStatus::Fail);
            feedback.rejected = last.diff.as_ref().filter(|_| has_failed).map(|diff| diff.tree.clone());
            feedback.findings = review.findings.clone();
        }
        if let Some(checks) = &last.checks {
            feedback.checks = checks.iter().filter(|check| check.is_red()).cloned().collect();
        }
        let ended = last.ending.as_ref().and_then(|ending| ending.reason.as_deref());
        feedback.reason =
            reason.unwrap_or_else(|| format!("It did not pass: {}.", ended.unwrap_or("the reviewer turned it down")));
        let next = Attempt::new(last.number + 1, trigger, last.worker.clone(), last.reviewer.clone(), Some(feedback));
        let next = Attempt { hint: last.hint.clone(), ..next };
        self.earlier.push(std::mem::replace(&mut self.attempt, next));
        self.execution += 1;
    }

    /// Follows the attempt with one at a task that now asks for something else, which the same diff may satisfy.
    pub fn follow_new_task(&mut self) {
        self.follow(Trigger::Human, Some("The task has been rewritten since, and the one above holds.".to_owned()));
        if let Some(feedback) = &mut self.attempt.feedback {
            feedback.rejected = None;
        }
    }

    pub fn note_undoing(&mut self) {
        self.attempt.notes.push(UNDONE.to_owned());
    }

    pub fn is_undone(&self) -> bool {
        self.attempt.notes.iter().any(|note| note == UNDONE)
    }

    /// The latest call of the attempt's `worker`, even one that was interrupted.
    pub fn last_call(&self, worker: &Agent) -> Result<Option<Called>> {
        let Some(checkout) = &self.checkout else { return Ok(None) };
        Called::last(&self.attempt_directory().join(WORKER), worker, &checkout.root)
    }

    /// Holds the latest attempt's prompts, streams, diff and logs.
    pub fn attempt_directory(&self) -> PathBuf {
        self.directory_of(&self.attempt)
    }

    pub fn directory_of(&self, attempt: &Attempt) -> PathBuf {
        self.directory.join(format!("attempt-{}", attempt.number))
    }
}

impl Attempt {
    fn new(number: u32, trigger: Trigger, worker: Model, reviewer: Option<Model>, feedback: Option<Feedback>) -> Self {
        Self {
            number,
            trigger,
            worker,
            reviewer,
            feedback,
            hint: None,
            called: None,
            diff: None,
            checks: None,
            oracle: None,
            review: None,
            notes: Vec::new(),
            faults: Vec::new(),
            ending: None,
            earlier_reviews: 0,
            is_counted: false,
            is_recorded: false,
        }
    }

    /// The name of the directory for the calls of a role, in that of the attempt.
    pub fn directory_of(&self, role: Role) -> String {
        match role {
            Role::Worker => WORKER.to_owned(),
            Role::ShadowReviewer => format!("shadow-{}", self.earlier_reviews + 1),
            _ => format!("review-{}", self.earlier_reviews + 1),
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.review.as_ref()?.verdict
    }

    pub fn findings(&self) -> &[Finding] {
        self.review.as_ref().map_or(&[], |review| &review.findings)
    }

    /// The notes of the attempt, its diff, its checks and its review.
    pub fn all_notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        notes.extend(self.diff.iter().flat_map(|diff| diff.cautions.clone()));
        for check in self.checks.iter().flatten().filter(|check| check.was_already_red()) {
            notes.push(format!("the check {} was already failing at the start", check.id));
        }
        notes.extend(self.review.iter().flat_map(|review| review.notes.clone()));
        notes
    }

    fn uses_up_the_attempt(&self) -> bool {
        self.called.is_some() && self.ending.as_ref().is_some_and(Ending::is_final)
    }
}

impl Ending {
    fn of(status: TaskStatus) -> Self {
        Self { status, reason: None, role: None, stop: None }
    }

    fn because(status: TaskStatus, reason: &str) -> Self {
        Self { reason: Some(reason.to_owned()), ..Self::of(status) }
    }

    fn of_oracle(result: &OracleResult) -> Self {
        match result.outcome {
            OracleOutcome::Passed => Self::of(TaskStatus::Pass),
            outcome => Self::because(TaskStatus::Fail, &format!("the oracle's outcome is {outcome}")),
        }
    }

    /// The ending of a call that crashed or ran out of time.
    fn of_unfinished(called: &Called, role: Role) -> Self {
        let ending = match &called.reply.ending {
            CallEnding::Failed { message } => {
                Self::because(TaskStatus::Error, &format!("the {role} failed: {message}"))
            }
            _ => Self::because(TaskStatus::Timeout, &format!("the {role} ran out of time")),
        };
        Self { role: Some(role), ..ending }
    }

    /// Whether it stands until somebody asks for a retry.
    pub fn is_final(&self) -> bool {
        !matches!(self.status, TaskStatus::Infra | TaskStatus::Interrupted)
    }
}

/// The first few of some names, for a message.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 5;
    let names: Vec<String> = names.into_iter().map(|name| printable_line(name.as_ref()).into_owned()).collect();
    let more = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
    names[..names.len().min(MOST)].join(", ") + &more
}
