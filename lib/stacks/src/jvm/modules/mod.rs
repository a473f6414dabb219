//! The modules of Maven and Gradle builds, and what each depends on. Start at [`Modules::new`].
//!
//! Each build tool turns its files into [`Package`]s. A module is a directory with a package, or with two if both
//! tools build it.

mod gradle;
mod gradle_projects;
mod maven;
mod package;

use std::{collections::VecDeque, sync::OnceLock};

use forge_link::{Fragment, Limitations, Repository};
use forge_records::{Adapter, paths};
use rustc_hash::FxHashMap;

use self::package::{Package, Relation, Target};

pub const LIMITATIONS: Limitations = &[
    (
        Adapter::Maven,
        "Parents and bills of materials outside the repository are not read, and all profiles count as active.",
    ),
    (
        Adapter::Gradle,
        "Build scripts are not run: dependencies that are computed, or that a compiled plugin adds, are not seen.",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub u32);

impl ModuleId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Modules<'a> {
    packages: Vec<Package<'a>>,
    modules: Vec<Module>,
    by_directory: FxHashMap<String, ModuleId>,
}

#[derive(Default)]
struct Module {
    packages: Vec<usize>,
    /// The modules on its class path, each with whether it is there at run time.
    dependencies: Vec<(ModuleId, bool)>,
    distances: OnceLock<FxHashMap<ModuleId, u32>>,
}

impl<'a> Modules<'a> {
    pub fn new(repository: &Repository<'a>) -> Self {
        let mut packages = maven::packages(repository);
        gradle::add_packages(repository, &mut packages);
        package::find_local_artifacts(&mut packages);

        let mut by_directory: FxHashMap<&str, ModuleId> = FxHashMap::default();
        let mut modules: Vec<Module> = Vec::new();
        for (index, package) in packages.iter().enumerate() {
            let id = *by_directory.entry(&package.directory).or_insert(ModuleId(modules.len() as u32));
            modules.resize_with(by_directory.len(), Module::default);
            modules[id.index()].packages.push(index);
        }
        for package in &packages {
            let dependencies = &mut modules[by_directory[&*package.directory].index()].dependencies;
            for need in &package.needs {
                let Target::Package(target) = need.target else { continue };
                // Only a Maven parent hands its dependencies down.
                if need.relation == Relation::Library
                    || (need.relation == Relation::Parent && package.tool == Adapter::Maven)
                {
                    let is_for_tests = need.scope.starts_with("test") || need.scope.contains("Test");
                    dependencies.push((by_directory[&*packages[target].directory], !is_for_tests));
                }
            }
        }
        let by_directory = by_directory.into_iter().map(|(directory, id)| (directory.to_owned(), id)).collect();
        Self { packages, modules, by_directory }
    }

    pub fn ids(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.modules.len() as u32).map(ModuleId)
    }

    /// The modules that one names in its build, each with whether it is there at run time.
    pub fn dependencies(&self, module: ModuleId) -> &[(ModuleId, bool)] {
        &self.modules[module.index()].dependencies
    }

    /// The nearest module in or above the directory of a file.
    pub fn module_of(&self, path: &str) -> Option<ModuleId> {
        paths::ancestors(path).find_map(|directory| self.by_directory.get(directory).copied())
    }

    /// How many dependencies, of any scope, lead from one module to another. It is 0 for the module itself.
    pub fn distance(&self, from: ModuleId, to: ModuleId) -> Option<u32> {
        self.modules[from.index()]
            .distances
            .get_or_init(|| self.reach(from, false).into_iter().collect())
            .get(&to)
            .copied()
    }

    /// The module, then those that are on its class path outside tests.
    pub fn at_run_time(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        self.reach(module, true).into_iter().map(|(module, _)| module)
    }

    /// The modules whose builds make applications.
    pub fn applications(&self) -> impl Iterator<Item = ModuleId> {
        let is_application = |module: &Module| module.packages.iter().any(|&it| self.packages[it].is_application);
        self.modules.iter().zip(0..).filter(move |(module, _)| is_application(module)).map(|(_, id)| ModuleId(id))
    }

    pub fn directory(&self, module: ModuleId) -> &str {
        &self.packages[self.modules[module.index()].packages[0]].directory
    }

    pub fn name(&self, module: ModuleId) -> &str {
        &self.packages[self.modules[module.index()].packages[0]].artifact.name
    }

    /// The package nodes, the libraries, and the edges between them.
    pub fn link(&self) -> Fragment<'a> {
        package::link(&self.packages)
    }

    /// The module and its transitive dependencies with their distances, nearest first.
    fn reach(&self, from: ModuleId, only_at_run_time: bool) -> Vec<(ModuleId, u32)> {
        let mut is_seen = vec![false; self.modules.len()];
        let mut queue = VecDeque::from([(from, 0)]);
        let mut reached = Vec::new();
        while let Some((module, distance)) = queue.pop_front() {
            if !std::mem::replace(&mut is_seen[module.index()], true) {
                reached.push((module, distance));
                let dependencies = self.modules[module.index()].dependencies.iter();
                let followed = dependencies.filter(|(_, is_at_run_time)| *is_at_run_time || !only_at_run_time);
                queue.extend(followed.map(|&(dependency, _)| (dependency, distance + 1)));
            }
        }
        reached
    }
}
