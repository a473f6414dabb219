//! The command that runs some tests of a commit and reports on each. Start at [`Choice::oracle`].

mod go;
mod maven;
mod pytest;
mod vitest;

use std::collections::HashSet;

use forge_pack::cases::Oracle;
use forge_records::{
    Result, paths,
    values::{List, RelativePath, Word},
};

use crate::git::{Git, fields};

/// Where a runner that takes a file's name is told to write, in its working directory.
const REPORT: &str = "forge-oracle.xml";

/// What the user says in place of what would be inferred.
#[derive(Default)]
pub struct Choice {
    /// A shell command, which gets the test files as its arguments.
    pub command: Option<String>,
    pub reports: Vec<String>,
    pub setup: Option<String>,
}

/// The files of one commit.
struct Snapshot<'a> {
    git: &'a Git<'a>,
    commit: &'a str,
    paths: HashSet<String>,
}

impl Choice {
    /// An oracle that runs the tests among the `changed` files in a checkout of `commit`. `None` if no runner is known.
    pub(super) fn oracle(&self, git: &Git, commit: &str, changed: &[String]) -> Result<Option<Oracle>> {
        let oracle = match &self.command {
            Some(line) => {
                let mut oracle = running(["sh", "-c", line, "sh"].into_iter().chain(changed.iter().map(|it| &**it)));
                if !self.reports.is_empty() {
                    oracle.reports = Some(self.reports.iter().map(|glob| glob.as_str().into()).collect());
                }
                Some(oracle)
            }
            None => infer(&Snapshot::of(git, commit)?, changed)?,
        };
        Ok(oracle.map(|oracle| Oracle { setup: self.setup.clone().map(Word).or(oracle.setup), ..oracle }))
    }
}

fn infer(snapshot: &Snapshot, changed: &[String]) -> Result<Option<Oracle>> {
    if let Some(oracle) = vitest::oracle(snapshot, changed)? {
        return Ok(Some(oracle));
    }
    Ok(maven::oracle(snapshot, changed)
        .or_else(|| go::oracle(snapshot, changed))
        .or_else(|| pytest::oracle(snapshot, changed)))
}

impl<'a> Snapshot<'a> {
    fn of(git: &'a Git<'a>, commit: &'a str) -> Result<Self> {
        let listing = git.command(&["ls-tree", "-r", "-z", "--name-only", commit]).bytes()?;
        let paths = fields(&listing).map(|path| String::from_utf8_lossy(path).into_owned()).collect();
        Ok(Self { git, commit, paths })
    }

    fn has(&self, directory: &str, name: &str) -> bool {
        self.paths.contains(&paths::child(directory, name))
    }

    /// The directories above `path` that hold a file of this name, the nearest first.
    fn directories_with<'p>(&self, name: &str, path: &'p str) -> Vec<&'p str> {
        let (mut found, mut directory) = (Vec::new(), path);
        while !directory.is_empty() {
            directory = paths::parent(directory);
            if self.has(directory, name) {
                found.push(directory);
            }
        }
        found
    }

    fn text(&self, directory: &str, name: &str) -> Result<String> {
        self.git.command(&["cat-file", "blob", &format!("{}:{}", self.commit, paths::child(directory, name))]).text()
    }
}

fn running<'w>(words: impl IntoIterator<Item = &'w str>) -> Oracle {
    Oracle::new(words.into_iter().map(Word::from).collect())
}

/// `report` starts from the `directory`.
fn in_directory(oracle: Oracle, directory: &str, report: &str) -> Oracle {
    let cwd = if directory.is_empty() { None } else { Some(RelativePath::from(directory)) };
    Oracle { cwd, reports: Some(List(vec![RelativePath(paths::child(directory, report))])), ..oracle }
}
