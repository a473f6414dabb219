//! Go modules.

use forge_records::{manifest::Category, paths};
use rustc_hash::FxHashMap;

use crate::discovery::{Command, Listing, Module, upward};

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let directories = listing.directories_with(|path| paths::file_name(path) == "go.mod");
    let texts: Vec<String> = directories.iter().map(|it| listing.read(&paths::child(it, "go.mod"))).collect();
    let mut by_path: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (directory, text) in directories.iter().zip(&texts) {
        if let Some(path) = words(text).skip_while(|word| *word != "module").nth(1) {
            by_path.entry(path).or_default().push(directory);
        }
    }

    let mut modules = Vec::new();
    for (&directory, text) in directories.iter().zip(&texts) {
        // The command fails in a module without a package, such as one that only pins tools.
        if !listing.owned_by(directory, &directories).any(|path| path.ends_with(".go")) {
            continue;
        }
        let mut used: Vec<&str> = words(text).filter_map(|word| by_path.get(word)).flatten().copied().collect();
        for replacement in words(text).filter(|word| word.starts_with('.')) {
            let target = paths::join(directory, replacement);
            used.extend(directories.iter().filter(|other| Some(**other) == target.as_deref()));
        }
        // In a workspace, a module may import others without requiring them.
        let is_known =
            used.iter().any(|other| *other != directory) || !upward(directory).any(|it| listing.has(it, "go.work"));
        let commands = vec![Command::new("go", Category::Test, directory, &["go", "test", "./..."])];
        modules.push(Module { directory, commands, dependencies: is_known.then_some(used), ..Module::default() });
    }
    modules
}

/// The words of a `go.mod`, without comments and quotes.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.split("//").next().unwrap_or_default());
    lines.flat_map(|line| line.split([' ', '\t', '"', '(', ')'])).filter(|word| !word.is_empty())
}
