//! The commands of Vitest, Jest, Mocha, node:test and Playwright, told which files to run. Start at [`Command::of`].
//!
//! Where it can be, the check's own command is kept and the files are added to it, so that its options, variables and
//! earlier steps still hold.

use forge_records::{
    glob,
    graph::File,
    manifest::{Category, ProjectCheck},
    paths,
};
use serde_json::Value;

use super::{Scripts, is_script};
use crate::{
    script::discovery::{
        scripts::{split, without_launchers},
        tools::{Step, Work, program_name},
    },
    selection::{Rules, Runner, Scene, words::Words},
};

/// Scripts can call each other in a cycle.
const MOST_CALLS: usize = 8;

/// The options that take no value, and those that do. After any other, a word could be either a value or a path.
const SWITCHES: &str = "--test --run --coverage --recursive --runInBand -i --ci --exit --silent --verbose --bail \
    --passWithNoTests --forceExit --detectOpenHandles --no-cache --globals --typecheck --dom --colors --no-watch \
    --experimental-vm-modules --experimental-strip-types --experimental-test-coverage --enable-source-maps \
    --no-warnings --expose-gc --check-leaks --parallel --logHeapUsage --test-force-exit --no-color";
const WITH_VALUES: &str = "--config -c --require -r --import --loader --reporter -R --timeout -t --project --root --dir \
    --environment --env --mode --pool --maxWorkers --workers --retries --ui -u --file --extension --conditions \
    --test-reporter --test-reporter-destination --test-concurrency --test-timeout --testTimeout --exclude --ignore \
    --coverageDirectory --outputFile --grep -g --testPathIgnorePatterns --selectProjects";
/// The options that bear on what is printed, and not on which tests run or how.
const COSMETIC: [&str; 8] =
    ["--coverage", "--reporter", "--run", "--ci", "--silent", "--verbose", "--pass", "--outputFile"];
/// With these the runner chooses the files itself, or takes them from another directory.
const CHOOSING: [&str; 11] = [
    "--shard",
    "--changed",
    "--onlyChanged",
    "--changedSince",
    "--findRelatedTests",
    "--testPathPattern",
    "--testPathPatterns",
    "--runTestsByPath",
    "--root",
    "--dir",
    "--check-coverage",
];
/// What `node --test` runs when it is given no path.
const NODE_DEFAULTS: [&str; 6] =
    ["**/*.test.*", "**/*-test.*", "**/*_test.*", "**/test-*.*", "**/test.*", "**/test/**"];

static PLAYWRIGHT: Words = Words::new(&["@playwright/test"]);

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
enum Program {
    Vitest,
    Jest,
    Mocha,
    Node,
    Playwright,
}

pub struct Command<'a> {
    scene: &'a Scene<'a>,
    directory: String,
    program: Program,
    /// A command of the runner that names no file, or for Mocha the check's own.
    start: Vec<String>,
    /// The variables and options of the runner.
    options: Vec<String>,
    /// The paths that the check confines the runner to.
    operands: Vec<String>,
    /// Whether the runner's own command is all that the check does.
    is_alone: bool,
}

