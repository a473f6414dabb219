//! The manifest of several repositories, and the one manifest that readers see of them. Start at [`System::merge`].

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Component, HttpClient, Ids, Kind, Manifest, ProjectCheck, Protocol, ROOT_COMPONENT, Trigger};
use crate::{
    paths,
    scan::Member,
    values::{Id, List, RelativePath, entries},
};

crate::object! {
    /// Tells forge which repositories to map as one system. Each may have a manifest of its own.
    System {
        forge_protocol: Protocol,
        kind: SystemKind,
        /// The directories of the repositories.
        roots: List<RelativePath, 1>;
        #[serde(rename = "$schema")]
        schema: String,
        /// Globs, from the system's root, that need no check.
        unchecked: List<RelativePath>,
        /// Tests that a change to some paths calls for, which may lie in another repository.
        triggers: List<Trigger>,
        /// Hints for joining requests to routes. They name components by the ids that those have in the system.
        http_clients: List<HttpClient>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SystemKind {
    System,
}

impl System {
    /// The system that says nothing but its roots.
    pub fn of<'a>(roots: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(Protocol::Current, SystemKind::System, roots.into_iter().map(RelativePath::from).collect())
    }

    /// One manifest for the system's root, with the components of each member in turn. It leaves out what only the linking
    /// of a member needs, and the observations, which run in one repository.
    pub fn merge(&self, members: &[Member]) -> Manifest {
        let mut merged = Manifest {
            unchecked: self.unchecked.clone(),
            triggers: self.triggers.clone(),
            http_clients: self.http_clients.clone(),
            ..Manifest::new(Protocol::Current, Kind::Repository, List(Vec::new()))
        };
        let (mut component_ids, mut check_ids) = (Ids::default(), Ids::default());
        for Member { name, manifest, .. } in members {
            let mut components = FxHashMap::default();
            for component in manifest.components.iter() {
                components.insert(&component.id, (component_ids.take([qualified(name, &component.id)]), component));
            }
            let mover = Mover { name, components };
            merged.components.0.extend(manifest.components.iter().map(|component| mover.component(component)));
            append(&mut merged.checks, &manifest.checks, |check| mover.check(check, &mut check_ids));
            append(&mut merged.exclude, &manifest.exclude, |glob| mover.path(glob));
            append(&mut merged.unchecked, &manifest.unchecked, |glob| mover.path(glob));
            append(&mut merged.triggers, &manifest.triggers, |trigger| mover.trigger(trigger));
            append(&mut merged.http_clients, &manifest.http_clients, |client| mover.client(client));
        }
        merged
    }
}

/// `web` of `shop` is `shop.web`. The component at the root, and its checks, take the repository's name in place of their own.
fn qualified(name: &str, id: &str) -> String {
    match id.strip_prefix(ROOT_COMPONENT) {
        Some(rest) if rest.is_empty() || rest.starts_with('-') => format!("{name}{rest}"),
        _ => format!("{name}.{id}"),
    }
}

fn append<T, const MAX: usize>(
    all: &mut Option<List<T, 0, MAX>>,
    more: &Option<List<T, 0, MAX>>,
    moved: impl FnMut(&T) -> T,
) {
    if let Some(more) = more {
        all.get_or_insert(List(Vec::new())).0.extend(more.iter().map(moved));
    }
}

/// Spells the parts of a member's manifest from the system's root.
struct Mover<'a> {
    name: &'a str,
    /// By their own ids, with those that they have in the system.
    components: FxHashMap<&'a Id, (Id, &'a Component)>,
}

impl Mover<'_> {
    fn component(&self, component: &Component) -> Component {
        Component {
            id: self.id(&component.id),
            root: self.path(&component.root),
            files: component.files.as_ref().map(|globs| self.globs_from_either_root(globs, component)),
            depends_on: component.depends_on.as_ref().map(|ids| ids.iter().map(|id| self.id(id)).collect()),
            ..component.clone()
        }
    }

    fn check(&self, check: &ProjectCheck, ids: &mut Ids) -> ProjectCheck {
        let component = self.components[&check.component].1;
        ProjectCheck {
            id: ids.take([qualified(self.name, &check.id)]),
            component: self.id(&check.component),
            cwd: Some(self.path(check.cwd.as_deref().unwrap_or_default())),
            tests: check.tests.as_ref().map(|globs| self.globs_from_either_root(globs, component)),
            ..check.clone()
        }
    }

    fn trigger(&self, trigger: &Trigger) -> Trigger {
        let moved = |globs: &[RelativePath]| globs.iter().map(|glob| self.path(glob)).collect();
        Trigger::new(moved(&trigger.paths), moved(&trigger.tests))
    }

    fn client(&self, client: &HttpClient) -> HttpClient {
        let api_component = client.api_component.as_ref().map(|id| self.id(id));
        HttpClient { component: self.id(&client.component), api_component, ..client.clone() }
    }

    /// Left as they are, such globs would also match in other repositories.
    fn globs_from_either_root(&self, globs: &[RelativePath], component: &Component) -> List<RelativePath> {
        let mut moved = Vec::new();
        for glob in globs {
            moved.extend([self.path(glob), self.path(&paths::child(&component.root, glob))]);
        }
        moved.dedup();
        List(moved)
    }

    fn id(&self, own: &Id) -> Id {
        self.components[own].0.clone()
    }

    fn path(&self, own: &str) -> RelativePath {
        RelativePath(paths::below(self.name, own))
    }
}

impl Member {
    /// Its own manifest, with the system's hints for its clients. `components` are its part of those of `merged`.
    pub(crate) fn manifest_with_hints(&self, merged: &Manifest, components: &[Component]) -> Manifest {
        let own = |client: &HttpClient| {
            let index = components.iter().position(|component| component.id == client.component)?;
            let component = self.manifest.components[index].id.clone();
            Some(HttpClient { component, api_component: None, ..client.clone() })
        };
        let clients = entries(&merged.http_clients).iter().filter_map(own).collect();
        Manifest { http_clients: Some(clients), ..self.manifest.clone() }
    }
}
