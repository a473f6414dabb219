//! Which components depend on which, and so which a change reaches.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
};

use forge_records::{
    graph::{Edge, EdgeKind, File, Graph, Node, NodeKind},
    paths,
    values::{Id, entries},
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use forge_stacks::selection::{Family, Users, is_glue, par_files, role, words::Names};

use super::lost_routes::unanswered_requests;

pub struct Dependents {
    /// For each component, those whose code, build or requests use it.
    users: Vec<BTreeSet<usize>>,
    /// Those of them that can load its code, as one that only requests it cannot.
    pub loaders: Vec<Users>,
    /// For each component, those whose images or services hold it.
    deployers: Vec<BTreeSet<usize>>,
    pub is_server: Vec<bool>,
    /// The components with a request that nothing answers.
    callers: BTreeSet<usize>,
    /// Those that have such a request in a test. That is nothing to their own users.
    testers: BTreeSet<usize>,
}

/// For each component that depends on a changed one, the component through which it does.
pub type Reached = BTreeMap<usize, usize>;

impl Dependents {
    pub fn new(graph: &Graph) -> Self {
        let count = graph.manifest().components.len();
        let mut all = Self {
            users: vec![BTreeSet::new(); count],
            loaders: vec![Users::default(); count],
            deployers: vec![BTreeSet::new(); count],
            is_server: vec![false; count],
            callers: BTreeSet::new(),
            testers: BTreeSet::new(),
        };
        let is_in_test = |node: &Node| node.file().is_some_and(|file| role::is_test_name(file.path()));
        for request in unanswered_requests(graph) {
            if is_in_test(&request) { &mut all.testers } else { &mut all.callers }.extend(request.component_index());
        }
        all.add_edges(graph);
        for unresolved in graph.unresolved().filter(|unresolved| unresolved.from().kind() == NodeKind::Package) {
            let further = Family::linked().flat_map(|(_, rules)| rules.further_candidates(graph, unresolved.reason()));
            for candidate in unresolved.candidates().chain(further.map(File::node)) {
                if let Some((user, used)) = unresolved.from().component_index().zip(candidate.component_index()) {
                    all.users[used].insert(user);
                    all.loaders[used].passing_on.insert(user);
                }
            }
        }
        let endpoints = graph.nodes().filter(|node| node.kind() == NodeKind::Endpoint && !is_in_test(node));
        endpoints.filter_map(Node::component_index).for_each(|component| all.is_server[component] = true);
        all.add_declared(graph);
        all.add_unlinked(graph);
        all.add_applications(graph);
        all
    }

    /// All that depend on the changed components, at any remove. A change to a server's `settings` may have moved all
    /// its routes, and so also reaches the callers of routes that the map cannot find.
    pub fn of(&self, code: &BTreeSet<usize>, settings: &BTreeSet<usize>, cosmetic: &BTreeSet<usize>) -> Reached {
        let mut reached = Reached::new();
        spread(&mut reached, settings, |component| {
            let callers = self.callers.iter().filter(move |_| self.is_server[component]);
            self.users[component].iter().chain(callers)
        });
        spread(&mut reached, code, |component| self.users[component].iter());
        let changed = code.iter().chain(settings).chain(reached.keys());
        let servers: Vec<usize> = changed.copied().filter(|&it| self.is_server[it]).collect();
        spread(&mut reached, cosmetic, |component| self.users[component].iter());
        for &tester in &self.testers {
            servers
                .iter()
                .filter(|&&server| server != tester)
                .take(1)
                .for_each(|&it| _ = reached.entry(tester).or_insert(it));
        }
        reached
    }

    /// Those that put one of these components into an image or service. Their code is not affected by that, so
    /// nothing follows for their own dependents.
    pub fn deployers_of(&self, affected: &BTreeSet<usize>) -> Reached {
        let mut reached = Reached::new();
        spread(&mut reached, affected, |component| self.deployers[component].iter());
        reached
    }

    fn add_declared(&mut self, graph: &Graph) {
        let components = &graph.manifest().components;
        let indices: BTreeMap<&Id, usize> = components.iter().map(|component| &component.id).zip(0..).collect();
        for (user, component) in components.iter().enumerate() {
            for &used in entries(&component.depends_on).iter().filter_map(|id| indices.get(id)) {
                self.users[used].insert(user);
                self.loaders[used].passing_on.insert(user);
            }
        }
    }

    /// In a language whose imports the map does not follow, code that uses another component holds the name of its
    /// directory, or of a package or module at its top. A component that lists its dependencies is believed.
    fn add_unlinked(&mut self, graph: &Graph) {
        const COMMON: [&str; 9] = ["", "src", "test", "tests", "conftest", "setup", "main", "__init__", "docs"];
        let components = &graph.manifest().components;
        let mut groups: BTreeMap<&str, BTreeMap<usize, Vec<File>>> = BTreeMap::new();
        for file in graph.files().filter(|_| components.len() > 1) {
            let family = Family::of_code(file.path()).filter(|family| family.rules.is_none() && !is_glue(family));
            if let (Some(family), Some(component)) = (family, file.node().component_index()) {
                groups.entry(family.key()).or_default().entry(component).or_default().push(file);
            }
        }
        for group in groups.values() {
            for (&used, files) in group {
                let root = components[used].root.normalized();
                let mut names = BTreeSet::from([paths::file_name(&root)]);
                for path in files.iter().filter_map(|file| paths::within(&root, file.path())) {
                    let below = ["src/", "lib/", "include/"].iter().find_map(|start| path.strip_prefix(start));
                    names.extend(below.unwrap_or(path).split(['/', '.']).next().filter(|_| !role::is_test_name(path)));
                }
                let names = Names::new(names.into_iter().filter(|name| !COMMON.contains(name)));
                for (&user, files) in group.iter().filter(|(user, _)| components[**user].depends_on.is_none()) {
                    // A line that starts like a comment may be a directive.
                    if user != used && files.iter().any(|&file| names.occur_anywhere_in(file)) {
                        self.users[used].insert(user);
                        self.loaders[used].passing_on.insert(user);
                    }
                }
            }
        }
    }

    /// An application serves the routes of its modules, under its own settings and filters. So those who request
    /// them depend on it too.
    fn add_applications(&mut self, graph: &Graph) {
        let starts_one =
            |file: &File| Family::rules_of_code(file.path()).is_some_and(|it| it.starts_application(*file));
        let applications: BTreeSet<usize> =
            par_files(graph).filter(starts_one).filter_map(|file| file.node().component_index()).collect();
        let (mut modules, mut requesters) =
            (vec![BTreeSet::new(); self.users.len()], vec![BTreeSet::new(); self.users.len()]);
        let users = graph
            .nodes()
            .filter(|it| !applications.is_empty() && matches!(it.kind(), NodeKind::Package | NodeKind::HttpCall));
        for edge in users.flat_map(Node::outgoing) {
            let ends = || edge.from().component_index().zip(edge.to().component_index());
            match edge.kind() {
                EdgeKind::DependsOn
                    if edge.from().kind() == NodeKind::Package
                        && let Some((user, used)) = ends() =>
                {
                    modules[user].insert(used);
                }
                EdgeKind::Requests
                    if let Some((user, used)) = ends()
                        && user != used =>
                {
                    _ = requesters[used].insert(user)
                }
                _ => {}
            }
        }
        for application in applications {
            let mut held = Reached::new();
            spread(&mut held, &BTreeSet::from([application]), |component| modules[component].iter());
            for &module in held.keys() {
                self.is_server[application] |= self.is_server[module];
                self.users[application].extend(&requesters[module]);
            }
        }
    }

    fn add_edges(&mut self, graph: &Graph) {
        let mut lending_tests = BTreeSet::new();
        let files = par_files(graph).filter(|_| graph.manifest().components.len() > 1);
        let mut crossings: Vec<_> = files.flat_map_iter(crossings_of).collect();
        crossings.sort_unstable();
        crossings.dedup();
        for (user, used, crossing) in crossings {
            let users = if crossing == Crossing::Deploys { &mut self.deployers } else { &mut self.users };
            users[used].insert(user);
            let Users { passing_on, in_tests } = &mut self.loaders[used];
            match crossing {
                Crossing::Deploys | Crossing::Requests => {}
                Crossing::Loads => _ = passing_on.insert(user),
                Crossing::LoadsInTests => _ = in_tests.insert(user),
                Crossing::LoadsHelpers => {
                    in_tests.insert(user);
                    lending_tests.insert(used);
                }
            }
        }
        // A helper of tests brings along what it uses.
        for Users { passing_on, in_tests } in &mut self.loaders {
            passing_on.extend(in_tests.intersection(&lending_tests));
        }
    }
}

/// How one component uses another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Crossing {
    Deploys,
    Requests,
    Loads,
    LoadsInTests,
    /// Its tests use what lies among the other's tests.
    LoadsHelpers,
}

