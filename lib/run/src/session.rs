//! What all the work of one command on one run shares. Start at [`Session::new`].

use std::{
    env, fmt,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use forge_harness::{Agent, Models, Role};
use forge_process::Interrupt;
use forge_provider::Outage;
use forge_recorder::{Recorder, events::Invocation};
use forge_records::{Error, ErrorKind, Exit, Result, digest::Hash, secrets::Credentials};
use forge_roles::{Mode, Model, Severity};
use forge_store::{Cache, Observer};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    directory::RunDirectory,
    git::Repository,
    launch::{self, Launcher, Logged},
    memory::Memory,
    progress::Progress,
};

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_mins(5);

/// What the user chose for every attempt. A run keeps these, and refuses others.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Options {
    pub models: Models,
    pub allow_checks: bool,
    pub bypass_worker_sandbox: bool,
    pub bypass_reviewer_sandbox: bool,
    pub setup: Option<String>,
    /// For each call of a model.
    pub timeout: Option<Duration>,
    /// For the setup command, each check, and each try of the verify command.
    pub command_timeout: Duration,
    /// The mildest finding that keeps a failed review from merging.
    pub review_threshold: Option<Severity>,
    #[serde(default, rename = "shadow-reviewer")]
    pub shadow: Option<Shadow>,
}

/// A second reviewer, whose verdict is only recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shadow {
    pub model: Model,
    /// The share of the attempts that it gets.
    pub rate: f64,
}

/// What belongs to one command, and may differ when that is repeated.
pub struct Surroundings<'a> {
    pub interrupt: &'a Interrupt,
    pub progress: &'a Progress<'a>,
    /// Where maps are saved.
    pub cache: Option<Cache>,
    /// How often to wait and try again after an infrastructure stop.
    pub infra_retries: u32,
    /// The file that the models came from.
    pub models_file: Option<&'a Path>,
    /// The credentials that the user lets commands have.
    pub pass_env: &'a [String],
}

/// What the dataset calls a run.
pub struct Identity<'a> {
    pub name: &'a str,
    pub mode: Mode,
    /// The user's repository.
    pub repository: &'a Path,
}

pub struct Session<'a> {
    pub surroundings: &'a Surroundings<'a>,
    pub options: &'a Options,
    pub name: String,
    /// The top of the user's tree.
    pub root: PathBuf,
    /// A benchmark has none.
    pub memory: Option<Memory>,
    /// The run directory.
    pub directory: &'a Path,
    pub launcher: Launcher<'a>,
    pub recorder: Recorder,
    /// All that are known, whoever may have them.
    pub credentials: Credentials,
    /// The variables that hold the agents' keys, and those that the user has named.
    keys: Vec<String>,
    started: (Timestamp, Instant),
}

/// Something that is not the work stood in its way. It costs no attempt.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    /// `auth`, `quota`, `rate-limit`, `network`, `empty-reply` or `setup`.
    pub class: String,
    /// The seconds that the provider asked to wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    pub message: String,
}

/// Why a step did not end.
pub enum Halt {
    Infrastructure(Stop),
    /// An interrupt, or a failure of forge or Git.
    Error(Error),
}

/// Refuses a command `line` that a run would keep, if a credential is written into it.
pub fn require_no_credential(option: &str, line: Option<&str>) -> Result<()> {
    if line.is_none_or(|line| Credentials::of_environment().blank(line) == line) {
        return Ok(());
    }
    Err(Error::input(format!(
        "{option} holds the value of a credential, which the run would keep; \
         write '$NAME' in single quotes, and give --pass-env NAME"
    )))
}

impl<'a> Surroundings<'a> {
    /// The repository that holds `directory`, for a command that has locked no run.
    pub fn repository(&self, directory: &Path) -> Result<Repository<'a>> {
        Repository::find(Launcher { interrupt: self.interrupt, lock: None }, directory)
    }
}

impl Options {
    /// With no permission and no command.
    pub fn new(models: Models) -> Self {
        Self {
            models,
            allow_checks: false,
            bypass_worker_sandbox: false,
            bypass_reviewer_sandbox: false,
            setup: None,
            timeout: None,
            command_timeout: Duration::from_mins(30),
            review_threshold: None,
            shadow: None,
        }
    }

    /// Refuses a model that its harness cannot run, and a time limit that cannot be read.
    pub fn agent(&self, model: &Model, role: Role) -> Result<Agent> {
        let bypass = if role == Role::Worker { self.bypass_worker_sandbox } else { self.bypass_reviewer_sandbox };
        let agent = self.models.agent(model, role, bypass)?;
        agent.timeout(self.timeout).map(|_| agent)
    }
}

