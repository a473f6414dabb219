//! A directory in which a worker works, and which of its contents are the work. Start at [`Checkout::take_work`].
//!
//! The directory also holds what the setup command and the checks made, and in the user's tree the user's own edits.
//! So the work is not read off it. It is the sum of the differences between snapshots taken around the worker's calls.

mod users_tree;

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use forge_records::{
    Result,
    secrets::{Credentials, holds_private_key, is_secret_file, is_secret_path},
};
use forge_system::unix;
use serde::{Deserialize, Serialize};

use super::{
    leftovers::{Leftovers, Stamps},
    listed,
};
use crate::{
    directory,
    git::{Change, Edit, Git, Head, fields},
    launch::Launcher,
};

/// The project's settings for forge, which no work may change.
const SETTINGS_DIRECTORY: &str = ".forge";

/// How the leftovers stood when they were last known to be nobody's work.
const STAMPS: &str = "leftovers.json";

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
    /// In the user's tree, what Git had saved of it at the start: the committed tree, and the staged one.
    #[serde(default)]
    pub saved: Vec<String>,
    /// The tree of the directory when forge last looked.
    seen: String,
    git_directory: PathBuf,
    /// The repository of which this is a clone. It gets the work's objects, and its settings say what a file's content
    /// is, so those that a worker makes in the clone have no say.
    #[serde(default)]
    lender: Option<PathBuf>,
    /// Holds forge's own index of the directory, on which the worker's `git update-index` has no effect.
    private: PathBuf,
}

/// What was seen on taking the work.
pub struct Taken {
    pub notes: Vec<String>,
    /// The files that would have brought a secret into it. They stay in the directory.
    pub secrets: Vec<String>,
    /// The other files that the worker wrote and that no commit would hold.
    pub left_out: Vec<String>,
}

impl Checkout {
    /// Takes a repository or worktree as it stands. What is not committed in it is no part of the work.
    pub fn adopt(launcher: Launcher, root: &Path, owner: Owner, lender: Option<&Path>, private: &Path) -> Result<Self> {
        let git = Git::at(launcher, root);
        let git_directory = git.command(&["rev-parse", "--absolute-git-dir"]).text()?.into();
        let head = git.head()?;
        let tree = head.commit.as_ref().map_or_else(|| git.empty_tree(), |commit| git.tree_of(commit))?;
        let start = head.commit.clone().unwrap_or_else(|| tree.clone());
        let (root, private, seen) = (root.to_owned(), private.to_owned(), tree.clone());
        let (lender, saved) = (lender.map(Path::to_owned), Vec::new());
        let mut checkout = Self { root, owner, start, tree, head, saved, seen, git_directory, lender, private };
        directory::remove(&checkout.private)?;
        directory::create(&checkout.private)?;
        if owner == Owner::User {
            checkout.hide_personal_files(launcher)?;
        }
        checkout.seen = checkout.snapshot(launcher)?;
        if owner == Owner::User {
            checkout.saved = [checkout.tree.clone()].into_iter().chain(checkout.staged_tree(launcher)).collect();
            checkout.saved.dedup();
            checkout.tree = checkout.seen.clone();
            checkout.start = git.commit(&checkout.tree, &[], "The user's tree")?;
        }
        if owner != Owner::Reviewer {
            checkout.overlook_leftovers(launcher)?;
        }
        Ok(checkout)
    }

