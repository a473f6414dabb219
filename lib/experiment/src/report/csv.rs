//! The report as a table with a row for each pair. A gap is an empty cell.

use forge_query::render::csv::{cell, line};
use serde_json::{Value, json};

use super::{
    Report,
    results::{Metric, Pair, PairStatus},
};

impl Report<'_> {
    pub fn to_csv(&self) -> String {
        let header = line(self.columns(&self.pairs[0]).into_iter().map(|(name, _)| name));
        let row = |pair| line(self.columns(pair).iter().map(|(_, value)| cell(value)));
        [header].into_iter().chain(self.pairs.iter().map(row)).collect()
    }

    fn columns(&self, pair: &Pair) -> Vec<(String, Value)> {
        let own = [
            ("caseId", json!(pair.case_id)),
            ("repetition", json!(pair.repetition)),
            ("comparable", json!(pair.comparable)),
            ("status", json!(pair.status)),
        ];
        let mut columns = Vec::from(own.map(|(name, value)| (name.to_owned(), value)));
        for (metric, delta) in pair.delta_with_minus_without.iter().filter(|(metric, _)| **metric != Metric::CostUsd) {
            columns.push((format!("deltaWithMinusWithout.{metric}"), json!(delta)));
        }
        // Cost and the oracle are optional parts of a benchmark, and come last.
        let cost = json!(pair.delta_with_minus_without[&Metric::CostUsd]);
        let mut last = vec![(format!("deltaWithMinusWithout.{}", Metric::CostUsd), cost)];
        for (arm, run) in ["withoutMaps", "withMaps"].into_iter().zip(pair.runs.map(|index| &self.results[index])) {
            let succeeded = (run.standing() != PairStatus::Pending).then(|| run.standing() == PairStatus::Comparable);
            let facts = [
                ("runId", json!(run.run_id)),
                ("status", json!(run.status)),
                ("review", json!(run.review)),
                ("checks", json!(run.checks)),
                ("succeeded", json!(succeeded)),
            ];
            columns.extend(facts.map(|(name, value)| (format!("{arm}.{name}"), value)));
            for (metric, value) in &run.metrics {
                let list = if *metric == Metric::CostUsd { &mut last } else { &mut columns };
                list.push((format!("{arm}.{metric}"), json!(value)));
            }
            last.push((format!("{arm}.oracle"), json!(run.oracle)));
        }
        columns.extend(last);
        columns
    }
}
