//! Compares a tier's usual model with its neighbour, on the tasks that were drawn between them. Start at [`rows`].

use std::collections::BTreeMap;

use forge_experiment::statistics::{Interval, median};
use forge_recorder::events::Draw;
use forge_roles::{Choice, ModelName, Tier};
use forge_wording::words;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::estimates::{Arms, Weights, bootstrap};
use crate::runs::{Recorded, Runs, TaskLog};

/// Advice is taken only when the neighbour has this many outcomes. Looking after every task would find an effect by luck.
const CHECKPOINTS: [usize; 3] = [30, 60, 120];
/// With fewer of the neighbour's outcomes, or from fewer runs, resampling tells nothing.
const FEWEST_TASKS: usize = 10;
const FEWEST_RUNS: usize = 3;
/// How much lower a cheaper model's pass rate may be.
const MARGIN: f64 = 0.10;

/// One pair of models in one tier. Pairs are never pooled.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Randomized {
    pub tier: Tier,
    pub usual_model: ModelName,
    pub neighbour_model: ModelName,
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Those that have been reached. They count from the first draw, whatever `--since` says.
    pub checkpoints: Vec<Checkpoint>,
    /// That of the latest checkpoint.
    pub advice: Advice,
}

#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    pub usual: Arm,
    pub neighbour: Arm,
    /// The neighbour's pass rate less the usual model's.
    pub difference: Option<f64>,
    /// From a bootstrap over runs, at 95%. Null until the neighbour has 10 outcomes from 3 runs.
    pub interval: Option<Interval>,
}

/// The tasks that were drawn for one model, whatever ran afterwards.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Arm {
    pub assigned: usize,
    /// The tasks whose first attempt passed or failed.
    pub observed: usize,
    /// The share of the assigned tasks that have no such outcome.
    pub attrition: Option<f64>,
    /// Hájek's estimate.
    pub pass_rate: Option<f64>,
    /// Kish's effective sample size.
    pub effective_n: f64,
    pub median_worker_ms: Option<f64>,
}

/// The comparison as it stood at the moment of one of the neighbour's outcomes.
#[derive(Serialize, JsonSchema)]
pub struct Checkpoint {
    /// Which outcome that was.
    pub tasks: usize,
    #[schemars(with = "String")]
    pub time: Timestamp,
    #[serde(flatten)]
    pub comparison: Comparison,
    pub advice: Advice,
}

words! {
    Advice in "snake_case" {
        /// No checkpoint has been reached.
        TooEarly,
        /// The evidence does not favour the neighbour.
        KeepUsual,
        /// In the tier `low`: the stronger neighbour passes more often.
        Recommended,
        /// In another tier: the cheaper neighbour is faster, and passes nearly as often or better.
        NonInferior,
    }
}

/// A task in an arm.
struct Subject<'a> {
    /// The place of its run among all.
    run: usize,
    draw: &'a Recorded<Draw>,
    task: &'a TaskLog,
}

pub fn rows(runs: &Runs, since: Timestamp) -> Vec<Randomized> {
    let mut pairs = BTreeMap::<_, Vec<Subject>>::new();
    for (run, log) in runs.all.iter().enumerate() {
        for task in log.tasks.values() {
            if let Some(draw) = task.standing_draw().filter(|draw| draw.propensity > 0.0 && draw.propensity <= 1.0) {
                pairs.entry((draw.tier, &draw.usual, &draw.neighbour)).or_default().push(Subject { run, draw, task });
            }
        }
    }
    let row = |((tier, usual, neighbour), subjects): ((Tier, &ModelName, &ModelName), Vec<Subject>)| {
        let recent: Vec<&Subject> = subjects.iter().filter(|subject| subject.draw.envelope.time >= since).collect();
        let checkpoints = checkpoints(tier, &subjects);
        (!recent.is_empty()).then(|| Randomized {
            tier,
            usual_model: usual.clone(),
            neighbour_model: neighbour.clone(),
            comparison: Comparison::at(Timestamp::MAX, &recent),
            advice: checkpoints.last().map_or(Advice::TooEarly, |checkpoint| checkpoint.advice),
            checkpoints,
        })
    };
    pairs.into_iter().filter_map(row).collect()
}

