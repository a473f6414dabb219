//! The oracle's word on a planned run: before any work, and on the worker's diff. Start at [`Grader`].

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use forge_experiment::{
    observation::{OracleOutcome, OracleResult},
    plan::RunLine,
};
use forge_pack::cases::Oracle;
use forge_records::{Error, Result, digest::Hash};
use serde::{Deserialize, Serialize};

use super::{
    baseline::Source,
    oracle::{Commands, Examiner, verdict},
    trial,
};
use crate::{
    directory,
    session::{Halt, Stop},
};

pub(super) struct Grader<'a> {
    pub commands: Commands<'a>,
    pub run: &'a RunLine,
    pub oracle: &'a Oracle,
    pub source: Source<'a>,
    pub setup: Option<&'a str>,
    /// The benchmark's directory.
    pub benchmark: &'a Path,
}

/// How an oracle does on its untouched base.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BeforeWork {
    pub result: OracleResult,
    pub needs_no_work: bool,
}

impl Grader<'_> {
    /// Found once for all the runs of a case. What depends on the machine alone is tried again by the next command.
    pub fn before_work(&self) -> Result<BeforeWork, Halt> {
        let directory = self.directory();
        directory::create(&directory)?;
        let turn = File::open(&directory).and_then(|file| file.lock().map(|()| file));
        let _turn = turn.map_err(|cause| directory::unwritable(&directory, &cause))?;
        let saved = directory.join("result.json");
        if let Some(before) = directory::load(&saved)? {
            return Ok(before);
        }
        let before = self.try_base(&directory)?;
        if before.result.outcome != OracleOutcome::NotStarted {
            directory::save(&saved, &before)?;
        }
        Ok(before)
    }

    /// `work` is a diff of the base. The checkout is made at `place`, and the evidence is kept in `logs`.
    pub fn grade(&self, work: &[u8], place: &Path, logs: &Path) -> Result<OracleResult, Halt> {
        let examiner = Examiner::new(self.commands, &self.source, self.oracle, work, place)?;
        if !examiner.has_work() {
            // Another try could only pass by luck.
            return Ok(self.before_work()?.result);
        }
        let result = verdict::judge(self.oracle, &examiner.examine(self.setup, logs, |_| false)?, logs);
        if result.outcome == OracleOutcome::SetupFailed {
            // Only if the base can still be set up is it the work that cannot.
            self.try_base(&logs.join("base"))?;
        }
        Ok(result)
    }

    fn try_base(&self, directory: &Path) -> Result<BeforeWork, Halt> {
        let (place, logs) = (trial::place(directory)?, directory.join("logs"));
        let examiner = Examiner::new(self.commands, &self.source, self.oracle, b"", &place)?;
        // One failure shows that there is work to do. A pass is repeated, to tell a flaky oracle from a needless one.
        let trials = examiner.examine(self.setup, &logs, |trial| !verdict::needs_no_work(self.oracle, trial))?;
        let result = verdict::judge(self.oracle, &trials, &logs);
        if result.outcome == OracleOutcome::SetupFailed {
            let message = format!("the setup command failed; see {}", logs.join("setup.log").display());
            return Err(Halt::Infrastructure(Stop { class: "setup".to_owned(), retry_after: None, message }));
        }
        Ok(BeforeWork { result, needs_no_work: trials.iter().all(|trial| verdict::needs_no_work(self.oracle, trial)) })
    }

    fn directory(&self) -> PathBuf {
        self.benchmark.join("before-work").join(&Hash::of(self.run.case_id.as_bytes()).to_string()[..16])
    }
}

/// Says which case an error is about.
pub(super) fn in_case(id: &str, error: Error) -> Error {
    Error { message: format!("case {id:?}: {error}"), ..error }
}
