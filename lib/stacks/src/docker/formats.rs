//! The files of the container stack.

use forge_parse::{Format, Purpose, Shown};
use forge_records::{Adapter, DataFormat, paths, secrets::Syntax};

use super::parse::{self, shown};

pub fn of(path: &str) -> Option<&'static Format> {
    let name = paths::file_name(path);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match paths::extension(name) {
        "yaml" | "yml" if starts(&["compose.", "compose-", "docker-compose"]) => Some(&COMPOSE),
        "Dockerfile" | "dockerfile" => Some(&DOCKERFILE),
        "md" => None,
        _ if name.ends_with(".dockerignore") => Some(&IGNORED),
        _ if name == "dockerfile" => Some(&DOCKERFILE),
        _ if starts(&["Dockerfile", "Containerfile"]) && DataFormat::of_extension(name).is_none() => Some(&DOCKERFILE),
        _ => None,
    }
}

pub static DOCKERFILE: Format = Format {
    name: "dockerfile",
    adapter: Adapter::Docker,
    purpose: Purpose::Settings,
    read: parse::parse_dockerfile,
    shown: Shown::Only(shown::dockerfile),
};

pub static IGNORED: Format = Format {
    name: "docker-ignore",
    adapter: Adapter::Docker,
    purpose: Purpose::Settings,
    read: parse::parse_ignored,
    shown: Shown::AllBut(Syntax::Any),
};

pub static COMPOSE: Format = Format {
    name: "compose",
    adapter: Adapter::Docker,
    purpose: Purpose::Settings,
    read: |builder| parse::parse_compose(builder, true),
    shown: Shown::Only(shown::compose),
};

/// Any other YAML may turn out to be a Compose file.
pub const SHOWN_OF_YAML: Shown = Shown::Only(shown::any_yaml);
