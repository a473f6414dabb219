//! The code that runs classes without naming them: Spring contexts, scanners of the class path, and Cucumber.

use std::collections::BTreeSet;

use forge_records::{
    Adapter,
    graph::{EdgeKind, File, FileId, Metadata, Node, NodeKind, SymbolKind},
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::is_code;
use crate::selection::{Affected, Guess, Loaders, Reason, Role, Scene, has_cases, role, words::Words};

static SPRING: Words = Words::new(&["springframework"]);
static CONTEXTS: Words = Words::new(&[
    "@SpringBootApplication",
    "@SpringBootTest",
    "@EnableAutoConfiguration",
    "@ComponentScan",
    "@ImportResource",
    "@ContextConfiguration",
    "SpringApplication.run(",
    "new SpringApplication",
    "XmlApplicationContext(",
    "AnnotationConfigApplicationContext(\"",
    "getPackageName())",
    "getPackage().getName())",
    ".scan(",
    "ClassPathScanningCandidateComponentProvider",
    "ClassPathBeanDefinitionScanner",
    "PackagesToScan(",
]);
static SCANNERS: Words = Words::new(&[
    "archunit",
    "modulith",
    "io.quarkus.test",
    "io.micronaut.test",
    "org.reflections",
    "io.github.classgraph",
    "reflect.ClassPath",
    "org.jboss.weld",
    "org.jboss.arquillian",
    "SeContainerInitializer",
    "createEntityManagerFactory",
    "@SelectPackages",
    "org.jenkinsci.test",
    "JenkinsRule",
]);
static STEREOTYPES: Words = Words::new(&[
    "springframework stereotype",
    "springframework RestController",
    "springframework context annotation Configuration",
]);
static CUCUMBER: Words = Words::new(&["cucumber"]);

pub struct Containers<'a> {
    scene: &'a Scene<'a>,
    /// The components all of whose containers are known to be affected.
    whole: Loaders,
    /// Those whose containers among the tests are.
    in_tests: BTreeSet<usize>,
    with_steps: BTreeSet<usize>,
}

impl<'a> Containers<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        Self { scene, whole: Loaders::default(), in_tests: BTreeSet::new(), with_steps: BTreeSet::new() }
    }

    pub fn users(&mut self, affected: &[Affected<'a>], reached: &FxHashSet<FileId>) -> Vec<Guess<'a>> {
        let scene = self.scene;
        let (mut guesses, mut exposed) = (Vec::new(), Vec::new());
        for (index, item) in affected.iter().enumerate().filter(|(_, item)| item.role != Role::Prose) {
            let Some(component) = item.component else { continue };
            let tests = || scene.files_of(component).filter(|file| is_among_tests(file.path()));
            let may_be_step = item.file.is_none_or(|file| !is_code(item.path) || CUCUMBER.occur_in(file));
            if may_be_step && self.with_steps.insert(component) {
                let suites = tests().filter(|&file| CUCUMBER.occur_in(file) && scene.is_test(file));
                guesses.extend(suites.map(|suite| Guess { reason: Reason::Opaque, ..Guess::by_name(suite, index) }));
            }
            if item.reason >= Reason::SpringContext {
                // It is affected only as far as it scans, and those who can load what it finds are known.
                continue;
            } else if !is_among_tests(item.path) {
                let loaders = scene.new_loaders(component, &mut self.whole);
                exposed.extend(loaders.into_iter().flat_map(|it| scene.files_of(it)).map(|file| (file, index)));
            } else if may_be_scanned_for(item)
                && !self.whole.all.contains(&component)
                && self.in_tests.insert(component)
            {
                exposed.extend(tests().map(|file| (file, index)));
            }
        }
        exposed.retain(|(file, _)| !reached.contains(&file.id) && is_code(file.path()));
        let judge = |(file, index)| Some(Guess::new(file, index, self.kind_of(file)?));
        guesses.par_extend(exposed.into_par_iter().with_min_len(256).filter_map(judge));
        guesses
    }

    fn kind_of(&self, file: File) -> Option<Reason> {
        if self.is_context_test(file) || (SPRING.occur_in(file) && self.scene.spells(file, &CONTEXTS)) {
            Some(Reason::SpringContext)
        } else if self.scene.spells(file, &SCANNERS) {
            Some(Reason::Opaque)
        } else {
            None
        }
    }

    fn is_context_test(&self, file: File) -> bool {
        role::is_test_path(file.path()) && loads_spring_context(file)
    }
}

/// Gradle's further suites, such as `src/intTest`, are no more on the class path of another module than `src/test` is.
fn is_among_tests(path: &str) -> bool {
    let source_set = path.rsplit_once("src/").and_then(|(_, rest)| rest.split_once('/'));
    role::is_in_test_directory(path) || source_set.is_some_and(|(name, _)| name.ends_with("Test"))
}

/// A context leaves out the classes that lie inside a test's own.
fn may_be_scanned_for(item: &Affected) -> bool {
    item.file.is_none_or(|file| !has_cases(file))
}

pub fn is_bean(file: File) -> bool {
    STEREOTYPES.occur_in(file)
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
