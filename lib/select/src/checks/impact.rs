//! All that a change may affect, as files and as components. Checks and tests are both chosen from this.

use std::collections::{BTreeMap, BTreeSet};

use forge_records::graph::NodeKind;

use super::{
    components::Components,
    dependents::{Dependents, Reached},
    role::{self, Role},
    runners::Runners,
    spread::{Arrival, Link, Spread},
    touched::Touched,
};
use crate::change::Base;

pub struct Impact<'a> {
    pub components: &'a Components<'a>,
    pub touched: &'a [Touched<'a>],
    pub spread: Spread<'a>,
    pub dependents: Dependents,
    /// Each component that a changed path lies in or bears on, with the first such path.
    pub changed: BTreeMap<usize, &'a str>,
    /// The components that depend on a changed one.
    pub reached: Reached,
    /// The components with a file that may use a changed path of another, with that path.
    pub suspected: BTreeMap<usize, &'a str>,
}

impl<'a> Impact<'a> {
    pub fn new(components: &'a Components<'a>, touched: &'a [Touched<'a>], base: &Base, runners: &Runners) -> Self {
        let graph = components.graph;
        let (spread, dependents) = (Spread::new(components, touched, base), Dependents::new(graph));
        let (mut changed, mut suspected) = (BTreeMap::new(), BTreeMap::new());
        let (mut functional, mut cosmetic) = (BTreeSet::new(), BTreeSet::new());
        let mut start = |component: usize, path: &Touched| {
            if path.is_cosmetic() { &mut cosmetic } else { &mut functional }.insert(component);
        };
        for (component, path) in touched.iter().flat_map(|path| path.components().map(move |it| (it, path))) {
            changed.entry(component).or_insert(path.path);
            start(component, path);
        }
        for &Arrival { file, origin, link, .. } in &spread.arrivals {
            if let Some(component) = file.node().component_index().filter(|it| Some(*it) != touched[origin].owner)
                && link != Link::Changed
            {
                suspected.entry(component).or_insert(touched[origin].path);
                // Another component that uses a test is reached through its own files.
                if !role::is_test_name(file.path()) {
                    start(component, &touched[origin]);
                }
            }
        }
        let mut reached = dependents.of(&functional, &cosmetic);

        // A browser test needs the running application, and nothing in its code says which.
        let is_served = |kind| matches!(kind, NodeKind::Endpoint | NodeKind::Page | NodeKind::UiComponent);
        let drivers: BTreeSet<usize> = graph
            .files()
            .filter(|&file| runners.drives_browser(file))
            .filter_map(|it| it.node().component_index())
            .collect();
        if !drivers.is_empty() && touched.iter().any(|path| path.role != Role::Prose) {
            let served: BTreeSet<usize> =
                graph.nodes().filter(|node| is_served(node.kind())).filter_map(|node| node.component_index()).collect();
            let is_affected = |component: &&usize| changed.contains_key(component) || reached.contains_key(component);
            if let Some(&application) = served.iter().find(is_affected) {
                // One that serves pages itself tests those, and depends on their servers through its requests.
                drivers.difference(&served).for_each(|&driver| _ = reached.entry(driver).or_insert(application));
            }
        }
        Self { components, touched, spread, dependents, changed, reached, suspected }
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