impl<'a> Command<'a> {
    pub fn of(scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Self> {
        let scripts = scripts_in(scene, directory);
        let (mut start, mut words) = (argv.to_vec(), argv.to_vec());
        let mut is_alone = true;
        for _ in 0..MOST_CALLS {
            let Some(call) = Call::of(&words, &scripts) else { break };
            let mut commands = split(call.script);
            let (_, last) = commands.last()?.clone();
            let is_plain = commands.iter().all(|(operator, _)| matches!(*operator, "" | "&&"));
            commands.pop();
            if !is_plain || commands.iter().any(|(_, words)| may_run_tests(words, &scripts, MOST_CALLS)) {
                return None;
            }
            is_alone &= commands.is_empty() && !call.has_hooks && call.is_first;
            if call.needs_separator {
                start.push("--".to_owned());
            }
            words = last.into_iter().chain(call.arguments).collect();
        }
        let all: Vec<&str> = words.iter().map(String::as_str).collect();
        let own = match without_launchers(&all) {
            ["yarn" | "pnpm" | "bun", "run", rest @ ..] | ["yarn" | "pnpm", rest @ ..] => rest,
            own => own,
        };
        let (program, arguments) = match (program_name(own.first()?), &own[1..]) {
            ("vitest", ["run", rest @ ..] | rest) => (Program::Vitest, rest),
            ("jest", rest) => (Program::Jest, rest),
            ("mocha" | "_mocha", rest) => (Program::Mocha, rest),
            ("node" | "tsx", rest) if rest.contains(&"--test") => (Program::Node, rest),
            ("playwright", ["test", rest @ ..]) => (Program::Playwright, rest),
            _ => return None,
        };
        let before = &all[..all.len() - own.len()];
        let is_choosing = |word: &&str| CHOOSING.contains(&word.split('=').next().unwrap_or_default());
        if all.iter().any(is_choosing)
            || arguments.iter().any(|word| word.contains(['$', '`', '>', '&']) || *word == "--")
        {
            return None;
        }
        let (mut options, mut operands) = match program {
            Program::Mocha => (arguments.to_vec(), Vec::new()),
            _ => divide(arguments)?,
        };
        if program == Program::Vitest && operands.first() == Some(&"run") {
            options.push(operands.remove(0));
        }
        // A word that is in no path must have been something else.
        let is_in_a_path = |operand: &&str| {
            let start = operand.trim_start_matches("./").split(['*', '?', '{']).next().unwrap_or_default();
            scene.graph.files_below(directory).any(|file| file.path().contains(start) && scene.is_test(file))
        };
        if !operands.iter().all(is_in_a_path) {
            return None;
        }
        if !operands.is_empty() {
            let is_plain = |operand: &&str| {
                !operand.contains(['(', '[', '|', '^', '\\', '!'])
                    && (program == Program::Node || !operand.contains('*'))
            };
            if !is_alone || !operands.iter().all(is_plain) || before.iter().any(|word| word.contains('$')) {
                return None;
            }
            start = direct_command(argv, before, &own[..own.len() - arguments.len()], &options);
        }
        let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        let variables: Vec<&str> = before.iter().copied().filter(|word| is_variable(word)).collect();
        let options = owned(&[variables, options].concat());
        Some(Self {
            scene,
            directory: directory.to_owned(),
            program,
            start,
            options,
            operands: owned(&operands),
            is_alone,
        })
    }

    fn path_of(&self, test: File<'a>) -> Option<&'a str> {
        paths::within(&self.directory, test.path())
    }

    fn has(&self, option: &str) -> bool {
        self.options.iter().any(|word| word.starts_with(option))
    }

    /// Other runners may borrow Playwright's `expect`, but cannot load its `test`.
    fn is_for_playwright(&self, test: File<'a>) -> bool {
        let takes_test = |line: &str| {
            line.contains("@playwright/test") && line.split([' ', ',', '{', '}']).any(|word| word == "test")
        };
        PLAYWRIGHT.occur_in(test) && self.scene.text(test).is_some_and(|text| text.lines().any(takes_test))
    }

    fn uses_playwright(&self, test: File<'a>) -> bool {
        let names_it = |file| self.scene.spells(file, &PLAYWRIGHT);
        names_it(test) || super::imported(test).any(names_it)
    }
}

impl<'a> Runner<'a> for Command<'a> {
    fn manner(&self) -> String {
        let options = self.options.iter().filter(|word| !COSMETIC.iter().any(|start| word.starts_with(start)));
        // Settings of the same name in two directories are not the same.
        let place =
            if self.has("--config") || self.has("-c") || self.program == Program::Mocha { &self.directory } else { "" };
        [self.program.into(), place].into_iter().chain(options.map(String::as_str)).collect::<Vec<&str>>().join(" ")
    }

    fn runs(&self, test: File<'a>) -> Option<bool> {
        if !is_script(test.path()) {
            return Some(false);
        }
        let path = self.path_of(test)?;
        let operands = self.operands.iter().map(|operand| operand.trim_start_matches("./"));
        let is_listed = || self.operands.is_empty() || operands.clone().any(|operand| path.contains(operand));
        Some(match self.program {
            Program::Node if self.operands.is_empty() => {
                NODE_DEFAULTS.iter().any(|pattern| glob::overlap(pattern, path))
            }
            Program::Node => operands.flat_map(glob::with_contents).any(|pattern| glob::overlap(&pattern, path)),
            Program::Playwright => is_listed() && (self.uses_playwright(test) || Scripts.starts_programs(test)),
            Program::Vitest | Program::Jest | Program::Mocha => is_listed() && !self.is_for_playwright(test),
        })
    }

    fn narrowed(&self, tests: &[File<'a>], others: &[File<'a>]) -> Vec<String> {
        // No file may be taken for an option.
        let named = |files: &[File<'a>]| -> Vec<String> {
            let paths = files.iter().filter_map(|&file| self.path_of(file));
            paths.map(|path| if path.starts_with('-') { format!("./{path}") } else { path.to_owned() }).collect()
        };
        // The runner's settings may leave out every file that is named. A threshold of coverage is for the whole suite.
        let (options, files): (&[&str], _) = match self.program {
            Program::Vitest => (&["--run", "--passWithNoTests", "--coverage.enabled=false"], named(tests)),
            Program::Jest => (&["--passWithNoTests", "--coverage=false", "--runTestsByPath"], named(tests)),
            Program::Node => (&[], named(tests)),
            Program::Playwright => {
                (&["--pass-with-no-tests"], named(tests).iter().map(|it| regex::escape(it) + "$").collect())
            }
            // Mocha adds the files that it is given to those of its settings.
            Program::Mocha => (&[], named(others).iter().map(|path| format!("--ignore={path}")).collect()),
        };
        let options = options.iter().filter(|option| !self.options.iter().any(|given| given == *option));
        self.start.iter().cloned().chain(options.map(|&option| option.to_owned())).chain(files).collect()
    }

    fn without_tests(&self) -> Option<Vec<String>> {
        let none = ["no-test-is-selected".to_owned()];
        match self.program {
            _ if self.is_alone => None,
            Program::Vitest | Program::Jest | Program::Playwright => {
                Some([&self.narrowed(&[], &[])[..], &none].concat())
            }
            Program::Mocha | Program::Node => Some(self.start.clone()),
        }
    }

    fn runs_more_than_its_own(&self) -> bool {
        false
    }
}

/// A package manager's command that starts a script of the package.
struct Call<'s> {
    script: &'s str,
    arguments: Vec<String>,
    /// npm takes options for itself until it meets `--`.
    needs_separator: bool,
    has_hooks: bool,
    /// Whether no variable or launcher stands before it.
    is_first: bool,
}

