//! Has the planner replace a task that is too large with smaller ones. Start at [`split_task`].

use std::{collections::BTreeSet, fs, path::Path};

use forge_pack::render::block;
use forge_records::{Error, Exit, Result, values::Name};
use forge_roles::{TaskStatus, Tier};

use super::planner::{Planner, Question};
use crate::{
    attempt::prompts,
    launch::quoted,
    registry::slug,
    session::Surroundings,
    tasks::{self, Amendment, ModelArgument, Runner, Task, amend, begin, preview::Preview, report::Report, run::Run},
};

/// The new tasks wait until the user asks for them. What the old one did stays on its branch until the run is cleaned.
pub fn split_task(
    path: &Path,
    id: &str,
    planner: Option<&ModelArgument>,
    hint: Option<&str>,
    may_execute: bool,
    surroundings: &Surroundings,
    report: &mut Report,
) -> Result<Exit> {
    let (directory, run) = tasks::reopen(path)?;
    let (index, tip) = (run.index_of(id)?, run.integration_tip());
    let tip = tip.ok_or_else(|| Error::input("a solo run has one task; give the goal to `forge run plan`"))?;
    if let status @ (TaskStatus::Pass | TaskStatus::Merged) = run.statuses()[index] {
        return Err(Error::input(format!("{id:?} is {status}, so there is nothing to split")));
    }
    let planner =
        planner.map(|model| model.resolve(&run.settings.options, forge_harness::Role::Planner)).transpose()?;
    let agents = [super::planner_of(&run.settings.options, planner.as_ref())?];
    let tiers = begin::staffed_tiers(&run.settings.options)?;
    if !may_execute {
        let models = vec![(&agents[0].model).into()];
        report.preview(&Preview { models, calls: 1, most_calls: 2, ..Preview::of(&run.settings, None) })?;
        return Err(tasks::refusal(false));
    }
    tasks::preflight(&agents, surroundings)?;
    Runner::drive(&directory, run, &agents, surroundings, |runner| {
        let circumstances = runner.capsule(index, Some(&tip))? + &history(&runner.run, index, hint);
        let (run, session) = (&mut runner.run, runner.session);
        let old = run.settings.tasks[index].clone();
        let directory = run.directory.join("planner").join(format!("{}-{}", slug(id), run.attempt(index)));
        let (goal, taken_ids) = (&old.prompt, &taken_ids(run));
        let question = Question { goal, circumstances: &circumstances, level: Tier::Low, tiers: &tiers, taken_ids };
        let parts = Planner { session, agent: &agents[0], directory }.ask(&runner.repository.git, &tip, &question)?;
        run.amend(Amendment { tasks: Some(replaced(&run.settings.tasks, &old, parts)), ..Amendment::default() })?;
        run.save_with_tasks()?;
        runner.record_plan();
        let run = &runner.run;
        let open = run.indexes().filter(|&index| run.needs_work(index)).map(|index| (index, run.models(index)));
        let preview = Preview {
            file: Some(run.directory.join(amend::TASKS)),
            next: format!("forge run retry --execute --run-dir {}", quoted(&run.directory)),
            ..run.preview()
        };
        report.preview_tasks(&run.settings, &open.collect::<Vec<_>>(), preview, surroundings).map(|()| Exit::Done)
    })
}

/// With those of dropped tasks, whose work a namesake would take over.
fn taken_ids(run: &Run) -> Vec<String> {
    let entries = fs::read_dir(run.directory.join("tasks")).into_iter().flatten().flatten();
    let mut ids: BTreeSet<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    ids.extend(run.indexes().map(|index| run.id(index).to_owned()));
    ids.into_iter().collect()
}

fn history(run: &Run, index: usize, hint: Option<&str>) -> String {
    let task = &run.settings.tasks[index];
    let mut lines = vec![format!("Its id was {}, and its files were: {}", task.id, task.files().join(", "))];
    if let Some(work) = &run.works[index] {
        lines.extend(work.attempt.ending.iter().filter_map(|ending| ending.reason.clone()));
        lines.extend(work.attempt.findings().iter().map(prompts::finding));
    }
    let text = format!(
        "\n# Why it is planned again\n\nThe goal was one task, which proved too large. Nothing of that work is in the \
         repository. Give the new tasks new ids, and let them depend only on each other.\n\n{}\n",
        block(&lines.join("\n"))
    );
    text + &prompts::hint(hint)
}

/// The `parts` wait for what the old task waited for, and what waited for it waits for them all.
fn replaced(tasks: &[Task], old: &Task, mut parts: Vec<Task>) -> Vec<Task> {
    let ids: Vec<Name> = parts.iter().map(|part| part.id.clone()).collect();
    for part in &mut parts {
        part.goal = old.goal.clone();
        if part.deps().is_empty() {
            part.deps = old.deps.clone();
        }
    }
    let mut all = Vec::new();
    for task in tasks {
        if task.id == old.id {
            all.append(&mut parts);
        } else {
            all.push(task.with_deps(|id| if *id == old.id { ids.clone() } else { vec![id.clone()] }));
        }
    }
    all
}
