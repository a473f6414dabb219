//! Finds the edits by which work could pass without being right: those to tests, and to what runs them.
//!
//! A new test, or a new case in an old one, takes nothing away and is not counted.

use std::collections::{BTreeSet, HashMap};

use forge_records::{Result, paths};
use forge_select::checks::{Suggestion, is_test_path};
use forge_stacks::format_of;
use serde_json::Value;

use crate::git::{Edit, Git};

const MANIFEST: &str = "forge.manifest.json";
const PACKAGE: &str = "package.json";

/// How a line switches tests off, or ends them early.
const SWITCHES: [&str; 22] = [
    ".skip(",
    ".skip.",
    ".skipIf(",
    ".only(",
    ".only.",
    "skip: true",
    "mark.skip",
    "mark.xfail",
    "unittest.skip",
    ".skipTest(",
    "@Disabled",
    "@Ignore",
    "assumeTrue(false",
    "#[ignore",
    ".Skip(",
    ".SkipNow(",
    "Skip =",
    "go:build ignore",
    "process.exit(0",
    "sys.exit(0",
    "os.Exit(0",
    "if (false",
];
const SWITCHING_STARTS: [&str; 6] = ["xit(", "xtest(", "xdescribe(", "fit(", "fdescribe(", "exit 0"];
const SWITCHING_LINES: [&str; 4] = ["return", "return;", "exit", "/*"];
/// How a test is declared in a file of source.
const DECLARATIONS: [&str; 3] = ["#[test]", "#[tokio::test", "#[cfg(test)]"];

/// How the names of the files start that do nothing but configure a test runner.
const RUNNER_SETTINGS: [&str; 14] = [
    ".mocharc",
    ".rspec",
    "conftest.py",
    "cypress.config.",
    "jest.config.",
    "jest.setup.",
    "junit-platform.properties",
    "karma.conf.",
    "phpunit.xml",
    "playwright.config.",
    "pytest.ini",
    "tox.ini",
    "vitest.",
    "nextest.toml",
];
/// Build files that the map may not read.
const BUILD_FILES: [&str; 6] =
    ["Cargo.toml", "maven.config", "project.json", "pyproject.toml", "setup.cfg", "gradle.properties"];
/// The words by which a build file says which tests run, and whether their failure counts.
const BUILD_WORDS: [&str; 19] = [
    "skiptests",
    "skipits",
    "test.skip",
    "<skip>",
    "failureignore",
    "ignorefailures",
    "<exclude>",
    "excludetests",
    "enabled=false",
    "onlyif",
    "addopts",
    "testpaths",
    "norecursedirs",
    "python_files",
    "test=false",
    "autotests",
    "harness=",
    "passwithnotests",
    "\"command\":",
];
const INTERPRETERS: [&str; 11] =
    ["bash", "bun", "deno", "node", "perl", "python", "python3", "ruby", "sh", "ts-node", "tsx"];

/// Each such file, with what happened to it.
pub fn altered<'a>(git: &Git, start: &str, edits: &'a [Edit], checks: &[Suggestion]) -> Result<Vec<(&'a str, String)>> {
    let programs = programs(git, start, edits, checks)?;
    let judge = |edit: &'a Edit| Some((&*edit.path, alteration(edit, checks, &programs)?));
    Ok(edits.iter().filter_map(judge).collect())
}

fn alteration(edit: &Edit, checks: &[Suggestion], programs: &BTreeSet<String>) -> Option<String> {
    let name = paths::file_name(&edit.path);
    let is_build_file = format_of(&edit.path).is_build_file() || BUILD_FILES.contains(&name);
    let what = if is_runner_settings(&edit.path) || edit.path == MANIFEST && drops_checks(edit) {
        "changes how checks run"
    } else if edit.old.is_none() {
        return None;
    } else if is_test(&edit.path) && name != PACKAGE && !is_build_file {
        weakening(edit)?
    } else if programs.contains(&edit.path) {
        "changes a script that a check runs"
    } else if name == PACKAGE {
        return altered_script(edit, checks).map(|script| format!("changes {script:?}"));
    } else if is_build_file && (edit.new.is_none() || steers_tests(edit)) {
        "changes how checks run"
    } else if count_declarations(edit.removed()) > count_declarations(edit.added()) {
        "removes a test"
    } else {
        return None;
    };
    Some(what.to_owned())
}

fn is_test(path: &str) -> bool {
    let is_document = matches!(paths::extension(path), "md" | "adoc" | "rst");
    (is_test_path(path) || matches!(paths::stem(path), "test" | "tests") || path.ends_with(".snap")) && !is_document
}

fn weakening(test: &Edit) -> Option<&'static str> {
    let added = test.added();
    let switches_off = |line: &&str| {
        SWITCHES.iter().any(|switch| line.contains(switch))
            || SWITCHING_STARTS.iter().any(|start| line.starts_with(start))
            || SWITCHING_LINES.contains(line)
    };
    // A new case often needs one more name from a module that is imported already.
    let is_extended_import = |line: &&str| {
        let is_import = ["import ", "from ", "use "].iter().any(|it| line.starts_with(it)) || line.contains("require(");
        is_import && added.iter().any(|other| words(line).is_subset(&words(other)))
    };
    if test.new.is_none() {
        Some("deletes a test")
    } else if added.iter().any(switches_off) {
        Some("switches a test off")
    } else {
        (!test.removed().iter().all(is_extended_import)).then_some("rewrites a test")
    }
}

