//! Which packages of a workspace get other versions from a changed lockfile of pnpm, npm or Yarn. Start at
//! [`relocked`].

use std::collections::{BTreeMap, BTreeSet};

use forge_parse::config::yaml::{self, Node};
use forge_records::paths;
use serde_json::Value;

use crate::selection::Scene;

pub const LOCKFILES: [&str; 4] = ["pnpm-lock.yaml", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock"];
const LISTS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

/// A lockfile as a graph.
#[derive(Default)]
pub struct Lock {
    entries: BTreeMap<String, Entry>,
    /// What bears on every package.
    settings: String,
}

#[derive(Default, PartialEq)]
struct Entry {
    text: String,
    /// The keys of the entries that it depends on.
    needs: Vec<String>,
    /// For a package of the workspace, its directory from that of the lockfile.
    directory: Option<String>,
}

/// The directories of those packages. `None` if any package could be one of them.
pub fn relocked(scene: &Scene, path: &str, before: &str, after: &str) -> Option<Vec<String>> {
    let top = paths::parent(path);
    let (old, new) = rayon::join(|| Lock::read(scene, path, before), || Lock::read(scene, path, after));
    let (old, new) = (old?, new?);
    if old.settings != new.settings {
        return None;
    }
    let users = users(old.entries.iter().chain(&new.entries));
    let keys = old.entries.keys().chain(new.entries.keys()).map(String::as_str);
    let mut pending: Vec<&str> = keys.filter(|&key| old.entries.get(key) != new.entries.get(key)).collect();
    let (mut directories, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(key) = pending.pop() {
        if !seen.insert(key) {
            continue;
        }
        match new.entries.get(key).or(old.entries.get(key)).and_then(|entry| entry.directory.as_deref()) {
            Some(directory) => directories.push(paths::join(top, directory)?),
            // The format is not what it was taken for.
            None => pending.extend(users.get(key)?),
        }
    }
    Some(directories)
}

impl Lock {
    pub fn read(scene: &Scene, path: &str, text: &str) -> Option<Self> {
        match paths::file_name(path) {
            "pnpm-lock.yaml" => pnpm(text),
            "package-lock.json" | "npm-shrinkwrap.json" => npm(text),
            "yarn.lock" => yarn(scene, paths::parent(path), text),
            _ => None,
        }
    }

    /// The names of the installed libraries that load a package of the workspace, at any remove. If a runner
    /// `maps_names`, so may those that have a published copy of it.
    pub fn libraries_on(&self, package: &str, maps_names: bool) -> BTreeSet<&str> {
        let users = users(self.entries.iter().filter(|(_, entry)| entry.directory.is_none()));
        let is_linked = |key: &str| self.entries.get(key).is_none_or(|entry| entry.directory.is_some());
        let is_package = |key: &&str| name_in(key) == package && (maps_names || is_linked(key));
        let (mut pending, mut seen) = (Vec::from_iter(users.keys().copied().filter(is_package)), BTreeSet::new());
        while let Some(key) = pending.pop() {
            pending.extend(users.get(key).into_iter().flatten().copied().filter(|&user| seen.insert(user)));
        }
        // What imports a package of the workspace has an edge to it.
        let links = self.entries.iter().filter(|(key, entry)| entry.directory.as_ref().is_some_and(|it| it != *key));
        let own: BTreeSet<&str> = links.map(|(key, _)| name_in(key)).chain([package]).collect();
        seen.into_iter().map(name_in).filter(|name| !own.contains(name)).collect()
    }
}

/// By a key, those of the entries that need it.
fn users<'l>(entries: impl Iterator<Item = (&'l String, &'l Entry)>) -> BTreeMap<&'l str, Vec<&'l str>> {
    let mut users: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, entry) in entries {
        entry.needs.iter().for_each(|need| users.entry(need).or_default().push(key));
    }
    users
}

/// The package's name in `node_modules/a/node_modules/@b/c` or `@b/c@^1`.
fn name_in(key: &str) -> &str {
    let name = key.rsplit("node_modules/").next().unwrap_or(key);
    &name[..name.match_indices('@').find(|(at, _)| *at > 0).map_or(name.len(), |(at, _)| at)]
}

