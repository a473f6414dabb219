//! The tasks that a user asks for. Start at [`Task::read_all`].

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use forge_lookup::scope::Scope;
use forge_pack::LARGEST_INPUT;
use forge_records::{
    Error, Result, glob, paths,
    typed::{Check, Document, Problems},
    values::{List, Name, RelativePath, entries},
};
use forge_roles::{Model, Tier};
use serde::Deserialize;
use serde_json::value::RawValue;

forge_records::object! {
    /// One piece of work, which is reviewed and merged by itself.
    Task {
        id: Name,
        #[schemars(length(min = 1))]
        prompt: String;
        /// How it is to be done. The worker follows this, and the reviewer judges against it.
        approach: String,
        /// What the tasks are for, all together. Without one, it is that of the first task that has one.
        goal: String,
        /// The files, directories and globs that it is meant to edit. With none, it may edit anything.
        files: List<RelativePath>,
        /// The ids of the tasks that must be merged before it starts.
        deps: List<Name>,
        /// Chooses its worker from the models file. The default is `medium`.
        tier: Tier,
        /// In place of the tier's.
        worker: Model,
        /// In place of the models file's.
        reviewer: Model,
    }
}

impl Check for Task {
    fn check(&self, problems: &mut Problems) {
        problems.field("id", &self.id);
        problems.require("prompt", !self.prompt.trim().is_empty(), "must not be empty");
        problems.field("files", &self.files);
        problems.field("deps", &self.deps);
        problems.field("worker", &self.worker);
        problems.field("reviewer", &self.reviewer);
    }
}

