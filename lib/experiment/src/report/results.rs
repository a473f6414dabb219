//! What became of each run and each pair. What was not reported stays null or `unknown`.

use std::collections::BTreeMap;

use forge_records::values::{Digest, Id, List, Name, Reference, Word, entries};
use forge_roles::Model;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer, ser::Error};
use strum::IntoEnumIterator;

use crate::{
    figure::Figure,
    observation::{
        CheckResult, CheckStatus, Count, Failure, Measurements, Observation, OracleOutcome, OracleResult, Outcome,
        Review, RunStatus,
    },
    plan::{Arm, Plan, Run},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::EnumIter, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Metric {
    InputTokens,
    OutputTokens,
    CachedInputTokens,
    LatencyMs,
    SourceReadEvents,
    UniqueSourceFiles,
    SourceChars,
    CostUsd,
}

/// It has every metric.
pub type PerMetric<T> = BTreeMap<Metric, T>;

pub(super) fn per_metric<T>(mut value: impl FnMut(Metric) -> T) -> PerMetric<T> {
    Metric::iter().map(|metric| (metric, value(metric))).collect()
}

/// One planned run.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunResult<'a> {
    pub run_id: &'a Digest,
    pub case_id: &'a Word,
    pub repetition: u32,
    pub arm: Arm,
    pub status: Reported<RunStatus>,
    /// Why the status is `failed`, if the runner said.
    pub failure: Option<Failure>,
    /// Null if the case has no oracle. If it has one, this alone decides whether a completed run succeeded.
    pub oracle: Option<Reported<OracleOutcome>>,
    pub review: Reported<Outcome>,
    /// Every check of the run, in the plan's order.
    pub checks: Vec<CheckOutcome<'a>>,
    pub artifact_observed: bool,
    pub metrics: PerMetric<Option<Figure>>,
    /// What was submitted, or null with no observation.
    #[schemars(with = "Option<Evidence>")]
    evidence: Option<Submitted<'a>>,
    #[serde(skip)]
    pub(super) reviewer: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Reported{T}")]
pub enum Reported<T> {
    Unknown,
    #[serde(untagged)]
    As(T),
}

#[derive(Serialize, JsonSchema)]
pub struct CheckOutcome<'a> {
    pub id: &'a Id,
    pub status: CheckStatus,
}

/// The text of an observation, which is decoded again only while it is printed.
struct Submitted<'a>(&'a str);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Evidence {
    worker_id: Name,
    model: Model,
    artifact_digest: Option<Digest>,
    artifact_evidence_ref: Option<Reference>,
    metrics: Option<Measurements>,
    checks: Option<List<CheckResult>>,
    review: Option<Review>,
    oracle: Option<OracleResult>,
}

impl Serialize for Submitted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<Evidence>(self.0).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'a> RunResult<'a> {
    /// An observation comes with its text.
    pub(crate) fn new(plan: &'a Plan, run: &'a Run, observed: Option<(&Observation, &'a str)>) -> Self {
        let (assignment, (observation, text)) = (plan.assignment(run), observed.unzip());
        let reported = observation.map_or(&[][..], |observation| entries(&observation.checks));
        let check = |id: &Id| {
            let result = reported.iter().find(|check| check.id == *id);
            result.map_or(CheckStatus::Unknown, |check| check.status)
        };
        let review = observation.and_then(|observation| observation.review.as_ref());
        let oracle =
            observation.and_then(|it| it.oracle.as_ref()).map_or(Reported::Unknown, |it| Reported::As(it.outcome));
        Self {
            run_id: &run.id,
            case_id: &plan.cases[assignment.case].id,
            repetition: run.repetition,
            arm: assignment.arm,
            status: observation.map_or(Reported::Unknown, |observation| Reported::As(observation.status)),
            failure: observation.and_then(|observation| observation.failure),
            oracle: plan.cases[assignment.case].oracle.as_ref().map(|_| oracle),
            review: review.map_or(Reported::Unknown, |review| Reported::As(review.outcome)),
            checks: assignment.check_ids.iter().map(|id| CheckOutcome { id, status: check(id) }).collect(),
            artifact_observed: observation.is_some_and(|observation| observation.artifact_digest.is_some()),
            metrics: per_metric(|metric| metric.of(observation?.metrics.as_ref()?).map(Figure)),
            evidence: text.map(Submitted),
            reviewer: review.map(|review| review.reviewer_id.clone()),
        }
    }

    /// Whether the run completed, its checks count, and one of them neither passed nor failed.
    pub(super) fn lacks_a_check_result(&self) -> bool {
        self.status == Reported::As(RunStatus::Completed)
            && self.oracle.is_none()
            && self.checks.iter().any(|check| matches!(check.status, CheckStatus::NotRun | CheckStatus::Unknown))
    }

    /// The first thing that keeps the run from counting as a success. `Comparable` if nothing does.
    pub(super) fn standing(&self) -> PairStatus {
        match (self.status, self.oracle, self.review) {
            (Reported::Unknown, ..) => PairStatus::Pending,
            (Reported::As(RunStatus::Failed | RunStatus::Cancelled), ..) => PairStatus::ExecutionIncomplete,
            (_, Some(Reported::As(OracleOutcome::Passed)), _) => PairStatus::Comparable,
            (_, Some(Reported::As(_)), _) => PairStatus::Unsolved,
            (_, Some(Reported::Unknown), _) => PairStatus::OracleRequired,
            (_, None, Reported::As(Outcome::ChangesRequested)) => PairStatus::Rejected,
            (_, None, Reported::As(Outcome::Inconclusive) | Reported::Unknown) => PairStatus::ReviewRequired,
            _ if self.checks.iter().any(|check| check.status != CheckStatus::Passed) => PairStatus::ChecksRequired,
            _ => PairStatus::Comparable,
        }
    }

    /// That thing in words. `None` for a success.
    pub(super) fn shortfall(&self) -> Option<&'static str> {
        Some(match (self.standing(), self.failure, self.oracle) {
            (PairStatus::Comparable, ..) => return None,
            (PairStatus::Pending, ..) => "not observed",
            (_, Some(Failure::Crashed), _) => "the worker crashed",
            (_, Some(Failure::TimedOut), _) => "the worker ran out of time",
            (_, Some(Failure::NoChange), _) => "the worker changed nothing",
            (_, Some(Failure::Refused), _) => "a guard refused the work",
            _ if self.status == Reported::As(RunStatus::Cancelled) => "the run was cancelled",
            (PairStatus::ExecutionIncomplete, ..) => "the run failed",
            (_, _, Some(Reported::As(outcome))) => match outcome {
                OracleOutcome::Passed | OracleOutcome::Failed => "the hidden tests failed",
                OracleOutcome::Flaky => "the hidden tests were flaky",
                OracleOutcome::TimedOut => "the hidden tests ran out of time",
                OracleOutcome::Crashed => "the test runner crashed",
                OracleOutcome::NotStarted => "the test runner could not start",
                OracleOutcome::NoReport => "the hidden tests gave no report, as when they do not compile",
                OracleOutcome::UnreadableReport => "the report of the hidden tests was unreadable",
                OracleOutcome::SetupFailed => "the work broke the setup",
            },
            (_, _, Some(Reported::Unknown)) => "the hidden tests were not run",
            (PairStatus::Rejected, ..) => "the reviewer rejected the work",
            (PairStatus::ReviewRequired, ..) => "no reviewer gave a verdict",
            _ if self.checks.iter().any(|check| check.status == CheckStatus::Failed) => "a check failed",
            _ => "a check was not run",
        })
    }
}

