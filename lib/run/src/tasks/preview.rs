//! What a command would do, before any model is called. Start at [`Report::preview_tasks`].

use std::path::PathBuf;

use forge_records::{Result, values::Id};
use forge_roles::ModelName;
use forge_store::Observer;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Settings, Task, report::Report, run::Assignment, task, text};
use crate::{attempt::Guide, launch, session::Surroundings};

/// A task that is still to be done.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Planned {
    /// As a tasks file has it.
    pub task: Task,
    /// From 1. The tasks of one wave can run at once.
    pub wave: usize,
    pub held_by: Vec<Hold>,
    pub worker: ModelName,
    pub reviewer: ModelName,
    /// Those that its files call for. Null if the repository cannot be mapped.
    pub checks: Option<Vec<Id>>,
}

/// A task that another waits for.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Hold {
    pub task: String,
    /// False if the two only take turns, because their files overlap.
    pub dependency: bool,
}

/// What the whole command would do.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    pub tasks: usize,
    pub waves: usize,
    /// The model that would plan, review the whole or resolve a conflict.
    pub models: Vec<ModelName>,
    /// The calls of models, if everything passes at once.
    pub calls: usize,
    /// The calls, if every attempt that is allowed is used.
    pub most_calls: usize,
    pub runs_checks: bool,
    pub setup: Option<String>,
    pub verify: Option<String>,
    /// The tasks file, to read or edit.
    pub file: Option<PathBuf>,
    pub next: String,
}

impl Preview {
    /// Of a command that lacks only `--execute`.
    pub(super) fn of(settings: &Settings, verify: Option<&str>) -> Self {
        Self {
            runs_checks: settings.options.allow_checks,
            setup: settings.options.setup.clone(),
            verify: verify.map(str::to_owned),
            next: launch::this_command_with("--execute"),
            ..Self::default()
        }
    }
}

impl Report<'_> {
    /// Prints the `open` tasks by wave, each with the models that would do it, and then the `preview` of them all.
    pub(super) fn preview_tasks(
        &mut self,
        settings: &Settings,
        open: &[(usize, Assignment)],
        mut preview: Preview,
        surroundings: &Surroundings,
    ) -> Result<()> {
        let tasks: Vec<Task> = open.iter().map(|(index, _)| settings.tasks[*index].clone()).collect();
        let guide = Guide::of(surroundings, &settings.root, false);
        let guide = guide.inspect_err(|error| self.progress.warn(&format!("the checks cannot be found: {error}"))).ok();
        let mut planned = Vec::new();
        for ((task, (_, models)), (wave, held_by)) in tasks.iter().zip(open).zip(waves(&tasks)) {
            let catalogue = guide.as_ref().and_then(|guide| guide.catalogue(&task.files()).ok());
            let checks = catalogue.map(|it| it.suggested(&task.files()).into_iter().map(|check| check.id).collect());
            let (worker, reviewer) = ((&models.worker).into(), (&models.reviewer).into());
            planned.push(Planned { task: task.clone(), wave, held_by, worker, reviewer, checks });
        }
        planned.sort_by_key(|planned| planned.wave);
        for planned in &planned {
            self.print("task", planned, text::planned)?;
        }
        let calls_of_an_attempt = if settings.options.shadow.is_some() { 3 } else { 2 };
        preview.tasks = tasks.len();
        preview.waves = planned.last().map_or(0, |planned| planned.wave);
        preview.calls = 2 * tasks.len();
        preview.most_calls = calls_of_an_attempt * tasks.len() * settings.max_attempts as usize;
        self.preview(&preview)
    }

    pub(super) fn preview(&mut self, preview: &Preview) -> Result<()> {
        self.print("preview", preview, text::preview)
    }
}

/// For each task, the first wave that follows its dependencies and has no task with overlapping files, and the tasks
/// that keep it from an earlier one.
pub(super) fn waves(tasks: &[Task]) -> Vec<(usize, Vec<Hold>)> {
    let dependencies = task::dependencies(tasks);
    let hold = |other: usize, dependency| Hold { task: tasks[other].id.to_string(), dependency };
    let (mut placed, mut members) = (vec![(0, Vec::new()); tasks.len()], vec![Vec::<usize>::new(); tasks.len() + 2]);
    for index in task::order(&dependencies) {
        let mut wave = 1 + dependencies[index].iter().map(|&other| placed[other].0).max().unwrap_or(0);
        let mut rival = None;
        while let Some(&other) = members[wave].iter().find(|&&other| tasks[index].overlaps(&tasks[other])) {
            (wave, rival) = (wave + 1, Some(other));
        }
        let mut holds: Vec<Hold> = dependencies[index].iter().map(|&other| hold(other, true)).collect();
        holds.extend(rival.map(|other| hold(other, false)));
        members[wave].push(index);
        placed[index] = (wave, holds);
    }
    placed
}
