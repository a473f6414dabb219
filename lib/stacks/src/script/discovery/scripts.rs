//! Decides whether a package script is a check, from its name and from its command. Start at [`judge`].

use forge_records::{glob, manifest::Category, paths, values::RelativePath};
use serde_json::Value;

use super::tools::{Step, Work, program_name};
use crate::discovery::Listing;

/// Scripts can call each other in a cycle.
const MOST_CALLS: usize = 64;

/// The scripts that a package manager or Git hook starts by itself.
const HOOKS: [&str; 8] =
    ["prepare", "prepack", "prepublishOnly", "preversion", "version", "precommit", "prepush", "start"];

const CHORES: [&str; 14] = [
    "setup", "prepare", "seed", "migrate", "package", "up", "start", "await", "stop", "down", "teardown", "reset",
    "clean", "cleanup",
];

pub(super) struct Verdict {
    pub category: Category,
    /// What must be added to the command for it to end and to leave the files alone.
    pub argument: Option<&'static str>,
    /// All the tests that it runs, if they may be fewer than the package has.
    pub tests: Option<Vec<String>>,
    pub drives_browser: bool,
}

/// The package whose script is judged.
pub(super) struct Package<'p> {
    pub listing: &'p Listing<'p>,
    pub directory: &'p str,
    pub scripts: &'p Value,
}

/// `None` for a script that checks nothing, never ends, mends what it finds, or cannot fail.
pub(super) fn judge(package: &Package, name: &str, command: &str) -> Option<Verdict> {
    let words: Vec<&str> = name.split([':', '-', '_', '.']).collect();
    let says = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_hook = |prefix| name.strip_prefix(prefix).is_some_and(|base: &str| package.scripts[base].is_string());
    if name.len() > 80
        || says(&["watch", "dev", "debug", "open", "serve", "inspect", "headed", "devserver"])
        || says(&["fix", "update", "write", "staged", "report", "install", "publish", "deploy", "release"])
        || HOOKS.contains(&name)
        || is_hook("pre")
        || is_hook("post")
    {
        return None;
    }
    let mut reading = Reading { scripts: package.scripts, steps: Vec::new(), calls: 0, hides_failure: false };
    reading.add(command, &[]);
    let Reading { steps, hides_failure, calls, .. } = reading;
    let category = category(&words, &steps)
        .filter(|_| calls == 0 || category_of_name(&words).is_some() || is_sole(package, command))?;

    // An argument of the script reaches only its last command.
    let argument = steps.last().and_then(|step| step.lacks).filter(|_| calls == 0);
    let lacking = steps.iter().filter(|step| step.lacks.is_some()).count();
    let mends = category != Category::Build && steps.iter().any(|step| step.mends);
    if hides_failure || mends || lacking > usize::from(argument.is_some()) || steps.iter().any(|step| step.never_ends) {
        return None;
    }
    let does = |work: Work| steps.iter().any(|step| step.work == work);
    let drives_browser = does(Work::Checks(Category::Integration))
        || (category == Category::Integration && (does(Work::Unknown) || does(Work::Delegates)));
    let tests = matches!(category, Category::Test | Category::Integration).then(|| tests(package, &steps)).flatten();
    Some(Verdict { category, argument, tests, drives_browser })
}

/// Whether a script that calls others does more than gather the checks that those are by themselves.
fn is_sole(package: &Package, command: &str) -> bool {
    let mut reading = Reading { scripts: package.scripts, steps: Vec::new(), calls: MOST_CALLS, hides_failure: false };
    reading.add(command, &[]);
    reading.steps.iter().any(|step| matches!(step.work, Work::Checks(_)))
}

fn category(name: &[&str], steps: &[Step]) -> Option<Category> {
    use Category::{Build, Integration, Lint, Other, Test, Typecheck};
    let does = |work: Work| steps.iter().any(|step| step.work == work);
    let by_command = [Test, Integration, Typecheck, Lint].into_iter().find(|it| does(Work::Checks(*it)));
    let is_known = !does(Work::Unknown) && !does(Work::Delegates);
    // A name such as `e2e:teardown` is that of a step around the tests.
    let is_chore = by_command.is_none() && name.iter().any(|word| CHORES.contains(word));
    if is_chore || steps.iter().all(|step| step.work == Work::Nothing) {
        return None;
    }
    match (category_of_name(name), by_command) {
        (Some(Integration), Some(Test)) => Some(Integration),
        (Some(Test | Integration), _) if is_known => by_command.or(Some(Build)),
        (Some(Other), Some(Test | Integration)) => by_command,
        (Some(by_name), _) => Some(by_name),
        // Under any other name, an unknown command beside the runner could publish or delete something.
        (None, _) if is_known => by_command,
        (None, Some(Test | Integration)) if name.iter().any(|word| matches!(*word, "test" | "tests" | "coverage")) => {
            by_command
        }
        (None, _) => None,
    }
}

