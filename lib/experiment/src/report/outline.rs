//! What the report for people holds, in order. Text, Markdown and HTML each print this one outline.

use serde_json::json;

use super::{
    Report, by_case,
    effects::{ArmSuccess, Effect, Success},
    results::PerMetric,
    wording::{counted, number, p_value, percent, signed, span},
};
use crate::figure::Figure;

pub const TITLE: &str = "Benchmark: with maps against without";

pub struct Section<'r> {
    pub title: &'static str,
    pub blocks: Vec<Block<'r>>,
}

pub enum Block<'r> {
    Paragraph(String),
    Bullets(Vec<String>),
    /// The first row is the header.
    Table(Vec<Vec<Cell>>),
    SuccessPlot(&'r Success),
    EffectPlots(&'r PerMetric<Effect<'r>>),
}

#[derive(Clone)]
pub enum Cell {
    Words(String),
    /// Set flush right.
    Figure(String),
    /// Text that came from a file, and must be kept inert.
    Quoted(String),
}

impl Report<'_> {
    pub(super) fn outline(&self, with_cases: bool) -> Vec<Section<'_>> {
        let summary = &self.summary;
        let statuses: Vec<_> = summary.pair_statuses.iter().rev().map(|(it, count)| format!("{count} {it}")).collect();
        let comparable = format!(
            "Pairs in which both runs succeeded. Of {}: {}. A delta is with maps minus without. \
             \"By case\" weighs each case equally; the interval and the conclusions are about that mean.",
            counted(summary.total_pairs, "pair"),
            statuses.join(", ")
        );
        let unqualified = &summary.not_quality_qualified;
        let completed = format!(
            "{} in which both runs completed, whatever their reviews and checks say. A cheap run here may be a wrong one.",
            counted(unqualified.completed_pairs, "pair")
        );
        let completed = if unqualified.completed_pairs == summary.comparable_pairs {
            vec![Block::Paragraph("Every pair in which both runs completed is comparable.".to_owned())]
        } else {
            effects(completed, &unqualified.metrics)
        };
        let limitations = summary.limitations.iter().map(ToString::to_string).collect();
        let sections = [
            Some(("What can be concluded", vec![Block::Bullets(summary.conclusions.clone())])),
            Some(("Success", success(&summary.success))),
            Some(("Comparable pairs", effects(comparable, &summary.metrics))),
            Some(("All completed pairs (not quality-qualified)", completed)),
            with_cases.then(|| ("Cases", self.cases())),
            Some(("Limitations", vec![Block::Bullets(limitations)])),
            Some(("Experiment", vec![self.experiment()])),
        ];
        sections.into_iter().flatten().map(|(title, blocks)| Section { title, blocks }).collect()
    }

    fn cases(&self) -> Vec<Block<'_>> {
        let measured = || self.summary.metrics.iter().filter(|(_, effect)| effect.observed_pairs > 0);
        let names = ["Without maps", "With maps"].map(str::to_owned).into_iter();
        let mut rows = vec![header("Case", names.chain(measured().map(|(metric, _)| metric.title())))];
        for pairs in by_case(self.plan, &self.results, &self.pairs) {
            let id = pairs[0][0].case_id;
            let shares = ArmSuccess::of_both(&pairs).map(|arm| arm.rate.map(|_| successes(&arm)));
            let deltas = measured().map(|(_, it)| it.cases.iter().find(|it| it.id == id).map(|it| signed(it.delta)));
            rows.push(row(Cell::Quoted(id.to_string()), shares.into_iter().chain(deltas)));
        }
        let legend = "The runs that succeeded in each arm, and the mean deltas of the comparable pairs.";
        vec![Block::Paragraph(legend.to_owned()), Block::Table(rows)]
    }

    fn experiment(&self) -> Block<'_> {
        let plan = self.plan;
        let size =
            format!("{}, {}", counted(plan.cases.len(), "case"), counted(plan.repetitions as usize, "repetition"));
        let facts = [
            ("Field", Cell::Words("Value".to_owned())),
            ("Size", Cell::Words(size)),
            ("Model", Cell::Quoted(format!("{} {}", plan.model.provider, plan.model.name))),
            ("Settings", Cell::Quoted(json!(plan.model.settings).to_string())),
            ("Root", Cell::Quoted(plan.binding.root.clone())),
            ("Snapshot", Cell::Quoted(plan.binding.snapshot_id.clone())),
            ("Plan", Cell::Quoted(plan.id.0.clone())),
        ];
        Block::Table(facts.into_iter().map(|(name, value)| vec![Cell::Words(name.to_owned()), value]).collect())
    }
}

