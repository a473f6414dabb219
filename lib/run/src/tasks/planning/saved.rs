//! Where plans lie until they are run: `plans/` beside the runs. Start at [`source_of_tasks`].

use std::{
    fs,
    path::{Path, PathBuf},
};

use forge_harness::Choice;
use forge_process::Interrupt;
use forge_records::{Error, Result, digest::Hash};
use forge_system::unix;
use serde::{Deserialize, Serialize};

use crate::{directory, git::Repository, launch::Launcher, registry};

pub const TASKS: &str = "tasks.json";
const STATE: &str = "plan.json";
/// Names the plan that was last asked for, even if that failed, so that an older one is never run in its place.
const LATEST: &str = "latest";

/// A tasks file, with the models that it was made for.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    #[serde(skip)]
    pub directory: PathBuf,
    pub models_file: Option<PathBuf>,
    pub choice: Choice,
}

/// The file that `tasks` is to read, and its plan if it has one: the `named` file, else what is piped in, else the latest
/// plan of the repository at `here`.
///
/// An empty pipe does not stand for the plan, since it may come from a program that failed.
pub fn source_of_tasks(named: Option<PathBuf>, here: &Path) -> Result<(PathBuf, Option<SavedPlan>)> {
    let launcher = Launcher { interrupt: Interrupt::unheeded(), lock: None };
    let root = Repository::find(launcher, here).map(|repository| repository.root);
    if let Some(file) = named {
        let plan = root.ok().map(|root| SavedPlan::of_file(&file, &root)).transpose()?.flatten();
        return Ok((file, plan));
    }
    if !unix::is_stdin_a_device() {
        return Ok(("-".into(), None));
    }
    match SavedPlan::latest(&root?)? {
        Some(plan) if plan.file().exists() => Ok((plan.file(), Some(plan))),
        Some(_) => Err(Error::input("the latest `forge run plan` gave no tasks; repeat it, or name a tasks file")),
        None => Err(Error::input("expected tasks: name a file, pipe them in, or make them with `forge run plan GOAL`")),
    }
}

impl SavedPlan {
    /// The plan that was last asked for in the repository at `root`. It may have no tasks.
    fn latest(root: &Path) -> Result<Option<Self>> {
        let plans = registry::place_of("plans", root)?;
        match fs::read_to_string(plans.join(LATEST)) {
            Ok(name) => Self::load(&plans.join(name)),
            Err(_) => Ok(None),
        }
    }

    /// The plan of the repository at `root` whose tasks are in `file`, if it is one.
    fn of_file(file: &Path, root: &Path) -> Result<Option<Self>> {
        let plans = registry::place_of("plans", root).ok().and_then(|plans| plans.canonicalize().ok());
        match (file.canonicalize(), plans) {
            (Ok(file), Some(plans)) if file.starts_with(&plans) && file.ends_with(TASKS) => {
                Self::load(file.parent().unwrap_or(&plans))
            }
            _ => Ok(None),
        }
    }

    pub fn file(&self) -> PathBuf {
        self.directory.join(TASKS)
    }

    pub(super) fn directory_for(root: &Path, question: &impl Serialize) -> Result<PathBuf> {
        Ok(registry::place_of("plans", root)?.join(&Hash::of_json(question).to_string()[..10]))
    }

    pub(super) fn save_as_latest(&self) -> Result<()> {
        directory::save(&self.directory.join(STATE), self)?;
        let name = self.directory.file_name().ok_or_else(|| Error::failed("the plan's directory has no name"))?;
        directory::write(&self.directory.with_file_name(LATEST), name.as_encoded_bytes())
    }

    fn load(path: &Path) -> Result<Option<Self>> {
        let Some(plan) = directory::load::<Self>(&path.join(STATE))? else { return Ok(None) };
        Ok(Some(Self { directory: path.canonicalize().unwrap_or_else(|_| path.to_owned()), ..plan }))
    }
}
