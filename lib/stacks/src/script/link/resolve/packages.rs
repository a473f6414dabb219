//! The npm packages of the repository: which of them a name means, and which file an entry point is built from.

use forge_link::{Fragment, LinkedNode, Repository};
use forge_records::{
    graph::{EdgeKind, Evidence, FileId, Metadata, NodeId, NodeKind},
    paths,
};
use rustc_hash::FxHashMap;

use super::{Resolver, Target, best_match, expand_braces, projects::names_directory};
use crate::script::parse::{NpmDependency, NpmPackage, NpmSource, PnpmWorkspace};

/// Where builds usually put their output, and the directories for each format in it.
const OUTPUTS: &[&str] = &["dist", "build", "lib", "out", "es", "esm", "cjs", "mjs", "umd", "types", "commonjs", "src"];

pub struct Packages<'a> {
    all: Vec<Package<'a>>,
    by_directory: FxHashMap<&'a str, usize>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
}

pub struct Package<'a> {
    pub file: FileId,
    pub directory: &'a str,
    pub facts: &'a NpmPackage,
    /// The root of the workspace that lists it.
    workspace: Option<&'a str>,
    dependencies: FxHashMap<&'a str, &'a NpmDependency>,
}

impl<'a> Packages<'a> {
    pub fn new(repository: &Repository<'a>) -> Self {
        let mut workspaces: FxHashMap<&str, Vec<String>> = FxHashMap::default();
        let mut all = Vec::new();
        for file in repository.files_with::<NpmPackage>().into_iter().chain(repository.files_with::<PnpmWorkspace>()) {
            let directory = || paths::parent(repository.path(file));
            let patterns = if let Some(PnpmWorkspace(patterns)) = repository.facts(file).body() {
                patterns
            } else if let Some(facts) = repository.facts(file).body::<NpmPackage>() {
                let dependencies = facts.dependencies.iter().rev().map(|it| (&*it.name, it)).collect();
                all.push(Package { file, directory: directory(), facts, workspace: None, dependencies });
                &facts.workspaces
            } else {
                continue;
            };
            workspaces
                .entry(directory())
                .or_default()
                .extend(patterns.iter().flat_map(|pattern| expand_braces(pattern)));
        }
        let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, package) in all.iter_mut().enumerate() {
            package.workspace = paths::ancestors(repository.path(package.file)).find(|root| {
                let names = |pattern: &str| {
                    paths::join(root, pattern).is_some_and(|it| names_directory(&it, package.directory))
                };
                let patterns = workspaces.get(root).map_or(&[][..], Vec::as_slice);
                let is_listed =
                    patterns.iter().any(|it| names(it)) || (*root == package.directory && !patterns.is_empty());
                is_listed && !patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(names)
            });
            package.facts.name.iter().for_each(|name| by_name.entry(name).or_default().push(index));
        }
        Self { by_directory: all.iter().map(|package| package.directory).zip(0..).collect(), all, by_name }
    }

    pub fn at(&self, directory: &str) -> Option<&Package<'a>> {
        self.by_directory.get(directory).map(|&index| &self.all[index])
    }

    /// The packages that hold a path, nearest first.
    pub fn around<'s>(&'s self, path: &str) -> impl Iterator<Item = &'s Package<'a>> {
        paths::ancestors(path).filter_map(|directory| self.at(directory))
    }

    pub fn is_declared(&self, from: &str, specifier: &str) -> bool {
        self.around(from).any(|package| package.dependencies.contains_key(split_name(specifier).0))
    }

    /// The package of the repository that a specifier names from a file, and the subpath in it.
    pub fn named(&self, from: &str, specifier: &str) -> Option<(&Package<'a>, String)> {
        let (name, rest) = split_name(specifier);
        let own = self.around(from).next().filter(|own| own.facts.name.as_deref() == Some(name));
        let package = match self.around(from).find_map(|package| Some((package, *package.dependencies.get(name)?))) {
            Some((package, dependency)) => self.satisfying(package, dependency),
            None => own.or_else(|| self.in_workspace(from, name)),
        };
        Some((package?, [".", rest].concat()))
    }

    fn satisfying(&self, package: &Package, dependency: &NpmDependency) -> Option<&Package<'a>> {
        let from = paths::child(package.directory, "package.json");
        match &dependency.source {
            NpmSource::Directory(path) => self.at(&paths::join(package.directory, path)?),
            NpmSource::Workspace(name) => {
                self.in_workspace(&from, name).or_else(|| match self.by_name.get(&**name)?[..] {
                    [only] => Some(&self.all[only]),
                    _ => None,
                })
            }
            // A package that depends on its own name means a published version.
            NpmSource::Registry => self.in_workspace(&from, &dependency.name).filter(|it| it.file != package.file),
        }
    }

    /// The package of a name in the nearest workspace around a file.
    fn in_workspace(&self, from: &str, name: &str) -> Option<&Package<'a>> {
        let named = self.by_name.get(name)?.iter().map(|&index| &self.all[index]);
        paths::ancestors(from).find_map(|root| named.clone().find(|package| package.workspace == Some(root)))
    }
}

