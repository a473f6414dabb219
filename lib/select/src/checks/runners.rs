//! What test runners load and start beside the imports of a test.

use forge_records::{
    Adapter,
    graph::{EdgeKind, File, FileStatus, Graph, Metadata, Node, NodeKind, SymbolKind},
    paths,
};
use rustc_hash::FxHashSet;

use super::{
    blind_spots::{imported, is_import},
    family,
    role::{self, Ecosystem, Role},
    words::Names,
};

const SETTINGS: &[&str] =
    &["vitest.", "vite.config.", "jest.config.", "playwright.config.", "cypress.config.", "karma.conf.", ".mocharc."];

/// The settings of Jest, Vitest, Playwright and Cypress whose values are modules to load.
const LOADING_OPTIONS: [&str; 9] = [
    "setupFiles",
    "setupFilesAfterEnv",
    "globalSetup",
    "globalTeardown",
    "testEnvironment",
    "moduleNameMapper",
    "snapshotSerializers",
    "testRunner",
    "supportFile",
];

pub struct Runners<'a> {
    /// The settings that name modules for the runner to load.
    loading: Vec<File<'a>>,
    /// The directories whose tests are type-checked as they run.
    type_checked: Vec<&'a str>,
    browsers: Names,
    processes: Names,
    class_scanners: Names,
    assertions: Names,
    type_assertions: Names,
    inline_tests: Names,
}

impl<'a> Runners<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (options, checkers) = (Names::new(LOADING_OPTIONS), Names::new(["ts-jest", "ts-node"]));
        // Vitest checks the types of its `-d` files. Settings that do not name those may have widened that to all.
        let (typecheck, type_tests) = (Names::new(["typecheck"]), Names::new(["test-d"]));
        let settings: Vec<File> = graph
            .files()
            .filter(|file| is_settings(file.path()) || paths::file_name(file.path()) == "package.json")
            .collect();
        let checks_types = |file: &&File| {
            checkers.occur_in(**file)
                || (is_settings(file.path()) && typecheck.occur_in(**file) && !type_tests.occur_in(**file))
        };
        let loads = |file: &File| options.occur_in(*file) || paths::file_name(file.path()).starts_with(".mocharc");
        Self {
            type_checked: settings.iter().filter(checks_types).map(|file| paths::parent(file.path())).collect(),
            loading: settings.into_iter().filter(loads).collect(),
            browsers: Names::new(["playwright", "puppeteer", "cypress", "webdriverio", "selenium-webdriver"]),
            processes: Names::new(["child_process", "execa", "tinyexec", "worker_threads", "nuxt test-utils"]),
            class_scanners: Names::new(["archunit", "modulith", "QuarkusTest", "MicronautTest"]),
            assertions: Names::new(["expect", "assert"]),
            type_assertions: Names::new(["expectTypeOf", "assertType", "expectType", "ts-expect-error"]),
            inline_tests: Names::new(["cfg test", "test assert"]),
        }
    }

    /// Whether the file has cases, inherits some, or looks as if it had cases that were not recognised.
    pub fn is_test(&self, file: File) -> bool {
        let has_cases =
            |file: File| file.nodes().any(|node| matches!(node.kind(), NodeKind::Test | NodeKind::TestSuite));
        let inherits_cases = || {
            let bases = file.nodes().flat_map(Node::outgoing).filter(|edge| edge.kind() == EdgeKind::Extends);
            bases.filter_map(|edge| edge.to().file()).any(has_cases)
        };
        let path = file.path();
        role::is_test_name(path)
            || family::is_unlinked_test(path)
            || (path.ends_with(".rs") && self.inline_tests.occur_anywhere_in(file))
            || has_cases(file)
            || (role::is_in_test_directory(path)
                && match file.adapter() {
                    Adapter::Java => inherits_cases(),
                    _ => {
                        is_script(file) && !is_imported(file) && !is_setup_name(path) && self.assertions.occur_in(file)
                    }
                })
    }

    /// The directories all of whose tests a runner may load this file for. It is not a test itself.
    pub fn loaded_for(&self, file: File<'a>, component_root: &'a str) -> Vec<&'a str> {
        let path = file.path();
        if is_settings(path) {
            return vec![paths::parent(path)];
        }
        if !is_script(file) {
            return Vec::new();
        }
        let (is_entry, is_setup) = (!is_imported(file), is_setup_name(path));
        let test_directory = paths::ancestors(path)
            .take_while(|directory| role::is_in_test_directory(&paths::child(directory, "")))
            .last();
        let may_name_it = |settings: &&File| {
            if is_script(**settings) {
                (is_entry || is_setup || test_directory.is_some())
                    && Names::new([paths::stem(path)]).occur_in(**settings)
            } else {
                // The values of JSON and YAML are kept out of the map.
                (is_entry || is_setup) && paths::within(paths::parent(settings.path()), path).is_some()
            }
        };
        let mut directories: Vec<&str> =
            self.loading.iter().filter(may_name_it).map(|it| paths::parent(it.path())).collect();
        if path.split('/').any(|name| name == "__mocks__") || (is_entry && is_setup) {
            directories.push(component_root);
        } else if is_entry {
            // It lies among tests and nothing imports it, so one of them loads it in some other way.
            directories.extend(test_directory);
        }
        directories
    }

    pub fn checks_types_of(&self, test: File) -> bool {
        paths::stem(test.path()).ends_with("-d")
            || self.type_assertions.occur_anywhere_in(test)
            || self.type_checked.iter().any(|directory| paths::within(directory, test.path()).is_some())
    }

    pub fn drives_browser(&self, file: File) -> bool {
        let path = file.path();
        is_script(file)
            && (paths::stem(path).ends_with(".cy")
                || (role::is_test_name(path)
                    && (path.split('/').any(|name| name == "e2e") || self.browsers.occur_in(file))))
    }

    /// Whether the test may run code that it does not name: in a browser or another process, or by scanning for it.
    pub fn runs_unnamed_code(&self, test: File) -> bool {
        let starts_programs = |file: File| self.drives_browser(file) || self.processes.occur_in(file);
        if is_script(test) {
            starts_programs(test)
                || imported(test).filter(|it| role::is_in_test_directory(it.path())).any(starts_programs)
        } else {
            self.class_scanners.occur_in(test)
        }
    }
}

