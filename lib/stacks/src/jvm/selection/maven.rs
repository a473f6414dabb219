//! Maven's commands: one for a whole build, told which classes Surefire and Failsafe are to run.

use std::{cell::RefCell, collections::BTreeSet};

use forge_records::{graph::File, paths};
use rustc_hash::FxHashMap;

use super::{
    surefire::{Patterns, Plugin},
    test_classes,
};
use crate::selection::{Runner, Scene};

/// A class that no project has, for a plugin that is to run none.
const NO_CLASS: &str = "NoTestIsSelected";

/// A command in the form that discovery gives it.
pub struct Command {
    /// The program, and the options that are not below.
    pub options: Vec<String>,
    profiles: BTreeSet<String>,
    /// Each is built with what it depends on. None stands for the whole reactor.
    projects: BTreeSet<String>,
    properties: BTreeSet<String>,
    goals: Vec<String>,
}

impl Command {
    pub fn of(argv: &[impl AsRef<str>]) -> Option<Self> {
        let (program, arguments) = argv.split_first()?;
        if !matches!(paths::file_name(program.as_ref()), "mvn" | "mvnw") {
            return None;
        }
        let (profiles, projects, properties, goals) = Default::default();
        let mut command = Self { options: vec![program.as_ref().to_owned()], profiles, projects, properties, goals };
        let mut makes_dependencies = false;
        for argument in arguments.iter().map(AsRef::as_ref) {
            match argument.split_once('=') {
                Some(("--activate-profiles", list)) => command.profiles.extend(list.split(',').map(str::to_owned)),
                Some(("--projects", list)) => command.projects.extend(list.split(',').map(str::to_owned)),
                Some((name, "false")) if name.starts_with("-D") => _ = command.properties.insert(argument.to_owned()),
                Some(_) => return None,
                None => match argument {
                    "--also-make" | "-am" => makes_dependencies = true,
                    "--batch-mode" | "-B" | "--quiet" | "-q" | "--offline" | "-o" | "-ntp" => {
                        command.options.push(argument.to_owned())
                    }
                    "test" | "verify" | "failsafe:integration-test" | "failsafe:verify" => {
                        command.goals.push(argument.to_owned())
                    }
                    _ => return None,
                },
            }
        }
        let is_whole_build = command.projects.is_empty() || makes_dependencies;
        (is_whole_build && !command.goals.is_empty()).then_some(command)
    }

    pub fn joined_with(mut self, other: Self) -> Self {
        // Each longer list of goals does all that a shorter one does, and `verify` all that `test` does.
        if (other.goals.len(), other.verifies()) > (self.goals.len(), self.verifies()) {
            self.goals = other.goals;
        }
        if self.projects.is_empty() || other.projects.is_empty() {
            self.projects.clear();
        } else {
            self.projects.extend(other.projects);
        }
        self.profiles.extend(other.profiles);
        self.properties.extend(other.properties);
        self
    }

    pub fn argv(&self, added: &[String]) -> Vec<String> {
        let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().map(String::as_str)).join(",");
        let mut argv = self.options.clone();
        if !self.profiles.is_empty() {
            argv.push(format!("--activate-profiles={}", list(&self.profiles)));
        }
        if !self.projects.is_empty() {
            argv.extend([format!("--projects={}", list(&self.projects)), "--also-make".to_owned()]);
        }
        argv.extend(self.properties.iter().chain(added).chain(&self.goals).cloned());
        argv
    }

    fn verifies(&self) -> bool {
        self.goals.iter().any(|goal| goal != "test")
    }
}

pub struct Maven<'a> {
    scene: &'a Scene<'a>,
    command: Command,
    /// By the component and the plugin.
    patterns: RefCell<FxHashMap<(Option<usize>, Plugin), Patterns>>,
}

impl<'a> Maven<'a> {
    pub fn new(scene: &'a Scene<'a>, command: Command) -> Self {
        Self { scene, command, patterns: RefCell::default() }
    }

    /// The classes of a file that a plugin runs. A name on the command line overrides the plugin's own patterns, so
    /// those are applied here.
    fn classes(&self, test: File<'a>, plugin: Plugin) -> Option<Vec<String>> {
        if plugin == Plugin::Failsafe && !self.command.verifies() {
            return Some(Vec::new());
        }
        let mut all = self.patterns.borrow_mut();
        let patterns = all.entry((test.node().component_index(), plugin));
        let patterns = patterns.or_insert_with(|| Patterns::of(self.scene, test, plugin));
        let mut classes = Vec::new();
        for class in test_classes(self.scene, test) {
            if patterns.take(&class)? {
                classes.push(class);
            }
        }
        Some(classes)
    }

    fn list(&self, tests: &[File<'a>], plugin: Plugin) -> String {
        let classes = tests.iter().flat_map(|&test| self.classes(test, plugin).unwrap_or_default());
        let classes: Vec<String> = BTreeSet::from_iter(classes).into_iter().collect();
        if classes.is_empty() { NO_CLASS.to_owned() } else { classes.join(",") }
    }
}

impl<'a> Runner<'a> for Maven<'a> {
    fn manner(&self) -> String {
        self.command.options[0].clone()
    }

    fn runs(&self, test: File<'a>) -> Option<bool> {
        let (unit, integration) = (self.classes(test, Plugin::Surefire)?, self.classes(test, Plugin::Failsafe)?);
        Some(!unit.is_empty() || !integration.is_empty())
    }

    fn narrowed(&self, tests: &[File<'a>], _others: &[File<'a>]) -> Vec<String> {
        // Most modules of the build hold none of the classes. Older plugins have other names for that.
        let mut added = vec![
            format!("-Dtest={}", self.list(tests, Plugin::Surefire)),
            "-Dsurefire.failIfNoSpecifiedTests=false".to_owned(),
            "-DfailIfNoTests=false".to_owned(),
        ];
        if self.command.verifies() {
            added.push(format!("-Dit.test={}", self.list(tests, Plugin::Failsafe)));
            added.push("-Dfailsafe.failIfNoSpecifiedTests=false".to_owned());
            added.push("-Dit.failIfNoSpecifiedTests=false".to_owned());
        }
        self.command.argv(&added)
    }

    fn without_tests(&self) -> Option<Vec<String>> {
        Some(self.narrowed(&[], &[]))
    }

    fn overhead(&self, test: File<'a>) -> usize {
        super::overhead(test)
    }
}