/// The file's component, with each other one that the file has an edge into.
fn crossings_of(file: File) -> Vec<(usize, usize, Crossing)> {
    let Some(user) = file.node().component_index() else { return Vec::new() };
    let (is_test, is_deployment) = (LazyCell::new(|| role::is_test_path(file.path())), is_deployment(file));
    let (mut crossings, mut used_files) = (Vec::new(), FxHashSet::default());
    for edge in file.nodes().flat_map(Node::outgoing).filter(|edge| edge.kind() != EdgeKind::Contains) {
        let to = edge.to();
        let Some(used) = to.component_index().filter(|&used| used != user) else { continue };
        let crossing = match edge.kind() {
            _ if is_deployment => Crossing::Deploys,
            EdgeKind::Requests => Crossing::Requests,
            _ if *is_test => match to.file() {
                Some(file) if used_files.insert(file.id) && role::is_test_path(file.path()) => Crossing::LoadsHelpers,
                _ => Crossing::LoadsInTests,
            },
            _ if has_test_scope(edge) => Crossing::LoadsInTests,
            _ => Crossing::Loads,
        };
        if !crossings.contains(&(user, used, crossing)) {
            crossings.push((user, used, crossing));
        }
    }
    crossings
}

fn has_test_scope(edge: Edge) -> bool {
    let is_test_scope = |scope: &str| Family::linked().any(|(_, rules)| rules.is_test_scope(scope));
    edge.kind() == EdgeKind::DependsOn
        && edge.metadata().get("scope").and_then(|it| it.as_str()).is_some_and(is_test_scope)
}

/// Whether a file puts code into images or services, and so runs none of it.
pub fn is_deployment(file: File) -> bool {
    forge_stacks::STACKS.iter().any(|stack| stack.deployment.as_ref().is_some_and(|it| it.adapter == file.adapter()))
}

fn spread<'a, Users>(reached: &mut Reached, starts: &BTreeSet<usize>, users: impl Fn(usize) -> Users)
where
    Users: Iterator<Item = &'a usize>,
{
    let mut queue: Vec<usize> = starts.iter().copied().collect();
    let mut next = 0;
    while let Some(&used) = queue.get(next) {
        for &user in users(used).filter(|&&user| user != used) {
            reached.entry(user).or_insert_with(|| {
                queue.push(user);
                used
            });
        }
        next += 1;
    }
}
