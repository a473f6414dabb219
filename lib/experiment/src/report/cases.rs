//! The tables of a report that name cases, each by its task.

use std::collections::BTreeMap;

use forge_pack::cases::Case;

use super::{
    Report, by_case,
    effects::CasePairs,
    outline::{Block, Cell, figure, header},
    success::{self, ArmSuccess},
    wording::share,
};

/// One case, over its pairs in which both runs were observed.
struct Line<'r, 'a> {
    case: &'a Case,
    pairs: CasePairs<'r, 'a>,
    arms: [ArmSuccess; 2],
    gain: Option<f64>,
}

impl<'a> Report<'a> {
    /// The cases in which the treatment did worse, and why.
    pub(super) fn worse_cases(&self) -> Vec<Block<'_>> {
        let [control, treatment] = &self.summary.arms;
        let mut rows = vec![header("Task", [control.to_string(), treatment.to_string()])];
        rows[0].push(Cell::Words(format!("Why {treatment} failed")));
        for line in self.lines().iter().filter(|line| line.gain.is_some_and(|gain| gain < 0.0)) {
            let mut reasons = BTreeMap::new();
            for reason in line.pairs.iter().filter_map(|[_, run]| run.shortfall()) {
                *reasons.entry(reason).or_insert(0) += 1;
            }
            let reason = |(reason, count): (&str, usize)| {
                if count > 1 { format!("{reason} ({count} runs)") } else { String::from(reason) }
            };
            let reasons: Vec<String> = reasons.into_iter().map(reason).collect();
            let shares = line.arms.each_ref().map(|arm| Cell::Figure(share(arm)));
            rows.push([line.task()].into_iter().chain(shares).chain([Cell::Words(reasons.join("; "))]).collect());
        }
        if rows.len() == 1 {
            let cases = forge_wording::count(self.summary.success.paired.observed_cases, "case");
            return vec![Block::Paragraph(format!("None, of the {cases} that both arms have run."))];
        }
        let cases = forge_wording::count(rows.len() - 1, "case");
        vec![
            Block::Paragraph(format!("In {cases}, {treatment} succeeded less often than {control}.")),
            Block::Table(rows),
        ]
    }

    pub(super) fn all_cases(&self) -> Vec<Block<'_>> {
        let [control, treatment] = &self.summary.arms;
        let measured = || self.summary.metrics.iter().filter(|(_, effect)| effect.observed_pairs > 0);
        let names = [control.to_string(), treatment.to_string()].into_iter();
        let mut rows = vec![header("Task", names.chain(measured().map(|(metric, _)| metric.title())))];
        rows[0].insert(1, Cell::Words("Result".to_owned()));
        for line in self.lines() {
            let mark = match line.gain {
                Some(gain) if gain < 0.0 => Cell::Marked("worse", "▼ worse"),
                Some(gain) if gain > 0.0 => Cell::Marked("better", "▲ better"),
                Some(_) => Cell::Marked("same", "same"),
                None => Cell::Marked("same", "pending"),
            };
            let mut row = vec![line.task(), mark];
            row.extend(line.arms.iter().map(|arm| figure(arm.rate.map(|_| share(arm)))));
            for (metric, effect) in measured() {
                let means = effect.cases.iter().find(|means| *means.id == line.case.id);
                row.push(figure(means.map(|means| metric.signed(means.delta))));
            }
            rows.push(row);
        }
        let legend = format!(
            "All {}, with those first in which {treatment} did worse. Each arm has the runs that succeeded. A metric \
             has the mean of {treatment} minus {control}, where both succeeded.",
            forge_wording::count(self.plan.cases.len(), "case")
        );
        vec![Block::Paragraph(legend), Block::Table(rows)]
    }

    /// The greatest loss first, then the greatest gain, then ties, then what is pending.
    fn lines(&self) -> Vec<Line<'_, 'a>> {
        let mut lines = Vec::new();
        for (case, pairs) in self.plan.cases.iter().zip(by_case(self.plan, &self.results, &self.pairs)) {
            let pairs = success::observed(&pairs);
            let arms = ArmSuccess::of_both(&pairs);
            lines.push(Line { case, pairs, gain: success::gain(&arms), arms });
        }
        let rank = |line: &Line| match line.gain {
            Some(gain) if gain < 0.0 => gain,
            Some(gain) => 1.0 - gain,
            None => 2.0,
        };
        lines.sort_by(|one, other| rank(one).total_cmp(&rank(other)));
        lines
    }
}

impl Line<'_, '_> {
    fn task(&self) -> Cell {
        const LONGEST: usize = 100;
        let first = self.case.query.trim().lines().next().unwrap_or_default();
        let mut text: String = first.chars().take(LONGEST).collect();
        if text.len() < first.len() {
            text.push('…');
        }
        Cell::Task { text, id: self.case.id.to_string() }
    }
}
