//! Which `tsconfig.json` a file is compiled under, and what that says after all it extends.

use std::sync::OnceLock;

use forge_link::{Fragment, Repository};
use forge_records::{
    graph::{EdgeKind, Evidence, FileId},
    paths,
};
use rustc_hash::FxHashMap;

use super::{Candidate, best_match, is_relative, packages::Packages};
use crate::script::parse::TsConfig;

/// How many configurations may be read for one, which also ends cycles.
const MOST_CONFIGS: usize = 32;

pub struct Projects<'a> {
    all: Vec<Project>,
    /// The projects that are looked at for a file in a directory, the likeliest first.
    by_directory: FxHashMap<&'a str, Vec<usize>>,
    owners: Vec<(&'a str, OnceLock<Option<usize>>)>,
}

/// Every path here starts at the root of the repository.
#[derive(Default)]
pub struct Project {
    pub base_url: Option<String>,
    pub root_dir: Option<String>,
    pub root_dirs: Vec<String>,
    pub out_dir: Option<String>,
    /// Whether it is a `tsconfig.json` or `jsconfig.json`, which tools find unasked.
    is_default: bool,
    paths: Vec<(String, Vec<String>)>,
    files: Vec<String>,
    include: Vec<String>,
    exclude: Vec<String>,
}

impl<'a> Projects<'a> {
    pub fn new(repository: &Repository<'a>, packages: &Packages<'a>) -> Self {
        let reader = Reader { repository, packages };
        let files = repository.files_with::<TsConfig>();
        let all: Vec<Project> = files.iter().map(|&file| reader.project(file)).collect();

        let mut by_directory: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        let mut order: Vec<usize> = (0..files.len()).collect();
        order.sort_by_key(|&index| (!all[index].is_default, paths::stem(repository.path(files[index])) != "tsconfig"));
        for index in order {
            let listed = by_directory.entry(paths::parent(repository.path(files[index]))).or_default();
            for referenced in reader.reachable(files[index], |config| &config.references) {
                listed.extend(files.binary_search(&referenced).ok().filter(|index| !listed.contains(index)));
            }
        }
        let owners =
            (0..repository.file_count() as u32).map(|file| (repository.path(FileId(file)), OnceLock::new())).collect();
        Self { all, by_directory, owners }
    }

    /// Joins each configuration to those that it extends or refers to.
    pub fn link(repository: &Repository<'a>, packages: &Packages<'a>, fragment: &mut Fragment) {
        let reader = Reader { repository, packages };
        for (file, config) in
            repository.files_with::<TsConfig>().into_iter().filter_map(|file| Some((file, reader.config(file)?)))
        {
            for other in config.extends.iter().chain(&config.references).filter_map(|name| reader.locate(file, name)) {
                fragment.edge(EdgeKind::DependsOn, file.node(), other.node(), None, Evidence::DECLARED);
            }
        }
    }

    /// The nearest project that includes the file. Bundlers apply the nearest one even to files that it leaves out.
    pub fn of(&self, file: FileId) -> Option<&Project> {
        let (path, owner) = &self.owners[file.index()];
        let owner = owner.get_or_init(|| {
            let nearby = || paths::ancestors(path).flat_map(|directory| self.in_directory(directory));
            let including = nearby().find(|&index| self.all[index].includes(path));
            including.or_else(|| {
                nearby().find(|&index| !self.all[index].paths.is_empty() || self.all[index].base_url.is_some())
            })
        });
        owner.map(|index| &self.all[index])
    }

    pub fn at(&self, directory: &str) -> impl Iterator<Item = &Project> {
        self.in_directory(directory).map(|index| &self.all[index])
    }

    fn in_directory(&self, directory: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.by_directory.get(directory).into_iter().flatten().copied()
    }
}

impl Project {
    pub fn includes(&self, path: &str) -> bool {
        let fits = |patterns: &[String]| patterns.iter().any(|pattern| covers(pattern, path));
        self.files.iter().any(|file| file == path) || (fits(&self.include) && !fits(&self.exclude))
    }

    pub(super) fn candidates(&self, name: &str) -> impl Iterator<Item = Candidate> {
        best_match(&self.paths, name).into_iter().flat_map(|((pattern, targets), star)| {
            let paths = targets.iter().filter_map(move |target| paths::join("", &target.replacen('*', star, 1)));
            paths.map(move |path| Candidate { path, is_specific: pattern != "*" })
        })
    }
}

/// Whether a pattern of `include` or `exclude` matches a file or one of its directories. Compiling a glob set for each
/// project would cost more than all the matching does.
fn covers(pattern: &str, path: &str) -> bool {
    let (pattern, path) = match pattern.find(['*', '?']) {
        None => return paths::within(pattern, path).is_some(),
        Some(wildcard) => match paths::within(paths::parent(&pattern[..=wildcard]), path) {
            Some(rest) => (&pattern[pattern[..wildcard].rfind('/').map_or(0, |at| at + 1)..], rest),
            None => return false,
        },
    };
    let segments: smallvec::SmallVec<[&str; 8]> = pattern.split('/').chain(["**"]).collect();
    let names: smallvec::SmallVec<[&str; 8]> = path.split('/').collect();
    fits(
        &segments,
        &names,
        |&it| it == "**",
        |segment, name| {
            fits(
                segment.as_bytes(),
                name.as_bytes(),
                |&it| it == b'*',
                |wanted, byte| *wanted == b'?' || wanted == byte,
            )
        },
    )
}

