//! A conversation that outlasts its runs. It keeps finished text and run ids, and so no approval, result or reasoning.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use forge_records::{
    Error, Result,
    text::printable_line,
    typed::{Check, Document, Problems},
    values::Id,
};
use forge_system::private;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Workspace, config};

const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 256 << 20;

/// A session as it is stored in `$FORGE_HOME/sessions/ID.json`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    version: u32,
    workspace: String,
    /// Every run, whether or not it finished.
    run_ids: Vec<String>,
    /// Never shortened.
    turns: Vec<Turn>,
    /// What the model is sent in place of the first turns.
    #[serde(default, skip_serializing_if = "Summary::is_empty")]
    summary: Summary,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Summary {
    pub text: String,
    /// How many turns it stands for.
    pub turns: usize,
}

impl Summary {
    fn is_empty(&self) -> bool {
        self.turns == 0
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Turn {
    pub user: String,
    pub assistant: String,
}

/// Read alone first, since a later format may differ in all else.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Check for Versioned {
    fn check(&self, problems: &mut Problems) {
        problems.require("version", self.version == VERSION, "is not one that this release knows; upgrade forge");
    }
}

pub(crate) struct Session {
    path: PathBuf,
    saved: Saved,
    /// Two runs at once would each lose the other's turn.
    _lock: File,
}

impl Session {
    pub fn open(home: &Path, id: &str, workspace: &Path) -> Result<Self> {
        if !Id::is_valid(id) {
            return Err(Error::input("a session's id is 1 to 80 letters, digits, '.', '_' and '-', such as fix-login"));
        }
        let (directory, path) = (home.join("sessions"), path(home, id));
        let unusable = |cause: io::Error| Error::input(format!("cannot open {}: {cause}", path.display()));
        private::create_directory(&directory).map_err(unusable)?;
        let lock = File::create(path.with_extension("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => Error::input(format!("another run is using the session {id}; wait for it")),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        let workspace = workspace.display().to_string();
        let saved = match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Saved {
                version: VERSION,
                workspace: workspace.clone(),
                run_ids: Vec::new(),
                turns: Vec::new(),
                summary: Summary::default(),
            },
            file => Saved::read(&path, file.map_err(unusable)?)?,
        };
        if saved.workspace != workspace {
            let other = &saved.workspace;
            return Err(Error::input(format!("the session {id} belongs to {other}; run there, or choose another id")));
        }
        Ok(Self { path, saved, _lock: lock })
    }

    pub fn turns(&self) -> &[Turn] {
        &self.saved.turns
    }

    /// The summary, and the turns that follow it.
    pub fn history(&self) -> (Summary, &[Turn]) {
        match self.saved.turns.get(self.saved.summary.turns..) {
            Some(recent) => (self.saved.summary.clone(), recent),
            None => (Summary::default(), &self.saved.turns),
        }
    }

    /// Adds a run, with its turn if the model finished.
    pub fn save(mut self, run_id: &str, summary: Summary, turn: Option<Turn>) -> Result<()> {
        self.saved.run_ids.push(run_id.to_owned());
        self.saved.turns.extend(turn);
        self.saved.summary = summary;
        let write = || private::replace(&self.path, &serde_json::to_vec_pretty(&self.saved)?);
        write().map_err(|cause| Error::failed(format!("cannot save {}: {cause}", self.path.display())))
    }
}

impl Saved {
    fn read(path: &Path, file: File) -> Result<Self> {
        let document = Document::from_reader(&path.to_string_lossy(), file, LARGEST_FILE)?;
        document.value::<Versioned>()?;
        document.decode_unchecked(document.text())
    }
}

/// A session as `forge-agent sessions` lists it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub id: String,
    updated: Timestamp,
    turns: usize,
    /// The start of its first prompt.
    title: String,
}

/// The sessions of the workspace, from the latest on. A file that cannot be read is left out with a warning.
pub fn list(workspace: &Workspace, warn: &dyn Fn(&str)) -> Result<Vec<Listed>> {
    let mut sessions = Vec::new();
    for entry in config::home()?.join("sessions").read_dir().into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let Some(id) = name.to_str().and_then(|name| name.strip_suffix(".json")) else { continue };
        let opened = File::open(&path).and_then(|file| Ok((file.metadata()?.modified()?, file)));
        let opened = opened.map_err(|cause| Error::unreadable(path.display(), &cause));
        match opened.and_then(|(modified, file)| Ok((modified, Saved::read(&path, file)?))) {
            Ok((modified, saved)) if Path::new(&saved.workspace) == workspace.root() => {
                let first = saved.turns.first().and_then(|turn| turn.user.trim().lines().next());
                let title = first.unwrap_or_default().chars().take(60).collect();
                let updated = modified.try_into().unwrap_or_default();
                sessions.push(Listed { id: id.to_owned(), updated, turns: saved.turns.len(), title });
            }
            Ok(_) => {}
            Err(error) => warn(&error.message),
        }
    }
    sessions.sort_by_key(|session| std::cmp::Reverse(session.updated));
    Ok(sessions)
}

/// The id of the workspace's latest session.
pub fn last(workspace: &Workspace, warn: &dyn Fn(&str)) -> Result<String> {
    let latest = list(workspace, warn)?.into_iter().next().map(|session| session.id);
    latest.ok_or_else(|| Error::input(format!("{} has no session yet", workspace.root().display())))
}

pub(crate) fn path(home: &Path, id: &str) -> PathBuf {
    home.join("sessions").join(format!("{id}.json"))
}

/// Where the runs that a session had at a terminal leave their events.
pub fn trace_path(id: &str) -> Result<PathBuf> {
    Ok(config::home()?.join("traces").join(format!("{id}.jsonl")))
}

impl std::fmt::Display for Listed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (id, title) = (printable_line(&self.id), printable_line(&self.title));
        write!(formatter, "{id}  {}  turns: {}  {title}", self.updated.strftime("%Y-%m-%d %H:%M UTC"), self.turns)
    }
}