    /// The repository that holds the work's trees and commits.
    pub fn git<'a>(&self, launcher: Launcher<'a>) -> Git<'a> {
        match &self.lender {
            Some(lender) => Git::at(launcher, &self.root).in_repository(lender).with_index(&self.private.join("index")),
            None => self.own_git(launcher),
        }
    }

    pub fn git_directory(&self) -> &Path {
        &self.git_directory
    }

    /// Takes what changed since the last look for no part of the work, and leaves it in place.
    pub fn overlook_changes(&mut self, launcher: Launcher) -> Result<()> {
        self.seen = self.snapshot(launcher)?;
        self.overlook_leftovers(launcher)?;
        self.restore_head(launcher)
    }

    /// The files that the last snapshot lacks.
    pub(super) fn leftovers(&self, launcher: Launcher) -> Result<Leftovers> {
        let git = self.indexed(launcher);
        let others = git.command(&["ls-files", "-z", "--others", "--directory"]).bytes()?;
        let staged = git.command(&["ls-files", "-z", "--stage"]).bytes()?;
        let submodules = fields(&staged).filter(|entry| entry.starts_with(b"160000"));
        let submodules = submodules.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        Ok(Leftovers::under(&self.root, fields(&others).chain(submodules).map(unix::path_from_bytes)))
    }

    /// Saves the files that the worker wrote and no commit holds, and gives their names.
    pub fn keep_left_out(&self, launcher: Launcher, destination: &Path) -> Result<Vec<String>> {
        let left_out = self.leftovers(launcher)?.since(&self.stamps()?);
        left_out.keep_in(destination).map(|()| left_out.names().into_iter().collect())
    }

    pub fn exists(&self) -> bool {
        self.root.is_dir() && self.git_directory.is_dir()
    }

    /// Adds what changed since the last look to the work, but for secrets, and puts the settings back.
    pub fn take_work(&mut self, launcher: Launcher, credentials: &Credentials) -> Result<Taken> {
        let git = self.git(launcher);
        let mut now = self.snapshot(launcher)?;
        let mut notes = self.head_notes(&self.own_git(launcher).head()?);
        let (settings, changes): (Vec<Change>, _) =
            git.changes(&self.seen, &now)?.into_iter().partition(|change| change.is_in(SETTINGS_DIRECTORY));
        if !settings.is_empty() {
            let allowed = git.apply(&self.seen, &changes, &self.private)?;
            self.switch(launcher, &now, &allowed)?;
            now = allowed;
            notes.push(format!("changes under {SETTINGS_DIRECTORY}/ were undone: {}", names(&settings)));
        }
        let (mut work, mut secrets) = (Vec::new(), Vec::new());
        for (edit, change) in git.edits(&changes)?.into_iter().zip(changes) {
            if adds_secret(&edit, credentials) { secrets.push(edit.path) } else { work.push(change) }
        }
        if !secrets.is_empty() {
            // They stay unseen, so that each later look finds them again until they are mended.
            now = git.apply(&self.seen, &work, &self.private)?;
        }
        self.tree = if self.tree == self.seen { now.clone() } else { git.apply(&self.tree, &work, &self.private)? };
        self.seen = now;

        let (stamps, new_files) = (self.stamps()?, self.indexed(launcher).command(&NEW_FILES).bytes()?);
        for path in fields(&new_files) {
            let name = String::from_utf8_lossy(path).into_owned();
            if name.ends_with('/') {
                notes.push(format!("{name} is a repository of its own, and no part of the diff"));
            } else if !stamps.has(&name) && self.is_secret(path) {
                secrets.push(name);
            }
        }
        let left_out = self.leftovers(launcher)?.since(&stamps).names().into_iter();
        Ok(Taken { notes, left_out: left_out.filter(|name| !secrets.contains(name)).collect(), secrets })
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

    /// Puts a checkout of forge's on its branch at the commit in [`Self::head`], and the lender's branch of that name
    /// too. No file changes.
    pub fn restore_head(&self, launcher: Launcher) -> Result<()> {
        let (Owner::Forge, Some(commit)) = (self.owner, &self.head.commit) else { return Ok(()) };
        let git = self.own_git(launcher);
        // A worker that was killed may have been running Git.
        directory::remove(&self.git_directory.join("index.lock"))?;
        match &self.head.branch {
            Some(branch) => git.command(&["symbolic-ref", "HEAD", branch]).run()?,
            None => git.command(&["update-ref", "--no-deref", "HEAD", commit]).run()?,
        }
        // A refresh would run the filters that the worker has configured.
        git.command(&["reset", "--quiet", "--mixed", "--no-refresh", commit]).run()?;
        let lender = self.git(launcher);
        if let (Some(_), Some(branch), Some(name)) = (&self.lender, &self.head.branch, self.head.branch_name())
            && lender.resolve(branch)?.as_ref() != Some(commit)
        {
            lender.command(&["branch", "--force", "--no-track", "--", &name, commit]).run()?;
        }
        Ok(())
    }

    /// Whether a file or the checked-out commit is not what it was at the last look. Ignored files do not count.
    pub fn has_moved(&self, launcher: Launcher) -> Result<bool> {
        Ok(!self.exists()
            || self.snapshot(launcher)? != self.seen
            || (self.owner != Owner::User && self.own_git(launcher).head()? != self.head))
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

    /// The tree of every file in the directory that is tracked, staged, or new and neither ignored nor secret.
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
        let forced = self.own_git(launcher).command(&forced).bytes()?;
        let paths = fields(&new).filter(|path| !hidden.contains(path) && !path.ends_with(b"/")).chain(fields(&forced));
        let paths: Vec<u8> =
            paths.filter(|path| !self.is_secret(path)).flat_map(|path| [path, b"\0"].concat()).collect();
        if !paths.is_empty() {
            git.command(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).input(paths).run()?;
        }
        git.command(&["write-tree"]).text()
    }

    fn is_secret(&self, path: &[u8]) -> bool {
        /// A file that is nothing but a key is far smaller.
        const LARGEST_KEY: u64 = 1 << 20;
        let (name, file) = (String::from_utf8_lossy(path), self.root.join(unix::path_from_bytes(path)));
        let is_small = file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_KEY);
        is_secret_path(&name) || (is_small && fs::read(file).is_ok_and(|bytes| is_secret_file(&name, &bytes)))
    }

    fn overlook_leftovers(&self, launcher: Launcher) -> Result<()> {
        directory::save(&self.private.join(STAMPS), &self.leftovers(launcher)?.stamps())
    }

    fn stamps(&self) -> Result<Stamps> {
        Ok(directory::load(&self.private.join(STAMPS))?.unwrap_or_default())
    }

    /// Changes the files from the snapshot that was just taken to another tree.
    fn switch(&self, launcher: Launcher, snapshot: &str, tree: &str) -> Result<()> {
        self.indexed(launcher).command(&["read-tree", "--no-sparse-checkout", "-m", "-u", snapshot, tree]).run()
    }

    /// The repository as a worker in the directory sees it.
    fn own_git<'a>(&self, launcher: Launcher<'a>) -> Git<'a> {
        let git = Git::at(launcher, &self.root).in_repository(&self.git_directory);
        if self.owner == Owner::Reviewer { git.without_configuration() } else { git }
    }

    fn indexed<'a>(&self, launcher: Launcher<'a>) -> Git<'a> {
        self.git(launcher).with_index(&self.private.join("index"))
    }
}

/// Whether the file gains a private key, or the value of a credential.
fn adds_secret(edit: &Edit, credentials: &Credentials) -> bool {
    let holds_key = |side: &Option<Vec<u8>>| side.as_deref().is_some_and(holds_private_key);
    let holds_value = |side: &Option<Vec<u8>>| side.as_ref().is_some_and(|it| *credentials.blank_bytes(it) != **it);
    (holds_key(&edit.new) && !holds_key(&edit.old)) || (holds_value(&edit.new) && !holds_value(&edit.old))
}

fn names(changes: &[Change]) -> String {
    listed(changes.iter().map(Change::path))
}