fn category_of_name(words: &[&str]) -> Option<Category> {
    let says = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    match words {
        ["ci", rest @ ..] => category_of_name(rest),
        ["typecheck" | "tsc", ..] | ["type" | "types" | "ts", "check", ..] => Some(Category::Typecheck),
        ["check" | "test" | "lint", "types" | "typecheck" | "tsc", ..] => Some(Category::Typecheck),
        ["test" | "e2e", ..] if says(&["e2e", "integration"]) => Some(Category::Integration),
        ["cy" | "cypress", "run", ..] | ["playwright"] | ["playwright" | "cypress", "test"] => {
            Some(Category::Integration)
        }
        ["test" | "tests" | "unit" | "vitest" | "jest" | "mocha", ..] => Some(Category::Test),
        ["lint" | "eslint" | "stylelint", ..] => Some(Category::Lint),
        ["format" | "fmt" | "prettier", "check"] | ["check", "format" | "lint"] => Some(Category::Lint),
        ["build", ..] => Some(Category::Build),
        ["check", ..] => Some(Category::Other),
        _ => None,
    }
}

/// The paths that every runner among the steps is confined to.
fn tests(package: &Package, steps: &[Step]) -> Option<Vec<String>> {
    let mut globs = Vec::new();
    for step in steps {
        match step.work {
            Work::Unknown => return None,
            Work::Checks(Category::Test | Category::Integration) if step.operands.is_empty() => return None,
            _ => {}
        }
        for operand in &step.operands {
            let path = paths::join("", operand)
                .filter(|path| RelativePath::is_valid(path) && !path.contains(['(', '[', '$']))?;
            let start = paths::child(package.directory, &path);
            if glob::has_wildcard(&path) {
                globs.push(path);
            } else if package.listing.has(package.directory, &path) || package.listing.below(&start).next().is_some() {
                // Vitest and Jest look for it anywhere in a path.
                globs.push(format!("**{path}**"));
            } else {
                return None;
            }
        }
    }
    Some(globs)
}

/// The commands of a script, with those of the scripts that it calls.
struct Reading<'p> {
    scripts: &'p Value,
    steps: Vec<Step>,
    calls: usize,
    hides_failure: bool,
}

