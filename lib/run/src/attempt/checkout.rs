//! A directory in which a worker works, and which of its contents are the work. Start at [`Checkout::take_work`].
//!
//! The directory also holds what the setup command and the checks made, and in the user's tree the user's own edits.
//! So the work is not read off it. It is the sum of the differences between snapshots taken around the worker's calls.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use forge_records::Result;
use serde::{Deserialize, Serialize};

use crate::{
    directory,
    git::{Change, Git, Head, fields},
    launch::Launcher,
};

/// The project's settings for forge, which no work may change.
const SETTINGS_DIRECTORY: &str = ".forge";

/// Only the repository's own ignore files count, and they do not hide the settings.
const NEW_FILES: [&str; 6] =
    ["ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", "--exclude=!/.forge/", "--exclude=!/.forge/*"];

/// Whose directory it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    /// Made for this work. forge commits the work on its branch.
    Forge,
    /// The user's own tree. Its branch and index are left alone.
    User,
    /// A reviewer's copy, which is only watched.
    Reviewer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    pub root: PathBuf,
    pub owner: Owner,
    /// The commit from which the diff runs. In the user's tree it holds the user's edits, and is on no branch.
    pub start: String,
    /// The tree of the start and all the work so far.
    pub tree: String,
    /// What should be checked out.
    pub head: Head,
    /// The tree of the directory when forge last looked.
    seen: String,
    git_directory: PathBuf,
    /// Holds forge's own index of the directory, on which the worker's `git update-index` has no effect.
    private: PathBuf,
}

impl Checkout {
    /// Takes a repository or worktree as it stands. What is not committed in it is no part of the work.
    pub fn adopt(launcher: Launcher, root: &Path, owner: Owner, private: &Path) -> Result<Self> {
        let git = Git::at(launcher, root);
        let git_directory = git.command(&["rev-parse", "--absolute-git-dir"]).text()?.into();
        let head = git.head()?;
        let tree = head.commit.as_ref().map_or_else(|| git.empty_tree(), |commit| git.tree_of(commit))?;
        let start = head.commit.clone().unwrap_or_else(|| tree.clone());
        let (root, private, seen) = (root.to_owned(), private.to_owned(), tree.clone());
        let mut checkout = Self { root, owner, start, tree, head, seen, git_directory, private };
        directory::remove(&checkout.private)?;
        directory::create(&checkout.private)?;
        if owner == Owner::User {
            checkout.hide_personal_files(launcher)?;
        }
        checkout.seen = checkout.snapshot(launcher)?;
        if owner == Owner::User {
            checkout.tree = checkout.seen.clone();
            checkout.start = git.commit(&checkout.tree, &[], "The user's tree")?;
        }
        Ok(checkout)
    }

