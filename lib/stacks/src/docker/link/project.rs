//! Merges Compose files into projects, as the Compose specification's sections on merging, `extends` and `include`
//! say. Start at [`load_all`].

use std::collections::{BTreeMap, BTreeSet};

use forge_link::{Fragment, Repository};
use forge_parse::{Facts, Str};
use forge_records::{
    graph::{FileId, Location, Position, Severity},
    paths,
    values::entries,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::docker::parse::compose::{self, Action, Compose, Field};

/// Compose takes the first that exists of each.
const DEFAULT_NAMES: &[&str] = &["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];
const OVERRIDE_NAMES: &[&str] =
    &["compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"];

const LONGEST_EXTENDS_CHAIN: usize = 32;

pub struct Project<'a> {
    pub first_file: FileId,
    pub services: BTreeMap<&'a str, Service<'a>>,
    pub networks: BTreeMap<&'a str, (FileId, Location)>,
    pub volumes: BTreeMap<&'a str, (FileId, Location)>,
    /// The path in the repository of each config that is a file.
    pub configs: BTreeMap<&'a str, String>,
}

pub struct Service<'a> {
    /// Where it is first declared.
    pub file: FileId,
    pub location: Location,
    /// Every file that says something of it.
    pub files: BTreeSet<FileId>,
    values: Vec<Value<'a>>,
}

pub struct Value<'a> {
    field: Field,
    key: &'a str,
    pub text: &'a str,
    /// The directory that it starts at, if it is a path.
    pub base: String,
    pub file: FileId,
    pub position: Position,
}

impl<'a> Service<'a> {
    pub fn all(&self, field: Field) -> impl Iterator<Item = &Value<'a>> {
        self.values.iter().filter(move |value| value.field == field)
    }

    pub fn one(&self, field: Field) -> Option<&Value<'a>> {
        self.all(field).next()
    }

    pub fn texts(&self, field: Field) -> Vec<&'a str> {
        self.all(field).map(|value| value.text).collect()
    }

    fn merge(&mut self, file: FileId, facts: &'a Facts, entries: &[compose::Entry], base: &str) {
        self.files.insert(file);
        for &compose::Entry { action, field, key, value, position } in entries {
            if action == Action::Replace {
                self.values.retain(|earlier| earlier.field != field);
            } else {
                self.values.push(Value {
                    field,
                    key: &facts[key],
                    text: &facts[value],
                    base: base.to_owned(),
                    file,
                    position,
                });
            }
        }
        let removals = entries.iter().filter(|entry| entry.action == Action::Remove);
        let mut taken: FxHashSet<_> = removals.map(|entry| (entry.field, &facts[entry.key])).collect();
        // Of values with one key the last stays.
        self.values.reverse();
        self.values.retain(|value| taken.insert((value.field, value.key)));
        self.values.reverse();
    }
}

struct Loader<'r, 'a> {
    repository: &'r Repository<'a>,
    fragment: &'r mut Fragment<'a>,
    /// The services of each Compose file by name.
    services: FxHashMap<(FileId, &'a str), &'a compose::Service>,
    /// The files that some project has read.
    used: FxHashSet<FileId>,
}

/// The scenario's project or, without one, each directory's default project and every file that stands apart.
pub fn load_all<'a>(repository: &Repository<'a>, fragment: &mut Fragment<'a>) -> Vec<Project<'a>> {
    let files: Vec<_> = repository
        .files_with::<Compose>()
        .into_iter()
        .filter_map(|file| Some((file, compose_of(repository, file)?)))
        .collect();
    let services = files.iter().flat_map(|&(file, (facts, compose))| {
        compose.services.iter().map(move |service| ((file, &facts[service.name]), service))
    });
    let mut loader = Loader { repository, fragment, services: services.collect(), used: FxHashSet::default() };

    let chosen = repository.manifest.scenario.as_ref().map_or(&[][..], |scenario| entries(&scenario.compose_files));
    if !chosen.is_empty() {
        let files: Vec<FileId> = chosen.iter().filter_map(|path| loader.find(None, "", path)).collect();
        return loader.load(&files).into_iter().collect();
    }

    // A file that another names is part of that one's project, so it waits until that has been loaded.
    let mut named = FxHashSet::default();
    for &(file, (facts, compose)) in &files {
        let find = |path: Str| repository.file_at(&paths::join(paths::parent(repository.path(file)), &facts[path])?);
        named.extend(compose.includes.iter().flat_map(|include| &include.paths).filter_map(|&path| find(path)));
        named.extend(compose.services.iter().filter_map(|service| find(service.extends?.0)).filter(|&it| it != file));
    }
    let sibling = |file, names: &[&str]| {
        names.iter().find_map(|name| repository.file_at(&paths::child(paths::parent(repository.path(file)), name)))
    };
    let mut order: Vec<_> = files.iter().map(|&(file, _)| (file, sibling(file, DEFAULT_NAMES) == Some(file))).collect();
    order.sort_by_key(|(file, is_default)| (named.contains(file), !is_default));
    let mut projects = Vec::new();
    for (file, is_default) in order {
        if !loader.used.contains(&file) {
            let overrides = sibling(file, OVERRIDE_NAMES).filter(|_| is_default);
            projects.extend(loader.load(&[file].into_iter().chain(overrides).collect::<Vec<_>>()));
        }
    }
    projects
}

fn compose_of<'a>(repository: &Repository<'a>, file: FileId) -> Option<(&'a Facts, &'a Compose)> {
    let facts = repository.facts(file);
    Some((facts, facts.body()?))
}

