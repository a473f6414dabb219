//! Each draw of a worker, with what came of it. Start at [`Assignment::all`].

use forge_recorder::events::Draw;
use forge_roles::{Choice, Role, TaskStatus};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    labels::{Censoring, Labelled},
    runs::{Execution, Recorded, RunLog, TaskLog},
};

/// One line of `assignments.jsonl`.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Assignment<'a> {
    pub run: &'a str,
    pub run_id: &'a str,
    pub repository: &'a str,
    #[schemars(with = "String")]
    pub time: Timestamp,
    #[serde(flatten)]
    pub draw: &'a Draw,
    /// Whether the first attempt asked for the drawn model. Null without a first attempt.
    pub followed: Option<bool>,
    /// Whether the first attempt passed.
    pub outcome: Option<bool>,
    /// Why there is no outcome.
    pub reason: Option<Reason>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Another draw took its place before the first attempt.
    Superseded,
    /// It came after the first attempt had started.
    Late,
    NotStarted,
    Unfinished,
    Infrastructure,
    #[serde(untagged)]
    Censored(Censoring),
}

impl TaskLog {
    /// The draw to whose arm the task belongs: the last before its first attempt, whatever ran afterwards.
    pub fn standing_draw(&self) -> Option<&Recorded<Draw>> {
        let began = self.first_attempt_began();
        self.draws.iter().rfind(|draw| began.is_none_or(|began| draw.envelope.time <= began))
    }

    fn first_attempt_began(&self) -> Option<Timestamp> {
        let has_worked = |it: &Execution| it.calls.iter().any(|call| call.role == Role::Worker && call.infra.is_none());
        let first = self.executions.values().find(|it| !it.is_infrastructure_stop() || has_worked(it))?;
        first.start.as_ref().map(|start| start.envelope.time).or(first.end.as_ref().map(|end| end.envelope.time))
    }

    fn outcome(&self, first: Option<&Labelled>) -> Result<bool, Reason> {
        match (first, self.executions.values().next_back()) {
            (Some(first), _) => first.label.map_err(Reason::Censored),
            (None, Some(last)) if last.is_infrastructure_stop() => Err(Reason::Infrastructure),
            (None, Some(_)) => Err(Reason::Unfinished),
            (None, None) => Err(Reason::NotStarted),
        }
    }
}

impl Execution {
    fn is_infrastructure_stop(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.status == TaskStatus::Infra)
    }
}

impl<'a> Assignment<'a> {
    /// One for each of the task's draws.
    pub(super) fn all(run: &'a RunLog, task: &'a TaskLog) -> impl Iterator<Item = Self> {
        let (standing, first) = (task.standing_draw().map(|draw| draw.envelope.time), task.attempts().remove(&1));
        task.draws.iter().map(move |draw| {
            let time = draw.envelope.time;
            let (outcome, start) = match standing {
                Some(standing) if time == standing => {
                    (task.outcome(first.as_ref()), first.as_ref().and_then(|it| it.start))
                }
                Some(standing) if time < standing => (Err(Reason::Superseded), None),
                _ => (Err(Reason::Late), None),
            };
            let drawn = if draw.choice == Choice::Usual { &draw.usual } else { &draw.neighbour };
            Self {
                run: &run.envelope.run,
                run_id: &run.envelope.run_id,
                repository: &run.envelope.repository,
                time,
                draw,
                followed: start.map(|start| start.worker == *drawn),
                outcome: outcome.ok(),
                reason: outcome.err(),
            }
        })
    }
}
