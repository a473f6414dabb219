//! A Compose file, taken alone. The linker merges it with others.

use forge_parse::{
    FactsBuilder, Str,
    config::{
        is_plain_value,
        yaml::{self, Node},
    },
};
use forge_records::graph::{Location, Position};
use serde::{Deserialize, Serialize};

use super::{interpolate, service};

/// A variable in any of its strings has its default, or else stays `${NAME}`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Compose {
    pub includes: Vec<Include>,
    pub services: Vec<Service>,
    pub networks: Vec<(Str, Location)>,
    pub volumes: Vec<(Str, Location)>,
    /// The name and path of each config that is a file.
    pub configs: Vec<(Str, Str)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Include {
    /// A file and its overrides.
    pub paths: Vec<Str>,
    /// Where their paths start. Empty for the directory of the first.
    pub directory: Str,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Service {
    pub name: Str,
    pub location: Location,
    /// For the service as a whole, which an override can remove or replace.
    pub action: Action,
    /// The file, empty for this one, and the service.
    pub extends: Option<(Str, Str)>,
    pub entries: Vec<Entry>,
}

/// One value of a service. It replaces an earlier one with the same field and key.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub action: Action,
    pub field: Field,
    /// Empty for a field that has one value.
    pub key: Str,
    pub value: Str,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Merge,
    /// `!reset`: drops the earlier value with this key.
    Remove,
    /// `!override`, or `!reset` on a whole field: drops all its earlier values.
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Field {
    Image,
    /// Present, with no value, if the service has a build section.
    Build,
    Context,
    Dockerfile,
    InlineDockerfile,
    Target,
    ContainerName,
    Hostname,
    NetworkMode,
    /// `published:target`, with any address before and any protocol but TCP after.
    Port,
    Expose,
    Profile,
    DependsOn,
    /// `service` or `service:alias`.
    Link,
    VolumesFrom,
    Network,
    /// Another name of the service in a network.
    Alias,
    /// The key is the path in the container. The value is a volume's name or, if it starts with `.`, a path.
    Mount,
    Config,
}

/// `None` for a file that is not named as a Compose file and does not look like one either.
pub(super) fn read(builder: &mut FactsBuilder, is_named_so: bool) -> Option<Compose> {
    if !is_named_so && !builder.text.contains("services") && !builder.text.contains("include") {
        return None;
    }
    let stream = yaml::parse(builder.text);
    if !is_named_so && !stream.documents.first().is_some_and(|document| is_compose(document)) {
        return None;
    }
    stream.report(builder);
    let mut compose = Compose::default();
    for document in &stream.documents {
        let section = |name| named_entries(document.get(name));
        compose
            .includes
            .extend(document.get("include").into_iter().flat_map(Node::items).map(|it| include(builder, it)));
        compose.services.extend(section("services").map(|(key, body)| service::read(builder, key, body)));
        compose.networks.extend(section("networks").map(|(key, body)| declaration(builder, key, body)));
        compose.volumes.extend(section("volumes").map(|(key, body)| declaration(builder, key, body)));
        for (name, config) in section("configs") {
            compose.configs.push((intern(builder, Some(name)), intern(builder, config.get("file"))));
        }
    }
    Some(compose)
}

fn named_entries(mapping: Option<&Node>) -> impl Iterator<Item = (&Node, &Node)> {
    mapping.into_iter().flat_map(Node::entries).filter(|(key, _)| value(key).is_some())
}

fn include(builder: &mut FactsBuilder, include: &Node) -> Include {
    let paths = include.get("path").unwrap_or(include);
    let paths = paths.items().chain([paths]).filter_map(value).map(|path| builder.intern(&path)).collect();
    Include { paths, directory: intern(builder, include.get("project_directory")) }
}

pub(super) fn declaration(builder: &mut FactsBuilder, key: &Node, body: &Node) -> (Str, Location) {
    let end = if matches!(body.value, yaml::Value::Null) { 0 } else { body.span.end };
    (intern(builder, Some(key)), builder.lines.location(key.span.start, key.span.start..end.max(key.span.end)))
}

/// The text of a scalar, if it has the shape of a name, image, path or port.
pub(super) fn value(node: &Node) -> Option<String> {
    node.text().filter(|text| is_plain_value(text)).map(|text| interpolate(text, &|_| None))
}

pub(super) fn intern(builder: &mut FactsBuilder, node: Option<&Node>) -> Str {
    builder.intern(&node.and_then(value).unwrap_or_default())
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
