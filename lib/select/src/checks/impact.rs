//! All that a change may affect, as files and as components. Checks and tests are both chosen from this.

use std::collections::{BTreeMap, BTreeSet};

use forge_records::{
    Result,
    graph::{File, Graph, NodeKind},
};
use forge_stacks::selection::{Family, Reason, Role, Scene, role};

use super::{
    components::Components,
    dependents::{Dependents, Reached},
    spread::Spread,
    touched::{Touched, touched},
    walk,
};
use crate::change::Change;

pub struct Impact<'a> {
    pub scene: &'a Scene<'a>,
    pub touched: &'a [Touched<'a>],
    pub components: &'a Components<'a>,
    pub dependents: &'a Dependents,
    pub spread: Spread<'a>,
    /// Each component that a changed path lies in or bears on, with the first such path.
    changed: BTreeMap<usize, &'a str>,
    /// The components that depend on a changed one.
    reached: Reached,
    /// The components with a file that may use a changed path of another, with that path.
    suspected: BTreeMap<usize, &'a str>,
}

impl<'a> Impact<'a> {
    /// Hands `read` the impact of a change.
    pub fn with<T>(graph: &Graph, change: &Change, read: impl FnOnce(&Impact) -> T) -> Result<T> {
        let (components, dependents) = (Components::new(graph), Dependents::new(graph));
        let scene = Scene::new(graph, dependents.loaders.clone());
        let touched = touched(&components, &scene, change)?;
        Ok(read(&Impact::new(&components, &scene, &dependents, &touched)))
    }

    pub fn new(
        components: &'a Components<'a>,
        scene: &'a Scene<'a>,
        dependents: &'a Dependents,
        touched: &'a [Touched<'a>],
    ) -> Self {
        let (graph, spread) = (components.graph, walk::spread(scene, touched));
        let (mut changed, mut suspected) = (BTreeMap::new(), BTreeMap::new());
        let (mut code, mut settings, mut cosmetic) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut start = |component: usize, path: &Touched| match path.role {
            Role::Source => code.insert(component),
            Role::Build | Role::Data => settings.insert(component),
            Role::Asset | Role::Prose => cosmetic.insert(component),
        };
        let mut felt = BTreeSet::new();
        for path in touched.iter().filter(|path| path.role != Role::Prose) {
            // Comments and layout are for the linters of their own component.
            let is_felt = !spread.inert.contains(path.path) || path.exports_comments(scene);
            for component in path.components() {
                changed.entry(component).or_insert(path.path);
                if is_felt {
                    felt.insert(component);
                    start(component, path);
                }
            }
        }
        let arrivals = spread.arrivals.iter().filter(|it| it.reason != Reason::Changed).map(|it| (it.file, it.origin));
        for (file, origin) in arrivals.chain(spread.outsiders.iter().copied()) {
            let path = &touched[origin];
            if let Some(component) =
                file.node().component_index().filter(|&it| Some(it) != path.owner || path.role == Role::Prose)
            {
                suspected.entry(component).or_insert(path.path);
                // Another component that uses a test is reached through its own files.
                if !role::is_test_name(file.path()) {
                    start(component, path);
                }
            }
        }
        let mut reached = dependents.of(&code, &settings, &cosmetic);

        // A browser test needs the running application, and nothing in its code says which.
        let is_served = |kind| matches!(kind, NodeKind::Endpoint | NodeKind::Page | NodeKind::UiComponent);
        let drivers: BTreeSet<usize> =
            graph.files().filter(|&file| drives_browser(file)).filter_map(|it| it.node().component_index()).collect();
        if !drivers.is_empty() && touched.iter().any(|path| path.role != Role::Prose) {
            let served: BTreeSet<usize> =
                graph.nodes().filter(|node| is_served(node.kind())).filter_map(|node| node.component_index()).collect();
            let is_affected = |component: &&usize| felt.contains(*component) || reached.contains_key(component);
            if let Some(&application) = served.iter().find(is_affected) {
                // One that serves pages itself tests those, and depends on their servers through its requests.
                drivers.difference(&served).for_each(|&driver| _ = reached.entry(driver).or_insert(application));
            }
        }
        Self { scene, components, touched, spread, dependents, changed, reached, suspected }
    }

    pub fn is_dependent(&self, component: usize) -> bool {
        self.reached.contains_key(&component) || self.suspected.contains_key(&component)
    }

    pub fn affected(&self) -> BTreeSet<usize> {
        self.changed.keys().chain(self.reached.keys()).chain(self.suspected.keys()).copied().collect()
    }

    /// A changed path, then the components from its own to this one. Empty if the component is not affected.
    pub fn via(&self, component: usize) -> Vec<String> {
        let mut via = Vec::new();
        // Each component was reached from one that was affected before it, so the way back ends.
        for component in std::iter::successors(Some(component), |component| self.reached.get(component).copied()) {
            via.push(format!("component:{}", self.components.id(component)));
            let direct = self.changed.get(&component).or(self.suspected.get(&component));
            if let Some(&path) = direct {
                via.push(path.to_owned());
                via.reverse();
                return via;
            }
        }
        Vec::new()
    }
}

fn drives_browser(file: File) -> bool {
    Family::rules_of_code(file.path()).is_some_and(|rules| rules.drives_browser(file))
}
