//! The files that reach into another component by a path which gives no edge: a folder that a test lists, a script
//! that it starts, a style sheet's partial, a folder in a tool's settings, or a symbolic link. Start at [`borrowers`].

use std::{collections::BTreeSet, fs, path::Path};

use forge_parse::words::Marks;
use forge_records::{glob, graph::File, paths, scan::SkipReason};
use rayon::prelude::*;

use forge_stacks::selection::{Affected, Family, Guess, Reason, Role, Scene, par_files, role, words::Names};

/// A path that a change affects.
#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a str,
    component: Option<usize>,
    /// Its index among those that were asked about.
    origin: usize,
}

/// The files that may have such a path, whatever the change. `None` if none could lead anywhere else.
pub fn candidates<'a>(scene: &Scene<'a>) -> Option<Vec<File<'a>>> {
    if scene.roots.len() < 2 && scene.graph.skipped().all(|(_, reason)| reason != SkipReason::Symlink) {
        return None;
    }
    let may_borrow = |&file: &File| match scene.role(file) {
        _ if !Marks::of(file.terms()).may_lead_up() => false,
        Role::Build | Role::Asset => true,
        Role::Source => Family::rules_of_code(file.path())
            .map_or_else(|| role::is_test_path(file.path()), |it| it.may_name_paths(file)),
        Role::Prose | Role::Data => false,
    };
    Some(par_files(scene.graph).filter(|it| it.node().component_index().is_some()).filter(may_borrow).collect())
}

/// Those of the [`candidates`] with a path that leads out of their component to something affected.
pub fn borrowers<'a>(scene: &Scene<'a>, candidates: &[File<'a>], affected: &[Affected<'a>]) -> Vec<Guess<'a>> {
    let graph = scene.graph;
    let places = affected.iter().zip(0..).map(|(it, origin)| Place { path: it.path, component: it.component, origin });
    let mut affected: Vec<Place> = places.collect();
    affected.sort_by_key(|it| it.path);
    let root = Path::new(&graph.header().origin.root);

    // The map keeps no values of settings, so those are all read. Any other file must name where its path leads.
    let names = affected.iter().map(|it| match it.component.map(|component| &scene.roots[component]) {
        Some(root) if !root.is_empty() => paths::file_name(root),
        _ => it.path.split(['/', '.']).next().unwrap_or_default(),
    });
    let names = Names::new(names.filter(|name| !name.is_empty()).collect::<BTreeSet<_>>());
    let may_borrow = |&file: &File| scene.role(file) == Role::Build || names.occur_in(file);
    let borrows = |file: File<'a>| {
        let (path, own_root) = (file.path(), scene.root_of(file));
        for way in ways_up(path, scene.text(file)?) {
            // Code is run from the root of its component.
            let targets = [paths::parent(path), own_root].map(|start| paths::join(start, &way));
            let mut targets = targets.into_iter().flatten().filter(|target| paths::within(target, own_root).is_none());
            if let Some(origin) =
                targets.find_map(|target| origin_at(&affected, &target, file.node().component_index()))
            {
                return Some(Guess::new(file, origin, Reason::MayUse));
            }
        }
        None
    };
    let mut found: Vec<Guess> =
        candidates.par_iter().with_min_len(32).copied().filter(may_borrow).filter_map(borrows).collect();

    for (link, _) in graph.skipped().filter(|(_, reason)| *reason == SkipReason::Symlink) {
        let target =
            fs::read_link(root.join(link)).ok().and_then(|way| paths::join(paths::parent(link), way.to_str()?));
        let Some(origin) = target.and_then(|target| origin_at(&affected, &target, None)) else { continue };
        let Some(holder) = paths::ancestors(link).find(|above| scene.roots.iter().any(|it| it == above)) else {
            continue;
        };
        let name = Names::new([role::module_name(link)]);
        let is_user = |file: &File| name.occur_in(*file) || scene.role(*file) == Role::Build;
        let users = graph.files_below(holder).filter(|file| scene.root_of(*file) == holder).filter(is_user);
        found.extend(users.map(|file| Guess::new(file, origin, Reason::MayUse)));
    }
    found
}

/// Each path in the text that starts with `../`, with `*` for a segment that is computed.
fn ways_up(path: &str, text: &str) -> Vec<String> {
    let mut ways = Vec::new();
    let only_locates = |line: &str| Family::of(path).and_then(|it| it.rules).is_some_and(|it| it.only_locates(line));
    for line in text.lines().filter(|line| line.contains("../") && !only_locates(line)) {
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
/// Those of one component are left out.
fn origin_at(affected: &[Place], target: &str, apart_from: Option<usize>) -> Option<usize> {
    let starting_with = |start: &str| {
        let rest = &affected[affected.partition_point(|it| it.path < start)..];
        let below = &rest[..rest.partition_point(|it| it.path.starts_with(start))];
        below.iter().filter(move |it| apart_from.is_none() || it.component != apart_from)
    };
    let found = if let Some(wildcard) = target.find('*') {
        let patterns = glob::with_contents(target);
        starting_with(&target[..wildcard]).find(|it| patterns.iter().any(|pattern| glob::overlap(pattern, it.path)))
    } else {
        // A style sheet finds `_space.scss` by the name `space`.
        let partial = paths::child(paths::parent(target), &format!("_{}.", paths::stem(target)));
        let is_meant = |it: &&Place| matches!(it.path.as_bytes().get(target.len()), None | Some(b'/' | b'.'));
        starting_with(target).find(is_meant).or(starting_with(&partial).next())
    };
    found.map(|it| it.origin)
}
