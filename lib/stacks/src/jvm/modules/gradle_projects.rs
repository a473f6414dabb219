//! Which Gradle builds and projects a repository has.

use std::collections::BTreeMap;

use forge_link::Repository;
use forge_records::{
    graph::{FileId, Location},
    paths,
};
use rustc_hash::FxHashMap;

use crate::jvm::parse::gradle::{Script, Settings};

#[derive(Default)]
pub struct Projects<'a> {
    pub builds: Vec<Build<'a>>,
    pub all: Vec<Project>,
    pub by_directory: FxHashMap<String, usize>,
}

pub struct Build<'a> {
    pub directory: &'a str,
    pub settings: Option<(FileId, &'a Settings)>,
    pub root: usize,
    /// By path, such as `:a:b`. The root's is empty.
    pub projects: BTreeMap<String, usize>,
    /// By [`accessor_key`].
    accessors: FxHashMap<String, usize>,
}

pub struct Project {
    pub build: usize,
    pub path: String,
    pub name: String,
    pub directory: String,
    pub script: Option<FileId>,
    /// Its script or, if it has none, the settings.
    pub file: FileId,
    pub location: Option<Location>,
}

impl<'a> Projects<'a> {
    pub fn new(repository: &Repository<'a>) -> Self {
        let mut projects = Self::default();
        let mut scripts = Vec::new();
        for file in repository.files_with::<Settings>().into_iter().chain(repository.files_with::<Script>()) {
            let path = repository.path(file);
            let facts = repository.facts(file);
            if let Some(settings) = facts.body::<Settings>() {
                projects.add_build(repository, file, Some(settings));
            } else if facts.has::<Script>() && paths::file_name(path).starts_with("build.gradle") {
                scripts.push(file);
            }
        }
        // Settings often include projects in a loop, so a script that none names still joins the build around it.
        scripts.sort_by_key(|&file| paths::parent(repository.path(file)).len());
        for file in scripts {
            let directory = paths::parent(repository.path(file));
            if projects.by_directory.contains_key(directory) {
                continue;
            }
            let outer =
                paths::ancestors(directory).find_map(|outer| Some(&projects.all[*projects.by_directory.get(outer)?]));
            match outer.filter(|outer| projects.builds[outer.build].settings.is_some()) {
                Some(outer) if paths::file_name(directory) != "buildSrc" => {
                    let below = paths::within(&outer.directory, directory).unwrap_or_default();
                    let path = format!("{}:{}", outer.path, below.replace('/', ":"));
                    projects.add_project(repository, outer.build, path, directory.to_owned(), file, None);
                }
                _ => projects.add_build(repository, file, None),
            }
        }
        projects
    }

    /// The project with a path, which is relative to `from` unless it starts with a colon.
    pub fn find(&self, from: usize, path: &str) -> Option<usize> {
        let from = &self.all[from];
        let build = &self.builds[from.build];
        let relative = (!path.starts_with(':')).then(|| format!("{}:{path}", from.path));
        relative.iter().chain([&absolute(path)]).find_map(|path| build.projects.get(path).copied())
    }

    /// The project that the longest start of a type-safe accessor names.
    pub fn find_accessor(&self, from: usize, accessor: &str) -> Option<usize> {
        let key = accessor_key(accessor);
        let accessors = &self.builds[self.all[from].build].accessors;
        std::iter::successors(Some(&*key), |key| Some(key.rsplit_once('.')?.0))
            .find_map(|key| accessors.get(key).copied())
    }

    /// The projects below one, at any depth.
    pub fn below(&self, project: usize) -> impl Iterator<Item = usize> {
        let Project { build, path, .. } = &self.all[project];
        // A semicolon is the character after a colon.
        self.builds[*build].projects.range(format!("{path}:")..format!("{path};")).map(|(_, &index)| index)
    }

    pub fn parent(&self, project: usize) -> Option<usize> {
        let Project { build, path, .. } = &self.all[project];
        path.rmatch_indices(':').find_map(|(at, _)| self.builds[*build].projects.get(&path[..at]).copied())
    }

    fn add_build(&mut self, repository: &Repository<'a>, file: FileId, settings: Option<&'a Settings>) {
        let (directory, facts) = (paths::parent(repository.path(file)), repository.facts(file));
        let (build, root) = (self.builds.len(), self.all.len());
        let (projects, accessors) = Default::default();
        self.builds.push(Build { directory, settings: settings.map(|it| (file, it)), root, projects, accessors });
        self.add_project(repository, build, String::new(), directory.to_owned(), file, None);
        let Some(settings) = settings else { return };
        if !facts[settings.root_name].is_empty() {
            self.all[root].name = facts[settings.root_name].to_owned();
        }
        let by_path = |pairs: &[(_, _)]| -> FxHashMap<String, &str> {
            pairs
                .iter()
                .map(|&(path, value): &(forge_parse::Str, forge_parse::Str)| (absolute(&facts[path]), &facts[value]))
                .collect()
        };
        let (directories, names) = (by_path(&settings.directories), by_path(&settings.names));
        for &(path, position) in &settings.includes {
            let path = absolute(&facts[path]);
            let below = directories.get(&path).map_or_else(|| path.replace(':', "/"), |&it| it.to_owned());
            let path = match (names.get(&path), path.rsplit_once(':')) {
                (Some(name), Some((parent, _))) => format!("{parent}:{name}"),
                _ => path,
            };
            if let Some(directory) = paths::join(directory, &below)
                && !self.builds[build].projects.contains_key(&path)
            {
                let location = Location::new(position, position.line, position.line);
                self.add_project(repository, build, path, directory, file, Some(location));
            }
        }
    }

    /// `file` and `location` are where the project is named.
    fn add_project(
        &mut self,
        repository: &Repository,
        build: usize,
        path: String,
        directory: String,
        file: FileId,
        location: Option<Location>,
    ) {
        let name = match path.rsplit_once(':').map_or(paths::file_name(&directory), |(_, name)| name) {
            "" => "root",
            name => name,
        };
        // Many builds name each script after its project or directory.
        let stems = ["build", name, paths::file_name(&directory)];
        let mut names = stems.iter().flat_map(|stem| [format!("{stem}.gradle"), format!("{stem}.gradle.kts")]);
        let script = names.find_map(|name| repository.file_at(&paths::child(&directory, &name)));
        let (name, index) = (name.to_owned(), self.all.len());
        self.builds[build].accessors.insert(accessor_key(&path.trim_start_matches(':').replace(':', ".")), index);
        self.builds[build].projects.entry(path.clone()).or_insert(index);
        self.by_directory.entry(directory.clone()).or_insert(index);
        let (file, location) = script.map_or((file, location), |script| (script, None));
        self.all.push(Project { build, path, name, directory, script, file, location });
    }
}

fn absolute(path: &str) -> String {
    path.split(':').filter(|name| !name.is_empty()).flat_map(|name| [":", name]).collect()
}

/// Equal for `my-lib`, `my_lib` and the `myLib` that Gradle makes of them.
fn accessor_key(path: &str) -> String {
    path.replace(['-', '_'], "").to_ascii_lowercase()
}
