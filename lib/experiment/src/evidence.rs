//! Sets observations against their plan and each other, and refuses those that do not fit. Start at [`admit`].

use forge_records::{
    Error, Result,
    typed::{Check, Document, Problems},
    values::{Digest, Name, entries},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::{
    baseline::differences,
    observation::Observation,
    plan::{Plan, Run},
    report::RunResult,
};

/// An observation that fits its run. Only its text keeps the long lists, so that memory stays near the input's size.
struct Admitted<'a> {
    run: usize,
    text: &'a str,
    worker_id: Name,
    reviewer_id: Option<Name>,
    result: RunResult<'a>,
}

/// The result of each run of the plan, in its order.
pub fn admit<'a>(plan: &'a Plan, document: &'a Document) -> Result<Vec<RunResult<'a>>> {
    let runs: FxHashMap<&Digest, usize> = plan.runs.iter().enumerate().map(|(index, run)| (&run.id, index)).collect();
    let admit_one = |text: &'a str| {
        let observation: Observation = document.decode_unchecked(text)?;
        let run = runs.get(&observation.run_id).copied();
        document.check(text, |problems| {
            observation.check(problems);
            compare(&observation, plan, run.map(|index| &plan.runs[index]), problems);
        })?;
        let run = run.expect("an unknown run is a problem");
        let result = RunResult::new(plan, &plan.runs[run], Some((&observation, text)));
        let reviewer_id = observation.review.map(|review| review.reviewer_id);
        Ok(Admitted { run, text, worker_id: observation.worker_id, reviewer_id, result })
    };
    let pieces = document.pieces()?;
    let admitted: Vec<Result<Admitted>> = pieces.par_iter().map(|piece| admit_one(piece.get())).collect();
    let refuse = |index: usize, error| in_record(error, &describe(index, pieces[index].get()));
    let admitted = admitted.into_iter().enumerate().map(|(index, it)| it.map_err(|error| refuse(index, error)));
    let admitted: Vec<Admitted> = admitted.collect::<Result<_>>()?;
    check_together(&admitted, document).map_err(|(index, error)| refuse(index, error))?;

    let mut results: Vec<RunResult> = plan.runs.iter().map(|run| RunResult::new(plan, run, None)).collect();
    admitted.into_iter().for_each(|it| results[it.run] = it.result);
    Ok(results)
}

fn compare(observation: &Observation, plan: &Plan, run: Option<&Run>, problems: &mut Problems) {
    const DIFFERS: &str = "differs from the plan";
    problems.require("planId", observation.plan_id == plan.id, DIFFERS);
    problems.require("runId", run.is_some(), "is unknown: the plan has no such run");
    problems.inside("binding", |problems| {
        for field in differences(&observation.binding, &plan.binding) {
            problems.inside(field, |problems| problems.add(DIFFERS));
        }
    });
    if let Some(assignment) = run.map(|run| plan.assignment(run)) {
        problems.inside("model", |problems| {
            crate::plan::compare_models(&observation.model, plan.model_of(assignment.arm.side()), problems)
        });
        let is_due = observation.oracle.is_none() || plan.cases[assignment.case].oracle.is_some();
        problems.require("oracle", is_due, "has a result, but the run's case has no oracle");
        problems.require("taskDigest", observation.task_digest == assignment.task_digest, DIFFERS);
        problems.require("executionDigest", observation.execution_digest == assignment.execution_digest, DIFFERS);
        problems.each("checks", entries(&observation.checks), |check, problems| {
            if !assignment.check_ids.contains(&check.id) {
                problems
                    .inside("id", |problems| problems.add(format!("{:?} is not declared for this run", check.id.0)));
            }
        });
    }
}

/// Fails with the index of the first observation that contradicts another.
fn check_together(admitted: &[Admitted], document: &Document) -> Result<(), (usize, Error)> {
    let (mut runs, mut workers) = (FxHashMap::default(), FxHashMap::default());
    for (index, observation) in admitted.iter().enumerate() {
        runs.entry(observation.run).or_insert(index);
        workers.entry(&observation.worker_id).or_insert(index);
    }
    let meaning = |text| serde_json::from_str(text).ok().map(|it| Observation { r#type: None, ..it });
    let place = |index: usize| format!("observation {} on line {}", index + 1, document.line_of(admitted[index].text));
    for (index, Admitted { run, text, worker_id, reviewer_id, .. }) in admitted.iter().enumerate() {
        let (first, colleague) = (runs[run], workers[worker_id]);
        let checked = document.check(text, |problems| {
            if first != index && meaning(admitted[first].text) != meaning(text) {
                let message = format!("was already seen with other content, in {}", place(first));
                problems.inside("runId", |problems| problems.add(message));
            }
            if admitted[colleague].run != *run {
                let message = format!("is also that of {}; each run needs a new worker", place(colleague));
                problems.inside("workerId", |problems| problems.add(message));
            }
            if let Some(&worker) = reviewer_id.as_ref().and_then(|id| workers.get(id)) {
                let message = format!("is the workerId of {}; a reviewer must be no run's worker", place(worker));
                problems.inside("review", |problems| problems.inside("reviewerId", |problems| problems.add(message)));
            }
        });
        checked.map_err(|error| (index, error))?;
    }
    Ok(())
}

/// Names an observation by as much as can be read of it.
fn describe(index: usize, text: &str) -> String {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Named {
        run_id: String,
    }
    let run = serde_json::from_str(text)
        .map(|Named { run_id }| format!(", of run {:.71}", run_id.escape_debug().to_string()));
    format!("observation {}{}", index + 1, run.unwrap_or_default())
}

/// Adds the name of the record to each mistake, since a whole file may be one line.
pub fn in_record(error: Error, record: &str) -> Error {
    let lines: Vec<String> = error.message.lines().map(|line| format!("{line} (in {record})")).collect();
    Error { message: lines.join("\n"), ..error }
}
