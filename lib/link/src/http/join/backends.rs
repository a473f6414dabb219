//! The applications that serve endpoints, and which files belong to each.

use std::collections::BTreeSet;

use forge_records::graph::{FileId, Resolution};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    gateway::Gateway,
    homes::{Home, Homes},
};
use crate::{
    Repository,
    http::{Adjustment, Endpoint, FinalSlash, Setup, Standing, Traffic, Values, detours::Detours, url},
};

/// A backend's place in [`Backends::all`].
pub type BackendId = usize;

pub struct Backends<'r, 'a> {
    homes: Homes<'r, 'a>,
    pub all: Vec<Backend<'r>>,
    /// A library's unit is part of every application that depends on it.
    by_home: FxHashMap<Home, Vec<BackendId>>,
}

/// An application, with what its code has changed in it.
pub struct Backend<'r> {
    pub home: Home,
    pub directory: String,
    pub artifact: Option<&'r str>,
    pub setup: &'r Setup,
    /// That of its setup, unless its code sets another.
    pub context_path: Option<String>,
    /// Those of its setup, and those that its code listens on.
    pub ports: Vec<Option<u16>>,
    pub gateway: Option<Gateway<'r>>,
    pub detours: Detours,
    /// Whether it is a front end with routes of its own.
    pub serves_pages: bool,
    /// It changes each path that holds one of these texts before it looks for a route.
    pub rewritten: Vec<String>,
    /// Whether it has routes that are not known, which may take a request before a wildcard does.
    pub hides_routes: bool,
    /// The starts of the paths that libraries may serve.
    pub library_paths: Vec<String>,
    /// How its routes are matched, where later ones override earlier ones.
    adjustments: Vec<Adjustment>,
}

impl<'r, 'a> Backends<'r, 'a> {
    pub fn new(repository: &Repository, homes: Homes<'r, 'a>, traffic: &Traffic) -> Self {
        let front_ends = homes.front_ends(traffic);
        let mut candidates: BTreeSet<Home> =
            homes.all().filter(|&home| homes.unit(home).standing != Standing::Plain).collect();
        candidates.extend(&front_ends);
        let mut backends = Self { homes, all: Vec::new(), by_home: FxHashMap::default() };
        for of_file in traffic.endpoints.chunk_by(|one, next| one.file == next.file) {
            candidates.insert(backends.home(of_file[0].file));
        }
        for (file, adjustment) in &traffic.adjustments {
            if *adjustment == Adjustment::HidesRoutes {
                candidates.insert(backends.home(*file));
            }
        }
        backends.add_applications(repository, &candidates);

        for home in front_ends {
            if let [id] = *backends.of(home) {
                backends.all[id].serves_pages = true;
            }
        }
        for listener in &traffic.listeners {
            if let [id] = *backends.of(backends.home(listener.file)) {
                let ports = &mut backends.all[id].ports;
                ports.retain(Option::is_some);
                ports.push(Some(listener.port));
            }
        }
        for (file, adjustment) in &traffic.adjustments {
            for id in backends.of(backends.home(*file)).to_vec() {
                backends.all[id].take(adjustment);
            }
        }
        backends
    }

    /// Gives an endpoint the rules of its application, or of the first if it is part of several.
    pub fn adjust(&self, endpoint: &mut Endpoint, home: Home) {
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
    pub fn of(&self, home: Home) -> &[BackendId] {
        self.by_home.get(&home).map_or(&[], Vec::as_slice)
    }

    pub fn home(&self, file: FileId) -> Home {
        self.homes.of(file)
    }

    /// Fills in the placeholders of a text from a home, as far as all its applications agree.
    pub fn fill_in(&self, home: Home, text: &str) -> String {
        let fill_in = self.homes.hosting(home).fill_in;
        let filled_by = |id: BackendId| fill_in(&self.all[id].setup.values, text);
        let values = self.of(home).iter().map(|&id| filled_by(id));
        let known: BTreeSet<String> = values.filter(|value| !value.contains("${")).collect();
        match (known.first(), self.of(home)) {
            (Some(value), _) if known.len() == 1 => value.clone(),
            (Some(_), _) => text.to_owned(),
            (None, &[id]) => filled_by(id),
            (None, _) => fill_in(&Values::new(), text),
        }
    }

    /// `path` is that of a file in the home.
    pub fn has_url_templates(&self, home: Home, path: &str) -> bool {
        let hosting = self.homes.hosting(home);
        hosting.has_url_templates && (hosting.owns)(path)
    }

    /// Whether the tests of one home can load the code of another.
    pub fn sees(&self, from: Home, to: Home) -> bool {
        self.homes.sees(from, to)
    }

    /// A candidate that runs with another is a part of that one, unless it is launched.
    fn add_applications(&mut self, repository: &Repository, candidates: &BTreeSet<Home>) {
        let parts: FxHashSet<Home> = candidates.iter().flat_map(|&home| self.homes.span(home).skip(1)).collect();
        for &home in candidates {
            if self.homes.unit(home).standing == Standing::Launched || !parts.contains(&home) {
                self.add(repository, home);
            }
        }
        // Units that depend on each other are all parts, and none may be lost for it.
        for &home in candidates {
            if !self.by_home.contains_key(&home) {
                self.add(repository, home);
            }
        }
    }

    fn add(&mut self, repository: &Repository, home: Home) {
        for part in self.homes.span(home) {
            self.by_home.entry(part).or_default().push(self.all.len());
        }
        let (unit, setup) = (self.homes.unit(home), self.homes.setup(home));
        let mut backend = Backend {
            home,
            directory: unit.place.directory(repository),
            artifact: unit.artifact.as_deref(),
            setup,
            context_path: setup.context_path.clone(),
            ports: setup.ports.clone(),
            gateway: Gateway::new(&setup.gateway_routes),
            detours: Detours::default(),
            serves_pages: false,
            rewritten: Vec::new(),
            hides_routes: false,
            library_paths: Vec::new(),
            adjustments: Vec::new(),
        };
        unit.adjustments.iter().for_each(|adjustment| backend.take(adjustment));
        self.all.push(backend);
    }
}

impl crate::events::Surroundings for Backends<'_, '_> {
    fn fill_in(&self, file: FileId, text: &str) -> String {
        self.fill_in(self.home(file), text)
    }

    fn run_together(&self, one: FileId, other: FileId) -> bool {
        let (one, other) = (self.home(one), self.home(other));
        let share_application = || self.of(one).iter().any(|backend| self.of(other).contains(backend));
        one == other || share_application() || self.sees(one, other) || self.sees(other, one)
    }
}

impl Backend<'_> {
    fn take(&mut self, adjustment: &Adjustment) {
        match adjustment {
            Adjustment::Rewrites(text) => self.rewritten.push(text.clone()),
            Adjustment::Detour(detour) => self.detours.add(detour.clone()),
            Adjustment::ContextPath(path) => {
                self.context_path = path.as_deref().map(|path| url::join([path]));
            }
            Adjustment::HidesRoutes => self.hides_routes = true,
            Adjustment::HidesRoutesUnder(start) => self.library_paths.push(start.clone()),
            _ => self.adjustments.push(adjustment.clone()),
        }
    }
}
