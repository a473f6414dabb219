//! Changes the tasks or options of a run that has begun. Start at [`Run::amend`].
//!
//! The amended settings lie in the run's state, so one write changes them and all that depends on them.

use std::collections::BTreeSet;

use forge_records::{Error, Result, secrets::Credentials};
use forge_roles::TaskStatus;

use super::{Settings, Task, begin, run::Run, verify::VerifyCommand};
use crate::{directory, session::require_no_credential};

/// The run's tasks as they are now, for the user to edit.
pub const TASKS: &str = "tasks.json";

/// What is to be different from now on.
#[derive(Default)]
pub struct Amendment {
    /// In place of all the run's. A task is known by its id.
    pub tasks: Option<Vec<Task>>,
    pub allow_checks: bool,
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub max_attempts: Option<u32>,
}

impl Run {
    /// Saves nothing. Gives the ids of the tasks that had begun and are now defined otherwise.
    pub(super) fn amend(&mut self, amendment: Amendment) -> Result<BTreeSet<String>> {
        let Amendment { tasks, allow_checks, setup, verify, max_attempts } = amendment;
        require_no_credential("--setup", setup.as_deref())?;
        require_no_credential("--verify", verify.as_deref())?;
        if self.is_solo() && (tasks.is_some() || setup.is_some() || verify.is_some()) {
            return Err(Error::input("a solo run has one task, and no setup or verify command; give a --hint"));
        }
        if let Some(line) = &verify {
            self.state.verify = Some(VerifyCommand::of_line(line)?);
        }
        if tasks.is_none() && !allow_checks && setup.is_none() && max_attempts.is_none() {
            return Ok(BTreeSet::new());
        }
        let mut settings = self.settings.clone();
        settings.options.allow_checks |= allow_checks;
        settings.max_attempts = max_attempts.unwrap_or(settings.max_attempts);
        let has_new_setup = setup.is_some() && setup != settings.options.setup;
        settings.options.setup = setup.or(settings.options.setup);
        let mut edited = BTreeSet::new();
        if let Some(tasks) = tasks {
            settings.tasks = tasks;
            settings.blank_credentials(&Credentials::of_environment());
            begin::require_known_destinations(&settings)?;
            edited = self.edited_in(&settings.tasks)?;
        }
        self.adopt(settings)?;
        if has_new_setup {
            for work in self.works.iter_mut().flatten() {
                work.at_start.clear();
            }
        }
        Ok(edited)
    }

    /// Takes these settings, with no test of whether the change is sound. Saves nothing.
    pub(super) fn adopt(&mut self, settings: Settings) -> Result<()> {
        let mut state = self.state.clone();
        (state.assignments, _) = begin::assign(&Settings { explore: None, ..settings.clone() })?;
        for (task, assignment) in settings.tasks.iter().zip(&mut state.assignments) {
            if let Some(index) = self.find(&task.id).filter(|&index| self.settings.tasks[index].has_models_of(task)) {
                *assignment = self.state.assignments[index].clone();
            }
        }
        state.amended = Some(settings.clone());
        *self = Self::new(&self.directory, settings, state)?;
        Ok(())
    }

    /// Saves the state, and the copy of the tasks that the user may edit.
    pub(super) fn save_with_tasks(&self) -> Result<()> {
        if !self.is_solo() {
            directory::write(&self.directory.join(TASKS), Task::file_of(&self.settings.tasks).as_bytes())?;
        }
        self.save()
    }

    fn edited_in(&self, tasks: &[Task]) -> Result<BTreeSet<String>> {
        let mut edited = BTreeSet::new();
        for ((old, status), work) in self.settings.tasks.iter().zip(self.statuses()).zip(&self.works) {
            let new = tasks.iter().find(|new| new.id == old.id);
            if new == Some(old) {
                continue;
            }
            if matches!(status, TaskStatus::Pass | TaskStatus::Merged) {
                return Err(Error::input(format!(
                    "{:?} is {status}, so it cannot be changed or dropped; add a task that follows it\n\
                     {} has the run's tasks as they are now",
                    old.id.0,
                    self.directory.join(TASKS).display()
                )));
            }
            if new.is_some() && work.is_some() {
                edited.insert(old.id.to_string());
            }
        }
        Ok(edited)
    }
}
