//! Tells pytest, unittest and Django's runner which tests to run. Start at [`of`].

use forge_records::{graph::File, paths};

use super::settings::Settings;
use crate::selection::{Runner, Scene, has_cases, words::Words};

/// The options that take the next word as their value, and do not change which tests there are.
const WITH_VALUE: [&str; 12] = [
    "--dist",
    "--ds",
    "--durations",
    "--junitxml",
    "--maxfail",
    "--settings",
    "--tb",
    "--verbosity",
    "-W",
    "-k",
    "-m",
    "-n",
];
/// With one of these, a command may run other files than its name and settings say.
const CHOOSING: [&str; 8] =
    ["--config-file", "--doctest", "--ignore", "--override-ini", "--pattern", "--pyargs", "--rootdir", "--top-level"];

static COLLECTING: Words = Words::new(&["collect_ignore", "pytest_ignore_collect", "pytest_collect_file"]);
static OWN_RUNNER: Words = Words::new(&["TEST_RUNNER", "load_tests"]);

pub fn of<'a>(scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Box<dyn Runner<'a> + 'a>> {
    let words: Vec<&str> = argv.iter().map(|word| paths::file_name(word)).collect();
    let start = if let ["uv" | "poetry" | "pdm" | "pipenv", "run", ..] = words[..] { 2 } else { 0 };
    let (is_pytest, length) = match words[start..] {
        ["pytest", ..] => (true, 1),
        [python, "-m", "pytest", ..] if python.starts_with("python") => (true, 3),
        [python, "-m", "unittest", ..] | [python, "manage.py", "test", ..] if python.starts_with("python") => {
            (false, 3)
        }
        _ => return None,
    };
    let options = &argv[start + length..];
    let is_plain = |(place, option): (usize, &String)| match option.starts_with('-') {
        true => !CHOOSING.iter().any(|start| option.starts_with(start)) && !option.starts_with("--cov"),
        false => place > 0 && WITH_VALUE.contains(&&*options[place - 1]),
    };
    if !options.iter().enumerate().all(is_plain)
        || argv[start..start + length].iter().skip(1).any(|word| word.contains('/'))
    {
        return None;
    }
    let (directory, argv) = (directory.to_owned(), argv.to_vec());
    let code = || scene.graph.files_below(&directory).filter(|&file| super::is_code(file));
    if !is_pytest {
        let is_usual = !code().any(|file| scene.spells(file, &OWN_RUNNER));
        return is_usual.then(|| Box::new(Unittest { scene, directory: directory.clone(), argv }) as Box<dyn Runner>);
    }
    let settings = Settings::around(scene, &directory);
    // The files that such a command runs are not known, and so neither are those that it could do without.
    if settings.has_option("--doctest-glob") || settings.has_option("--pyargs") {
        return None;
    }
    let leaves_some_out = settings.has_option("--ignore")
        || settings.has_option("--doctest")
        || !settings.words("norecursedirs").is_empty()
        || settings
            .words("addopts")
            .iter()
            .any(|word| scene.graph.files_below(&paths::child(&directory, word.trim_end_matches('/'))).len() > 0)
        || code().any(|file| paths::stem(file.path()) == "conftest" && scene.spells(file, &COLLECTING));
    Some(Box::new(Pytest { directory, argv, settings, leaves_some_out }))
}

struct Pytest<'a> {
    directory: String,
    argv: Vec<String>,
    settings: Settings<'a>,
    /// Whether naming a file could run what the whole command does not. The other files are then ignored instead.
    leaves_some_out: bool,
}

impl Pytest<'_> {
    /// Whether the whole command surely collects a file.
    fn collects(&self, test: File) -> bool {
        let Some(own) = paths::within(&self.directory, test.path()) else { return false };
        let roots =
            if self.settings.directory == self.directory { self.settings.words("testpaths") } else { Vec::new() };
        let is_below = |root: &&str| paths::join("", root).is_some_and(|root| paths::within(&root, own).is_some());
        let is_passed_over =
            |folder: &str| folder.starts_with('.') || matches!(folder, "build" | "dist" | "node_modules" | "venv");
        self.settings.collects(own)
            && (roots.is_empty() || roots.iter().any(is_below))
            && !paths::parent(own).split('/').any(is_passed_over)
    }

    fn argument(&self, test: File) -> Option<String> {
        let path = paths::within(&self.directory, test.path())?;
        // pytest reads arguments from a file whose name follows `@`.
        Some(if path.starts_with(['-', '@']) { format!("./{path}") } else { path.to_owned() })
    }
}

impl<'a> Runner<'a> for Pytest<'a> {
    fn manner(&self) -> String {
        format!("{} {}", self.directory, self.argv.join(" "))
    }

    fn runs(&self, test: File<'a>) -> Option<bool> {
        Some(paths::within(&self.directory, test.path()).is_some())
    }

    fn narrowed(&self, tests: &[File<'a>], others: &[File<'a>]) -> Vec<String> {
        let (named, mut argv): (Vec<File>, _) =
            (tests.iter().copied().filter(|&it| self.collects(it)).collect(), self.argv.clone());
        // pytest fails if it finds no case, and takes brackets in a path for the parameters of one.
        if !named.iter().any(|&test| has_cases(test)) {
            return argv;
        }
        let has_glob = self.settings.words("testpaths").iter().any(|root| root.contains('*'));
        if self.leaves_some_out || has_glob || named.iter().any(|test| test.path().contains(['[', ':'])) {
            argv.extend(others.iter().filter_map(|&other| Some(format!("--ignore={}", self.argument(other)?))));
        } else {
            argv.extend(named.into_iter().filter_map(|test| self.argument(test)));
        }
        // A threshold of coverage is for the whole suite.
        argv.extend(self.settings.has_option("--cov").then(|| "--no-cov".to_owned()));
        argv
    }

    fn without_tests(&self) -> Option<Vec<String>> {
        None
    }

    fn runs_more_than_its_own(&self) -> bool {
        false
    }
}

/// unittest, or Django's runner, which is built on it.
struct Unittest<'a> {
    scene: &'a Scene<'a>,
    directory: String,
    argv: Vec<String>,
}

impl Unittest<'_> {
    fn module(&self, test: File) -> Option<String> {
        let path = paths::within(&self.directory, test.path())?.strip_suffix(".py")?;
        path.chars().all(|letter| letter.is_alphanumeric() || "_/".contains(letter)).then(|| path.replace('/', "."))
    }
}

impl<'a> Runner<'a> for Unittest<'a> {
    fn manner(&self) -> String {
        format!("{} {}", self.directory, self.argv.join(" "))
    }

    /// Discovery enters only packages, and takes the files whose names start with `test`.
    fn runs(&self, test: File<'a>) -> Option<bool> {
        let mut folders = paths::ancestors(test.path()).take_while(|folder| folder.len() > self.directory.len());
        let is_found = paths::stem(test.path()).starts_with("test")
            && folders.all(|folder| self.scene.graph.file_at(&paths::child(folder, "__init__.py")).is_some());
        (is_found && self.module(test).is_some()).then_some(true)
    }

    fn narrowed(&self, tests: &[File<'a>], _others: &[File<'a>]) -> Vec<String> {
        // It fails if it finds no case.
        let is_narrowed = tests.iter().any(|&test| has_cases(test));
        self.argv
            .iter()
            .cloned()
            .chain(tests.iter().filter(|_| is_narrowed).filter_map(|&test| self.module(test)))
            .collect()
    }

    fn without_tests(&self) -> Option<Vec<String>> {
        None
    }

    fn runs_more_than_its_own(&self) -> bool {
        false
    }
}
