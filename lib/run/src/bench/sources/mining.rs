//! Finds the commits whose own tests show that they fixed something. Start at [`Origin::mine`].

use std::{
    collections::BTreeMap,
    fmt::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use forge_experiment::observation::OracleOutcome;
use forge_pack::cases::{Case, Oracle};
use forge_records::{Error, Result, digest::Hash, secrets::Credentials, values::Word};
use forge_system::homes;

use super::{
    Origin,
    candidates::{self, Candidate, Dropped},
};
use crate::{
    bench::{
        baseline::{Source, commit_named},
        oracle::{
            Commands, Examiner, TRIALS,
            junit::Status,
            verdict::{self, Trial},
        },
        trial,
    },
    directory::{self, RunDirectory},
    launch::Launcher,
    progress::Progress,
    session::require_no_credential,
};

/// What mining is asked for.
pub struct Mining<'a> {
    /// Only later commits are looked at.
    pub after: &'a str,
    /// It ends once it has this many cases.
    pub limit: usize,
    /// Whether the tests are run, so that only commits which they vouch for are kept.
    pub may_execute: bool,
    /// For each command.
    pub timeout: Duration,
    pub pass_env: &'a [String],
}

/// What became of the commits that were looked at, from the newest on.
#[derive(Default)]
pub struct Mined {
    pub cases: Vec<Case>,
    dropped: BTreeMap<Dropped, usize>,
    is_validated: bool,
}

impl Origin<'_> {
    /// What the tests say of each commit is saved, so a repeat goes on where this stopped.
    pub fn mine(&self, request: &Mining, progress: &Progress) -> Result<Mined> {
        require_no_credential("--setup", self.choice.setup.as_deref())?;
        require_no_credential("--test-command", self.choice.command.as_deref())?;
        let git = self.git();
        let (after, head) = (commit_named(&git, self.root, request.after)?, commit_named(&git, self.root, "HEAD")?);
        let commits = git.command(&["rev-list", "--parents", &format!("{after}..{head}"), "--"]).text()?;
        let mut mined = Mined { is_validated: request.may_execute, ..Mined::default() };
        for line in commits.lines() {
            if mined.cases.len() == request.limit {
                break;
            }
            let ids: Vec<&str> = line.split(' ').collect();
            let verdict = match candidates::of(self, ids[0], &ids[1..])? {
                Ok(candidate) if request.may_execute => self.validate(candidate, request, progress)?,
                candidate => candidate.map(|candidate| candidate.case),
            };
            match verdict {
                Ok(case) => mined.cases.push(case),
                Err(reason) => *mined.dropped.entry(reason).or_default() += 1,
            }
        }
        Ok(mined)
    }

    fn validate(&self, candidate: Candidate, request: &Mining, progress: &Progress) -> Result<Result<Case, Dropped>> {
        let directory = RunDirectory::open(&directory_of(&candidate.case)?)?;
        let (saved, id) = (directory.path().join("verdict.json"), candidate.case.id.clone());
        if let Some(verdict) = directory::load(&saved)? {
            return Ok(verdict);
        }
        progress.stage(&id, "running its tests before and after the change");
        let mut credentials = Credentials::of_environment();
        request.pass_env.iter().for_each(|name| credentials.add_variable(name));
        let commands = Commands {
            launcher: Launcher { interrupt: self.interrupt, lock: Some(directory.children_lock()) },
            timeout: request.timeout,
            credentials: &credentials,
            pass_env: request.pass_env,
        };
        let verdict = self.try_out(candidate, commands, directory.path())?;
        progress.finish(&id);
        match &verdict {
            Ok(_) => progress.say(&format!("{id} is kept")),
            Err(reason) => progress.say(&format!("{id} is dropped: {reason}; see {}", directory.path().display())),
        }
        // The other reasons may be this machine's, and gone by the next time.
        if matches!(verdict, Ok(_) | Err(Dropped::PassesBefore | Dropped::FailsAfter | Dropped::Flaky)) {
            directory::save(&saved, &verdict)?;
        }
        Ok(verdict)
    }

    /// The fix is graded just as a worker's diff will be.
    fn try_out(&self, candidate: Candidate, commands: Commands, logs: &Path) -> Result<Result<Case, Dropped>> {
        let Candidate { case, fix } = candidate;
        let (Some(commit), Some(oracle)) = (&case.base, &case.oracle) else { unreachable!("a candidate has both") };
        let (source, place) = (Source::Commit { root: self.root, commit }, trial::place(logs)?);
        let examine = |work: &[u8], name: &str, is_enough: &dyn Fn(&Trial) -> bool| {
            Examiner::new(commands, &source, oracle, work, &place)?.examine(
                oracle.setup.as_deref(),
                &logs.join(name),
                is_enough,
            )
        };
        let before = examine(b"", "before", &|trial| verdict::needs_no_work(oracle, trial))?;
        if let Some(reason) = fault_before(oracle, &before) {
            return Ok(Err(reason));
        }
        let after = examine(&fix, "after", &|trial| trial.is_err())?;
        Ok(proven(oracle, &before, &after).map(|oracle| Case { oracle: Some(oracle), ..case.clone() }))
    }
}