impl Package<'_> {
    /// What `exports` or `imports` give for a subpath. A target that is another package's name is left as it is.
    pub fn targets(&self, subpath: &str, is_require: bool) -> Vec<String> {
        let Some(((_, targets), star)) = best_match(&self.facts.subpaths, subpath) else { return Vec::new() };
        let mut targets: Vec<_> = targets.iter().collect();
        targets.sort_by_key(|it| (it.for_require == Some(!is_require), it.path.contains(".d.")));
        let local = targets.into_iter().filter(|target| target.path.starts_with('.'));
        local.filter_map(|target| paths::join(self.directory, &target.path.replace('*', star))).collect()
    }
}

impl<'a> Resolver<'_, 'a> {
    /// `None` if the specifier names no package of the repository.
    pub(super) fn in_package(&self, from: &str, name: &'a str, is_require: bool) -> Option<Target<'a>> {
        let (package, subpath) = match name.starts_with('#') {
            true => (self.packages.around(from).next()?, name.to_owned()),
            false => self.packages.named(from, name)?,
        };
        let targets = package.targets(&subpath, is_require);
        if targets.is_empty() && name.starts_with('#') {
            return best_match(&package.facts.subpaths, name).map(|_| Target::Library(name));
        }
        let file = self.first_source(package, &targets).or_else(|| match &*subpath {
            "." => self.main_of(package),
            _ => {
                let path = paths::join(package.directory, &subpath)?;
                let in_source = || self.module_at(&paths::join(&paths::child(package.directory, "src"), &subpath)?);
                self.module_at(&path).or_else(|| self.source_of(package, &path)).or_else(in_source)
            }
        });
        Some(file.map_or(Target::Missing, Target::File))
    }

    pub(super) fn main_of(&self, package: &Package) -> Option<FileId> {
        let entries: Vec<String> =
            package.facts.entries.iter().filter_map(|it| paths::join(package.directory, it)).collect();
        let index = |name| self.with_extension(paths::child(package.directory, name));
        let built = || self.sole_entry(package, |_| true).or_else(|| index("src/index"));
        self.first_source(package, &entries).or_else(|| index("index")).or_else(built)
    }

    /// The first of the paths that is there or has a source. A declaration file is taken only for want of code.
    fn first_source(&self, package: &Package, paths: &[String]) -> Option<FileId> {
        let found = paths.iter().flat_map(|path| {
            let as_written =
                self.with_extension(path.clone()).or_else(|| self.with_extension(paths::child(path, "index")));
            [as_written, as_written.filter(|_| !path.contains(".d.")).or_else(|| self.source_of(package, path))]
        });
        let mut declarations = None;
        for file in found.flatten() {
            match paths::stem(self.repository.path(file)).ends_with(".d") {
                true => declarations = declarations.or(Some(file)),
                false => return Some(file),
            }
        }
        declarations
    }

    /// The file that a path in a package's build output would be made from.
    pub(super) fn source_of<'p>(&self, package: &Package, output: &'p str) -> Option<FileId> {
        let suffixes = [".d.ts", ".d.mts", ".d.cts", ".js", ".mjs", ".cjs"];
        let output = suffixes.iter().find_map(|suffix| output.strip_suffix(suffix)).unwrap_or(output);
        let formats = [".esm-bundler", ".esm", ".es", ".cjs", ".umd", ".iife", ".min"];
        let output = formats.iter().find_map(|format| output.strip_suffix(format)).unwrap_or(output);
        let source = |root: &str, rest: &str| {
            let path = paths::child(root, rest);
            self.with_extension(path.clone()).or_else(|| self.with_extension(paths::child(&path, "index")))
        };
        let configured = self
            .projects
            .at(package.directory)
            .find_map(|project| source(project.root_dir.as_ref()?, paths::within(project.out_dir.as_ref()?, output)?));
        let without_output = |&rest: &&'p str| Some(rest.split_once('/').filter(|it| OUTPUTS.contains(&it.0))?.1);
        let names = std::iter::successors(paths::within(package.directory, output), without_output).skip(1);
        let sources = paths::child(package.directory, "src");
        (names.clone().find_map(|name| self.sole_entry(package, |entry| entry == name))).or(configured).or_else(|| {
            names.clone().find_map(|name| source(&sources, name).or_else(|| source(package.directory, name)))
        })
    }

    /// The source of the package's build entries whose names pass, if they have the same one.
    fn sole_entry(&self, package: &Package, passes: impl Fn(&str) -> bool) -> Option<FileId> {
        let mut entries = self.entries.get(package.directory)?.iter().filter(|entry| passes(&entry.name));
        entries.next().map(|first| first.source).filter(|&first| entries.all(|other| other.source == first))
    }

    /// Adds a node for each package, and what it depends on.
    pub fn link_packages(&self, fragment: &mut Fragment<'a>) {
        let node = |package: &Package| {
            let unnamed = Some(paths::file_name(package.directory)).filter(|name| !name.is_empty()).unwrap_or("root");
            let name = package.facts.name.as_deref().unwrap_or(unnamed);
            let mut node = LinkedNode::new(NodeKind::Package, format!("package:{name}"), name, Evidence::DECLARED);
            if package.facts.name.is_none() {
                node = node.with("unnamed", true);
            }
            (package.file, fragment.node(node.with("tool", "npm").in_file(package.file, None)))
        };
        let nodes: FxHashMap<FileId, NodeId> = self.packages.all.iter().map(node).collect();
        super::Projects::link(self.repository, &self.packages, fragment);
        let mut libraries: FxHashMap<&str, NodeId> = FxHashMap::default();
        for package in &self.packages.all {
            let from = nodes[&package.file];
            for dependency @ NpmDependency { name, scope, source } in &package.facts.dependencies {
                let to = match (self.packages.satisfying(package, dependency), source) {
                    (Some(local), _) => nodes[&local.file],
                    (None, NpmSource::Workspace(_)) => {
                        fragment.unresolved(from, &**name, "package-not-found", &[]);
                        continue;
                    }
                    (None, _) => *libraries.entry(name).or_insert_with(|| {
                        let key = format!("dependency:npm:{name}");
                        fragment.node(LinkedNode::new(NodeKind::Dependency, key, name, Evidence::DECLARED))
                    }),
                };
                let metadata = Metadata::from_iter([("scope".to_owned(), scope.clone().into())]);
                fragment.edge(EdgeKind::DependsOn, from, to, None, Evidence::DECLARED).metadata = Some(metadata.into());
            }
        }
    }
}

/// A package's name, and the rest of the specifier with its slash.
fn split_name(specifier: &str) -> (&str, &str) {
    let slash = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    specifier.split_at(slash.map_or(specifier.len(), |(at, _)| at))
}
