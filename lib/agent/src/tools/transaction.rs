//! Changes several files, or none.
//!
//! All new content is first written beside its file, which is where a full disk or a lack of permission shows. Only
//! renames follow, and those that were made are undone if a later one fails.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use forge_system::unix;
use tempfile::TempPath;

use super::Output;
use crate::{events::Change, workspace::Place};

/// A file's content before and after. Without content there is no file.
pub struct Draft<'a> {
    pub place: &'a Place,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Both contents of a draft, in files that go away unless they are put in place.
struct Staged {
    old: Option<TempPath>,
    new: Option<TempPath>,
}

pub fn commit(drafts: &[Draft]) -> Result<Output, String> {
    let mut directories = Vec::new();
    if let Err(problem) = publish(drafts, &mut directories) {
        directories.iter().rev().for_each(|directory| _ = fs::remove_dir(directory));
        return Err(problem);
    }
    let change = |draft: &Draft| match (&draft.old, &draft.new) {
        (None, _) => Change::Created,
        (_, None) => Change::Deleted,
        _ => Change::Modified,
    };
    let changed: Vec<_> = drafts.iter().map(|draft| (draft.place.relative.clone(), change(draft))).collect();
    let lines: Vec<String> = changed.iter().map(|(path, change)| format!("{change} {path}")).collect();
    Ok(Output { changed, ..lines.join("\n").into() })
}

/// Notes in `directories` those that it makes, outermost first.
fn publish(drafts: &[Draft], directories: &mut Vec<PathBuf>) -> Result<(), String> {
    let failure = |draft: &Draft, cause: io::Error| format!("cannot write {}: {cause}", draft.place.relative);
    let mut staged = Vec::new();
    for draft in drafts {
        staged.push(stage(draft, directories).map_err(|cause| failure(draft, cause) + "; no file was changed")?);
    }
    for (index, draft) in drafts.iter().enumerate() {
        let Err(cause) = put(&draft.place.real, staged[index].new.take(), draft.old.is_some()) else { continue };
        let mut stuck = Vec::new();
        for (done, staged) in drafts[..index].iter().zip(&mut staged) {
            if put(&done.place.real, staged.old.take(), done.new.is_some()).is_err() {
                stuck.push(done.place.relative.as_str());
            }
        }
        let state = if stuck.is_empty() { "no file was changed".into() } else { stuck.join(", ") + " stay changed" };
        return Err(format!("{}; {state}", failure(draft, cause)));
    }
    Ok(())
}

fn stage(draft: &Draft, directories: &mut Vec<PathBuf>) -> io::Result<Staged> {
    let path = &draft.place.real;
    let directory = path.parent().unwrap_or(path);
    let missing: Vec<&Path> = directory.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
    for ancestor in missing.into_iter().rev() {
        fs::create_dir(ancestor)?;
        directories.push(ancestor.to_owned());
    }
    let metadata = path.metadata().ok();
    let write = |content: &String| -> io::Result<TempPath> {
        let mut builder = tempfile::Builder::new();
        let mut file = builder.prefix(".forge-").permissions(unix::permissions(0o666)).tempfile_in(directory)?;
        if let Some(metadata) = &metadata {
            // Only a privileged user can give a file away, and only then is it likely to be another's.
            _ = unix::copy_owner(metadata, file.as_file());
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.write_all(content.as_bytes())?;
        Ok(file.into_temp_path())
    };
    Ok(Staged { old: draft.old.as_ref().map(write).transpose()?, new: draft.new.as_ref().map(write).transpose()? })
}

fn put(path: &Path, content: Option<TempPath>, is_occupied: bool) -> io::Result<()> {
    match content {
        Some(content) if is_occupied => Ok(content.persist(path)?),
        Some(content) => Ok(content.persist_noclobber(path)?),
        None => fs::remove_file(path),
    }
}
