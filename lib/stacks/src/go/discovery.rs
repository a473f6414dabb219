//! Go modules.

use forge_records::{manifest::Category, paths};

use super::modules::{self, Modules};
use super::parse::module_file::ModuleFile;
use crate::discovery::{Command, Listing, Module, upward};

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let directories = listing.directories_with(|path| paths::file_name(path) == "go.mod");
    let files: Vec<ModuleFile> =
        directories.iter().map(|it| ModuleFile::read(&listing.read(&paths::child(it, "go.mod")))).collect();
    let all =
        Modules::new(directories.iter().zip(&files).map(|(&directory, file)| modules::Module { directory, file }));

    let mut found = Vec::new();
    for (index, &directory) in directories.iter().enumerate() {
        // The command fails in a module without a package, such as one that only pins tools.
        if !listing.owned_by(directory, &directories).any(|path| path.ends_with(".go")) {
            continue;
        }
        let used: Vec<&str> = all.required_by(index).map(|other| directories[other]).collect();
        // In a workspace, a module may import others without requiring them.
        let is_known = !upward(directory).any(|it| listing.has(it, "go.work"));
        let commands = vec![Command::new("go", Category::Test, directory, &["go", "test", "./..."])];
        let dependencies = (is_known || !used.is_empty()).then_some(used);
        found.push(Module { directory, commands, dependencies, ..Module::default() });
    }
    found
}
