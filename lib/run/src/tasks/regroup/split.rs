//! Moves unmerged tasks, with their attempts and worktrees, to a new run. Start at [`split`].
//!
//! The new run is made from copies, and only then does the old one let go. So a kill can leave a task in both, which a
//! repeat puts right, but never in neither.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use forge_records::{Error, Exit, Result, digest::Hash};
use forge_system::unix;
use serde_json::Value;
use walkdir::WalkDir;

use super::Regrouped;
use crate::{
    directory,
    git::{self, Repository},
    launch::{self, quoted},
    registry::{self, slug},
    session::Surroundings,
    tasks::{self, Runner, Settings, report::Report, run::Run, text},
};

pub fn split(
    path: &Path,
    ids: &[String],
    destination: Option<PathBuf>,
    may_execute: bool,
    surroundings: &Surroundings,
    report: &mut Report,
) -> Result<Exit> {
    let (lock, run) = tasks::reopen(path)?;
    let ids: BTreeSet<&str> = ids.iter().map(String::as_str).collect();
    let request = Hash::of_json(&("split", &run.state.name, &ids)).to_string();
    let destination = destination.map_or_else(|| registry::default_directory(&run.settings.root, &request), Ok)?;
    super::require_free(&destination, &request)?;
    if Run::load(&destination)?.is_none() || ids.iter().all(|id| run.find(id).is_some()) {
        require_separable(&run, &ids)?;
    }
    let mut result = Regrouped {
        done: may_execute,
        from: vec![run.directory.clone()],
        run_dir: destination,
        tasks: ids.iter().map(|id| (*id).to_owned()).collect(),
        next: launch::this_command_with("--execute"),
    };
    if !may_execute {
        return report.print("split", &result, text::regrouped).map(|()| Exit::Done);
    }
    Runner::drive(&lock, run, &[], surroundings, |runner| {
        let (old, repository) = (&mut runner.run, runner.repository);
        let (_new_lock, new) =
            super::establish(&result.run_dir, &request, surroundings.progress, |place| copy(old, &ids, place))?;
        for checkout in new.works.iter().flatten().filter_map(|work| work.checkout.as_ref()) {
            if checkout.exists() {
                checkout.restore_head(runner.session.launcher)?;
            }
        }
        if let Some(tip) = new.integration_tip() {
            repository.set_branch(&new.integration_branch(), &tip)?;
        }
        let mut staying = old.settings.clone();
        staying.tasks.retain(|task| !ids.contains(&*task.id));
        old.adopt(staying)?;
        old.save_with_tasks()?;
        ids.iter().try_for_each(|id| let_go(old, id, repository))?;
        result.next = format!("forge run retry --execute --run-dir {}", quoted(&new.directory));
        result.run_dir = new.directory;
        report.print("split", &result, text::regrouped).map(|()| Exit::Done)
    })
}

fn require_separable(run: &Run, ids: &BTreeSet<&str>) -> Result<()> {
    for id in ids {
        let index = run.index_of(id)?;
        if run.is_merged(index) {
            return Err(Error::input(format!("{id:?} is merged, so it stays in its run")));
        }
        let checkout = run.works[index].as_ref().and_then(|work| work.checkout.as_ref());
        if checkout.is_some_and(|checkout| !checkout.git_directory().starts_with(&run.directory)) {
            return Err(Error::input(format!(
                "the worktree of {id:?} is linked to your repository, and cannot be moved"
            )));
        }
    }
    if ids.len() == run.settings.tasks.len() {
        return Err(Error::input("that is every task of the run; leave at least one"));
    }
    for index in run.indexes() {
        for &needed in run.dependencies[index].iter().filter(|&&needed| !run.is_merged(needed)) {
            let (id, needed) = (run.id(index), run.id(needed));
            if ids.contains(id) != ids.contains(needed) {
                return Err(Error::input(format!("{id:?} depends on {needed:?}, so move both or neither")));
            }
        }
    }
    Ok(())
}

