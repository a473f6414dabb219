//! The uses of a class that are written as text, or that the map could not resolve.

use forge_parse::words::{Mark, Marks, strings};
use forge_records::{
    Adapter,
    graph::{EdgeKind, File, FileId, FileStatus, Node, NodeKind, SymbolKind},
    paths,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Jvm, by_stem, is_code, is_on_class_path};
use crate::selection::{
    Affected, Guess, Loaders, Reason, Role, Rules, Scene, has_cases, role, tokens,
    words::{Names, Words},
};

/// The files that a library reads unasked, in any test.
const ALWAYS_READ: [&str; 7] =
    ["logback", "log4j", "logging.", "junit-platform.", "testng", "archunit.", "validation."];

static REFLECTION: Words = Words::new(&["forName(", "loadClass(", "ServiceLoader"]);

pub struct Named<'a> {
    scene: &'a Scene<'a>,
    /// By a file, those with an unresolved use that could mean one of its types. Made when first needed.
    by_candidate: Option<FxHashMap<FileId, Vec<File<'a>>>>,
    /// Made when first needed.
    by_stem: Option<FxHashMap<&'a str, Vec<File<'a>>>>,
    /// By the simple name of a class, the resources that name it, each with the package that it gives.
    in_resources: FxHashMap<&'a str, Vec<(File<'a>, &'a str)>>,
    /// The components that can load something affected. Their resources have been read.
    loaders: Loaders,
    /// The types whose reflective users have been sought.
    bases: FxHashSet<FileId>,
    set_up: Loaders,
}

