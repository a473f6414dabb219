//! The user's repository, and the branches that forge keeps in it.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use forge_records::{Error, ErrorKind, Result};

use super::{Git, fields, remove_clone};
use crate::launch::Launcher;

/// The first version that merges without a working directory.
const OLDEST_GIT: [u32; 2] = [2, 38];

pub struct Repository<'a> {
    /// The top of the user's tree.
    pub root: PathBuf,
    pub git: Git<'a>,
    pub common_directory: PathBuf,
}

/// Two commits, merged in no working directory.
pub struct Merge {
    /// It has markers in the files that conflict.
    pub tree: String,
    /// `None` if the merge is clean.
    pub conflicts: Option<Vec<String>>,
}

impl<'a> Repository<'a> {
    /// The repository whose tree holds `directory`.
    pub fn find(launcher: Launcher<'a>, directory: &Path) -> Result<Self> {
        if !directory.is_dir() {
            return Err(Error::input(format!("{} is not a directory; name a Git repository", directory.display())));
        }
        forge_scan::require_one_repository(directory, "a run")?;
        let git = Git::at(launcher, directory);
        let version = git.command(&["version"]).text()?;
        let numbers: Vec<u32> = version.split([' ', '.']).filter_map(|word| word.parse().ok()).collect();
        if numbers[..] < OLDEST_GIT[..] {
            let [major, minor] = OLDEST_GIT;
            return Err(Error::input(format!("forge run needs git {major}.{minor} or newer, and found {version}")));
        }
        let root =
            git.command(&["rev-parse", "--show-toplevel"]).text().map(PathBuf::from).map_err(|error| {
                match error.kind {
                    ErrorKind::Interrupted => error,
                    _ => Error::input(format!(
                        "{} is not in a Git repository; name one with --root\n{error}",
                        directory.display()
                    )),
                }
            })?;
        Ok(Self { git: Git::at(launcher, &root), common_directory: git.common_directory()?, root })
    }

    /// Whether tracked files differ from HEAD and, if `with_new_files`, whether there are untracked ones.
    pub fn is_dirty(&self, with_new_files: bool) -> Result<bool> {
        let untracked = if with_new_files { "--untracked-files=normal" } else { "--untracked-files=no" };
        Ok(!self.git.command(&["status", "--porcelain", untracked]).bytes()?.is_empty())
    }

    /// Removes a checkout of forge's, if it is there. That of a stored run may be a linked worktree.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        remove_clone(path)?;
        self.in_turn(|| {
            let list = self.git.command(&["worktree", "list", "--porcelain", "-z"]).bytes()?;
            let entry = [b"worktree ", path.as_os_str().as_encoded_bytes()].concat();
            if !fields(&list).any(|field| field == entry) {
                return Ok(());
            }
            self.git.command(&["worktree", "remove", "--force", "--force", "--"]).argument(path).run()
        })
    }

    /// Points a branch of forge's at `commit`. Git refuses if somebody has that branch checked out.
    pub fn set_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.in_turn(|| self.git.command(&["branch", "--force", "--no-track", "--", branch, commit]).run())
    }

    /// Git refuses if the branch has moved from `commit`.
    pub fn delete_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.git.command(&["update-ref", "-d", &format!("refs/heads/{branch}"), commit]).run()
    }

    /// Whether a local or remote branch that is not forge's holds the commit. None holds one that Git has pruned.
    pub fn is_on_users_branch(&self, commit: &str) -> Result<bool> {
        if self.git.resolve(&format!("{commit}^{{commit}}"))?.is_none() {
            return Ok(false);
        }
        let query = ["for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads", "refs/remotes"];
        Ok(self.git.command(&query).text()?.lines().any(|name| !name.starts_with("refs/heads/forge/")))
    }

    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let arguments = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
        let (is_clean, output) = self.git.command(&arguments).answer()?;
        let mut fields = fields(&output).map(|field| String::from_utf8_lossy(field).into_owned());
        let tree = fields.next().ok_or_else(|| Error::failed(format!("git cannot merge {ours} and {theirs}")))?;
        Ok(Merge { tree, conflicts: (!is_clean).then(|| fields.collect()) })
    }

    /// Git fails on meeting a worktree that another command has only half made or half removed. So all the tasks of
    /// all runs take turns at the commands that list worktrees.
    fn in_turn<T>(&self, action: impl FnOnce() -> Result<T>) -> Result<T> {
        let unlockable = |cause| Error::failed(format!("cannot lock {}: {cause}", self.common_directory.display()));
        let turn = File::open(&self.common_directory).map_err(unlockable)?;
        turn.lock().map_err(unlockable)?;
        action()
    }
}