/// A checkpoint sees only the events up to its moment, so later ones cannot revise it.
fn checkpoints(tier: Tier, subjects: &[Subject]) -> Vec<Checkpoint> {
    let neighbours = subjects.iter().filter(|subject| subject.draw.choice == Choice::Neighbour);
    let mut times: Vec<Timestamp> = neighbours.filter_map(Subject::first_outcome).collect();
    times.sort_unstable();
    let checkpoint = |tasks: usize| {
        let time = *times.get(tasks - 1)?;
        let drawn: Vec<&Subject> = subjects.iter().filter(|subject| subject.draw.envelope.time <= time).collect();
        let comparison = Comparison::at(time, &drawn);
        Some(Checkpoint { tasks, time, advice: comparison.advice(tier), comparison })
    };
    CHECKPOINTS.into_iter().filter_map(checkpoint).collect()
}

impl Subject<'_> {
    /// When its first attempt first passed or failed.
    fn first_outcome(&self) -> Option<Timestamp> {
        let mut ends = self.task.executions.values().filter_map(|execution| execution.end.as_ref());
        ends.find(|end| end.attempt == 1 && matches!(end.label(), Some(Ok(_)))).map(|end| end.envelope.time)
    }
}

impl Comparison {
    fn at(time: Timestamp, subjects: &[&Subject]) -> Self {
        let mut runs = BTreeMap::<usize, Arms>::new();
        let mut arm = |choice: Choice| {
            let (mut assigned, mut observed, mut weights, mut times) = (0, 0, Weights::default(), Vec::new());
            for subject in subjects.iter().filter(|subject| subject.draw.choice == choice) {
                assigned += 1;
                let Some(first) = subject.task.attempts_at(time).remove(&1) else { continue };
                let Ok(passed) = first.label else { continue };
                let (weight, run) =
                    (Weights::of(subject.draw.propensity, passed), runs.entry(subject.run).or_default());
                let of_run = if choice == Choice::Usual { &mut run.usual } else { &mut run.neighbour };
                (observed, weights, *of_run) = (observed + 1, weights.plus(weight), of_run.plus(weight));
                times.extend(first.worker_ms());
            }
            Arm {
                assigned,
                observed,
                attrition: (assigned > 0).then(|| (assigned - observed) as f64 / assigned as f64),
                pass_rate: weights.pass_rate(),
                effective_n: weights.effective_n(),
                median_worker_ms: median(&times),
            }
        };
        let (usual, neighbour) = (arm(Choice::Usual), arm(Choice::Neighbour));
        let runs: Vec<Arms> = runs.into_values().collect();
        let neighbour_runs = runs.iter().filter(|run| !run.neighbour.is_empty()).count();
        let is_enough = neighbour.observed >= FEWEST_TASKS && neighbour_runs >= FEWEST_RUNS;
        let difference = neighbour.pass_rate.zip(usual.pass_rate).map(|(neighbour, usual)| neighbour - usual);
        Self { usual, neighbour, difference, interval: is_enough.then(|| bootstrap(&runs)).flatten() }
    }

    fn advice(&self, tier: Tier) -> Advice {
        // A bound that is exactly on a threshold must not clear it by a rounding error.
        let exceeds = |threshold: f64| self.interval.is_some_and(|interval| interval.low > threshold + 1e-9);
        let times = self.neighbour.median_worker_ms.zip(self.usual.median_worker_ms);
        match tier {
            Tier::Low if exceeds(0.0) => Advice::Recommended,
            Tier::Medium | Tier::High
                if exceeds(-MARGIN) && times.is_some_and(|(neighbour, usual)| neighbour < usual) =>
            {
                Advice::NonInferior
            }
            _ => Advice::KeepUsual,
        }
    }
}
