//! Says in plain words what a report shows, and what it does not.

use forge_records::values::Id;

use super::{
    Summary,
    effects::{Effect, Verdict},
    results::{Metric, PairStatus, Reported, RunResult},
    success::{ArmSuccess, Success},
};
use crate::{
    observation::OracleOutcome,
    statistics::{FEWEST_CASES, Interval},
};

pub const LIMITATIONS: &[&str] = &[
    "The evidence is the runner's unverified word. forge ran nothing, followed no reference and authenticated no \
     worker or reviewer.",
    "Gaps are not zeros. What was not reported is null or unknown, and is in no mean.",
    "The figures hold only for these tasks, this model with these settings, and this baseline.",
    "Means over comparable pairs leave out every pair in which a run did not succeed. Read them with the success rates.",
    "The intervals of the success rates take runs as independent, so they are too narrow where the repetitions of a \
     case agree. The sign test and the intervals of the metrics count each case once.",
    "Each interval and test is at 95% by itself. Among several metrics, one may stand out by chance.",
];

/// The answer, what qualifies it, and then each metric.
pub fn conclusions(summary: &Summary, cautions: &[String]) -> Vec<String> {
    let answer = &summary.answer;
    let mut sentences = vec![answer.headline.clone(), answer.judge.clone()];
    sentences.extend(answer.details.iter().chain(cautions).cloned());
    if summary.comparable_pairs == 0 {
        sentences.push("Nothing can be concluded about cost: in no pair did both runs succeed.".to_owned());
        return sentences;
    }
    let mut unmeasured = Vec::new();
    for (metric, effect) in &summary.metrics {
        match effect.observed_pairs {
            0 => unmeasured.push(metric.words()),
            _ => sentences.push(effect.sentence(*metric, &summary.arms[1])),
        }
    }
    if !unmeasured.is_empty() {
        sentences.push(format!("Not measured in any comparable pair: {}.", unmeasured.join(", ")));
    }
    sentences
}

/// What could make the answer misleading.
pub fn cautions(summary: &Summary, results: &[RunResult]) -> Vec<String> {
    let (Success { without_maps, with_maps, paired, .. }, [control, treatment]) = (&summary.success, &summary.arms);
    let observed = forge_wording::count(without_maps.observed_runs + with_maps.observed_runs, "observed run");
    let is_undecided = |run: &RunResult| {
        use OracleOutcome::{Crashed, Flaky, NotStarted, TimedOut, UnreadableReport};
        run.standing() == PairStatus::OracleRequired
            || matches!(run.oracle, Some(Reported::As(Crashed | Flaky | NotStarted | TimedOut | UnreadableReport)))
    };
    type IsOfKind<'a> = &'a dyn Fn(&RunResult) -> bool;
    let kinds: [(IsOfKind, &str); 3] = [
        (&|run| run.standing() == PairStatus::ExecutionIncomplete, "ended with no work to judge"),
        (&is_undecided, "got no clear result from the hidden tests"),
        (&|run| run.lacks_a_check_result(), "had checks that were not run or whose result is unknown"),
    ];
    let mut sentences = Vec::new();
    for (is_of_kind, words) in kinds {
        let count = results.iter().filter(|run| is_of_kind(run)).count();
        if count > 0 {
            sentences.push(format!("{count} of {observed} {words}. Such a run counts as no success."));
        }
    }
    let [without, with] = [without_maps, with_maps].map(|arm| arm.planned_runs - arm.observed_runs);
    if without + with > 0 {
        sentences.push(format!(
            "Observations are missing for {} of {control} and {with} of {treatment}. They could change any figure.",
            forge_wording::count(without, "run")
        ));
    }
    let saves = |(metric, effect): (&Metric, &Effect)| metric.is_a_cost() && effect.verdict == Verdict::Lower;
    if paired.treatment.rate < paired.control.rate && summary.metrics.iter().any(saves) {
        sentences.push(format!(
            "A saving counts only pairs in which both arms succeeded, and {treatment} succeeded less often. It does not \
             show that {treatment} is better."
        ));
    }
    sentences
}

impl Effect<'_> {
    /// The difference as a share of the control's mean, with each case weighing the same.
    pub(super) fn change(&self) -> Option<String> {
        let [without, _, delta] = self.case_means()?;
        (without != 0.0).then(|| format!("{}%", points(delta / without)))
    }

    /// The difference, with its percentage.
    pub(super) fn size(&self, metric: Metric) -> String {
        let delta = self.mean_case_delta.map(|delta| metric.signed(delta.0)).unwrap_or_default();
        format!("{delta} a run{}", self.change().map(|change| format!(", or {change}")).unwrap_or_default())
    }

    pub(super) fn sentence(&self, metric: Metric, treatment: &Id) -> String {
        let (name, size, cases) =
            (metric.words(), self.size(metric), forge_wording::count(self.observed_cases, "case"));
        let Some(interval) = self.interval else {
            return format!(
                "{treatment} differs in {name} by {size}, but no conclusion from {cases}; it takes {FEWEST_CASES}."
            );
        };
        let finding = match self.verdict {
            Verdict::Lower => "is lower",
            Verdict::Higher => "is higher",
            Verdict::Inconclusive => "shows no clear difference",
        };
        let interval = span(interval, |bound| metric.signed(bound));
        format!("{treatment} {finding} in {name} ({size}; 95% interval {interval}, over {cases}).")
    }
}

impl Metric {
    fn words(self) -> &'static str {
        match self {
            Self::InputTokens => "input tokens",
            Self::OutputTokens => "output tokens",
            Self::CachedInputTokens => "cached input tokens",
            Self::LatencyMs => "latency",
            Self::SourceReadEvents => "source reads",
            Self::UniqueSourceFiles => "source files read",
            Self::SourceChars => "source characters read",
            Self::CostUsd => "cost",
        }
    }

    /// Whether less of it is better. Cached tokens are the cheap part of the input, so more of them may be a saving.
    pub(super) fn is_a_cost(self) -> bool {
        self != Self::CachedInputTokens
    }

    /// With its unit, unless it is a count.
    pub(super) fn amount(self, value: f64) -> String {
        match self {
            Self::LatencyMs => format!("{} s", number(value / 1000.0)),
            Self::CostUsd => format!("{}${}", if value < 0.0 { "-" } else { "" }, number(value.abs())),
            _ => number(value),
        }
    }

    pub(super) fn signed(self, value: f64) -> String {
        format!("{}{}", if value > 0.0 { "+" } else { "" }, self.amount(value))
    }

    pub(super) fn title(self) -> String {
        let (first, rest) = self.words().split_at(1);
        first.to_uppercase() + rest
    }
}

pub fn share(arm: &ArmSuccess) -> String {
    format!("{} of {}", arm.successful_runs, arm.observed_runs)
}

pub fn p_value(value: f64) -> String {
    if value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {value:.3}") }
}

pub fn span(interval: Interval, bound: impl Fn(f64) -> String) -> String {
    format!("{} to {}", bound(interval.low), bound(interval.high))
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// A difference of shares, in hundredths and with its sign.
pub fn points(difference: f64) -> String {
    if difference == 0.0 { "0".to_owned() } else { format!("{:+.1}", difference * 100.0) }
}

/// At least three significant digits, with commas between the thousands.
pub fn number(value: f64) -> String {
    const MOST_DECIMALS: f64 = 6.0;
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, MOST_DECIMALS) as usize;
    let digits = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let fraction = fraction.trim_end_matches('0');
    let (sign, point) = (if value < 0.0 { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
    [sign, &groups.join(","), point, fraction].concat()
}