impl<'s> Call<'s> {
    fn of(words: &[String], scripts: &'s Value) -> Option<Self> {
        let all: Vec<&str> = words.iter().map(String::as_str).collect();
        let own = without_launchers(&all);
        let (manager, name, arguments) = match own {
            [manager @ ("npm" | "pnpm" | "yarn" | "bun"), "run" | "run-script", name, rest @ ..] => {
                (*manager, *name, rest)
            }
            [manager @ ("npm" | "pnpm" | "yarn" | "nr"), name, rest @ ..] => (*manager, *name, rest),
            _ => return None,
        };
        let arguments = match (manager, arguments) {
            ("npm", ["--", rest @ ..]) => rest,
            ("npm", [_, ..]) => return None,
            _ => arguments,
        };
        Some(Self {
            script: scripts[name].as_str()?,
            arguments: arguments.iter().map(|&word| word.to_owned()).collect(),
            needs_separator: manager == "npm" && !own.contains(&"--"),
            has_hooks: ["pre", "post"].iter().any(|hook| scripts[format!("{hook}{name}")].is_string()),
            is_first: own.len() == all.len(),
        })
    }
}

/// Whether a check's script does nothing but call scripts that are checks themselves. With `only_tests`, the steps
/// that run no test do not count.
pub fn only_gathers(scene: &Scene, check: &ProjectCheck, all: &[&ProjectCheck], only_tests: bool) -> bool {
    let directory = |check: &ProjectCheck| check.cwd.as_ref().map(|cwd| cwd.normalized()).unwrap_or_default();
    let scripts = scripts_in(scene, &directory(check));
    let called = |words: &[String]| Call::of(words, &scripts).filter(|it| it.arguments.is_empty() && it.is_first);
    let script_of = |check: &ProjectCheck| called(&Vec::from_iter(check.argv.iter().map(|word| word.0.clone())));
    let Some(own) = script_of(check).filter(|call| !call.has_hooks) else { return false };
    let neighbours = all.iter().filter(|other| other.id != check.id && directory(other) == directory(check));
    let checked: Vec<&str> = neighbours.filter_map(|other| Some(script_of(other)?.script)).collect();
    let is_checked = |words: &[String]| called(words).is_some_and(|call| checked.contains(&call.script));
    let steps = split(own.script);
    let runs_tests = |words: &[String]| may_run_tests(words, &scripts, MOST_CALLS);
    steps.iter().all(|(_, words)| is_checked(words) || (only_tests && called(words).is_some() && !runs_tests(words)))
        && steps.iter().any(|(_, words)| is_checked(words) && (!only_tests || runs_tests(words)))
}

