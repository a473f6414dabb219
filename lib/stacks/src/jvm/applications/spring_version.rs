//! Which generation of Spring an application is built with. Start at [`is_at_least_six`].

use forge_link::Repository;
use forge_parse::{Facts, config::placeholders};
use forge_records::paths;

use crate::jvm::parse::{
    gradle::{Catalog, NeedKind, Script},
    maven::Pom,
};

const BUILD_FILES: [&str; 5] =
    ["pom.xml", "build.gradle", "build.gradle.kts", "gradle.properties", "gradle/libs.versions.toml"];

/// Whether the nearest build file in or above a directory that has a version of Spring has Spring 6 or Boot 3, or later.
pub fn is_at_least_six(repository: &Repository, directory: &str) -> bool {
    let inside = paths::child(directory, "pom.xml");
    let files: Vec<&Facts> = paths::ancestors(&inside)
        .flat_map(|directory| {
            BUILD_FILES.iter().filter_map(move |name| repository.file_at(&paths::child(directory, name)))
        })
        .map(|file| repository.facts(file))
        .collect();
    let property = |name: &str| {
        let mut properties = files.iter().flat_map(|&facts| properties(facts));
        properties.find(|(own, _)| *own == name).map(|(_, value)| value.to_owned())
    };
    let generation = |(group, version): (&str, &str)| {
        let first_new = match group {
            "org.springframework.boot" => 3,
            "org.springframework" => 6,
            _ => return None,
        };
        let major: u32 = placeholders::replace(version, property).split('.').next()?.parse().ok()?;
        Some(major >= first_new)
    };
    files.iter().flat_map(|&facts| versions(facts)).find_map(generation).unwrap_or(false)
}

fn properties(facts: &Facts) -> impl Iterator<Item = (&str, &str)> {
    let of_pom = facts.body::<Pom>().map(|pom| &pom.properties[..]);
    let pairs = of_pom.or(facts.body::<Script>().map(|script| &script.variables[..])).unwrap_or_default();
    pairs.iter().map(|&(name, value)| (&facts[name], &facts[value]))
}

/// The group and version of each artifact or plugin that a build file names.
fn versions(facts: &Facts) -> Vec<(&str, &str)> {
    let mut versions = Vec::new();
    let mut coordinates = Vec::new();
    if let Some(pom) = facts.body::<Pom>() {
        versions.extend(pom.artifacts.iter().map(|it| (&facts[it.coordinates.group], &facts[it.coordinates.version])));
    } else if let Some(script) = facts.body::<Script>() {
        coordinates.extend(script.needs.iter().filter(|it| it.kind == NeedKind::Library).map(|it| &facts[it.name]));
    } else if let Some(catalog) = facts.body::<Catalog>() {
        coordinates.extend(catalog.entries.iter().map(|&(_, value)| &facts[value]));
    }
    versions.extend(coordinates.into_iter().filter_map(|it| Some((it.split_once(':')?.0, it.rsplit_once(':')?.1))));
    for (name, value) in properties(facts) {
        if name.replace(['-', '.', '_'], "").to_ascii_lowercase().ends_with("springbootversion")
            || name == "org.springframework.boot.version"
        {
            versions.push(("org.springframework.boot", value));
        }
    }
    versions
}
