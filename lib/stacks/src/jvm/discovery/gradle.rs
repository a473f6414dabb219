//! Gradle projects, each checked from the directory of its settings.

use std::collections::BTreeSet;

use forge_records::{Adapter, manifest::Category, paths};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::gradle_tasks::{Holders, Script};
use crate::discovery::{Command, Listing, Module, upward};

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let directories = listing.directories_with(is_descriptor);
    let all = listing.files.iter().map(|file| &*file.path).filter(|path| script_name(path).is_some());
    let all: Vec<&str> = all.collect();
    let scripts: Vec<(&str, Script)> =
        all.into_par_iter().map(|path| (path, Script::read(&listing.read(path)))).collect();
    let index = Index::new(&scripts);
    let module = |&directory: &&'a str| {
        let has_settings =
            |above: &&str| listing.has(above, "settings.gradle") || listing.has(above, "settings.gradle.kts");
        let settings = upward(directory).find(has_settings).unwrap_or(directory);
        let adopter = if has_settings(&settings) { None } else { adopter(&scripts, directory) };
        let (entry, task_prefix) = adopter.clone().unwrap_or((directory, String::new()));
        let settings = adopter.map_or(settings, |(settings, _)| settings);
        let top = upward(entry).find(|above| listing.has(above, "gradlew")).unwrap_or(settings);
        let mut start = vec![listing.program(top, "gradlew", "gradle")];
        if let Some(project) = paths::within(top, entry).filter(|project| !project.is_empty()) {
            start.push(format!("--project-dir={project}"));
        }
        let command = |name: &str, category, task: &str| {
            Command::new(name, category, top, &[&start[..], &[format!("{task_prefix}{task}")]].concat())
        };

        let project = index.project(settings, directory);
        let sources: Vec<&str> = listing.owned_by(directory, &directories).filter(|path| is_source(path)).collect();
        let sets: BTreeSet<&str> = sources.iter().filter_map(|path| set_of_tests(directory, path)).collect();
        let is_multiplatform = sources.iter().any(|path| path.contains("src/commonMain/"));
        let (category, task) = if is_multiplatform {
            (Category::Test, "allTests")
        } else if listing.below(directory).any(is_source) {
            (Category::Test, "test")
        } else {
            // Only the plugins for JVM languages add a task called `test`.
            (Category::Build, "build")
        };
        let mut commands = vec![command("gradle", category, task)];
        if project.is_excused() {
            commands[0].tests = Some(Vec::new());
        }
        for task in project.further_tasks(sets.into_iter().filter(|_| !is_multiplatform)) {
            let tests = project.is_excused().then(|| vec![format!("**/src/{task}")]);
            commands.push(Command { tests, ..command(&format!("gradle-{task}"), Category::Integration, &task) });
        }
        Module {
            directory,
            adapters: vec![Adapter::Java, Adapter::Spring, Adapter::Gradle],
            commands,
            ..Module::default()
        }
    };
    directories.par_iter().map(module).collect()
}

/// The directory of settings that include a project from outside it, with the start of that project's task paths.
fn adopter<'a>(scripts: &[(&'a str, Script)], directory: &str) -> Option<(&'a str, String)> {
    for (path, script) in scripts.iter().filter(|(path, _)| script_name(path) == Some("settings")) {
        let settings = paths::parent(path);
        for line in script.text.lines() {
            let texts: Vec<&str> = line.split(['\'', '"']).skip(1).step_by(2).collect();
            let leads_there = |way: &str| paths::join(settings, way).as_deref() == Some(directory);
            let name = match texts[..] {
                _ if line.contains("includeFlat") => {
                    texts.iter().copied().find(|name| leads_there(&format!("../{name}")))
                }
                [name, way] if line.contains("projectDir") => {
                    way.find("..").filter(|&at| leads_there(&way[at..])).map(|_| name)
                }
                _ => None,
            };
            if let Some(name) = name {
                return Some((settings, format!(":{}:", name.trim_start_matches(':'))));
            }
        }
    }
    None
}

/// The scripts that configure one project.
struct Project<'s> {
    /// Each with whether it belongs to the project itself, rather than to one above it.
    scripts: Vec<(&'s Script, bool)>,
}

/// The scripts of all builds, by what leads to them. A number is a place in `all`.
struct Index<'s> {
    all: &'s [(&'s str, Script)],
    /// By directory.
    descriptors: FxHashMap<&'s str, Vec<usize>>,
    /// By script, the convention plugins and other scripts that it applies.
    applied: Vec<Vec<usize>>,
}

