//! Maven modules, each tested from the top of the build that lists it.

use std::collections::BTreeSet;

use forge_records::{Adapter, manifest::Category, paths};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pom::{LateTests, Pom};
use crate::discovery::{Command, Listing, Module};

/// Parents and aggregators can form a cycle.
const LONGEST_LINE: usize = 32;

/// The POMs of the repository, which know each other by their index.
struct Builds<'a, 'p> {
    directories: &'p [&'a str],
    poms: &'p [Pom],
    by_artifact: FxHashMap<&'p str, Vec<usize>>,
    /// For a module, the POM that lists it and the profile in which it does.
    aggregators: FxHashMap<usize, (usize, Option<&'p str>)>,
}

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let directories = listing.directories_with(|path| paths::file_name(path) == "pom.xml");
    let poms: Vec<Pom> =
        directories.par_iter().map(|it| listing.xml(&paths::child(it, "pom.xml"), Pom::read)).collect();
    let builds = Builds::new(&directories, &poms);
    let module = |index: usize| Module {
        directory: directories[index],
        adapters: vec![Adapter::Java, Adapter::Spring, Adapter::Maven],
        commands: builds.commands(listing, index),
        ..Module::default()
    };
    (0..poms.len()).into_par_iter().map(module).collect()
}

impl<'a, 'p> Builds<'a, 'p> {
    fn new(directories: &'p [&'a str], poms: &'p [Pom]) -> Self {
        let mut builds =
            Self { directories, poms, by_artifact: FxHashMap::default(), aggregators: FxHashMap::default() };
        for (index, pom) in poms.iter().enumerate() {
            builds.by_artifact.entry(&pom.artifact).or_default().push(index);
            for (path, profile) in &pom.modules {
                let directory = paths::join(directories[index], path);
                let module = directory.and_then(|directory| directories.binary_search(&&*directory).ok());
                let Some(module) = module.filter(|module| *module != index) else { continue };
                // The plainest way to a module is from above it, and without a profile.
                let detour = |(aggregator, profile): (usize, Option<&str>)| {
                    (paths::within(directories[aggregator], directories[module]).is_none(), profile.is_some())
                };
                let way = (index, profile.as_deref());
                let known = builds.aggregators.entry(module).or_insert(way);
                if detour(way) < detour(*known) {
                    *known = way;
                }
            }
        }
        builds
    }

    fn commands(&self, listing: &Listing, module: usize) -> Vec<Command<'a>> {
        let lineage: Vec<usize> = line(module, |pom| self.named(self.poms[pom].parent.as_deref()?, pom)).collect();
        let (directory, top) = (self.directories[module], self.directories[self.top(module)]);
        let command = |name, category, profiles: &BTreeSet<&str>, goals: &[&str]| {
            let mut argv = vec![listing.program(top, "mvnw", "mvn"), "--batch-mode".to_owned()];
            if !profiles.is_empty() {
                argv.push(format!("--activate-profiles={}", Vec::from_iter(profiles.iter().copied()).join(",")));
            }
            if directory != top {
                argv.extend([format!("--projects={}", way(top, directory)), "--also-make".to_owned()]);
            }
            let excuses: BTreeSet<&String> = lineage.iter().flat_map(|&pom| &self.poms[pom].excuses).collect();
            argv.extend(excuses.into_iter().map(|property| format!("-D{property}=false")));
            argv.extend(goals.iter().map(|goal| (*goal).to_owned()));
            Command::new(name, category, top, &argv)
        };
        let mut profiles = self.profiles_of_reactor(module);
        let mut commands = vec![command("maven", Category::Test, &profiles, &["test"])];

        let late = || lineage.iter().flat_map(|&pom| self.poms[pom].late_tests.iter().map(move |tests| (pom, tests)));
        let declared: Vec<(usize, &LateTests)> =
            late().filter(|(_, tests)| !tests.is_managed || !tests.is_failsafe).collect();
        if !declared.is_empty() || listing.below(&paths::child(directory, "src/test")).any(is_integration_test) {
            let has_goal = |goal| late().any(|(_, tests)| tests.goals.iter().any(|it| it == goal));
            let has_outside_parent = lineage.last().is_some_and(|&pom| self.poms[pom].parent.is_some());
            let goals: &[&str] = if has_goal("integration-test") {
                // That goal only records the failures.
                if has_goal("verify") && !declared.is_empty() { &["verify"] } else { UNBOUND }
            } else if declared.iter().any(|(_, tests)| has_outside_parent || !tests.is_failsafe) {
                &["verify"]
            } else {
                UNBOUND
            };
            let is_always_bound = declared.iter().any(|(_, tests)| tests.profile.is_none() && !tests.goals.is_empty());
            for (pom, tests) in declared.iter().filter(|_| !is_always_bound) {
                self.activate(*pom, tests.profile.as_deref(), &mut profiles);
            }
            commands.push(command("maven-verify", Category::Integration, &profiles, goals));
        }
        if lineage.iter().find_map(|&pom| self.poms[pom].is_excused) == Some(true) {
            commands[0].tests = Some(Vec::new());
            for verify in &mut commands[1..] {
                verify.tests = Some(vec!["**/{IT*,*IT,*ITCase,*IntegrationTest}.*".to_owned()]);
            }
        }
        commands
    }

    /// The profiles that bring the module into its reactor, with all that it needs there.
    fn profiles_of_reactor(&self, module: usize) -> BTreeSet<&'p str> {
        let mut profiles = BTreeSet::new();
        if self.aggregators.values().all(|(_, profile)| profile.is_none()) {
            return profiles;
        }
        let (top, mut pending, mut seen) = (self.top(module), vec![module], FxHashSet::default());
        while let Some(next) = pending.pop() {
            if !seen.insert(next) || self.top(next) != top {
                continue;
            }
            for &(aggregator, profile) in self.way_up(next).filter_map(|member| self.aggregators.get(&member)) {
                self.activate(aggregator, profile, &mut profiles);
            }
            let pom = &self.poms[next];
            pending.extend(pom.dependencies.iter().chain(&pom.parent).filter_map(|name| self.named(name, next)));
        }
        profiles
    }

    fn activate(&self, pom: usize, profile: Option<&'p str>, profiles: &mut BTreeSet<&'p str>) {
        if let Some(profile) = profile {
            profiles.insert(profile);
            profiles.extend(self.poms[pom].default_profiles.iter().map(String::as_str));
        }
    }

    fn top(&self, module: usize) -> usize {
        self.way_up(module).last().unwrap_or(module)
    }

    fn way_up(&self, module: usize) -> impl Iterator<Item = usize> {
        line(module, |member| Some(self.aggregators.get(&member)?.0))
    }

    /// The other POM with this artifact's name that lies nearest to `user`.
    fn named(&self, artifact: &str, user: usize) -> Option<usize> {
        let others = self.by_artifact.get(artifact)?.iter().copied().filter(|other| *other != user);
        others.min_by_key(|&other| way(self.directories[user], self.directories[other]).matches('/').count())
    }
}

/// Runs Failsafe where no phase may do so. If one has, Failsafe does not repeat the tests.
const UNBOUND: &[&str] = &["verify", "failsafe:integration-test", "failsafe:verify"];

fn line(start: usize, next: impl Fn(usize) -> Option<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(start), move |&pom| next(pom).filter(|next| *next != start)).take(LONGEST_LINE)
}

/// The relative path from one directory to another.
fn way(from: &str, to: &str) -> String {
    let shared =
        crate::discovery::upward(from).enumerate().find_map(|(ups, above)| Some((ups, paths::within(above, to)?)));
    let (ups, down) = shared.unwrap_or_default();
    ["../".repeat(ups), down.to_owned()].concat().trim_end_matches('/').to_owned()
}

/// The names that Failsafe runs by default, and Surefire does not.
fn is_integration_test(path: &str) -> bool {
    let stem = paths::stem(path);
    // `ITool` is an interface.
    let has_prefix = stem.strip_prefix("IT").is_some_and(|rest| !rest.starts_with(char::is_lowercase));
    matches!(paths::extension(path), "java" | "kt" | "groovy" | "scala")
        && !path.contains("/resources/")
        && (has_prefix || stem.ends_with("IT") || stem.ends_with("ITCase"))
}
