//! What a runner records of one run, and the bounds that each observation must keep by itself.

use forge_lookup::binding::Binding;
use forge_records::{
    typed::{Check, Problems},
    values::{Digest, Id, List, Name, Reference, RelativePath, Word, entries},
};
use forge_roles::Model;
use forge_wording::words;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use forge_roles::CheckStatus;

use crate::figure::{Figure, LARGEST_COUNT};

pub const MOST_READS: usize = 20_000;
pub const MOST_FAILED_TESTS: usize = 200;

forge_records::object! {
    /// One run that ended, however it ended. What was not measured is left out: never null, and never zero.
    Observation {
        plan_id: Digest,
        run_id: Digest,
        /// The plan's, and not that of the checkout.
        binding: Binding,
        task_digest: Digest,
        execution_digest: Digest,
        /// The model that was really used.
        model: Model,
        /// No other run may have it.
        worker_id: Name,
        status: RunStatus;
        r#type: ObservationType,
        /// The digest of the resulting diff. It comes with `artifactEvidenceRef`, or not at all.
        artifact_digest: Digest,
        artifact_evidence_ref: Reference,
        metrics: Measurements,
        checks: List<CheckResult>,
        review: Review,
        /// Only for a run whose case has an oracle. It is about the artifact.
        oracle: OracleResult,
        /// Why the status is `failed`.
        failure: Failure,
    }
}

forge_records::object! {
    /// What a case's hidden tests said of the work.
    OracleResult {
        outcome: OracleOutcome,
        evidence_ref: Reference;
        /// Those of the oracle's tests that did not pass, or the first of them.
        failed_tests: List<Word, 0, MOST_FAILED_TESTS>,
    }
}

forge_records::object! {
    /// What counters, a clock and instrumentation showed.
    Measurements {
        provenance: Provenance,
        evidence_refs: List<Reference, 1, 200>;
        input_tokens: Count,
        output_tokens: Count,
        /// The part of `inputTokens` that came from the provider's cache.
        cached_input_tokens: Count,
        #[schemars(range(min = 0, max = LARGEST_COUNT as u64))]
        latency_ms: Figure,
        /// What the tokens cost, in US dollars.
        #[schemars(range(min = 0, max = LARGEST_COUNT as u64))]
        cost_usd: Figure,
        /// One for each event. An empty list says that nothing was read.
        source_reads: List<SourceRead, 0, MOST_READS>,
    }
}

forge_records::object! {
    SourceRead {
        path: RelativePath,
        evidence_ref: Reference;
        chars: Count,
    }
}

forge_records::object! {
    CheckResult {
        /// One of the run's checks.
        id: Id,
        status: CheckStatus;
        /// Required for `passed` and `failed`.
        evidence_ref: Reference,
    }
}

forge_records::object! {
    /// The judgement of the run's diff by someone who is no run's worker.
    Review {
        reviewer_id: Name,
        /// The observation's.
        artifact_digest: Digest,
        evidence_ref: Reference,
        outcome: Outcome;
    }
}

/// A whole number from 0 to 2^53−1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Count(#[schemars(with = "u64", range(max = LARGEST_COUNT as u64))] pub Figure);

words! {
    ObservationType in "kebab-case" { Observation }
    Provenance in "kebab-case" { ExecutorObserved }
    RunStatus in "kebab-case" { Completed, Failed, Cancelled }
    Outcome in "kebab-case" { Accepted, ChangesRequested, Inconclusive }
    OracleOutcome in "kebab-case" { Passed, Failed, Flaky, TimedOut, Crashed, NotStarted, NoReport, UnreadableReport, SetupFailed }
    Failure in "kebab-case" { Crashed, TimedOut, NoChange, Refused }
}

impl Count {
    pub(crate) fn get(self) -> f64 {
        self.0.0
    }
}

