//! What the settings of runners and compilers say: which files a runner loads, how it maps the names of modules, and
//! which tests are type-checked. Start at [`Settings::read`].
//!
//! The map keeps no values of settings, so the files are read. Any string that is the path of a file counts as loading
//! it, whatever the option, unless that is known to list files for another purpose.

use std::collections::BTreeSet;

use forge_records::{
    glob,
    graph::{File, Graph},
    paths,
};
use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use rayon::prelude::*;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FAMILY, is_script, outline::Source};
use crate::selection::{Scene, role, tokens, words::Words};

const RUNNER_FILES: [&str; 12] = [
    "vitest.config.",
    "vitest.workspace.",
    "vite.config.",
    "jest.config.",
    "playwright.config.",
    "cypress.config.",
    "karma.conf.",
    "ava.config.",
    "babel.config.",
    ".babelrc",
    ".mocharc",
    "bunfig.",
];
const LISTING_OPTIONS: [&str; 20] = [
    "include",
    "exclude",
    "includeSource",
    "coverage",
    "collectCoverageFrom",
    "coveragePathIgnorePatterns",
    "coverageThreshold",
    "testPathIgnorePatterns",
    "build",
    "optimizeDeps",
    "pack",
    "lint",
    "fmt",
    "benchmark",
    "name",
    "displayName",
    "inline",
    "external",
    "noExternal",
    "dedupe",
];
/// What follows one of these in a command says where it runs, and is not loaded.
const CHOOSING_WORDS: [&str; 9] = [
    "--project",
    "--projects",
    "--selectProjects",
    "--ignoreProjects",
    "--filter",
    "-F",
    "--workspace",
    "workspace",
    "--scope",
];
const PACKAGE_OPTIONS: [&str; 5] = ["jest", "mocha", "ava", "babel", "tap"];

static LOADING_OPTIONS: Words = Words::new(&["setupFiles", "globalSetup", "moduleNameMapper", "testEnvironment"]);
static NAME_MAPPER: Words = Words::new(&["moduleNameMapper"]);
static KEPT_IMPORTS: Words =
    Words::new(&["verbatimModuleSyntax", "preserveValueImports", "importsNotUsedAsValues", "onlyRemoveTypeImports"]);
static CHECKERS: Words = Words::new(&["ts-jest", "ts-node", "jest-preset-angular"]);
static ENVIRONMENTS: Words = Words::new(&["jest-environment", "vitest-environment"]);
static JSX_SOURCE: Words = Words::new(&["importSource"]);

#[derive(Default)]
pub struct Settings<'a> {
    pub mappings: Vec<Mapping<'a>>,
    pub names_jsx_runtime: bool,
    /// Whether some test fails if its types do not check.
    pub has_checked_types: bool,
    /// Whether Jest maps the names of modules, which it does for the imports of installed libraries too.
    pub maps_names: bool,
    /// Whether some settings could not be read.
    pub is_incomplete: bool,
    /// By a path, the settings that name it.
    loaders: FxHashMap<&'a str, Vec<File<'a>>>,
    /// Patterns of the tests that are type-checked as they run.
    type_checked: Vec<String>,
    keeping_imports: FxHashSet<&'a str>,
    /// By their directories.
    package_names: FxHashMap<String, String>,
}

/// An alias, or an entry of Jest's `moduleNameMapper`.
pub struct Mapping<'a> {
    /// The directory whose scripts it holds for.
    pub scope: &'a str,
    pub pattern: Regex,
    /// What a script must hold for the pattern to match.
    pub words: String,
    /// What every target starts with.
    pub start: String,
    replacement: String,
    /// Whether what the pattern does not match is kept.
    is_partial: bool,
}

/// A string in settings.
struct Value {
    /// The keys around it, outermost first.
    keys: Vec<String>,
    text: String,
    /// In `{ find: /pattern/, replacement }`, the pattern.
    is_pattern: bool,
}