impl<'a> Loader<'_, 'a> {
    fn load(&mut self, files: &[FileId]) -> Option<Project<'a>> {
        let (services, networks, volumes, configs) = Default::default();
        let mut project = Project { first_file: *files.first()?, services, networks, volumes, configs };
        self.add_files(&mut project, files, None, &mut FxHashSet::default());
        Some(project)
    }

    /// Paths in all of `files` start at the directory of the first, unless `directory` says otherwise.
    fn add_files(
        &mut self,
        project: &mut Project<'a>,
        files: &[FileId],
        directory: Option<String>,
        seen: &mut FxHashSet<FileId>,
    ) {
        let Some(&first) = files.first() else { return };
        let base = directory.unwrap_or_else(|| paths::parent(self.repository.path(first)).to_owned());
        for &file in files {
            let Some((facts, compose)) = compose_of(self.repository, file).filter(|_| seen.insert(file)) else {
                continue;
            };
            self.used.insert(file);
            for include in &compose.includes {
                let files: Vec<_> =
                    include.paths.iter().filter_map(|&it| self.find(Some(file), &base, &facts[it])).collect();
                let directory =
                    paths::join(&base, &facts[include.directory]).filter(|_| include.directory != Str::EMPTY);
                self.add_files(project, &files, directory, seen);
            }
            for declared in &compose.services {
                let name = &facts[declared.name];
                if declared.action != Action::Merge {
                    project.services.remove(name);
                }
                if declared.action != Action::Remove {
                    let new = Service { file, location: declared.location, files: BTreeSet::new(), values: Vec::new() };
                    self.merge_service(project.services.entry(name).or_insert(new), file, declared, &base, 0);
                }
            }
            for (declared, merged) in
                [(&compose.networks, &mut project.networks), (&compose.volumes, &mut project.volumes)]
            {
                declared
                    .iter()
                    .for_each(|&(name, location)| _ = merged.entry(&facts[name]).or_insert((file, location)));
            }
            let configs = compose.configs.iter().filter(|(_, path)| *path != Str::EMPTY);
            project
                .configs
                .extend(configs.filter_map(|&(name, path)| Some((&facts[name], paths::join(&base, &facts[path])?))));
        }
    }

    fn merge_service(
        &mut self,
        service: &mut Service<'a>,
        file: FileId,
        declared: &compose::Service,
        base: &str,
        depth: usize,
    ) {
        let facts = self.repository.facts(file);
        if let Some((path, name)) = declared.extends
            && let Some(other) = if path == Str::EMPTY { Some(file) } else { self.find(Some(file), base, &facts[path]) }
        {
            let directory = paths::parent(self.repository.path(other));
            // A default file is a project of its own even when another borrows from it.
            if !DEFAULT_NAMES.contains(&paths::file_name(self.repository.path(other))) {
                self.used.insert(other);
            }
            match self.services.get(&(other, &facts[name])).copied().filter(|_| depth < LONGEST_EXTENDS_CHAIN) {
                Some(extended) => self.merge_service(
                    service,
                    other,
                    extended,
                    if other == file { base } else { directory },
                    depth + 1,
                ),
                None => {
                    self.warn(Some(file), format!("{} is extended, but is missing or extends itself", &facts[name]))
                }
            }
        }
        service.merge(file, facts, &declared.entries, base);
    }

    /// The Compose file that `naming`, or else the manifest, names.
    fn find(&mut self, naming: Option<FileId>, base: &str, path: &str) -> Option<FileId> {
        let file = paths::join(base, path).and_then(|path| self.repository.file_at(&path));
        let file = file.filter(|&file| compose_of(self.repository, file).is_some());
        if file.is_none() {
            self.warn(naming, format!("{path} is named as a Compose file, but the map has no such file"));
        }
        file
    }

    fn warn(&mut self, file: Option<FileId>, message: String) {
        self.fragment.diagnostic(Severity::Warning, "compose-reference", file, message);
    }
}