impl Check for Count {
    fn check(&self, problems: &mut Problems) {
        if self.get().fract() != 0.0 || !(0.0..=LARGEST_COUNT).contains(&self.get()) {
            problems.add("must be a whole number from 0 to 2^53-1");
        }
    }
}

/// The fields that are copied from the plan are left to the comparison with it.
impl Check for Observation {
    fn check(&self, problems: &mut Problems) {
        problems.field("workerId", &self.worker_id);
        problems.field("artifactDigest", &self.artifact_digest);
        problems.field("artifactEvidenceRef", &self.artifact_evidence_ref);
        if self.artifact_digest.is_some() != self.artifact_evidence_ref.is_some() {
            problems.add("artifactDigest and artifactEvidenceRef must be given both, or neither");
        }
        problems.field("metrics", &self.metrics);
        problems.field("checks", &self.checks);
        problems.distinct("checks", entries(&self.checks), "id", |check| &check.id);
        let is_failed = self.status == RunStatus::Failed;
        problems.require("failure", is_failed || self.failure.is_none(), "is only for the status `failed`");
        problems.field("oracle", &self.oracle);
        let has_subject = self.oracle.is_none() || self.artifact_digest.is_some();
        problems.require("oracle", has_subject, "has a result, but the observation has no artifactDigest");
        if let Some(review) = &self.review {
            problems.inside("review", |problems| {
                problems.field("reviewerId", &review.reviewer_id);
                problems.field("evidenceRef", &review.evidence_ref);
                problems.inside("artifactDigest", |problems| match &self.artifact_digest {
                    None => problems.add("is reviewed, but the observation has no artifactDigest"),
                    Some(own) if *own != review.artifact_digest => problems.add("is not the observation's artifact"),
                    Some(_) => {}
                });
            });
        }
    }
}

impl Check for Measurements {
    fn check(&self, problems: &mut Problems) {
        problems.field("evidenceRefs", &self.evidence_refs);
        problems.field("inputTokens", &self.input_tokens);
        problems.field("outputTokens", &self.output_tokens);
        problems.field("cachedInputTokens", &self.cached_input_tokens);
        let both = self.cached_input_tokens.zip(self.input_tokens);
        let is_part = both.is_none_or(|(cached, all)| cached.get() <= all.get());
        problems.require("cachedInputTokens", is_part, "exceeds inputTokens, which must include it");
        for (name, figure) in [("latencyMs", self.latency_ms), ("costUsd", self.cost_usd)] {
            let is_in_range = figure.is_none_or(|figure| (0.0..=LARGEST_COUNT).contains(&figure.0));
            problems.require(name, is_in_range, "must be a number from 0 to 2^53-1");
        }
        problems.field("sourceReads", &self.source_reads);
        let chars: f64 = entries(&self.source_reads).iter().filter_map(|read| read.chars).map(Count::get).sum();
        problems.require("sourceReads", chars <= LARGEST_COUNT, "the chars add up to more than 2^53-1");
    }
}

impl Check for OracleResult {
    fn check(&self, problems: &mut Problems) {
        problems.field("evidenceRef", &self.evidence_ref);
        problems.field("failedTests", &self.failed_tests);
        let agrees = self.outcome != OracleOutcome::Passed || entries(&self.failed_tests).is_empty();
        problems.require("failedTests", agrees, "must be empty if the outcome is `passed`");
    }
}

impl Check for SourceRead {
    fn check(&self, problems: &mut Problems) {
        problems.field("path", &self.path);
        problems.field("evidenceRef", &self.evidence_ref);
        problems.field("chars", &self.chars);
    }
}

impl Check for CheckResult {
    fn check(&self, problems: &mut Problems) {
        problems.field("evidenceRef", &self.evidence_ref);
        let has_run = matches!(self.status, CheckStatus::Passed | CheckStatus::Failed);
        let is_backed = !has_run || self.evidence_ref.is_some();
        problems.require("evidenceRef", is_backed, "is required for a check that passed or failed");
    }
}