impl<'a> Session<'a> {
    /// `agents` are all that the run may call.
    pub fn new(
        surroundings: &'a Surroundings<'a>,
        options: &'a Options,
        directory: &'a RunDirectory,
        identity: &Identity,
        agents: &[Agent],
    ) -> Self {
        let mut keys: Vec<String> = agents.iter().flat_map(Agent::credentials).map(str::to_owned).collect();
        keys.extend_from_slice(surroundings.pass_env);
        let mut credentials = Credentials::of_environment();
        keys.iter().for_each(|name| credentials.add_variable(name));
        let recorder = Recorder::open(&forge_recorder::Run {
            directory: directory.path(),
            name: identity.name,
            mode: identity.mode,
            repository: identity.repository,
            checkouts: &[directory.path()],
            build: &[env!("FORGE_FINGERPRINT"), forge_records::FINGERPRINT],
            model_config: Hash::of_json(&options.models.file),
            model_file: surroundings.models_file,
        });
        Self {
            surroundings,
            options,
            name: identity.name.to_owned(),
            root: identity.repository.to_owned(),
            memory: None,
            directory: directory.path(),
            launcher: Launcher { interrupt: surroundings.interrupt, lock: Some(directory.children_lock()) },
            recorder: recorder.blanking(credentials.clone()),
            credentials,
            keys,
            started: (Timestamp::now(), Instant::now()),
        }
    }

    pub fn progress(&self) -> &'a Progress<'a> {
        self.surroundings.progress
    }

    /// The agent as this run calls it, with what its commands may and may not have.
    pub fn equip(&self, mut agent: Agent) -> Agent {
        (agent.passed, agent.withheld) = (self.surroundings.pass_env.to_vec(), self.keys.clone());
        agent
    }

    /// What the memory says of the checkout at `root`. One that cannot be read says nothing.
    pub fn notes(&self, root: &Path) -> String {
        let notes = self.memory.as_ref().map(|memory| memory.notes(root)).transpose();
        notes.inspect_err(|error| self.progress().warn(&error.message)).ok().flatten().unwrap_or_default()
    }

    /// Records how the command ended.
    pub fn finish(&self, result: Result<Exit>) -> Result<Exit> {
        self.recorder.record(Invocation {
            arguments: env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect(),
            exit: result.as_ref().map_or_else(|error| error.kind.into(), |exit| *exit) as i32,
            started_at: self.started.0,
            duration_ms: self.started.1.elapsed().as_millis() as u64,
        });
        result
    }

    /// Runs a command of the project. It runs code that a model wrote, so it gets only the credentials that the user
    /// has named.
    pub fn run_logged(&self, mut command: Command, log: &Path) -> Result<Logged> {
        self.credentials.withhold_from(&mut command, self.surroundings.pass_env);
        self.launcher.logged(command, self.options.command_timeout, log, &self.credentials)
    }

    /// Runs the setup command, if there is one, in a new checkout.
    pub fn set_up(&self, task: &str, root: &Path, log: &Path) -> Result<(), Halt> {
        let Some(line) = &self.options.setup else { return Ok(()) };
        self.progress().stage(task, "running the setup command");
        if self.run_logged(launch::shell(line, root), log)?.exit == Some(0) {
            return Ok(());
        }
        let message = format!("the setup command failed; see {}", log.display());
        Err(Halt::Infrastructure(Stop { class: "setup".to_owned(), retry_after: None, message }))
    }

    /// Runs `step`, and after each infrastructure stop that the user allowed for, waits and runs it again.
    pub fn patiently<T>(&self, task: &str, mut step: impl FnMut() -> Result<T, Halt>) -> Result<T, Halt> {
        let mut backoff = FIRST_WAIT;
        for _ in 0..self.surroundings.infra_retries {
            let stop = match step() {
                Err(Halt::Infrastructure(stop)) => stop,
                result => return result,
            };
            let (wait, since) = (stop.retry_after.map_or(backoff, Duration::from_secs), Instant::now());
            self.progress().warn(&format!("{task}: {stop}; trying again in {} s", wait.as_secs()));
            self.progress().stage(task, &format!("waiting {} s ({})", wait.as_secs(), stop.class));
            while since.elapsed() < wait {
                if self.launcher.interrupt.is_requested() {
                    return Err(launch::interrupted().into());
                }
                thread::sleep(Duration::from_millis(50));
            }
            backoff = LONGEST_WAIT.min(backoff * 2);
        }
        step()
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "class {}", self.class)?;
        self.retry_after.iter().try_for_each(|seconds| write!(formatter, ", retryAfter {seconds} s"))?;
        write!(formatter, ": {}", self.message)
    }
}

impl From<Outage> for Stop {
    fn from(stop: Outage) -> Self {
        Self { class: stop.class.to_string(), retry_after: stop.retry_after, message: stop.message }
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        let message = format!("stopped, {stop}\nno attempt was spent; repeat the command to go on");
        Self { kind: ErrorKind::Infrastructure, message }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Infrastructure(stop) => stop.into(),
            Halt::Error(error) => error,
        }
    }
}
