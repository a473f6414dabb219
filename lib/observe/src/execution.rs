//! Carries out a plan in a private copy of the tree.

use std::{
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use forge_process::{Ending, Interrupt, Job, Remains};
use forge_records::{
    Error, Result,
    manifest::{self, Artifact},
    values::RelativePath,
};
use forge_scan::Inputs;
use forge_store::{Map, Observer};
use forge_system::unix;
use jiff::Timestamp;
use tempfile::TempDir;

use crate::{
    Collected, Place, Plan, collectors,
    runtime::{
        ArtifactResult, CommandResult, Completeness, Isolation, Observation, Report, ReportKind, SCHEMA_VERSION,
        Status, Tooling,
    },
};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(2);
const LONGEST_RUN: Duration = Duration::from_hours(1);

const LIMITATIONS: [&str; 2] = [
    "Facts show what was exported, not that it was exercised, is healthy or holds in production.",
    "Redaction is best effort.",
];

/// How a plan is carried out.
pub struct Execution<'a> {
    pub map: &'a Map,
    /// The variables that commands inherit besides `PATH`.
    pub passed_variables: &'a [String],
    pub valid_for: Duration,
    pub interrupt: &'a Interrupt,
    pub observer: &'a dyn Observer,
}

impl Execution<'_> {
    pub fn run(self, plan: &Plan) -> Result<Report> {
        let mut copy = Workspace::new(&plan.inputs)?;
        let deadline = Instant::now() + LONGEST_RUN;
        let observations = plan.observations.iter().map(|declared| self.observe(declared, &mut copy, deadline));
        let observations = observations.collect::<Result<_>>()?;
        drop(copy);
        if Inputs::of(&self.map.root)?.digest() != plan.input_digest {
            return Err(Error::failed("the tree changed during the run, so there is no report; run again"));
        }

        let created_at = Timestamp::from_second(Timestamp::now().as_second()).expect("now is a valid time");
        let expires_at = created_at.saturating_add(self.valid_for).unwrap_or(Timestamp::MAX);
        let report = Report {
            schema_version: SCHEMA_VERSION,
            kind: ReportKind::RepositoryRuntimeObservation,
            report_id: format!("runtime:{}", uuid::Uuid::new_v4()),
            digest: String::new(),
            binding: plan.binding.clone(),
            environment_id: plan.environment_id.clone(),
            created_at,
            expires_at,
            isolation: Isolation::TemporaryCopy,
            completeness: Completeness::Partial,
            identities_authenticated: false,
            tooling: Tooling::new(env!("CARGO_PKG_VERSION").into(), env::consts::OS.into(), env::consts::ARCH.into()),
            observations,
            limitations: LIMITATIONS.map(String::from).into(),
            r#type: None,
        };
        Ok(Report { digest: report.computed_digest(), ..report })
    }

    fn observe(
        &self,
        declared: &manifest::Observation,
        copy: &mut Workspace,
        deadline: Instant,
    ) -> Result<Observation> {
        let (id, component) = (declared.id.0.clone(), declared.component.0.clone());
        let mut observation = Observation::new(id, component, Status::Failed, vec![], vec![], vec![], vec![]);
        if let Err(problem) = declared.artifacts.iter().try_for_each(|artifact| copy.delete(&artifact.path)) {
            return Ok(self.failed(observation, &problem));
        }
        let component = self.map.graph.manifest().component(&declared.component).expect("the manifest is valid");
        for command in declared.commands.iter() {
            let result = self.command(command, command.cwd.as_ref().unwrap_or(&component.root), copy, deadline)?;
            observation.status = result.status;
            observation.commands.push(result);
            if observation.status != Status::Completed {
                observation.limitations.push(format!(
                    "command {} ended as {}",
                    observation.commands.len(),
                    observation.status
                ));
                return Ok(observation);
            }
        }
        let mut all = Collected::default();
        let mut artifacts = Vec::new();
        for artifact in declared.artifacts.iter() {
            match self.artifact(artifact, &observation.component, copy, &mut all) {
                Ok(result) => artifacts.push(result),
                Err(problem) => return Ok(self.failed(observation, &problem)),
            }
        }
        Ok(Observation { artifacts, limitations: all.limitations(), facts: all.facts, ..observation })
    }

    /// The details may quote the artifact, so they go to the user and not into the report.
    fn failed(&self, observation: Observation, problem: &Error) -> Observation {
        self.observer.warn(&format!("{}: {problem}", observation.id));
        let limitations = vec!["an artifact was missing, malformed or unsafe to read".to_owned()];
        Observation { status: Status::Failed, limitations, ..observation }
    }

    fn command(
        &self,
        declared: &manifest::Command,
        cwd: &RelativePath,
        copy: &mut Workspace,
        deadline: Instant,
    ) -> Result<CommandResult> {
        let remaining = deadline.saturating_duration_since(Instant::now());
        if self.interrupt.is_requested() || remaining.is_zero() {
            return Ok(CommandResult::new(
                if remaining.is_zero() { Status::TimedOut } else { Status::Cancelled },
                None,
                0,
            ));
        }
        let timeout = declared.timeout_ms.as_ref().and_then(serde_json::Number::as_f64);
        let timeout = timeout.map_or(DEFAULT_TIMEOUT, |timeout| Duration::from_millis(timeout as u64)).min(remaining);
        let program = &*declared.argv[0];
        let outcome = copy.contained(cwd).map_err(std::io::Error::other).and_then(|cwd| {
            let mut command = Command::new(if program.contains('/') { cwd.join(program) } else { program.into() });
            command.args(declared.argv[1..].iter().map(|argument| &**argument)).current_dir(cwd).env_clear();
            let inherited = ["PATH"].into_iter().chain(self.passed_variables.iter().map(String::as_str));
            command.envs(inherited.filter_map(|name| Some((name, env::var_os(name)?))));
            command.envs(SCRATCH_VARIABLES.map(|(name, directory)| (name, copy.base.join(directory))));
            command.envs([("CI", "1"), ("FORGE_RUNTIME_OBSERVATION", "1")]);
            Job::new(command, timeout).run(self.interrupt)
        });
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(cause) => {
                self.observer.warn(&format!("cannot start {program} in {cwd}: {cause}"));
                return Ok(CommandResult::new(Status::Failed, None, 0));
            }
        };
        if outcome.remains == Remains::Survivors {
            copy.directory.disable_cleanup(true);
            return Err(Error::failed(format!(
                "a process of {program} outlived its kill, so {} is kept",
                copy.base.display()
            )));
        }
        let (status, exit_code) = match outcome.ending {
            Ending::Exited(Some(0)) => (Status::Completed, Some(0)),
            Ending::Exited(code) => (Status::Failed, code),
            Ending::TimedOut => (Status::TimedOut, None),
            Ending::Interrupted => (Status::Cancelled, None),
        };
        if matches!(status, Status::Failed | Status::TimedOut) {
            self.observer.warn(&format!("{program} ended as {status}\n{}", outcome.stdout.text()));
        }
        Ok(CommandResult::new(status, exit_code, outcome.duration.as_millis() as u64))
    }

    fn artifact(
        &self,
        artifact: &Artifact,
        component: &str,
        copy: &Workspace,
        all: &mut Collected,
    ) -> Result<ArtifactResult> {
        let file = copy.contained(&artifact.path)?;
        if !file.is_file() {
            return Err(Error::failed(format!("the commands wrote no regular file at {}", artifact.path)));
        }
        let place = Place { graph: &self.map.graph, root: &copy.root, component };
        let digest = collectors::collect(artifact.format, &file, &place, all)?;
        Ok(ArtifactResult::new(artifact.path.0.clone(), artifact.format, digest))
    }
}

