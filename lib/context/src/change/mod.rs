//! The files that a change touches. Start at [`Change::since`] or [`Change::from_list`].

mod base;
mod since;
mod work_tree;

use std::path::Path;

use forge_records::{Error, Result, graph::Diagnostic, paths};

pub use self::base::{Base, Before};

/// Paths that were added, edited or deleted. A rename is its two paths.
#[derive(Default)]
pub struct Change {
    /// From the root, sorted. A directory stands for all that it holds.
    pub paths: Vec<String>,
    /// The changed files of the directories above the root, from the top of the work tree.
    pub above_root: Vec<String>,
    pub base: Base,
    pub diagnostics: Vec<Diagnostic>,
}

impl Change {
    pub fn new(paths: impl IntoIterator<Item = String>) -> Self {
        let mut paths: Vec<String> = paths.into_iter().collect();
        paths.sort_unstable();
        paths.dedup();
        Self { paths, ..Self::default() }
    }

    /// Reads paths as Git prints them: one a line and perhaps quoted, or ended by NUL. Each starts at `root`, unless
    /// it is absolute. `source` names the list in messages.
    pub fn from_list(root: &Path, source: &str, text: &str) -> Result<Self> {
        let lines: Vec<&str> = if text.contains('\0') { text.split('\0').collect() } else { text.lines().collect() };
        let path = |(index, line): (usize, &str)| {
            let unquoted = gix::quote::ansi_c::undo(line.into()).ok().filter(|(_, length)| *length == line.len());
            let path = unquoted.map_or_else(|| line.to_owned(), |(path, _)| path.to_string());
            let relative =
                if path.starts_with('/') { paths::within(&root.to_string_lossy(), &path) } else { Some(&*path) };
            relative.and_then(|relative| paths::join("", relative)).ok_or_else(|| {
                let line = index + 1;
                Error::input(format!("{source}:{line}: {path:?} is outside the repository; give paths from its root"))
            })
        };
        let lines = lines.into_iter().enumerate().filter(|(_, line)| !line.trim().is_empty());
        Ok(Self::new(lines.map(path).collect::<Result<Vec<_>>>()?))
    }
}