impl<'a> Settings<'a> {
    pub fn read(scene: &'a Scene<'a>) -> Self {
        let mut settings = Self::default();
        let (mut files, mut with_environment) = (Vec::new(), Vec::new());
        for file in scene.graph.files() {
            let (path, name) = (file.path(), paths::file_name(file.path()));
            let is_compiler =
                name.starts_with("tsconfig") || name.starts_with("jsconfig") || name.starts_with("deno.json");
            if is_compiler || is_settings(file) {
                settings.names_jsx_runtime |= JSX_SOURCE.occur_in(file);
                settings.maps_names |= NAME_MAPPER.occur_in(file);
                if KEPT_IMPORTS.occur_in(file) {
                    settings.keep_imports_under(file);
                }
                files.extend(Some(file).filter(|_| !is_compiler));
            }
            settings.has_checked_types |= is_script(path) && is_type_test(path);
            if is_script(path) && ENVIRONMENTS.occur_in_comments_of(file) {
                with_environment.push(file);
            }
        }
        let read: Vec<_> =
            files.into_par_iter().map(|file| (file, scene.text(file).map(|it| values(file.path(), it)))).collect();
        let packages = packages(&read);
        settings.package_names = packages.iter().map(|(&name, &directory)| (directory.into(), name.into())).collect();
        for (file, values) in &read {
            settings.is_incomplete |= values.is_none();
            settings.add(scene, *file, values.as_deref().unwrap_or_default(), &packages);
        }
        for test in with_environment {
            let after_pragmas = scene.text(test).unwrap_or_default().split("-environment ").skip(1);
            let bases = [paths::parent(test.path()), scene.root_of(test)];
            for name in after_pragmas.filter_map(|rest| rest.split_whitespace().next()) {
                for loaded in named_files(scene.graph, bases, &packages, name) {
                    settings.loaders.entry(loaded.path()).or_default().push(test);
                }
            }
        }
        settings.has_checked_types |= !settings.type_checked.is_empty();
        settings
    }

    pub fn loaders_of(&self, path: &str) -> &[File<'a>] {
        self.loaders.get(path).map_or(&[], Vec::as_slice)
    }

    /// The name of the package in a directory.
    pub fn package_in(&self, directory: &str) -> Option<&str> {
        self.package_names.get(directory).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Whether a runner maps a script's specifier to a file.
    pub fn resolves(&self, graph: &Graph, script: File, specifier: &str) -> bool {
        let mappings = self.mappings.iter().filter(|mapping| paths::within(mapping.scope, script.path()).is_some());
        mappings.filter_map(|mapping| mapping.target(specifier)).any(|path| file_at(graph, &path).is_some())
    }

    pub fn checks_types_of(&self, test: File) -> bool {
        is_type_test(test.path()) || self.type_checked.iter().any(|pattern| glob::overlap(pattern, test.path()))
    }

    pub fn keeps_imports(&self, file: File) -> bool {
        paths::ancestors(file.path()).any(|directory| self.keeping_imports.contains(directory))
    }

    /// The option holds below its file, and below those that extend it.
    fn keep_imports_under(&mut self, file: File<'a>) {
        let (mut pending, mut seen) = (vec![file], FxHashSet::default());
        while let Some(file) = pending.pop() {
            if seen.insert(file.id) {
                self.keeping_imports.insert(paths::parent(file.path()));
                pending.extend(file.node().incoming().filter_map(|edge| edge.from().file()));
            }
        }
    }

    fn add(&mut self, scene: &'a Scene<'a>, file: File<'a>, values: &[Value], packages: &FxHashMap<&str, &str>) {
        let (directory, root) = (paths::parent(file.path()), scene.root_of(file));
        if CHECKERS.occur_in(file) || values.iter().any(|value| value.text.contains("ts-jest")) {
            self.type_checked.push(paths::child(root, "**"));
        }
        let is_package = paths::file_name(file.path()) == "package.json";
        let mut find = None;
        for value in values.iter().filter(|value| !is_package || bears_on_tests(value)) {
            let has = |key: &str| value.keys.iter().any(|it| it == key);
            let key = value.keys.last().map_or("", String::as_str);
            if has("typecheck") && key == "include" {
                // The dialect has no groups such as `?(c|m)`, so the pattern is cut before the first.
                let plain =
                    value.text.split(['(', '[']).next().unwrap_or_default().trim_end_matches(['?', '@', '+', '!']);
                self.type_checked.extend(paths::join(directory, &format!("{plain}*")));
            } else if has("alias") && key == "find" {
                find = Some(value);
            } else if has("alias") || has("moduleNameMapper") {
                let (name, is_pattern) = match find.take().filter(|_| key == "replacement") {
                    Some(find) => (&*find.text, find.is_pattern),
                    None => (key, has("moduleNameMapper")),
                };
                let bases = BTreeSet::from([directory, root]);
                let mapping = |base| Mapping::new(root, base, name, is_pattern, has("alias"), &value.text);
                self.mappings.extend(bases.into_iter().filter_map(mapping));
            } else if !LISTING_OPTIONS.iter().any(|option| has(option)) {
                let words = value.text.split([' ', '=', '\'', '"']).filter(|word| !word.is_empty());
                let before = [""].into_iter().chain(words.clone());
                let words = words.zip(before).filter(|(_, before)| !CHOOSING_WORDS.contains(before)).map(|it| it.0);
                // Any other pattern says where tests or packages are.
                let takes_patterns = key.starts_with("setup") || matches!(key, "require" | "file");
                let words = words.filter(|word| takes_patterns || !glob::has_wildcard(word));
                for loaded in words.flat_map(|word| named_files(scene.graph, [directory, root], packages, word)) {
                    if loaded.id != file.id && !role::is_test_name(loaded.path()) {
                        self.loaders.entry(loaded.path()).or_default().push(file);
                    }
                }
            }
        }
    }
}

impl<'a> Mapping<'a> {
    fn new(scope: &'a str, base: &str, name: &str, is_pattern: bool, is_partial: bool, target: &str) -> Option<Self> {
        let relative = target.trim_start_matches("<rootDir>");
        // Jest's `$1` alone, or a package's name, leads to no fixed place.
        if relative.starts_with('$') || name.is_empty() {
            return None;
        }
        let end = if relative.ends_with('/') { "/" } else { "" };
        let path = paths::join(base, relative)? + end;
        let pattern = if is_pattern { name.to_owned() } else { format!("^{}", regex::escape(name)) };
        // Only a plain start of a pattern is sure to be in what it matches.
        let plain = name.trim_start_matches('^').replace("\\/", "/").replace("\\.", ".");
        let words = match plain.split(['(', '[', '*', '?', '\\', '$', '+']).next() {
            Some(start) if !name.contains('|') && start.contains(char::is_alphanumeric) => start.to_owned(),
            _ => String::new(),
        };
        let start = path.split('$').next().unwrap_or_default().to_owned();
        let replacement = Regex::new(r"\$(\d)").ok()?.replace_all(&path, "$${$1}").into_owned();
        Some(Self { scope, pattern: Regex::new(&pattern).ok()?, words, start, replacement, is_partial })
    }

