//! The applications that serve endpoints, and which files belong to each.

use std::collections::{BTreeMap, BTreeSet};

use forge_link::{
    Repository,
    http::{Adjustment, Endpoint, FinalSlash, Traffic, detours::Detours, url},
};
use forge_records::{
    graph::{FileId, Resolution},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    gateway::Gateway,
    settings::{self, Settings},
    spring_version,
};
use crate::jvm::{
    modules::{ModuleId, Modules},
    parse::spring,
};

/// A backend's place in [`Backends::all`].
pub type BackendId = usize;

pub struct Backends<'r, 'a> {
    repository: &'r Repository<'a>,
    modules: &'r Modules<'a>,
    pub all: Vec<Backend<'a>>,
    /// A library's module is part of every application that depends on it.
    by_home: FxHashMap<Home<'a>, Vec<BackendId>>,
}

pub struct Backend<'a> {
    pub home: Home<'a>,
    pub directory: String,
    /// The name of what its build makes.
    pub artifact: String,
    pub settings: Settings<'a>,
    /// `None` if it is known only at run time.
    pub context_path: Option<String>,
    /// `None` is a port that is known only at run time.
    pub ports: Vec<Option<u16>>,
    pub gateway: Option<Gateway>,
    pub detours: Detours,
    /// Whether it is a front end with routes of its own, as a Nuxt or Next application is.
    pub serves_pages: bool,
    /// It changes each path that holds one of these texts before it looks for a route.
    pub rewritten: Vec<String>,
    /// Whether it has routes that are not known, which may take a request before a wildcard does.
    pub hides_routes: bool,
    /// How its Spring mappings are matched, where later ones override earlier ones.
    adjustments: Vec<Adjustment>,
}

/// The unit of code that a file is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Home<'a> {
    Module(ModuleId),
    /// The directory of a `package.json`.
    Package(&'a str),
    /// Java code that has no build file, by its component.
    LooseJava(Option<usize>),
    LooseScript(Option<usize>),
}

impl Home<'_> {
    fn is_java(self) -> bool {
        matches!(self, Self::Module(_) | Self::LooseJava(_))
    }
}

impl<'r, 'a> Backends<'r, 'a> {
    pub fn new(repository: &'r Repository<'a>, modules: &'r Modules<'a>, traffic: &Traffic) -> Self {
        let mut backends = Self { repository, modules, all: Vec::new(), by_home: FxHashMap::default() };
        let mut settings_files: BTreeMap<Home, Vec<FileId>> = BTreeMap::new();
        let mut launched: BTreeSet<Home> = modules.applications().map(Home::Module).collect();
        for file in repository.files() {
            let path = repository.path(file);
            if repository.facts(file).has::<spring::Settings>() && settings::precedence(path).is_some() {
                settings_files.entry(backends.java_home(file)).or_default().push(file);
            } else if path.ends_with("Application.java") && path.contains("src/main/") && has_main(repository, file) {
                launched.insert(backends.java_home(file));
            }
        }
        for files in settings_files.values_mut() {
            files.sort_by_key(|&file| settings::precedence(repository.path(file)));
        }

        // Settings or endpoints make an application of a module, unless it is a part of another.
        let served = traffic.endpoints.chunk_by(|one, next| one.file == next.file).map(|it| backends.home(it[0].file));
        let hiding = traffic.adjustments.iter().filter(|(_, it)| *it == Adjustment::HidesRoutes);
        let served = served.chain(hiding.map(|&(file, _)| backends.home(file)));
        // A front end that only forwards requests is asked for them too.
        let diverting = traffic.adjustments.iter().filter(|(_, it)| matches!(it, Adjustment::Detour(_)));
        let fronts: Vec<Home> = diverting.map(|&(file, _)| backends.home(file)).filter(|it| !it.is_java()).collect();
        let served = served.chain(fronts.iter().copied());
        let candidates: BTreeSet<Home> = served.chain(settings_files.keys().chain(&launched).copied()).collect();
        let parts: FxHashSet<Home> =
            candidates.iter().flat_map(|&home| backends.span(home).into_iter().skip(1)).collect();
        let (whole, partial): (Vec<Home>, _) =
            candidates.iter().partition(|it| launched.contains(it) || !parts.contains(it));
        whole.into_iter().for_each(|home| backends.add(home, &settings_files));
        // Modules that depend on each other are all parts, and none may be lost for it.
        for home in partial {
            if !backends.by_home.contains_key(&home) {
                backends.add(home, &settings_files);
            }
        }
        let beside_pages = traffic.endpoints.iter().filter(|it| matches!(it.framework, "nitro" | "next"));
        for home in beside_pages.map(|it| backends.home(it.file)).chain(fronts).collect::<Vec<_>>() {
            if let [id] = *backends.of(home) {
                backends.all[id].serves_pages = true;
            }
        }
        for listener in &traffic.listeners {
            if let [id] = *backends.of(backends.home(listener.file)) {
                backends.all[id].ports.retain(Option::is_some);
                backends.all[id].ports.push(Some(listener.port));
            }
        }
        for (file, adjustment) in &traffic.adjustments {
            for id in backends.of(backends.home(*file)).to_vec() {
                match adjustment {
                    Adjustment::Rewrites(text) => backends.all[id].rewritten.push(text.clone()),
                    Adjustment::Detour(detour) => backends.all[id].detours.add(detour.clone()),
                    Adjustment::ContextPath(path) => {
                        backends.all[id].context_path = path.as_deref().map(|path| url::join([path]));
                    }
                    Adjustment::HidesRoutes => backends.all[id].hides_routes = true,
                    _ => backends.all[id].adjustments.push(adjustment.clone()),
                }
            }
        }
        backends
    }