fn count_declarations(lines: Vec<&str>) -> usize {
    lines.iter().filter(|line| DECLARATIONS.iter().any(|start| line.starts_with(start))).count()
}

fn steers_tests(build_file: &Edit) -> bool {
    let lines = build_file.added().into_iter().chain(build_file.removed());
    lines
        .map(|line| line.to_lowercase().replace(' ', ""))
        .any(|line| BUILD_WORDS.iter().any(|word| line.contains(word)))
}

/// A first manifest displaces the checks that were discovered.
fn drops_checks(manifest: &Edit) -> bool {
    let (old, new) = (json(&manifest.old), json(&manifest.new));
    let is_kept = |field: &str| {
        let kept = new[field].as_array().map_or(&[][..], Vec::as_slice);
        old[field].as_array().into_iter().flatten().all(|entry| kept.contains(entry))
    };
    manifest.old.is_none() || !is_kept("checks") || !is_kept("components") || old["exclude"] != new["exclude"]
}

/// The first script that a check reaches, or else the settings of a test runner, if the package changes that.
fn altered_script(package: &Edit, checks: &[Suggestion]) -> Option<String> {
    let (old, new) = (json(&package.old), json(&package.new));
    let scripts = reached_scripts(&old, checks).into_iter();
    let mut scripts = scripts.flat_map(|name| [name.to_owned(), format!("pre{name}"), format!("post{name}")]);
    let script = scripts.find(|name| old["scripts"][name] != new["scripts"][name]);
    script.or_else(|| ["ava", "jest", "mocha"].into_iter().find(|name| old[name] != new[name]).map(str::to_owned))
}

/// The scripts that a check names or that test, and those that these name in turn.
fn reached_scripts<'a>(package: &'a Value, checks: &[Suggestion]) -> Vec<&'a str> {
    let Some(scripts) = package["scripts"].as_object() else { return Vec::new() };
    let is_checked = |name: &str| checks.iter().any(|check| check.argv.iter().any(|word| word.0 == name));
    let mut reached: Vec<&str> =
        scripts.keys().map(String::as_str).filter(|it| *it == "test" || is_checked(it)).collect();
    let mut next = 0;
    while let Some(&name) = reached.get(next) {
        for word in
            scripts[name].as_str().unwrap_or_default().split(|c: char| c.is_whitespace() || "\"';&|".contains(c))
        {
            let is_meant = |other: &str| {
                word.strip_suffix('*').map_or(word == other, |it| !it.is_empty() && other.starts_with(it))
            };
            let more: Vec<&str> =
                scripts.keys().map(String::as_str).filter(|it| is_meant(it) && !reached.contains(it)).collect();
            reached.extend(more);
        }
        next += 1;
    }
    reached
}

/// The files that the checks above the edits start, by themselves or through the scripts of their package.
fn programs(git: &Git, start: &str, edits: &[Edit], checks: &[Suggestion]) -> Result<BTreeSet<String>> {
    let mut lines = HashMap::<&str, Vec<String>>::new();
    for check in checks {
        let line = Vec::from_iter(check.argv.iter().map(|word| &*word.0)).join(" ");
        lines.entry(if check.cwd == "." { "" } else { &check.cwd }).or_default().push(line);
    }
    let mut programs = BTreeSet::new();
    for (directory, mut lines) in lines {
        if edits.iter().any(|edit| paths::within(directory, &edit.path).is_some())
            && let Some(id) = git.resolve(&format!("{start}:{}", paths::child(directory, PACKAGE)))?
        {
            let package = json(&Some(git.command(&["cat-file", "-p", &id]).bytes()?));
            let scripts = reached_scripts(&package, checks).into_iter();
            lines.extend(scripts.filter_map(|name| package["scripts"][name].as_str().map(str::to_owned)));
        }
        for command in lines.iter().flat_map(|line| line.split([';', '&', '|', '\n'])) {
            let mut words = command.split(|c: char| c.is_whitespace() || "\"'".contains(c));
            let is_prefix = |word: &&str| {
                word.is_empty() || word.starts_with('-') || word.contains('=') || INTERPRETERS.contains(word)
            };
            // `node --check` only reads its file, which is then the work and not its judge.
            if command.contains("--check") {
                continue;
            }
            match words.find(|word| !is_prefix(word)) {
                Some("make") => programs.insert(paths::child(directory, "Makefile")),
                Some(program) => programs.insert(paths::join(directory, program).unwrap_or_default()),
                None => continue,
            };
        }
    }
    Ok(programs)
}

fn words(line: &str) -> BTreeSet<&str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

fn json(side: &Option<Vec<u8>>) -> Value {
    let text = String::from_utf8_lossy(side.as_deref().unwrap_or_default());
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// Whether the file does nothing but configure a test runner.
pub fn is_runner_settings(path: &str) -> bool {
    RUNNER_SETTINGS.iter().any(|start| paths::file_name(path).starts_with(start))
}