    pub fn git<'a>(&self, launcher: Launcher<'a>) -> Git<'a> {
        let git = Git::at(launcher, &self.root).in_repository(&self.git_directory);
        if self.owner == Owner::Reviewer { git.without_configuration() } else { git }
    }

    /// Takes what changed since the last look for no part of the work, and leaves it in place.
    pub fn overlook_changes(&mut self, launcher: Launcher) -> Result<()> {
        self.seen = self.snapshot(launcher)?;
        self.restore_head(launcher)
    }

    pub fn exists(&self) -> bool {
        self.root.is_dir() && self.git_directory.is_dir()
    }

    /// Adds what changed since the last look to the work, and puts the settings back. Returns what is worth noting.
    pub fn take_work(&mut self, launcher: Launcher) -> Result<Vec<String>> {
        let git = self.git(launcher);
        let mut now = self.snapshot(launcher)?;
        let mut notes = self.head_notes(&git.head()?);
        let (settings, work): (Vec<Change>, _) =
            git.changes(&self.seen, &now)?.into_iter().partition(|change| change.is_in(SETTINGS_DIRECTORY));
        if !settings.is_empty() {
            let allowed = git.apply(&self.seen, &work, &self.private)?;
            self.switch(launcher, &now, &allowed)?;
            now = allowed;
            notes.push(format!("changes under {SETTINGS_DIRECTORY}/ were undone: {}", names(&settings)));
        }
        let new_files = self.indexed(launcher).command(&NEW_FILES).bytes()?;
        notes.extend(fields(&new_files).filter(|path| path.ends_with(b"/")).map(|path| {
            format!("{} is a repository of its own, and no part of the diff", String::from_utf8_lossy(path))
        }));
        self.tree = if self.tree == self.seen { now.clone() } else { git.apply(&self.tree, &work, &self.private)? };
        self.seen = now;
        Ok(notes)
    }

    /// Counts the edits that the user made in their own tree between two attempts as part of the start, except in
    /// the files of the work.
    pub fn take_users_edits(&mut self, launcher: Launcher) -> Result<()> {
        let (git, now) = (self.git(launcher), self.snapshot(launcher)?);
        let worked: HashSet<String> = git.changes(&self.start, &self.tree)?.iter().map(Change::path).collect();
        let mut edits = git.changes(&self.seen, &now)?;
        self.tree = git.apply(&self.tree, &edits, &self.private)?;
        edits.retain(|change| !worked.contains(&change.path()));
        if !edits.is_empty() {
            self.start = git.commit(&git.apply(&self.start, &edits, &self.private)?, &[], "The user's tree")?;
        }
        (self.seen, self.head) = (now, git.head()?);
        Ok(())
    }

    /// Sets aside what the checks changed. It is undone, unless it could be the user's own editing.
    pub fn drop_side_effects(&mut self, launcher: Launcher) -> Result<Option<String>> {
        let now = self.snapshot(launcher)?;
        let changes = self.git(launcher).changes(&self.seen, &now)?;
        if changes.is_empty() {
            return Ok(None);
        }
        if self.owner == Owner::User {
            self.seen = now;
        } else {
            self.switch(launcher, &now, &self.seen)?;
        }
        Ok(Some(format!("the checks changed files, which is no part of the diff: {}", names(&changes))))
    }

    /// Moves the work to a new `start`. The `merged` tree combines the two, and may hold conflict markers.
    pub fn rebase(&mut self, launcher: Launcher, start: &str, merged: &str) -> Result<()> {
        self.head.commit = Some(start.to_owned());
        if self.exists() {
            let (git, now) = (self.git(launcher), self.snapshot(launcher)?);
            let changes = git.changes(&self.tree, merged)?;
            self.switch(launcher, &now, &git.apply(&now, &changes, &self.private)?)?;
            self.seen = git.apply(&self.seen, &changes, &self.private)?;
            self.restore_head(launcher)?;
        }
        (self.start, self.tree) = (start.to_owned(), merged.to_owned());
        Ok(())
    }

    /// Puts a checkout of forge's on its branch at the commit in [`Self::head`]. No file changes.
    pub fn restore_head(&self, launcher: Launcher) -> Result<()> {
        let (Owner::Forge, Some(commit)) = (self.owner, &self.head.commit) else { return Ok(()) };
        let git = self.git(launcher);
        // A worker that was killed may have been running Git.
        directory::remove(&self.git_directory.join("index.lock"))?;
        match &self.head.branch {
            Some(branch) => git.command(&["symbolic-ref", "HEAD", branch]).run()?,
            None => git.command(&["update-ref", "--no-deref", "HEAD", commit]).run()?,
        }
        git.command(&["reset", "--quiet", "--mixed", commit]).run()
    }

    /// Whether a file or the checked-out commit is not what it was at the last look. Ignored files do not count.
    pub fn has_moved(&self, launcher: Launcher) -> Result<bool> {
        Ok(!self.exists()
            || self.snapshot(launcher)? != self.seen
            || (self.owner != Owner::User && self.git(launcher).head()? != self.head))
    }

    fn head_notes(&self, found: &Head) -> Vec<String> {
        let name = |name: &Option<String>| name.clone().unwrap_or_else(|| "none".to_owned());
        let mut notes = Vec::new();
        if found.branch != self.head.branch {
            notes.push(format!("the branch was switched from {} to {}", name(&self.head.branch), name(&found.branch)));
        }
        if found.commit != self.head.commit {
            notes.push(format!("stray commits: HEAD went from {} to {}", name(&self.head.commit), name(&found.commit)));
        }
        notes
    }

    /// The tree of every file in the directory that is tracked, staged, or new and not ignored.
    fn snapshot(&self, launcher: Launcher) -> Result<String> {
        let git = self.indexed(launcher);
        directory::remove(&self.private.join("index.lock"))?;
        if !self.private.join("index").exists() {
            git.command(&["read-tree", "--no-sparse-checkout", &self.seen]).run()?;
        }
        git.command(&["-c", "core.sparseCheckout=false", "add", "--update"]).run()?;
        let hidden = fs::read(self.private.join("hidden")).unwrap_or_default();
        let hidden: HashSet<&[u8]> = fields(&hidden).collect();
        let new = git.command(&NEW_FILES).bytes()?;
        let forced = ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"];
        let forced = self.git(launcher).command(&forced).bytes()?;
        let paths = fields(&new).filter(|path| !hidden.contains(path) && !path.ends_with(b"/")).chain(fields(&forced));
        let paths: Vec<u8> = paths.flat_map(|path| [path, b"\0"].concat()).collect();
        if !paths.is_empty() {
            git.command(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).input(paths).run()?;
        }
        git.command(&["write-tree"]).text()
    }

    /// Lists the files that only the user's personal settings ignore. They may be secrets, so no snapshot reads them.
    fn hide_personal_files(&self, launcher: Launcher) -> Result<()> {
        let git = self.git(launcher);
        let shown = git.command(&NEW_FILES).argument("--exclude-standard").bytes()?;
        let shown: HashSet<&[u8]> = fields(&shown).collect();
        let all = git.command(&NEW_FILES).bytes()?;
        let hidden: Vec<&[u8]> = fields(&all).filter(|path| !shown.contains(path)).collect();
        directory::write(&self.private.join("hidden"), &hidden.join(&0))
    }

    /// Changes the files from the snapshot that was just taken to another tree.
    fn switch(&self, launcher: Launcher, snapshot: &str, tree: &str) -> Result<()> {
        self.indexed(launcher).command(&["read-tree", "--no-sparse-checkout", "-m", "-u", snapshot, tree]).run()
    }

    fn indexed<'a>(&self, launcher: Launcher<'a>) -> Git<'a> {
        self.git(launcher).with_index(&self.private.join("index"))
    }
}

fn names(changes: &[Change]) -> String {
    const MOST: usize = 5;
    let names: Vec<String> = changes.iter().take(MOST).map(Change::path).collect();
    let more = if changes.len() > MOST { format!(" and {} more", changes.len() - MOST) } else { String::new() };
    names.join(", ") + &more
}
