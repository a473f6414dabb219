//! Dockerfiles and Compose files.

use forge_records::Language;

use crate::{Body, FactsBuilder, config::yaml::Node};

pub(crate) fn parse(_: Language, _: &mut FactsBuilder) -> Body {
    Body::Unsupported
}

/// Whether a YAML document of any name has the shape of a Compose file.
pub(crate) fn is_compose(document: &Node) -> bool {
    const TOP_LEVEL: &[&str] =
        &["version", "name", "include", "services", "networks", "volumes", "configs", "secrets", "models"];
    const OF_SERVICE: &[&str] = &[
        "image",
        "build",
        "extends",
        "ports",
        "expose",
        "depends_on",
        "environment",
        "volumes",
        "networks",
        "profiles",
        "command",
        "restart",
    ];
    let is_service = |service: &Node| OF_SERVICE.iter().any(|field| service.get(field).is_some());
    let has_services = document.get("services").is_some_and(|all| all.entries().any(|(_, it)| is_service(it)));
    let mut keys = document.entries().filter_map(|(key, _)| key.text());
    (has_services || document.get("include").is_some())
        && keys.all(|key| TOP_LEVEL.contains(&key) || key.starts_with("x-"))
}

/// Whether the values at a path of keys in a Compose file are names, images, paths or ports.
pub(crate) fn is_routing_field(path: &[&str]) -> bool {
    match path {
        ["include"] | ["include", "path" | "project_directory"] => true,
        ["services", _, field @ ..] => matches!(
            field,
            ["image" | "build" | "container_name" | "hostname" | "extends" | "ports" | "expose" | "profiles"]
                | ["depends_on" | "links" | "networks" | "volumes"]
                | ["build", "context" | "dockerfile" | "target"]
                | ["extends", "file" | "service"]
                | ["ports", "target" | "published" | "protocol"]
                | ["networks", _, "aliases"]
                | ["volumes", "type" | "source" | "target"]
        ),
        _ => false,
    }
}

/// The names that the arguments of `ENV`, `ARG` or `LABEL` assign, each with its value as written.
pub(crate) fn assignments(arguments: &str) -> Vec<(&str, Option<&str>)> {
    let mut words = Vec::new();
    let (mut start, mut quote, mut is_escaped, mut is_comment) = (0, None, false, false);
    for (at, character) in arguments.char_indices().chain([(arguments.len(), '\n')]) {
        is_comment = (is_comment || (character == '#' && start == at)) && character != '\n';
        let ends_word = character == '\n' || (character.is_whitespace() && !is_escaped);
        if is_comment || (quote.is_none() && ends_word) {
            words.push(arguments[start..at].trim_end_matches(['\\', '\r']));
            start = at + character.len_utf8();
        } else if !is_escaped && matches!(character, '"' | '\'') && quote.is_none_or(|open| open == character) {
            quote = quote.xor(Some(character));
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    words.retain(|word| !word.is_empty());
    match words.first() {
        // In the older form, all that follows the name is its value.
        Some(&name) if !name.contains('=') => vec![(name, None)],
        _ => words.iter().filter_map(|word| word.split_once('=')).map(|(name, value)| (name, Some(value))).collect(),
    }
}
