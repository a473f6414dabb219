//! `package.json`, `pnpm-workspace.yaml` and `tsconfig.json`. Only names and paths are kept.

use forge_parse::{
    Body, FactsBuilder,
    config::{Page, is_plain_value, json, yaml, yaml_keys},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct NpmPackage {
    pub name: Option<String>,
    /// `source`, `module`, `main` and `types`, in that order.
    pub entries: Vec<String>,
    /// Each subpath of `exports` and `imports`, with its targets in the order of their conditions.
    pub subpaths: Vec<(String, Vec<SubpathTarget>)>,
    pub dependencies: Vec<NpmDependency>,
    pub workspaces: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SubpathTarget {
    pub path: String,
    /// True under the condition `require`, and false under `import`.
    pub for_require: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NpmDependency {
    pub name: String,
    /// `runtime`, `development`, `peer` or `optional`.
    pub scope: String,
    pub source: NpmSource,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum NpmSource {
    /// A version, which a workspace of the same name may still satisfy.
    Registry,
    /// `workspace:`, with the name of the package there.
    Workspace(String),
    /// `file:`, `link:` or `portal:`, with the path.
    Directory(String),
}

/// A field is `None` where the file leaves it to those that it extends.
#[derive(Debug, Serialize, Deserialize)]
pub struct TsConfig {
    pub extends: Vec<String>,
    pub references: Vec<String>,
    pub files: Option<Vec<String>>,
    pub include: Option<Vec<String>>,
    pub exclude: Option<Vec<String>>,
    pub base_url: Option<String>,
    pub paths: Option<Vec<(String, Vec<String>)>>,
    pub root_dir: Option<String>,
    pub root_dirs: Option<Vec<String>>,
    pub out_dir: Option<String>,
}

/// The patterns of the packages of a pnpm workspace.
#[derive(Debug, Serialize, Deserialize)]
pub struct PnpmWorkspace(pub Vec<String>);

pub(crate) fn reveal_package(page: &mut Page) {
    const FIELDS: &[&str] =
        &["name", "description", "version", "type", "main", "module", "types", "import", "require", "workspaces"];

    json::reveal(page, |key, value| FIELDS.contains(&key) && is_plain_value(value));
}

pub(crate) fn reveal_pnpm_workspace(page: &mut Page) {
    yaml_keys::reveal(page, |_| |keys, value| (keys == ["packages"]).then_some(value));
}

pub(crate) fn package(builder: &mut FactsBuilder) {
    let json = read_json(builder.text).unwrap_or_else(|| invalid(builder));
    let mut package = NpmPackage {
        name: string(&json["name"]),
        entries: ["source", "module", "main", "types", "typings"].iter().filter_map(|key| string(&json[key])).collect(),
        workspaces: strings(&json["workspaces"]).or(strings(&json["workspaces"]["packages"])).unwrap_or_default(),
        ..NpmPackage::default()
    };
    let mut add_subpath = |subpath: &str, value| {
        let mut targets = Vec::new();
        collect_targets(value, None, &mut targets);
        package.subpaths.push((subpath.to_owned(), targets));
    };
    if entries(&json["exports"]).any(|(key, _)| key.starts_with('.')) {
        entries(&json["exports"]).for_each(|(subpath, value)| add_subpath(subpath, value));
    } else if !json["exports"].is_null() {
        add_subpath(".", &json["exports"]);
    }
    entries(&json["imports"]).for_each(|(subpath, value)| add_subpath(subpath, value));

    for (key, scope) in [
        ("dependencies", "runtime"),
        ("devDependencies", "development"),
        ("peerDependencies", "peer"),
        ("optionalDependencies", "optional"),
    ] {
        package.dependencies.extend(entries(&json[key]).map(|(name, version)| NpmDependency {
            name: name.clone(),
            scope: scope.to_owned(),
            source: source(name, version.as_str().unwrap_or_default()),
        }));
    }
    builder.set_body(package);
}

pub(crate) fn pnpm_workspace(builder: &mut FactsBuilder) {
    let stream = yaml::parse(builder.text);
    stream.report(builder);
    let lists = stream.documents.iter().filter_map(|document| document.get("packages"));
    let patterns = lists.flat_map(|list| list.items()).filter_map(|item| item.text());
    builder.set_body(PnpmWorkspace(patterns.map(str::to_owned).collect()));
}

pub(crate) fn ts_config(builder: &mut FactsBuilder) {
    let json = read_json(builder.text).unwrap_or_else(|| invalid(builder));
    builder.set_body(ts_config_of(&json));
}

/// Any JSON file may be a configuration that another extends, so one that has compiler options is read as such.
pub(crate) fn any_json(builder: &mut FactsBuilder) {
    if builder.text.contains("\"compilerOptions\"")
        && let Some(json) = read_json(builder.text)
        && json["compilerOptions"].is_object()
    {
        builder.set_body(ts_config_of(&json));
    }
}

fn ts_config_of(json: &Value) -> TsConfig {
    let options = &json["compilerOptions"];
    let references = json["references"].as_array().into_iter().flatten();
    let paths = entries(&options["paths"]).map(|(key, targets)| (key.clone(), strings(targets).unwrap_or_default()));
    TsConfig {
        extends: strings(&json["extends"]).unwrap_or_else(|| string(&json["extends"]).into_iter().collect()),
        references: references.filter_map(|reference| string(&reference["path"])).collect(),
        files: strings(&json["files"]),
        include: strings(&json["include"]),
        exclude: strings(&json["exclude"]),
        base_url: string(&options["baseUrl"]),
        paths: options["paths"].is_object().then(|| paths.collect()),
        root_dir: string(&options["rootDir"]),
        root_dirs: strings(&options["rootDirs"]),
        out_dir: string(&options["outDir"]),
    }
}

fn read_json(text: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
}

fn invalid(builder: &mut FactsBuilder) -> Value {
    builder.error("syntax-error", None, "the file is not valid JSON");
    Value::Null
}

fn collect_targets(value: &Value, for_require: Option<bool>, targets: &mut Vec<SubpathTarget>) {
    targets.extend(string(value).map(|path| SubpathTarget { path, for_require }));
    value.as_array().into_iter().flatten().for_each(|fallback| collect_targets(fallback, for_require, targets));
    for (condition, value) in entries(value) {
        let stated = matches!(&**condition, "require" | "import").then(|| condition == "require");
        collect_targets(value, stated.or(for_require), targets);
    }
}

fn source(name: &str, version: &str) -> NpmSource {
    match version.split_once(':') {
        Some(("workspace", path)) if path.starts_with('.') => NpmSource::Directory(path.to_owned()),
        Some(("workspace", range)) => NpmSource::Workspace(range.rsplit_once('@').map_or(name, |it| it.0).to_owned()),
        Some(("file" | "link" | "portal", path)) => NpmSource::Directory(path.to_owned()),
        _ => NpmSource::Registry,
    }
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn strings(value: &Value) -> Option<Vec<String>> {
    Some(value.as_array()?.iter().filter_map(string).collect())
}

impl Body for NpmPackage {
    const KIND: &'static str = "npm-package";
}

impl Body for PnpmWorkspace {
    const KIND: &'static str = "pnpm-workspace";
}

impl Body for TsConfig {
    const KIND: &'static str = "tsconfig";
}
