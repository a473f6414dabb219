//! One service of a Compose file, with the short and long forms of each field made one.

use forge_parse::{FactsBuilder, Str, config::yaml::Node};

use super::compose::{Action, Entry, Field, Service, declaration, intern, value};

const BUILD_FIELDS: &[(&str, Field)] = &[
    ("context", Field::Context),
    ("dockerfile", Field::Dockerfile),
    ("dockerfile_inline", Field::InlineDockerfile),
    ("target", Field::Target),
];

struct Reader<'a, 'text> {
    builder: &'a mut FactsBuilder<'text>,
    entries: Vec<Entry>,
}

pub(super) fn read(builder: &mut FactsBuilder, key: &Node, body: &Node) -> Service {
    let (name, location) = declaration(builder, key, body);
    let extends = body.get("extends").map(|extends| {
        (intern(builder, extends.get("file")), intern(builder, extends.get("service").or(Some(extends))))
    });
    let mut reader = Reader { builder, entries: Vec::new() };
    body.entries().for_each(|(key, node)| reader.read_field(key.text().unwrap_or_default(), node));
    Service { name, location, action: action(body), extends, entries: reader.entries }
}

fn action(node: &Node) -> Action {
    match node.tag.as_deref() {
        Some("reset") => Action::Remove,
        Some("override") => Action::Replace,
        _ => Action::Merge,
    }
}

impl Reader<'_, '_> {
    fn read_field(&mut self, name: &str, node: &Node) {
        match name {
            "image" => self.single(Field::Image, node),
            "container_name" => self.single(Field::ContainerName, node),
            "hostname" => self.single(Field::Hostname, node),
            "network_mode" => self.single(Field::NetworkMode, node),
            "build" => self.build(node),
            "ports" => self.list(Field::Port, node, port),
            "expose" => self.list(Field::Expose, node, value),
            "profiles" => self.list(Field::Profile, node, value),
            "depends_on" => self.list(Field::DependsOn, node, value),
            "links" => self.list(Field::Link, node, value),
            "volumes_from" => self.list(Field::VolumesFrom, node, value),
            "configs" => self.list(Field::Config, node, |config| value(config.get("source").unwrap_or(config))),
            "networks" => {
                self.list(Field::Network, node, value);
                if self.opens(&[Field::Alias], node) {
                    let aliases = node.entries().filter_map(|(_, network)| network.get("aliases"));
                    aliases.for_each(|aliases| self.list(Field::Alias, aliases, value));
                }
            }
            "volumes" if self.opens(&[Field::Mount], node) => {
                for (item, (target, source)) in node.items().filter_map(|item| Some((item, mount(item)?))) {
                    self.push(Action::Merge, Field::Mount, &target, &source, item);
                }
            }
            _ => {}
        }
    }

    /// Applies the node's tag to the fields that it holds. `false` if its content is to be ignored.
    fn opens(&mut self, fields: &[Field], node: &Node) -> bool {
        if action(node) != Action::Merge {
            fields.iter().for_each(|&field| self.push(Action::Replace, field, "", "", node));
        }
        action(node) != Action::Remove
    }

    fn single(&mut self, field: Field, node: &Node) {
        if self.opens(&[field], node) && node.text().is_some() {
            // A remote context can hold a token, and an inline Dockerfile anything.
            let text = value(node).filter(|text| field != Field::InlineDockerfile && !text.contains("://"));
            self.push(Action::Merge, field, "", &text.unwrap_or_default(), node);
        }
    }

    fn build(&mut self, node: &Node) {
        let fields: Vec<Field> = BUILD_FIELDS.iter().map(|it| it.1).chain([Field::Build]).collect();
        if self.opens(&fields, node) {
            self.push(Action::Merge, Field::Build, "", "", node);
            if node.text().is_some() {
                self.single(Field::Context, node);
            }
            for &(name, field) in BUILD_FIELDS {
                node.get(name).into_iter().for_each(|node| self.single(field, node));
            }
        }
    }

    /// A sequence, or a mapping whose keys are its items.
    fn list(&mut self, field: Field, node: &Node, read: fn(&Node) -> Option<String>) {
        if self.opens(&[field], node) {
            for (item, body) in node.items().map(|item| (item, item)).chain(node.entries()) {
                let action = if action(body) == Action::Remove { Action::Remove } else { Action::Merge };
                read(item).into_iter().for_each(|text| self.push(action, field, &text, &text, item));
            }
        }
    }

    fn push(&mut self, action: Action, field: Field, key: &str, value: &str, node: &Node) {
        let [key, value]: [Str; 2] = [key, value].map(|text| self.builder.intern(text));
        self.entries.push(Entry { action, field, key, value, position: self.builder.lines.position(node.span.start) });
    }
}

fn port(node: &Node) -> Option<String> {
    let part = |name| node.get(name).and_then(value);
    let text = value(node).or_else(|| {
        let address = [part("host_ip"), part("published"), Some(part("target")?)];
        let address: Vec<String> =
            address.into_iter().skip_while(Option::is_none).map(Option::unwrap_or_default).collect();
        Some(format!("{}/{}", address.join(":"), part("protocol").as_deref().unwrap_or("tcp")))
    })?;
    Some(text.trim_end_matches("/tcp").to_owned())
}

/// The path in the container, and what is mounted there. That is empty unless it is a volume with a name or a path
/// that starts at the project.
fn mount(node: &Node) -> Option<(String, String)> {
    let (target, source, is_bind) = match value(node) {
        Some(text) => match text.split(':').collect::<Vec<_>>()[..] {
            [source, target, ..] => (target.to_owned(), source.to_owned(), false),
            _ => (text, String::new(), false),
        },
        None => {
            let part = |name| node.get(name).and_then(value);
            (part("target")?, part("source").unwrap_or_default(), part("type").is_some_and(|kind| kind == "bind"))
        }
    };
    let source = source.replace("${PWD}", ".").replace("$PWD", ".");
    Some(match source {
        _ if source.starts_with(['/', '~']) || source.contains('$') => (target, String::new()),
        _ if is_bind && !source.starts_with('.') => (target, format!("./{source}")),
        _ => (target, source),
    })
}
