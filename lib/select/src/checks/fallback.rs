//! The components all of whose tests are due, because nothing tells which of them a changed path bears on. Start at
//! [`causes`].

use std::collections::{BTreeMap, BTreeSet};

use forge_stacks::selection::{Family, Reason, Role, role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    impact::Impact,
    tests::{is_unread, test_of_snapshot},
    touched::Touched,
};

/// Code in these shows how a project is used, or measures it. A test that runs such code names it.
const SHOWCASES: [&str; 7] = ["examples", "example", "docs", "playground", "bench", "benchmark", "benchmarks"];

/// For each such component, the way from a changed path to it.
pub fn causes(impact: &Impact) -> BTreeMap<usize, Vec<String>> {
    let Impact { scene, components, spread, .. } = impact;
    let tested = |component: usize| scene.files_of(component).any(|file| scene.is_test(file));
    let (mut causes, mut widened) = (BTreeMap::new(), BTreeSet::new());
    // A tracer also follows imports that have no edge, since only a runner's settings resolve them.
    let users = spread.arrivals.iter().filter(|it| it.reason == Reason::Uses && scene.is_test(it.file));
    let verdicts = users.map(|test| (impact.touched[test.origin].path, true)).collect();
    let (mut search, mut hosts) = (Search { impact, verdicts }, FxHashMap::default());
    for path in impact.touched.iter().filter(|path| path.role != Role::Prose && !spread.inert.contains(path.path)) {
        let is_hosted =
            path.owner.is_some_and(|owner| *hosts.entry(owner).or_insert_with(|| components.host(owner).is_some()));
        if !is_hosted && search.is_accounted_for(path) {
            continue;
        }
        // What uses code has an edge to it, and what reads a resource has none.
        let is_contained = match path.role {
            _ if is_hosted => true,
            Role::Source => path.file.is_some_and(|file| !is_unread(file)) && path.owner.is_some_and(tested),
            Role::Build => false,
            Role::Asset | Role::Data | Role::Prose => role::is_in_test_directory(path.path),
        };
        for component in path.components() {
            causes.entry(component).or_insert_with(|| vec![path.path.to_owned()]);
            if !is_contained {
                widened.insert(component);
            }
        }
    }
    // A build that takes a directory from elsewhere may compile or copy all that is in it.
    for &(build, origin) in spread.outsiders.iter().filter(|(file, _)| scene.role(*file) == Role::Build) {
        let takes_all = Family::of(build.path()).and_then(|it| it.rules).is_none_or(|it| it.builds_with_named_paths());
        if let Some(component) = build.node().component_index().filter(|_| takes_all) {
            causes
                .entry(component)
                .or_insert_with(|| vec![impact.touched[origin].path.to_owned(), build.path().to_owned()]);
            widened.insert(component);
        }
    }
    widened.extend(loaders_in_other_repositories(impact));
    for component in scene.loaders(widened) {
        causes.entry(component).or_insert_with(|| impact.via(component));
    }
    causes
}

/// Their code has no edge to what it uses of a changed package.
fn loaders_in_other_repositories(impact: &Impact) -> Vec<usize> {
    let Impact { scene, spread, .. } = impact;
    let origin = &scene.graph.header().origin;
    let is_felt = |path: &str| !spread.inert.contains(path) && !role::is_test_name(path);
    let mut changed: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
    for path in impact.touched.iter().filter(|it| origin.is_system() && it.role != Role::Prose && is_felt(it.path)) {
        changed.entry(origin.repository_at(path.path)).or_default().extend(path.components());
    }
    let mut foreign = Vec::new();
    for (repository, components) in changed {
        let loaders = scene.loaders(components).into_iter();
        foreign.extend(loaders.filter(|&loader| origin.repository_at(&scene.roots[loader]) != repository));
    }
    foreign
}

struct Search<'i, 'a> {
    impact: &'i Impact<'a>,
    /// By a path, whether a test is known to load it.
    verdicts: FxHashMap<&'a str, bool>,
}

impl<'a> Search<'_, 'a> {
    /// Whether the way in which the path is used is known, so that the tests which it bears on have been found.
    fn is_accounted_for(&mut self, path: &Touched<'a>) -> bool {
        let rules = Family::of(path.path).and_then(|family| family.rules);
        match (path.role, path.file) {
            (Role::Build, _) => false,
            (Role::Source, None) => role::is_test_name(path.path),
            (Role::Source, Some(file)) => {
                (is_showcase(path.path) && !is_unread(file)) || self.reaches_a_test(path.path)
            }
            _ if rules.is_some_and(|rules| rules.is_read_by_convention(path.path)) => false,
            _ => test_of_snapshot(self.impact, path.path).is_some() || self.reaches_a_test(path.path),
        }
    }

    fn reaches_a_test(&mut self, start: &'a str) -> bool {
        let Impact { scene, spread, .. } = self.impact;
        let (mut pending, mut seen) = (vec![start], FxHashSet::from_iter([start]));
        while let Some(path) = pending.pop() {
            let is_started = |file| Family::rules_of_code(path).is_some_and(|it| it.is_started_by_framework(file));
            let is_goal = || scene.graph.file_at(path).is_some_and(|file| scene.is_test(file) || is_started(file));
            match self.verdicts.get(path) {
                Some(false) => continue,
                None if !is_goal() => {}
                _ => return *self.verdicts.entry(start).or_insert(true),
            }
            // A test among the users ends the search at once.
            let mut users: Vec<_> = spread.users_of(path).filter(|user| seen.insert(user.path())).collect();
            users.sort_by_key(|&user| scene.is_test(user));
            pending.extend(users.into_iter().map(|user| user.path()));
        }
        self.verdicts.extend(seen.into_iter().map(|path| (path, false)));
        false
    }
}

fn is_showcase(path: &str) -> bool {
    path.split('/').take_while(|name| *name != "src").any(|name| SHOWCASES.contains(&name))
}
