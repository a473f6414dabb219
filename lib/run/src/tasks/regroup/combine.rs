//! Joins runs whose tasks have all merged into one that has only to be verified and integrated. Start at [`combine`].

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use forge_records::{Error, Exit, Result, digest::Hash, values::Name};

use super::Regrouped;
use crate::{
    attempt::listed,
    git::Repository,
    launch::{self, quoted},
    registry,
    session::Surroundings,
    tasks::{
        self, Amendment, Settings, Task,
        report::Report,
        run::{Landing, Run},
        text,
    },
};

/// The runs themselves stay as they are. The `amendment` settles a setup or verify command in which they differ.
pub fn combine(
    paths: &[PathBuf],
    destination: Option<PathBuf>,
    amendment: Amendment,
    may_execute: bool,
    surroundings: &Surroundings,
    report: &mut Report,
) -> Result<Exit> {
    let mut seen = HashSet::new();
    if let Some(path) = paths.iter().find(|path| !seen.insert(path.canonicalize().unwrap_or_else(|_| (*path).clone())))
    {
        return Err(Error::input(format!("{} is named twice", path.display())));
    }
    let (_locks, runs): (Vec<_>, Vec<Run>) = paths.iter().map(|path| tasks::reopen(path)).collect::<Result<_>>()?;
    require_combinable(&runs, &amendment)?;
    let repository = surroundings.repository(&runs[0].settings.root)?;
    let tips: Vec<String> = runs.iter().filter_map(Run::integration_tip).collect();
    let tip = merge_all(&repository, &runs, &tips)?;
    let request = Hash::of_json(&("combine", &tips, &amendment.setup, &amendment.verify)).to_string();
    let destination = destination.map_or_else(|| registry::default_directory(&repository.root, &request), Ok)?;
    super::require_free(&destination, &request)?;
    let mut result = Regrouped {
        done: may_execute,
        from: runs.iter().map(|run| run.directory.clone()).collect(),
        run_dir: destination,
        tasks: all_tasks(&runs).iter().map(|task| task.id.to_string()).collect(),
        next: launch::this_command_with("--execute"),
    };
    if may_execute {
        let fill = |place: &Path| joined(&runs, &repository, &tip, amendment, place);
        let (_lock, run) = super::establish(&result.run_dir, &request, surroundings.progress, fill)?;
        repository.set_branch(&run.integration_branch(), run.state.tip.as_ref().unwrap_or(&tip))?;
        result.next = format!("forge run integrate --execute --run-dir {}", quoted(&run.directory));
        result.run_dir = run.directory;
    }
    report.print("combine", &result, text::regrouped).map(|()| Exit::Done)
}

fn require_combinable(runs: &[Run], amendment: &Amendment) -> Result<()> {
    for run in runs {
        let open: Vec<&str> = run.indexes().filter(|&index| !run.is_merged(index)).map(|index| run.id(index)).collect();
        let problem = if run.is_solo() {
            "is a solo run, and has no branch to join".to_owned()
        } else if run.settings.root != runs[0].settings.root {
            format!("is of another repository than {}", runs[0].directory.display())
        } else if !open.is_empty() {
            format!("has tasks that are not merged: {}; finish them, or `forge run split` them off", listed(open))
        } else {
            continue;
        };
        return Err(Error::input(format!("{} {problem}", run.directory.display())));
    }
    // To take one run's command would leave another's work untested.
    let setups: HashSet<_> = runs.iter().filter_map(|run| run.settings.options.setup.as_ref()).collect();
    let verifies: HashSet<_> = runs.iter().map(|run| run.state.verify.as_ref()).collect();
    if setups.len() > 1 && amendment.setup.is_none() {
        return Err(Error::input("the runs have different setup commands; give one for them all with --setup"));
    }
    if verifies.len() > 1 && amendment.verify.is_none() {
        return Err(Error::input("the runs are verified differently; give one command for them all with --verify"));
    }
    Ok(())
}

/// A commit that no ref points to yet.
fn merge_all(repository: &Repository, runs: &[Run], tips: &[String]) -> Result<String> {
    let mut tip = tips[0].clone();
    for (run, next) in runs.iter().zip(tips).skip(1) {
        let merged = repository.merge(&tip, next)?;
        if let Some(files) = merged.conflicts {
            return Err(Error::failed(format!(
                "{} conflicts with the runs before it, in {}\n\
                 apply those first, and then this one with `forge run integrate --resolve`",
                run.directory.display(),
                listed(files)
            )));
        }
        tip = repository.git.commit(&merged.tree, &[&tip, next], &format!("Merge forge run {}\n", run.state.name))?;
    }
    Ok(tip)
}

/// A task whose id an earlier run has gets the name of its own run before it.
fn all_tasks(runs: &[Run]) -> Vec<Task> {
    let mut all: Vec<Task> = Vec::new();
    for run in runs {
        let taken: HashSet<Name> = all.iter().map(|task| task.id.clone()).collect();
        let renamed =
            |id: &Name| if taken.contains(id) { Name(format!("{}/{id}", run.state.name)) } else { id.clone() };
        for task in &run.settings.tasks {
            all.push(Task { id: renamed(&task.id), ..task.with_deps(|id| vec![renamed(id)]) });
        }
    }
    all
}

fn joined(runs: &[Run], repository: &Repository, tip: &str, mut amendment: Amendment, place: &Path) -> Result<Run> {
    let mut settings = Settings { tasks: all_tasks(runs), ..runs[0].settings.clone() };
    settings.options.allow_checks = runs.iter().all(|run| run.settings.options.allow_checks);
    let mut state = runs[0].state.successor();
    let mut arguments = vec!["merge-base", "--octopus"];
    arguments.extend(runs.iter().filter_map(|run| run.state.base.as_deref()));
    (state.base, state.tip) = (Some(repository.git.command(&arguments).text()?), Some(tip.to_owned()));
    let old_tasks = runs.iter().flat_map(|run| run.indexes().map(move |index| (run, index)));
    for (task, (run, index)) in settings.tasks.iter().zip(old_tasks) {
        state.assignments.push(run.models(index));
        if let Some(Landing::Merged { commit, merge, .. }) = run.landing(index).cloned() {
            state.landings.insert(task.id.to_string(), Landing::Merged { commit, merge, is_tidy: true });
        }
    }
    amendment.setup = amendment.setup.or_else(|| runs.iter().find_map(|run| run.settings.options.setup.clone()));
    let mut run = Run::new(place, settings, state)?;
    run.amend(amendment).map(|_| run)
}