impl<'a> Named<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let (in_resources, loaders, bases, set_up) = Default::default();
        Self { scene, by_candidate: None, by_stem: None, in_resources, loaders, bases, set_up }
    }

    pub fn users(&mut self, affected: &[Affected<'a>], reached: &FxHashSet<FileId>) -> Vec<Guess<'a>> {
        let (mut guesses, mut classes) = (Vec::new(), Vec::new());
        for (index, item) in affected.iter().enumerate() {
            if is_code(item.path) {
                classes.push((index, item));
            } else if is_on_class_path(item.path) {
                self.add_users_of_resource(index, item, &mut guesses);
            }
        }
        if classes.is_empty() {
            return guesses;
        }
        self.read_resources(classes.iter().filter_map(|(_, class)| class.component));
        for &(index, class) in &classes {
            let namers = self.in_resources.get(paths::stem(class.path)).into_iter().flatten();
            let namers = namers.filter(|(_, package)| is_in_package(class.path, package));
            guesses.extend(namers.map(|&(resource, _)| Guess::by_name(resource, index)));
            let Some(file) = class.file else { continue };
            let unsure = self.by_candidate.get_or_insert_with(|| by_candidate(self.scene)).remove(&file.id);
            guesses.extend(unsure.into_iter().flatten().map(|user| Guess::by_name(user, index)));
            // The classes inside a test's own are made only while that test runs.
            if !has_cases(file) {
                let users = self.reflective_users(file);
                guesses.extend(users.into_iter().map(|user| Guess::new(user, index, Reason::MayUse)));
            }
        }
        guesses.extend(self.namers_in_code(&classes, reached));
        guesses
    }

    /// A provider of a service runs wherever its interface is used. A library's interface may be used in any test.
    fn add_users_of_resource(&mut self, index: usize, resource: &Affected, guesses: &mut Vec<Guess<'a>>) {
        let (scene, name) = (self.scene, paths::file_name(resource.path));
        let Some(component) = resource.component else { return };
        if paths::parent(resource.path).ends_with("META-INF/services") {
            let (package, class) = name.split('$').next().and_then(|it| it.rsplit_once('.')).unwrap_or(("", name));
            let namesakes = self.by_stem.get_or_insert_with(|| by_stem(scene.graph)).get(class);
            if let Some(&interface) = namesakes.into_iter().flatten().find(|it| is_in_package(it.path(), package)) {
                return guesses.push(Guess::by_name(interface, index));
            }
        } else if !ALWAYS_READ.iter().any(|start| name.starts_with(start)) {
            return;
        }
        let is_for_tests = role::is_in_test_directory(resource.path);
        let components = if is_for_tests { vec![component] } else { scene.new_loaders(component, &mut self.set_up) };
        let files = components.into_iter().flat_map(|component| scene.files_of(component));
        let tests = files.filter(|&file| is_code(file.path()) && scene.is_test(file));
        guesses.extend(tests.map(|test| Guess { reason: Reason::RunnerSetup, ..Guess::by_name(test, index) }));
    }

    /// The map keeps few values of settings, so resources are read.
    fn read_resources(&mut self, components: impl Iterator<Item = usize>) {
        let scene = self.scene;
        let loaders: Vec<usize> = components.flat_map(|it| scene.new_loaders(it, &mut self.loaders)).collect();
        let is_resource = |file: &File| {
            file.adapter() != Adapter::Java && is_on_class_path(file.path()) && scene.role(*file) == Role::Data
        };
        let resources: Vec<File> = loaders.into_iter().flat_map(|it| scene.files_of(it)).filter(is_resource).collect();
        let named_in = |resource: File<'a>| {
            let words = tokens::words(scene.text(resource).unwrap_or_default(), false);
            words.filter_map(move |word| Some((resource, class_in(word.text).filter(|it| !it.0.is_empty())?)))
        };
        let named: Vec<_> = resources.into_par_iter().flat_map_iter(named_in).collect();
        for (resource, (package, class)) in named {
            self.in_resources.entry(class).or_default().push((resource, package));
        }
    }

    /// The code that holds a class's qualified name in a string, and the Java that names a class of another language.
    fn namers_in_code(&self, classes: &[(usize, &Affected<'a>)], reached: &FxHashSet<FileId>) -> Vec<Guess<'a>> {
        let is_linked = |class: &Affected| class.file.is_some_and(|file| file.status() == FileStatus::Analyzed);
        let (linked, unlinked): (Vec<_>, Vec<_>) = classes.iter().copied().partition(|(_, class)| is_linked(class));
        let files = self.loaders.all.iter().flat_map(|&component| self.scene.files_of(component));
        let files: Vec<File> = files.filter(|it| it.adapter() == Adapter::Java && !reached.contains(&it.id)).collect();
        [self.quoters(&linked, &files), self.namers_of_unlinked(&unlinked, &files)].concat()
    }

    fn quoters(&self, classes: &[(usize, &Affected<'a>)], files: &[File<'a>]) -> Vec<Guess<'a>> {
        let mut by_name: FxHashMap<&str, Vec<(usize, &str)>> = FxHashMap::default();
        let (mut marks, mut without_package) = (FxHashSet::default(), Vec::new());
        for &(index, class) in classes {
            let name = paths::stem(class.path);
            by_name.entry(name).or_default().push((index, class.path));
            marks.extend(Mark::of_pair(paths::parent(class.path), name));
            without_package.extend(is_in_package(class.path, "").then_some(name));
        }
        let (scene, without_package) = (self.scene, Names::new(without_package));
        let may_quote = |file: &&File| {
            Marks::of(file.terms()).may_quote(|mark| marks.contains(&mark))
                || without_package.found_in_code_of(**file).next().is_some()
        };
        let quoter = |&file: &File<'a>| {
            let words = strings(scene.text(file)?).into_iter().flat_map(|string| tokens::words(string, false));
            let (index, _) = words.filter_map(|word| class_in(word.text)).find_map(|(package, class)| {
                by_name.get(class)?.iter().find(|(_, path)| is_in_package(path, package))
            })?;
            Some(Guess::by_name(file, *index))
        };
        files.par_iter().with_min_len(256).filter(may_quote).filter_map(quoter).collect()
    }

    /// The plain name of a class is common, so it counts only where that class is on the class path.
    fn namers_of_unlinked(&self, classes: &[(usize, &Affected<'a>)], files: &[File<'a>]) -> Vec<Guess<'a>> {
        let (scene, mut guesses) = (self.scene, Vec::new());
        let name = |&(index, class): &(usize, &Affected)| {
            let component = class.component;
            Jvm.names_of(scene, class.path).into_iter().map(move |name| (component, index, name))
        };
        let mut sought: Vec<_> = classes.par_iter().flat_map_iter(name).collect();
        sought.sort();
        for sought in sought.chunk_by(|a, b| a.0 == b.0) {
            let loaders = sought[0].0.map(|component| scene.loaders([component]));
            let can_load = |file: &&File| {
                loaders.as_ref().zip(file.node().component_index()).is_none_or(|(loaders, own)| loaders.contains(&own))
            };
            let names = Names::new(sought.iter().map(|(.., name)| &**name));
            let namer = |&file: &File<'a>| Some(Guess::by_name(file, sought[names.found_in(file).next()?].1));
            guesses.par_extend(files.par_iter().with_min_len(256).filter(can_load).filter_map(namer));
        }
        guesses
    }

    /// Code that makes a class from a computed name uses it through one of its supertypes.
    fn reflective_users(&mut self, class: File<'a>) -> Vec<File<'a>> {
        let (mut users, mut pending) = (Vec::new(), vec![class]);
        while let Some(file) = pending.pop() {
            let types = file.nodes().filter(|node| !is_member(*node));
            let edges = types
                .flat_map(Node::outgoing)
                .filter(|it| matches!(it.kind(), EdgeKind::Extends | EdgeKind::Implements));
            for base in edges.filter_map(|edge| edge.to().file()).filter(|base| self.bases.insert(base.id)) {
                let uses = base.nodes().filter(|node| !is_member(*node)).flat_map(Node::incoming);
                let uses = uses.filter(|it| matches!(it.kind(), EdgeKind::References | EdgeKind::TestReferences));
                let mut files: Vec<File> = uses.filter_map(|edge| edge.from().file()).collect();
                files.dedup_by_key(|file| file.id);
                users.extend(files.into_iter().filter(|&user| self.scene.spells(user, &REFLECTION)));
                pending.push(base);
            }
        }
        users.retain(|user| user.node().component_index().is_none_or(|it| self.loaders.all.contains(&it)));
        users
    }
}

fn by_candidate<'a>(scene: &Scene<'a>) -> FxHashMap<FileId, Vec<File<'a>>> {
    let mut users: FxHashMap<FileId, Vec<File>> = FxHashMap::default();
    for unresolved in scene.graph.unresolved().filter(|it| it.from().kind() != NodeKind::HttpCall) {
        // A method of that name exists in many unrelated classes, and its caller depends on the right one in other ways.
        for candidate in unresolved.candidates().filter(|it| !is_member(*it)).filter_map(Node::file) {
            users.entry(candidate.id).or_default().extend(unresolved.from().file());
        }
    }
    users
}

fn is_member(node: Node) -> bool {
    node.kind() == NodeKind::Test || matches!(node.symbol_kind(), Some(SymbolKind::Method | SymbolKind::Field))
}

/// The package and the class in `shop.Cart`, `shop.Cart$Line`, `shop.Cart#rows` or `shop.Cart.total`.
fn class_in(word: &str) -> Option<(&str, &str)> {
    let start = word.find(char::is_uppercase)?;
    let (before, rest) = word.split_at(start);
    let package = if before.is_empty() { before } else { before.strip_suffix('.')? };
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    let package = package.rsplit(|letter| !is_part(letter) && letter != '.').next()?;
    Some((package, rest.split(|letter| !is_part(letter)).next()?))
}

/// Whether the directory of a source file is that of the package.
fn is_in_package(path: &str, package: &str) -> bool {
    let mut directories = paths::parent(path).rsplit('/');
    if package.is_empty() {
        return matches!(directories.next(), Some("" | "java" | "kotlin" | "groovy" | "scala" | "src"));
    }
    package.rsplit('.').all(|name| directories.next() == Some(name))
}
