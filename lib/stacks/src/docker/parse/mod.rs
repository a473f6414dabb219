//! Dockerfiles and Compose files.

pub mod compose;
pub mod dockerfile;
mod service;
pub(crate) mod shown;

use forge_parse::{Body, FactsBuilder, config::placeholders};
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    compose::{is_compose, is_routing_field},
    dockerfile::assignments,
};

/// The patterns of a `.dockerignore` file, in order.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ignored(pub Vec<String>);

pub(crate) fn parse_dockerfile(builder: &mut FactsBuilder) {
    let dockerfile = dockerfile::read(builder);
    builder.set_body(dockerfile);
}

pub(crate) fn parse_ignored(builder: &mut FactsBuilder) {
    let lines = builder.text.lines().filter(|line| !line.starts_with('#')).map(str::trim);
    builder.set_body(Ignored(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect()));
}

/// A file that is not `named_so` is read only if it has the shape of a Compose file.
pub(crate) fn parse_compose(builder: &mut FactsBuilder, named_so: bool) {
    if let Some(compose) = compose::read(builder, named_so) {
        builder.set_body(compose);
    }
}

/// Fills in each `${NAME}` and `${NAME:-default}` from `value_of`, or else with its default. One with neither
/// becomes `${NAME}`, without any message or alternative that it had.
fn interpolate(text: &str, value_of: &dyn Fn(&str) -> Option<String>) -> String {
    placeholders::replace(text, |inner| {
        let (name, rule) = inner.split_at(inner.find(|it: char| !is_name_character(it)).unwrap_or(inner.len()));
        let default = rule.trim_start_matches(':').strip_prefix('-');
        let value = value_of(name).filter(|_| rule.is_empty() || default.is_some());
        Some(value.or_else(|| Some(interpolate(default?, value_of))).unwrap_or_else(|| format!("${{{name}}}")))
    })
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl Body for Ignored {
    const KIND: &'static str = "docker-ignore";
}

impl Body for dockerfile::Dockerfile {
    const KIND: &'static str = "dockerfile";
}

impl Body for compose::Compose {
    const KIND: &'static str = "compose";
}