/// Whether the map holds only some of what the test uses, or none.
pub fn is_unread(test: File) -> bool {
    test.status() != FileStatus::Analyzed
}

/// Whether a class in the file, a base of one, or an annotation on one starts a Spring application context.
pub fn loads_spring_context(test: File) -> bool {
    let says_so = |metadata: Metadata| metadata.get("springContext").is_some_and(|value| value == true);
    let (mut pending, mut seen) = (vec![test], FxHashSet::from_iter([test.id]));
    while let Some(file) = pending.pop().filter(|file| file.adapter() == Adapter::Java) {
        let is_member = |node: &Node| matches!(node.symbol_kind(), Some(SymbolKind::Method | SymbolKind::Field));
        for class in file.nodes().filter(|node| node.kind() != NodeKind::Test && !is_member(node)) {
            let inherited = class.outgoing().filter(|edge| match edge.kind() {
                EdgeKind::Extends | EdgeKind::Implements => true,
                EdgeKind::References => edge.to().symbol_kind() == Some(SymbolKind::Annotation),
                _ => false,
            });
            if says_so(class.metadata()) || inherited.clone().any(|edge| says_so(edge.metadata())) {
                return true;
            }
            pending.extend(inherited.filter_map(|edge| edge.to().file()).filter(|base| seen.insert(base.id)));
        }
    }
    false
}

fn is_settings(path: &str) -> bool {
    SETTINGS.iter().any(|start| paths::file_name(path).starts_with(start)) && Role::of(path) != Role::Source
}

fn is_setup_name(path: &str) -> bool {
    let stem = paths::stem(path).to_ascii_lowercase();
    ["setup", "teardown", "polyfill"].iter().any(|word| stem.contains(word))
}

fn is_script(file: File) -> bool {
    Ecosystem::of(file.path()) == Some(Ecosystem::Script)
        && !matches!(paths::extension(file.path()), "json" | "yaml" | "yml")
}

fn is_imported(file: File) -> bool {
    file.node().incoming().any(|edge| is_import(&edge))
}
