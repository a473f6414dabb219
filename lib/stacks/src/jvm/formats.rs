//! The files of the JVM stack.

use forge_parse::{
    Format, Purpose, Shown,
    config::{properties, toml, xml},
};
use forge_records::{Adapter, paths, secrets::Syntax};

use super::parse::{gradle, java, maven, mybatis, spring};

pub fn of(path: &str) -> Option<&'static Format> {
    let name = paths::file_name(path);
    let is_spring = || name.starts_with("application") || name.starts_with("bootstrap");
    match paths::extension(name) {
        "java" => Some(&JAVA),
        "xml" if name == "pom.xml" => Some(&POM),
        "gradle" | "kts" if name.starts_with("settings.gradle") => Some(&GRADLE_SETTINGS),
        "gradle" => Some(&GRADLE_BUILD),
        "kts" if name.ends_with(".gradle.kts") => Some(&GRADLE_BUILD),
        "toml" if name.ends_with(".versions.toml") => Some(&GRADLE_CATALOG),
        "yaml" | "yml" if is_spring() => Some(&SPRING_YAML),
        "properties" if name == "gradle.properties" => Some(&GRADLE_PROPERTIES),
        "properties" if is_spring() => Some(&SPRING_PROPERTIES),
        _ => None,
    }
}

pub static JAVA: Format = Format {
    name: "java",
    adapter: Adapter::Java,
    purpose: Purpose::Program,
    read: java::parse,
    shown: Shown::AllBut(Syntax::Code),
};

pub static POM: Format = Format {
    name: "pom",
    adapter: Adapter::Maven,
    purpose: Purpose::Build,
    read: maven::parse,
    shown: Shown::Only(xml::reveal),
};

pub static GRADLE_BUILD: Format = Format {
    name: "gradle-build",
    adapter: Adapter::Gradle,
    purpose: Purpose::Build,
    read: gradle::parse_build,
    shown: Shown::AllBut(Syntax::Code),
};

pub static GRADLE_SETTINGS: Format = Format {
    name: "gradle-settings",
    adapter: Adapter::Gradle,
    purpose: Purpose::Build,
    read: gradle::parse_settings,
    shown: Shown::AllBut(Syntax::Code),
};

pub static GRADLE_CATALOG: Format = Format {
    name: "gradle-catalog",
    adapter: Adapter::Gradle,
    purpose: Purpose::Build,
    read: gradle::parse_catalog,
    shown: Shown::Only(|page| toml::reveal(page, &["libraries", "plugins"])),
};

pub static GRADLE_PROPERTIES: Format = Format {
    name: "gradle-properties",
    adapter: Adapter::Gradle,
    purpose: Purpose::Build,
    read: gradle::parse_properties,
    shown: Shown::Only(properties::reveal_keys),
};

pub static SPRING_YAML: Format = Format {
    name: "spring-yaml",
    adapter: Adapter::Spring,
    purpose: Purpose::Settings,
    read: spring::parse_yaml,
    shown: Shown::Only(spring::reveal_yaml),
};

pub static SPRING_PROPERTIES: Format = Format {
    name: "spring-properties",
    adapter: Adapter::Spring,
    purpose: Purpose::Settings,
    read: spring::parse_properties,
    shown: Shown::Only(spring::reveal_properties),
};

/// Any other XML may turn out to be a MyBatis mapper.
pub const SHOWN_OF_XML: Shown = Shown::Only(mybatis::reveal);