    pub fn may_lead_to(&self, path: &str) -> bool {
        path.starts_with(&self.start)
    }

    pub fn target(&self, specifier: &str) -> Option<String> {
        let found = self.pattern.captures(specifier)?;
        let mut path = String::new();
        found.expand(&self.replacement, &mut path);
        if self.is_partial {
            path += &specifier[found.get(0)?.end()..];
        }
        paths::join("", &path)
    }
}

pub fn is_runner_settings(path: &str) -> bool {
    let name = paths::file_name(path);
    RUNNER_FILES.iter().any(|start| name.starts_with(start))
        || (["vitest.", "jest.", "jest-", "playwright."].iter().any(|start| name.starts_with(start))
            && (name.contains(".config.") || name.ends_with(".json")))
}

fn is_settings(file: File) -> bool {
    let (path, name) = (file.path(), paths::file_name(file.path()));
    is_runner_settings(path)
        || matches!(name, "package.json" | "project.json" | "angular.json")
        || name.starts_with("jest-preset.")
        || (is_script(path) && LOADING_OPTIONS.occur_in(file) && !role::is_test_name(path))
}

fn is_type_test(path: &str) -> bool {
    paths::stem(path).ends_with("-d")
}

/// Whether a value of a `package.json` is a runner's setting, or a script that may start one.
fn bears_on_tests(value: &Value) -> bool {
    match &value.keys[..] {
        [scripts, name] if scripts == "scripts" => {
            let starts_runner = |word| ["vitest", "jest", "mocha", "ava", "tap", "--test"].contains(&word);
            // Tests that drive a browser are affected by any change to their package.
            let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
            (says(&["test", "spec"]) && !says(&["dev", "serve", "build", "e2e"]))
                || value.text.split(' ').any(starts_runner)
        }
        [option, ..] => PACKAGE_OPTIONS.contains(&&**option),
        [] => true,
    }
}

/// The directories of the repository's packages, by their names.
fn packages<'v>(read: &'v [(File, Option<Vec<Value>>)]) -> FxHashMap<&'v str, &'v str> {
    let mut packages = FxHashMap::default();
    for (file, values) in read.iter().filter(|(file, _)| paths::file_name(file.path()) == "package.json") {
        let name = values.iter().flatten().find(|value| value.keys == ["name"]);
        packages.extend(name.map(|name| (&*name.text, paths::parent(file.path()))));
    }
    packages
}

