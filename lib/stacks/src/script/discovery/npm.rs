//! The packages of npm and its relatives, and the checks among their scripts.

use forge_records::{Adapter, manifest::Category, paths};
use rayon::prelude::*;
use serde_json::Value;

use super::scripts::{self, Package};
use crate::discovery::{Command, Listing, Module, upward};

pub(super) struct Manager {
    name: &'static str,
    files: &'static [&'static str],
    /// Starts a program of an installed package, and downloads none.
    pub launcher: &'static [&'static str],
}

static MANAGERS: [Manager; 4] = [
    Manager { name: "npm", files: &[], launcher: &["npx", "--no-install"] },
    Manager { name: "pnpm", files: &["pnpm-lock.yaml", "pnpm-workspace.yaml"], launcher: &["pnpm", "exec"] },
    Manager { name: "yarn", files: &["yarn.lock"], launcher: &["yarn", "run"] },
    Manager { name: "bun", files: &["bun.lock", "bun.lockb"], launcher: &["bun", "run"] },
];

/// The runners whose settings show that there are browser tests, though no script runs them.
const BROWSER_RUNNERS: [[&str; 2]; 2] = [["playwright", "test"], ["cypress", "run"]];

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let directories = listing.directories_with(|path| paths::file_name(path) == "package.json");
    let read =
        |text: &str| serde_json::from_str(text).map_err(|cause| format!("line {} is not valid JSON", cause.line()));
    let packages: Vec<Value> =
        directories.par_iter().map(|it| listing.parse(&paths::child(it, "package.json"), read)).collect();
    let package_at = |directory: &str| directories.binary_search(&directory).ok().map(|index| &packages[index]);
    let module = |(&directory, package): (&&'a str, &Value)| {
        let depends_on =
            |name| ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some());
        let mut adapters = vec![Adapter::TypeScript];
        adapters.extend((depends_on("vue") || depends_on("nuxt")).then_some(Adapter::Vue));
        adapters.extend(depends_on("nuxt").then_some(Adapter::Nuxt));
        let commands = commands(listing, directory, &package["scripts"], manager(listing, directory, package_at));
        let name = package["name"].as_str().map(|name| paths::file_name(name).to_owned());
        Module { directory, name, adapters, commands, dependencies: None }
    };
    directories.par_iter().zip(&packages).map(module).collect()
}

/// The one that the nearest `package.json` names, or whose lockfile is nearest.
pub(super) fn manager<'p>(
    listing: &Listing,
    directory: &str,
    package_at: impl Fn(&str) -> Option<&'p Value>,
) -> &'static Manager {
    let manager_at = |directory: &str| {
        let declared = package_at(directory).and_then(|package| package["packageManager"].as_str()?.split('@').next());
        let by_name = MANAGERS.iter().find(|manager| declared == Some(manager.name));
        by_name
            .or_else(|| MANAGERS.iter().find(|manager| manager.files.iter().any(|file| listing.has(directory, file))))
    };
    upward(directory).find_map(manager_at).unwrap_or(&MANAGERS[0])
}

fn commands<'a>(listing: &Listing, directory: &'a str, scripts: &Value, manager: &Manager) -> Vec<Command<'a>> {
    let package = Package { listing, directory, scripts };
    let (mut commands, mut drives_browser) = (Vec::new(), false);
    for (name, script) in scripts.as_object().into_iter().flatten() {
        let Some(verdict) = script.as_str().and_then(|script| scripts::judge(&package, name, script)) else { continue };
        // Beside a plain `build`, its variants are steps of it or builds of the same code for other places.
        if verdict.category == Category::Build
            && name.starts_with("build")
            && name != "build"
            && scripts["build"].is_string()
        {
            continue;
        }
        let mut argv = vec![manager.name, "run", name];
        if let Some(argument) = verdict.argument {
            argv.extend((manager.name == "npm").then_some("--").into_iter().chain([argument]));
        }
        drives_browser |= verdict.drives_browser;
        commands.push(Command { tests: verdict.tests, ..Command::new(name, verdict.category, directory, &argv) });
    }
    // In an Nx workspace those settings give a target.
    if !drives_browser && !listing.has(directory, "project.json") {
        for runner in BROWSER_RUNNERS.iter().filter(|[name, _]| has_settings(listing, directory, name)) {
            commands.push(Command::new(
                runner[0],
                Category::Integration,
                directory,
                &[manager.launcher, runner].concat(),
            ));
        }
    }
    commands
}

pub(super) fn has_settings(listing: &Listing, directory: &str, tool: &str) -> bool {
    listing.starting_with(paths::child(directory, &format!("{tool}.config."))).next().is_some()
}
