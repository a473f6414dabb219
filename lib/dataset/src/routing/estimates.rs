//! Weighted pass rates, and the interval of their difference. Only sums, products and quotients are used, in a fixed
//! order, so every machine gets the same figures.

use forge_experiment::statistics::{Interval, SIGNIFICANCE};

use crate::seeded::Seeded;

const RESAMPLES: usize = 2000;

/// Sums over the tasks of one arm that have an outcome, each weighted by the inverse of its propensity.
#[derive(Clone, Copy, Default)]
pub struct Weights {
    all: f64,
    passed: f64,
    squares: f64,
}

impl Weights {
    pub fn of(propensity: f64, passed: bool) -> Self {
        let weight = 1.0 / propensity;
        Self { all: weight, passed: if passed { weight } else { 0.0 }, squares: weight * weight }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { all: self.all + other.all, passed: self.passed + other.passed, squares: self.squares + other.squares }
    }

    pub fn is_empty(self) -> bool {
        self.all == 0.0
    }

    /// Hájek's estimate, which divides by the sum of the weights.
    pub fn pass_rate(self) -> Option<f64> {
        (!self.is_empty()).then(|| self.passed / self.all)
    }

    /// Kish's effective sample size.
    pub fn effective_n(self) -> f64 {
        if self.is_empty() { 0.0 } else { self.all * self.all / self.squares }
    }
}

/// The two arms of one run, or of several.
#[derive(Clone, Copy, Default)]
pub struct Arms {
    pub usual: Weights,
    pub neighbour: Weights,
}

impl Arms {
    pub fn plus(self, other: Self) -> Self {
        Self { usual: self.usual.plus(other.usual), neighbour: self.neighbour.plus(other.neighbour) }
    }

    /// The neighbour's pass rate less the usual model's.
    pub fn difference(self) -> Option<f64> {
        Some(self.neighbour.pass_rate()? - self.usual.pass_rate()?)
    }
}

/// The percentile interval of the difference. Whole runs are resampled, because the tasks of one share a repository, an
/// author and a day. A resample that lacks an arm is left out.
pub fn bootstrap(runs: &[Arms]) -> Option<Interval> {
    let mut draws = Seeded::new(&"bootstrap");
    let mut resample = || runs.iter().map(|_| runs[draws.index(runs.len())]).fold(Arms::default(), Arms::plus);
    let mut differences: Vec<f64> = (0..RESAMPLES).filter_map(|_| resample().difference()).collect();
    differences.sort_by(f64::total_cmp);
    let tail = (differences.len() as f64 * SIGNIFICANCE / 2.0) as usize;
    Some(Interval { low: *differences.get(tail)?, high: differences[differences.len() - 1 - tail] })
}
