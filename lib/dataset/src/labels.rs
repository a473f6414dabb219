//! What the executions of a task say of its worker. Start at [`TaskLog::attempts`].

use std::collections::BTreeMap;

use forge_recorder::events::{Action, Attempt, Dispatch, Start};
use forge_roles::{ModelName, Role, TaskStatus, Verdict};
use forge_wording::words;
use jiff::Timestamp;

use super::runs::{Execution, Recorded, TaskLog};

words! {
    /// Why an ending says nothing of the worker.
    Censoring in "snake_case" { ReviewerTimeout, Crash, Unknown, Invalidated, Interrupted }

    /// How work got through.
    PassKind in "snake_case" {
        /// The reviewer passed it.
        Review,
        /// The reviewer failed it, for findings milder than the threshold.
        Threshold,
        /// A person accepted it.
        Human,
    }
}

/// Whether the worker succeeded.
pub type Label = Result<bool, Censoring>;

/// The executions that share an attempt's number and have ended. Infrastructure stops give it no label.
pub struct Labelled<'a> {
    /// That of the last execution, which labels the attempt.
    pub end: &'a Recorded<Attempt>,
    pub label: Label,
    /// That of the execution in which the worker last ran.
    pub start: Option<&'a Recorded<Start>>,
    pub worker_call: Option<&'a Recorded<Dispatch>>,
    pub pass: Option<PassKind>,
}

impl Recorded<Attempt> {
    /// `None` for an infrastructure stop, which is no attempt.
    pub(super) fn label(&self) -> Option<Label> {
        Some(match self.status {
            TaskStatus::Infra | TaskStatus::Pending | TaskStatus::Blocked => return None,
            TaskStatus::Pass | TaskStatus::Merged | TaskStatus::Conflict => Ok(true),
            TaskStatus::Fail => Ok(false),
            TaskStatus::Timeout if self.timed_out == Some(Role::Worker) => Ok(false),
            TaskStatus::Timeout => Err(Censoring::ReviewerTimeout),
            TaskStatus::Error => Err(Censoring::Crash),
            TaskStatus::Unknown => Err(Censoring::Unknown),
            TaskStatus::Invalidated => Err(Censoring::Invalidated),
            TaskStatus::Interrupted => Err(Censoring::Interrupted),
        })
    }
}

impl TaskLog {
    /// The attempts by their numbers.
    pub fn attempts(&self) -> BTreeMap<u32, Labelled<'_>> {
        self.attempts_at(Timestamp::MAX)
    }

    /// The attempts with the labels that they had at `time`.
    pub fn attempts_at(&self, time: Timestamp) -> BTreeMap<u32, Labelled<'_>> {
        let (mut attempts, mut work) = (BTreeMap::new(), BTreeMap::new());
        for execution in self.executions.values() {
            let Some(number) = execution.attempt() else { continue };
            // The worker may have finished in an execution whose review was then stopped.
            let (start, worker_call) = work.entry(number).or_insert((None, None));
            let call = execution.calls.iter().rfind(|call| call.role == Role::Worker && call.infra.is_none());
            if call.is_some() || worker_call.is_none() {
                (*start, *worker_call) = (execution.start.as_ref(), call);
            }
            let end = execution.end.as_ref().filter(|end| end.envelope.time <= time);
            if let Some((end, label)) = end.and_then(|end| Some((end, end.label()?))) {
                let pass = self.pass_kind(end, label);
                attempts.insert(number, Labelled { end, label, start: *start, worker_call: *worker_call, pass });
            }
        }
        attempts
    }

    /// The attempt that made the last diff to get through, and how that did. A person may accept a later attempt that
    /// added nothing, and so has no diff of its own.
    pub fn accepted(&self) -> Option<(Labelled<'_>, PassKind)> {
        let mut attempts = self.attempts().into_values().rev().skip_while(|attempt| attempt.pass.is_none()).peekable();
        let pass = attempts.peek()?.pass?;
        Some((attempts.find(|attempt| attempt.end.diff.is_some())?, pass))
    }

    fn pass_kind(&self, end: &Attempt, label: Label) -> Option<PassKind> {
        let accepts = |action: &Action| matches!(action, Action::Accept { attempt, .. } if *attempt == end.attempt);
        if label == Ok(true) {
            Some(if end.verdict == Some(Verdict::Fail) { PassKind::Threshold } else { PassKind::Review })
        } else {
            self.actions.iter().any(|action| accepts(action)).then_some(PassKind::Human)
        }
    }
}

impl Execution {
    /// The number of the attempt that it belongs to.
    pub fn attempt(&self) -> Option<u32> {
        self.end.as_ref().map(|end| end.attempt).or(self.start.as_ref().map(|start| start.attempt))
    }
}

impl<'a> Labelled<'a> {
    /// The model that the harness named, or else the one asked for.
    pub fn worker(&self) -> Option<&'a ModelName> {
        self.worker_call.map(|call| &call.model).or(self.start.map(|start| &start.worker))
    }

    pub fn worker_ms(&self) -> Option<f64> {
        Some(self.worker_call?.duration_ms? as f64)
    }
}
