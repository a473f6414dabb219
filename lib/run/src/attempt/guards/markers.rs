//! Finds merge conflicts that the work leaves unresolved.

use std::collections::BTreeSet;

use forge_records::{FileType, Result};
use forge_select::checks::is_test_path;

use crate::{
    attempt::Conflict,
    git::{Change, Edit, Git},
};

pub fn unresolved(git: &Git, tree: &str, edits: &[Edit], conflict: Option<&Conflict>) -> Result<Vec<String>> {
    let (mut found, conflicted) = (BTreeSet::new(), conflict.map_or(&[][..], |conflict| &conflict.files));
    if let Some(conflict) = conflict {
        // A binary file, or one that a side deleted, conflicts with no marker.
        let touched: Vec<String> = git.changes(&conflict.tree, tree)?.iter().map(Change::path).collect();
        found.extend(conflicted.iter().filter(|path| !touched.contains(path)).cloned());
    }
    for edit in edits {
        let added = edit.added();
        let has = |marker: &str| added.iter().any(|line| line.starts_with(marker));
        let is_marked = if conflicted.contains(&edit.path) {
            has("<<<<<<<") || has("|||||||") || has(">>>>>>>") || (added.contains(&"=======") && !is_prose(edit))
        } else {
            // Documents and tests may show a conflict on purpose.
            has("<<<<<<< ") && has(">>>>>>> ") && !is_prose(edit) && !is_test_path(&edit.path)
        };
        found.extend(is_marked.then(|| edit.path.clone()));
    }
    Ok(found.into_iter().collect())
}

fn is_prose(edit: &Edit) -> bool {
    FileType::of(&edit.path) == Some(FileType::Prose)
}