/// Matches a sequence against a pattern in which a star stands for any run of items.
fn fits<T>(pattern: &[T], items: &[T], is_star: impl Fn(&T) -> bool, matches: impl Fn(&T, &T) -> bool) -> bool {
    let (mut place, mut item, mut last_star) = (0, 0, None);
    while item < items.len() {
        match (pattern.get(place), last_star) {
            (Some(wanted), _) if is_star(wanted) => (place, last_star) = (place + 1, Some((place + 1, item))),
            (Some(wanted), _) if matches(wanted, &items[item]) => (place, item) = (place + 1, item + 1),
            (_, Some((after, start))) => (place, item, last_star) = (after, start + 1, Some((after, start + 1))),
            _ => return false,
        }
    }
    pattern[place..].iter().all(is_star)
}

struct Reader<'r, 'a> {
    repository: &'r Repository<'a>,
    packages: &'r Packages<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn config(&self, file: FileId) -> Option<&'a TsConfig> {
        self.repository.facts(file).body()
    }

    /// A configuration, and then all that it leads to, depth first and in the order written.
    fn reachable(&self, file: FileId, next: impl Fn(&TsConfig) -> &Vec<String>) -> Vec<FileId> {
        self.walk(file, |config| next(config).iter().rev().collect())
    }

    /// Depth first, taking the last of `next` first.
    fn walk(&self, file: FileId, next: impl Fn(&'a TsConfig) -> Vec<&'a String>) -> Vec<FileId> {
        let (mut found, mut pending) = (Vec::new(), vec![file]);
        while let Some(file) = pending.pop().filter(|_| found.len() < MOST_CONFIGS) {
            if let Some(config) = self.config(file).filter(|_| !found.contains(&file)) {
                found.push(file);
                pending.extend(next(config).into_iter().filter_map(|name| self.locate(file, name)));
            }
        }
        found
    }

    fn locate(&self, from: FileId, name: &str) -> Option<FileId> {
        let from = self.repository.path(from);
        let at = |path: String| {
            let spellings = [format!("{path}.json"), paths::child(&path, "tsconfig.json"), path];
            spellings
                .iter()
                .rev()
                .filter_map(|path| self.repository.file_at(path))
                .find(|&file| self.config(file).is_some())
        };
        at(paths::join(paths::parent(from), name)?).or_else(|| {
            let (package, subpath) = self.packages.named(from, name).filter(|_| !is_relative(name))?;
            package.targets(&subpath, false).into_iter().chain(paths::join(package.directory, &subpath)).find_map(at)
        })
    }

    fn project(&self, file: FileId) -> Project {
        let path = self.repository.path(file);
        // A later entry of `extends` overrides an earlier one.
        let chain = self.walk(file, |config| config.extends.iter().collect());
        let chain: Vec<(&str, &TsConfig)> = chain
            .into_iter()
            .filter_map(|file| Some((paths::parent(self.repository.path(file)), self.config(file)?)))
            .collect();
        let absolute = |directory: &str, relative: &str| match relative.strip_prefix("${configDir}") {
            Some(rest) => paths::join(paths::parent(path), rest),
            None => paths::join(directory, relative),
        };
        let one = |field: fn(&TsConfig) -> &Option<String>| {
            chain.iter().find_map(|(directory, config)| absolute(directory, field(config).as_ref()?))
        };
        let many = |field: fn(&TsConfig) -> &Option<Vec<String>>| {
            let (directory, list) =
                chain.iter().find_map(|(directory, config)| Some((directory, field(config).as_ref()?)))?;
            Some(list.iter().filter_map(|it| absolute(directory, it)).collect::<Vec<_>>())
        };
        let (base_url, files) = (one(|it| &it.base_url), many(|it| &it.files));
        let mapped = chain.iter().find_map(|(directory, config)| {
            let base = base_url.as_deref().unwrap_or(directory);
            let absolute = |targets: &[String]| targets.iter().filter_map(|target| absolute(base, target)).collect();
            Some(config.paths.as_ref()?.iter().map(|(pattern, targets)| (pattern.clone(), absolute(targets))).collect())
        });
        let is_default = matches!(paths::file_name(path), "tsconfig.json" | "jsconfig.json");
        let everything = files.is_none().then(|| vec![paths::parent(path).to_owned()]);
        Project {
            is_default,
            paths: mapped.unwrap_or_default(),
            include: many(|it| &it.include).or(everything).unwrap_or_default(),
            exclude: many(|it| &it.exclude).unwrap_or_default(),
            files: files.unwrap_or_default(),
            root_dir: one(|it| &it.root_dir),
            root_dirs: many(|it| &it.root_dirs).unwrap_or_default(),
            out_dir: one(|it| &it.out_dir),
            base_url,
        }
    }
}

/// Whether a pattern of `workspaces` names a directory.
pub fn names_directory(pattern: &str, directory: &str) -> bool {
    let sentinel = |path: &str| paths::child(path, "package.json");
    covers(&sentinel(pattern), &sentinel(directory))
}
