//! Merges the sources of configuration. Start at [`Config::load`].

mod connection;
mod file;
mod trust;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use forge_records::{Error, Result, typed::Document, values::Word};
use forge_system::homes;
use schemars::JsonSchema;
use serde::Serialize;
use strum::{Display, IntoEnumIterator};

pub(crate) use self::connection::Connection;
pub use self::{
    file::{Api, CommandTool, Grants, Layer, Limit, McpServer, Policy, Route, RouteModel, Thinking},
    trust::trust,
};
use crate::Workspace;

const FILE_NAME: &str = "agent.json";
const LARGEST_FILE: u64 = 1 << 20;

/// Where a value came from. A later source overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Default,
    User,
    Project,
    Environment,
    Flag,
}

/// Everything that a run is set to do, checked.
pub struct Config {
    pub(crate) home: PathBuf,
    pub(crate) connection: Connection,
    pub(crate) routes: BTreeMap<String, Route>,
    pub(crate) limits: BTreeMap<Limit, u32>,
    pub(crate) policies: Vec<(Source, Policy)>,
    pub(crate) grants: Vec<(Source, Grants)>,
    pub(crate) approver: Option<Word>,
    pub(crate) hooks: Vec<Word>,
    pub(crate) verify: Option<Word>,
    pub(crate) mcp_servers: BTreeMap<String, McpServer>,
    pub(crate) command_tools: BTreeMap<String, CommandTool>,
    /// The program that serves the map's tools, if those are to be offered.
    pub(crate) map_server: Option<PathBuf>,
    /// By the name of each value.
    pub(crate) sources: Sources,
    pub(crate) files: Vec<PathBuf>,
}

pub(crate) type Sources = BTreeMap<String, Source>;

type Layers = [(Source, Layer)];

impl Config {
    /// Reads the user's and the project's files, and lays the environment and the flags over them.
    pub fn load(
        workspace: &Workspace,
        [environment, flags]: [Layer; 2],
        is_trusted: bool,
        warn: &dyn Fn(&str),
    ) -> Result<Self> {
        let home = home()?;
        let (mut layers, mut files) = (Vec::new(), Vec::new());
        let user_file = home.join(FILE_NAME);
        let mut trusted = Vec::new();
        if user_file.symlink_metadata().is_ok() {
            let user: Layer = Document::read(&user_file, LARGEST_FILE)?.value()?;
            trusted.extend(user.trusted_workspaces.iter().flatten().flat_map(|path| Path::new(path).canonicalize()));
            layers.push((Source::User, user));
            files.push(user_file);
        }
        for (directory, path) in project_files(workspace, &home) {
            let is_trusted = is_trusted || trusted.iter().any(|it| it == directory);
            layers.push((Source::Project, read_project(workspace, &path, is_trusted, warn)?));
            files.push(path);
        }
        layers.extend([(Source::Environment, environment), (Source::Flag, flags)]);

        let mut sources = Sources::new();
        // A project that could replace the user's verification could replace it with one that always passes.
        let (of_project, of_user): (Vec<_>, Vec<_>) = layers.iter().partition(|(source, _)| *source == Source::Project);
        let verify = last(of_project.into_iter().chain(of_user), "verify", |layer| &layer.verify, &mut sources);
        let routes = connection::routes(&layers);
        Ok(Self {
            home,
            connection: Connection::merge(&layers, &routes, &mut sources)?,
            routes,
            map_server: None,
            limits: merge_limits(&layers, &mut sources)?,
            policies: layers.iter().filter_map(|(source, layer)| Some((*source, layer.policy.clone()?))).collect(),
            grants: layers.iter().filter_map(|(source, layer)| Some((*source, layer.grants.clone()?))).collect(),
            approver: last(&layers, "approver", |layer| &layer.approver, &mut sources),
            hooks: layers.iter().flat_map(|(_, layer)| layer.hooks.iter().flatten().cloned()).collect(),
            verify,
            mcp_servers: merge_extensions(&layers, "mcpServers", |layer| &layer.mcp_servers, &mut sources)?,
            command_tools: merge_extensions(&layers, "commandTools", |layer| &layer.command_tools, &mut sources)?,
            sources,
            files,
        })
    }

