//! Narrows `go test ./...` to some packages and to the tests of some files.

use std::collections::BTreeSet;

use forge_records::{
    graph::{File, FileStatus, NodeKind, SymbolKind},
    paths,
};

use super::{is_test_file, packages};
use crate::{
    go::constraints::{self, Build, Constraint},
    selection::{Runner, Scene},
};

/// Beyond this the packages are run whole, since a system limits the length of an argument.
const LONGEST_PATTERN: usize = 20_000;
/// The options that take no value, and choose no tests.
const SWITCHES: [&str; 9] = ["v", "race", "short", "failfast", "cover", "json", "trimpath", "fullpath", "benchmem"];
const WITH_VALUES: [&str; 14] = [
    "count",
    "timeout",
    "p",
    "parallel",
    "tags",
    "shuffle",
    "cpu",
    "vet",
    "mod",
    "ldflags",
    "gcflags",
    "covermode",
    "coverpkg",
    "buildvcs",
];

pub struct GoTest<'a> {
    scene: &'a Scene<'a>,
    directory: String,
    /// The command without `./...`.
    words: Vec<String>,
    tags: Vec<String>,
}

impl<'a> GoTest<'a> {
    /// `None` for a command that already chooses among the tests, or has an option that is not known.
    pub fn of(scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Self> {
        let [program, verb, rest @ ..] = argv else { return None };
        if paths::file_name(program) != "go" || verb != "test" || !rest.iter().any(|word| word == "./...") {
            return None;
        }
        let (mut tags, mut options) = (Vec::new(), rest.iter().filter(|word| *word != "./..."));
        while let Some(option) = options.next() {
            let option = option.strip_prefix('-')?.trim_start_matches('-');
            let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
            if WITH_VALUES.contains(&name) {
                let value = value.or_else(|| options.next().map(String::as_str))?;
                tags.extend(value.split([',', ' ']).filter(|_| name == "tags").map(String::from));
            } else if name == "race" {
                tags.push(name.to_owned());
            } else if !SWITCHES.contains(&name) {
                return None;
            }
        }
        let words = argv.iter().filter(|word| *word != "./...").cloned().collect();
        Some(Self { scene, directory: directory.to_owned(), words, tags })
    }

    /// Whether `./...` takes the file on this machine. `None` if that depends on a C compiler.
    fn builds(&self, file: File) -> Option<bool> {
        let Some(below) = paths::within(&self.directory, file.path()).filter(|it| it.ends_with(".go")) else {
            return Some(false);
        };
        let is_passed_over = |name: &str| name.starts_with(['.', '_']) || matches!(name, "testdata" | "vendor");
        let mut between = paths::ancestors(file.path()).take_while(|it| it.len() > self.directory.len());
        if below.split('/').any(is_passed_over)
            || between.any(|it| self.scene.graph.file_at(&paths::child(it, "go.mod")).is_some())
        {
            return Some(false);
        }
        let text = self.scene.text(file)?;
        let expression = &constraints::written(text, text.contains("import \"C\""));
        let constraint = Constraint { path: file.path(), expression };
        let mut build = Build::of_this_machine(self.tags.iter().map(String::as_str).collect());
        let without_cgo = constraint.admits(&build);
        build.tags.push("cgo");
        (constraint.admits(&build) == without_cgo).then_some(without_cgo)
    }

    fn arguments(&self, packages: BTreeSet<&'a str>) -> impl Iterator<Item = String> {
        packages.into_iter().filter_map(|package| match paths::within(&self.directory, package)? {
            "" => Some(".".to_owned()),
            below => Some(format!("./{below}")),
        })
    }

    /// The packages that no other imports. To build them is to compile all the code that a change may have broken.
    fn outermost(&self) -> BTreeSet<&'a str> {
        let files = self
            .scene
            .graph
            .files_below(&self.directory)
            .filter(|it| it.path().ends_with(".go") && !is_test_file(it.path()));
        let mut built = BTreeSet::new();
        for file in files {
            if !built.contains(paths::parent(file.path())) && self.builds(file) == Some(true) {
                built.insert(paths::parent(file.path()));
            }
        }
        let is_built = |file: File| !is_test_file(file.path()) && self.builds(file) == Some(true);
        built.retain(|directory| !packages::importers(self.scene, directory).into_iter().any(is_built));
        built
    }
}

impl<'a> Runner<'a> for GoTest<'a> {
    fn manner(&self) -> String {
        format!("{} in {}", self.words.join(" "), self.directory)
    }

    fn runs(&self, test: File<'a>) -> Option<bool> {
        if is_test_file(test.path()) { self.builds(test) } else { Some(false) }
    }

    fn narrowed(&self, tests: &[File<'a>], others: &[File<'a>]) -> Vec<String> {
        let mut packages: BTreeSet<&str> = tests.iter().map(|test| paths::parent(test.path())).collect();
        let outermost = self.outermost();
        packages.extend(&outermost);
        let mut argv = self.words.clone();
        let leaves_some_out =
            others.iter().any(|&it| packages.contains(paths::parent(it.path())) && self.runs(it) != Some(false));
        let names: BTreeSet<&str> = tests.iter().flat_map(|&test| function_names(test)).collect();
        let pattern = format!("^({})$", Vec::from_iter(names).join("|"));
        if leaves_some_out
            && pattern.len() <= LONGEST_PATTERN
            && tests.iter().all(|it| it.status() == FileStatus::Analyzed)
        {
            argv.extend(["-run".to_owned(), pattern]);
        }
        argv.extend(self.arguments(packages));
        argv
    }

    fn without_tests(&self) -> Option<Vec<String>> {
        let packages = Some(self.outermost()).filter(|packages| !packages.is_empty())?;
        let rest = ["-run", "^$"].map(String::from).into_iter().chain(self.arguments(packages));
        Some(self.words.iter().cloned().chain(rest).collect())
    }

    fn runs_more_than_its_own(&self) -> bool {
        false
    }
}

/// The functions of a file that `go test` may run.
fn function_names(test: File<'_>) -> impl Iterator<Item = &str> {
    let functions = test.nodes().filter(|node| node.symbol_kind() == Some(SymbolKind::Function));
    let outermost = functions.filter(|node| node.parent().is_some_and(|parent| parent.kind() == NodeKind::File));
    outermost
        .map(|node| node.name())
        .filter(|name| *name != "TestMain" && ["Test", "Example", "Fuzz"].iter().any(|it| name.starts_with(it)))
}