fn scripts_in(scene: &Scene, directory: &str) -> Value {
    let text = scene.graph.file_at(&paths::child(directory, "package.json")).and_then(|package| scene.text(package));
    let package: Option<Value> = text.and_then(|text| serde_json::from_str(text).ok());
    package.and_then(|mut package| package.get_mut("scripts").map(Value::take)).unwrap_or_default()
}

/// Whether a command before the runner's runs tests of its own, or moves to another directory.
fn may_run_tests(words: &[String], scripts: &Value, calls: usize) -> bool {
    if let Some(call) = Call::of(words, scripts) {
        let is_named_so = words.iter().any(|word| word.contains("e2e") || word.contains("integration"));
        return calls == 0
            || is_named_so
            || split(call.script).iter().any(|(_, words)| may_run_tests(words, scripts, calls - 1));
    }
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match without_launchers(&words) {
        [] => false,
        ["cd", ..] => true,
        own => match Step::of(own).work {
            Work::Checks(category) => matches!(category, Category::Test | Category::Integration),
            Work::Delegates | Work::Unknown => own.iter().any(|word| word.contains("test") || word.contains("e2e")),
            Work::Nothing => false,
        },
    }
}

/// The options and the operands, if they can be told apart.
fn divide<'w>(arguments: &[&'w str]) -> Option<(Vec<&'w str>, Vec<&'w str>)> {
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let (mut options, mut operands, mut before) = (Vec::new(), Vec::new(), "");
    for &word in arguments {
        if word.starts_with('-') || is_among(WITH_VALUES, before) {
            options.push(word);
        } else if (before.starts_with('-') && !before.contains('=') && !is_among(SWITCHES, before))
            || (operands.is_empty() && matches!(word, "watch" | "dev" | "bench" | "related" | "list"))
        {
            return None;
        } else {
            operands.push(word);
        }
        before = word;
    }
    Some((options, operands))
}

fn is_variable(word: &str) -> bool {
    word.contains('=') && !word.starts_with('-')
}

/// The runner's command without the script around it, whose paths would add to those that are selected.
fn direct_command(argv: &[String], before: &[&str], program: &[&str], options: &[&str]) -> Vec<String> {
    let variables: Vec<&str> = before.iter().copied().filter(|word| is_variable(word)).collect();
    let node: Vec<&str> = before.iter().copied().skip_while(|word| *word != "node").collect();
    let launcher: &[&str] = match &*argv[0] {
        _ if !node.is_empty() => &node,
        _ if program[0] == "node" => &[],
        "pnpm" => &["pnpm", "exec"],
        "yarn" => &["yarn", "run"],
        "bun" => &["bun", "run"],
        _ => &["npx", "--no-install"],
    };
    let env: &[&str] = if variables.is_empty() { &[] } else { &["env"] };
    [env, &variables, launcher, program, options].concat().into_iter().map(str::to_owned).collect()
}
