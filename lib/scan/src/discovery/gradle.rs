//! Gradle projects, each checked from the directory of its settings.

use forge_records::{Adapter, manifest::Category, paths};

use super::{Command, Listing, Module, upward};

const FURTHER_SUITES: [&str; 4] = ["src/integrationTest", "src/intTest", "src/integTest", "src/functionalTest"];

pub(super) fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let module = |directory: &'a str| {
        let has_settings =
            |above: &&str| listing.has(above, "settings.gradle") || listing.has(above, "settings.gradle.kts");
        let settings = upward(directory).find(has_settings).unwrap_or(directory);
        let top = upward(directory).find(|above| listing.has(above, "gradlew")).unwrap_or(settings);
        let mut argv = vec![listing.program(top, "gradlew", "gradle")];
        if let Some(project) = paths::within(top, directory).filter(|project| !project.is_empty()) {
            argv.push(format!("--project-dir={project}"));
        }
        // Only the plugins for JVM languages add a task called `test`.
        let is_source = |path: &str| matches!(paths::extension(path), "java" | "kt" | "groovy" | "scala");
        let has_sources = listing.below(directory).any(|file| is_source(&file.path));
        let (task, category) = if has_sources { ("test", Category::Test) } else { ("build", Category::Build) };
        let command = |name: &str, category, task: &str| Command {
            name: name.to_owned(),
            category,
            cwd: top,
            argv: [&argv[..], &[task.to_owned()]].concat(),
        };
        let mut commands = vec![command("gradle", category, task)];
        // The task of a further suite can have any name, but by convention `check` depends on it.
        let has_suite = |name: &&str| listing.below(&paths::child(directory, name)).next().is_some();
        commands.extend(
            FURTHER_SUITES.iter().any(has_suite).then(|| command("gradle-check", Category::Integration, "check")),
        );
        Module { directory, name: None, adapters: vec![Adapter::Java, Adapter::Spring, Adapter::Gradle], commands }
    };
    listing.directories_with(is_descriptor).into_iter().map(module).collect()
}

/// Some builds name each project's file after its directory.
fn is_descriptor(path: &str) -> bool {
    let stem = paths::file_name(path).trim_end_matches(".kts").strip_suffix(".gradle");
    stem.is_some_and(|stem| matches!(stem, "build" | "settings") || stem == paths::file_name(paths::parent(path)))
}
