//! One model in one role, and the calls of it. Start at [`Agent::call`].

use std::{
    borrow::Cow,
    env, fmt,
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use forge_process::{self as process, Interrupt, Job, Mark, Remains, Sink};
use forge_provider::{Class, Outage};
use forge_records::{Error, Result, digest::Hash};
use forge_roles::Model;
use forge_system::{private, unix};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Ending, Isolation, LOGIN, Reply,
    events::Events,
    harness::{self, Harness},
    isolation,
    launch::Launch,
    timeout,
};

pub const PROMPT_FILE: &str = "prompt.md";
/// What the agent printed, byte for byte but for the values of credentials.
pub const STREAM_FILE: &str = "stream.jsonl";
pub const STDERR_FILE: &str = "stderr.log";
const PROCESS_FILE: &str = "process.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Worker,
    Reviewer,
    /// It is started as a reviewer is, so it can only read.
    Planner,
}

/// A model whose harness is known and can apply all its settings. [`crate::Models::agent`] makes one.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) harness: Harness,
    pub model: Model,
    pub role: Role,
    pub bypass: bool,
    /// The credentials that the user lets the agent's commands have.
    pub passed: Vec<String>,
    /// The variables that are credentials whatever their names, such as the keys of the run's other agents.
    pub withheld: Vec<String>,
    /// The programs of the checks that a worker is told to pass, and may run.
    pub check_programs: Vec<String>,
}

/// One new session.
pub struct Call<'a> {
    pub prompt: &'a str,
    /// Where the agent works.
    pub directory: &'a Path,
    /// This call's own directory for its prompt, raw stream and log. It is made if need be.
    pub records: &'a Path,
    /// With none, the agent has the user's home, and the environment less its credentials.
    pub isolation: Option<&'a Isolation>,
    /// The user's flag, which outranks the other sources of [`Agent::timeout`].
    pub timeout: Option<Duration>,
    /// If this program is killed, its lock on the file lasts until the agent is dead too.
    pub lock: Option<&'a File>,
}

/// How the process ended, which its stream cannot say.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Process {
    exit_code: Option<i32>,
    /// The ending, if it was this program that ended the agent.
    cut_short: Option<Ending>,
    duration_ms: u64,
    left_processes: bool,
}

impl Agent {
    pub(crate) fn new(harness: Harness, model: Model, role: Role, bypass: bool) -> Self {
        Self { harness, model, role, bypass, passed: Vec::new(), withheld: Vec::new(), check_programs: Vec::new() }
    }

    /// The `flag`, else `FORGE_TIMEOUT`, else the model's `timeout`, else 45 minutes, or 60 for an `xhigh` reviewer.
    pub fn timeout(&self, flag: Option<Duration>) -> Result<Duration> {
        timeout::choose(flag, &self.model, self.role)
    }

    /// The files and directories of a repository that could instruct or configure the agent, at any depth.
    pub fn instructions(&self) -> Vec<String> {
        let own = self.harness.layers.iter().flat_map(|layer| layer.instructions.iter().flatten());
        own.map(|path| path.normalized()).chain(harness::shipped_instructions()).collect()
    }

    /// Runs the agent to its end, in place of any earlier call with these `records`. An error means that it could
    /// not be started.
    pub fn call(&self, call: &Call<'_>, interrupt: &Interrupt) -> Result<Reply> {
        let (program, timeout) = (self.harness.program()?, self.timeout(call.timeout)?);
        let run = || {
            fs::create_dir_all(call.records)?;
            let (records, directory) = (call.records.canonicalize()?, call.directory.canonicalize()?);
            // An earlier call's ending must never be paired with this one's stream.
            File::create(records.join(PROCESS_FILE))?;
            let stream = File::create(records.join(STREAM_FILE))?;
            fs::write(records.join(PROMPT_FILE), &*self.known_credentials().blank(call.prompt))?;

            let home = Home::new(call.isolation.map_or_else(|| records.join("home"), |it| it.home.clone()))?;
            let (mut command, launch) = self.command(&program, &directory, &home.0, call.isolation)?;
            self.link_login(&home.0, call.isolation)?;
            let mark = mark(&records);
            mark.apply(command.args(launch.arguments));
            // From a pipe, an agent could answer a part of the prompt, and that answer would be recalled.
            let prompt = File::open(records.join(PROMPT_FILE))?;
            let job = Job::new(command, timeout).input_file(prompt).holding(call.lock).stdout(Sink::File(stream));
            let outcome = job.stderr(Sink::File(File::create(records.join(STDERR_FILE))?)).run(interrupt)?;
            let (exit_code, cut_short) = match outcome.ending {
                process::Ending::Exited(code) => (code, None),
                process::Ending::TimedOut => (None, Some(Ending::TimedOut)),
                process::Ending::Interrupted => (None, Some(Ending::Interrupted)),
            };
            let left_processes = (mark.sweep() || outcome.remains != Remains::Nothing) && cut_short.is_none();
            let process =
                Process { exit_code, cut_short, duration_ms: outcome.duration.as_millis() as u64, left_processes };
            fs::write(records.join(PROCESS_FILE), serde_json::to_vec(&process)?)?;
            io::Result::Ok(process)
        };
        let process = run().map_err(|cause| Error::failed(format!("cannot run {}: {cause}", program.display())))?;
        Ok(self.reply(self.events(call.records, call.directory)?, Some(process), call.records))
    }

