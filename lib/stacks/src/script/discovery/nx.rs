//! The projects of Nx workspaces: their targets, and the dependencies that no import shows.

use std::collections::{BTreeMap, BTreeSet};

use forge_records::{Adapter, glob, paths};
use serde_json::Value;

use super::{
    npm,
    scripts::{self, Package},
};
use crate::discovery::{Command, Listing, Module, upward};

/// A plugin gives a target to each project with a tool's settings. These are the start of the plugin's name, the
/// tool, the option that names the target, its default, and what it runs.
const PLUGINS: [[&str; 5]; 7] = [
    ["@nx/jest", "jest", "targetName", "test", "jest"],
    ["@nx/vite", "vitest", "testTargetName", "test", "vitest"],
    ["@nx/vite/", "vite", "buildTargetName", "build", "vite build"],
    ["@nx/vite", "vite", "testTargetName", "test", "vitest"],
    ["@nx/playwright", "playwright", "targetName", "e2e", "playwright test"],
    ["@nx/cypress", "cypress", "targetName", "e2e", "cypress run"],
    ["@nx/eslint", "eslint", "targetName", "lint", "eslint"],
];

/// The end of an executor's name, and the command that does the same.
const EXECUTORS: [(&str, &str); 8] = [
    (":jest", "jest"),
    ("/vite:test", "vitest"),
    ("/vitest:test", "vitest"),
    (":karma", "ng test"),
    (":playwright", "playwright test"),
    (":cypress", "cypress run"),
    (":eslint", "eslint"),
    ("/eslint:lint", "eslint"),
];

struct Project<'a> {
    directory: &'a str,
    name: String,
    /// Its `project.json`, and then the `nx` field of its `package.json`.
    settings: [Value; 2],
    scripts: Value,
}

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let workspaces = listing.directories_with(|path| paths::file_name(path) == "nx.json");
    let mut modules = Vec::new();
    for &top in &workspaces {
        let directories = listing.directories_with(|path| {
            matches!(paths::file_name(path), "project.json" | "package.json")
                && upward(paths::parent(path)).find(|above| workspaces.contains(above)) == Some(top)
        });
        let projects: Vec<Project> = directories.into_iter().filter_map(|it| Project::read(listing, top, it)).collect();
        let (workspace, package) = (read(listing, top, "nx.json"), read(listing, top, "package.json"));
        let launcher = npm::manager(listing, top, |above| (above == top).then_some(&package)).launcher;
        for project in &projects {
            let mut commands = Vec::new();
            let package = Package { listing, directory: project.directory, scripts: &project.scripts };
            for (target, command) in project.targets(listing, &workspace) {
                let Some(verdict) = scripts::judge(&package, &target, &command) else { continue };
                let task = format!("{}:{target}", project.name);
                let argv = [launcher, &["nx", "run", &task], verdict.argument.as_slice()].concat();
                commands.push(Command::new(&target, verdict.category, top, &argv));
            }
            modules.push(Module {
                directory: project.directory,
                name: Some(paths::file_name(&project.name).to_owned()),
                adapters: vec![Adapter::TypeScript],
                commands,
                dependencies: project.implicit_dependencies(top, &projects),
            });
        }
    }
    modules
}

/// Nx allows comments and trailing commas.
fn read(listing: &Listing, directory: &str, name: &str) -> Value {
    let path = paths::child(directory, name);
    if name == "package.json" {
        return serde_json::from_str(&listing.read(&path)).unwrap_or_default();
    }
    listing.parse(&path, |text| {
        let value = jsonc_parser::parse_to_serde_value(text, &Default::default());
        value.map_err(|cause| format!("line {} is not valid JSON", cause.line_display()))
    })
}

impl<'a> Project<'a> {
    fn read(listing: &Listing, top: &str, directory: &'a str) -> Option<Self> {
        let (project, mut package) =
            (read(listing, directory, "project.json"), read(listing, directory, "package.json"));
        let mut take = |field: &str| package.get_mut(field).map(Value::take).unwrap_or_default();
        let (settings, package_name, scripts) = ([project, take("nx")], take("name"), take("scripts"));
        if directory == top && settings.iter().all(Value::is_null) {
            return None;
        }
        let name = settings.iter().map(|it| &it["name"]).chain([&package_name]).find_map(Value::as_str);
        let name = name.unwrap_or(paths::file_name(directory)).to_owned();
        Some(Self { directory, name, settings, scripts })
    }

