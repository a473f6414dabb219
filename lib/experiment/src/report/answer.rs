//! The one answer of a report: which arm, by how much, how sure, and on whose word. Start at [`Answer::new`].

use std::collections::BTreeSet;

use forge_records::values::{Id, Word};
use forge_wording::count;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    effects::{CasePairs, Effect, Verdict},
    results::{Metric, PerMetric},
    success::{self, ArmSuccess, Success},
    wording::{p_value, percent, points, span},
};
use crate::{
    plan::Plan,
    statistics::{FEWEST_UNEQUAL_CASES, SIGNIFICANCE},
};

/// What a run costs, by the first of these that was measured.
const COSTS: [Metric; 2] = [Metric::CostUsd, Metric::InputTokens];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Answer<'a> {
    /// The arm that succeeded more often, if the evidence shows one.
    pub better: Option<Id>,
    pub headline: String,
    /// How sure the headline is, and what a run costs.
    pub details: Vec<String>,
    /// Who decided success, in words.
    pub judge: String,
    /// The cases in which the treatment succeeded less often than the control.
    pub cases_worse: Vec<&'a Word>,
    pub cases_better: Vec<&'a Word>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(
        plan: &Plan,
        arms: &[Id; 2],
        cases: &[CasePairs<'_, 'a>],
        success: &Success,
        metrics: &PerMetric<Effect>,
    ) -> Self {
        let (mut cases_worse, mut cases_better) = (Vec::new(), Vec::new());
        for pairs in cases {
            match success::gain(&ArmSuccess::of_both(&success::observed(pairs))) {
                Some(gain) if gain < 0.0 => cases_worse.push(pairs[0][0].case_id),
                Some(gain) if gain > 0.0 => cases_better.push(pairs[0][0].case_id),
                _ => {}
            }
        }
        let winner = match success.verdict {
            Verdict::Lower => Some(0),
            Verdict::Higher => Some(1),
            Verdict::Inconclusive => None,
        };
        let mut details = Vec::from_iter(certainty(arms, success));
        if let Some(metric) = COSTS.into_iter().find(|metric| metrics[metric].observed_pairs > 0) {
            details.push(format!("Where both arms succeeded: {}", metrics[&metric].sentence(metric, &arms[1])));
        }
        let (observed, planned) = (success.paired.control.observed_runs, success.without_maps.planned_runs);
        if observed > 0 && observed < planned {
            details.push(format!("This is partial: both runs were observed in only {observed} of {planned} pairs."));
        }
        let better = winner.map(|side| arms[side].clone());
        let (headline, judge) = (headline(arms, success, winner), judge(plan, cases));
        Self { better, headline, details, judge, cases_worse, cases_better }
    }
}

fn headline(arms: &[Id; 2], success: &Success, winner: Option<usize>) -> String {
    let sides = success.paired.arms();
    let share = |side: usize| {
        let ArmSuccess { successful_runs, observed_runs, rate, .. } = sides[side];
        format!("{successful_runs} of {} ({})", count(*observed_runs, "run"), percent(rate.unwrap_or_default()))
    };
    if sides[0].observed_runs == 0 {
        return "Nothing can be concluded: no pair has an observation of both its runs.".to_owned();
    }
    if sides.iter().all(|side| side.successful_runs == 0) {
        return format!("Neither arm succeeded in any of its {}.", count(sides[0].observed_runs, "run"));
    }
    match winner {
        Some(side) => {
            let (name, other) = (&arms[side], &arms[1 - side]);
            let did = if spans_zero(success) { "probably did" } else { "did" };
            format!("The {name} arm {did} better: it succeeded in {}, and {other} in {}.", share(side), share(1 - side))
        }
        None => format!(
            "Neither arm is shown to succeed more often: {} did in {}, and {} in {}.",
            arms[1],
            share(1),
            arms[0],
            share(0)
        ),
    }
}

fn certainty([control, treatment]: &[Id; 2], success: &Success) -> Option<String> {
    let (difference, interval) = success.paired.difference.zip(success.paired.interval)?;
    let (test, cases) = (&success.sign_test, success.paired.observed_cases);
    let (wins, losses) = (test.cases_better_with_maps, test.cases_better_without_maps);
    let chance = test.p_value.map(|value| format!(" (sign test, {})", p_value(value))).unwrap_or_default();
    let remark = match success.verdict {
        Verdict::Inconclusive if test.p_value.is_some_and(|value| value < SIGNIFICANCE) => {
            " The evidence is mixed, since the cases and the totals do not point the same way.".to_owned()
        }
        Verdict::Inconclusive if wins + losses > 0 && wins + losses < FEWEST_UNEQUAL_CASES => {
            format!(" To rule out chance, the arms must differ in at least {FEWEST_UNEQUAL_CASES} cases.")
        }
        Verdict::Inconclusive if !spans_zero(success) => {
            " That is borderline: the test does not rule out chance.".to_owned()
        }
        Verdict::Inconclusive => " That does not prove the arms equal.".to_owned(),
        _ if spans_zero(success) => " That is borderline: the interval allows for no difference.".to_owned(),
        _ => String::new(),
    };
    Some(format!(
        "The difference, {treatment} minus {control}, is {} percentage points (95% interval {}). Of {}, {treatment} \
         did better in {wins} and worse in {losses}{chance}.{remark}",
        points(difference),
        span(interval, points),
        count(cases, "case")
    ))
}

fn spans_zero(success: &Success) -> bool {
    success.paired.interval.is_none_or(|interval| interval.low <= 0.0 && interval.high >= 0.0)
}

fn judge(plan: &Plan, cases: &[CasePairs]) -> String {
    const MOST_NAMES: usize = 3;
    let (all, tested) = (plan.cases.len(), plan.cases.iter().filter(|case| case.oracle.is_some()).count());
    if tested == all {
        return "Each case's hidden tests decided success.".to_owned();
    }
    let reviewed = cases.iter().flatten().flatten().filter(|run| run.oracle.is_none());
    let reviewers: BTreeSet<&str> = reviewed.filter_map(|run| run.reviewer.as_deref()).collect();
    let mut names = Vec::from_iter(reviewers.iter().copied().take(MOST_NAMES)).join(", ");
    if reviewers.len() > MOST_NAMES {
        names += &format!(" and {} more", reviewers.len() - MOST_NAMES);
    }
    let who = if reviewers.is_empty() { "none has reported yet".to_owned() } else { names };
    let doubt = "No test showed that such a task was done.";
    match tested {
        0 => format!("A model or other reviewer judged success: {who}. {doubt}"),
        _ => format!(
            "Hidden tests decided {tested} of {all} cases. A model or other reviewer judged the rest: {who}. {doubt}"
        ),
    }
}
