//! What a path says about a file's part in a build. The file need not exist.

use forge_records::{Adapter, paths};
use forge_stacks::format_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Code, which reaches other code by being used.
    Source,
    /// A style sheet, picture or font.
    Asset,
    Prose,
    /// A build file, lockfile or tool's settings, which bears on every file near it.
    Build,
    /// Anything else. Code may read it in ways that the map does not show.
    Data,
}

/// A family of languages with its build tools. Files of one never import those of another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ecosystem {
    Script,
    Jvm,
}

pub const SCRIPT_SOURCES: &[&str] = &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "vue", "svelte", "astro"];
const JVM_SOURCES: &[&str] = &["java", "kt", "groovy", "scala"];
const OTHER_SOURCES: &[&str] = &["py", "go", "rb", "php", "cs", "rs", "ex", "exs"];
const ASSETS: &[&str] = &[
    "css", "scss", "sass", "less", "styl", "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "woff", "woff2",
    "ttf", "otf", "eot",
];
const SCRIPT_BUILD_FILES: &[&str] = &[
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    ".npmrc",
    ".nvmrc",
    ".node-version",
    ".yarnrc.yml",
    "turbo.json",
    "nx.json",
    "biome.json",
];
const JVM_BUILD_FILES: &[&str] = &["mvnw", "mvnw.cmd", "gradlew", "gradlew.bat", "gradle.lockfile", "lombok.config"];
const TEST_DIRECTORIES: &[&str] =
    &["test", "tests", "__tests__", "__mocks__", "e2e", "spec", "cypress", "testFixtures"];

impl Role {
    pub fn of(path: &str) -> Self {
        let (name, extension) = (paths::file_name(path), paths::extension(path));
        let is_licence = ["LICENSE", "LICENCE", "NOTICE", "AUTHORS"].iter().any(|start| name.starts_with(start));
        if build_ecosystem(path).is_some() || name.starts_with('.') || matches!(extension, "lock" | "lockfile") {
            Self::Build
        } else if [SCRIPT_SOURCES, JVM_SOURCES, OTHER_SOURCES].iter().any(|list| list.contains(&extension)) {
            Self::Source
        } else if ASSETS.contains(&&*extension.to_ascii_lowercase()) {
            Self::Asset
        } else if (is_licence || matches!(extension, "md" | "adoc" | "rst")) && !is_in_test_directory(path) {
            Self::Prose
        } else {
            Self::Data
        }
    }
}

impl Ecosystem {
    /// `None` for a file that any tool may read.
    pub fn of(path: &str) -> Option<Self> {
        let extension = paths::extension(path);
        if SCRIPT_SOURCES.contains(&extension) {
            Some(Self::Script)
        } else if JVM_SOURCES.contains(&extension) {
            Some(Self::Jvm)
        } else {
            let is_on_class_path = ["src/main/resources/", "src/test/resources/"].iter().any(|it| path.contains(it));
            build_ecosystem(path).or(is_on_class_path.then_some(Self::Jvm))
        }
    }
}

fn build_ecosystem(path: &str) -> Option<Ecosystem> {
    let (name, language) = (paths::file_name(path), format_of(path));
    let is_in = |directory: &str| paths::ancestors(path).any(|above| above.ends_with(directory));
    let is_tool_settings = SCRIPT_SOURCES.contains(&paths::extension(name))
        && name.split('.').skip(1).any(|part| matches!(part, "config" | "conf" | "workspace"))
        && !is_test_name(path)
        && !paths::parent(path).split('/').any(|directory| directory == "src");
    if is_tool_settings
        || SCRIPT_BUILD_FILES.contains(&name)
        || (language.is_build_file() && language.adapter == Adapter::TypeScript)
    {
        Some(Ecosystem::Script)
    } else if language.is_build_file() || JVM_BUILD_FILES.contains(&name) || is_in(".mvn") || is_in("gradle/wrapper") {
        Some(Ecosystem::Jvm)
    } else {
        None
    }
}

/// Whether the path is that of a test or benchmark, or of a helper or fixture that lies among tests.
pub fn is_test_path(path: &str) -> bool {
    // No runner takes these names unless it is told to.
    let is_named_so = || ["-test", "-spec", ".bench"].iter().any(|end| paths::stem(path).ends_with(end));
    is_in_test_directory(path) || is_test_name(path) || is_named_so()
}

pub fn is_in_test_directory(path: &str) -> bool {
    // A Java package may be called `test`.
    !path.contains("src/main/") && paths::parent(path).split('/').any(|name| TEST_DIRECTORIES.contains(&name))
}

/// Whether a test runner would take the file for a test by its name.
pub fn is_test_name(path: &str) -> bool {
    subject(path).is_some()
}

/// For the name of a test, the name of what it tests: `cart` for `cart.spec.ts` and `Cart` for `CartTests.java`.
pub fn subject(path: &str) -> Option<&str> {
    let (stem, extension) = (paths::stem(path), paths::extension(path));
    let without = |ends: &[&str]| ends.iter().find_map(|end| stem.strip_suffix(end));
    if SCRIPT_SOURCES.contains(&extension) {
        without(&[".test", ".spec", ".test-d", ".spec-d", ".e2e-spec", ".e2e", ".cy", "_test"])
    } else if JVM_SOURCES.contains(&extension) && !path.contains("src/main/") {
        without(&["Test", "Tests", "TestCase", "IT", "Spec"])
    } else if OTHER_SOURCES.contains(&extension) {
        without(&["_test", "_spec", "Test", "Tests"]).or(stem.strip_prefix("test_"))
    } else {
        None
    }
}

/// The name by which other files import this one.
pub fn module_name(path: &str) -> &str {
    match paths::stem(path).trim_end_matches(".d") {
        "index" if path.contains('/') => paths::file_name(paths::parent(path)),
        stem => stem,
    }
}
