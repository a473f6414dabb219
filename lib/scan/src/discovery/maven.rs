//! Maven modules, each tested from the top of the build that lists it.

use forge_records::{Adapter, manifest::Category, paths};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Command, Listing, Module};

pub(super) fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let directories = listing.directories_with(|path| paths::file_name(path) == "pom.xml");
    let listed: Vec<Vec<String>> = directories.par_iter().map(|directory| listed_modules(listing, directory)).collect();
    let aggregators: FxHashMap<&str, &'a str> = (directories.iter().zip(&listed))
        .flat_map(|(&directory, modules)| modules.iter().map(move |module| (module.as_str(), directory)))
        .collect();
    let module = |&directory: &&'a str| {
        let top = std::iter::successors(Some(directory), |module| aggregators.get(module).copied()).last();
        let top = top.unwrap_or(directory);
        let mut argv = vec![listing.program(top, "mvnw", "mvn"), "--batch-mode".to_owned()];
        if let Some(project) = paths::within(top, directory).filter(|project| !project.is_empty()) {
            argv.extend([format!("--projects={project}"), "--also-make".to_owned()]);
        }
        let command = |name: &str, category, phase: &str| Command {
            name: name.to_owned(),
            category,
            cwd: top,
            argv: [&argv[..], &[phase.to_owned()]].concat(),
        };
        let mut commands = vec![command("maven", Category::Test, "test")];
        let has_integration_tests =
            listing.below(&paths::child(directory, "src/test")).any(|file| is_integration_test(&file.path));
        commands.extend(has_integration_tests.then(|| command("maven-verify", Category::Integration, "verify")));
        Module { directory, name: None, adapters: vec![Adapter::Java, Adapter::Spring, Adapter::Maven], commands }
    };
    directories.iter().map(module).collect()
}

/// The names that the Failsafe plugin runs. The `test` phase ends before it does.
fn is_integration_test(path: &str) -> bool {
    let stem = paths::stem(path);
    path.ends_with(".java") && (stem.starts_with("IT") || stem.ends_with("IT") || stem.ends_with("ITCase"))
}

/// The modules below `directory` that its build includes without a profile.
fn listed_modules(listing: &Listing, directory: &str) -> Vec<String> {
    let text = listing.read(directory, "pom.xml");
    let Ok(document) = roxmltree::Document::parse(&text) else { return Vec::new() };
    let lists = document.root_element().children().filter(|element| element.has_tag_name("modules"));
    let modules = lists.flat_map(|list| list.children()).filter(roxmltree::Node::is_element);
    (modules.filter_map(|module| paths::join(directory, module.text()?.trim().trim_end_matches("pom.xml"))))
        .filter(|module| paths::within(directory, module).is_some_and(|below| !below.is_empty()))
        .collect()
}
