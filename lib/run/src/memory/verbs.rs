//! What a person can do with the memory: [`show`] it and [`prune`] it.

use std::path::Path;

use forge_recorder::{Recorder, events::Pruned};
use forge_records::{Error, Exit, Result, digest::Hash, text::printable_line};
use forge_roles::Mode;

use super::{Entry, Memory, Standing, note};
use crate::{git::Repository, session::Surroundings, tasks::report::Report};

pub fn show(here: &Path, surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    let repository = surroundings.repository(here)?;
    let entries = memory_of(&repository)?.entries(&repository.root)?;
    for entry in &entries {
        report.print("lesson", entry, |entry| line(entry, &entry.standing.to_string()))?;
    }
    if entries.is_empty() && report.is_text {
        surroundings.progress.say("no run in this repository has left a lesson");
    }
    Ok(Exit::Done)
}

/// Takes the lessons with these `ids` out for good. With none, it clears out those whose path is gone.
pub fn prune(here: &Path, ids: &[String], surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    let repository = surroundings.repository(here)?;
    let memory = memory_of(&repository)?;
    let mut entries = memory.entries(&repository.root)?;
    if let Some(id) = ids.iter().find(|id| entries.iter().all(|entry| entry.id != **id)) {
        return Err(Error::input(format!("no lesson has the id {id:?}; `forge run memory show` lists them")));
    }
    if ids.is_empty() {
        entries.retain(|entry| entry.standing == Standing::Gone);
    } else {
        entries.retain(|entry| ids.contains(&entry.id));
        let recorder = recorder(&memory, &repository);
        for entry in &entries {
            recorder.record(Pruned { lesson: entry.lesson.clone() });
        }
    }
    memory.remove(&entries.iter().map(|entry| &*entry.id).collect::<Vec<_>>(), !ids.is_empty())?;
    for entry in &entries {
        report.print("pruned", entry, |entry| line(entry, "pruned"))?;
    }
    Ok(Exit::Done)
}

fn memory_of(repository: &Repository) -> Result<Memory> {
    Memory::of(repository)
        .ok_or_else(|| Error::input("there is no memory; set FORGE_DATA_HOME to a directory outside the repository"))
}

/// Pruning belongs to no run, so the memory has a journal of its own.
fn recorder(memory: &Memory, repository: &Repository) -> Recorder {
    Recorder::open(&forge_recorder::Run {
        directory: &memory.directory,
        name: "memory",
        mode: Mode::Tasks,
        repository: &repository.root,
        checkouts: &[],
        build: &[env!("FORGE_FINGERPRINT")],
        model_config: Hash::default(),
        model_file: None,
    })
}

fn line(entry: &Entry, standing: &str) -> String {
    format!("{}  {standing:11}  {}\n", entry.id, printable_line(note(&entry.lesson).trim_end()))
}
