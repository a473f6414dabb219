//! What the report for people holds, in order. Text, Markdown and HTML each print this one outline.

use std::collections::BTreeMap;

use forge_records::values::Id;

use super::{
    Report, by_case,
    effects::Effect,
    results::PerMetric,
    success::{self, Paired},
    wording::{percent, share, span},
};

pub struct Section<'r> {
    pub title: &'static str,
    pub blocks: Vec<Block<'r>>,
}

/// Any text in a block may hold words from a file, and is kept inert.
pub enum Block<'r> {
    /// A headline, and the sentences that back it.
    Answer(&'r str, Vec<&'r str>),
    Paragraph(String),
    Bullets(Vec<String>),
    /// The first row is the header.
    Table(Vec<Vec<Cell>>),
    SuccessPlots(&'r Paired),
    EffectPlots(&'r PerMetric<Effect<'r>>),
}

#[derive(Clone)]
pub enum Cell {
    Words(String),
    /// Set flush right.
    Figure(String),
    /// Set as code.
    Quoted(String),
    Task {
        text: String,
        id: String,
    },
    /// The class that colours it, and its words.
    Marked(&'static str, &'static str),
}

impl Report<'_> {
    pub(super) fn title(&self) -> String {
        format!("Benchmark: {} against {}", self.summary.arms[1], self.summary.arms[0])
    }

    pub(super) fn outline(&self, with_cases: bool) -> Vec<Section<'_>> {
        let (summary, answer) = (&self.summary, &self.summary.answer);
        let backing = [&answer.judge].into_iter().chain(&answer.details).map(String::as_str).collect();
        let mut opening = vec![Block::Answer(&answer.headline, backing)];
        if !self.cautions.is_empty() {
            opening.push(Block::Bullets(self.cautions.clone()));
        }
        let mut sections = vec![("Answer", opening)];
        if summary.success.paired.observed_cases > 0 {
            let statuses: Vec<_> =
                summary.pair_statuses.iter().rev().map(|(it, count)| format!("{count} {it}")).collect();
            let comparable = format!(
                "Only a pair in which both runs succeeded is comparable. Of {}: {}.",
                forge_wording::count(summary.total_pairs, "pair"),
                statuses.join(", ")
            );
            sections.push(("Cases that got worse", self.worse_cases()));
            sections.push(("Success", self.success()));
            sections.push(("Cost where both succeeded", effects(comparable, &summary.arms, &summary.metrics, true)));
        }
        let unqualified = &summary.not_quality_qualified;
        if unqualified.completed_pairs > summary.comparable_pairs {
            let completed = format!(
                "{} in which both runs completed, whether or not they succeeded. A cheap run here may be a wrong one.",
                forge_wording::count(unqualified.completed_pairs, "pair")
            );
            sections
                .push(("Cost of all completed pairs", effects(completed, &summary.arms, &unqualified.metrics, false)));
        }
        if with_cases {
            sections.push(("Cases", self.all_cases()));
        }
        sections
            .push(("Limitations", vec![Block::Bullets(summary.limitations.iter().map(ToString::to_string).collect())]));
        sections.push(("Experiment", vec![self.experiment(), Block::Paragraph(self.plan.sensitivity())]));
        sections.into_iter().map(|(title, blocks)| Section { title, blocks }).collect()
    }

    fn success(&self) -> Vec<Block<'_>> {
        let (arms, paired) = (&self.summary.arms, &self.summary.success.paired);
        let mut rates = vec![header("Arm", ["Succeeded", "Rate", "95% interval"])];
        for (name, arm) in arms.iter().zip(paired.arms()) {
            let cells = [Some(share(arm)), arm.rate.map(percent), arm.interval.map(|it| span(it, percent))];
            rates.push(row(name, cells));
        }
        let mut counts = BTreeMap::<_, [usize; 2]>::new();
        for pair in success::observed(&by_case(self.plan, &self.results, &self.pairs).concat()) {
            for (side, run) in pair.into_iter().enumerate() {
                counts.entry(run.shortfall()).or_default()[side] += 1;
            }
        }
        let mut endings = vec![header("How the runs ended", arms.iter().map(ToString::to_string))];
        for (shortfall, counts) in counts {
            endings.push(row(shortfall.unwrap_or("succeeded"), counts.map(|count| Some(count.to_string()))));
        }
        let scope = format!(
            "Over the {} in which both runs were observed, so that the arms cover the same work. Failed runs count too.",
            forge_wording::count(paired.control.observed_runs, "pair")
        );
        vec![Block::Paragraph(scope), Block::Table(rates), Block::SuccessPlots(paired), Block::Table(endings)]
    }

    fn experiment(&self) -> Block<'_> {
        let (plan, [control, treatment]) = (self.plan, &self.summary.arms);
        let size = format!(
            "{}, {}",
            forge_wording::count(plan.cases.len(), "case"),
            forge_wording::count(plan.repetitions as usize, "repetition")
        );
        let facts = [
            ("Field", Cell::Words("Value".to_owned())),
            ("Size", Cell::Words(size)),
            (&**control, Cell::Quoted(plan.describe_arm(0))),
            (&**treatment, Cell::Quoted(plan.describe_arm(1))),
            ("Root", Cell::Quoted(plan.binding.root.clone())),
            ("Snapshot", Cell::Quoted(plan.binding.snapshot_id.clone())),
            ("Plan", Cell::Quoted(plan.id.0.clone())),
        ];
        Block::Table(facts.into_iter().map(|(name, value)| vec![Cell::Words(name.to_owned()), value]).collect())
    }
}

fn effects<'r>(scope: String, arms: &[Id; 2], effects: &'r PerMetric<Effect<'r>>, with_plots: bool) -> Vec<Block<'r>> {
    let [control, treatment] = arms;
    let mut rows =
        vec![header("Mean of a run", [&**control, &**treatment, "Difference", "Change", "95% interval", "Cases"])];
    for (metric, effect) in effects {
        let Some([without, with, delta]) = effect.case_means() else { continue };
        let cells = [
            Some(metric.amount(without)),
            Some(metric.amount(with)),
            Some(metric.signed(delta)),
            effect.change(),
            effect.interval.map(|interval| span(interval, |bound| metric.signed(bound))),
            Some(effect.observed_cases.to_string()),
        ];
        rows.push(row(&metric.title(), cells));
    }
    if rows.len() == 1 {
        return vec![Block::Paragraph(format!("{scope} No metric was measured in such a pair."))];
    }
    let legend = format!("{scope} Each case weighs the same, and a difference is {treatment} minus {control}.");
    let mut blocks = vec![Block::Paragraph(legend), Block::Table(rows)];
    if with_plots {
        blocks.push(Block::EffectPlots(effects));
    }
    blocks
}

pub fn header(first: &str, figures: impl IntoIterator<Item = impl Into<String>>) -> Vec<Cell> {
    row(first, figures.into_iter().map(|name| Some(name.into())))
}

fn row(first: &str, figures: impl IntoIterator<Item = Option<String>>) -> Vec<Cell> {
    [Cell::Words(first.to_owned())].into_iter().chain(figures.into_iter().map(figure)).collect()
}

pub fn figure(text: Option<String>) -> Cell {
    Cell::Figure(text.unwrap_or_else(|| "n/a".to_owned()))
}
