//! What one command of a package script does, for the tools whose arguments are known. Start at [`Step::of`].

use forge_records::{manifest::Category, paths};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Checks(Category),
    /// Starts the scripts of other packages, which are checks of their own.
    Delegates,
    /// Neither checks anything nor does harm, as `echo`.
    Nothing,
    Unknown,
}

pub struct Step {
    pub work: Work,
    pub never_ends: bool,
    /// It rewrites sources or snapshots, and so mends what it should report.
    pub mends: bool,
    /// The argument without which it does one of those two.
    pub lacks: Option<&'static str>,
    /// For a test runner, the arguments that may be the paths that it is confined to.
    pub operands: Vec<String>,
}

impl Step {
    /// `words` start with the program.
    pub fn of(words: &[&str]) -> Self {
        let (program, arguments) = (program_name(words[0]), &words[1..]);
        let verb = arguments.first().copied().unwrap_or_default();
        let is_on = |flags: &[&str]| flags.iter().any(|flag| setting(arguments, flag) == Some(true));
        let is_unset = |flags: &[&str]| flags.iter().all(|flag| setting(arguments, flag).is_none());
        let work = work(program, arguments);
        let runs_tests = matches!(work, Work::Checks(Category::Test | Category::Integration));

        // To Jest `-w` is the number of workers, to Prettier `--write`, and to a package manager a workspace.
        let takes_w = matches!(
            program,
            "vitest" | "mocha" | "ava" | "tap" | "tsc" | "vue-tsc" | "vite" | "rollup" | "webpack" | "tsup"
        );
        let never_ends = is_on(&["--watch", "--watchAll", "--watch-all", "--ui", "--inspect-brk", "--headed"])
            || (takes_w && is_on(&["-w"]))
            || matches!(program, "nodemon" | "chokidar" | "onchange")
            || matches!((program, verb), ("vitest", "watch" | "dev") | ("cypress", "open") | ("tsx", "watch"))
            || (program == "playwright" && (is_on(&["--debug"]) || verb.starts_with("show-")))
            || (program == "karma" && setting(arguments, "--single-run") == Some(false));
        // To Mocha `-u` is the interface.
        let mends =
            is_on(&["--fix", "--write", "--apply", "--apply-unsafe", "--updateSnapshot", "--test-update-snapshots"])
                || is_on(&["--update-snapshot", "--update-snapshots"])
                || (program != "mocha" && (runs_tests || work == Work::Delegates) && is_on(&["-u", "--update"]))
                || (program == "prettier" && is_on(&["-w"]));
        let lacks = match (program, verb) {
            ("ng", "test") if is_unset(&["--watch"]) => Some("--watch=false"),
            ("react-scripts" | "craco" | "react-app-rewired", "test") if is_unset(&["--watchAll"]) => {
                Some("--watchAll=false")
            }
            ("karma", "start") if is_unset(&["--single-run"]) => Some("--single-run"),
            ("vue-cli-service", "lint") if is_unset(&["--fix"]) => Some("--no-fix"),
            _ => None,
        };
        let takes_paths = runs_tests && matches!(program, "vitest" | "jest" | "mocha" | "ava" | "node");
        Self { work, never_ends, mends, lacks, operands: if takes_paths { operands(arguments) } else { Vec::new() } }
    }
}

fn work(program: &str, arguments: &[&str]) -> Work {
    let verb = arguments.first().copied().unwrap_or_default();
    let has = |flags: &[&str]| arguments.iter().any(|argument| flags.contains(argument));
    Work::Checks(match (program, verb) {
        ("vitest", "bench" | "list" | "init" | "related") => return Work::Unknown,
        ("vitest" | "jest" | "mocha" | "_mocha" | "ava" | "tap" | "tape" | "uvu" | "jasmine" | "qunit", _) => {
            Category::Test
        }
        ("web-test-runner" | "wtr" | "borp", _) | ("karma", "start") => Category::Test,
        ("ng" | "react-scripts" | "craco" | "react-app-rewired" | "bun" | "deno" | "ember", "test") => Category::Test,
        ("node" | "tsx", _) if has(&["--test"]) => Category::Test,
        ("vue-cli-service", "test:unit") => Category::Test,
        ("playwright", "test") | ("cypress", "run") | ("ng", "e2e") | ("wdio" | "cucumber-js", _) => {
            Category::Integration
        }
        ("tsc" | "vue-tsc" | "tsgo", _) if !has(&["--noEmit"]) => Category::Build,
        ("tsc" | "vue-tsc" | "tsgo" | "svelte-check", _) | ("nuxt" | "nuxi", "typecheck") => Category::Typecheck,
        ("eslint" | "stylelint" | "oxlint" | "tslint" | "standard" | "xo" | "markdownlint", _) => Category::Lint,
        ("ng" | "next" | "vue-cli-service", "lint") | ("biome", "check" | "lint" | "ci") => Category::Lint,
        ("prettier", _) if has(&["--check", "-c", "--list-different", "-l"]) => Category::Lint,
        ("turbo" | "lerna" | "nx", _) => return Work::Delegates,
        ("echo" | "true" | ":" | "exit" | "export" | "set", _) => return Work::Nothing,
        _ => return Work::Unknown,
    })
}

/// `jest` for `./node_modules/jest/bin/jest.js`, and for `jest@29`.
pub fn program_name(word: &str) -> &str {
    let name = paths::file_name(word);
    let name =
        if word.contains("node_modules/") { name.trim_end_matches(".js").trim_end_matches(".mjs") } else { name };
    name.split('@').next().unwrap_or(name)
}

/// What the last mention of a switch sets it to.
fn setting(arguments: &[&str], flag: &str) -> Option<bool> {
    let mut value = None;
    for (index, argument) in arguments.iter().enumerate() {
        let (name, given) = argument.split_once('=').unwrap_or((argument, arguments.get(index + 1).unwrap_or(&"")));
        if name == flag {
            value = Some(!matches!(given, "false" | "none"));
        } else if name.strip_prefix("--no-").is_some_and(|rest| Some(rest) == flag.strip_prefix("--")) {
            value = Some(false);
        }
    }
    value
}

/// None if one of them may as well be the value of an option.
fn operands(arguments: &[&str]) -> Vec<String> {
    const SWITCHES: [&str; 8] = ["--test", "--run", "--coverage", "--recursive", "--runInBand", "--ci", "--exit", "--"];
    const WITH_VALUES: [&str; 7] = ["--config", "-c", "--require", "-r", "--import", "--reporter", "--timeout"];
    let (mut operands, mut before) = (Vec::new(), "");
    for &argument in arguments.strip_prefix(&["run"]).unwrap_or(arguments) {
        if !argument.starts_with('-') && !WITH_VALUES.contains(&before) {
            if before.starts_with('-') && !before.contains('=') && !SWITCHES.contains(&before) {
                return Vec::new();
            }
            operands.push(argument.to_owned());
        }
        before = argument;
    }
    operands
}
