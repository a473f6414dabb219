//! What a path or a command says about its part in a build. The file need not exist.

use forge_records::{Adapter, paths};

use super::Family;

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

const ASSETS: &[&str] = &[
    "css", "scss", "sass", "less", "styl", "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "woff", "woff2",
    "ttf", "otf", "eot",
];
const DOCUMENTS: &[&str] = &["LICENSE", "LICENCE", "NOTICE", "AUTHORS", "CODEOWNERS"];
const PLAIN_DOCUMENTS: &[&str] = &["README", "CHANGELOG", "CHANGES", "RELEASE-NOTES", "CONTRIBUTING"];
const TEST_DIRECTORIES: &[&str] =
    &["test", "tests", "__tests__", "__mocks__", "e2e", "spec", "cypress", "testFixtures"];

/// The words of a command that runs tests, beside those that hold `test`.
pub const TESTING_WORDS: &[&str] =
    &["e2e", "jest", "mocha", "playwright", "cypress", "rspec", "phpunit", "tox", "nox", "bats"];
/// The words of a command that does something else.
pub const OTHER_WORDS: &[&str] = &[
    "lint",
    "eslint",
    "stylelint",
    "prettier",
    "format",
    "fmt",
    "typecheck",
    "tsc",
    "build",
    "compile",
    "vet",
    "clippy",
    "ruff",
    "mypy",
    "flake8",
    "audit",
];

impl Role {
    pub fn of(path: &str) -> Self {
        if let Some(role) = Family::linked().find_map(|(_, rules)| rules.role(path)) {
            return role;
        }
        let (name, extension) = (paths::file_name(path), paths::extension(path));
        if name.starts_with('.') || matches!(extension, "lock" | "lockfile") {
            Self::Build
        } else if Family::of_code(path).is_some_and(|family| !family.is_shared) {
            Self::Source
        } else if ASSETS.iter().any(|known| known.eq_ignore_ascii_case(extension)) {
            Self::Asset
        } else if is_document(path) && !is_in_test_directory(path) {
            Self::Prose
        } else {
            Self::Data
        }
    }
}

fn is_document(path: &str) -> bool {
    let (name, extension) = (paths::file_name(path), paths::extension(path));
    DOCUMENTS.iter().any(|start| name.starts_with(start))
        || matches!(extension, "md" | "adoc" | "rst")
        || (matches!(extension, "" | "txt") && PLAIN_DOCUMENTS.contains(&paths::stem(name)))
        || path.starts_with(".github/ISSUE_TEMPLATE/")
        || matches!(path, ".github/FUNDING.yml" | ".github/dependabot.yml")
}

/// Whether a file is a workflow of GitHub's that starts no command, and so sets up no run of the tests.
pub fn is_idle_workflow(path: &str, text: &str) -> bool {
    const IDLE_ACTIONS: [&str; 3] = ["actions/", "github/codeql-action/", "ossf/scorecard-action@"];
    let is_idle = |action: &str| {
        let action = action.trim_start_matches([' ', '"', '\'']);
        IDLE_ACTIONS.iter().any(|start| action.starts_with(start)) && !action.starts_with("actions/github-script")
    };
    // What follows each colon after a key, in the style of a block or of a flow.
    let values = |key: &'static str| {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let rests = lines.flat_map(move |line| line.split(key).skip(1));
        rests.filter_map(|rest| rest.trim_start_matches([' ', '"', '\'']).strip_prefix(':'))
    };
    paths::parent(path).ends_with(".github/workflows")
        && matches!(paths::extension(path), "yml" | "yaml")
        && values("run").next().is_none()
        && values("uses").next().is_some()
        && values("uses").all(is_idle)
}

/// Whether the path is that of a test or benchmark, or of a helper or fixture that lies among tests.
pub fn is_test_path(path: &str) -> bool {
    // No runner takes these names unless it is told to.
    let is_named_so = || ["-test", "-spec", ".bench"].iter().any(|end| paths::stem(path).ends_with(end));
    is_in_test_directory(path) || is_test_name(path) || is_named_so()
}

pub fn is_in_test_directory(path: &str) -> bool {
    paths::parent(path).split('/').any(is_test_directory_name) && !is_in_main_sources(path)
}

pub fn is_test_directory_name(name: &str) -> bool {
    TEST_DIRECTORIES.contains(&name)
}

/// A package below these may be called `test`, and a class `Spec`.
pub fn is_in_main_sources(path: &str) -> bool {
    path.contains("src/main/")
}

/// Whether a test runner would take the file for a test by its name.
pub fn is_test_name(path: &str) -> bool {
    subject(path).is_some()
}

/// Whether the file is a test by its name or by the conventions of its language.
pub fn is_test_by_path(path: &str) -> bool {
    Family::of_code(path).is_some_and(|family| (family.subject)(path).is_some() || (family.is_test)(path))
}

/// For the name of a test, the name of what it tests.
pub fn subject(path: &str) -> Option<&str> {
    (Family::of_code(path)?.subject)(path)
}

/// Whether a test may send its requests to a server that is running.
pub fn may_need_servers(test: &str) -> bool {
    let path = test.to_ascii_lowercase();
    paths::stem(test).ends_with("IT") || ["integration", "e2e", "acceptance"].iter().any(|word| path.contains(word))
}

/// Whether a test lies in a project that is the input of other tests.
pub fn is_fixture(test: &str) -> bool {
    paths::is_test_data(&paths::parent(test).replace("src/", "")) || test.contains("src/test/resources/")
}

/// The name by which other files import this one.
pub fn module_name(path: &str) -> &str {
    match paths::stem(path).trim_end_matches(".d") {
        "index" if path.contains('/') => paths::file_name(paths::parent(path)),
        stem => stem,
    }
}

/// Whether some stack parses a file of this name as its own.
pub fn is_parsed(path: &str) -> bool {
    crate::format_of(path).adapter != Adapter::Text
}

/// Whether a command is told to run no test.
pub fn skips_tests(argv: &[impl AsRef<str>]) -> bool {
    const SWITCHES: [&str; 4] = ["-DskipTests", "-Dmaven.test.skip", "--no-run", "--collect-only"];
    argv.iter().any(|argument| SWITCHES.contains(&argument.as_ref().trim_end_matches("=true")))
        || argv.windows(2).any(|pair| matches!(pair[0].as_ref(), "-x" | "--exclude-task") && pair[1].as_ref() == "test")
}
