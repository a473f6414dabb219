//! What a store holds, and what it should hold but does not. Start at [`Dataset::status`].

use std::{collections::BTreeMap, fs};

use forge_recorder::{blobs::parse_hash, events::Action, store::ERRORS};
use forge_records::{Result, digest::Hash};
use forge_roles::{Mode, Role};
use forge_wording::words;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Dataset,
    agreement::{self, Agreement},
    runs::{RunLog, TaskLog},
};

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The store's directory.
    pub location: String,
    pub runs: usize,
    pub events: usize,
    /// The number of events of each kind.
    pub kinds: BTreeMap<String, usize>,
    /// The events that only a later release understands. They are kept and dumped, and nothing is derived from them.
    pub unknown_events: usize,
    pub blobs: usize,
    /// Their size on disk.
    pub blob_bytes: u64,
    /// The lines of `errors.log`.
    pub capture_errors: usize,
    pub gaps: usize,
    /// For each pair of a reviewer and a shadow reviewer.
    pub agreement: Vec<Agreement>,
}

/// Something that was not recorded, or not yet.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    pub gap: GapKind,
    pub run: String,
    pub run_id: String,
    pub task: Option<String>,
    pub execution: Option<u32>,
    /// The blob that is missing. The other fields name one event that refers to it.
    pub sha: Option<Hash>,
}

words! {
    GapKind in "snake_case" { StartWithoutEnd, ReviewWithoutAttempt, PassWithoutMerge, RunWithoutEnd, MissingBlob }
}

impl Dataset {
    pub fn status(&self) -> Result<(Status, Vec<Gap>)> {
        let (runs, directory) = (self.runs()?, &self.store.directory);
        let errors = fs::read(directory.join(ERRORS)).unwrap_or_default();
        let mut status = Status {
            location: directory.display().to_string(),
            runs: runs.all.len(),
            unknown_events: runs.unknown,
            agreement: agreement::of_reviewers(&runs),
            capture_errors: errors.iter().filter(|&&byte| byte == b'\n').count(),
            ..Status::default()
        };
        self.store.each("SELECT kind, count(*) FROM events GROUP BY kind", [], |row| {
            status.kinds.insert(row.get(0)?, row.get::<_, u32>(1)? as usize);
            Ok(())
        })?;
        let mut gaps: Vec<Gap> = runs.all.iter().flat_map(gaps_of_run).collect();
        self.store.each(
            "SELECT sha, run, run_id, task FROM blobs JOIN events USING (rid) ORDER BY sha",
            [],
            |row| {
                let sha = parse_hash(row.get_ref(0)?.as_str()?).ok_or("the name of a blob is no hash")?;
                if let Some(size) = self.store.blobs.size(sha) {
                    status.blobs += 1;
                    status.blob_bytes += size;
                } else {
                    let (run, run_id, task) = (row.get(1)?, row.get(2)?, row.get(3)?);
                    gaps.push(Gap { gap: GapKind::MissingBlob, run, run_id, task, execution: None, sha: Some(sha) });
                }
                Ok(())
            },
        )?;
        Ok((Status { events: status.kinds.values().sum(), gaps: gaps.len(), ..status }, gaps))
    }
}

fn gaps_of_run(run: &RunLog) -> Vec<Gap> {
    let (mode, mut gaps) = (run.envelope.mode, Vec::new());
    let mut add = |gap, task: Option<&String>, execution| {
        let (run, run_id) = (run.envelope.run.clone(), run.envelope.run_id.clone());
        gaps.push(Gap { gap, run, run_id, task: task.cloned(), execution, sha: None });
    };
    for (id, task) in &run.tasks {
        for (&number, execution) in task.executions.iter().filter(|(_, execution)| !execution.is_finished()) {
            if execution.start.is_some() {
                add(GapKind::StartWithoutEnd, Some(id), Some(number));
            }
            if mode != Mode::Bench && execution.calls.iter().any(|call| call.role == Role::Reviewer) {
                add(GapKind::ReviewWithoutAttempt, Some(id), Some(number));
            }
        }
        if let Some(number) = unmerged_pass(run, task).filter(|_| mode == Mode::Tasks) {
            add(GapKind::PassWithoutMerge, Some(id), Some(number));
        }
    }
    if mode == Mode::Tasks && run.last_end.is_none() && (run.has_plan || !run.tasks.is_empty()) {
        add(GapKind::RunWithoutEnd, None, None);
    }
    gaps
}

/// The task's last execution, if it passed before the run ended and neither merged nor conflicted.
fn unmerged_pass(run: &RunLog, task: &TaskLog) -> Option<u32> {
    let (&number, execution) = task.executions.last_key_value()?;
    let end = execution.end.as_ref().filter(|end| end.label() == Some(Ok(true)))?;
    // The resolution of a conflict with the user's tip has no tier, and goes into no integration branch.
    if execution.start.as_ref().is_some_and(|start| start.tier.is_none()) {
        return None;
    }
    let has_result = task.actions.iter().any(|action| match &**action {
        Action::Merge { commit, .. } | Action::Conflict { commit, .. } => {
            end.commit.as_ref().is_none_or(|it| it == commit)
        }
        _ => false,
    });
    (run.last_end? >= end.envelope.time && !has_result).then_some(number)
}
