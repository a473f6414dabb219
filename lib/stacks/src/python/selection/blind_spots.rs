//! The Python code that may use something affected in a way that leaves no edge. Start at [`BlindSpots::users_of`].

use std::cell::OnceCell;

use forge_records::{
    graph::{EdgeKind, File, FileId, NodeId},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    FAMILY, PROGRAMS, is_code,
    settings::modules_named_in_settings,
    tracer::{Mark, unit_of},
};
use crate::{
    conventions::module_name,
    python::{
        conventions::is_loaded_by_django,
        link::{is_standard, reasons},
    },
    selection::{
        Affected, Family, Guess, Reason, Role, Scene, has_cases, role,
        words::{Names, Words},
    },
};

static DJANGO: Words = Words::new(&["from django", "import django"]);
static MAIN: Words = Words::new(&["__main__"]);

/// No test runs the code in these unless it names that.
const SHOWCASES: [&str; 8] = ["bench", "benchmarks", "doc", "docs", "example", "examples", "scripts", "tools"];

pub struct BlindSpots<'a> {
    scene: &'a Scene<'a>,
    doubts: OnceCell<Doubts<'a>>,
    /// The files for which the guesses were made that hold whatever part of them is affected.
    files: FxHashSet<FileId>,
    /// The top-level names whose imports have been searched for.
    packages: FxHashSet<&'a str>,
    /// The components whose tests have been given: all of them, those that start programs, and those without
    /// known cases.
    all_given: FxHashSet<Option<usize>>,
    starters_given: FxHashSet<Option<usize>>,
    unread_given: FxHashSet<Option<usize>>,
}

/// What the map of the whole repository says that it does not know.
#[derive(Default)]
struct Doubts<'a> {
    /// By a unit or a file, those that may mean it.
    by_candidate: FxHashMap<NodeId, Vec<Mark<'a>>>,
    /// By the name of a function, class or fixture, those that did not find it.
    by_name: FxHashMap<&'a str, Vec<Mark<'a>>>,
    /// Each with the start of the path of the modules that it may import.
    importers: Vec<(String, Mark<'a>)>,
    of_any_fixture: Vec<Mark<'a>>,
    of_any_subclass: Vec<Mark<'a>>,
    /// Paths without their extensions, or the ends of those.
    named_in_settings: FxHashSet<String>,
    has_django: bool,
}

