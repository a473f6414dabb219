//! The files that reach into another component by a path which gives no edge: a folder that a test lists, a script
//! that it starts, a style sheet's partial, a folder in a tool's settings, or a symbolic link. Start at [`borrowers`].

use std::{collections::BTreeSet, fs, path::Path};

use forge_records::{
    glob,
    graph::{File, FileId},
    paths,
    scan::SkipReason,
    text,
};
use rayon::prelude::*;

use super::{
    components::Components,
    role::{self, Role},
    words::Names,
};

/// A path that a change affects.
pub struct Affected<'a> {
    pub path: &'a str,
    pub component: Option<usize>,
    /// The index of the changed path that it started from.
    pub origin: usize,
}

/// The files, in components that the change has not reached, with a path that leads to something affected. Each comes
/// with the origin of that.
pub fn borrowers(components: &Components, mut affected: Vec<Affected>) -> Vec<(FileId, usize)> {
    let graph = components.graph;
    let reached: BTreeSet<usize> = affected.iter().filter_map(|it| it.component).collect();
    if affected.is_empty() || reached.len() == components.roots.len() {
        return Vec::new();
    }
    affected.sort_by_key(|it| it.path);
    let root = Path::new(&graph.header().origin.root);
    let own_root = |file: File| {
        let component = file.node().component_index().filter(|component| !reached.contains(component))?;
        Some(&*components.roots[component])
    };

    // The map keeps no values of settings, so those are all read. Any other file must name where its path leads.
    let names = affected.iter().map(|it| match it.component.map(|component| &components.roots[component]) {
        Some(root) if !root.is_empty() => paths::file_name(root),
        _ => it.path.split(['/', '.']).next().unwrap_or_default(),
    });
    let names = Names::new(names.filter(|name| !name.is_empty()).collect::<BTreeSet<_>>());
    let may_borrow = |file: File| {
        let (path, is_named) = (file.path(), names.occur_in(file));
        if !is_named && matches!(paths::extension(path), "java" | "vue" | "ts" | "tsx") && !path.contains(".config.") {
            return false;
        }
        match Role::of(path) {
            Role::Build => true,
            Role::Asset => is_named,
            Role::Source => is_named && role::is_test_path(path),
            Role::Prose | Role::Data => false,
        }
    };
    let mut candidates = Vec::new();
    for file in graph.files() {
        if let Some(own_root) = own_root(file).filter(|_| may_borrow(file)) {
            candidates.push((file.id, file.path(), own_root));
        }
    }
    let borrows = |(id, path, own_root): (FileId, &str, &str)| {
        let bytes = fs::read(root.join(path)).ok()?;
        for way in ways_up(&text::decode(&bytes)) {
            // Code is run from the root of its component.
            let targets = [paths::parent(path), own_root].map(|start| paths::join(start, &way));
            let mut targets = targets.into_iter().flatten().filter(|target| paths::within(target, own_root).is_none());
            if let Some(origin) = targets.find_map(|target| origin_at(&affected, &target)) {
                return Some((id, origin));
            }
        }
        None
    };
    let mut found: Vec<(FileId, usize)> = candidates.into_par_iter().with_min_len(32).filter_map(borrows).collect();

    for (link, _) in graph.skipped().filter(|(_, reason)| *reason == SkipReason::Symlink) {
        let target =
            fs::read_link(root.join(link)).ok().and_then(|way| paths::join(paths::parent(link), way.to_str()?));
        let Some(origin) = target.and_then(|target| origin_at(&affected, &target)) else { continue };
        let Some(holder) = paths::ancestors(link).find(|above| components.roots.iter().any(|it| it == above)) else {
            continue;
        };
        let name = Names::new([role::module_name(link)]);
        let is_user = |file: &File| name.occur_in(*file) || Role::of(file.path()) == Role::Build;
        let users = graph.files_below(holder).filter(|file| own_root(*file) == Some(holder)).filter(is_user);
        found.extend(users.map(|file| (file.id, origin)));
    }
    found
}

/// Each path in the text that starts with `../`, with `*` for a segment that is computed.
fn ways_up(text: &str) -> Vec<String> {
    let mut ways = Vec::new();
    // An aggregator does not use its modules.
    for line in text.lines().filter(|line| line.contains("../") && !line.contains("<module>")) {
        for word in line.split(|c: char| c.is_whitespace() || "'\"`<>(),;:=".contains(c)) {
            if let Some(start) = word.find("../") {
                let segments =
                    word[start..].split('/').map(|segment| if segment.contains('$') { "*" } else { segment });
                ways.push(segments.collect::<Vec<_>>().join("/"));
            }
        }
    }
    ways
}

/// The origin of an affected path that lies at or below `target`, which may lack its extension. They are sorted.
fn origin_at(affected: &[Affected], target: &str) -> Option<usize> {
    let starting_with = |start: &str| {
        let rest = &affected[affected.partition_point(|it| it.path < start)..];
        &rest[..rest.partition_point(|it| it.path.starts_with(start))]
    };
    let found = if let Some(wildcard) = target.find('*') {
        let patterns = glob::with_contents(target);
        starting_with(&target[..wildcard])
            .iter()
            .find(|it| patterns.iter().any(|pattern| glob::overlap(pattern, it.path)))
    } else {
        // Sass finds `_space.scss` by the name `space`.
        let partial = paths::child(paths::parent(target), &format!("_{}.", paths::stem(target)));
        let is_meant = |it: &&Affected| matches!(it.path.as_bytes().get(target.len()), None | Some(b'/' | b'.'));
        starting_with(target).iter().find(is_meant).or(starting_with(&partial).first())
    };
    found.map(|it| it.origin)
}
