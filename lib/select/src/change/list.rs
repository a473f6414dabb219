//! The change that a list of paths names.

use std::{cell::LazyCell, env, path::Path};

use forge_git::Git;
use forge_records::{Error, Result, graph::Diagnostic, paths};
use forge_store::Map;

use super::{
    Change,
    spelling::{exists, in_other_case},
};

impl Change {
    /// Reads paths as Git prints them: one a line and perhaps quoted, or ended by NUL. Each starts at the root, unless
    /// it is absolute. `source` names the list in messages.
    ///
    /// A path that does not exist counts as deleted, and so would select little. It is therefore first read in the
    /// other ways that could have been meant.
    pub fn from_list(map: &Map, source: &str, text: &str) -> Result<Self> {
        let (root, members) = (&*map.root, &map.graph.header().origin.repositories);
        let lines: Vec<&str> = match text.contains('\0') {
            true => text.split('\0').collect(),
            false => text.lines().flat_map(|line| line.split('\r')).collect(),
        };
        let mut numbered = Vec::new();
        for (line, number) in lines.into_iter().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let unquoted = gix::quote::ansi_c::undo(line.into()).ok().filter(|(_, length)| *length == line.len());
            for path in readings(root, &unquoted.map_or_else(|| line.to_owned(), |(path, _)| path.to_string())) {
                let relative = from_root(root, &path).ok_or_else(|| {
                    Error::input(format!(
                        "{source}:{number}: {path:?} is outside the repository; give paths from its root"
                    ))
                })?;
                numbered.push((number, relative));
            }
        }
        let mut change = Self::new(numbered.iter().map(|(_, path)| path.clone()));

        // Git prints paths from the top of the work tree, or with `--relative` from the working directory.
        let prefix = LazyCell::new(|| Git::open(root).map(|git| git.prefix.to_string_lossy().into_owned()));
        let working = env::current_dir().ok().and_then(|it| Some(it.strip_prefix(root).ok()?.to_str()?.to_owned()));
        let mut strangers = Vec::new();
        for (number, path) in numbered.iter().filter(|(_, path)| !exists(root, path)) {
            let meanings = [
                in_other_case(root, path),
                working.as_ref().map(|working| paths::child(working, path)),
                prefix.as_ref().and_then(|prefix| paths::within(prefix, path)).map(str::to_owned),
            ];
            // A list that has both tells of a rename.
            let is_meant = |other: &String| exists(root, other) && change.paths.binary_search(other).is_err();
            let in_members = members.iter().map(|member| paths::child(&member.name, path));
            if let Some(meant) = meanings.into_iter().flatten().chain(in_members).find(is_meant) {
                return Err(Error::input(format!(
                    "{source}:{number}: there is no {path:?}, but there is {meant:?}; give paths from the root, \
                    in their own letter case, or list both if the first was deleted"
                )));
            }
            strangers.extend(path.split_once('/').filter(|(first, _)| !exists(root, first)).map(|_| path));
        }
        if let Some(path) = strangers.first() {
            let message = "no directory on the way to it exists, so it counts as deleted";
            change
                .diagnostics
                .push(Diagnostic { file: Some((*path).clone()), ..Diagnostic::warning("unknown-path", message) });
        }
        Ok(change)
    }
}

/// The paths that a line stands for: itself, or the same with Windows' separators, or the several that it holds.
fn readings(root: &Path, line: &str) -> Vec<String> {
    let is_there = |path: &str| from_root(root, path).is_some_and(|path| exists(root, &path));
    if is_there(line) {
        return vec![line.to_owned()];
    }
    let line = line.trim().replace('\\', "/");
    let bare = line.strip_prefix("[\"").and_then(|rest| rest.strip_suffix("\"]")).unwrap_or(&line);
    let mut pieces: Vec<String> = Vec::new();
    for piece in bare.split([' ', '\t', ',', ';']).map(|piece| piece.trim_matches(['"', '\''])) {
        pieces.extend((!piece.is_empty()).then(|| piece.to_owned()));
    }
    let has_several = pieces.iter().any(|it| is_there(it)) || pieces.iter().filter(|it| it.contains('/')).count() > 1;
    if is_there(&line) || !has_several {
        return vec![line];
    }
    // It may still be one deleted path with a space in it.
    if !pieces.iter().all(|piece| is_there(piece)) {
        pieces.push(line);
    }
    pieces
}

/// `None` for a path that leaves the root.
fn from_root(root: &Path, path: &str) -> Option<String> {
    if path.get(1..3) == Some(":/") {
        return None;
    }
    paths::join("", if path.starts_with('/') { paths::within(&root.to_string_lossy(), path)? } else { path })
}
