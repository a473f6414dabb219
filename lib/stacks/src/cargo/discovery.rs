//! Rust packages.

use forge_records::{manifest::Category, paths};
use rustc_hash::FxHashMap;
use toml::{Table, Value};

use crate::discovery::{Command, Listing, Module};

const LISTS: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let files = listing.build_files(|path| paths::file_name(path) == "Cargo.toml");
    let manifests: Vec<(&str, Table)> =
        files.into_iter().map(|path| (paths::parent(path), listing.toml(path))).collect();
    let mut directories: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (directory, manifest) in &manifests {
        directories.entry(package_name(manifest).unwrap_or_default()).or_default().push(directory);
    }
    // A workspace can hand a package to its members under another name.
    for workspace in manifests.iter().filter_map(|(_, manifest)| manifest.get("workspace")?.as_table()) {
        for (key, package) in dependencies(workspace).filter(|(key, package)| key != package) {
            let renamed = directories.get(package).cloned().unwrap_or_default();
            directories.entry(key).or_default().extend(renamed);
        }
    }

    let mut modules = Vec::new();
    for &(directory, ref manifest) in &manifests {
        let Some(name) = package_name(manifest) else { continue };
        let targets = manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let needed = targets.filter_map(Value::as_table).chain([manifest]).flat_map(dependencies);
        let used = needed.filter_map(|(_, package)| directories.get(package)).flatten().copied().collect();
        // At the top of a workspace, `default-members` may leave out the package itself.
        let argv = ["cargo", "test", &format!("--package={name}")];
        modules.push(Module {
            directory,
            name: Some(name.to_owned()),
            commands: vec![Command::new("cargo", Category::Test, directory, &argv)],
            dependencies: Some(used),
            ..Module::default()
        });
    }
    modules
}

fn package_name(manifest: &Table) -> Option<&str> {
    manifest.get("package")?.get("name")?.as_str()
}

/// The key of each dependency, with the name of its package.
fn dependencies(holder: &Table) -> impl Iterator<Item = (&str, &str)> {
    let entries = LISTS.iter().filter_map(|list| holder.get(*list)?.as_table()).flatten();
    entries.map(|(key, entry)| (&**key, entry.get("package").and_then(Value::as_str).unwrap_or(key)))
}