impl Task {
    /// Reads a JSON array of tasks, or one a line. `-` is standard input.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        Self::all_in(&Document::read(path, LARGEST_INPUT)?)
    }

    /// What `plan` prints is a tasks file too.
    pub(super) fn all_in(document: &Document) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Printed<'a> {
            r#type: String,
            #[serde(borrow)]
            task: Option<&'a RawValue>,
        }
        let mut pieces = Vec::new();
        for piece in document.pieces()? {
            match serde_json::from_str::<Printed>(piece.get()) {
                Ok(Printed { r#type, task: Some(task) }) if r#type == "task" => pieces.push(task),
                Ok(Printed { r#type, .. }) if r#type == "preview" => {}
                _ => pieces.push(piece),
            }
        }
        let (mut tasks, mut ids) = (Vec::new(), HashSet::new());
        for piece in &pieces {
            let task: Self = document.decode(piece.get())?;
            let is_new = ids.insert(task.id.clone());
            document
                .check(piece.get(), |problems| problems.require("id", is_new, "repeats the id of an earlier record"))?;
            tasks.push(task);
        }
        if tasks.is_empty() {
            return Err(Error::input(format!("{} holds no task", document.name())));
        }
        let (indexes, cycle) = (indexes(&tasks), cycle(&tasks));
        for (index, (task, piece)) in tasks.iter().zip(pieces).enumerate() {
            document.check(piece.get(), |problems| {
                problems.each("deps", entries(&task.deps), |id, problems| {
                    if !indexes.contains_key(id) {
                        problems.add(format!("no task has the id {:?}", id.0));
                    }
                });
                if cycle.first() == Some(&index) {
                    let ids: Vec<&str> = cycle.iter().map(|&index| &*tasks[index].id).collect();
                    problems.require("deps", false, &format!("these form a cycle: {}", ids.join(" -> ")));
                }
            })?;
        }
        Ok(tasks)
    }

    /// The one task of a solo run.
    pub fn solo(prompt: String, files: &[String], tier: Option<Tier>) -> Result<Self> {
        if prompt.trim().is_empty() {
            return Err(Error::input("the task is empty; say what is to be done"));
        }
        let files = Scope::new(files)?.entries().iter().map(|entry| entry.as_str().into()).collect();
        Ok(Self { files: Some(files), tier, ..Self::new("solo".into(), prompt) })
    }

    /// The text of a tasks file, laid out for editing.
    pub(super) fn file_of(tasks: &[Self]) -> String {
        format!("{:#}\n", serde_json::json!(tasks))
    }

    /// The start of the prompt, on one short line.
    pub fn subject(&self) -> String {
        const LONGEST: usize = 100;
        let line = self.prompt.trim().lines().next().unwrap_or_default();
        match line.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", line[..end].trim_end()),
            None => line.to_owned(),
        }
    }

    /// The same task, with each dependency replaced by what `replace` gives for it.
    pub(super) fn with_deps(&self, replace: impl FnMut(&Name) -> Vec<Name>) -> Self {
        Self { deps: self.deps.as_ref().map(|deps| deps.iter().flat_map(replace).collect()), ..self.clone() }
    }

    /// Whether the same models would be chosen for both.
    pub(super) fn has_models_of(&self, other: &Self) -> bool {
        self.tier() == other.tier() && self.worker == other.worker && self.reviewer == other.reviewer
    }

    pub fn tier(&self) -> Tier {
        self.tier.unwrap_or(Tier::Medium)
    }

    pub fn deps(&self) -> Vec<String> {
        entries(&self.deps).iter().map(Name::to_string).collect()
    }

    /// The declared files, without empty and `.` segments. The root is `.`.
    pub fn files(&self) -> Vec<String> {
        let tidy = |entry: &RelativePath| Some(entry.normalized()).filter(|path| !path.is_empty());
        entries(&self.files).iter().map(|entry| tidy(entry).unwrap_or_else(|| ".".to_owned())).collect()
    }

    /// Whether both could edit one file, existing or not.
    pub fn overlaps(&self, other: &Self) -> bool {
        let theirs = other.patterns();
        self.patterns().iter().any(|ours| theirs.iter().any(|theirs| glob::overlap(ours, theirs)))
    }

    /// The `changed` files that it did not declare.
    pub fn drift(&self, changed: &[String]) -> Vec<String> {
        let Some(scope) = Scope::new(self.files()).ok().filter(|scope| !scope.is_empty()) else { return Vec::new() };
        changed.iter().filter(|path| !scope.contains(path)).cloned().collect()
    }

    fn patterns(&self) -> Vec<String> {
        let files = self.files();
        if files.is_empty() || files.iter().any(|entry| entry == ".") {
            return vec!["**".to_owned()];
        }
        let contents = files.iter().filter(|entry| !glob::has_wildcard(entry)).map(|entry| paths::child(entry, "**"));
        contents.chain(files.iter().cloned()).collect()
    }
}

/// For each task, the indexes of those that it depends on.
pub fn dependencies(tasks: &[Task]) -> Vec<Vec<usize>> {
    let indexes = indexes(tasks);
    tasks.iter().map(|task| entries(&task.deps).iter().filter_map(|id| indexes.get(id).copied()).collect()).collect()
}

/// The tasks, each after all that it depends on. Those in a cycle, or behind one, are left out.
pub fn order(dependencies: &[Vec<usize>]) -> Vec<usize> {
    let mut dependents = vec![Vec::new(); dependencies.len()];
    for (index, own) in dependencies.iter().enumerate() {
        own.iter().for_each(|&dependency| dependents[dependency].push(index));
    }
    let mut waiting: Vec<usize> = dependencies.iter().map(Vec::len).collect();
    let mut order: Vec<usize> = (0..waiting.len()).filter(|&index| waiting[index] == 0).collect();
    let mut next = 0;
    while let Some(&index) = order.get(next) {
        for &dependent in &dependents[index] {
            waiting[dependent] -= 1;
            order.extend((waiting[dependent] == 0).then_some(dependent));
        }
        next += 1;
    }
    order
}

fn indexes(tasks: &[Task]) -> HashMap<&Name, usize> {
    tasks.iter().map(|task| &task.id).zip(0..).collect()
}

/// One way from a task back to itself, or nothing.
fn cycle(tasks: &[Task]) -> Vec<usize> {
    let (dependencies, mut is_stuck) = (dependencies(tasks), vec![true; tasks.len()]);
    order(&dependencies).into_iter().for_each(|index| is_stuck[index] = false);
    let (mut way, mut next) = (Vec::new(), is_stuck.iter().position(|&is_stuck| is_stuck));
    while let Some(index) = next {
        if let Some(start) = way.iter().position(|&earlier| earlier == index) {
            return [&way[start..], &[index]].concat();
        }
        way.push(index);
        next = dependencies[index].iter().copied().find(|&dependency| is_stuck[dependency]);
    }
    Vec::new()
}
