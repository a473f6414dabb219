//! The `review` slice: what will a reviewer say of a diff, and will the change last?

use std::collections::BTreeMap;

use forge_recorder::{
    Blob,
    events::{Attempt, Dispatch, Outcome, OutcomeResult, Start},
    record::Envelope,
};
use forge_roles::{Role, Severity, TaskStatus, Verdict};

use super::case::{Ask, Draft, Drafts, Dropped, Slice, Source};
use crate::{
    labels::{Censoring, PassKind},
    runs::{Execution, Recorded, Runs, TaskLog},
};

/// A change lasts if at least this percentage of its lines survive.
const LASTING_PERCENT: u128 = 80;

/// A review that stands.
pub struct Review<'a> {
    pub call: &'a Recorded<Dispatch>,
    pub verdict: Verdict,
    pub diff: Blob,
    pub execution: &'a Execution,
    /// How the attempt got through, if it did.
    pub pass: Option<PassKind>,
}

/// All that is known of one diff for one task's words, in whichever runs it was made.
struct Judged<'a> {
    origin: &'a Envelope,
    start: &'a Start,
    end: Option<&'a Recorded<Attempt>>,
    diff: Blob,
    pass: Option<PassKind>,
    reviews: Vec<Review<'a>>,
    outcome: Option<&'a Outcome>,
}

/// The reviews of finished executions, or why they say nothing. Until an execution ends, its review may yet be voided.
pub fn reviews_of(task: &TaskLog) -> Vec<Result<Review<'_>, Censoring>> {
    let (attempts, mut reviews) = (task.attempts(), Vec::new());
    for execution in task.executions.values().filter(|execution| execution.is_finished()) {
        let status = execution.end.as_ref().map(|end| end.status);
        let pass = execution.attempt().and_then(|number| attempts.get(&number)?.pass);
        let calls = execution.calls.iter().filter(|call| call.role == Role::Reviewer && call.infra.is_none());
        reviews.extend(calls.map(|call| match (call.verdict, call.diff, status) {
            (_, _, Some(TaskStatus::Invalidated)) => Err(Censoring::Invalidated),
            (Some(verdict @ (Verdict::Pass | Verdict::Fail)), Some(diff), _) => {
                Ok(Review { call, verdict, diff, execution, pass })
            }
            _ if call.timed_out => Err(Censoring::ReviewerTimeout),
            _ if call.duration_ms.is_none() || status == Some(TaskStatus::Interrupted) => Err(Censoring::Interrupted),
            _ if call.exit != Some(0) => Err(Censoring::Crash),
            _ => Err(Censoring::Unknown),
        }));
    }
    reviews
}

pub fn judged_diffs(runs: &Runs) -> Drafts<'_> {
    let (mut drafts, mut diffs) = (Drafts::default(), BTreeMap::new());
    for (_, _, task) in runs.tasks() {
        for review in reviews_of(task) {
            let Ok(review) = review.map_err(|reason| drafts.censor(reason)) else { continue };
            let Some(start) = &review.execution.start else {
                drafts.leave_out(Dropped::MissingStart);
                continue;
            };
            let (origin, end) = (&review.call.envelope, review.execution.end.as_ref());
            let judged =
                Judged { origin, start, end, diff: review.diff, pass: review.pass, reviews: Vec::new(), outcome: None };
            diffs.entry(judged.key()).or_insert(judged).reviews.push(review);
        }
        // A person may accept a diff that has no verdict.
        if let Some((judged, outcome)) = landed(task) {
            let (pass, judged) = (judged.pass, diffs.entry(judged.key()).or_insert(judged));
            (judged.pass, judged.outcome) = (judged.pass.or(pass), judged.outcome.or(Some(outcome)));
        }
    }
    diffs.into_values().for_each(|judged| judged.add_to(&mut drafts));
    drafts
}

/// The diff that reached the user's branch, with the first measurement at the longest horizon.
fn landed(task: &TaskLog) -> Option<(Judged<'_>, &Outcome)> {
    let measured = task.outcomes.iter().filter(|outcome| outcome.result == OutcomeResult::Measured);
    let outcome = measured.rev().max_by_key(|outcome| outcome.horizon_days)?;
    // A task merges once, and has no attempt after that.
    let (attempt, pass) = task.accepted()?;
    let (start, end, pass) = (attempt.start?, attempt.end, Some(pass));
    let judged = Judged {
        origin: &end.envelope,
        start,
        end: Some(end),
        diff: end.diff?,
        pass,
        reviews: Vec::new(),
        outcome: None,
    };
    Some((judged, outcome))
}

impl<'a> Judged<'a> {
    fn key(&self) -> impl Ord + use<> {
        (self.start.prompt.original_sha, self.diff.original_sha)
    }

    fn add_to(self, drafts: &mut Drafts<'a>) {
        let mut draft = Draft::new(Slice::Review, self.origin, (), self.pass).about(self.start);
        draft.diff = Some(self.diff);
        draft.case.state.checks = self.end.map(|end| &end.checks);
        if let Some(first) = self.reviews.first() {
            draft.case.state.reviewer = Some(&first.call.model);
            if self.reviews.iter().all(|review| review.verdict == first.verdict) {
                draft.ask(
                    Ask::Verdict,
                    "What will the reviewer's verdict on this diff be?",
                    first.verdict,
                    Source::Reviewer,
                );
            } else {
                drafts.leave_out(Dropped::VerdictsDisagree);
            }
            match self.reviews.iter().map(worst_finding).collect::<Result<Vec<_>, _>>() {
                Ok(worst) if worst.iter().all(|it| *it == worst[0]) => {
                    let expected = worst[0].map_or("none".to_owned(), |severity| severity.to_string());
                    draft.ask(
                        Ask::WorstFinding,
                        "How severe will the worst confirmed finding be?",
                        expected,
                        Source::Reviewer,
                    );
                }
                Ok(_) => drafts.leave_out(Dropped::FindingsDisagree),
                Err(reason) => drafts.leave_out(reason),
            }
        }
        if let Some(outcome) = self.outcome {
            let (added, surviving) = outcome.lines();
            let lasts =
                u128::from(surviving) * 100 >= u128::from(added) * LASTING_PERCENT && outcome.reverts.is_empty();
            let question = format!(
                "Will at least {LASTING_PERCENT}% of the added lines survive {} days, with no revert?",
                outcome.horizon_days
            );
            draft.ask(Ask::Lasts, question, lasts, Source::Outcome);
        }
        if !draft.case.questions.is_empty() {
            drafts.cases.push(draft);
        }
    }
}

fn worst_finding(review: &Review) -> Result<Option<Severity>, Dropped> {
    let confirmed = review.call.findings.iter().filter(|finding| finding.confirmed);
    let severities: Option<Vec<Severity>> = confirmed.map(|finding| finding.severity).collect();
    Ok(severities.ok_or(Dropped::Ungraded)?.into_iter().min())
}
