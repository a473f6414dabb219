//! Removes a run's directory, worktrees and branches. Start at [`clean`].

use std::{
    fs,
    path::{Path, PathBuf},
};

use forge_records::{Error, Exit, Result};
use forge_roles::TaskStatus;
use schemars::JsonSchema;
use serde::Serialize;
use walkdir::WalkDir;

use super::{
    report::Report,
    run::{Run, STATE},
    text,
};
use crate::{
    attempt::{self, Work},
    directory::{self, RunDirectory},
    git::{self, Repository},
    launch::{Launcher, quoted},
    registry,
    session::Surroundings,
};

/// Marks a run whose removal has begun. Nothing but `clean` may open it.
pub const REMOVING: &str = "removing";

/// All that forge puts in a run's directory, in the order of its removal. Anything else is the user's.
const PARTS: [&str; 17] = [
    "worktrees",
    "checks",
    "verify",
    "tasks",
    "resolve",
    "planner",
    "final-review",
    "cache",
    "journal",
    "report.html",
    "tasks.json",
    STATE,
    "settings.json",
    ".gitignore",
    "children.lock",
    REMOVING,
    "owner.lock",
];

/// What `clean` did, or would do.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cleaned {
    pub run_dir: PathBuf,
    /// False for a preview.
    pub done: bool,
    pub branches: Vec<String>,
    /// The run's and its plan's. There are none if work is kept.
    pub directories: Vec<PathBuf>,
    /// The work that no branch of the user's holds.
    pub unmerged: Vec<String>,
    /// Whether the run stays for the sake of that work.
    pub kept: bool,
    /// The directories with files that a worker wrote and no commit holds. They go with the run.
    pub left_out: Vec<PathBuf>,
    pub next: Option<String>,
}

struct Branch {
    name: String,
    commit: String,
    is_forges_commit: bool,
}

/// Unless it `discards`, a run with unmerged work stays usable, and loses only the branches of its merged tasks.
pub fn clean(
    path: &Path,
    discards: bool,
    may_execute: bool,
    surroundings: &Surroundings,
    report: &mut Report,
) -> Result<Exit> {
    let is_begun = path.join(REMOVING).exists();
    let path =
        if is_begun { path.canonicalize().unwrap_or_else(|_| path.to_owned()) } else { Run::require(path)?.directory };
    let lock = RunDirectory::open(&path)?;
    let launcher = Launcher { interrupt: surroundings.interrupt, lock: Some(lock.children_lock()) };
    let run = Run::load(&path)?;
    let root = run.as_ref().map(|run| &run.settings.root).filter(|root| root.is_dir());
    let repository = root.map(|root| Repository::find(launcher, root)).transpose()?;

    let mut cleaned = Cleaned { run_dir: path.clone(), done: may_execute, ..Cleaned::default() };
    let mut branches = Vec::new();
    match (&run, &repository) {
        (Some(run), Some(repository)) => {
            branches = branches_of(run, repository)?;
            if !is_begun {
                cleaned.unmerged = unmerged_work(run, repository, &branches, launcher)?;
            }
        }
        (Some(run), None) if !is_begun => {
            cleaned.unmerged.push(format!("its repository, {}, is gone or has moved", run.settings.root.display()));
        }
        _ => {}
    }
    cleaned.kept = !cleaned.unmerged.is_empty() && !discards;
    if let Some(run) = run.as_ref().filter(|_| cleaned.kept) {
        let is_merged = |index: &usize| run.commit(*index).is_some() && run.is_merged(*index);
        let merged: Vec<_> = run.indexes().filter(is_merged).map(|it| (run.task_branch(it), run.commit(it))).collect();
        branches.retain(|branch| merged.contains(&(branch.name.clone(), Some(branch.commit.clone()))));
        cleaned.next = Some(format!("forge run clean --discard --execute --run-dir {}", quoted(&path)));
    } else {
        cleaned.directories.push(path.clone());
        cleaned.directories.extend(run.iter().filter_map(|run| run.state.plan.clone()).filter(|plan| plan.exists()));
        let left_out =
            run.iter().flat_map(|run| run.works.iter().flatten()).map(|work| work.directory.join("left-out"));
        cleaned.left_out = left_out.filter(|place| place.exists()).collect();
        if !may_execute {
            let discard = if discards { " --discard" } else { "" };
            cleaned.next = Some(format!("forge run clean{discard} --execute --run-dir {}", quoted(&path)));
        }
    }
    cleaned.branches = branches.iter().map(|branch| branch.name.clone()).collect();

    if may_execute {
        if !cleaned.kept {
            directory::write(&path.join(REMOVING), b"")?;
            remove_checkouts(&path, repository.as_ref())?;
        }
        for (repository, branch) in repository.iter().flat_map(|it| branches.iter().map(move |branch| (it, branch))) {
            repository.delete_branch(&branch.name, &branch.commit)?;
        }
        if !cleaned.kept {
            for plan in cleaned.directories.iter().skip(1).filter(|plan| RunDirectory::is_at(plan)) {
                directory::remove(plan)?;
            }
            remove_directory(&path)?;
        }
    }
    report.print("clean", &cleaned, text::cleaned)?;
    Ok(if may_execute && cleaned.kept { Exit::Failed } else { Exit::Done })
}

