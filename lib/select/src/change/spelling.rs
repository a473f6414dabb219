//! Compares the paths that people type with those on disk.

use std::{fs, path::Path};

use forge_records::paths;

pub fn exists(root: &Path, path: &str) -> bool {
    root.join(path).symlink_metadata().is_ok()
}

/// The path as the disk spells it, if a missing segment exists in another letter case.
pub fn in_other_case(root: &Path, path: &str) -> Option<String> {
    let mut spelled = String::new();
    for segment in path.split('/') {
        let twin = || {
            let names = fs::read_dir(root.join(&spelled)).ok()?.flatten().map(|entry| entry.file_name());
            names.filter_map(|name| name.into_string().ok()).filter(|name| name.eq_ignore_ascii_case(segment)).min()
        };
        let twin = if exists(root, &paths::child(&spelled, segment)) { None } else { twin() };
        spelled = paths::child(&spelled, twin.as_deref().unwrap_or(segment));
    }
    (spelled != path).then_some(spelled)
}
