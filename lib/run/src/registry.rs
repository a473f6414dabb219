//! Where runs lie by default, and how the others are found again: `runs/` beside the dataset.

use std::{
    fs,
    path::{Path, PathBuf},
};

use forge_records::{Error, Result, digest::Hash};
use forge_store::Observer;
use forge_system::{homes, unix};
use serde::Serialize;

use crate::directory;

/// The directory of the run that does `work` in `repository`. The same work gets the same one, and so resumes.
pub fn default_directory(repository: &Path, work: &impl Serialize) -> Result<PathBuf> {
    let runs = runs().ok_or_else(|| Error::input("there is no home directory; name a --run-dir"))?;
    Ok(runs.join(name_for(repository, Hash::of_json(&(repository.to_string_lossy(), work)))))
}

/// The directory for one `kind` of thing that a repository has apart from its runs, such as its plans.
pub fn place_of(kind: &str, repository: &Path) -> Result<PathBuf> {
    let home = homes::data().ok_or_else(|| Error::input("there is no home directory; set FORGE_DATA_HOME"))?;
    let named = if repository.ends_with(".git") { repository.parent().unwrap_or(repository) } else { repository };
    Ok(home.join(kind).join(name_for(named, Hash::of(repository.as_os_str().as_encoded_bytes()))))
}

/// Links to a run that lies elsewhere, so that it is listed too. The user's `repository` is never written to.
pub fn register(run: &Path, repository: &Path, observer: &dyn Observer) {
    let Some(runs) = runs().filter(|runs| !runs.starts_with(repository)) else { return };
    let link = link_to(run, &runs);
    let made = directory::create(&runs).and_then(|()| {
        if runs.canonicalize().ok().as_deref() == run.parent() || link.is_symlink() {
            return Ok(());
        }
        unix::symlink(run, &link).map_err(|cause| directory::unwritable(&link, &cause))
    });
    if let Err(error) = made {
        observer.warn(&format!("`forge run list` will not show this run: {error}"));
    }
}

pub fn unregister(run: &Path) -> Result<()> {
    runs().map_or(Ok(()), |runs| directory::remove(&link_to(run, &runs)))
}

/// The directories of the runs that still exist.
pub fn directories() -> Vec<PathBuf> {
    let entries = runs().and_then(|runs| fs::read_dir(runs).ok()).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.path().canonicalize().ok()).collect()
}

/// A name that is safe as a directory and as part of a ref. A text that is not safe itself gains a hash.
pub fn slug(text: &str) -> String {
    const LONGEST: usize = 60;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(is_plain)
        && !(text.len() > LONGEST || text.contains("..") || text.ends_with('.') || text.ends_with(".lock"))
    {
        return text.to_owned();
    }
    let words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let words: String = words.join("-").chars().take(LONGEST).collect();
    format!("{words}+{}", &Hash::of(text.as_bytes()).to_string()[..8])
}

fn runs() -> Option<PathBuf> {
    Some(homes::data()?.join("runs"))
}

fn name_for(repository: &Path, hash: Hash) -> String {
    format!("{}-{}", slug(&repository.file_name().unwrap_or_default().to_string_lossy()), &hash.to_string()[..10])
}

fn link_to(run: &Path, runs: &Path) -> PathBuf {
    runs.join(format!("link-{}", &Hash::of(run.as_os_str().as_encoded_bytes()).to_string()[..16]))
}
