//! Looks for slips in the `files` that tasks declare. Start at [`warn_of_slips`].

use std::path::Path;

use forge_lookup::scope::Scope;
use forge_records::{Result, glob, paths};
use forge_roles::Mode;
use forge_store::Observer;

use super::run::Settings;
use crate::git::{Repository, fields};

/// Only warns, since a task may be meant to make what it declares. `here` is where the user gave the command.
pub fn warn_of_slips(settings: &Settings, repository: &Repository, here: &Path, observer: &dyn Observer) -> Result<()> {
    let root = &repository.root;
    let listing = repository.git.command(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).bytes()?;
    let files = Vec::from_iter(fields(&listing).map(String::from_utf8_lossy));
    let matches = |glob: &str| Scope::new([glob]).is_ok_and(|scope| files.iter().any(|file| scope.contains(file)));
    // Only a solo run's paths are typed in a shell, which completes them from the current directory.
    let is_below_root = settings.mode == Mode::Solo && here.canonicalize().is_ok_and(|here| here != *root);
    for task in &settings.tasks {
        for entry in task.files() {
            let slip = if is_below_root && here.join(&entry).exists() {
                "is not the one in this directory"
            } else if root.join(&entry).exists()
                || is_new_file(root, &entry)
                || (glob::has_wildcard(&entry) && matches(&entry))
            {
                continue;
            } else {
                "matches nothing"
            };
            let (id, root) = (&task.id, root.display());
            observer
                .warn(&format!("{id}: {entry:?} in its files {slip}; paths start at the repository's root, {root}"));
        }
    }
    Ok(())
}

/// Whether the directory exists, and the name looks like a file's: `a.ts` and `Dockerfile` do, and `scr` does not.
fn is_new_file(root: &Path, entry: &str) -> bool {
    let name = paths::file_name(entry);
    (name.contains('.') || name.starts_with(char::is_uppercase)) && root.join(paths::parent(entry)).is_dir()
}
