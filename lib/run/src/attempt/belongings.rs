//! What a worker in the user's own tree can destroy, and no diff would show. Start at [`Belongings::note`].
//!
//! They are noted just before a call and put back just after it, so nothing that the user does between two commands
//! is taken for the worker's.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use forge_process::Interrupt;
use forge_records::Result;
use forge_system::unix;
use walkdir::WalkDir;

use super::{
    Checkout,
    leftovers::{self, Leftovers},
    listed,
};
use crate::{directory, git::Git, launch::Launcher};

/// In the Git directory.
const SETTINGS: [&str; 4] = ["config", "hooks", "info/attributes", "info/exclude"];
/// Holds a second name for each ignored or secret file. It lies in the Git directory, where no tool looks.
const KEPT: &str = "forge-kept";

pub struct Belongings<'a> {
    git: Git<'a>,
    root: PathBuf,
    kept: PathBuf,
    leftovers: Leftovers,
    /// The files and directories that must stay as they are.
    watched: Vec<PathBuf>,
    /// The mode and content of each file among them.
    settings: BTreeMap<PathBuf, (u32, Vec<u8>)>,
    /// The object of each branch and tag.
    refs: BTreeMap<String, String>,
    /// The commit and message of each entry, newest first.
    stash: Vec<(String, String)>,
}

/// What had to be put back.
pub struct Restored {
    pub faults: Vec<String>,
    pub note: Option<String>,
}