impl Reading<'_> {
    /// `added` are arguments for the last command.
    fn add(&mut self, script: &str, added: &[&str]) {
        let commands = split(script);
        let mut is_elsewhere = false;
        for (index, (operator, words)) in commands.iter().enumerate() {
            let is_last = index + 1 == commands.len();
            let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
            words.extend(added.iter().filter(|_| is_last));
            let succeeds = matches!(words[..], ["true" | ":" | "echo", ..] | ["exit", "0"]);
            self.hides_failure |= is_last && succeeds && matches!(*operator, "||" | ";");
            match without_launchers(&words) {
                [] => {}
                ["cd", ..] => is_elsewhere = true,
                [manager @ ("npm" | "pnpm" | "yarn" | "bun"), rest @ ..] => {
                    self.add_call(manager, rest, is_elsewhere);
                }
                ["run-s" | "run-p" | "npm-run-all" | "npm-run-all2", patterns @ ..] => {
                    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('-')) {
                        self.add_scripts(pattern.split(' ').next().unwrap_or_default(), &[]);
                    }
                }
                ["concurrently", commands @ ..] => {
                    for command in commands.iter().filter(|command| command.contains([' ', ':'])) {
                        self.add(&command.replacen("npm:", "npm run ", 1), &[]);
                    }
                    self.steps.push(Step::of(&["concurrently"]));
                }
                words => {
                    let mut step = Step::of(words);
                    if is_elsewhere {
                        step.operands.clear();
                    }
                    self.steps.push(step);
                }
            }
        }
    }

    /// A package manager's command, which starts a script of this package, those of others, or a program.
    fn add_call(&mut self, manager: &str, words: &[&str], is_elsewhere: bool) {
        const ELSEWHERE: [&str; 12] = [
            "-r",
            "--recursive",
            "--filter",
            "-F",
            "-C",
            "--dir",
            "--prefix",
            "--cwd",
            "--workspace",
            "--workspaces",
            "-ws",
            "-w",
        ];
        let own = &words[..words.iter().position(|word| *word == "--").unwrap_or(words.len())];
        let name_at = own.iter().position(|word| !word.starts_with('-') && !matches!(*word, "run" | "run-script"));
        // Only npm takes options of its own after the name of the script.
        let options = if manager == "npm" { own } else { &own[..name_at.unwrap_or(own.len())] };
        let leaves = options.iter().any(|word| ELSEWHERE.contains(&word.split('=').next().unwrap_or_default()));
        let Some(name_at) = name_at else { return self.steps.push(Step::of(&[manager])) };
        let (name, arguments) = (own[name_at], &words[name_at + 1..]);
        if manager == "bun" && words.first() == Some(&"test") {
            self.steps.push(Step::of(&[&[manager], words].concat()));
        } else if is_elsewhere || leaves || matches!(name, "workspace" | "workspaces") {
            let added = &words[own.len()..];
            self.steps.push(Step::of(&[&["turbo"][..], if manager == "npm" { added } else { arguments }].concat()));
        } else if self.scripts[name].is_string() || name.contains('*') {
            self.add_scripts(name, arguments);
        } else {
            self.steps.push(Step::of(&words[name_at..]));
        }
    }

    fn add_scripts(&mut self, pattern: &str, added: &[&str]) {
        let (scripts, pattern, before) = (self.scripts, pattern.replace(':', "/"), self.steps.len());
        for (name, script) in scripts.as_object().into_iter().flatten() {
            if self.calls < MOST_CALLS && glob::overlap(&pattern, &name.replace(':', "/")) {
                self.calls += 1;
                self.add(script.as_str().unwrap_or_default(), added);
            }
        }
        if self.steps.len() == before {
            self.steps.push(Step::of(&["npm"]));
        }
    }
}

/// Drops variables, and the programs that only start another.
pub fn without_launchers<'w>(mut words: &'w [&'w str]) -> &'w [&'w str] {
    const LAUNCHERS: [&str; 9] = ["cross-env", "env", "npx", "pnpx", "bunx", "c8", "nyc", "xvfb-run", "time"];
    loop {
        words = match words {
            [first, rest @ ..] if first.contains('=') || first.starts_with('-') || LAUNCHERS.contains(first) => rest,
            ["npm" | "pnpm" | "yarn", "exec" | "dlx", rest @ ..] => rest,
            ["dotenv" | "dotenvx", rest @ ..] if let Some(end) = rest.iter().position(|word| *word == "--") => {
                &rest[end..]
            }
            ["node", rest @ ..]
                if let Some(at) = rest
                    .iter()
                    .position(|word| program_name(word) != paths::file_name(word) || word.contains("/.bin/")) =>
            {
                &rest[at..]
            }
            _ => return words,
        };
    }
}

/// The commands of a line of shell, each with the operator before it and its words without their quotes.
pub fn split(script: &str) -> Vec<(&str, Vec<String>)> {
    let mut commands = vec![("", Vec::new())];
    let (mut word, mut quote, mut rest) = (String::new(), None, script);
    loop {
        let character = rest.chars().next();
        let operator = ["&&", "||", ";", "|", "\n"].into_iter().find(|it| quote.is_none() && rest.starts_with(it));
        match (character, quote) {
            (Some(mark @ ('"' | '\'')), None) => quote = Some(mark),
            (Some(mark), Some(open)) if mark == open => quote = None,
            (Some(letter), _) if quote.is_some() || (operator.is_none() && !" \t()".contains(letter)) => {
                word.push(letter)
            }
            _ if let Some((_, words)) = commands.last_mut().filter(|_| !word.is_empty()) => {
                words.push(std::mem::take(&mut word))
            }
            _ => {}
        }
        commands.extend(operator.map(|operator| (operator, Vec::new())));
        let Some(character) = character else { break };
        rest = &rest[operator.map_or(character.len_utf8(), str::len)..];
    }
    commands.retain(|(_, words)| !words.is_empty());
    commands
}