/// New tests often do not even compile before the change, so there the want of a report is a failure like any other.
fn fault_before(oracle: &Oracle, before: &[Trial]) -> Option<Dropped> {
    if let Some(index) = before.iter().position(|trial| verdict::needs_no_work(oracle, trial)) {
        return Some(if index == 0 { Dropped::PassesBefore } else { Dropped::Flaky });
    }
    let mut outcomes = before.iter().filter_map(|trial| trial.as_ref().err());
    outcomes.find(|outcome| **outcome != OracleOutcome::NoReport).map(|outcome| unfinished(*outcome))
}

/// The oracle with the tests that failed each time `before` and passed each time `after`, and those that always passed.
fn proven(oracle: &Oracle, before: &[Trial], after: &[Trial]) -> Result<Oracle, Dropped> {
    let after: Vec<_> = after.iter().map(|it| it.as_ref().map_err(|it| unfinished(*it))).collect::<Result<_, _>>()?;
    let Some(tests) = &after[0].tests else {
        return match after.iter().filter(|finished| finished.has_succeeded).count() {
            TRIALS => Ok(oracle.clone()),
            0 => Err(Dropped::FailsAfter),
            _ => Err(Dropped::Flaky),
        };
    };
    if after.iter().any(|finished| finished.tests != after[0].tests) {
        return Err(Dropped::Flaky);
    }
    let (mut fixed, mut kept) = (Vec::new(), Vec::new());
    for (id, status) in tests.all().filter(|(id, _)| Word::is_valid(id)) {
        let status_in = |trial: &Trial| trial.as_ref().ok()?.tests.as_ref()?.get(id);
        let earlier: Vec<Option<Status>> = before.iter().map(status_in).collect();
        if status == Status::Flaky || earlier.iter().any(|it| *it != earlier[0] || *it == Some(Status::Flaky)) {
            return Err(Dropped::Flaky);
        }
        if status == Status::Passed {
            let list = if earlier[0] == Some(Status::Passed) { &mut kept } else { &mut fixed };
            list.push(Word::from(id));
        }
    }
    if fixed.is_empty() {
        return Err(Dropped::FailsAfter);
    }
    let (fail_to_pass, pass_to_pass) = (Some(fixed.into_iter().collect()), Some(kept.into_iter().collect()));
    Ok(Oracle { fail_to_pass, pass_to_pass, ..oracle.clone() })
}

fn unfinished(outcome: OracleOutcome) -> Dropped {
    match outcome {
        OracleOutcome::SetupFailed => Dropped::SetupFailed,
        OracleOutcome::NotStarted => Dropped::NotStarted,
        OracleOutcome::TimedOut => Dropped::TimedOut,
        _ => Dropped::NoResult,
    }
}

/// Named after all that decides the verdict.
fn directory_of(candidate: &Case) -> Result<PathBuf> {
    let home = homes::data().ok_or_else(|| Error::input("there is no home; set FORGE_DATA_HOME"))?;
    Ok(home.join("mining").join(format!("{}-{}", candidate.id, &Hash::of_json(candidate).to_string()[..12])))
}

impl Mined {
    /// How many commits were kept and dropped, and why.
    pub fn account(&self) -> String {
        let (kept, dropped) = (self.cases.len(), self.dropped.values().sum::<usize>());
        let mut text = format!("kept {kept} of {} commits, and dropped {dropped}", kept + dropped);
        for (reason, count) in &self.dropped {
            _ = write!(text, "\n{count:5}  {reason}");
        }
        if !self.is_validated {
            text.push_str("\nno test was run, so these are only candidates; --execute keeps the valid ones");
        }
        text
    }
}
