//! The tests, builds and routes of Java and its neighbours, as selection needs them.

mod containers;
mod gradle;
mod maven;
mod named;
mod routes;
mod statics;
mod surefire;
mod tracer;

use forge_records::{
    Adapter,
    graph::{EdgeKind, File, FileStatus, Graph, Node, NodeKind},
    manifest::{Category, ProjectCheck},
    paths,
};
use rustc_hash::FxHashMap;

use crate::selection::{
    Family, FormerRoutes, Role, Rules, Runner, Scene, Tracer, has_cases, role, tokens, words::Words,
};

pub static FAMILY: Family = Family {
    sources: &["java", "kt", "groovy", "scala", "clj"],
    programs: &["mvn", "mvnw", "gradle", "gradlew", "sbt"],
    reads: |path| is_build_file(path) || is_on_class_path(path),
    subject,
    is_test: |_| false,
    rules: Some(&Jvm),
    ..Family::PLAIN
};

const BUILD_FILES: [&str; 6] = ["mvnw", "mvnw.cmd", "gradlew", "gradlew.bat", "gradle.lockfile", "lombok.config"];

static APPLICATION: Words = Words::new(&["SpringBootApplication"]);
static LISTING: Words =
    Words::new(&["nio Files walk", "nio Files list", "listFiles", "DirectoryStream", "getResources"]);
static FILES: Words = Words::new(&["java nio file", "java io File", "FileSystemResource", "ProcessBuilder"]);
static PROGRAMS: Words = Words::new(&["ProcessBuilder", "openqa selenium", "microsoft playwright", "selenide"]);
static SUITES: Words = Words::new(&["@Suite", "@RunWith", "@ArchTest", "@Cucumber", "@Property"]);

struct Jvm;

impl Rules for Jvm {
    fn role(&self, path: &str) -> Option<Role> {
        if is_build_file(path) {
            Some(Role::Build)
        } else if path.contains("src/site/") || path.contains("src/changes/") {
            // Maven makes the project's web site of these.
            Family::of_code(path).is_none().then_some(Role::Prose)
        } else if matches!(paths::extension(path), "md" | "adoc" | "rst" | "txt") && is_on_class_path(path) {
            Some(Role::Data)
        } else {
            None
        }
    }

    fn descriptor(&self) -> &'static str {
        "pom.xml"
    }

    fn is_test(&self, scene: &Scene, file: File) -> bool {
        let bases = file.nodes().flat_map(Node::outgoing).filter(|edge| edge.kind() == EdgeKind::Extends);
        file.adapter() == Adapter::Java
            && role::is_in_test_directory(file.path())
            && (bases.filter_map(|edge| edge.to().file()).any(has_cases) || scene.spells(file, &SUITES))
    }

    fn starts_programs(&self, test: File) -> bool {
        PROGRAMS.occur_in(test)
    }

    fn lists_directories(&self, file: File) -> bool {
        LISTING.occur_in(file)
    }

    fn spells_listing(&self, text: &str) -> bool {
        let calls =
            ["walk(", "list(", "::walk", "::list", "walkFileTree", "listFiles", "DirectoryStream", "getResources"];
        calls.iter().any(|call| text.contains(call))
    }

    fn may_name_paths(&self, file: File) -> bool {
        FILES.occur_in(file)
    }

    fn is_read_by_convention(&self, path: &str) -> bool {
        match path.split_once("src/test/resources/") {
            Some((_, inside)) => !inside.contains('/') || inside.starts_with("META-INF/"),
            None => is_on_class_path(path),
        }
    }

    fn is_started_by_framework(&self, file: File) -> bool {
        containers::is_bean(file)
    }

    fn names_of(&self, scene: &Scene, path: &str) -> Vec<String> {
        let stem = paths::stem(path);
        let mut names = vec![stem.to_owned()];
        if let Some(file) = scene.graph.file_at(path).filter(|file| file.status() != FileStatus::Analyzed) {
            names.push(format!("{stem}Kt"));
            names.extend(top_level_names(scene.text(file).unwrap_or_default(), &["fun", "val", "var", "typealias"]));
        }
        // Only the launcher calls this.
        names.retain(|name| name != "main");
        names
    }

    fn only_locates(&self, line: &str) -> bool {
        ["<module>", "<relativePath>", "projectDir =", "includeBuild"].iter().any(|mark| line.contains(mark))
    }

    fn builds_with_named_paths(&self) -> bool {
        true
    }

    fn reads_prose(&self, category: Option<Category>, path: &str) -> bool {
        // A module that builds a manual keeps that among its sources.
        !matches!(category, Some(Category::Test | Category::Integration | Category::Build))
            || ["src/docs/", "src/main/"].iter().any(|directory| path.contains(directory))
    }

    fn tests_as_it_builds(&self) -> bool {
        true
    }

    fn former_routes<'a>(&self, scene: &'a Scene<'a>) -> FormerRoutes<'a> {
        routes::former_routes(scene.graph)
    }

    fn starts_application(&self, file: File) -> bool {
        file.adapter() == Adapter::Java && APPLICATION.occur_in(file) && !role::is_test_path(file.path())
    }

    fn is_build_logic(&self, path: &str) -> bool {
        path.split('/').any(|name| name == "buildSrc")
    }

    fn is_test_scope(&self, scope: &str) -> bool {
        (scope.starts_with("test") || scope.contains("Test")) && !scope.starts_with("testFixtures")
    }

    fn further_candidates<'a>(&self, graph: &'a Graph, reason: &str) -> Vec<File<'a>> {
        if !matches!(reason, "computed-project" | "unknown-project") {
            return Vec::new();
        }
        graph.files().filter(|file| file.adapter() == Adapter::Gradle).collect()
    }

    fn tracer<'a>(&self, scene: &'a Scene<'a>) -> Box<dyn Tracer<'a> + 'a> {
        Box::new(tracer::ClassTracer::new(scene))
    }

    fn build_of(&self, check: &ProjectCheck) -> Option<String> {
        Some(maven::Command::of(&check.argv)?.options.join(" "))
    }

    fn join(&self, checks: &[&ProjectCheck]) -> Option<Vec<String>> {
        let commands: Option<Vec<_>> = checks.iter().map(|check| maven::Command::of(&check.argv)).collect();
        Some(commands?.into_iter().reduce(maven::Command::joined_with)?.argv(&[]))
    }

    fn runner<'a>(&self, scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Box<dyn Runner<'a> + 'a>> {
        match maven::Command::of(argv) {
            Some(command) => Some(Box::new(maven::Maven::new(scene, command))),
            None => Some(Box::new(gradle::Gradle::of(scene, directory, argv)?)),
        }
    }
}

