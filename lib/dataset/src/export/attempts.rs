//! The `routing` and `retry` slices: will an attempt pass?

use super::case::{Ask, Draft, Drafts, Dropped, Previous, Size, Slice, Source};
use crate::{labels::Labelled, runs::Runs};

pub fn first_attempts(runs: &Runs) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    for first in runs.real_tasks().filter_map(|(_, _, task)| task.attempts().remove(&1)) {
        let question = "Will the worker's first attempt at this task pass?";
        let Some(mut draft) = passes(&mut drafts, Slice::Routing, &first, question) else { continue };
        if let Some(tier) = first.start.and_then(|start| start.tier) {
            draft.ask(Ask::Tier, "Which tier does this task belong in?", tier, Source::Declared);
        }
        drafts.cases.push(draft);
    }
    drafts
}

pub fn retries(runs: &Runs) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    for attempts in runs.real_tasks().map(|(_, _, task)| task.attempts()) {
        for (number, retry) in attempts.range(2..) {
            let question = "Given the findings of the previous attempt, will this retry pass?";
            let Some(mut draft) = passes(&mut drafts, Slice::Retry, retry, question) else { continue };
            // An attempt that had no review leaves the findings of the last one that did.
            let reviewed = attempts.range(..number).rfind(|(_, earlier)| earlier.end.verdict.is_some());
            draft.case.state.previous = attempts.range(..number).next_back().map(|(&attempt, previous)| Previous {
                attempt,
                status: previous.end.status,
                worker: previous.worker(),
                findings: reviewed.map_or(&[], |(_, reviewed)| &reviewed.end.findings),
                checks: &previous.end.checks,
            });
            drafts.cases.push(draft);
        }
    }
    drafts
}

/// The case that asks whether `attempt` passes. If there can be none, `drafts` counts the reason.
fn passes<'a>(drafts: &mut Drafts, slice: Slice, attempt: &Labelled<'a>, question: &str) -> Option<Draft<'a>> {
    let label = attempt.label.map_err(|reason| drafts.censor(reason)).ok()?;
    let start = attempt.start.ok_or_else(|| drafts.leave_out(Dropped::MissingStart)).ok()?;
    let mut draft = Draft::new(slice, &attempt.end.envelope, (), attempt.pass).about(start);
    draft.case.state.size = Some(Size {
        prompt_bytes: start.prompt.n,
        declared_files: start.declared.len(),
        dependencies: start.deps.len(),
    });
    draft.ask(Ask::Passes, question, label, Source::Attempt);
    Some(draft)
}
