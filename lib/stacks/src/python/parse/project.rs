//! Reads where a `pyproject.toml` says that its packages lie.

use forge_parse::{Body, FactsBuilder, config::is_plain_value};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

#[derive(Serialize, Deserialize)]
pub struct Project {
    /// The directories that hold its top-level packages, relative to its own.
    pub roots: Vec<String>,
}

impl Body for Project {
    const KIND: &'static str = "pyproject";
}

/// The settings below `tool` that name such directories. `*` is each item of a list.
const ROOT_SETTINGS: [&str; 9] = [
    "pytest/ini_options/pythonpath",
    "pytest/pythonpath",
    "setuptools/package-dir/",
    "setuptools/packages/find/where",
    "poetry/packages/*/from",
    "pdm/build/package-dir",
    "uv/build-backend/module-root",
    "maturin/python-source",
    "hatch/build/targets/wheel/sources",
];
/// This one names the packages themselves.
const PACKAGES_SETTING: &str = "hatch/build/targets/wheel/packages";

pub fn parse(builder: &mut FactsBuilder) {
    let mut roots: Vec<String> = Vec::new();
    match toml::from_str::<Table>(builder.text) {
        Ok(table) => {
            let tool = table.get("tool");
            roots.extend(ROOT_SETTINGS.iter().flat_map(|setting| strings(tool, setting)).map(str::to_owned));
            let packages = strings(tool, PACKAGES_SETTING).into_iter();
            roots.extend(packages.map(|package| forge_records::paths::parent(package).to_owned()));
        }
        Err(error) => builder.error("syntax-error", error.span().map(|span| span.start), "the TOML is malformed"),
    }
    roots.retain(|root| is_plain_value(root));
    builder.set_body(Project { roots });
}

fn strings<'t>(tool: Option<&'t Value>, setting: &str) -> Vec<&'t str> {
    let mut values = Vec::from_iter(tool);
    for key in setting.split('/') {
        values = match key {
            "*" => values.into_iter().filter_map(Value::as_array).flatten().collect(),
            _ => values.into_iter().filter_map(|value| value.get(key)).collect(),
        };
    }
    let items = |value: &'t Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.into_iter().flat_map(items).filter_map(Value::as_str).collect()
}