fn success(success: &Success) -> Vec<Block<'_>> {
    let mut rows = vec![header("Arm", ["Succeeded", "Rate", "95% interval", "Not observed"])];
    for (name, arm) in success.arms() {
        let (interval, missing) = (arm.interval.map(|it| span(it, percent)), arm.planned_runs - arm.observed_runs);
        let cells = [Some(successes(arm)), arm.rate.map(percent), interval, Some(missing.to_string())];
        rows.push(row(Cell::Words(name.to_owned()), cells));
    }
    let test = &success.sign_test;
    let split = format!(
        "Cases better with maps: {}; better without: {}; tied: {}. {}",
        test.cases_better_with_maps,
        test.cases_better_without_maps,
        test.tied_cases,
        test.p_value.map_or("There is nothing to test.".to_owned(), |it| format!("Exact sign test: {}.", p_value(it)))
    );
    let rule =
        "A run succeeds if it completes, a reviewer accepts it and all its checks pass. Every observed run counts.";
    vec![Block::Paragraph(rule.to_owned()), Block::Table(rows), Block::SuccessPlot(success), Block::Paragraph(split)]
}

fn effects<'r>(legend: String, effects: &'r PerMetric<Effect<'r>>) -> Vec<Block<'r>> {
    if effects.values().all(|effect| effect.observed_pairs == 0) {
        return vec![Block::Paragraph(legend), Block::Paragraph("No metric was measured in such a pair.".to_owned())];
    }
    let names = ["Pairs", "Cases", "Without", "With", "Mean delta", "Median", "Change", "By case", "95% interval"];
    let mut rows = vec![header("Metric", names)];
    for (metric, effect) in effects {
        let shown = |figure: Option<Figure>, show: fn(f64) -> String| figure.map(|figure| show(figure.0));
        let cells = [
            Some(effect.observed_pairs.to_string()),
            Some(effect.observed_cases.to_string()),
            shown(effect.mean_without_maps, number),
            shown(effect.mean_with_maps, number),
            shown(effect.mean_delta_with_minus_without, signed),
            shown(effect.median_delta_with_minus_without, signed),
            effect.relative_change.map(|change| format!("{:+.1}%", change * 100.0)),
            shown(effect.mean_case_delta, signed),
            effect.interval.map(|interval| span(interval, signed)),
        ];
        rows.push(row(Cell::Words(metric.title()), cells));
    }
    vec![Block::Paragraph(legend), Block::Table(rows), Block::EffectPlots(effects)]
}

fn successes(arm: &ArmSuccess) -> String {
    format!("{} of {}", arm.successful_runs, arm.observed_runs)
}

fn header(first: &str, figures: impl IntoIterator<Item = impl Into<String>>) -> Vec<Cell> {
    row(Cell::Words(first.to_owned()), figures.into_iter().map(|name| Some(name.into())))
}

fn row(first: Cell, figures: impl IntoIterator<Item = Option<String>>) -> Vec<Cell> {
    let figures = figures.into_iter().map(|figure| Cell::Figure(figure.unwrap_or_else(|| "n/a".to_owned())));
    [first].into_iter().chain(figures).collect()
}