fn pnpm(text: &str) -> Option<Lock> {
    let stream = yaml::parse(text);
    let ([document], None) = (&stream.documents[..], stream.error) else { return None };
    let written = |node: &Node| text.get(node.span.clone()).unwrap_or_default().trim().to_owned();
    let needs = |node: &Node| {
        let mut needs = Vec::new();
        for (name, value) in LISTS[..3].iter().filter_map(|list| node.get(list)).flat_map(Node::entries) {
            let (name, version) =
                (name.text().unwrap_or_default(), value.get("version").unwrap_or(value).text().unwrap_or_default());
            // An alias gives the whole key as its version.
            needs.extend([format!("{name}@{version}"), version.trim_start_matches('/').to_owned()]);
        }
        needs
    };
    let mut lock = Lock::default();
    document.get("importers")?;
    for (section, content) in document.entries() {
        let section = section.text()?;
        if !matches!(section, "importers" | "packages" | "snapshots" | "catalogs") {
            lock.settings += &written(content);
        }
        for (key, node) in content.entries().filter(|_| matches!(section, "importers" | "packages" | "snapshots")) {
            let key = key.text()?.trim_start_matches('/');
            let entry = lock.entries.entry(key.to_owned()).or_default();
            entry.text += &written(node);
            entry.needs.extend(needs(node));
            match key.split_once('(') {
                _ if section == "importers" => entry.directory = Some(key.to_owned()),
                // A package has a snapshot for each set of peers.
                Some((package, _)) => entry.needs.push(package.to_owned()),
                None => {}
            }
        }
    }
    Some(lock)
}

fn npm(text: &str) -> Option<Lock> {
    let document: Value = serde_json::from_str(text).ok()?;
    let packages = document["packages"].as_object()?;
    let mut lock = Lock::default();
    for (place, package) in packages {
        let find = |name: &String| {
            let above = [&**place].into_iter().chain(paths::ancestors(place));
            above
                .map(|directory| paths::child(directory, &format!("node_modules/{name}")))
                .find(|it| packages.contains_key(it))
        };
        let names = LISTS.iter().filter_map(|list| package[list].as_object()).flat_map(|list| list.keys());
        let directory = match package["resolved"].as_str() {
            Some(target) if package["link"] == true => Some(target.to_owned()),
            _ => Some(place.clone()).filter(|place| !place.contains("node_modules/")),
        };
        lock.entries.insert(
            place.clone(),
            Entry { text: package.to_string(), needs: names.filter_map(find).collect(), directory },
        );
    }
    Some(lock)
}

/// Both of Yarn's formats start an entry at the margin, with the ranges that it stands for.
fn yarn(scene: &Scene, top: &str, text: &str) -> Option<Lock> {
    let key = |name: &str, range: &str| format!("{name}@{}", range.trim_start_matches("npm:"));
    let bare = |word: &str| word.trim_matches([' ', '"', ':']).to_owned();
    let (mut lock, mut current, mut is_in_list) = (Lock::default(), Vec::new(), false);
    for line in text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty()) {
        if !line.starts_with(' ') {
            current = line.split(", ").map(|range| bare(range).replacen("@npm:", "@", 1)).collect();
            continue;
        }
        let need = line.strip_prefix("    ").filter(|_| is_in_list).and_then(|rest| rest.split_once(' '));
        is_in_list = need.is_some() || LISTS[..3].contains(&&*bare(line));
        for range in &current {
            let entry = lock.entries.entry(range.clone()).or_default();
            entry.text += line;
            entry.needs.extend(need.map(|(name, range)| key(&bare(name), &bare(range))));
            if let Some((_, directory)) = line.strip_prefix("  resolution:").and_then(|it| it.split_once("@workspace:"))
            {
                entry.directory = Some(bare(directory));
            }
        }
    }
    if lock.entries.contains_key("__metadata") {
        return Some(lock);
    }
    // The first format does not list the workspace's own packages.
    for file in scene.graph.files_below(top).filter(|file| paths::file_name(file.path()) == "package.json") {
        let package: Value = serde_json::from_str(scene.text(file)?).unwrap_or_default();
        let ranges = LISTS.iter().filter_map(|list| package[list].as_object()).flatten();
        let needs = ranges.map(|(name, range)| key(name, range.as_str().unwrap_or_default())).collect();
        let directory = paths::within(top, paths::parent(file.path())).map(str::to_owned);
        lock.entries.insert(file.path().to_owned(), Entry { text: String::new(), needs, directory });
    }
    Some(lock)
}
