//! Finds the file that a module specifier names, as the compiler or bundler would. Start at [`Resolver::resolve`].
//!
//! Nothing is installed or built, so unlike those it finds workspace packages by their declarations, and goes from an
//! entry point in build output back to its source.

mod aliases;
mod config_paths;
mod entries;
mod packages;
mod projects;

use forge_link::Repository;
use forge_records::{glob::Globs, graph::FileId, paths};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{
    aliases::{Alias, bundler_aliases},
    entries::build_entries,
};
use self::{entries::Entry, packages::Packages, projects::Projects};
use crate::script::parse::ImportKind;

/// Tried in turn after a specifier. Declarations come last, since the code beside them is what runs.
const EXTENSIONS: &[&str] = &[".ts", ".tsx", ".js", ".jsx", ".mjs", ".mts", ".cjs", ".cts", ".vue", ".json", ".d.ts"];
/// Files that the scan leaves out, so that an import of one cannot be checked.
const ASSETS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "webp", "avif", "ico", "bmp", "svg", "woff", "woff2", "ttf", "otf", "eot", "mp3",
    "mp4", "webm", "ogg", "wav", "pdf", "wasm", "node", "csv",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    File(FileId),
    /// With the specifier. Built-in and generated modules count too.
    Library(&'a str),
    /// It should be in the repository, but is not.
    Missing,
}

impl Target<'_> {
    pub fn file(self) -> Option<FileId> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

pub struct Resolver<'r, 'a> {
    repository: &'r Repository<'a>,
    pub packages: Packages<'a>,
    projects: Projects<'a>,
    /// By the directory that they hold in.
    aliases: FxHashMap<&'a str, Vec<Alias>>,
    /// The directories in which a name with `#` that nothing maps is a module that the build makes.
    generating: FxHashSet<&'a str>,
    /// By the directory of their package.
    entries: FxHashMap<&'a str, Vec<Entry<'a>>>,
}

impl<'r, 'a> Resolver<'r, 'a> {
    pub fn new(repository: &'r Repository<'a>) -> Self {
        let packages = Packages::new(repository);
        let projects = Projects::new(repository, &packages);
        Self {
            repository,
            packages,
            projects,
            aliases: FxHashMap::default(),
            entries: FxHashMap::default(),
            generating: FxHashSet::default(),
        }
    }

    pub fn add_entries(&mut self, entries: Vec<Entry<'a>>) {
        entries.into_iter().for_each(|entry| self.entries.entry(entry.directory).or_default().push(entry));
    }

    pub fn add_alias(&mut self, directory: &'a str, alias: Alias) {
        self.aliases.entry(directory).or_default().push(alias);
    }

    pub fn allow_generated_modules(&mut self, directory: &'a str) {
        self.generating.insert(directory);
    }

