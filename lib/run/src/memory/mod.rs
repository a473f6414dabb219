//! What earlier runs learned of a repository. Start at [`Memory::entries`].
//!
//! Only the ledger of lessons is stored, and the memory is derived from it at each reading. The planner and workers are
//! told of it. A reviewer never is, so neither a worker's lesson nor an earlier verdict can sway one.

pub mod lesson;
mod verbs;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use forge_records::{Error, Result};
use forge_roles::{Lesson, LessonKind};
use forge_system::private;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::verbs::{prune, show};
use crate::{directory, git::Repository, registry};

const LEDGER: &str = "ledger.jsonl";

/// The most bytes of notes that a prompt gets.
const LARGEST: usize = 4096;

/// The memory of one repository and all its worktrees.
pub struct Memory {
    directory: PathBuf,
}

/// One line of the ledger.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Taught { run: String, lesson: Lesson },
    Pruned { pruned: String },
}

/// A lesson, with all that equal it.
#[derive(Serialize, JsonSchema)]
pub struct Entry {
    pub id: String,
    #[serde(flatten)]
    pub lesson: Lesson,
    /// How many runs gave it.
    pub runs: usize,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[schemars(rename = "LessonStanding")]
pub enum Standing {
    /// The planner and workers are told of it.
    Used,
    /// It is a finding that only one run has given.
    Unconfirmed,
    /// Its path does not exist.
    Gone,
    /// There is no room left for it.
    CrowdedOut,
}

impl Memory {
    /// There is none if it would lie in the repository, where a reviewer could read it.
    pub fn of(repository: &Repository) -> Option<Self> {
        let directory = registry::place_of("memory", &repository.common_directory).ok()?;
        if forge_recorder::resolved(&directory).starts_with(&repository.root) {
            return None;
        }
        Some(Self { directory })
    }

    /// Adding the same lesson of the same run again changes no entry.
    pub fn add(&self, run: &str, lesson: &Lesson) -> Result<()> {
        let (_turn, path) = (self.take_turn()?, self.directory.join(LEDGER));
        let line = Line::Taught { run: run.to_owned(), lesson: lesson.clone() };
        // A kill may have cut the last line short, so each starts with the line feed that ends the one before.
        let append = || private::file().append(true).create(true).open(&path)?.write_all(line.text().as_bytes());
        append().map_err(|cause| directory::unwritable(&path, &cause))
    }

    /// The lessons as they stand for the tree at `root`, the most useful first.
    pub fn entries(&self, root: &Path) -> Result<Vec<Entry>> {
        let mut tellings = BTreeMap::<String, (usize, Lesson, BTreeSet<String>)>::new();
        let mut pruned = BTreeSet::new();
        for (position, line) in self.lines()?.into_iter().enumerate() {
            match line {
                Line::Pruned { pruned: id } => {
                    pruned.insert(id);
                }
                Line::Taught { run, lesson } => {
                    let mut runs = tellings.remove(&lesson.id()).map(|(_, _, runs)| runs).unwrap_or_default();
                    runs.insert(run);
                    tellings.insert(lesson.id(), (position, lesson, runs));
                }
            }
        }
        let mut tellings: Vec<_> = tellings.into_iter().filter(|(id, _)| !pruned.contains(id)).collect();
        tellings.sort_by_key(|(_, (position, _, runs))| Reverse((runs.len(), *position)));
        let (mut entries, mut room) = (Vec::new(), LARGEST);
        for (id, (_, lesson, runs)) in tellings {
            let size = note(&lesson).len();
            let standing = if lesson.path.as_ref().is_some_and(|path| !root.join(path).exists()) {
                Standing::Gone
            } else if lesson.kind == LessonKind::Finding && runs.len() < 2 {
                Standing::Unconfirmed
            } else if size > room {
                Standing::CrowdedOut
            } else {
                room -= size;
                Standing::Used
            };
            entries.push(Entry { id, lesson, runs: runs.len(), standing });
        }
        Ok(entries)
    }

    /// A line for each lesson that is in use.
    pub fn notes(&self, root: &Path) -> Result<String> {
        let entries = self.entries(root)?;
        Ok(entries.iter().filter(|entry| entry.standing == Standing::Used).map(|entry| note(&entry.lesson)).collect())
    }

    /// Takes the lessons with these `ids` out of the ledger. If it is `for_good`, they are not learned again.
    fn remove(&self, ids: &[&str], for_good: bool) -> Result<()> {
        let _turn = self.take_turn()?;
        let mut lines = self.lines()?;
        lines.retain(|line| !matches!(line, Line::Taught { lesson, .. } if ids.contains(&&*lesson.id())));
        if for_good {
            lines.extend(ids.iter().map(|id| Line::Pruned { pruned: (*id).to_owned() }));
        }
        directory::write(&self.directory.join(LEDGER), lines.iter().map(Line::text).collect::<String>().as_bytes())
    }

    fn lines(&self) -> Result<Vec<Line>> {
        let path = self.directory.join(LEDGER);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes.map_err(|cause| Error::unreadable(path.display(), &cause))?,
        };
        Ok(bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    fn take_turn(&self) -> Result<File> {
        directory::create(&self.directory)?;
        let turn = File::open(&self.directory).and_then(|file| file.lock().map(|()| file));
        turn.map_err(|cause| directory::unwritable(&self.directory, &cause))
    }
}

impl Line {
    fn text(&self) -> String {
        format!("\n{}", serde_json::json!(self))
    }
}

fn note(Lesson { kind, text, path }: &Lesson) -> String {
    let place = path.as_ref().map(|path| format!(" ({path})")).unwrap_or_default();
    format!("{kind}{place}: {text}\n")
}