/// The files of code, by the name of the class that each is called after.
fn by_stem(graph: &Graph) -> FxHashMap<&str, Vec<File<'_>>> {
    let mut files: FxHashMap<&str, Vec<File>> = FxHashMap::default();
    for file in graph.files().filter(|file| is_code(file.path())) {
        files.entry(paths::stem(file.path())).or_default().push(file);
    }
    files
}

fn subject(path: &str) -> Option<&str> {
    let subject =
        ["Test", "Tests", "TestCase", "IT", "Spec"].iter().find_map(|end| paths::stem(path).strip_suffix(end));
    subject.filter(|_| !role::is_in_main_sources(path))
}

fn is_build_file(path: &str) -> bool {
    let is_in = |directory: &str| paths::ancestors(path).any(|above| above.ends_with(directory));
    !path.ends_with(".java")
        && (matches!(crate::format_of(path).adapter, Adapter::Maven | Adapter::Gradle)
            || BUILD_FILES.contains(&paths::file_name(path))
            || is_in(".mvn")
            || is_in("gradle/wrapper"))
}

fn is_on_class_path(path: &str) -> bool {
    path.contains("src/main/resources/") || path.contains("src/test/resources/")
}

fn is_code(path: &str) -> bool {
    Family::of_code(path) == Some(&FAMILY)
}

/// The names of the types at the top of a file in any of the languages, and of what `keywords` declare there.
fn top_level_names(text: &str, keywords: &[&str]) -> Vec<String> {
    const TYPES: [&str; 6] = ["class", "interface", "object", "enum", "record", "trait"];
    let tokens: Vec<&str> = tokens::of_code(text).map(|(_, token)| token).collect();
    let (mut names, mut depth) = (Vec::new(), 0usize);
    for (at, &token) in tokens.iter().enumerate() {
        match token {
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            _ if TYPES.contains(&token) => names.extend(tokens.get(at + 1).filter(|name| !TYPES.contains(name))),
            // In `fun <T> List<T>.second()`, the name is the last word of the head.
            _ if keywords.contains(&token) => {
                names.extend(tokens[at + 1..].iter().take(32).take_while(|it| !matches!(**it, "(" | "=" | ":")).last())
            }
            _ => {}
        }
    }
    names.into_iter().map(|name: &&str| (*name).to_owned()).collect()
}

/// The qualified names of the classes at the top of a file.
fn class_names(scene: &Scene, file: File) -> Vec<String> {
    let Some(text) = scene.text(file) else { return vec![paths::stem(file.path()).to_owned()] };
    let line = text.lines().find_map(|line| line.trim_start().strip_prefix("package "));
    let package = line.and_then(|line| line.split([';', ' ']).find(|word| !word.is_empty())).map(str::trim);
    let qualify = |name| package.map_or_else(|| String::clone(name), |package| format!("{package}.{name}"));
    top_level_names(text, &[]).iter().map(qualify).collect()
}

/// The classes of a test file that a runner is given. A helper beside a suite is none, and nor is an abstract class.
fn test_classes(scene: &Scene, test: File) -> Vec<String> {
    let is_run = |class: &Node| {
        let is_abstract = class.signature().split(' ').any(|word| matches!(word, "abstract" | "interface"));
        let is_suite = class.kind() == NodeKind::TestSuite
            || class.name() == paths::stem(test.path())
            || subject(&format!("{}.java", class.name())).is_some();
        is_suite && !is_abstract
    };
    let top = test.node().outgoing().filter(|edge| edge.kind() == EdgeKind::Contains).map(|edge| edge.to());
    let (run, others): (Vec<Node>, Vec<Node>) = top.partition(is_run);
    // The map has the qualified name of a class whose cases it knows.
    let qualified = |class: &Node| Some(class.metadata().get("className")?.as_str()?.to_owned());
    match run.iter().map(qualified).collect::<Option<Vec<String>>>() {
        Some(classes) if test.status() == FileStatus::Analyzed => classes,
        _ => {
            let mut classes = class_names(scene, test);
            classes.retain(|class| others.iter().all(|other| Some(other.name()) != class.rsplit('.').next()));
            classes
        }
    }
}

/// A Spring context takes far longer to start than a case takes to run.
fn overhead(test: File) -> usize {
    if containers::loads_spring_context(test) { 100 } else { 5 }
}
