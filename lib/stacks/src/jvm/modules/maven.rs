//! Makes packages of POMs, each with what it inherits from the parents that the repository holds.

use forge_link::Repository;
use forge_parse::{Facts, Str, config::placeholders};
use forge_records::{Adapter, graph::FileId, paths};
use rustc_hash::FxHashMap;

use super::package::{Artifact, Index, Need, Package, Relation, Target};
use crate::jvm::parse::maven::{self, Coordinates, Pom, Role};

/// Parents can form a cycle.
const MOST_ANCESTORS: usize = 16;
/// So can properties.
const MOST_LOOKUPS: usize = 32;

struct Project<'a> {
    file: FileId,
    directory: &'a str,
    facts: &'a Facts,
    pom: &'a Pom,
    /// The element that names the parent.
    heritage: Option<Coordinates>,
    parent: Option<usize>,
    properties: FxHashMap<&'a str, &'a str>,
    /// The group and version that `dependencyManagement` gives each artifact's name.
    managed: FxHashMap<&'a str, Coordinates>,
}

struct Reactor<'a>(Vec<Project<'a>>);

pub fn packages<'a>(repository: &Repository<'a>) -> Vec<Package<'a>> {
    let mut reactor =
        Reactor(repository.files_with::<Pom>().into_iter().filter_map(|file| Project::new(repository, file)).collect());
    let all = 0..reactor.0.len();
    for index in all.clone() {
        reactor.0[index].parent = reactor.parent_by_path(repository, index);
    }
    let by_coordinates = Index::new(&all.clone().map(|index| reactor.package(index)).collect::<Vec<_>>());
    for index in all.clone() {
        let project = &reactor.0[index];
        if let (None, Some(heritage)) = (project.parent, project.heritage)
            && let [parent] = by_coordinates.find(&reactor.artifact(index, heritage), project.directory)[..]
        {
            reactor.0[index].parent = Some(parent);
        }
    }
    let needs = |index: usize| reactor.0[index].pom.artifacts.iter().filter_map(|it| reactor.need(index, it)).collect();
    all.map(|index| Package { needs: needs(index), ..reactor.package(index) }).collect()
}

impl<'a> Project<'a> {
    fn new(repository: &Repository<'a>, file: FileId) -> Option<Self> {
        let facts = repository.facts(file);
        let pom: &Pom = facts.body()?;
        let with_role = |role| pom.artifacts.iter().filter(move |it| it.role == role).map(|it| it.coordinates);
        Some(Self {
            file,
            directory: paths::parent(repository.path(file)),
            facts,
            pom,
            heritage: with_role(Role::Parent).next(),
            parent: None,
            properties: pom.properties.iter().map(|&(name, value)| (&facts[name], &facts[value])).collect(),
            managed: with_role(Role::Managed).map(|it| (&facts[it.artifact], it)).collect(),
        })
    }

    /// A project takes its group and version from its parent unless it states them.
    fn coordinates(&self) -> Coordinates {
        let own = self.pom.coordinates;
        let parent = self.heritage.unwrap_or(own);
        let or = |own: Str, inherited: Str| if own == Str::EMPTY { inherited } else { own };
        Coordinates { group: or(own.group, parent.group), version: or(own.version, parent.version), ..own }
    }
}

impl<'a> Reactor<'a> {
    /// The POM at the parent's relative path, which counts only if it is the artifact that was named.
    fn parent_by_path(&self, repository: &Repository, index: usize) -> Option<usize> {
        let project = &self.0[index];
        let heritage = project.heritage.filter(|_| project.pom.parent_path != Str::EMPTY)?;
        let path = paths::join(project.directory, &project.facts[project.pom.parent_path])?;
        let file = repository.file_at(&path).or_else(|| repository.file_at(&paths::child(&path, "pom.xml")))?;
        let found = self.0.binary_search_by_key(&file, |project| project.file).ok()?;
        let (facts, coordinates) = (self.0[found].facts, self.0[found].coordinates());
        let agree = |named: &str, actual: &str| named.is_empty() || named == actual || actual.contains('$');
        let is_named = agree(&project.facts[heritage.artifact], &facts[coordinates.artifact])
            && agree(&project.facts[heritage.group], &facts[coordinates.group]);
        is_named.then_some(found)
    }

    fn package(&self, index: usize) -> Package<'a> {
        let project @ Project { facts, pom, directory, .. } = &self.0[index];
        let is_boot_plugin = |it: &maven::Artifact| {
            it.role == Role::Plugin && &facts[it.coordinates.artifact] == "spring-boot-maven-plugin"
        };
        Package {
            tool: Adapter::Maven,
            file: project.file,
            location: Some(pom.location),
            directory: (*directory).to_owned(),
            artifact: self.artifact(index, project.coordinates()),
            is_application: &facts[pom.packaging] != "pom" && pom.artifacts.iter().any(is_boot_plugin),
            members: pom.modules.iter().filter_map(|&module| paths::join(directory, &facts[module])).collect(),
            needs: Vec::new(),
        }
    }

    fn need(&self, index: usize, named: &maven::Artifact) -> Option<Need<'a>> {
        let Project { facts, parent, .. } = self.0[index];
        let relation = match named.role {
            Role::Managed => return None,
            Role::Parent => Relation::Parent,
            Role::Dependency => Relation::Library,
            Role::Plugin | Role::Tool => Relation::Build,
        };
        let mut artifact = self.artifact(index, named.coordinates);
        if artifact.version.is_empty() {
            let managed = self.lineage(index).find_map(|ancestor| {
                let managed = ancestor.managed.get(&facts[named.coordinates.artifact])?;
                (self.expand(index, &ancestor.facts[managed.group]) == artifact.group)
                    .then(|| &ancestor.facts[managed.version])
            });
            artifact.version = self.expand(index, managed.unwrap_or_default());
        }
        let target = match parent {
            Some(parent) if relation == Relation::Parent => Target::Package(parent),
            _ if artifact.group.is_empty() || artifact.name.is_empty() => return None,
            _ => Target::Artifact(artifact),
        };
        Some(Need { target, relation, scope: &facts[named.scope], position: Some(named.position) })
    }

    fn artifact(&self, index: usize, Coordinates { group, artifact, version }: Coordinates) -> Artifact {
        let [group, name, version] =
            [group, artifact, version].map(|part| self.expand(index, &self.0[index].facts[part]));
        Artifact { group, name, version }
    }

    fn lineage(&self, index: usize) -> impl Iterator<Item = &Project<'a>> {
        std::iter::successors(Some(&self.0[index]), |project| Some(&self.0[project.parent?])).take(MOST_ANCESTORS)
    }

    fn expand(&self, index: usize, text: &str) -> String {
        self.expand_within(index, text, &mut { MOST_LOOKUPS })
    }

    fn expand_within(&self, index: usize, text: &str, lookups: &mut usize) -> String {
        let project = &self.0[index];
        placeholders::replace(text, |name| {
            *lookups = lookups.checked_sub(1)?;
            let value = match name.trim_start_matches("project.").trim_start_matches("pom.") {
                "groupId" => &project.facts[project.coordinates().group],
                "artifactId" => &project.facts[project.coordinates().artifact],
                "version" => &project.facts[project.coordinates().version],
                "parent.groupId" => &project.facts[project.heritage?.group],
                "parent.artifactId" => &project.facts[project.heritage?.artifact],
                "parent.version" => &project.facts[project.heritage?.version],
                _ => self.lineage(index).find_map(|ancestor| ancestor.properties.get(name).copied())?,
            };
            Some(self.expand_within(index, value, lookups))
        })
    }
}
