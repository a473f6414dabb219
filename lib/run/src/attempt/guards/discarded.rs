//! Finds the user's uncommitted edits that a worker in their tree threw away.
//!
//! A worker may well build on such an edit, mend it or move it. So one counts as discarded only if nothing of it is
//! left anywhere, and nothing took its place.

use std::collections::{BTreeSet, HashMap, HashSet};

use forge_records::Result;
use forge_system::unix;

use crate::{attempt::Checkout, git::Edit, launch::Launcher};

/// `work` runs from the user's tree to the worker's.
pub fn users_edits(checkout: &Checkout, launcher: Launcher, work: &[Edit]) -> Result<Vec<String>> {
    let (git, mut lost) = (checkout.git(launcher), BTreeSet::new());
    let by_path: HashMap<&str, &Edit> = work.iter().map(|edit| (&*edit.path, edit)).collect();
    let arrived: HashSet<&str> = work.iter().flat_map(Edit::added).collect();
    for base in &checkout.saved {
        let mut changes = git.changes(base, &checkout.start)?;
        changes.retain(|change| by_path.contains_key(&*change.path()));
        for own in git.edits(&changes)? {
            let worked = by_path[&*own.path];
            let (added, removed) = (telling(own.added()), telling(own.removed()));
            let (gone, back): (HashSet<_>, HashSet<_>) =
                (worked.removed().into_iter().collect(), worked.added().into_iter().collect());
            let is_moved = own.new.is_some() && work.iter().any(|other| other.new == own.new);
            if is_moved || added.iter().any(|line| !gone.contains(line) || arrived.contains(line)) {
                continue;
            }
            let is_lost = if worked.new == own.old {
                // Where the user changed a line for the worse, the mended file is the committed one.
                worked.has_shrunk() || added.is_empty() || !is_written_by_hand(checkout, &own.path)
            } else {
                (!added.is_empty() && worked.has_shrunk())
                    || (!removed.is_empty() && removed.iter().all(|it| back.contains(it)))
            };
            if is_lost {
                lost.insert(own.path.clone());
            }
        }
    }
    Ok(lost.into_iter().collect())
}

/// Whether the file has changed since Git last wrote it or looked at it, by the time that the user's index holds.
///
/// `git diff-files` cannot tell: most builds of Git store the nanoseconds, but compare only the seconds.
fn is_written_by_hand(checkout: &Checkout, path: &str) -> bool {
    let hash = gix::hash::Kind::from_hex_len(checkout.start.len()).unwrap_or_default();
    let index = gix::index::File::at(checkout.git_directory().join("index"), hash, true, Default::default());
    let (Ok(index), Ok(file)) = (index, checkout.root.join(path).symlink_metadata()) else { return false };
    let Some(entry) = index.entry_by_path(path.into()) else { return false };
    let (noted, changed) = (entry.stat.ctime, unix::changed(&file));
    i64::from(noted.secs) != changed.seconds || (noted.nsecs != 0 && i64::from(noted.nsecs) != changed.nanoseconds)
}

/// A line such as `}` stands in any version of a file.
fn telling(mut lines: Vec<&str>) -> Vec<&str> {
    lines.retain(|line| line.contains(char::is_alphanumeric));
    lines
}
