//! Where the runs of a benchmark stand, for `status` and `list`. Start at [`status`].

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use forge_experiment::plan::{Arm, RunLine};
use forge_records::{Result, text::printable_line};
use forge_roles::{Mode, TaskStatus};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OBSERVATION, directory_of};
use crate::{
    attempt::Work,
    directory::{self, RunDirectory},
    tasks::report::{Report, Summary},
};

const BENCHMARK: &str = "benchmark.json";
const TRIAL: &str = "trial.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Benchmark {
    root: PathBuf,
    created_at: Timestamp,
}

/// Which run a directory is for.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Label {
    pub case_id: String,
    pub repetition: u32,
    pub arm: Arm,
}

/// Where one run of a benchmark stands.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    #[serde(flatten)]
    pub(super) label: Label,
    status: TaskStatus,
    /// Whether its observation is saved, so that it is not performed again.
    pub(super) observed: bool,
    /// Holds its evidence.
    pub(super) directory: PathBuf,
    #[serde(skip)]
    is_active: bool,
}

/// Makes the `runs` known before any of them starts.
pub(super) fn note(path: &Path, root: &Path, runs: &[RunLine]) -> Result<()> {
    if !path.join(BENCHMARK).exists() {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        directory::save(&path.join(BENCHMARK), &Benchmark { root, created_at: Timestamp::now() })?;
    }
    runs.iter().map(|run| (directory_of(path, run), run)).try_for_each(|(path, run)| {
        if path.join(TRIAL).exists() {
            return Ok(());
        }
        let label = Label { case_id: run.case_id.to_string(), repetition: run.repetition, arm: run.arm };
        directory::save(&RunDirectory::claim(&path)?.join(TRIAL), &label)
    })
}

/// Prints a line for each run that any command was given, then one for them all. False if `path` holds no benchmark.
pub fn status(path: &Path, report: &mut Report) -> Result<bool> {
    let Some(summary) = summary(path)? else { return Ok(false) };
    let text = |Standing { label, status, directory, .. }: &Standing| {
        let line =
            format!("{status:11}  {} #{} {}  {}", label.case_id, label.repetition, label.arm, directory.display());
        format!("{}\n", printable_line(&line))
    };
    standings(&summary.run_dir)?.iter().try_for_each(|standing| report.print("trial", standing, text))?;
    report.summary(&summary).map(|()| true)
}

/// The benchmark in `path` as a whole, if there is one.
pub fn summary(path: &Path) -> Result<Option<Summary>> {
    let Some(Benchmark { root, created_at }) = directory::load(&path.join(BENCHMARK))? else { return Ok(None) };
    let (standings, mut counts) = (standings(path)?, BTreeMap::new());
    standings.iter().for_each(|standing| *counts.entry(standing.status).or_default() += 1);
    let run_dir = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let name = run_dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let active = standings.iter().any(|standing| standing.is_active);
    Ok(Some(Summary {
        name,
        mode: Mode::Bench,
        run_dir,
        root,
        created_at,
        active,
        branch: None,
        commit: None,
        counts,
        verification: None,
        integration: None,
        next: None,
    }))
}

pub(super) fn standings(path: &Path) -> Result<Vec<Standing>> {
    let mut standings = Vec::new();
    for directory in fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path()).filter(|it| it.is_dir()) {
        let Some(label) = directory::load(&directory.join(TRIAL))? else { continue };
        let is_active = RunDirectory::is_in_use(&directory);
        let status = match Work::load(&directory)?.map(|work| work.attempt.ending) {
            Some(Some(ending)) => ending.status,
            Some(None) if !is_active => TaskStatus::Interrupted,
            _ => TaskStatus::Pending,
        };
        standings.push(Standing {
            label,
            status,
            observed: directory.join(OBSERVATION).exists(),
            directory,
            is_active,
        });
    }
    standings.sort_by(|one, other| one.label.cmp(&other.label));
    Ok(standings)
}