impl<'a> Belongings<'a> {
    pub fn note(checkout: &Checkout, launcher: Launcher<'a>) -> Result<Self> {
        let git = checkout.git(Launcher { interrupt: Interrupt::unheeded(), ..launcher });
        let kept = checkout.git_directory().join(KEPT);
        // If forge was killed during the last call, these may be the only copies.
        for file in WalkDir::new(&kept).into_iter().flatten().filter(|it| !it.file_type().is_dir()) {
            let original = checkout.root.join(file.path().strip_prefix(&kept).unwrap_or(file.path()));
            if original.symlink_metadata().is_err() {
                leftovers::duplicate(file.path(), &original)?;
            }
        }
        directory::remove(&kept)?;
        let (leftovers, common_directory) = (checkout.leftovers(launcher)?, git.common_directory()?);
        directory::create(&kept)?;
        for file in leftovers.files() {
            // One that is another user's, or large and on another disk, must not keep the work from starting.
            _ = leftovers::duplicate(&checkout.root.join(&file.path), &kept.join(&file.path));
        }
        let mut watched = Vec::from(SETTINGS.map(|name| common_directory.join(name)));
        // A second name does not save a file from `cp .env.example .env`.
        let is_environment =
            |path: &&PathBuf| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".env"));
        watched.extend(
            leftovers.files().iter().map(|file| &file.path).filter(is_environment).map(|path| checkout.root.join(path)),
        );
        let (settings, refs, stash) = (settings(&watched), refs(&git, &checkout.root)?, stash(&git)?);
        Ok(Self { git, root: checkout.root.clone(), kept, leftovers, watched, settings, refs, stash })
    }

    pub fn put_back(self) -> Result<Restored> {
        let (files, lost) = self.put_back_files()?;
        let mut harmed = self.put_back_settings()?;
        harmed.extend(self.put_back_refs()?);
        let now = stash(&self.git)?;
        let dropped: Vec<_> = self.stash.iter().rev().filter(|entry| !now.contains(entry)).collect();
        for (commit, message) in &dropped {
            self.git.command(&["stash", "store", "--quiet", &format!("--message={message}"), commit]).run()?;
        }
        harmed.extend((!dropped.is_empty()).then(|| "the stash".to_owned()));
        let said = |words: &str, names: Vec<String>| (!names.is_empty()).then(|| format!("{words}: {}", listed(names)));
        let harmed = said("the worker changed your repository, and this was put back", harmed);
        let lost = said("the worker removed files of which there is no copy", lost);
        Ok(Restored {
            faults: harmed.into_iter().chain(lost).collect(),
            note: said("the worker removed files that Git does not hold, which were put back", files),
        })
    }

    /// Gives what came back, and what could not. Only what is gone as a whole counts, since a build replaces the
    /// files in its directory.
    fn put_back_files(&self) -> Result<(Vec<String>, Vec<String>)> {
        let (mut back, mut lost) = (Vec::new(), Vec::new());
        for files in self.leftovers.files().chunk_by(|one, other| one.entry == other.entry) {
            if self.root.join(&files[0].entry).symlink_metadata().is_ok() {
                continue;
            }
            let mut is_whole = true;
            for file in files {
                let copy = self.kept.join(&file.path);
                if copy.symlink_metadata().is_ok() {
                    leftovers::duplicate(&copy, &self.root.join(&file.path))?;
                } else {
                    is_whole = false;
                }
            }
            if is_whole { &mut back } else { &mut lost }.push(files[0].entry.clone());
        }
        directory::remove(&self.kept).map(|()| (back, lost))
    }

    fn put_back_settings(&self) -> Result<Vec<String>> {
        let (now, mut changed) = (settings(&self.watched), Vec::new());
        for path in now.keys().chain(self.settings.keys()).collect::<BTreeSet<_>>() {
            match self.settings.get(path) {
                before if before == now.get(path) => continue,
                Some((mode, bytes)) => {
                    // A link stays one.
                    directory::write(&path.canonicalize().unwrap_or_else(|_| path.clone()), bytes)?;
                    let permitted = fs::set_permissions(path, unix::permissions(*mode));
                    permitted.map_err(|cause| directory::unwritable(path, &cause))?;
                }
                None => directory::remove(path)?,
            }
            changed.push(path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned());
        }
        Ok(changed)
    }

    /// A branch that only gained commits has lost nothing.
    fn put_back_refs(&self) -> Result<Vec<String>> {
        let (now, mut changed) = (refs(&self.git, &self.root)?, Vec::new());
        for (name, before) in self.refs.iter().filter(|(name, before)| now.get(*name) != Some(before)) {
            let is_intact = match now.get(name) {
                Some(now) => name.starts_with("refs/heads/") && self.git.is_ancestor(before, now)?,
                None => self.git.resolve(name)?.is_some(),
            };
            if !is_intact {
                self.git.command(&["update-ref", "-m", "forge: put back", name, before]).run()?;
                changed.push(name.clone());
            }
        }
        Ok(changed)
    }
}

fn settings(watched: &[PathBuf]) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let files = watched.iter().flat_map(WalkDir::new).flatten();
    let read = |path: &Path| Some((unix::mode(&fs::metadata(path).ok()?), fs::read(path).ok()?));
    files.filter_map(|file| Some((file.path().to_owned(), read(file.path())?))).collect()
}

/// Other runs move forge's branches, and the user may be at work on one that is checked out elsewhere.
fn refs(git: &Git, root: &Path) -> Result<BTreeMap<String, String>> {
    let format = "--format=%(refname) %(objectname) %(worktreepath)";
    let mut refs = BTreeMap::new();
    for line in git.command(&["for-each-ref", format, "refs/heads", "refs/tags"]).text()?.lines() {
        if let [name, object, place] = line.splitn(3, ' ').collect::<Vec<_>>()[..]
            && !name.starts_with("refs/heads/forge/")
            && (place.is_empty() || Path::new(place) == root)
        {
            refs.insert(name.to_owned(), object.to_owned());
        }
    }
    Ok(refs)
}

fn stash(git: &Git) -> Result<Vec<(String, String)>> {
    let list = git.command(&["stash", "list", "--no-show-signature", "--format=%H %gs"]).text()?;
    Ok(list.lines().filter_map(|line| line.split_once(' ')).map(|(id, text)| (id.into(), text.into())).collect())
}
