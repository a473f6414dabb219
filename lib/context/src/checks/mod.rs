//! Chooses the checks that a task calls for. Start at [`for_task`].
//!
//! Selection reads the map and nothing else. It runs no command and probes no capability.

mod components;
mod suggestion;
mod task;

pub use self::{
    suggestion::{Execution, Requirements, RequirementsStatus, Selection, Suggestion},
    task::{Task, for_task},
};