/// Refuses if the user has one checked out.
fn branches_of(run: &Run, repository: &Repository) -> Result<Vec<Branch>> {
    let patterns = ["", "-integration", "-merge"].map(|end| format!("refs/heads/forge/{}{end}", run.state.name));
    let format = "--format=%(refname:lstrip=2)%00%(objectname)%00%(committeremail:trim)%00%(worktreepath)";
    let listing = repository.git.command(&["for-each-ref", format, &patterns[0], &patterns[1], &patterns[2]]).text()?;
    let mut branches = Vec::new();
    for line in listing.lines() {
        let [name, commit, email, place] = line.splitn(4, '\0').collect::<Vec<_>>()[..] else { continue };
        if !place.is_empty() && !Path::new(place).starts_with(&run.directory) {
            return Err(Error::input(format!("{name} is checked out in {place}; switch to another branch first")));
        }
        let is_candidate = run.state.integration.as_ref().is_some_and(|candidate| candidate.commit == commit);
        let is_forges_commit = email == git::EMAIL || is_candidate || run.state.base.as_deref() == Some(commit);
        branches.push(Branch { name: name.to_owned(), commit: commit.to_owned(), is_forges_commit });
    }
    Ok(branches)
}

/// A task that the user has dropped from the run counts as given up.
fn unmerged_work(run: &Run, repository: &Repository, branches: &[Branch], launcher: Launcher) -> Result<Vec<String>> {
    let mut unmerged = Vec::new();
    if let Some(tip) = run.integration_tip().filter(|_| run.has_merged()) {
        let squashed = run.state.squashed.as_ref().filter(|squashed| squashed.tip == tip);
        if !repository.is_on_users_branch(&tip)?
            && !squashed.map_or(Ok(false), |it| repository.is_on_users_branch(&it.commit))?
        {
            unmerged.push(format!("the tasks on {} are on no branch of yours", run.integration_branch()));
        }
    }
    for (index, status) in run.statuses().into_iter().enumerate() {
        if status != run.final_status() && run.works[index].as_ref().is_some_and(|work| holds_changes(work, launcher)) {
            unmerged.push(match status {
                _ if run.is_solo() => "the work did not pass, and only the run can undo it".to_owned(),
                TaskStatus::Pending => format!("{} has work that was cut off", run.id(index)),
                _ => format!("{} is {status}", run.id(index)),
            });
        }
    }
    for branch in branches.iter().filter(|branch| !branch.is_forges_commit) {
        if !repository.is_on_users_branch(&branch.commit)? {
            unmerged.push(format!("{} has a commit of yours", branch.name));
        }
    }
    Ok(unmerged)
}

/// What cannot be read may hold anything.
fn holds_changes(work: &Work, launcher: Launcher) -> bool {
    let Some(checkout) = work.checkout.as_ref().filter(|_| !work.is_undone()) else { return false };
    !checkout.git(launcher).tree_of(&checkout.start).is_ok_and(|start| start == checkout.tree)
        || (checkout.exists() && checkout.has_moved(launcher).unwrap_or(true))
}

/// Those that the user's repository or the system's temporary directory has a part of.
fn remove_checkouts(path: &Path, repository: Option<&Repository>) -> Result<()> {
    let worktrees = fs::read_dir(path.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    for worktree in worktrees.chain([path.join("verify/worktree")]).filter(|worktree| worktree.join(".git").exists()) {
        repository.map_or(Ok(()), |repository| repository.remove_worktree(&worktree))?;
    }
    for part in ["tasks", "resolve", "final-review"] {
        for entry in WalkDir::new(path.join(part)).max_depth(3).into_iter().flatten() {
            if entry.file_type().is_dir() && !entry.path().iter().any(|name| name == "left-out") {
                attempt::discard_review_copy(entry.path())?;
            }
        }
    }
    Ok(())
}

pub(super) fn remove_directory(path: &Path) -> Result<()> {
    registry::unregister(path)?;
    // A kill can leave the draft of a state file.
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b".tmp") {
            directory::remove(&entry.path())?;
        }
    }
    PARTS.iter().try_for_each(|part| directory::remove(&path.join(part)))?;
    // It stays if the user has put a file of their own in it.
    fs::remove_dir(path).ok();
    Ok(())
}
