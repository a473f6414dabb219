//! Finds the paths of a manifest that name nothing in the tree. Start at [`Origin::unmatched`].

use std::path::Path;

use super::Manifest;
use crate::{
    glob,
    graph::{Diagnostic, Severity},
    paths,
    scan::Origin,
    values::{RelativePath, entries},
};

impl Origin {
    /// What is unmatched in each manifest that somebody wrote. `listed` are the paths of the scan, mapped or skipped.
    pub fn unmatched<'a>(&self, root: &Path, listed: impl Iterator<Item = &'a str> + Clone) -> Vec<Diagnostic> {
        if !self.is_system() && !self.manifest_discovered {
            return self.manifest.unmatched(root, listed.collect());
        }
        let mut found = Vec::new();
        for member in self.repositories.iter().filter(|member| !member.manifest_discovered) {
            let own = listed.clone().filter_map(|path| paths::within(&member.name, path)).collect();
            let file = Some(paths::child(&member.name, super::FILE_NAME));
            let unmatched = member.manifest.unmatched(&root.join(&member.name), own);
            found.extend(unmatched.into_iter().map(|diagnostic| Diagnostic { file: file.clone(), ..diagnostic }));
        }
        found
    }
}

impl Manifest {
    /// An error for each component whose root is missing, and a warning for each `cwd` and glob that names none of
    /// `listed`. Those may be meant for what is still to come.
    fn unmatched(&self, root: &Path, mut listed: Vec<&str>) -> Vec<Diagnostic> {
        listed.sort();
        let listed = &listed;
        let mut found = Vec::new();
        for component in self.components.iter() {
            let (name, directory) = (format!("component {:?}", component.id.0), component.root.normalized());
            found.extend(missing_directory(root, &component.root, &format!("`root` of the {name}")));
            for pattern in entries(&component.files) {
                if !matches_any(listed, &directory, pattern) && !matches_any(listed, "", pattern) {
                    found.push(unmatched_glob(pattern, &name, &directory));
                }
            }
        }
        for check in entries(&self.checks) {
            let name = format!("check {:?}", check.id.0);
            if let Some(cwd) = &check.cwd {
                let missing = missing_directory(root, cwd, &format!("`cwd` of the {name}"));
                found.extend(missing.map(|error| Diagnostic { severity: Severity::Warning, ..error }));
            }
            for pattern in entries(&check.files) {
                let directory = self.component(&check.component).map(|it| it.root.normalized()).unwrap_or_default();
                if !matches_any(listed, &directory, pattern) {
                    found.push(unmatched_glob(pattern, &name, &directory));
                }
            }
        }
        found
    }
}

fn missing_directory(root: &Path, directory: &RelativePath, field: &str) -> Option<Diagnostic> {
    if root.join(&**directory).is_dir() {
        return None;
    }
    let message = format!("the {field} is {:?}, and there is no such directory; correct the manifest", directory.0);
    Some(Diagnostic::error("missing-directory", message))
}

fn unmatched_glob(pattern: &RelativePath, holder: &str, directory: &str) -> Diagnostic {
    let start = if directory.is_empty() { "the root" } else { directory };
    let message = format!("{:?} in the `files` of the {holder} matches no file from {start}", pattern.0);
    Diagnostic::warning("unmatched-glob", message)
}

fn matches_any(listed: &[&str], directory: &str, pattern: &RelativePath) -> bool {
    glob::with_contents(&paths::child(directory, pattern)).iter().any(|pattern| {
        let start = &pattern[..pattern.find(['*', '?', '{']).unwrap_or(pattern.len())];
        let from_start = &listed[listed.partition_point(|path| *path < start)..];
        from_start.iter().take_while(|path| path.starts_with(start)).any(|path| glob::overlap(pattern, path))
    })
}