    /// Gives an endpoint the rules of its application, or of the first if it is part of several.
    pub fn adjust(&self, endpoint: &mut Endpoint, home: Home<'a>) {
        let Some(&id) = self.of(home).first() else { return };
        for adjustment in &self.all[id].adjustments {
            match *adjustment {
                Adjustment::FinalSlash(rule) if endpoint.rules.final_slash != FinalSlash::Ignored => {
                    endpoint.rules.final_slash = rule;
                }
                Adjustment::IgnoresCase => endpoint.rules.ignores_case = true,
                Adjustment::AddsPrefix => endpoint.evidence = endpoint.evidence.with(Resolution::Partial),
                _ => {}
            }
        }
    }

    /// The applications that the code of a home runs in.
    pub fn of(&self, home: Home<'a>) -> &[BackendId] {
        self.by_home.get(&home).map_or(&[], Vec::as_slice)
    }

    pub fn home(&self, file: FileId) -> Home<'a> {
        let path = self.repository.path(file);
        let has_package =
            |directory: &&str| self.repository.file_at(&paths::child(directory, "package.json")).is_some();
        // A Java application serves the scripts among its resources.
        if path.ends_with(".java") || path.contains("src/main/resources/") {
            self.java_home(file)
        } else {
            let package = paths::ancestors(path).find(has_package);
            package.map_or_else(|| Home::LooseScript(self.repository.component_index(file)), Home::Package)
        }
    }

    /// Fills in the Spring placeholders of a text from a home, as far as all its applications agree.
    pub fn expand(&self, home: Home<'a>, text: &str) -> String {
        let values = self.of(home).iter().map(|&id| self.all[id].settings.expand(text));
        let known: BTreeSet<String> = values.filter(|value| !value.contains("${")).collect();
        match (known.first(), self.of(home)) {
            (Some(value), _) if known.len() == 1 => value.clone(),
            (None, &[id]) => self.all[id].settings.expand(text),
            (None, _) => Settings::default().expand(text),
            _ => text.to_owned(),
        }
    }

    /// Whether the tests of one home can load the code of another.
    pub fn sees(&self, from: Home, to: Home) -> bool {
        match (from, to) {
            (Home::Module(from), Home::Module(to)) => self.modules.distance(from, to).is_some(),
            _ => from == to,
        }
    }

    fn java_home(&self, file: FileId) -> Home<'a> {
        self.modules
            .module_of(file)
            .map_or_else(|| Home::LooseJava(self.repository.component_index(file)), Home::Module)
    }

    /// The home, then all that runs with it.
    fn span(&self, home: Home<'a>) -> Vec<Home<'a>> {
        match home {
            Home::Module(module) => self.modules.at_run_time(module).map(Home::Module).collect(),
            _ => vec![home],
        }
    }

    fn add(&mut self, home: Home<'a>, settings_files: &BTreeMap<Home, Vec<FileId>>) {
        let span = self.span(home);
        let files = span.iter().rev().filter_map(|part| settings_files.get(part)).flatten().copied();
        let settings = Settings::new(self.repository, files);
        let (directory, artifact) = match home {
            Home::Module(module) => (self.modules.directory(module).to_owned(), self.modules.name(module)),
            Home::Package(directory) => (directory.to_owned(), ""),
            Home::LooseJava(component) | Home::LooseScript(component) => {
                (component.map(|it| self.repository.manifest.components[it].root.normalized()).unwrap_or_default(), "")
            }
        };
        span.iter().for_each(|&part| self.by_home.entry(part).or_default().push(self.all.len()));
        let is_strict = home.is_java() && spring_version::is_at_least_six(self.repository, &directory);
        self.all.push(Backend {
            home,
            directory,
            artifact: artifact.to_owned(),
            context_path: settings.context_path(),
            ports: if home.is_java() { settings.ports().collect() } else { vec![None] },
            gateway: Gateway::new(&settings),
            detours: Detours::default(),
            serves_pages: false,
            rewritten: Vec::new(),
            hides_routes: false,
            adjustments: Vec::from_iter(is_strict.then_some(Adjustment::FinalSlash(FinalSlash::Exact))),
            settings,
        });
    }
}

fn has_main(repository: &Repository, file: FileId) -> bool {
    let facts = repository.facts(file);
    facts.declarations.iter().any(|declaration| &facts[declaration.name] == "main")
}
