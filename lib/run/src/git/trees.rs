//! Compares, combines and commits trees, with no working directory.

use std::path::Path;

use forge_records::{Result, paths};
use serde::{Deserialize, Serialize};

use super::{Git, fields};
use crate::directory;

/// One path that differs between two trees.
#[derive(Clone)]
pub struct Change {
    path: Vec<u8>,
    /// The mode and object in each tree. The mode of an absent path is 0.
    old: String,
    new: String,
}

/// What is checked out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// The full ref. `None` if HEAD is detached.
    pub branch: Option<String>,
}

/// Whose name a commit bears.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Author {
    #[default]
    Forge,
    User,
    /// The user, who also signs it.
    SigningUser,
}

impl Head {
    /// The branch as people call it.
    pub fn branch_name(&self) -> Option<String> {
        self.branch.as_ref().map(|branch| branch.strip_prefix("refs/heads/").unwrap_or(branch).to_owned())
    }
}

impl Change {
    pub fn path(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }

    /// Whether the path ends as a symbolic link.
    pub fn is_link(&self) -> bool {
        self.new.starts_with("120")
    }

    pub fn exists_before(&self) -> bool {
        self.blobs()[0].is_some()
    }

    pub fn exists_after(&self) -> bool {
        self.blobs()[1].is_some()
    }

    /// The ids of the old and the new content, where there is a file or a link.
    pub(super) fn blobs(&self) -> [Option<&str>; 2] {
        [&self.old, &self.new].map(|entry| {
            entry.split_once(' ').filter(|(mode, _)| !matches!(*mode, "000000" | "160000")).map(|(_, id)| id)
        })
    }

    pub fn is_in(&self, directory: &str) -> bool {
        paths::within(directory, &self.path()).is_some()
    }
}

impl Git<'_> {
    pub fn head(&self) -> Result<Head> {
        let branch = self.command(&["symbolic-ref", "--quiet", "HEAD"]).optional_text()?;
        Ok(Head { commit: self.resolve("HEAD")?, branch })
    }

    /// The id of the object with this name, if there is one.
    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.command(&["rev-parse", "--quiet", "--verify", name]).optional_text()
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.command(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text()
    }

    pub fn empty_tree(&self) -> Result<String> {
        self.command(&["hash-object", "-t", "tree", "--stdin"]).text()
    }

    pub fn is_ancestor(&self, ancestor: &str, commit: &str) -> Result<bool> {
        Ok(self.command(&["merge-base", "--is-ancestor", ancestor, commit]).answer()?.0)
    }

    /// A commit of forge's that no ref points to yet.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        self.commit_as(Author::Forge, tree, parents, message)
    }

    pub fn commit_as(&self, author: Author, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let signing = if author == Author::SigningUser { "--gpg-sign" } else { "--no-gpg-sign" };
        let mut arguments = vec!["commit-tree", signing, tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let command = self.command(&arguments).input(forge_records::text::printable(message).into_owned());
        if author == Author::Forge { command.text() } else { command.by_user().text() }
    }

    /// The paths that differ, in order. A rename is its two paths.
    pub fn changes(&self, old: &str, new: &str) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        let arguments = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new];
        let output = self.command(&arguments).bytes()?;
        let fields: Vec<&[u8]> = fields(&output).collect();
        let change = |&[summary, path]: &[&[u8]; 2]| {
            // A summary is ":OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS".
            let summary = String::from_utf8_lossy(summary);
            let words: Vec<&str> = summary.trim_start_matches(':').split(' ').collect();
            let [old, new] = [0, 1].map(|side| format!("{} {}", words[side], words[side + 2]));
            Change { path: path.to_vec(), old, new }
        };
        Ok(fields.as_chunks().0.iter().map(change).collect())
    }

    /// The tree that `base` becomes when each changed path is replaced. `scratch` is a directory for the work.
    pub fn apply(&self, base: &str, changes: &[Change], scratch: &Path) -> Result<String> {
        if changes.is_empty() {
            return Ok(base.to_owned());
        }
        let scratch = tempfile::tempdir_in(scratch).map_err(|cause| directory::unwritable(scratch, &cause))?;
        let git = self.clone().with_index(&scratch.path().join("index"));
        let entries = changes.iter().flat_map(|change| [change.new.as_bytes(), b"\t", &change.path, b"\0"].concat());
        git.command(&["read-tree", "--no-sparse-checkout", base]).run()?;
        git.command(&["update-index", "-z", "--index-info"]).input(entries.collect::<Vec<u8>>()).run()?;
        git.command(&["write-tree"]).text()
    }

    /// The patch between two trees or commits. Only with `is_binary` does it hold the content of binary files.
    /// Secret files are left out.
    pub fn patch(&self, old: &str, new: &str, is_binary: bool) -> Result<Vec<u8>> {
        let mut arguments = vec!["-c", "core.attributesFile=/dev/null", "diff-tree", "-r", "-p", "--find-renames"];
        arguments.extend(["--no-ext-diff", "--no-textconv", "--ignore-submodules=none"]);
        arguments.extend(if is_binary { &["--binary", "--full-index"][..] } else { &["--abbrev=12"] });
        let edits = self.edits(&self.changes(old, new)?)?;
        let secrets = edits.iter().filter(|edit| edit.is_secret());
        let exclusions: Vec<String> = secrets.map(|edit| format!(":(top,literal,exclude){}", edit.path)).collect();
        arguments.extend([old, new, "--"].into_iter().chain(exclusions.iter().map(String::as_str)));
        // An attribute could call a source file binary, and so keep its lines from the reviewer. Git finds none in a
        // directory that has no files of the project, and an index that does not exist.
        let place = self.common_directory()?;
        let git = Git::at(self.launcher, &place).in_repository(&place).with_index(&place.join("forge-no-index"));
        git.command(&arguments).variable("GIT_ATTR_NOSYSTEM", "1").bytes()
    }
}
