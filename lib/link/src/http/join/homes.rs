//! The units of all stacks, and which of them a file is in. Start at [`Homes::of`].

use std::sync::OnceLock;

use forge_records::{graph::FileId, paths};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Repository,
    http::{Applications, Hosting, Place, Setup, Traffic, Unit},
};

/// The unit of code that a file is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Home {
    stack: usize,
    unit: usize,
}

pub struct Homes<'r, 'a> {
    repository: &'r Repository<'a>,
    stacks: Vec<Stack<'r>>,
}

struct Stack<'r> {
    hosting: &'r Hosting,
    applications: &'r Applications,
    projects: FxHashMap<&'r str, usize>,
    loose: FxHashMap<Option<usize>, usize>,
    /// For each unit, those that its tests can load.
    seen: Vec<OnceLock<FxHashSet<usize>>>,
}

impl<'r, 'a> Homes<'r, 'a> {
    pub fn new(repository: &'r Repository<'a>, hostings: &[&'r Hosting], reported: &'r [Applications]) -> Self {
        let mut stacks = Vec::new();
        for &hosting in hostings {
            if let Some(applications) = reported.iter().find(|reported| reported.adapter == hosting.adapter) {
                stacks.push(Stack::new(hosting, applications));
            }
        }
        Self { repository, stacks }
    }

    /// Panics for a file that no stack owns. A stack that reports traffic must report its applications too.
    pub fn of(&self, file: FileId) -> Home {
        let path = self.repository.path(file);
        let serving = self.stacks.iter().position(|stack| (stack.hosting.serves)(path));
        let Some(stack) = serving.or_else(|| self.stacks.iter().position(|stack| (stack.hosting.owns)(path))) else {
            panic!("no stack has a unit for {path}");
        };
        let Stack { projects, loose, .. } = &self.stacks[stack];
        let project = paths::ancestors(path).find_map(|directory| projects.get(directory));
        Home { stack, unit: *project.unwrap_or_else(|| &loose[&self.repository.component_index(file)]) }
    }

    pub fn all(&self) -> impl Iterator<Item = Home> {
        let stacks = self.stacks.iter().enumerate();
        stacks.flat_map(|(stack, own)| (0..own.applications.units.len()).map(move |unit| Home { stack, unit }))
    }

    pub fn front_ends(&self, traffic: &Traffic) -> Vec<Home> {
        let mut homes = Vec::new();
        for (index, stack) in self.stacks.iter().enumerate() {
            let files = (stack.hosting.front_ends)(traffic).into_iter();
            homes.extend(files.map(|file| self.of(file)).filter(|home| home.stack == index));
        }
        homes
    }

    pub fn unit(&self, home: Home) -> &'r Unit {
        &self.stacks[home.stack].applications.units[home.unit]
    }

    pub fn setup(&self, home: Home) -> &'r Setup {
        &self.stacks[home.stack].applications.setups[self.unit(home).setup]
    }

    pub fn hosting(&self, home: Home) -> &'r Hosting {
        self.stacks[home.stack].hosting
    }

    /// The home, then all that runs with it.
    pub fn span(&self, Home { stack, unit }: Home) -> impl Iterator<Item = Home> + use<> {
        self.stacks[stack].reach(unit, true).into_iter().map(move |unit| Home { stack, unit })
    }

    /// Whether the tests of one home can load the code of another.
    pub fn sees(&self, from: Home, to: Home) -> bool {
        let stack = &self.stacks[from.stack];
        let seen = stack.seen[from.unit].get_or_init(|| stack.reach(from.unit, false).into_iter().collect());
        from.stack == to.stack && seen.contains(&to.unit)
    }
}

impl<'r> Stack<'r> {
    fn new(hosting: &'r Hosting, applications: &'r Applications) -> Self {
        let (mut projects, mut loose) = (FxHashMap::default(), FxHashMap::default());
        for (index, unit) in applications.units.iter().enumerate() {
            match &unit.place {
                Place::Project(directory) => projects.insert(directory.as_str(), index),
                Place::Loose(component) => loose.insert(*component, index),
            };
        }
        Self { hosting, applications, projects, loose, seen: vec![OnceLock::new(); applications.units.len()] }
    }

    /// The unit, then all that it depends on.
    fn reach(&self, unit: usize, only_at_run_time: bool) -> Vec<usize> {
        let (mut reached, mut is_reached) = (vec![unit], FxHashSet::from_iter([unit]));
        let mut next = 0;
        while let Some(&unit) = reached.get(next) {
            for dependency in &self.applications.units[unit].dependencies {
                if (dependency.is_at_run_time || !only_at_run_time) && is_reached.insert(dependency.unit) {
                    reached.push(dependency.unit);
                }
            }
            next += 1;
        }
        reached
    }
}