const SCRATCH_VARIABLES: [(&str, &str); 7] = [
    ("HOME", "home"),
    ("USERPROFILE", "home"),
    ("XDG_CONFIG_HOME", "home/.config"),
    ("XDG_CACHE_HOME", "home/.cache"),
    ("TMPDIR", "tmp"),
    ("TEMP", "tmp"),
    ("TMP", "tmp"),
];

/// The copy of the tree, with scratch space beside it. It is removed when dropped.
struct Workspace {
    directory: TempDir,
    base: PathBuf,
    root: PathBuf,
}

impl Workspace {
    fn new(inputs: &Inputs) -> Result<Self> {
        let create = || -> std::io::Result<Self> {
            let directory = tempfile::Builder::new().prefix("forge-observe-").permissions(private()).tempdir()?;
            let base = directory.path().canonicalize()?;
            for name in SCRATCH_VARIABLES.map(|(_, name)| name).into_iter().chain(["source"]) {
                fs::create_dir_all(base.join(name))?;
            }
            Ok(Self { directory, root: base.join("source"), base })
        };
        let workspace =
            create().map_err(|cause| Error::failed(format!("cannot make a temporary directory: {cause}")))?;
        inputs.copy_to(&workspace.root)?;
        Ok(workspace)
    }

    /// Where a path of the manifest lies in the copy. A command may have put a link on the way, which is refused.
    fn contained(&self, path: &RelativePath) -> Result<PathBuf> {
        let full = self.root.join(path.normalized());
        if full.ancestors().take_while(|step| *step != self.base).any(Path::is_symlink) {
            return Err(Error::failed(format!("{path} is reached through a symbolic link")));
        }
        Ok(full)
    }

    /// An artifact that was there before the commands ran is no evidence.
    fn delete(&self, path: &RelativePath) -> Result<()> {
        match fs::remove_file(self.contained(path)?) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(Error::failed(format!("cannot delete {path}: {cause}")))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Workspace {
    /// Package managers leave directories that even their owner cannot empty.
    fn drop(&mut self) {
        let entries = walkdir::WalkDir::new(&self.base).into_iter().filter_entry(|entry| entry.file_type().is_dir());
        for entry in entries.flatten() {
            _ = fs::set_permissions(entry.path(), private());
        }
    }
}

fn private() -> fs::Permissions {
    unix::permissions(0o700)
}