    /// Each with a command that does what it does. The scripts of a package are checks by themselves.
    fn targets(&self, listing: &Listing, workspace: &Value) -> BTreeMap<String, String> {
        let mut targets = BTreeMap::new();
        for plugin in workspace["plugins"].as_array().into_iter().flatten() {
            let plugin_name = plugin.as_str().or(plugin["plugin"].as_str()).unwrap_or_default();
            for [start, tool, option, default, command] in PLUGINS {
                let name = plugin["options"][option].as_str().unwrap_or(default);
                if plugin_name.starts_with(start)
                    && self.is_set_up(listing, tool, command)
                    && self.scripts[name].is_null()
                {
                    targets.insert(name.to_owned(), command.to_owned());
                }
            }
        }
        for (name, target) in self.settings.iter().rev().filter_map(|it| it["targets"].as_object()).flatten() {
            let defaults = &workspace["targetDefaults"];
            let by_executor = &defaults[target["executor"].as_str().unwrap_or_default()];
            let layers = [target, if by_executor.is_null() { &defaults[name] } else { by_executor }];
            if let Some(command) = command_of(layers).or_else(|| targets.remove(name)) {
                targets.insert(name.clone(), command + &switches(layers));
            }
        }
        targets
    }

    fn is_set_up(&self, listing: &Listing, tool: &str, command: &str) -> bool {
        let mut settings = listing.starting_with(paths::child(self.directory, &format!("{tool}.config.")));
        // Vite's settings give a test target only if they have a `test` section.
        settings.any(|path| (tool, command) != ("vite", "vitest") || listing.read(path).contains("test:"))
    }

    /// A pattern is a name, a directory or `tag:NAME`, with wildcards, and one that starts with `!` takes away.
    fn implicit_dependencies(&self, top: &str, projects: &[Project<'a>]) -> Option<Vec<&'a str>> {
        let patterns: Vec<&str> = self.list("implicitDependencies").collect();
        let mut used = BTreeSet::new();
        for pattern in &patterns {
            let (is_negated, pattern) = pattern.strip_prefix('!').map_or((false, *pattern), |rest| (true, rest));
            let matches = |pattern: &str, name: &str| glob::overlap(&pattern.replace('*', "**"), name);
            for other in projects {
                let directory = paths::within(top, other.directory).unwrap_or_default();
                let is_meant = match pattern.split_once(':') {
                    Some(("tag", tag)) => other.list("tags").any(|own| matches(tag, own)),
                    Some(("directory", path)) => matches(path, directory),
                    Some(("name", name)) => matches(name, &other.name),
                    _ => matches(pattern, &other.name) || matches(pattern, directory),
                };
                if is_meant && is_negated {
                    used.remove(other.directory);
                } else if is_meant {
                    used.insert(other.directory);
                }
            }
        }
        (!patterns.is_empty()).then(|| used.into_iter().collect())
    }

    fn list(&self, field: &'static str) -> impl Iterator<Item = &str> {
        self.settings.iter().filter_map(move |it| it[field].as_array()).flatten().filter_map(Value::as_str)
    }
}

/// `layers` are a target and its defaults. `None` if they only adjust a target that something else defines.
fn command_of(layers: [&Value; 2]) -> Option<String> {
    for layer in layers {
        let options = &layer["options"];
        if let Some(command) = layer["command"].as_str().or(options["command"].as_str()) {
            return Some(command.to_owned());
        }
        if let Some(commands) = options["commands"].as_array() {
            let commands: Vec<&str> = commands.iter().filter_map(|it| it.as_str().or(it["command"].as_str())).collect();
            return Some(commands.join(" && "));
        }
    }
    let executor = layers.iter().find_map(|layer| layer["executor"].as_str())?;
    Some(EXECUTORS.iter().find(|(end, _)| executor.ends_with(end)).map_or(executor, |(_, command)| command).to_owned())
}

/// The options that decide whether a target ends and leaves the files alone, as arguments.
fn switches(layers: [&Value; 2]) -> String {
    let mut arguments = String::new();
    for name in ["watch", "watchAll", "fix", "updateSnapshot", "update"] {
        if let Some(value) = layers.iter().find_map(|layer| layer["options"][name].as_bool()) {
            arguments += &format!(" --{name}={value}");
        }
    }
    arguments
}
