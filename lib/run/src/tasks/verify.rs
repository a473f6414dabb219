//! Tests a combined result with the verify command, or else with its checks. Start at [`Runner::verify`].

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use forge_recorder::{BlobKind, events};
use forge_records::{Error, Result, manifest::Category, paths};
use forge_roles::{CheckStatus, VerifyResult};
use forge_select::checks::Suggestion;
use forge_store::Observer;
use forge_system::unix;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Runner, run::Run};
use crate::{
    attempt::{CheckResult, Guide, Prover, listed},
    directory,
    git::{Change, Repository},
    launch,
    session::Halt,
};

const SCRIPT: &str = ".forge/verify";
const LABEL: &str = "(verify)";
const STATE: &str = "verification.json";
const NO_LEAVE: &str = "there is no verify command, and the checks need --allow-checks and --execute";

/// Fixed when the run begins or by the user, so that no task can change it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VerifyCommand {
    pub line: String,
    /// The text of the project's script, if the line runs that.
    script: Option<String>,
}

/// What the verify command, or else the checks, showed of one commit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub status: VerifyResult,
    pub commit: String,
    pub command: Option<String>,
    pub flags: Vec<Flag>,
    /// One for each try.
    pub logs: Vec<PathBuf>,
    /// Those of the last try, if there is no command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckResult>,
    /// Why the checks gave no pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Flag {
    /// It passed only after failing.
    Flaky,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tries {
    verification: Verification,
    started_at: Timestamp,
    /// How many more are allowed. `None` once the result stands.
    left: Option<u32>,
    /// Whether the advisor has had its say, which it has once for a commit.
    #[serde(default)]
    is_advised: bool,
}

impl VerifyCommand {
    /// The `flag`, else the project's script as committed, else as it lies in the tree, where it may be ignored.
    pub fn choose(flag: Option<&str>, repository: &Repository, base: &str) -> Result<Option<Self>> {
        if let Some(line) = flag {
            return Self::of_line(line).map(Some);
        }
        let path = repository.root.join(SCRIPT);
        let entry = repository.git.command(&["ls-tree", base, "--", SCRIPT]).text()?;
        // A link is committed as the name of its target, so its text is taken from the tree.
        let script = if entry.starts_with("100") {
            Some(repository.git.command(&["cat-file", "blob", &format!("{base}:{SCRIPT}")]).text()?)
        } else {
            path.is_file().then(|| directory::read_text(&path)).transpose()?
        };
        let script = script.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n") + "\n");
        Ok(script
            .filter(|text| !text.trim().is_empty())
            .map(|text| Self { line: SCRIPT.to_owned(), script: Some(text) }))
    }

    /// An empty one would pass anything, and comes of a variable that is not set.
    pub fn of_line(line: &str) -> Result<Self> {
        if line.trim().is_empty() {
            return Err(Error::input("--verify is empty; give a command that tests the merged tasks"));
        }
        Ok(Self { line: line.to_owned(), script: None })
    }

    fn install(&self, root: &Path) -> Result<()> {
        let (Some(script), path) = (&self.script, root.join(SCRIPT)) else { return Ok(()) };
        directory::write(&path, script.as_bytes())?;
        fs::set_permissions(&path, unix::permissions(0o755)).map_err(|cause| directory::unwritable(&path, &cause))
    }

    /// A guess from words alone: the command names the check, or its program and its directory.
    fn seems_to_run(&self, check: &Suggestion) -> bool {
        let text = self.script.as_ref().unwrap_or(&self.line);
        let words: BTreeSet<&str> = text.split(|c: char| c.is_whitespace() || "\"'`;&|()=".contains(c)).collect();
        // A build tool's wrapper is its name and a "w".
        let name = |word| paths::file_name(word).trim_end_matches('w');
        let has_program =
            check.argv.first().is_some_and(|program| words.iter().any(|word| name(word) == name(program)));
        let is_everywhere = ["-r", "--recursive", "--workspaces"].iter().any(|flag| words.contains(flag));
        words.contains(&*check.id) || (has_program && (check.cwd == "." || is_everywhere || text.contains(&check.cwd)))
    }
}

/// The finished verification of the run's tip, if there is one.
pub fn saved(run: &Run) -> Result<Option<Verification>> {
    let Some(tip) = run.integration_tip() else { return Ok(None) };
    let tries = directory::load::<Tries>(&directory_of(run, &tip).join(STATE))?;
    Ok(tries.filter(|tries| tries.left.is_none()).map(|tries| tries.verification))
}

