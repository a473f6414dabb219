use std::{
    env,
    path::{Path, PathBuf},
};

use forge_records::{Error, Result, manifest};

/// The canonical root of the repository: the `explicit` one, or else the nearest directory from the working one
/// upward that has a manifest or `.git`, failing that a build or Compose file, and failing that the working one. A
/// working directory that holds several repositories is the root itself.
pub fn find_root(explicit: Option<&Path>) -> Result<PathBuf> {
    let start = explicit.map_or_else(env::current_dir, Path::canonicalize).map_err(|cause| {
        Error::unreadable(format!("the directory {}", explicit.unwrap_or(Path::new(".")).display()), &cause)
    })?;
    if !start.is_dir() {
        return Err(Error::input(format!("{} is not a directory; name the repository's root", start.display())));
    }
    if explicit.is_some() {
        return Ok(start);
    }
    let nearest = |markers: &[&str]| {
        start.ancestors().find(|directory| markers.iter().any(|name| directory.join(name).symlink_metadata().is_ok()))
    };
    let root = nearest(&[manifest::FILE_NAME, ".git"]).or_else(|| nearest(&project_files()));
    let root = root.filter(|root| *root == start || crate::system::roots_in(&start).is_empty());
    Ok(root.unwrap_or(&start).to_owned())
}

/// The files that show the root of a project.
fn project_files() -> Vec<&'static str> {
    let lists = forge_stacks::STACKS.iter().flat_map(|stack| [stack.files.build_descriptors, stack.files.other_roots]);
    lists.flatten().copied().collect()
}