impl<'s> Index<'s> {
    fn new(all: &'s [(&'s str, Script)]) -> Self {
        let mut descriptors = FxHashMap::<&str, Vec<usize>>::default();
        let mut by_name = FxHashMap::<&str, Vec<usize>>::default();
        for (place, (path, _)) in all.iter().enumerate() {
            if is_descriptor(path) {
                descriptors.entry(paths::parent(path)).or_default().push(place);
            } else if path.contains("src/main/") {
                // A convention plugin is applied by the name of its file, without the extensions.
                by_name.entry(script_name(path).unwrap_or_default()).or_default().push(place);
            } else {
                by_name.entry(paths::file_name(path)).or_default().push(place);
            }
        }
        let applied = |(_, script): &(&str, Script)| {
            let texts = script.text.split(['\'', '"', '`', '/']);
            let names = texts.flat_map(|text| std::iter::successors(Some(text), |name| Some(name.split_once('.')?.1)));
            names.filter_map(|name| by_name.get(name)).flatten().copied().collect()
        };
        Self { all, descriptors, applied: all.par_iter().map(applied).collect() }
    }

    fn project(&self, settings: &str, directory: &str) -> Project<'s> {
        let mut holders: Vec<&str> =
            upward(directory).filter(|above| paths::within(settings, above).is_some()).collect();
        holders.extend([directory, settings]);
        let (mut places, mut seen) = (Vec::new(), FxHashSet::default());
        for holder in holders {
            let descriptors = self.descriptors.get(holder).into_iter().flatten();
            places.extend(descriptors.filter(|place| seen.insert(**place)).map(|&place| (place, holder == directory)));
        }
        // What is applied can apply others.
        let mut next = 0;
        while let Some(&(user, is_own)) = places.get(next) {
            places.extend(self.applied[user].iter().filter(|place| seen.insert(**place)).map(|&place| (place, is_own)));
            next += 1;
        }
        Project { scripts: places.into_iter().map(|(place, is_own)| (&self.all[place].1, is_own)).collect() }
    }
}

impl Project<'_> {
    fn is_excused(&self) -> bool {
        self.scripts.iter().any(|(script, is_own)| script.excused.iter().any(|holders| holds(*holders, *is_own)))
    }

    /// The test tasks beside `test`: those that are declared, and one for each source set that those leave out.
    fn further_tasks<'n>(&self, sets: impl Iterator<Item = &'n str>) -> BTreeSet<String> {
        let mut declared = BTreeSet::new();
        for (script, is_own) in &self.scripts {
            let tasks = script.tasks.iter().filter(|(_, holders)| holds(*holders, *is_own));
            declared.extend(tasks.map(|(name, _)| name.clone()));
        }
        let mut tasks = declared.clone();
        for set in sets {
            let is_said = |says: &dyn Fn(&Script) -> bool| self.scripts.iter().any(|(script, _)| says(script));
            let name = camel_case(set);
            // A script that names the directory and nothing of that name has added it to `test`.
            let directory = format!("src/{set}");
            let is_in_test = |script: &Script| {
                script.text.contains(&directory) && !mentions(&script.text.replace(&directory, ""), &name)
            };
            let is_declared_otherwise =
                |script: &Script| !declared.is_empty() && !script.tasks.is_empty() && mentions(&script.text, set);
            if set == "androidTest" {
                tasks.insert("connectedAndroidTest".to_owned());
            } else if !is_said(&is_in_test) && !is_said(&is_declared_otherwise) {
                // A compiled plugin names the task after its source set. If none has, Gradle fails and says so.
                tasks.insert(name);
            }
        }
        tasks
    }
}

fn holds(holders: Holders, is_own_script: bool) -> bool {
    if is_own_script { holders.own } else { holders.subprojects }
}

/// The source set that the file lies in, if that holds tests which `test` does not run.
fn set_of_tests<'p>(directory: &str, path: &'p str) -> Option<&'p str> {
    let below = paths::within(directory, path).filter(|_| !path.contains("/resources/"))?;
    let mut segments = below.split('/').skip_while(|segment| *segment != "src").skip(1);
    let (set, language) = (segments.next()?, segments.next()?);
    let is_named_so = set.ends_with("Test") || set.ends_with("-test") || set.ends_with("Tests");
    let has_test = ["Test", "Tests", "IT", "Spec"].iter().any(|end| paths::stem(path).ends_with(end));
    // `testFixtures` and Android's `testDebug` have no task of their own.
    let is_ordinary = set == "main" || set.starts_with("test") || set.ends_with("Main");
    let is_source_set = matches!(language, "java" | "kotlin" | "groovy" | "scala");
    (is_source_set && !is_ordinary && (is_named_so || has_test)).then_some(set)
}

/// Whether the text has this name, and not as part of a longer one.
fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).any(|word| word == name)
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('-');
    let mut result = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        result.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    result
}

fn is_source(path: &str) -> bool {
    matches!(paths::extension(path), "java" | "kt" | "groovy" | "scala")
}

/// The name of a script without its extensions.
fn script_name(path: &str) -> Option<&str> {
    paths::file_name(path).trim_end_matches(".kts").strip_suffix(".gradle")
}

/// Some builds name each project's file after its directory.
fn is_descriptor(path: &str) -> bool {
    script_name(path)
        .is_some_and(|name| matches!(name, "build" | "settings") || name == paths::file_name(paths::parent(path)))
}
