//! The changed paths, each with what the map knows of it.

use std::{
    cell::{LazyCell, OnceCell},
    fs,
    path::Path,
    sync::Arc,
};

use forge_records::{
    Result,
    glob::Globs,
    graph::{File, Graph, Node},
    manifest::{self, Ownership},
    paths, text,
};
use forge_stacks::selection::{Affected, Family, Reason, Role, Scene, Users, role, words::Names};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{components::Components, lost_routes::first_suspect};
use crate::change::{Before, Change, edits::Edit};

#[derive(Clone)]
pub struct Touched<'a> {
    pub path: &'a str,
    /// `None` if the file is deleted, or left out of the map.
    pub file: Option<File<'a>>,
    pub role: Role,
    /// What code held before the change. That of other files is not read.
    pub before: Before,
    /// Present for code that is parsed, if its former text is known.
    pub edit: Option<Arc<Edit<'a>>>,
    pub owner: Option<usize>,
    /// The other components that it may bear on without any edge.
    pub others: Vec<usize>,
    /// Whether it may change what any command of those components does, whichever files that reads.
    pub is_sweeping: bool,
}

/// Every changed path, whether or not it needs a check, and whether one of them may have declared a route before.
pub fn edits_of<'a>(graph: &'a Graph, change: &'a Change) -> Result<(Vec<Touched<'a>>, bool)> {
    let components = Components { unchecked: Globs::default(), ..Components::new(graph) };
    let scene = Scene::new(graph, vec![Users::default(); components.roots.len()]);
    let touched = touched(&components, &scene, change)?;
    let may_have_served = first_suspect(&scene, &touched, |_| true).is_some();
    Ok((touched, may_have_served))
}

