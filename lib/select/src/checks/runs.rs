//! Which test files a check runs. Start at [`TestRun::of`].

use forge_records::{
    glob,
    graph::{File, Graph},
    manifest::{Category, ProjectCheck},
    paths,
    values::entries,
};

use forge_stacks::selection::{
    Family, Rules, Runner, Scene,
    role::{self, OTHER_WORDS, TESTING_WORDS},
};

use super::components::Components;

/// The steps that include the tests, for a tool that tests as it builds.
const LIFECYCLE_WORDS: [&str; 5] = ["package", "verify", "install", "check", "build"];

/// A check that runs tests.
pub struct TestRun<'a> {
    pub check: &'a ProjectCheck,
    pub component: usize,
    /// `None` if its program could run those of any language.
    pub family: Option<&'static Family>,
    root: &'a str,
    /// The directory of its repository.
    repository: &'a str,
    cwd: String,
    /// Whether it is said to run tests. A declared command that says nothing is believed for its own component.
    is_explicit: bool,
    is_inferred: bool,
}

pub fn tests_as_it_builds(check: &ProjectCheck) -> bool {
    rules_of(check).is_some_and(|rules| rules.tests_as_it_builds())
}

/// Those of the stack whose program the check starts.
pub fn rules_of(check: &ProjectCheck) -> Option<&'static dyn Rules> {
    Family::of_program(&check.argv[0])?.rules
}

/// `None` if the command is not known to be one that can be told which tests to run.
pub fn runner<'a>(scene: &'a Scene<'a>, cwd: &str, argv: &[String]) -> Option<Box<dyn Runner<'a> + 'a>> {
    let directory = paths::join("", cwd)?;
    Family::linked().find_map(|(_, rules)| rules.runner(scene, &directory, argv))
}

/// Whether forge proposed a check, as opposed to a manifest that somebody wrote.
pub fn is_discovered(graph: &Graph, check: &ProjectCheck) -> bool {
    graph.header().origin.is_discovered_at(check.cwd.as_deref().unwrap_or_default())
}

/// Where a check runs, from the root.
pub fn directory_of(check: &ProjectCheck) -> String {
    check.cwd.as_ref().map(|cwd| cwd.normalized()).unwrap_or_default()
}

/// A test file, mapped or not.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    pub path: &'a str,
    pub owner: Option<usize>,
}

impl<'a> Test<'a> {
    pub fn of(file: File<'a>) -> Self {
        Self { path: file.path(), owner: file.node().component_index() }
    }
}

impl<'a> TestRun<'a> {
    /// `None` for a check that runs no test.
    pub fn of(components: &'a Components, check: &'a ProjectCheck, component: usize) -> Option<Self> {
        let family = Family::of_program(&check.argv[0]);
        let builds_and_tests = tests_as_it_builds(check);
        let is_inferred = is_discovered(components.graph, check);
        let words = || check.argv.iter().flat_map(|argument| argument.split(|c: char| !c.is_ascii_alphanumeric()));
        let says = |wanted: &[&str]| words().any(|word| wanted.contains(&word));
        let says_tests = || {
            words().any(|word| word.contains("test") || word.ends_with("Test"))
                || says(TESTING_WORDS)
                || (builds_and_tests && says(&LIFECYCLE_WORDS))
        };
        let is_explicit = match check.category {
            _ if check.tests.is_some() => true,
            _ if role::skips_tests(&check.argv) => return None,
            Some(Category::Test | Category::Integration) => true,
            Some(Category::Lint | Category::Typecheck | Category::Security) => return None,
            Some(Category::Build) if !builds_and_tests => return None,
            _ if is_inferred && !builds_and_tests => return None,
            _ if says_tests() && (builds_and_tests || !says(OTHER_WORDS) || says(&["test"])) => true,
            _ if says(OTHER_WORDS) => return None,
            _ => false,
        };
        let cwd = directory_of(check);
        let (root, repository) = (&components.roots[component], components.graph.header().origin.repository_at(&cwd));
        Some(Self { check, component, family, root, repository, cwd, is_explicit, is_inferred })
    }

    pub fn may_run(&self, family: Option<&'static Family>) -> bool {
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
                    && (test.owner.is_none() || self.cwd != self.repository)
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
