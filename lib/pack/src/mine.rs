//! Makes cases from history: a commit's subject is the task, and the files that it changed are the answer.

use std::path::Path;

use forge_git::{Changes, Git};
use forge_parse::words;
use forge_rank::wording;
use forge_records::{
    Error, Result,
    values::{RelativePath, Word},
};
use forge_select::checks::is_test_path;
use forge_stacks::format_of;
use gix::ObjectId;
use rustc_hash::FxHashSet;

use super::cases::{Case, MOST_CASES};

const MOST_EXPECTED_FILES: usize = 5;
/// A commit that changes more source files than this is no single task.
const MOST_SOURCE_FILES: usize = 8;
const FEWEST_WORDS: usize = 4;

/// The cases of the first-parent commits from after `base` to `HEAD`, oldest first and as many as one file may hold.
pub fn cases(root: &Path, base: &str) -> Result<Vec<Case>> {
    const BATCH: usize = 256;
    let no_history = || Error::input(format!("{} has no Git history to make cases from", root.display()));
    let git = Git::open(root).ok_or_else(no_history)?;
    let head = git.head().ok_or_else(no_history)?;
    let base_id = git.commit_named(base).ok_or_else(|| {
        Error::input(format!("{base:?} names no commit here; in a shallow clone, run `git fetch --unshallow` first"))
    })?;
    let commits = git.first_parents_after(base_id, head).ok_or_else(|| {
        Error::input(format!("{base:?} is no ancestor of HEAD; check out the newest commit to make cases from"))
    })?;

    let (mut cases, mut queries) = (Vec::new(), FxHashSet::default());
    let changes = commits.chunks(BATCH).flat_map(|batch| batch.iter().zip(git.changes(batch)));
    for case in changes.filter_map(|(id, changes)| case(&git, base_id, id, &changes?)) {
        if queries.insert(case.query.clone()) {
            cases.push(case);
        }
        if cases.len() == MOST_CASES {
            break;
        }
    }
    if cases.is_empty() {
        return Err(Error::failed(format!("no commit after {base:?} makes a case; give an earlier one")));
    }
    Ok(cases)
}

fn case(git: &Git, base: ObjectId, id: &ObjectId, changes: &Changes) -> Option<Case> {
    let query = without_references(&changes.subject);
    let old_paths = changes.renamed.iter().map(|(old, _)| old);
    let touched = changes.modified.iter().chain(&changes.removed).chain(old_paths).chain(&changes.added);
    let mut sources: Vec<&String> = touched.filter(|path| is_source(path)).collect();
    if sources.len() > MOST_SOURCE_FILES || is_routine(&query) || telling_words(&query) < FEWEST_WORDS {
        return None;
    }
    sources.retain(|path| !is_test_path(path) && RelativePath::is_valid(path) && git.holds(base, path));
    sources.sort();
    let expected = sources.iter().map(|path| RelativePath::from(path.as_str())).collect();
    (1..=MOST_EXPECTED_FILES)
        .contains(&sources.len())
        .then(|| Case::new(Word(id.to_hex_with_len(12).to_string()), query, expected))
}

fn is_source(path: &str) -> bool {
    format_of(path).purpose == forge_parse::Purpose::Program
}

/// Drops the numbers of pull requests, and what names a person.
pub fn without_references(subject: &str) -> String {
    let is_reference = |word: &&str| {
        let bare = word.trim_matches(['(', ')', '[', ']', '<', '>', ',', '.']);
        let is_number = bare.strip_prefix('#').is_some_and(|digits| digits.parse::<u32>().is_ok());
        let is_address = bare.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
        is_number || is_address
    };
    subject.split_whitespace().filter(|word| !is_reference(word)).collect::<Vec<_>>().join(" ")
}

/// Merges, reverts, releases and the like are no tasks.
pub fn is_routine(subject: &str) -> bool {
    const FIRST: [&str; 8] = ["merge", "revert", "release", "docs", "doc", "style", "ci", "test"];
    const ANYWHERE: [&str; 9] =
        ["bump", "deps", "upgrade", "typo", "typos", "lint", "formatting", "checkstyle", "javadoc"];
    let subject = subject.to_lowercase();
    let words = || subject.split(|character: char| !character.is_alphanumeric());
    words().next().is_some_and(|first| FIRST.contains(&first)) || words().any(|word| ANYWHERE.contains(&word))
}

fn telling_words(subject: &str) -> usize {
    let mut halves = 0;
    words::tokens(wording::without_commit_type(subject), |token| {
        // Overlapping pairs of ideographs are about two to a word.
        let weight = if token.starts_with(words::is_ideographic) { 1 } else { 2 };
        halves += if wording::is_stop_word(&token.to_lowercase()) { 0 } else { weight };
    });
    halves / 2
}
