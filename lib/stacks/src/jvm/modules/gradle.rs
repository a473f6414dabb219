//! Makes packages of Gradle projects, each with what every script that configures it declares.

use forge_link::Repository;
use forge_parse::Facts;
use forge_records::{Adapter, graph::FileId, paths};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    gradle_projects::{Build, Project, Projects},
    package::{Artifact, Need, Package, Relation, Target},
};
use crate::jvm::parse::gradle::{self, Catalog, Holder, NeedKind, Script};

struct Linker<'r, 'a> {
    repository: &'r Repository<'a>,
    projects: &'r Projects<'a>,
    /// The index among all packages of the first project.
    first: usize,
    /// One for each project.
    packages: &'r mut [Package<'a>],
    /// Precompiled script plugins by their ids.
    plugins: FxHashMap<&'a str, Vec<FileId>>,
    /// Scripts that are yet to be applied to a project.
    pending: Vec<(usize, FileId)>,
}

pub fn add_packages<'a>(repository: &Repository<'a>, packages: &mut Vec<Package<'a>>) {
    let projects = &Projects::new(repository);
    let first = packages.len();
    packages.extend(projects.all.iter().map(|project| Package {
        tool: Adapter::Gradle,
        file: project.file,
        location: project.location,
        directory: project.directory.clone(),
        artifact: Artifact { name: project.name.clone(), ..Artifact::default() },
        is_application: false,
        members: Vec::new(),
        needs: Vec::new(),
    }));
    let pending = projects.all.iter().enumerate().rev().filter_map(|(index, it)| Some((index, it.script?))).collect();
    let plugins = script_plugins(repository);
    let mut linker = Linker { repository, projects, first, packages: &mut packages[first..], plugins, pending };
    (0..projects.all.len()).for_each(|project| linker.inherit(project));
    projects.builds.iter().for_each(|build| linker.add_build_logic(build));
    let mut applied = FxHashSet::default();
    while let Some((project, script)) = linker.pending.pop() {
        if applied.insert((project, script)) {
            linker.apply(project, script);
        }
    }
}

fn script_plugins<'a>(repository: &Repository<'a>) -> FxHashMap<&'a str, Vec<FileId>> {
    let mut plugins: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for file in repository.files_with::<Script>() {
        let path = repository.path(file);
        if path.contains("src/main/groovy/") || path.contains("src/main/kotlin/") {
            let id = paths::file_name(path).trim_end_matches(".kts").trim_end_matches(".gradle");
            plugins.entry(id).or_default().push(file);
        }
    }
    plugins
}

fn script_of<'a>(repository: &Repository<'a>, file: FileId) -> Option<(&'a Facts, &'a Script)> {
    let facts = repository.facts(file);
    Some((facts, facts.body()?))
}

