//! How well each model does in each tier. Start at [`Dataset::routing`]. Nothing here changes a setting.

mod estimates;
mod randomized;

use std::{collections::BTreeMap, path::Path};

use forge_experiment::statistics::{Interval, mean, median, wilson_interval};
use forge_records::Result;
use forge_roles::{ModelName, Tier};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Dataset,
    labels::{Labelled, PassKind},
    runs::Runs,
};

pub use self::randomized::{Advice, Arm, Checkpoint, Comparison, Randomized};

pub struct Routing {
    pub observational: Vec<Observational>,
    pub randomized: Vec<Randomized>,
}

/// The tasks of one tier whose first attempt one model made, however that model came to be chosen.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Observational {
    pub tier: Option<Tier>,
    #[serde(flatten)]
    pub model: ModelName,
    /// Always true: hard tasks go to chosen models, so these rows do not compare the models.
    pub confounded: bool,
    pub tasks: usize,
    /// The first attempts that say nothing of the worker. The pass rate leaves them out.
    pub censored: usize,
    pub passed: usize,
    pub pass_rate: Option<f64>,
    /// Wilson's, at 95%.
    pub interval: Option<Interval>,
    pub median_worker_ms: Option<f64>,
    /// The open tasks may yet add to it.
    pub mean_attempts: Option<f64>,
    /// The tasks that have not got through so far.
    pub open: usize,
    /// The tasks that got through at any attempt, by a review or its threshold.
    pub by_review: usize,
    /// The tasks that a person accepted.
    pub by_hand: usize,
    /// The share that got through either way.
    pub eventual_rate: f64,
}

/// The attempts of a task that has had its first.
type Attempts<'a> = BTreeMap<u32, Labelled<'a>>;

impl Dataset {
    /// `since` leaves out the tasks that were first attempted, or drawn, before it.
    pub fn routing(&self, repository: Option<&Path>, since: Option<Timestamp>) -> Result<Routing> {
        let (mut runs, since) = (self.runs()?, since.unwrap_or(Timestamp::MIN));
        repository.into_iter().for_each(|directory| runs.keep_repository(directory));
        Ok(Routing { observational: observational(&runs, since), randomized: randomized::rows(&runs, since) })
    }
}

fn observational(runs: &Runs, since: Timestamp) -> Vec<Observational> {
    let mut groups = BTreeMap::<_, Vec<Attempts>>::new();
    for attempts in runs.real_tasks().map(|(_, _, task)| task.attempts()) {
        let Some(first) = attempts.get(&1).filter(|first| first.end.envelope.time >= since) else { continue };
        if let Some(model) = first.worker() {
            groups.entry((first.start.and_then(|start| start.tier), model)).or_default().push(attempts);
        }
    }
    groups.into_iter().map(|((tier, model), tasks)| Observational::new(tier, model, &tasks)).collect()
}

impl Observational {
    fn new(tier: Option<Tier>, model: &ModelName, tasks: &[Attempts]) -> Self {
        let firsts = || tasks.iter().map(|attempts| &attempts[&1]);
        let labelled = firsts().filter(|first| first.label.is_ok()).count();
        let passed = firsts().filter(|first| first.label == Ok(true)).count();
        let passes: Vec<PassKind> = tasks.iter().filter_map(|it| it.values().rev().find_map(|it| it.pass)).collect();
        let by_hand = passes.iter().filter(|&&pass| pass == PassKind::Human).count();
        // A call that crashed or was interrupted shows nothing of how long the work takes.
        let times: Vec<f64> = firsts().filter(|first| first.label.is_ok()).filter_map(Labelled::worker_ms).collect();
        Self {
            tier,
            model: model.clone(),
            confounded: true,
            tasks: tasks.len(),
            censored: tasks.len() - labelled,
            passed,
            pass_rate: (labelled > 0).then(|| passed as f64 / labelled as f64),
            interval: wilson_interval(passed, labelled),
            median_worker_ms: median(&times),
            mean_attempts: mean(&tasks.iter().map(|attempts| attempts.len() as f64).collect::<Vec<_>>()),
            open: tasks.len() - passes.len(),
            by_review: passes.len() - by_hand,
            by_hand,
            eventual_rate: passes.len() as f64 / tasks.len() as f64,
        }
    }
}
