//! Tests a combined result with the verify command, in a worktree of its own. Start at [`Runner::verify`].

use std::{
    collections::BTreeSet,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use forge_context::checks::Suggestion;
use forge_dataset::{BlobKind, events, vocabulary::VerifyResult};
use forge_records::{Result, manifest::Category, paths};
use forge_store::Observer;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Runner, run::Run};
use crate::{directory, git::Repository, launch};

const SCRIPT: &str = ".forge/verify";
const LABEL: &str = "(verify)";
const STATE: &str = "verification.json";

/// Fixed when the run begins, so that no task can change it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VerifyCommand {
    pub line: String,
    /// The text of the project's script, if the line runs that.
    script: Option<String>,
}

/// What the verify command showed of one commit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub status: VerifyResult,
    pub commit: String,
    pub command: Option<String>,
    pub flags: Vec<Flag>,
    /// One for each try.
    pub logs: Vec<PathBuf>,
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
}

impl VerifyCommand {
    /// The `flag`, else the project's script as committed, else as it lies in the tree, where it may be ignored.
    pub fn choose(flag: Option<&str>, repository: &Repository, base: &str) -> Result<Option<Self>> {
        if let Some(line) = flag {
            return Ok(Some(Self { line: line.to_owned(), script: None }));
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

    fn install(&self, root: &Path) -> Result<()> {
        let (Some(script), path) = (&self.script, root.join(SCRIPT)) else { return Ok(()) };
        directory::write(&path, script.as_bytes())?;
        fs::set_permissions(&path, Permissions::from_mode(0o755)).map_err(|cause| directory::unwritable(&path, &cause))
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

impl Runner<'_> {
    /// There is nothing to verify until a task has merged.
    pub(super) fn verify_tip(&self, again: bool) -> Result<Option<Verification>> {
        let tip = self.run.integration_tip().filter(|_| self.run.has_merged());
        tip.map(|tip| self.verify(&tip, again)).transpose()
    }

    /// A commit is verified once, unless it failed and is asked for `again`.
    pub(super) fn verify(&self, commit: &str, again: bool) -> Result<Verification> {
        let (path, command) = (directory_of(&self.run, commit).join(STATE), self.run.state.verify.as_ref());
        let mut tries = directory::load(&path)?.unwrap_or_else(|| Tries {
            verification: Verification {
                status: VerifyResult::Unverified,
                commit: commit.to_owned(),
                command: command.map(|command| command.line.clone()),
                flags: Vec::new(),
                logs: Vec::new(),
            },
            started_at: Timestamp::now(),
            left: Some(self.run.settings.verify_retries + 1),
        });
        if tries.left.is_none() {
            if !again || tries.verification.status != VerifyResult::Fail {
                return Ok(tries.verification);
            }
            (tries.started_at, tries.left) = (Timestamp::now(), Some(self.run.settings.verify_retries + 1));
        }
        directory::save(&path, &tries)?;
        if let Some(command) = command {
            self.warn_of_omissions(command);
            let worktree = self.run.directory.join("verify").join("worktree");
            let tried = self.try_in(&worktree, command, &mut tries, &path);
            self.session.progress().finish(LABEL);
            tried.and(self.remove_worktree(&worktree))?;
        }
        let Tries { verification, started_at, .. } = &tries;
        self.session.recorder.record(events::Verification {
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

    fn try_in(&self, worktree: &Path, command: &VerifyCommand, tries: &mut Tries, state: &Path) -> Result<()> {
        let (session, commit) = (self.session, tries.verification.commit.clone());
        session.patiently(LABEL, || {
            session.progress().stage(LABEL, "preparing the checkout");
            self.repository.add_worktree(worktree, None, &commit)?;
            session.set_up(LABEL, worktree, &state.with_file_name("setup.log"))
        })?;
        while let Some(left @ 1..) = tries.left {
            let (number, started_at) = (tries.verification.logs.len() as u32 + 1, Timestamp::now());
            session.progress().stage(LABEL, &format!("running {} (try {number})", command.line));
            command.install(worktree)?;
            let log = state.with_file_name(format!("try-{number}.log"));
            let logged = session.run_logged(launch::shell(&command.line, worktree), &log)?;
            session.recorder.record(events::VerifyRun {
                commit: commit.clone(),
                command: command.line.clone(),
                number,
                started_at,
                duration_ms: logged.duration.as_millis() as u64,
                exit: logged.exit,
                log: session.recorder.blob(BlobKind::Log, &logged.log),
            });
            let has_passed = logged.exit == Some(0);
            tries.verification.logs.push(log);
            tries.verification.status = if has_passed { VerifyResult::Pass } else { VerifyResult::Fail };
            tries.verification.flags.extend((has_passed && number > 1).then_some(Flag::Flaky));
            tries.left = Some(if has_passed { 0 } else { left - 1 });
            directory::save(state, tries)?;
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
