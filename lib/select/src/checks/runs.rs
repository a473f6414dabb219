//! Which test files a check runs. Start at [`TestRun::of`].

use forge_records::{
    glob,
    manifest::{Category, ProjectCheck},
    paths,
    values::entries,
};

use super::{components::Components, family::Family};

const TESTING_WORDS: [&str; 10] =
    ["e2e", "jest", "mocha", "playwright", "cypress", "rspec", "phpunit", "tox", "nox", "bats"];
const OTHER_WORDS: [&str; 16] = [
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
/// The phases of Maven and the tasks of Gradle that include the tests.
const LIFECYCLE_WORDS: [&str; 5] = ["package", "verify", "install", "check", "build"];

/// A check that runs tests.
pub struct TestRun<'a> {
    pub check: &'a ProjectCheck,
    pub component: usize,
    /// `None` if its program could run those of any language.
    pub family: Option<Family>,
    root: &'a str,
    cwd: String,
    /// Whether it is said to run tests. A declared command that says nothing is believed for its own component.
    is_explicit: bool,
    is_inferred: bool,
}

/// A test file, mapped or not.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    pub path: &'a str,
    pub owner: Option<usize>,
}

impl<'a> TestRun<'a> {
    /// `None` for a check that runs no test.
    pub fn of(components: &'a Components, check: &'a ProjectCheck, component: usize) -> Option<Self> {
        let family = Family::of_program(&check.argv[0]);
        let is_inferred = components.graph.header().origin.manifest_discovered;
        let words = || check.argv.iter().flat_map(|argument| argument.split(|c: char| !c.is_ascii_alphanumeric()));
        let says = |wanted: &[&str]| words().any(|word| wanted.contains(&word));
        let says_tests = || {
            words().any(|word| word.contains("test") || word.ends_with("Test"))
                || says(&TESTING_WORDS)
                || (family == Some(Family::Jvm) && says(&LIFECYCLE_WORDS))
        };
        let is_explicit = match check.category {
            _ if check.tests.is_some() => true,
            _ if skips_tests(check) => return None,
            Some(Category::Test | Category::Integration) => true,
            Some(Category::Lint | Category::Typecheck | Category::Security) => return None,
            Some(Category::Build) if family != Some(Family::Jvm) => return None,
            _ if is_inferred && family != Some(Family::Jvm) => return None,
            _ if says_tests() && (family == Some(Family::Jvm) || !says(&OTHER_WORDS) || says(&["test"])) => true,
            _ if says(&OTHER_WORDS) => return None,
            _ => false,
        };
        let cwd = check.cwd.as_ref().map(|cwd| cwd.normalized()).unwrap_or_default();
        Some(Self { check, component, family, root: &components.roots[component], cwd, is_explicit, is_inferred })
    }

    pub fn may_run(&self, family: Option<Family>) -> bool {
        self.family.is_none() || family.is_none() || self.family == family
    }

    pub fn runs(&self, test: Test) -> bool {
        if self.check.tests.is_some() {
            return self.lists(test.path);
        }
        let is_placed = match test.owner {
            Some(owner) if owner == self.component => true,
            _ if !self.is_explicit => false,
            _ if paths::within(self.root, test.path).is_some() => true,
            // A command that starts outside its component, and does not name that, runs what lies where it starts.
            _ => {
                !self.is_inferred
                    && paths::within(&self.cwd, test.path).is_some()
                    && (test.owner.is_none() || !self.cwd.is_empty())
                    && !self.check.argv.iter().any(|argument| argument.contains(paths::file_name(self.root)))
            }
        };
        is_placed && self.may_run(Family::of_code(test.path))
    }

    fn lists(&self, path: &str) -> bool {
        let own = paths::within(self.root, path);
        if own.is_none() && self.is_inferred {
            return false;
        }
        let matches =
            |pattern: &String| own.is_some_and(|own| glob::overlap(pattern, own)) || glob::overlap(pattern, path);
        entries(&self.check.tests).iter().any(|pattern| glob::with_contents(pattern).iter().any(matches))
            && (!self.is_inferred || self.may_run(Family::of_code(path)))
    }
}

fn skips_tests(check: &ProjectCheck) -> bool {
    let is_switch = |argument: &str| {
        matches!(
            argument.trim_end_matches("=true"),
            "-DskipTests" | "-Dmaven.test.skip" | "--no-run" | "--collect-only"
        )
    };
    check.argv.iter().any(|argument| is_switch(argument))
        || check.argv.windows(2).any(|pair| matches!(&*pair[0], "-x" | "--exclude-task") && &*pair[1] == "test")
}