/// The files that a word of settings may stand for.
fn named_files<'a>(graph: &'a Graph, bases: [&str; 2], packages: &FxHashMap<&str, &str>, word: &str) -> Vec<File<'a>> {
    let relative = word.trim_start_matches("<rootDir>");
    let mut files = Vec::new();
    for path in
        bases.iter().chain(&[""]).filter_map(|base| paths::join(base, relative)).filter(|_| word.contains(['/', '.']))
    {
        if glob::has_wildcard(&path) {
            let start = paths::parent(path.split(['*', '?', '{']).next().unwrap_or_default());
            files.extend(graph.files_below(start).filter(|file| glob::overlap(&path, file.path())));
        } else if word.contains(char::is_alphanumeric) {
            // A directory is named as the root of something, more often than for its index.
            files.extend(
                file_at(graph, &path).filter(|file| paths::parent(file.path()) != path || super::is_setup_name(&path)),
            );
        }
    }
    // What a package exports under a name is not known here, so any file of that name counts.
    for package in paths::ancestors(word).chain([word]) {
        let Some(directory) = packages.get(package).filter(|directory| !bases.contains(directory)) else { continue };
        let stems = if package == word { vec!["jest-preset", "index"] } else { vec![paths::stem(word)] };
        let is_meant = |file: &File| {
            let is_top = || paths::within(directory, file.path()).is_some_and(|rest| rest.matches('/').count() <= 1);
            if package == word {
                stems.contains(&paths::stem(file.path())) && is_top()
            } else {
                stems.contains(&role::module_name(file.path()))
            }
        };
        files.extend(graph.files_below(directory).filter(is_meant));
    }
    files
}

/// The file that a path without its extension, or that of a directory, leads to.
pub fn file_at<'a>(graph: &'a Graph, path: &str) -> Option<File<'a>> {
    let bare = path.strip_suffix(".js").unwrap_or(path);
    let with =
        |start: String| FAMILY.sources.iter().find_map(move |extension| graph.file_at(&format!("{start}.{extension}")));
    graph.file_at(path).or_else(|| with(bare.to_owned())).or_else(|| with(paths::child(path, "index")))
}

fn values(path: &str, text: &str) -> Vec<Value> {
    let (wrapped, allocator) = (format!("({text}\n)"), Allocator::default());
    let source = if is_script(path) { Source::new(path, text) } else { Source::new("settings.js", &wrapped) };
    let mut reader = Strings::default();
    match source.as_ref().and_then(|source| source.parse(&allocator)) {
        Some(program) => reader.visit_program(&program),
        None => tokens::words(text, false).for_each(|word| reader.add(word.text.to_owned(), false)),
    }
    reader.values
}

#[derive(Default)]
struct Strings {
    keys: Vec<String>,
    values: Vec<Value>,
}

impl Strings {
    fn add(&mut self, text: String, is_pattern: bool) {
        self.values.push(Value { keys: self.keys.clone(), text, is_pattern });
    }
}

impl<'s> Visit<'s> for Strings {
    fn visit_object_property(&mut self, it: &ObjectProperty<'s>) {
        self.keys.push(it.key.static_name().unwrap_or_default().into_owned());
        self.visit_expression(&it.value);
        self.keys.pop();
    }

    /// Aliases are often gathered in a variable first.
    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'s>) {
        let name = it.id.get_identifier_name().map(|name| name.to_ascii_lowercase()).unwrap_or_default();
        self.keys.push(if name.contains("alias") { "alias".to_owned() } else { String::new() });
        walk::walk_variable_declarator(self, it);
        self.keys.pop();
    }

    /// The map has those as edges.
    fn visit_import_declaration(&mut self, _: &ImportDeclaration<'s>) {}

    fn visit_call_expression(&mut self, it: &CallExpression<'s>) {
        let segments = it.arguments.iter().filter_map(|argument| match argument {
            Argument::StringLiteral(segment) => Some(segment.value.as_str()),
            _ => None,
        });
        let segments: Vec<&str> = segments.collect();
        match it.callee_name() {
            Some("join" | "resolve") if segments.len() > 1 => self.add(format!("./{}", segments.join("/")), false),
            Some("require") if it.callee.is_specific_id("require") => {}
            _ => walk::walk_call_expression(self, it),
        }
    }

    fn visit_string_literal(&mut self, it: &StringLiteral<'s>) {
        self.add(it.value.to_string(), false);
    }

    fn visit_template_element(&mut self, it: &TemplateElement<'s>) {
        if !it.value.raw.is_empty() {
            self.add(it.value.raw.to_string(), false);
        }
    }

    fn visit_reg_exp_literal(&mut self, it: &RegExpLiteral<'s>) {
        self.add(it.regex.pattern.text.to_string(), true);
    }
}
