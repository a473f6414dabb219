//! Whether a repeated command resumes a run or starts another. Start at [`directory`].

use std::path::{Path, PathBuf};

use forge_records::{Error, Result};
use forge_roles::TaskStatus;

use super::{Settings, run::Run, verify};
use crate::{directory::RunDirectory, git::Repository, launch::Launcher, registry};

/// The directory for a command's run: the `named` one, or else the latest for this work that is not outdated.
pub fn directory(
    named: Option<PathBuf>,
    settings: &Settings,
    repository: &Repository,
    launcher: Launcher,
) -> Result<PathBuf> {
    let is_outdated = |path: &Path| match Run::load(path)? {
        Some(run) if run.settings.root == settings.root && !RunDirectory::is_in_use(path) && is_finished(&run)? => {
            still_holds(&run, repository, launcher).map(|holds| !holds)
        }
        _ => Ok(false),
    };
    if let Some(path) = named {
        if is_outdated(&path)? {
            return Err(Error::input(format!(
                "the run in {} is finished, and your tree has changed since, so its results say nothing of it\n\
                 name a new --run-dir to do the work again; `forge run status` shows the old run",
                path.display()
            )));
        }
        return Ok(path);
    }
    let first = registry::default_directory(&settings.root, &(settings.mode, &settings.tasks))?;
    let numbered =
        |number: u32| if number == 1 { first.clone() } else { first.with_added_extension(number.to_string()) };
    let mut number = 1;
    while numbered(number + 1).exists() || is_outdated(&numbered(number))? {
        number += 1;
    }
    Ok(numbered(number))
}

/// Whether a repeat would do nothing but print.
fn is_finished(run: &Run) -> Result<bool> {
    let statuses = run.statuses();
    let is_open = |index: usize| match statuses[index] {
        TaskStatus::Blocked => false,
        TaskStatus::Pass if !run.is_solo() => true,
        _ => run.needs_work(index),
    };
    Ok(!run.indexes().any(is_open) && (run.is_solo() || !run.has_merged() || verify::saved(run)?.is_some()))
}

/// Whether the run's results are true of the user's tree as it is now.
fn still_holds(run: &Run, repository: &Repository, launcher: Launcher) -> Result<bool> {
    let (git, state) = (&repository.git, &run.state);
    if run.is_solo() {
        // The start's tree will not do: it is the very one that lacks the work.
        let Some(checkout) = run.works[0].as_ref().and_then(|work| work.checkout.as_ref()) else { return Ok(false) };
        // In time Git prunes the run's snapshots, and then nothing shows that the work is there.
        return match checkout.has_moved(launcher) {
            Err(error) if launcher.interrupt.is_requested() => Err(error),
            has_moved => Ok(has_moved.is_ok_and(|has_moved| !has_moved)),
        };
    }
    let tree = |commit: &str| git.resolve(&format!("{commit}^{{tree}}"));
    let (Some(base), Some(tip), Some(now)) = (&state.base, &state.tip, tree("HEAD")?) else { return Ok(false) };
    let has_tree = |commit: &str| Ok::<_, Error>(tree(commit)?.as_ref() == Some(&now));
    if !run.has_merged() || tree(tip)?.is_none() {
        return Ok(!run.has_merged() && has_tree(base)?);
    }
    if !git.is_ancestor(tip, "HEAD")? {
        let squashed = state.squashed.as_ref().filter(|squashed| squashed.tip == *tip);
        return Ok(has_tree(base)? || squashed.map_or(Ok(false), |squashed| has_tree(&squashed.commit))?);
    }
    // The work is applied, and holds until something else changes.
    Ok(has_tree(tip)? || state.integration.as_ref().map_or(Ok(false), |merge| has_tree(&merge.commit))?)
}
