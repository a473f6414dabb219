//! A conversation that outlasts its runs. It keeps finished text and run ids, and so no approval, result or reasoning.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use forge_records::{
    Error, Result, private,
    typed::{Check, Document, Problems},
    values::Id,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    turns: Vec<Turn>,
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
        let directory = home.join("sessions");
        let path = directory.join(format!("{id}.json"));
        let unusable = |cause: io::Error| Error::input(format!("cannot open {}: {cause}", path.display()));
        private::create_directory(&directory).map_err(unusable)?;
        let lock = File::create(path.with_extension("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => Error::input(format!("another run is using the session {id}; wait for it")),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        let workspace = workspace.display().to_string();
        let saved = match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Saved { version: VERSION, workspace: workspace.clone(), run_ids: Vec::new(), turns: Vec::new() }
            }
            file => {
                let document = Document::from_reader(&path.to_string_lossy(), file.map_err(unusable)?, LARGEST_FILE)?;
                document.value::<Versioned>()?;
                document.decode_unchecked(document.text())?
            }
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

    /// Adds a run, with its turn if the model finished.
    pub fn save(mut self, run_id: &str, turn: Option<Turn>) -> Result<()> {
        self.saved.run_ids.push(run_id.to_owned());
        self.saved.turns.extend(turn);
        let write = || private::replace(&self.path, &serde_json::to_vec_pretty(&self.saved)?);
        write().map_err(|cause| Error::failed(format!("cannot save {}: {cause}", self.path.display())))
    }
}