impl<'a> BlindSpots<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let (doubts, files, packages, all_given, starters_given, unread_given) = Default::default();
        Self { scene, doubts, files, packages, all_given, starters_given, unread_given }
    }

    pub fn users_of(&mut self, mark: Mark<'a>) -> Vec<Mark<'a>> {
        let (scene, file) = (self.scene, mark.file());
        let doubts = self.doubts.get_or_init(|| Doubts::of(scene));
        let units: Vec<_> = match mark {
            Mark::Unit(_, unit) => vec![unit],
            Mark::Whole(_) => file.nodes().skip(1).filter(|&node| unit_of(node).index == node.index).collect(),
        };
        let mut users: Vec<Mark> = Vec::new();
        for unit in units.into_iter().chain([file.node()]) {
            users.extend(doubts.by_candidate.get(&unit.index).into_iter().flatten());
            users.extend(doubts.by_name.get(unit.name()).into_iter().flatten().filter(|_| !scene.is_test(file)));
            if !doubts.of_any_fixture.is_empty() && !scene.is_test(file) && unit.metadata().contains_key("fixture") {
                users.extend(&doubts.of_any_fixture);
            }
            if !scene.is_test(file) && unit.outgoing().any(|edge| edge.kind() == EdgeKind::Extends) {
                users.extend(&doubts.of_any_subclass);
            }
        }
        if scene.is_test(file) {
            return users;
        }
        let (path, component) = (file.path(), file.node().component_index());
        let mut is_loaded = matches!(mark, Mark::Whole(_)) && doubts.has_django && is_loaded_by_django(path);
        if self.files.insert(file.id) {
            let rooted = format!("/{path}");
            let importers: Vec<_> = doubts.importers.iter().filter(|(start, _)| rooted.contains(start)).collect();
            let has_own_importer = importers.iter().any(|(start, _)| start.len() > 1);
            is_loaded |=
                doubts.is_named_in_settings(path) || !has_own_importer && self.is_unaccounted(file, doubts.has_django);
            users.extend(importers.into_iter().map(|&(_, importer)| importer));
            if self.starters_given.insert(component) {
                users.extend(self.starters(component));
            }
            // The fixtures of cases that the map does not know are not known either.
            if self.unread_given.insert(component) {
                users
                    .extend(self.loaders(component).filter(|&it| scene.is_test(it) && !has_cases(it)).map(Mark::Whole));
            }
        }
        if is_loaded {
            users.extend(self.all_tests(component));
        }
        users
    }

    /// Those of the changed paths that are gone, or are not Python that was read.
    pub fn users_of_changes(&mut self, affected: &[Affected<'a>]) -> Vec<(Mark<'a>, Guess<'a>)> {
        let mut found = Vec::new();
        for (index, item) in
            affected.iter().enumerate().filter(|(_, item)| item.is_changed() && item.role != Role::Prose)
        {
            let is_foreign = Family::linked_of(item.path).is_some_and(|family| *family != FAMILY);
            let (users, reason) = match item.file {
                Some(file) if is_code(file) => continue,
                // Only a test that starts a browser or a program runs the code of another stack.
                _ if is_foreign && self.starters_given.insert(item.component) => {
                    (self.starters(item.component), Reason::Opaque)
                }
                _ if is_foreign => continue,
                None if Family::of_code(item.path) == Some(&FAMILY) && role::is_test_name(item.path) => {
                    (self.holders(module_name(item.path)), Reason::MayUse)
                }
                // Libraries find templates, translations and modules by their places.
                _ => (self.all_tests(item.component), Reason::Fallback),
            };
            found.extend(users.into_iter().map(|user| (user, Guess::new(user.file(), index, reason))));
            if item.file.is_none() && Family::of_code(item.path) == Some(&FAMILY) && !role::is_test_name(item.path) {
                let holders = self.holders(module_name(item.path)).into_iter();
                found.extend(holders.map(|user| (user, Guess::by_name(user.file(), index))));
            }
        }
        found
    }

    fn holders(&self, name: &str) -> Vec<Mark<'a>> {
        let names = Names::new([name]);
        self.scene.graph.files().filter(|&file| is_code(file) && names.occur_in(file)).map(Mark::Whole).collect()
    }

    /// Whether a module is loaded in some way that is not known, as a migration or a plugin is. One that lies directly in a
    /// top-level package is taken to be there for the package's users, but Django's libraries look in just that place.
    fn is_unaccounted(&self, file: File, has_django: bool) -> bool {
        let (path, directory) = (file.path(), paths::parent(file.path()));
        let has = |directory, name| self.scene.graph.file_at(&paths::child(directory, name)).is_some();
        let root = paths::parent(directory);
        let root = if paths::file_name(root) == "src" { paths::parent(root) } else { root };
        let is_public = has(directory, "__init__.py") && (has(root, "pyproject.toml") || has(root, "setup.py"));
        (has_django || !is_public)
            && !matches!(paths::stem(path), "__init__" | "__main__" | "conftest" | "setup")
            && !directory.split('/').any(|folder| SHOWCASES.contains(&folder))
            && file
                .node()
                .incoming()
                .all(|edge| edge.kind() != EdgeKind::Imports && edge.kind() != EdgeKind::TestFileDependsOn)
            && !self.scene.spells(file, &MAIN)
    }

    /// The code that imports the top-level package of an affected file by its name and got no edge for that, as happens
    /// where code changes `sys.path`. Each comes with that file.
    pub fn stray_importers(&mut self, affected: &[Mark<'a>]) -> Vec<(Mark<'a>, File<'a>)> {
        let (scene, graph) = (self.scene, self.scene.graph);
        let is_package = |directory: &&str| {
            !directory.is_empty() && graph.file_at(&paths::child(directory, "__init__.py")).is_some()
        };
        let mut sought = Vec::new();
        for used in affected.iter().map(|mark| mark.file()).filter(|&file| !scene.is_test(file)) {
            let package = paths::ancestors(used.path()).take_while(is_package).last();
            let top = package.map_or(paths::stem(used.path()), paths::file_name);
            if self.packages.insert(top) && !is_standard(top) {
                sought.push((top, package, used));
            }
        }
        let (names, mut importers) = (Names::new(sought.iter().map(|&(top, ..)| top)), Vec::new());
        for file in graph.files().filter(|&file| !sought.is_empty() && is_code(file)) {
            // The package's own imports are found, so what has no edge there is an example in a docstring.
            let held = names.found_in(file).map(|place| sought[place]);
            let held = held.filter(|(_, package, _)| package.is_none_or(|it| paths::within(it, file.path()).is_none()));
            let held: FxHashMap<&str, File> = held.map(|(top, _, used)| (top, used)).collect();
            if held.is_empty() {
                continue;
            }
            let linked: FxHashSet<u32> = file.node().outgoing().filter_map(|it| Some(it.position()?.line)).collect();
            for (line, number) in scene.text(file).unwrap_or_default().lines().zip(1..) {
                let mut words = line.split_ascii_whitespace();
                if matches!(words.next(), Some("import" | "from"))
                    && let Some(&used) = words.next().and_then(|module| held.get(module.split(['.', ',']).next()?))
                    && !linked.contains(&number)
                {
                    importers.push((Mark::of_line(file, number), used));
                }
            }
        }
        importers
    }

    /// The code of tests that starts a program, which may run anything of the component.
    fn starters(&self, component: Option<usize>) -> Vec<Mark<'a>> {
        let mut starters = Vec::new();
        let is_for_tests = |file: File| {
            role::is_test_path(file.path()) || paths::stem(file.path()) == "conftest" || self.scene.is_test(file)
        };
        for file in self.loaders(component).filter(|&file| PROGRAMS.occur_in(file) && is_for_tests(file)) {
            let Some(text) = self.scene.text(file) else {
                starters.push(Mark::Whole(file));
                continue;
            };
            for (line, number) in text.lines().map(str::trim_start).zip(1..) {
                let is_patch = line.contains("patch") || line.starts_with('#');
                // What is imported as a whole is named again where it is used.
                let is_named_again = line.starts_with("import ") && !line.contains(" as ");
                if !is_patch && !is_named_again && PROGRAMS.spellings.iter().any(|word| line.contains(word)) {
                    starters.push(Mark::of_line(file, number));
                }
            }
        }
        starters
    }

    fn all_tests(&mut self, component: Option<usize>) -> Vec<Mark<'a>> {
        if !self.all_given.insert(component) {
            return Vec::new();
        }
        self.loaders(component).filter(|&file| self.scene.is_test(file)).map(Mark::Whole).collect()
    }

    /// The Python files of a component, and of those that can load it.
    fn loaders(&self, component: Option<usize>) -> impl Iterator<Item = File<'a>> + use<'a> {
        let loaders = component.map(|component| self.scene.loaders([component]));
        let is_near = move |file: File| {
            loaders.as_ref().zip(file.node().component_index()).is_none_or(|(all, own)| all.contains(&own))
        };
        self.scene.graph.files().filter(move |&file| is_code(file) && is_near(file))
    }
}