    /// The reply of an earlier call with these `records`, read from its raw stream. There is none if no call was
    /// made, or if the caller was killed before the agent's last event. What such a call left running is killed.
    pub fn recall(&self, records: &Path, directory: &Path) -> Result<Option<Reply>> {
        if !fs::metadata(records.join(STREAM_FILE)).is_ok_and(|stream| stream.is_file()) {
            return Ok(None);
        }
        let process = fs::read(records.join(PROCESS_FILE)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        if let (None, Ok(records)) = (&process, records.canonicalize()) {
            mark(&records).sweep();
        }
        let events = self.events(records, directory)?;
        Ok((process.is_some() || events.has_ended).then(|| self.reply(events, process, records)))
    }

    /// The program in its directory and environment, with its files written but its arguments not yet added.
    pub(crate) fn command(
        &self,
        program: &Path,
        directory: &Path,
        home: &Path,
        isolation: Option<&Isolation>,
    ) -> io::Result<(Command, Launch)> {
        let (mut command, launch) = (Command::new(program), Launch::of(self, directory, home));
        let granted = isolation.map(|isolation| &isolation.credentials[..]);
        match isolation {
            Some(isolation) => isolation.apply(&mut command)?,
            None => isolation::shield_git_configuration(&mut command, home)?,
        }
        self.limit_credentials(&mut command, granted.unwrap_or_default());
        command.current_dir(directory).env("PWD", directory);
        // Under a Git hook these would turn the agent's Git commands on the user's repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            command.env_remove(name);
        }
        for (name, value) in launch.variables() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        self.hand_over_keys(&mut command, granted);
        launch.write_files(home)?;
        Ok((command, launch))
    }

    /// A link, so that no copy of the login is made, and a token that the agent renews stays the user's.
    fn link_login(&self, home: &Path, isolation: Option<&Isolation>) -> io::Result<()> {
        let is_allowed = isolation.is_none_or(|isolation| isolation.credentials.iter().any(|name| name == LOGIN));
        let login = self.harness.field(|layer| layer.login.as_deref()).filter(|_| is_allowed && !self.has_own_server());
        let Some((login, user_home)) = login.zip(env::home_dir()) else { return Ok(()) };
        let (original, link) = (user_home.join(login), home.join(login));
        if original.exists() {
            fs::create_dir_all(link.parent().unwrap_or(home))?;
            unix::symlink(original, link)?;
        }
        Ok(())
    }

    /// Blanks the values of credentials in what the agent printed.
    fn blank_records(&self, records: &Path) -> io::Result<()> {
        let credentials = self.known_credentials();
        for path in [STREAM_FILE, STDERR_FILE].map(|name| records.join(name)).iter().filter(|path| path.exists()) {
            if let Cow::Owned(blanked) = credentials.blank_bytes(&fs::read(path)?) {
                private::replace(path, &blanked)?;
            }
        }
        Ok(())
    }

    fn events(&self, records: &Path, directory: &Path) -> Result<Events> {
        self.blank_records(records).map_err(|cause| Error::unreadable(records.display(), &cause))?;
        let path = records.join(STREAM_FILE);
        let stream = File::open(&path).map_err(|cause| Error::unreadable(path.display(), &cause))?;
        let directory = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
        Events::read(&self.harness, BufReader::new(stream), &directory)
    }

    fn reply(&self, events: Events, process: Option<Process>, records: &Path) -> Reply {
        let completed = self.harness.field(|layer| layer.completed_exits.as_deref()).unwrap_or(&[0]);
        let is_completed = |code: i32| events.has_recovered || completed.iter().any(|known| i32::from(*known) == code);
        let ending = match (&process, events.failure) {
            (Some(Process { cut_short: Some(ending), .. }), _) => ending.clone(),
            (_, Some(failure)) => failure.ending(),
            (Some(Process { exit_code, .. }), _) if !exit_code.is_some_and(is_completed) => {
                let how = exit_code.map_or("was killed by a signal".into(), |code| format!("exited with {code}"));
                let log = records.join(STDERR_FILE);
                Ending::Failed { message: format!("{} {how}; see {}", self.model.provider, log.display()) }
            }
            _ if events.answer.is_none() && !events.has_used_tools => {
                let reason = events.mistake.map(|mistake| format!("; {mistake}")).unwrap_or_default();
                let message = format!("{} gave no answer and used no tool{reason}", self.model.provider);
                Ending::Infrastructure(Outage { class: Class::EmptyReply, retry_after: None, message })
            }
            _ => Ending::Completed,
        };
        // The counts of a run that was cut short lack its last request.
        let is_whole = events.has_ended || ending == Ending::Completed;
        Reply {
            ending,
            session: events.session,
            model: events.model,
            answer: events.answer,
            usage: events.usage.filter(|_| is_whole).unwrap_or_default(),
            reads: events.reads,
            refusals: events.refusals,
            duration_ms: process.as_ref().map(|process| process.duration_ms),
            exit_code: process.as_ref().and_then(|process| process.exit_code),
            left_processes: process.is_some_and(|process| process.left_processes),
        }
    }
}

/// Agents run shell commands in groups of their own, and not all stop them when they are stopped themselves.
fn mark(records: &Path) -> Mark {
    Mark(Hash::of(records.as_os_str().as_encoded_bytes()).to_string())
}

/// The private directory of one call. It goes with the call, since agents fill it with caches and history.
struct Home(PathBuf);

impl Home {
    fn new(path: PathBuf) -> io::Result<Self> {
        // A call that was killed has left its own.
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        private::create_directory(&path)?;
        Ok(Self(path))
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
