//! What the dataset hears of an execution.

use std::fs;

use forge_recorder::{BlobKind, events};
use forge_records::Result;
use forge_roles::TaskStatus;

use super::Execution;
use crate::attempt::{Brief, Ending, Work};

impl Execution<'_> {
    pub(super) fn record_start(&self) {
        let (Brief { prompt, files, deps, tier, .. }, Work { attempt, base, .. }) = (self.brief, &*self.work);
        self.recorder.record(events::Start {
            attempt: attempt.number,
            trigger: attempt.trigger,
            tier: *tier,
            prompt: self.recorder.blob(BlobKind::Prompt, prompt),
            declared: files.to_vec(),
            deps: deps.to_vec(),
            worker: (&attempt.worker).into(),
            reviewer: attempt.reviewer.as_ref().map(Into::into),
            base: base.clone(),
            tree: base.as_ref().and_then(|base| self.recorder.tree(base)),
        });
    }

    pub(super) fn record_ending(&mut self, ending: &Ending) -> Result<()> {
        let attempt = &self.work.attempt;
        if attempt.is_recorded {
            return Ok(());
        }
        // An attempt that added nothing to an earlier one's work is not credited with that.
        let inherited = attempt.feedback.as_ref().and_then(|feedback| feedback.inherited.as_ref());
        let diff = attempt.diff.as_ref().filter(|diff| attempt.review.is_some() || inherited != Some(&diff.tree));
        self.recorder.record(events::Attempt {
            attempt: attempt.number,
            trigger: attempt.trigger,
            status: ending.status,
            counted: attempt.uses_up_the_attempt() && !attempt.is_counted,
            timed_out: ending.role.filter(|_| ending.status == TaskStatus::Timeout),
            verdict: attempt.verdict(),
            findings: attempt.findings().to_vec(),
            checks: attempt.checks.iter().flatten().map(|check| (check.id.to_string(), check.status)).collect(),
            declared: self.brief.files.to_vec(),
            changed: diff.map(|diff| diff.files.clone()).unwrap_or_default(),
            diff: diff.and_then(|diff| fs::read(&diff.path).ok()).map(|it| self.recorder.blob(BlobKind::Diff, it)),
            commit: diff.and_then(|diff| diff.commit.clone()),
            notes: attempt.all_notes().into_iter().chain(ending.reason.clone()).collect(),
        });
        self.work.attempt.is_recorded = true;
        self.work.save()
    }
}
