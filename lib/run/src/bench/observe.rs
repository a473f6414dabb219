//! Says what an attempt came to in the words of a benchmark. Start at [`observation`].

use std::path::Path;

use forge_experiment::{
    figure::{Figure, LARGEST_COUNT},
    observation::{
        CheckResult, CheckStatus, Count, Failure, MOST_READS, Measurements, Observation, Outcome, Provenance, Review,
        RunStatus, SourceRead,
    },
    plan::RunLine,
};
use forge_harness::{Ending, Price, Read, Reply, STREAM_FILE};
use forge_records::{
    text::printable_line,
    values::{Digest, List, Name, Reference, entries},
};
use forge_roles::Verdict;
use serde::Serialize;
use uuid::Uuid;

use crate::attempt::{self, Attempt, Called, verdict};

/// `called` is the worker's call. A session's id does not serve as the worker's, since a harness may repeat it.
pub(super) fn observation(run: &RunLine, attempt: &Attempt, called: &Called, price: Option<&Price>) -> Observation {
    let (status, failure) = match (&called.reply.ending, &attempt.diff) {
        (Ending::Interrupted, _) => (RunStatus::Cancelled, None),
        (Ending::Completed, Some(diff)) if !diff.faults.is_empty() => (RunStatus::Failed, Some(Failure::Refused)),
        (Ending::Completed, Some(diff)) if diff.files.is_empty() => (RunStatus::Failed, Some(Failure::NoChange)),
        (Ending::Completed, Some(_)) => (RunStatus::Completed, None),
        (Ending::Completed, None) => (RunStatus::Failed, None),
        (Ending::TimedOut, _) => (RunStatus::Failed, Some(Failure::TimedOut)),
        _ => (RunStatus::Failed, Some(Failure::Crashed)),
    };
    let digest = attempt.diff.as_ref().map(|diff| Digest(diff.hash.digest()));
    let review = attempt.review.as_ref().zip(attempt.reviewer.as_ref()).zip(digest.clone());
    let review = review.map(|((review, model), digest)| {
        let outcome = match review.verdict {
            Some(Verdict::Pass) if verdict::gravest(&review.findings, None).is_none() => Outcome::Accepted,
            Some(Verdict::Pass | Verdict::Fail) => Outcome::ChangesRequested,
            Some(Verdict::Unknown) | None => Outcome::Inconclusive,
        };
        let reviewer = format!("{}/{}", model.provider, model.name).chars().take(256).collect();
        Review::new(Name(reviewer), digest, reference(&review.called.records.join(STREAM_FILE)), outcome)
    });
    let check = |check: &attempt::CheckResult| CheckResult {
        evidence_ref: check.log.as_deref().map(reference),
        ..CheckResult::new(check.id.clone(), check.status)
    };
    Observation {
        artifact_digest: digest,
        artifact_evidence_ref: attempt.diff.as_ref().map(|diff| reference(&diff.path)),
        metrics: Some(measurements(&called.reply, price, reference(&called.records.join(STREAM_FILE)))),
        checks: attempt.checks.as_ref().map(|checks| checks.iter().map(check).collect()),
        review,
        oracle: attempt.oracle.clone(),
        failure,
        ..run.observation(Name(Uuid::new_v4().to_string()), status)
    }
}

/// Counts that cannot be true are left out, since one of them would have the whole evaluation refused.
fn measurements(reply: &Reply, price: Option<&Price>, stream: Reference) -> Measurements {
    let up_to = |most: f64, count: Option<u64>| Some(Count(Figure(count? as f64))).filter(|count| count.0.0 <= most);
    let read = |read: &Read| SourceRead {
        chars: up_to(LARGEST_COUNT / MOST_READS as f64, read.chars),
        ..SourceRead::new(read.path.as_str().into(), Reference(format!("{stream}:{}", read.line)))
    };
    let input_tokens = up_to(LARGEST_COUNT, reply.usage.input_tokens);
    Measurements {
        input_tokens,
        output_tokens: up_to(LARGEST_COUNT, reply.usage.output_tokens),
        cached_input_tokens: up_to(input_tokens.map_or(LARGEST_COUNT, |all| all.0.0), reply.usage.cached_input_tokens),
        latency_ms: reply.duration_ms.map(|duration| Figure(duration as f64)),
        cost_usd: price.and_then(|it| it.of(&reply.usage)).filter(|it| (0.0..=LARGEST_COUNT).contains(it)).map(Figure),
        source_reads: reply.reads.as_ref().map(|reads| reads.iter().take(MOST_READS).map(read).collect()),
        ..Measurements::new(Provenance::ExecutorObserved, List(vec![stream.clone()]))
    }
}

pub(super) fn reference(path: &Path) -> Reference {
    Reference(printable_line(&path.to_string_lossy()).into_owned())
}

/// One line for a person.
pub(super) fn text(run: &RunLine, observation: &Observation) -> String {
    fn word(value: impl Serialize) -> String {
        serde_json::json!(value).to_string().replace('"', "")
    }
    let (checks, metrics) = (entries(&observation.checks), observation.metrics.as_ref());
    let count = |status| checks.iter().filter(|check| check.status == status).count();
    let not_run = count(CheckStatus::NotRun);
    let parts = [
        Some(word(observation.status)),
        observation.failure.map(word),
        observation.oracle.as_ref().map(|oracle| format!("oracle {}", oracle.outcome)),
        observation.review.as_ref().map(|review| format!("review {}", word(review.outcome))),
        (not_run < checks.len()).then(|| format!("{} of {} checks passed", count(CheckStatus::Passed), checks.len())),
        (not_run > 0 && run.oracle.is_none()).then(|| format!("{not_run} of {} checks not run", checks.len())),
        metrics.and_then(|it| it.input_tokens).map(|count| format!("{} tokens in", word(count))),
        metrics.and_then(|it| it.output_tokens).map(|count| format!("{} out", word(count))),
        metrics.and_then(|it| it.latency_ms).map(|latency| format!("{:.1} s", latency.0 / 1000.0)),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    format!("{} #{} {:12}  {}\n", printable_line(&run.case_id), run.repetition, run.arm, parts.join(", "))
}
