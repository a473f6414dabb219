//! Checkouts that are repositories of their own. Start at [`Git::clone_to`].
//!
//! A linked worktree would share the user's refs, stash, configuration and hooks with whatever runs in it. A clone
//! borrows the objects, which it cannot change, and has copies of the refs.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use forge_records::{Result, secrets::mask_urls};

use super::{Git, fields};
use crate::directory;

/// The settings of a repository without which its files would look changed, or its submodules not be found.
const COPIED_SETTINGS: &str = r"^(core\.(autocrlf|eol)|(filter|lfs|submodule|user)\..*|remote\..*\.url)$";

impl Git<'_> {
    /// The directory with the objects, refs and configuration, which all worktrees share.
    pub fn common_directory(&self) -> Result<PathBuf> {
        self.command(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).text().map(PathBuf::from)
    }

    /// Checks `commit` out at `path`, in place of whatever an earlier try left there. Without a `branch` it is detached.
    pub fn clone_to(&self, path: &Path, branch: Option<&str>, commit: &str) -> Result<()> {
        let (source, own) = (self.common_directory()?, git_directory_of(path));
        remove_clone(path)?;
        directory::create(path)?;
        let git = Git::at(self.launcher, path).without_configuration();
        let init = git.command(&["init", "--quiet", "--template=", object_format(commit), "--separate-git-dir"]);
        init.argument(&own).variable("GIT_DEFAULT_REF_FORMAT", "files").run()?;
        let objects = source.join("objects");
        directory::write(&own.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
        if let Ok(boundary) = fs::read(source.join("shallow")) {
            directory::write(&own.join("shallow"), &boundary)?;
        }
        // Builds ask for tags, and for branches to compare with.
        let refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
        directory::write(&own.join("packed-refs"), &self.command(&refs).bytes()?)?;
        self.copy_settings(&git)?;
        if let Some(branch) = branch {
            git.command(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]).run()?;
            git.command(&["update-ref", "HEAD", commit]).run()?;
        } else {
            git.command(&["update-ref", "--no-deref", "HEAD", commit]).run()?;
        }
        // The source writes the files, since its filters may need what only it holds.
        let writer = Git::at(self.launcher, path).in_repository(&source).with_index(&own.join("index"));
        writer.command(&["read-tree", "--no-sparse-checkout", "--reset", "-u", commit]).run()
    }

    fn copy_settings(&self, clone: &Git) -> Result<()> {
        let query = ["config", "--local", "--includes", "--null", "--get-regexp", COPIED_SETTINGS];
        for setting in fields(&self.command(&query).answer()?.1).map(String::from_utf8_lossy) {
            let (name, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            if mask_urls(&setting) != setting {
                continue;
            }
            clone.command(&["config", "--add", "--", name, value]).run()?;
            if let Some(remote) = name.strip_suffix(".url").filter(|_| name.starts_with("remote.")) {
                clone.command(&["config", "--add", "--", &format!("{remote}.pushurl"), "/dev/null"]).run()?;
            }
        }
        Ok(())
    }
}

pub fn remove_clone(path: &Path) -> Result<()> {
    directory::remove(path).and_then(|()| directory::remove(&git_directory_of(path)))
}

/// The option of `git init` for a repository that can hold the object with this id.
pub fn object_format(id: &str) -> &'static str {
    if id.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" }
}

/// It lies beside the files, so that a worker who removes `.git` does not take its own work with it.
pub fn git_directory_of(path: &Path) -> PathBuf {
    path.with_file_name(OsString::from_iter([".".as_ref(), path.file_name().unwrap_or_default(), ".git".as_ref()]))
}
