//! The changed paths, each with what the map knows of it.

use std::cell::OnceCell;

use forge_records::{
    Result,
    graph::{File, Graph},
    manifest::{self, Ownership},
    paths,
};
use forge_stacks::format_of;
use rustc_hash::FxHashSet;

use super::{
    components::Components,
    role::{self, Ecosystem, Role},
    words::Names,
};
use crate::change::Change;

#[derive(Clone)]
pub struct Touched<'a> {
    pub path: &'a str,
    /// `None` if the file is deleted, or left out of the map.
    pub file: Option<File<'a>>,
    pub role: Role,
    pub ecosystem: Option<Ecosystem>,
    pub owner: Option<usize>,
    /// The other components that it may bear on without any edge.
    pub others: Vec<usize>,
    /// Whether it may change what any command of those components does, whichever files that reads.
    pub is_sweeping: bool,
}

pub fn touched<'a>(components: &Components<'a>, change: &'a Change) -> Result<Vec<Touched<'a>>> {
    let graph = components.graph;
    let ownership = Ownership::new(graph.manifest())?;
    let manifest_path = graph.header().origin.manifest_path.as_deref().unwrap_or(manifest::FILE_NAME);
    let ecosystems = ecosystems(graph);
    let within = |directory: &str, ecosystem: Option<Ecosystem>| -> Vec<usize> {
        let may_read = |has: &[Ecosystem]| has.is_empty() || ecosystem.is_none_or(|it| has.contains(&it));
        let fits = |&index: &usize| {
            paths::within(directory, &components.roots[index]).is_some() && may_read(&ecosystems[index])
        };
        (0..components.roots.len()).filter(fits).collect()
    };
    let sweeping = |path, directory, ecosystem, owner| Touched {
        path,
        file: None,
        role: Role::Build,
        ecosystem,
        owner,
        others: within(directory, ecosystem),
        is_sweeping: true,
    };
    let holders: FxHashSet<&str> =
        components.roots.iter().flat_map(|root| paths::ancestors(root).chain([&**root])).collect();
    let hosts: Vec<OnceCell<Vec<usize>>> = vec![OnceCell::new(); components.roots.len()];
    let one = |path: &'a str| {
        let (file, role, owner) = (graph.file_at(path), Role::of(path), ownership.owner(path));
        let ecosystem = Ecosystem::of(path);
        let holds_components = |directory: &&str| holders.contains(directory);
        let mut others = match (role, owner) {
            (Role::Prose, _) | (Role::Source | Role::Asset, Some(_)) => Vec::new(),
            // What extended a deleted configuration has no edge to it.
            (Role::Build, _) if file.is_none() && format_of(path).name == "tsconfig" => within("", ecosystem),
            (Role::Build, _) | (Role::Data, Some(_)) => {
                within(paths::ancestors(path).find(holds_components).unwrap_or_default(), ecosystem)
            }
            (_, None) => within("", None),
        };
        others
            .extend(owner.into_iter().flat_map(|owner| hosts[owner].get_or_init(|| components.hosts(owner).collect())));
        // Nothing is known of unmapped data, not even that it is a file: it may be a submodule that is not checked out.
        let is_unmapped = file.is_none() && role == Role::Data;
        Touched { path, file, role, ecosystem, owner, others, is_sweeping: role == Role::Build || is_unmapped }
    };

    let mut all = Vec::new();
    for path in &change.paths {
        let below = graph.files_below(path);
        if path == manifest_path {
            all.push(sweeping(path, "", None, None));
        } else if components.unchecked.matches(path) {
            continue;
        } else if below.len() > 0 || holders.contains(&**path) {
            all.push(sweeping(
                if path.is_empty() { "." } else { path },
                path,
                None,
                ownership.owner(&paths::child(path, "_")),
            ));
            all.extend(below.map(File::path).filter(|path| !components.unchecked.matches(path)).map(one));
        } else {
            all.push(one(path));
        }
    }
    // The map has no edge to what lies outside the root. A lone file above it is used by name, if at all.
    let is_named = |path: &str| {
        let name = Names::new([role::module_name(path)]);
        graph.files().any(|file| name.occur_in(file))
    };
    let above = change.above_root.iter().filter(|path| Role::of(path) == Role::Build || is_named(path));
    let outside = above.chain(&change.beside_root).filter(|path| Role::of(path) != Role::Prose);
    all.extend(outside.map(|path| sweeping(path, "", Ecosystem::of(path), None)));
    Ok(all)
}

impl Touched<'_> {
    pub fn is_cosmetic(&self) -> bool {
        matches!(self.role, Role::Prose | Role::Asset)
    }

    /// Its owner, then the others.
    pub fn components(&self) -> impl Iterator<Item = usize> {
        self.owner.into_iter().chain(self.others.iter().copied())
    }
}

/// For each component, the ecosystems of its files.
fn ecosystems(graph: &Graph) -> Vec<Vec<Ecosystem>> {
    let mut all = vec![Vec::new(); graph.manifest().components.len()];
    for file in graph.files() {
        if let (Some(component), Some(ecosystem)) = (file.node().component_index(), Ecosystem::of(file.path()))
            && !all[component].contains(&ecosystem)
        {
            all[component].push(ecosystem);
        }
    }
    all
}