pub(super) fn touched<'a>(
    components: &Components<'a>,
    scene: &Scene<'a>,
    change: &'a Change,
) -> Result<Vec<Touched<'a>>> {
    let graph = components.graph;
    let ownership = Ownership::new(graph.manifest())?;
    let origin = &graph.header().origin;
    let manifest_path = origin.manifest_path.as_deref().unwrap_or(manifest::FILE_NAME);
    let ecosystems = LazyCell::new(|| ecosystems(graph));
    let within = |directory: &str, ecosystem: Option<&Family>| -> Vec<usize> {
        let may_read = |has: &[&Family]| has.is_empty() || ecosystem.is_none_or(|it| has.contains(&it));
        let fits = |&index: &usize| {
            paths::within(directory, &components.roots[index]).is_some() && may_read(&ecosystems[index])
        };
        (0..components.roots.len()).filter(fits).collect()
    };
    let sweeping = |path, directory, ecosystem, owner| Touched {
        path,
        file: None,
        role: Role::Build,
        before: Before::Unknown,
        edit: None,
        owner,
        others: within(directory, ecosystem),
        is_sweeping: true,
    };
    let holders: FxHashSet<&str> =
        components.roots.iter().flat_map(|root| paths::ancestors(root).chain([&**root])).collect();
    let hosts: Vec<OnceCell<Option<usize>>> = vec![OnceCell::new(); components.roots.len()];
    let one = |path: &'a str| {
        let (file, owner) = (graph.file_at(path), ownership.owner(path));
        let is_idle =
            |file| path.contains(".github/") && scene.text(file).is_some_and(|it| role::is_idle_workflow(path, it));
        let role = if file.is_some_and(is_idle) { Role::Prose } else { Role::of(path) };
        let ecosystem = Family::linked_of(path);
        let rules = ecosystem.and_then(|family| family.rules);
        if let Some(others) = relocked(scene, change, path, role) {
            return Touched { others, ..sweeping(path, path, ecosystem, None) };
        }
        let holds_components = |directory: &&str| holders.contains(directory);
        let mut others = match (role, owner) {
            (Role::Prose, _) | (Role::Source | Role::Asset, Some(_)) => Vec::new(),
            // What extended a deleted configuration has no edge to it.
            (Role::Build, _) if file.is_none() && rules.is_some_and(|it| it.is_extended_by_path(path)) => {
                within(origin.repository_at(path), ecosystem)
            }
            (Role::Build, _) | (Role::Data, Some(_)) => {
                within(paths::ancestors(path).find(holds_components).unwrap_or_default(), ecosystem)
            }
            (_, None) => within(origin.repository_at(path), None),
        };
        others.extend(owner.and_then(|owner| *hosts[owner].get_or_init(|| components.host(owner))));
        // Nothing is known of unmapped data, not even that it is a file: it may be a submodule that is not checked out.
        let is_unmapped = file.is_none() && role == Role::Data;
        let before = if Family::of_code(path).is_some() { change.base.before(path) } else { Before::Unknown };
        Touched { path, file, role, before, edit: None, owner, others, is_sweeping: role == Role::Build || is_unmapped }
    };

    let mut all = Vec::new();
    for path in &change.paths {
        let below = graph.files_below(path);
        if path == manifest_path {
            all.push(sweeping(path, "", None, None));
        } else if origin.member_at(path).is_some_and(|member| *path == paths::child(&member.name, manifest::FILE_NAME))
        {
            all.push(sweeping(path, paths::parent(path), None, None));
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
    all.extend(outside.map(|path| sweeping(path, "", Family::linked_of(path), None)));
    all.par_iter_mut().for_each(|path| path.edit = path.find_edit(scene).map(Arc::new));
    Ok(all)
}

/// For a lockfile that says so, the components that get other versions from it.
fn relocked(scene: &Scene, change: &Change, path: &str, role: Role) -> Option<Vec<usize>> {
    if role != Role::Build || !paths::file_name(path).contains("lock") && !path.contains("shrinkwrap") {
        return None;
    }
    let rules = Family::of(path)?.rules?;
    let (before, after) = (change.base.before(path), fs::read(Path::new(&scene.graph.header().origin.root).join(path)));
    let directories = rules.relocked(scene, path, &text::decode(before.text()?), &text::decode(&after.ok()?))?;
    // What the top of a workspace installs, each of its packages can load.
    let inner =
        |directory: &String| scene.roots.iter().position(|root| root == directory && root != paths::parent(path));
    directories.iter().map(inner).collect()
}

impl<'a> Touched<'a> {
    pub fn affected(&self) -> Affected<'a> {
        Affected { path: self.path, file: self.file, role: self.role, component: self.owner, reason: Reason::Changed }
    }

    /// The declarations that changed, or all that the file has if that is not known.
    pub fn nodes(&self) -> Vec<Node<'a>> {
        match (&self.edit, self.file) {
            (Some(edit), Some(file)) => {
                edit.nodes().chain(Some(file.node()).filter(|_| edit.has_changed_top)).collect()
            }
            (_, file) => file.into_iter().flat_map(File::nodes).collect(),
        }
    }

    fn find_edit(&self, scene: &Scene<'a>) -> Option<Edit<'a>> {
        Family::rules_of_code(self.path)?;
        let after = match self.file {
            Some(file) => Some((file, scene.text(file)?)),
            None => None,
        };
        matches!(self.before, Before::Text(_) | Before::Absent).then(|| Edit::of(self.path, self.before.text(), after))
    }

    /// Whether the checks of its users may notice a change to its comments.
    pub fn exports_comments(&self, scene: &Scene) -> bool {
        let before = text::decode(self.before.text().unwrap_or_default());
        let after = self.file.and_then(|file| scene.text(file)).unwrap_or_default();
        // A compiler warns of each use of what is deprecated, and may leave out what is internal.
        ["@deprecated", "@internal"].iter().any(|tag| before.matches(tag).count() != after.matches(tag).count())
            || Family::rules_of_code(self.path).is_none_or(|rules| rules.has_types_in_comments(self.path))
    }

    pub fn is_cosmetic(&self) -> bool {
        matches!(self.role, Role::Prose | Role::Asset)
    }

    /// Its owner, then the others.
    pub fn components(&self) -> impl Iterator<Item = usize> {
        self.owner.into_iter().chain(self.others.iter().copied())
    }
}

/// For each component, the ecosystems of its files.
fn ecosystems(graph: &Graph) -> Vec<Vec<&'static Family>> {
    let mut all = vec![Vec::new(); graph.manifest().components.len()];
    for file in graph.files() {
        if let (Some(component), Some(ecosystem)) = (file.node().component_index(), Family::linked_of(file.path()))
            && !all[component].contains(&ecosystem)
        {
            all[component].push(ecosystem);
        }
    }
    all
}