impl<'a> Linker<'_, 'a> {
    fn inherit(&mut self, project: usize) {
        let [group, version] = ["group", "version"].map(|name| self.variable(project, name).unwrap_or_default());
        let artifact = &mut self.packages[project].artifact;
        (artifact.group, artifact.version) = (group.to_owned(), version.to_owned());
        if let Some(parent) = self.projects.parent(project) {
            self.add(project, self.package(parent), Relation::Parent);
        }
    }

    /// All projects of a build depend on its root, so what the root depends on here reaches them all.
    fn add_build_logic(&mut self, build: &Build) {
        let mut directories = vec![paths::child(build.directory, "buildSrc")];
        if let Some((file, settings)) = build.settings {
            let facts = self.repository.facts(file);
            directories.extend(settings.builds.iter().filter_map(|&it| paths::join(build.directory, &facts[it])));
        }
        for &root in directories.iter().filter_map(|directory| self.projects.by_directory.get(directory)) {
            for project in [root].into_iter().chain(self.projects.below(root)) {
                self.add(build.root, self.package(project), Relation::Build);
            }
        }
    }

    fn apply(&mut self, project: usize, file: FileId) {
        let Some((facts, script)) = script_of(self.repository, file) else { return };
        for need in &script.needs {
            let holders: Vec<usize> = match need.holder {
                Holder::Own => vec![project],
                Holder::Subprojects => self.projects.below(project).collect(),
                Holder::AllProjects => [project].into_iter().chain(self.projects.below(project)).collect(),
                Holder::Project(path) => self.projects.find(project, &facts[path]).into_iter().collect(),
            };
            let scope = &facts[need.configuration];
            let relation = if matches!(scope, "" | "classpath") { Relation::Build } else { Relation::Library };
            for holder in holders {
                let position = (self.packages[holder].file == file).then_some(need.position);
                let targets = self.targets(holder, project, &facts[need.name], need).into_iter();
                self.packages[holder].needs.extend(targets.map(|target| Need { target, relation, scope, position }));
            }
        }
    }

    /// What a need of `holder` refers to, in a script that `declarer` runs.
    fn targets(&mut self, holder: usize, declarer: usize, name: &str, need: &gradle::Need) -> Vec<Target> {
        let projects = self.projects;
        // Any project of the build may be meant, and check selection follows the candidates.
        let unknown = |reason| {
            let all = projects.builds[projects.all[holder].build].projects.values();
            let others = all.filter(|&&project| project != holder).take(forge_records::graph::MOST_CANDIDATES);
            let name = if name.is_empty() { "project" } else { name }.to_owned();
            Target::Unknown { name, reason, candidates: others.map(|project| self.first + project).collect() }
        };
        let project =
            |found: Option<usize>| vec![found.map_or_else(|| unknown("unknown-project"), |it| self.package(it))];
        match need.kind {
            NeedKind::Project if name.is_empty() => vec![unknown("computed-project")],
            NeedKind::Project => project(projects.find(holder, name).or_else(|| self.project_named(holder, name))),
            // Any variable may be called `projects`.
            NeedKind::ProjectAccessor => match projects.find_accessor(holder, name) {
                None if need.configuration == forge_parse::Str::EMPTY => Vec::new(),
                found => project(found),
            },
            NeedKind::Task => {
                let owner = name.rsplit_once(':').and_then(|(path, _)| projects.find(holder, path));
                owner.map(|owner| self.package(owner)).into_iter().collect()
            }
            NeedKind::Library => vec![self.library(holder, name)],
            NeedKind::CatalogAccessor => match self.catalog_entries(holder, name) {
                ids if name.contains(".plugins.") => ids.iter().flat_map(|id| self.apply_plugin(holder, id)).collect(),
                libraries => libraries.iter().map(|library| self.library(holder, library)).collect(),
            },
            NeedKind::Plugin => self.apply_plugin(holder, name),
            NeedKind::Script => {
                let Project { build, directory, .. } = &projects.all[declarer];
                let start = if name.starts_with('/') { projects.builds[*build].directory } else { directory };
                let script = paths::join(start, name).and_then(|path| self.repository.file_at(&path));
                self.pending.extend(script.map(|script| (holder, script)));
                script.map(Target::File).into_iter().collect()
            }
        }
    }

    /// Where settings compute the paths of projects, a path's last name is still that of a directory.
    fn project_named(&self, from: usize, path: &str) -> Option<usize> {
        let build = &self.projects.builds[self.projects.all[from].build];
        let name = path.rsplit(':').next()?;
        let mut named = build.projects.values().copied().filter(|&project| self.projects.all[project].name == name);
        named.next().filter(|_| named.next().is_none())
    }

    fn apply_plugin(&mut self, project: usize, id: &str) -> Vec<Target> {
        self.packages[project].is_application |= id == "org.springframework.boot";
        let scripts = self.plugins.get(id).into_iter().flatten();
        let root = self.projects.builds[self.projects.all[project].build].directory;
        let (near, far): (Vec<FileId>, _) =
            scripts.partition(|&&it| paths::within(root, self.repository.path(it)).is_some());
        let scripts = if near.is_empty() { far } else { near };
        self.pending.extend(scripts.iter().map(|&script| (project, script)));
        scripts.into_iter().map(Target::File).collect()
    }

    fn library(&self, project: usize, coordinates: &str) -> Target {
        let mut parts = coordinates.split(':').map(|part| {
            let variable = part.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
            variable.and_then(|name| self.variable(project, name.rsplit('.').next()?)).unwrap_or(part).to_owned()
        });
        let [group, name, version] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        Target::Artifact(Artifact { group, name, version })
    }

    fn catalog_entries(&self, project: usize, accessor: &str) -> Vec<&'a str> {
        let Some((catalog, alias)) = accessor.split_once('.') else { return Vec::new() };
        // `buildSrc` and included builds often borrow the catalog of the build around them.
        let name = format!("gradle/{catalog}.versions.toml");
        let own = paths::child(self.projects.builds[self.projects.all[project].build].directory, "settings.gradle");
        let file =
            paths::ancestors(&own).find_map(|directory| self.repository.file_at(&paths::child(directory, &name)));
        let facts = file.map(|file| self.repository.facts(file));
        let Some((facts, catalog)) = facts.zip(facts.and_then(Facts::body::<Catalog>)) else {
            return Vec::new();
        };
        let entries = &catalog.entries[catalog.entries.partition_point(|entry| &facts[entry.0] < alias)..];
        entries.iter().take_while(|entry| &facts[entry.0] == alias).map(|entry| &facts[entry.1]).collect()
    }

    /// The value in the script or properties of the project, or else of the nearest project above it.
    fn variable(&self, project: usize, name: &str) -> Option<&'a str> {
        let lineage = std::iter::successors(Some(project), |&project| self.projects.parent(project));
        let files = lineage.flat_map(|project| {
            let Project { script, directory, .. } = &self.projects.all[project];
            [*script, self.repository.file_at(&paths::child(directory, "gradle.properties"))]
        });
        files.filter_map(|file| script_of(self.repository, file?)).find_map(|(facts, script)| {
            script.variables.iter().rfind(|variable| &facts[variable.0] == name).map(|variable| &facts[variable.1])
        })
    }

    fn package(&self, project: usize) -> Target {
        Target::Package(self.first + project)
    }

    fn add(&mut self, project: usize, target: Target, relation: Relation) {
        self.packages[project].needs.push(Need { target, relation, scope: "", position: None });
    }
}