fn directory_of(run: &Run, commit: &str) -> PathBuf {
    run.directory.join("verify").join(commit)
}

/// What one try showed.
struct Tried {
    status: VerifyResult,
    command: String,
    exit: Option<i32>,
    log: String,
}

impl Runner<'_> {
    /// There is nothing to verify until a task has merged.
    pub(super) fn verify_tip(&self, again: bool) -> Result<Option<Verification>> {
        let ends = self.run.state.base.as_ref().zip(self.run.integration_tip()).filter(|_| self.run.has_merged());
        ends.map(|(base, tip)| self.verify([base, &tip], self.session.options.allow_checks, again)).transpose()
    }

    /// A commit is verified once by each command, unless it did not pass and is asked for `again`. The checks are
    /// those that its change from `start` calls for.
    pub(super) fn verify(&self, [start, commit]: [&str; 2], may_check: bool, again: bool) -> Result<Verification> {
        let (place, command) = (directory_of(&self.run, commit), self.run.state.verify.as_ref());
        let (path, line) = (place.join(STATE), command.map(|command| command.line.clone()));
        let (allowed, has_means) = (Some(self.run.settings.verify_retries + 1), command.is_some() || may_check);
        let saved = directory::load::<Tries>(&path)?.filter(|tries| tries.verification.command == line);
        let mut tries = saved.unwrap_or_else(|| Tries {
            verification: Verification {
                status: VerifyResult::Unverified,
                commit: commit.to_owned(),
                command: line,
                flags: Vec::new(),
                logs: Vec::new(),
                checks: Vec::new(),
                reason: (!has_means).then(|| NO_LEAVE.to_owned()),
            },
            started_at: Timestamp::now(),
            left: allowed,
            is_advised: false,
        });
        if tries.left.is_none() {
            if !again || !has_means || tries.verification.status == VerifyResult::Pass {
                return Ok(tries.verification);
            }
            (tries.started_at, tries.left) = (Timestamp::now(), allowed);
        }
        directory::save(&path, &tries)?;
        let (session, source, checkout) =
            (self.session, self.repository.git.clone(), self.run.directory.join("verify/worktree"));
        let prover = Prover { session, label: LABEL, source, place: &checkout, logs: &place };
        let tried = match command {
            Some(command) => self.try_command(&prover, command, &mut tries),
            None if may_check => self.try_checks(&prover, start, &mut tries),
            None => Ok(()),
        };
        session.progress().finish(LABEL);
        tried?;
        let Tries { verification, started_at, .. } = &tries;
        session.recorder.record(events::Verification {
            commit: commit.to_owned(),
            command: verification.command.clone(),
            result: verification.status,
            flaky: verification.flags.contains(&Flag::Flaky),
            tries: verification.logs.len() as u32,
            started_at: *started_at,
        });
        tries.left = None;
        directory::save(&path, &tries).map(|()| tries.verification)
    }

    fn try_command(&self, prover: &Prover, command: &VerifyCommand, tries: &mut Tries) -> Result<()> {
        self.warn_of_omissions(command);
        self.repeat(prover, tries, |verification, log| {
            prover.with_checkout(&verification.commit, || {
                self.session.set_up(LABEL, prover.place, &prover.logs.join("setup.log"))?;
                self.session.progress().stage(LABEL, &format!("running {}", command.line));
                command.install(prover.place)?;
                let logged = self.session.run_logged(launch::shell(&command.line, prover.place), log)?;
                let status = if logged.exit == Some(0) { VerifyResult::Pass } else { VerifyResult::Fail };
                Ok(Tried { status, command: command.line.clone(), exit: logged.exit, log: logged.log })
            })
        })
    }

    fn try_checks(&self, prover: &Prover, start: &str, tries: &mut Tries) -> Result<()> {
        let (session, commit) = (self.session, tries.verification.commit.clone());
        let changed: Vec<String> = prover.source.changes(start, &commit)?.iter().map(Change::path).collect();
        let catalogue = prover.with_checkout(start, || {
            Ok(Guide::of(session.surroundings, prover.place, true).and_then(|it| it.catalogue(&[])))
        })?;
        let due = match catalogue {
            Ok(catalogue) => {
                prover.with_checkout(&commit, || Ok(catalogue.due(session, prover.place, start, &changed)))?
            }
            Err(error) => {
                tries.verification.reason = Some(format!("the checks cannot be found: {error}"));
                return Ok(());
            }
        };
        let selected = [&due.checks[..], &due.new].concat();
        if selected.is_empty() {
            let reason = due.gap.as_deref().unwrap_or("no check covers the change");
            tries.verification.reason = Some(format!("there is no verify command, and {reason}"));
            return Ok(());
        }
        let mut at_start = BTreeMap::from_iter(due.new.iter().map(|check| (check.id.clone(), CheckStatus::NotRun)));
        self.repeat(prover, tries, |verification, log| {
            let checks = prover.judge(&selected, [start, &commit], Some(&mut at_start))?;
            let named = |words: &str, is_meant: fn(&CheckResult) -> bool| {
                let ids: Vec<&str> = checks.iter().filter(|check| is_meant(check)).map(|check| &*check.id).collect();
                (!ids.is_empty()).then(|| format!("{words}: {}", listed(ids)))
            };
            let broken = named("the merge breaks these checks", CheckResult::is_broken);
            let doubt = named("these checks were already failing, so they show nothing", CheckResult::is_red);
            let advice = if session.options.setup.is_none() { "; if they need dependencies, give --setup" } else { "" };
            let doubt = doubt.map(|doubt| doubt + advice).or_else(|| due.gap.clone());
            let status = match (&broken, &doubt) {
                (Some(_), _) => VerifyResult::Fail,
                (None, Some(_)) => VerifyResult::Unverified,
                (None, None) => VerifyResult::Pass,
            };
            let mut text = String::new();
            for check in &checks {
                let printed = check.log.as_deref().map(directory::read_text).transpose()?.unwrap_or_default();
                text += &format!("[{}: {}]\n{printed}\n", check.id, if check.is_red() { "failed" } else { "passed" });
            }
            directory::write(log, text.as_bytes())?;
            let command = Vec::from_iter(checks.iter().map(|check| &*check.id)).join(", ");
            let exit = Some(checks.iter().any(CheckResult::is_red).into());
            (verification.checks, verification.reason) = (checks, broken.or(doubt));
            Ok(Tried { status, command, exit, log: text })
        })
    }

    /// Makes a try, which writes the log that it is given, until one does not fail or none is left.
    fn repeat(
        &self,
        prover: &Prover,
        tries: &mut Tries,
        mut try_once: impl FnMut(&mut Verification, &Path) -> Result<Tried, Halt>,
    ) -> Result<()> {
        while let Some(left @ 1..) = tries.left {
            let (verification, started) = (&mut tries.verification, (Timestamp::now(), Instant::now()));
            let (number, has_failed) = (verification.logs.len() as u32 + 1, verification.status == VerifyResult::Fail);
            let log = prover.logs.join(format!("try-{number}.log"));
            let tried = self.session.patiently(LABEL, || try_once(verification, &log))?;
            self.session.recorder.record(events::VerifyRun {
                commit: verification.commit.clone(),
                command: tried.command.clone(),
                number,
                started_at: started.0,
                duration_ms: started.1.elapsed().as_millis() as u64,
                exit: tried.exit,
                log: self.session.recorder.blob(BlobKind::Log, &tried.log),
            });
            verification.logs.push(log);
            verification.status = tried.status;
            verification.flags.extend((has_failed && tried.status == VerifyResult::Pass).then_some(Flag::Flaky));
            tries.left = Some(if tried.status == VerifyResult::Fail { left - 1 } else { 0 });
            directory::save(&prover.logs.join(STATE), tries)?;
            if tries.left == Some(0) && tried.status == VerifyResult::Fail && !tries.is_advised {
                tries.left = Some(self.is_advised_to_try_again(&tried.command, number, &tried.log)?.into());
                tries.is_advised = true;
                directory::save(&prover.logs.join(STATE), tries)?;
            }
        }
        Ok(())
    }

    fn warn_of_omissions(&self, command: &VerifyCommand) {
        let known = self.run.works.iter().flatten().flat_map(|work| &work.catalogue).flat_map(|it| &it.all);
        let omitted = known.filter(|check| check.category == Some(Category::Test) && !command.seems_to_run(check));
        let omitted = Vec::from_iter(omitted.map(|check| &*check.id).collect::<BTreeSet<&str>>());
        if !omitted.is_empty() {
            self.session
                .progress()
                .warn(&format!("the verify command seems to omit these tests: {}", omitted.join(", ")));
        }
    }
}
