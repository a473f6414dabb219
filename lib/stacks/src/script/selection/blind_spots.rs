//! The places where a script may be loaded without an edge, and guesses at who loads it.

use forge_records::{
    graph::{Edge, File, NodeKind, Resolution},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Scripts,
    computed::loads_only_json,
    extent::Seeds,
    importers, is_import, is_imported, is_script, is_setup_name,
    libraries::Libraries,
    mentions::{COMPUTED_IMPORT, JSX},
    settings::{Settings, file_at, is_runner_settings},
    unread::Unread,
};
use crate::selection::{
    Affected, Guess, Loaders, Reason, Role, Rules, Scene, role,
    words::{Names, Words},
};

static PATTERNS: Words = Words::new(&["import meta glob"]);
static HOOKS: Words = Words::new(&["beforeEach(", "afterEach(", "before(", "after(", "mochaHooks"]);
static CUCUMBER: Words = Words::new(&["cucumber"]);
static JSX_PRAGMA: Words = Words::new(&["jsxImportSource"]);
static DIRECTIVES: Words = Words::new(&["reference path", "reference types", "import"]);

pub struct BlindSpots<'a> {
    scene: &'a Scene<'a>,
    /// By the name of a module or component, the scripts with an unresolved use of that name. Each list of this and
    /// the next tables is handed out once, since a file needs reaching only once.
    by_name: FxHashMap<&'a str, Vec<File<'a>>>,
    /// By component, the scripts that import a name known only at run time.
    computing: FxHashMap<usize, Vec<File<'a>>>,
    /// By a directory, the scripts that import what a build would write below it.
    built: FxHashMap<String, Vec<File<'a>>>,
    /// The components whose computing scripts have been handed out.
    loaders: Loaders,
    /// The directories whose tests have been handed out, with whether only those that drive a browser were.
    set_up: FxHashSet<(&'a str, bool)>,
    /// The components whose scripts with patterns have been handed out.
    searched: FxHashSet<Option<usize>>,
    libraries: Libraries<'a>,
    unread: Unread<'a>,
    found: Vec<(Guess<'a>, Seeds)>,
}

impl<'a> BlindSpots<'a> {
    pub fn new(scene: &'a Scene<'a>, settings: &Settings) -> Self {
        let (by_name, computing, built, loaders, set_up, searched, libraries, found) = Default::default();
        let unread = Unread::new(scene);
        let mut spots = Self { scene, by_name, computing, built, loaders, set_up, searched, libraries, unread, found };
        let scripts = scene.graph.files().filter(|file| is_script(file.path()));
        for (user, node) in scripts.flat_map(|file| file.nodes().map(move |node| (file, node))) {
            for unresolved in node.unresolved().filter(|_| node.kind() != NodeKind::HttpCall) {
                let (name, reason) = (unresolved.name(), unresolved.reason());
                if reason == "computed-import" && is_settings_of_data(scene, user) {
                    // It would make every test depend on all code.
                } else if reason == "computed-import" {
                    spots.computing.entry(node.component_index().unwrap_or_default()).or_default().push(user);
                } else if name.starts_with('.') {
                    let source = paths::join(paths::parent(user.path()), name).and_then(source_of_output);
                    source.into_iter().for_each(|directory| spots.built.entry(directory).or_default().push(user));
                } else if reason == "module-not-found" && settings.resolves(scene.graph, user, name) {
                    // The tracer follows such an import by name.
                } else if reason == "module-not-found" || (name.starts_with(char::is_uppercase) && !is_member(reason)) {
                    spots.by_name.entry(role::module_name(name)).or_default().push(user);
                }
            }
        }
        spots
    }

    /// Each with what is then affected in it.
    pub fn users(&mut self, affected: &[Affected<'a>], settings: &Settings<'a>) -> Vec<(Guess<'a>, Seeds)> {
        for (index, item) in affected.iter().enumerate() {
            if item.role != Role::Prose {
                self.add_loaders(index, item, settings);
            }
            for &loader in settings.loaders_of(item.path) {
                match is_script(loader.path()) {
                    true => {
                        self.add_all([loader], Guess { reason: Reason::RunnerSetup, ..Guess::by_name(loader, index) })
                    }
                    false => self.add_tests_under(loader, index),
                }
            }
            if let Some(file) = item.file.filter(|_| is_script(item.path)) {
                self.add_runner_conventions(index, file, settings);
            }
        }
        self.add_former_importers(affected);
        std::mem::take(&mut self.found)
    }

    fn add_all(&mut self, users: impl IntoIterator<Item = File<'a>>, like: Guess<'a>) {
        self.found.extend(users.into_iter().map(|user| (Guess { user, ..like }, Seeds::whole())));
    }

    fn add_unsure(&mut self, users: impl IntoIterator<Item = File<'a>>, index: usize, seeds: &Seeds) {
        self.found.extend(users.into_iter().map(|user| (Guess::new(user, index, Reason::MayUse), seeds.clone())));
    }

    fn add_loaders(&mut self, index: usize, item: &Affected<'a>, settings: &Settings) {
        let scene = self.scene;
        if is_script(item.path) {
            let named = self.by_name.remove(role::module_name(item.path));
            self.add_unsure(named.into_iter().flatten(), index, &Seeds::whole());
        }
        let unread = self.unread.importers(item, settings);
        self.add_unsure(unread, index, &Seeds::whole());
        if role::is_test_name(item.path) || !(item.is_changed() || is_script(item.path)) {
            return;
        }
        if !role::is_test_path(item.path) && !self.built.is_empty() {
            let users: Vec<File> =
                paths::ancestors(item.path).filter_map(|it| self.built.remove(it)).flatten().collect();
            self.add_unsure(users, index, &Seeds::whole());
        }
        if let Some(component) = item.component.filter(|_| !role::is_test_path(item.path)) {
            let users = self.libraries.users_of(scene, settings, &scene.roots[component]);
            self.add_unsure(users, index, &Seeds::whole());
        }
        for component in item.component.map(|it| scene.new_loaders(it, &mut self.loaders)).unwrap_or_default() {
            let computing = self.computing.remove(&component);
            self.add_unsure(computing.into_iter().flatten(), index, &Seeds::of_name(COMPUTED_IMPORT));
        }
        // A pattern has edges only to the matches that are in the map.
        if item.file.is_none() && self.searched.insert(item.component) {
            let is_by_pattern = |edge: Edge| is_import(&edge) && edge.evidence().resolution == Resolution::Partial;
            let near = item.component.into_iter().flat_map(|it| scene.files_of(it)).filter(|it| is_script(it.path()));
            let globbing = near.filter(|&file| PATTERNS.occur_in(file) || file.node().outgoing().any(is_by_pattern));
            self.add_unsure(globbing, index, &Seeds::whole());
        }
    }

    fn add_runner_conventions(&mut self, index: usize, file: File<'a>, settings: &Settings) {
        let (scene, path) = (self.scene, file.path());
        if let Some((above, below)) = path.split_once("__mocks__/") {
            // A mock beside a module stands in for that. Any other stands in for a package, unasked.
            let real = file_at(scene.graph, &[above, below.rsplit_once('.').map_or(below, |it| it.0)].concat());
            match real.filter(|_| !above.is_empty() && above.trim_end_matches('/') != scene.root_of(file)) {
                Some(real) => self.add_all(importers(real), Guess::by_name(file, index)),
                None => self.add_tests_under(file, index),
            }
        } else if is_runner_settings(path) || (!is_imported(file) && self.may_be_setup(file, settings)) {
            self.add_tests_under(file, index);
        }
        if matches!(role::module_name(path), "jsx-runtime" | "jsx-dev-runtime") {
            let users = scene.graph.files().filter(|&user| self.may_compile_with(user, path, settings));
            self.add_unsure(users.collect::<Vec<_>>(), index, &Seeds::of_name(JSX));
        }
        if let Some(component) = file.node().component_index().filter(|_| CUCUMBER.occur_in(file)) {
            let features = scene.files_of(component).filter(|it| it.path().ends_with(".feature"));
            self.add_all(features, Guess::by_name(file, index));
        }
    }

    fn may_be_setup(&self, entry: File, settings: &Settings) -> bool {
        // Mocha loads every file of its directory, and the hooks of one without cases hold for all.
        let has_root_hooks = || role::is_in_test_directory(entry.path()) && self.scene.spells(entry, &HOOKS);
        !self.scene.is_test(entry) && (settings.is_incomplete || is_setup_name(entry.path()) || has_root_hooks())
    }

    /// Whether the JSX of a script may be compiled to calls of a runtime.
    fn may_compile_with(&self, user: File, runtime: &str, settings: &Settings) -> bool {
        if !matches!(paths::extension(user.path()), "tsx" | "jsx" | "js") {
            return false;
        }
        let text = Some(user).filter(|&user| JSX_PRAGMA.occur_anywhere_in(user)).and_then(|user| self.scene.text(user));
        let pragma = text.and_then(|text| {
            text.split_once("@jsxImportSource")?.1.split([' ', '*', '\n', '\r']).find(|it| !it.is_empty())
        });
        match pragma {
            Some(source) if source.starts_with('.') => {
                paths::join(paths::parent(user.path()), source).is_none_or(|directory| {
                    paths::within(&directory, runtime).is_some_and(|rest| rest.starts_with("jsx-"))
                })
            }
            Some(_) => true,
            None => settings.names_jsx_runtime,
        }
    }

    /// Adds the tests of the package whose runner loads a file.
    fn add_tests_under(&mut self, loaded: File<'a>, index: usize) {
        let (scene, name) = (self.scene, paths::file_name(loaded.path()));
        let package =
            paths::ancestors(loaded.path()).find(|it| scene.graph.file_at(&paths::child(it, "package.json")).is_some());
        // Vite looks for its settings only where it starts, so those below a package are of an application there.
        let own = Some(paths::parent(loaded.path())).filter(|_| name.starts_with("vite.config."));
        let directory = own.or(package).unwrap_or(scene.root_of(loaded));
        let is_for_browsers = name.starts_with("playwright.") || name.starts_with("cypress.");
        if self.set_up.insert((directory, is_for_browsers)) {
            let tests =
                scene.graph.files_below(directory).filter(|&file| is_script(file.path()) && scene.is_test(file));
            let tests = tests.filter(|&test| !is_for_browsers || Scripts.starts_programs(test));
            // The tests are affected, and nothing that imports them is.
            let like = Guess { reason: Reason::RunnerSetup, ..Guess::by_name(loaded, index) };
            self.found.extend(tests.map(|user| (Guess { user, ..like }, Seeds::default())));
        }
    }

    /// The importers of deleted code now have an unresolved import, or one of a file that it used to shadow.
    fn add_former_importers(&mut self, affected: &[Affected<'a>]) {
        let is_deleted = |(_, item): &(usize, &Affected)| item.file.is_none() && is_script(item.path);
        let deleted: Vec<(usize, &Affected)> = affected.iter().enumerate().filter(is_deleted).collect();
        if deleted.is_empty() {
            return;
        }
        let names = Names::new(deleted.iter().map(|(_, item)| role::module_name(item.path)));
        let indexes = deleted.iter().filter(|(_, item)| paths::stem(item.path) == "index");
        let indexes: FxHashMap<&str, usize> = indexes.map(|&(index, item)| (paths::parent(item.path), index)).collect();
        for file in self.scene.graph.files().filter(|file| is_script(file.path())) {
            // The compiler follows `/// <reference path>`, and an `import` in JSDoc.
            let directed = || names.found_anywhere_in(file).next().filter(|_| DIRECTIVES.occur_in_comments_of(file));
            // An `index` file is also imported as `..` or by its package's name, neither of which holds its directory's.
            let by_directory = || {
                let is_specifier = |name: &str| name.starts_with(['.', '@']) || name.contains('/');
                let any =
                    || indexes.values().min().filter(|_| file.node().unresolved().any(|it| is_specifier(it.name())));
                paths::ancestors(file.path()).find_map(|above| indexes.get(above)).or_else(any).copied()
            };
            let named = names.found_in(file).next().or_else(directed).map(|at| deleted[at].0);
            if let Some(index) = named.or_else(by_directory) {
                self.add_unsure([file], index, &Seeds::whole());
            }
        }
    }
}

pub fn uses_cucumber(scene: &Scene, file: File) -> bool {
    let package = scene.graph.file_at(&paths::child(scene.root_of(file), "package.json"));
    package.is_some_and(|package| CUCUMBER.occur_in(package))
}

/// Whether a runner's settings compute only the paths of JSON files, such as a `tsconfig.json` whose aliases they copy.
fn is_settings_of_data(scene: &Scene, file: File) -> bool {
    is_runner_settings(file.path()) && scene.text(file).is_some_and(|text| loads_only_json(file.path(), text))
}

fn is_member(reason: &str) -> bool {
    matches!(reason, "unknown-receiver" | "unknown-member" | "unknown-export")
}

/// The directory whose sources a build would turn into this path.
fn source_of_output(path: String) -> Option<String> {
    let is_output =
        |directory: &&str| matches!(paths::file_name(directory), "dist" | "build" | "lib" | "out" | "esm" | "cjs");
    paths::ancestors(&paths::child(&path, "_")).filter(is_output).last().map(|output| paths::parent(output).to_owned())
}
