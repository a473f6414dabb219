//! Gradle's commands, told which classes a test task is to run.

use forge_records::{Adapter, graph::File, paths};

use super::test_classes;
use crate::selection::{Role, Runner, Scene, words::Words};

/// With these in a build, a class may be left out or lie in another task, and a filter that finds nothing fails.
static FILTERS: Words = Words::new(&[
    "excludeTags",
    "includeTags",
    "excludeCategories",
    "includeCategories",
    "TestsMatching",
    "exclude '**",
    "exclude \"**",
    "exclude(\"**",
    "exclude('**",
    "include '**",
    "include \"**",
    "include(\"**",
    "include('**",
    "suites '",
    "suites(",
    "android",
    "multiplatform",
]);

pub struct Gradle<'a> {
    scene: &'a Scene<'a>,
    /// The command without its task.
    start: Vec<String>,
    /// The task by a name that selects no subproject's.
    task: String,
    /// The directory of the task's sources.
    sources: String,
}

impl<'a> Gradle<'a> {
    pub fn of(scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Self> {
        let (task, start) = argv.split_last()?;
        let project = match start {
            [_] => directory.to_owned(),
            [_, option] => paths::join(directory, option.strip_prefix("--project-dir=")?)?,
            _ => return None,
        };
        let sources = paths::child(&project, &format!("src/{task}"));
        let is_build = |file: &File| file.adapter() == Adapter::Gradle && scene.role(*file) == Role::Build;
        let has = |name: &&str| scene.graph.file_at(&paths::child(&project, name)).is_some();
        let is_root = ["settings.gradle", "settings.gradle.kts"].iter().any(has);
        let has_subprojects =
            || scene.graph.files_below(&project).filter(is_build).any(|it| paths::parent(it.path()) != project);
        // The conventions of a build lie above its projects, or in a plugin.
        let may_apply = |build: &File| {
            paths::within(paths::parent(build.path()), &project).is_some()
                || !paths::file_name(build.path()).starts_with("build.gradle")
        };
        let is_known = matches!(paths::file_name(&start[0]), "gradle" | "gradlew")
            && scene.graph.files_below(&sources).len() > 0
            && (is_root || !has_subprojects())
            && !scene.builds_with(&FILTERS).iter().any(|build| is_build(build) && may_apply(build));
        let task = if is_root { format!(":{task}") } else { task.clone() };
        is_known.then(|| Self { scene, start: start.to_vec(), task, sources })
    }
}

impl<'a> Runner<'a> for Gradle<'a> {
    fn manner(&self) -> String {
        self.sources.clone()
    }

    fn runs(&self, test: File<'a>) -> Option<bool> {
        if paths::within(&self.sources, test.path()).is_some() {
            return Some(!test_classes(self.scene, test).is_empty());
        }
        // A test outside every source set's directory was added to one by the build.
        test.path().contains("src/").then_some(false)
    }

    fn narrowed(&self, tests: &[File<'a>], _others: &[File<'a>]) -> Vec<String> {
        let classes = tests.iter().flat_map(|&test| test_classes(self.scene, test));
        let filters = classes.map(|class| format!("--tests={class}"));
        self.start.iter().cloned().chain([self.task.clone()]).chain(filters).collect()
    }

    fn without_tests(&self) -> Option<Vec<String>> {
        Some(self.start.iter().cloned().chain([format!("{}Classes", self.task)]).collect())
    }

    fn overhead(&self, test: File<'a>) -> usize {
        super::overhead(test)
    }
}