impl Metric {
    fn of(self, measured: &Measurements) -> Option<f64> {
        let reads = measured.source_reads.as_deref();
        match self {
            Self::InputTokens => measured.input_tokens.map(Count::get),
            Self::OutputTokens => measured.output_tokens.map(Count::get),
            Self::CachedInputTokens => measured.cached_input_tokens.map(Count::get),
            Self::LatencyMs => measured.latency_ms.map(|latency| latency.0),
            Self::CostUsd => measured.cost_usd.map(|cost| cost.0),
            Self::SourceReadEvents => Some(reads?.len() as f64),
            Self::UniqueSourceFiles => {
                Some(reads?.iter().map(|read| read.path.normalized()).collect::<FxHashSet<_>>().len() as f64)
            }
            Self::SourceChars => reads?.iter().map(|read| read.chars.map(Count::get)).sum(),
        }
    }
}

/// The two runs of one case and repetition.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pair<'a> {
    pub case_id: &'a Word,
    pub repetition: u32,
    pub comparable: bool,
    pub status: PairStatus,
    pub without_maps_run_id: &'a Digest,
    pub with_maps_run_id: &'a Digest,
    /// Null unless the pair is comparable and both values exist.
    pub delta_with_minus_without: PerMetric<Option<Figure>>,
    /// The indices of its results, the control's first.
    #[serde(skip)]
    pub(super) runs: [usize; 2],
}

/// The first of these that applies to either run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PairStatus {
    /// An observation is missing.
    Pending,
    /// A run failed or was cancelled.
    ExecutionIncomplete,
    /// A run's oracle did not pass.
    Unsolved,
    /// A run without an oracle was turned down by its reviewer.
    Rejected,
    /// A run lacks the result of its oracle.
    OracleRequired,
    /// A run without an oracle lacks a reviewer's verdict.
    ReviewRequired,
    /// A declared check has not passed.
    ChecksRequired,
    Comparable,
}

impl PairStatus {
    /// The first status in which both runs have completed.
    pub(super) const COMPLETED: Self = Self::Unsolved;
}

impl<'a> Pair<'a> {
    pub(super) fn new(results: &[RunResult<'a>], runs: [usize; 2]) -> Self {
        let [without, with] = runs.map(|index| &results[index]);
        let status = without.standing().min(with.standing());
        let comparable = status == PairStatus::Comparable;
        let delta = |metric| Some(Figure(with.metrics[&metric]?.0 - without.metrics[&metric]?.0));
        Self {
            case_id: without.case_id,
            repetition: without.repetition,
            comparable,
            status,
            without_maps_run_id: without.run_id,
            with_maps_run_id: with.run_id,
            delta_with_minus_without: per_metric(|metric| delta(metric).filter(|_| comparable)),
            runs,
        }
    }
}