    /// The directory of the nearest package around a file, or else the root.
    pub fn package_directory(&self, file: FileId) -> &'a str {
        self.packages.around(self.repository.path(file)).next().map_or("", |package| package.directory)
    }

    /// Whether a package around a file depends on another.
    pub fn is_dependency(&self, file: FileId, name: &str) -> bool {
        self.packages.is_declared(self.repository.path(file), name)
    }

    pub fn resolve(&self, from: FileId, specifier: &'a str, kind: ImportKind) -> Target<'a> {
        // A bundler takes what follows `?` as options, and what precedes `!` as loaders.
        let name = specifier.split_once('?').map_or(specifier, |(name, _)| name);
        let name = name.rsplit_once('!').map_or(name, |(_, name)| name);
        let directory = paths::parent(self.repository.path(from));
        let target = match kind {
            ImportKind::Glob | ImportKind::Computed => return Target::Missing,
            ImportKind::Url => {
                let file = paths::join(directory, name).and_then(|path| self.with_extension(path));
                return file.map_or(Target::Missing, Target::File);
            }
            _ if is_relative(name) => self.relative(from, directory, name).map_or(Target::Missing, Target::File),
            _ => self.bare(from, name, kind == ImportKind::Require),
        };
        let is_unscanned =
            || ASSETS.contains(&paths::extension(name)) || name.contains("node_modules/") || name.contains(".min.");
        if target == Target::Missing && is_unscanned() { Target::Library(name) } else { target }
    }

    fn relative(&self, from: FileId, directory: &str, name: &str) -> Option<FileId> {
        let path = paths::join(directory, name)?;
        if name.ends_with(['/', '.']) {
            return self.directory_entry(&path);
        }
        self.module_at(&path)
            .or_else(|| {
                let roots = &self.projects.of(from)?.root_dirs;
                let rest = roots.iter().find_map(|root| paths::within(root, &path))?;
                roots.iter().find_map(|root| self.module_at(&paths::child(root, rest)))
            })
            .or_else(|| self.source_of(self.packages.around(&path).next()?, &path))
    }

    fn bare(&self, from: FileId, name: &'a str, is_require: bool) -> Target<'a> {
        let (path, project) = (self.repository.path(from), self.projects.of(from));
        let mut is_claimed = false;
        for candidate in self.mapped(from, name) {
            if let Some(file) = self.module_at(&candidate.path) {
                return Target::File(file);
            }
            is_claimed |= candidate.is_specific && !candidate.path.contains("node_modules");
        }
        if name.contains(':') {
            return Target::Library(name.strip_prefix("node:").unwrap_or(name));
        }
        let base_url = project.and_then(|project| project.base_url.as_deref());
        if let Some(file) = base_url.and_then(|base| self.module_at(&paths::join(base, name)?)) {
            return Target::File(file);
        }
        let is_generated = || name.starts_with('#') && paths::ancestors(path).any(|it| self.generating.contains(it));
        match self.in_package(path, name, is_require) {
            None | Some(Target::Missing) if !is_claimed && is_generated() => Target::Library(name),
            Some(target) => target,
            None if !self.packages.is_declared(path, name) && (is_claimed || self.looks_local(path, name)) => {
                Target::Missing
            }
            None => Target::Library(name),
        }
    }

    /// The paths that `paths` and aliases give for a specifier, in the order that they are tried.
    fn mapped(&self, from: FileId, name: &str) -> impl Iterator<Item = Candidate> {
        let path = self.repository.path(from);
        let configured = self.projects.of(from).into_iter().flat_map(move |project| project.candidates(name));
        let aliases = paths::ancestors(path).filter_map(|directory| self.aliases.get(directory)).flatten();
        // A development server takes a leading slash to mean the root of the package.
        let rooted =
            name.strip_prefix('/').and_then(|rest| paths::join(self.packages.around(path).next()?.directory, rest));
        let others = aliases.filter_map(move |alias| alias.apply(name)).chain(rooted);
        configured.chain(others.map(|path| Candidate { path, is_specific: true }))
    }

    /// Whether a specifier cannot be a package's name, or starts with the name of a source directory.
    fn looks_local(&self, from: &str, name: &str) -> bool {
        let is_alias = name.starts_with(['#', '/', '$']) || name.starts_with("@/") || name.starts_with("@@/");
        let root = self.packages.around(from).next().map_or("", |package| package.directory);
        let is_there = |base: &str| name.contains('/') && self.with_extension(paths::child(base, name)).is_some();
        is_alias
            || (name.starts_with('~') && !name.starts_with("~icons/"))
            || is_there(root)
            || is_there(&paths::child(root, "src"))
    }

    /// The file that a path names, with or without its extension, or as a directory.
    pub fn module_at(&self, path: &str) -> Option<FileId> {
        self.with_extension(path.to_owned()).or_else(|| self.directory_entry(path))
    }

    fn directory_entry(&self, directory: &str) -> Option<FileId> {
        let package = self.packages.at(directory);
        package
            .and_then(|package| self.main_of(package))
            .or_else(|| self.with_extension(paths::child(directory, "index")))
    }

    fn with_extension(&self, mut path: String) -> Option<FileId> {
        // The compiler takes the name of an output to mean its source.
        let sources: &[&str] = match paths::extension(&path) {
            "js" => &[".ts", ".tsx", ".js", ".jsx", ".d.ts"],
            "jsx" => &[".tsx", ".ts", ".jsx"],
            "mjs" => &[".mts", ".mjs", ".d.mts"],
            "cjs" => &[".cts", ".cjs", ".d.cts"],
            "" => &[],
            _ => match self.repository.file_at(&path) {
                Some(file) => return Some(file),
                None => &[],
            },
        };
        let stem = if sources.is_empty() { path.len() } else { path.rfind('.')? };
        let found = if sources.is_empty() { EXTENSIONS } else { sources }.iter().find_map(|extension| {
            path.truncate(stem);
            path.push_str(extension);
            self.repository.file_at(&path)
        });
        found.or_else(|| self.repository.file_at(&path[..stem]).filter(|_| sources.is_empty()))
    }

    /// The files that a pattern of `import.meta.glob` matches. A negated one follows on a line of its own.
    pub fn glob(&self, from: FileId, patterns: &str) -> Vec<FileId> {
        let mut patterns = patterns.split("\n!");
        let mut files = self.matching(from, patterns.next().unwrap_or_default());
        for negated in patterns {
            let anywhere = Globs::new(Some(negated).filter(|it| it.starts_with("**"))).unwrap_or_default();
            let left_out = self.matching(from, negated);
            files.retain(|&file| {
                left_out.binary_search(&file).is_err() && !anywhere.matches(self.repository.path(file))
            });
        }
        files
    }

    fn matching(&self, from: FileId, pattern: &str) -> Vec<FileId> {
        let pattern = pattern.split_once('?').map_or(pattern, |(pattern, _)| pattern);
        let absolute = match is_relative(pattern) {
            true => paths::join(paths::parent(self.repository.path(from)), pattern),
            false => self.mapped(from, pattern).find(|candidate| candidate.is_specific).map(|candidate| candidate.path),
        };
        let Some(pattern) = absolute else { return Vec::new() };
        let Ok(globs) = Globs::new(expand_braces(&pattern)) else { return Vec::new() };
        let prefix = &pattern[..pattern.find(['*', '{']).unwrap_or(pattern.len())];
        self.repository.files_starting_with(prefix).filter(|&file| globs.matches(self.repository.path(file))).collect()
    }

    /// Whether the globals that `declaring` defines are in scope in `file`.
    pub fn are_compiled_together(&self, file: FileId, declaring: FileId) -> bool {
        let (path, declaring_path) = (self.repository.path(file), self.repository.path(declaring));
        match self.projects.of(file) {
            Some(project) => project.includes(declaring_path),
            None => {
                let package = |path| self.packages.around(path).next().map(|package| package.directory);
                package(path) == package(declaring_path)
            }
        }
    }
}

struct Candidate {
    path: String,
    /// False for the pattern `*`, which every library's name fits too.
    is_specific: bool,
}

/// Whether a file is named like the configuration of one of the tools, as `webpack.base.conf.js` is.
fn configures(path: &str, tools: &[&str]) -> bool {
    let mut words = paths::stem(path).split('.');
    words.next().is_some_and(|tool| tools.contains(&tool))
        && words.any(|word| word.starts_with("conf") || matches!(word, "base" | "common" | "dev" | "prod"))
}

fn is_relative(name: &str) -> bool {
    matches!(name, "." | "..") || name.starts_with("./") || name.starts_with("../")
}

/// What the `*` of a pattern stands for in a name. A pattern without one must be the name.
fn star_match<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    match pattern.split_once('*') {
        Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == name).then_some(""),
    }
}

/// The entry whose pattern fits a name best, with what its `*` stands for: an exact one, else the longest prefix.
fn best_match<'e, 'n, T>(entries: &'e [(String, T)], name: &'n str) -> Option<(&'e (String, T), &'n str)> {
    let fitting = entries.iter().rev().filter_map(|entry| Some((entry, star_match(&entry.0, name)?)));
    fitting.max_by_key(|((pattern, _), _)| (pattern.find('*').unwrap_or(usize::MAX), pattern.len()))
}

/// Spells out `{a,b}`, which the glob dialect of manifests takes literally.
pub fn expand_braces(pattern: &str) -> Vec<String> {
    const MOST: usize = 64;
    let (mut spellings, mut rest) = (vec![String::new()], pattern);
    while let Some((before, after)) = rest.split_once('{')
        && let Some((options, after)) = after.split_once('}')
    {
        let spelled =
            spellings.iter().flat_map(|start| options.split(',').map(move |option| [start, before, option].concat()));
        (spellings, rest) = (spelled.take(MOST).collect(), after);
    }
    spellings.into_iter().map(|start| start + rest).collect()
}
