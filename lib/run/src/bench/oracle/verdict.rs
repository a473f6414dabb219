//! What the runs of an oracle's command come to. Start at [`judge`].

use std::path::Path;

use forge_experiment::observation::{MOST_FAILED_TESTS, OracleOutcome, OracleResult};
use forge_pack::cases::Oracle;
use forge_records::values::{Word, entries};

use super::junit::{Status, Tests};
use crate::bench::observe::reference;

/// One run of the command that came to its end, and whose reports could be read.
#[derive(Debug)]
pub struct Finished {
    pub has_succeeded: bool,
    /// `None` for an oracle that names no reports.
    pub tests: Option<Tests>,
}

/// A run that says nothing about single tests has an outcome of its own.
pub type Trial = Result<Finished, OracleOutcome>;

/// The result of the `trials` of one checkout, whose `logs` lie in that directory. They must agree.
pub fn judge(oracle: &Oracle, trials: &[Trial], logs: &Path) -> OracleResult {
    let (mut outcomes, mut failed) = (Vec::new(), Vec::new());
    for trial in trials {
        let (outcome, names) = outcome_of(oracle, trial);
        outcomes.push(outcome);
        failed.extend(names.into_iter().filter(|name| Word::is_valid(name)));
    }
    failed.sort_unstable();
    failed.dedup();
    let is_mixed = outcomes.contains(&OracleOutcome::Passed) && outcomes.iter().any(|it| *it != OracleOutcome::Passed);
    let outcome = if is_mixed { OracleOutcome::Flaky } else { outcomes[0] };
    let mut result = OracleResult::new(outcome, reference(logs));
    if !failed.is_empty() {
        result.failed_tests = Some(failed.into_iter().take(MOST_FAILED_TESTS).map(Word::from).collect());
    }
    result
}

/// Whether a trial of the untouched base shows that there is nothing to fix, whatever the other tests do.
pub fn needs_no_work(oracle: &Oracle, trial: &Trial) -> bool {
    let only_the_fix = Oracle { pass_to_pass: None, ..oracle.clone() };
    outcome_of(&only_the_fix, trial).0 == OracleOutcome::Passed
}

/// With the tests that kept it from passing.
fn outcome_of<'a>(oracle: &'a Oracle, trial: &'a Trial) -> (OracleOutcome, Vec<&'a str>) {
    let Finished { has_succeeded, tests } = match trial {
        Ok(finished) => finished,
        Err(outcome) => return (*outcome, Vec::new()),
    };
    let Some(tests) = tests else {
        return (if *has_succeeded { OracleOutcome::Passed } else { OracleOutcome::Failed }, Vec::new());
    };
    let wanted = entries(&oracle.fail_to_pass).iter().chain(entries(&oracle.pass_to_pass));
    let mut results: Vec<(&str, Status)> =
        wanted.map(|name| (&**name, tests.named(name).unwrap_or(Status::Failed))).collect();
    let mut can_pass = true;
    if results.is_empty() {
        results.extend(tests.all().filter(|(_, status)| *status != Status::Skipped));
        can_pass = *has_succeeded && !results.is_empty();
    }
    results.retain(|(_, status)| *status != Status::Passed);
    let outcome = match results.iter().map(|(_, status)| *status).min() {
        None if can_pass => OracleOutcome::Passed,
        Some(Status::Flaky) => OracleOutcome::Flaky,
        _ => OracleOutcome::Failed,
    };
    (outcome, results.into_iter().map(|(name, _)| name).collect())
}
