//! Makes a case of a commit that changes both source and tests. Start at [`of`].

use forge_pack::{cases::Case, mine};
use forge_records::{
    Result, paths,
    values::{List, RelativePath, Word},
};
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::{
    bench::oracle::judges_the_work,
    git::{Change, Git},
};

const MOST_FILES: usize = 200;

/// Why a commit makes no case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Dropped {
    #[strum(to_string = "a merge, or a commit without a parent")]
    NoSingleParent,
    #[strum(to_string = "it does not change both source and tests")]
    NotSourceAndTests,
    #[strum(to_string = "its message is no task: empty, a revert, a release or the like")]
    Routine,
    #[strum(to_string = "it changes more than 200 files")]
    TooLarge,
    #[strum(to_string = "its tests, or the names of its files, are not plain UTF-8 text")]
    NotText,
    #[strum(to_string = "no runner is known for its tests; give --test-command")]
    NoRunner,
    #[strum(to_string = "the setup command failed")]
    SetupFailed,
    #[strum(to_string = "the test command could not start")]
    NotStarted,
    #[strum(to_string = "its tests ran out of time")]
    TimedOut,
    #[strum(to_string = "its tests gave no readable result")]
    NoResult,
    #[strum(to_string = "its tests pass before the change")]
    PassesBefore,
    #[strum(to_string = "no test goes from failing to passing")]
    FailsAfter,
    #[strum(to_string = "its tests are flaky")]
    Flaky,
}

/// A case whose oracle has not been tried, and the diff that should make it pass.
pub struct Candidate {
    pub case: Case,
    pub fix: Vec<u8>,
}

/// `parents` are those of the `commit`.
pub fn of(origin: &Origin, commit: &str, parents: &[&str]) -> Result<Result<Candidate, Dropped>> {
    let &[parent] = parents else { return Ok(Err(Dropped::NoSingleParent)) };
    let git = origin.git();
    let changes = git.changes(parent, commit)?;
    let (tests, others): (Vec<&Change>, Vec<&Change>) = changes.iter().partition(|it| judges_the_work(&it.path()));
    let is_prose = |path: &String| matches!(paths::extension(path), "md" | "mdx" | "rst" | "adoc");
    if tests.is_empty() || others.iter().map(|change| change.path()).all(|path| is_prose(&path)) {
        return Ok(Err(Dropped::NotSourceAndTests));
    }
    if changes.len() > MOST_FILES {
        return Ok(Err(Dropped::TooLarge));
    }
    let task = task_of(&git, commit)?;
    if task.is_empty() || mine::is_routine(task.lines().next().unwrap_or_default()) {
        return Ok(Err(Dropped::Routine));
    }
    let is_plain = |path: String| RelativePath::is_valid(&path) && !path.contains(char::REPLACEMENT_CHARACTER);
    let patch = String::from_utf8(patch_of(&git, [parent, commit], &tests)?).ok();
    let Some(patch) = patch.filter(|_| changes.iter().map(Change::path).all(is_plain)) else {
        return Ok(Err(Dropped::NotText));
    };
    let remaining: Vec<String> = tests.iter().filter(|it| it.exists_after()).map(|it| it.path()).collect();
    let Some(mut oracle) = origin.choice.oracle(&git, parent, &remaining)? else { return Ok(Err(Dropped::NoRunner)) };
    oracle.patch = Some(patch);

    let edited = others.iter().filter(|change| change.exists_before()).map(|change| change.path());
    let expected: List<_, 0, _> = edited.filter(|path| !is_prose(path)).map(RelativePath).collect();
    let case = Case {
        base: Some(parent.into()),
        fix: Some(commit.into()),
        oracle: Some(oracle),
        ..Case::new(Word::from(&commit[..12]), task, expected)
    };
    Ok(Ok(Candidate { case, fix: patch_of(&git, [parent, commit], &others)? }))
}

/// The commit's message, less its trailers and the references in its subject, which lead to the fix.
fn task_of(git: &Git, commit: &str) -> Result<String> {
    let format = "--format=%s%x00%b%x00%(trailers:only)";
    let message =
        git.command(&["log", "-1", "--no-show-signature", "--encoding=UTF-8", format, commit, "--"]).text()?;
    let mut parts = message.split('\0');
    let [subject, body, trailers] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let is_signature = |line: &&str| line.contains('@') && trailers.lines().any(|trailer| trailer == *line);
    let body: Vec<&str> = body.lines().filter(|line| !is_signature(line)).collect();
    Ok(format!("{}\n\n{}", mine::without_references(subject), body.join("\n").trim()).trim().to_owned())
}

fn patch_of(git: &Git, [parent, commit]: [&str; 2], changes: &[&Change]) -> Result<Vec<u8>> {
    let options =
        ["diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv"];
    let mut command = git.command(&[&options[..], &[parent, commit, "--"]].concat());
    for change in changes {
        command = command.argument(format!(":(top,literal){}", change.path()));
    }
    command.bytes()
}