/// The new run starts where the old one stands, so it has the work of the merged tasks.
fn copy(old: &Run, ids: &BTreeSet<&str>, place: &Path) -> Result<Run> {
    let moved: Vec<usize> = old.indexes().filter(|&index| ids.contains(old.id(index))).collect();
    let tasks = moved.iter().map(|&index| &old.settings.tasks[index]);
    let tasks = tasks.map(|task| task.with_deps(|id| if ids.contains(&**id) { vec![id.clone()] } else { Vec::new() }));
    let settings = Settings { tasks: tasks.collect(), ..old.settings.clone() };
    let mut state = old.state.successor();
    state.assignments = moved.iter().map(|&index| old.state.assignments[index].clone()).collect();
    state.accepted = old.state.accepted.clone().into_iter().filter(|(id, _)| ids.contains(&**id)).collect();
    state.landings = old.state.landings.clone().into_iter().filter(|(id, _)| ids.contains(&**id)).collect();
    state.advised = old.state.advised.clone();
    state.squashed = old.state.squashed.clone();

    let renamings = [
        (format!("{}/", old.directory.display()), format!("{}/", place.display())),
        (format!("refs/heads/forge/{}/", old.state.name), format!("refs/heads/forge/{}/", state.name)),
    ];
    // A split that was killed may have left some.
    ["tasks", "worktrees"].iter().try_for_each(|part| directory::remove(&place.join(part)))?;
    for id in ids {
        let [task, worktree] = ["tasks", "worktrees"].map(|part| Path::new(part).join(slug(id)));
        let own = git::git_directory_of(&worktree);
        for part in [&task, &worktree, &own] {
            copy_tree(&old.directory.join(part), &place.join(part))?;
        }
        if place.join(&own).exists() {
            let pointer = format!("gitdir: {}\n", place.join(&own).display());
            directory::remove(&place.join(&worktree).join(".git"))?;
            directory::write(&place.join(&worktree).join(".git"), pointer.as_bytes())?;
        }
        let files = WalkDir::new(place.join(&task)).max_depth(3).into_iter();
        for file in files.filter_entry(|entry| entry.file_name() != "left-out").flatten() {
            if ["work.json", "review.json", "copy.json"].iter().any(|name| file.file_name() == *name)
                && let Some(mut state) = directory::load::<Value>(file.path())?
            {
                rename_in(&mut state, &renamings);
                directory::save(file.path(), &state)?;
            }
        }
    }
    Run::new(place, settings, state)
}

/// Each file gets a second name, or else a copy.
fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(from) {
        let entry = entry.map_err(|cause| Error::unreadable(from.display(), &cause.into()))?;
        let (source, kind) = (entry.path(), entry.file_type());
        let target = to.join(source.strip_prefix(from).unwrap_or(source));
        let copied = if kind.is_dir() {
            fs::create_dir_all(&target)
        } else if kind.is_symlink() {
            source.read_link().and_then(|original| unix::symlink(original, &target))
        } else if kind.is_file() {
            fs::hard_link(source, &target).or_else(|_| fs::copy(source, &target).map(drop))
        } else {
            Ok(())
        };
        copied.map_err(|cause| directory::unwritable(&target, &cause))?;
    }
    Ok(())
}

/// Replaces the start of each string that has an old start.
fn rename_in(value: &mut Value, renamings: &[(String, String)]) {
    match value {
        Value::String(text) => {
            if let Some(renamed) = renamings.iter().find_map(|(old, new)| Some(new.clone() + text.strip_prefix(old)?)) {
                *text = renamed;
            }
        }
        Value::Array(values) => values.iter_mut().for_each(|value| rename_in(value, renamings)),
        Value::Object(fields) => fields.values_mut().for_each(|value| rename_in(value, renamings)),
        _ => {}
    }
}

fn let_go(old: &Run, id: &str, repository: &Repository) -> Result<()> {
    let branch = format!("forge/{}/{}", old.state.name, slug(id));
    if let Some(commit) = repository.git.resolve(&format!("refs/heads/{branch}"))? {
        repository.delete_branch(&branch, &commit)?;
    }
    git::remove_clone(&old.directory.join("worktrees").join(slug(id)))?;
    directory::remove(&old.directory.join("tasks").join(slug(id)))
}
