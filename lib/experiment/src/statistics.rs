//! The intervals and the test of a report, all two-sided and at 95%.

use schemars::JsonSchema;
use serde::Serialize;
use statrs::{
    distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal, StudentsT},
    statistics::{Data, Median, Statistics},
};

/// The chance of a false finding that the report accepts for one figure.
pub const SIGNIFICANCE: f64 = 0.05;
/// With fewer cases, an interval rests almost wholly on the assumption that the differences are normal.
pub const FEWEST_CASES: usize = 5;

const UPPER_QUANTILE: f64 = 1.0 - SIGNIFICANCE / 2.0;

/// A 95% confidence interval.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// The sum is divided once, so that a mean of whole numbers is exact wherever it can be.
pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

pub fn median(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| Data::new(values.to_vec()).median())
}

/// Student's t interval for the mean of independent values. It is withheld under [`FEWEST_CASES`].
pub fn t_interval(values: &[f64]) -> Option<Interval> {
    let (centre, count) = (mean(values).filter(|_| values.len() >= FEWEST_CASES)?, values.len() as f64);
    let quantile = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(UPPER_QUANTILE);
    let deviations: Vec<f64> = values.iter().map(|value| value - centre).collect();
    let margin = quantile * deviations.std_dev() / count.sqrt();
    Some(Interval { low: centre - margin, high: centre + margin })
}

/// Wilson's score interval for a rate.
pub fn wilson_interval(successes: usize, trials: usize) -> Option<Interval> {
    let (hits, count, z) = (successes as f64, trials as f64, Normal::standard().inverse_cdf(UPPER_QUANTILE));
    let centre = (hits + z * z / 2.0) / (count + z * z);
    let margin = z * (hits * (count - hits) / count + z * z / 4.0).sqrt() / (count + z * z);
    // At the ends, rounding would leave the bound a hair off the rate itself.
    (trials > 0).then_some(Interval {
        low: if successes == 0 { 0.0 } else { centre - margin },
        high: if successes == trials { 1.0 } else { centre + margin },
    })
}

/// The exact p-value of a split at least this uneven, if each side is as likely. `None` with nothing to split.
pub fn sign_test(wins: usize, losses: usize) -> Option<f64> {
    let tosses = Binomial::new(0.5, (wins + losses) as u64).ok().filter(|_| wins + losses > 0)?;
    Some(if wins.abs_diff(losses) <= 1 { 1.0 } else { 2.0 * tosses.cdf(wins.min(losses) as u64) })
}
