//! What keeps a selection from being trusted: build files that could not be read, files that are missing from the
//! checkout, and names that mean nothing in it.

use forge_git::Git;
use forge_lookup::scope::Scope;
use forge_records::{
    glob,
    graph::{Diagnostic, File, FileStatus, Graph},
    paths,
    scan::SkipReason,
};
use forge_store::Map;
use forge_wording::count;

use forge_stacks::selection::{Family, Role, role};

use super::components::Components;
use crate::change::{Base, Change, spelling};

/// The parts of the tree that may hold checks, tests or users of a change, and could not be read.
pub fn of_map(components: &Components) -> Vec<Diagnostic> {
    let graph = components.graph;
    let origin = &graph.header().origin;
    let mut found = origin.discovery_faults.clone();
    if origin.filtered {
        let message =
            "the map was made from only some of the files, so users of the change may be missing; map them all";
        found.push(Diagnostic::error("filtered-map", message));
    }
    let mut add = |path: &str, code, message: &str| {
        if !components.unchecked.matches(path) && found.iter().all(|known| known.file.as_deref() != Some(path)) {
            found.push(Diagnostic { file: Some(path.to_owned()), ..Diagnostic::error(code, message) });
        }
    };
    for root in components.roots.iter().filter(|root| !origin.is_discovered_at(root)) {
        let descriptors = Family::linked().filter_map(|(_, it)| graph.file_at(&paths::child(root, it.descriptor())));
        for file in descriptors.filter(|file| file.status() == FileStatus::Error) {
            if !paths::is_test_data(root) && !role::is_in_test_directory(file.path()) {
                add(
                    file.path(),
                    "unreadable-build-file",
                    "it is malformed, so its dependencies are not known; correct it",
                );
            }
        }
    }
    for (path, _) in graph.skipped().filter(|(_, reason)| *reason == SkipReason::Unreadable) {
        if paths::extension(path).is_empty() || Role::of(path) == Role::Source {
            add(
                path,
                "unreadable",
                "it cannot be read, and may hold tests; make it readable, or list it under `unchecked`",
            );
        }
    }
    found
}

/// An error if the checkout is sparse, and lacks files that could be changed code or its users.
pub fn of_checkout(map: &Map, change: Option<&Change>) -> Option<Diagnostic> {
    let mut missing = match change.map(|change| &change.base) {
        Some(Base::Commit(git, _)) => git.left_out(),
        _ => left_out(map),
    };
    if missing.is_empty() {
        return None;
    }
    let unchecked = Components::new(&map.graph).unchecked;
    missing.retain(|path| !matches!(Role::of(path), Role::Prose | Role::Asset) && !unchecked.matches(path));
    let message = format!(
        "the checkout is sparse, and lacks {} such as {}, which may hold the change or depend on it; \
        run `git sparse-checkout disable`, or list them under `unchecked` in the manifest",
        count(missing.len(), "path"),
        missing.first()?
    );
    Some(Diagnostic::error("sparse-checkout", message))
}

fn left_out(map: &Map) -> Vec<String> {
    let mut missing = Vec::new();
    for repository in map.graph.header().origin.repository_directories() {
        let own = Git::open(&map.root.join(repository)).map(|git| git.left_out()).unwrap_or_default();
        missing.extend(own.iter().map(|path| paths::child(repository, path)));
    }
    missing
}

/// The paths of a written manifest that name nothing.
pub fn of_manifest(map: &Map) -> Vec<Diagnostic> {
    let graph: &Graph = &map.graph;
    let listed = graph.files().map(File::path).chain(graph.skipped().map(|(path, _)| path));
    graph.header().origin.unmatched(&map.root, listed)
}

/// A scope need not exist yet, so an entry is a mistake only if it misspells a path or leads to nothing.
pub fn of_scope(map: &Map, scope: &Scope, has_selected: bool) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for entry in scope.entries() {
        let plain: Vec<&str> = entry.split('/').take_while(|segment| !glob::has_wildcard(segment)).collect();
        let is_new_directory = |first: &&&str| {
            (entry.contains('/') || paths::extension(first).is_empty()) && !spelling::exists(&map.root, first)
        };
        if let Some(twin) = spelling::in_other_case(&map.root, &plain.join("/")) {
            let message =
                format!("the scope {entry:?} does not exist, but {twin:?} does in part or whole; letter case counts");
            found.push(Diagnostic::error("unknown-scope", message));
        } else if let Some(first) = plain.first().filter(is_new_directory) {
            let message = format!("the root holds no {first:?} for the scope {entry:?}; give paths from the root");
            found.push(if has_selected {
                Diagnostic::warning("unknown-scope", message)
            } else {
                Diagnostic::error("unknown-scope", message)
            });
        }
    }
    found
}