    /// The base URL, to which a stored key is bound.
    pub fn address(&self) -> String {
        self.connection.server.address()
    }

    pub(crate) fn limit(&self, limit: Limit) -> u32 {
        self.limits[&limit]
    }

    pub(crate) fn duration(&self, limit: Limit) -> Duration {
        Duration::from_secs(self.limit(limit).into())
    }
}

/// The directory of the user's configuration, instructions and sessions.
pub(crate) fn home() -> Result<PathBuf> {
    let home = homes::config().ok_or_else(|| Error::input("there is no home directory; set FORGE_HOME"))?;
    home.canonicalize().or_else(|_| std::path::absolute(&home)).map_err(|cause| Error::unreadable("FORGE_HOME", &cause))
}

/// Each project file that applies, with the directory that it is for.
fn project_files<'a>(workspace: &'a Workspace, home: &Path) -> Vec<(&'a Path, PathBuf)> {
    let mut files = Vec::new();
    for directory in workspace.lineage() {
        let path = directory.join(".forge").join(FILE_NAME);
        if path.symlink_metadata().is_ok() && directory.join(".forge").canonicalize().ok().as_deref() != Some(home) {
            files.push((directory, path));
        }
    }
    files
}

fn read_project(workspace: &Workspace, path: &Path, is_trusted: bool, warn: &dyn Fn(&str)) -> Result<Layer> {
    let name = path.display();
    workspace.repository().admit(path).map_err(|problem| Error::input(format!("{name} {problem}")))?;
    let document = Document::read(path, LARGEST_FILE)?;
    let layer: Layer = document.value()?;
    document.check(document.text(), |problems| layer.check_for_project(problems))?;
    let inert = Layer { hooks: None, verify: None, mcp_servers: None, command_tools: None, ..layer.clone() };
    if is_trusted || inert == layer {
        return Ok(layer);
    }
    warn(&format!(
        "the commands that {name} names are not started, since the workspace is not trusted; \
         pass --trust-workspace, or run `forge-agent trust`"
    ));
    Ok(inert)
}

/// The value of the last layer that has one. Its source is noted under `name`.
fn last<'a, T: Clone + 'a>(
    layers: impl IntoIterator<Item = &'a (Source, Layer)>,
    name: &str,
    field: fn(&Layer) -> &Option<T>,
    sources: &mut Sources,
) -> Option<T> {
    let found = layers.into_iter().filter_map(|(source, layer)| Some((*source, field(layer).as_ref()?))).last();
    sources.insert(name.to_owned(), found.map_or(Source::Default, |(source, _)| source));
    found.map(|(_, value)| value.clone())
}

fn merge_limits(layers: &Layers, sources: &mut Sources) -> Result<BTreeMap<Limit, u32>> {
    let merge = |limit: Limit| {
        let mut chosen = (Source::Default, limit.default());
        for (source, layer) in layers {
            let value = layer.limits.as_ref().and_then(|limits| limits.get(&limit));
            if let Some(value) = value.filter(|value| *source != Source::Project || **value < chosen.1) {
                chosen = (*source, *value);
            }
        }
        sources.insert(format!("limits.{limit}"), chosen.0);
        limit.check(chosen.1).map_err(|problem| Error::input(format!("the limit {limit} {problem}")))?;
        Ok((limit, chosen.1))
    };
    Limit::iter().map(merge).collect()
}

fn merge_extensions<T: Clone>(
    layers: &Layers,
    field_name: &str,
    field: fn(&Layer) -> &Option<BTreeMap<String, T>>,
    sources: &mut Sources,
) -> Result<BTreeMap<String, T>> {
    let mut merged = BTreeMap::new();
    for (source, layer) in layers {
        for (name, extension) in field(layer).iter().flatten() {
            // A replacement would inherit the grants that were meant for the original.
            if merged.insert(name.clone(), extension.clone()).is_some() {
                return Err(Error::input(format!("{field_name}.{name} is defined twice; rename the project's")));
            }
            sources.insert(format!("{field_name}.{name}"), *source);
        }
    }
    Ok(merged)
}