impl<'a> Doubts<'a> {
    fn of(scene: &Scene<'a>) -> Self {
        let has_django = scene.graph.files().any(|file| is_code(file) && scene.spells(file, &DJANGO));
        let mut doubts = Self { has_django, named_in_settings: modules_named_in_settings(scene), ..Self::default() };
        for unresolved in scene.graph.unresolved() {
            let Some(user) = Mark::of(unresolved.from()) else { continue };
            match unresolved.reason() {
                reasons::COMPUTED_IMPORT => {
                    let start = match unresolved.name().trim_end_matches('*') {
                        "." => paths::child(paths::parent(user.file().path()), ""),
                        start => start.replace('.', "/"),
                    };
                    doubts.importers.push((format!("/{start}"), user));
                }
                reasons::COMPUTED_FIXTURE => doubts.of_any_fixture.push(user),
                reasons::COMPUTED_SUBCLASS => doubts.of_any_subclass.push(user),
                reasons::UNKNOWN_EXPORT | reasons::UNKNOWN_FIXTURE => {
                    doubts.by_name.entry(unresolved.name()).or_default().push(user)
                }
                _ => {
                    for candidate in unresolved.candidates() {
                        doubts.by_candidate.entry(unit_of(candidate).index).or_default().push(user);
                    }
                }
            }
        }
        doubts
    }

    fn is_named_in_settings(&self, path: &str) -> bool {
        let module = path.rsplit_once('.').map_or(path, |(module, _)| module).trim_end_matches("/__init__");
        let starts = module.match_indices('/').map(|(at, _)| at + 1).chain([0]);
        starts.into_iter().any(|start| self.named_in_settings.contains(&module[start..]))
    }
}
