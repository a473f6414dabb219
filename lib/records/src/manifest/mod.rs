//! `forge.manifest.json`: which parts of a repository to map, and which commands it offers.
//! Start at [`Written::load`].

mod check;
mod ids;
mod ownership;
mod presence;
mod system;

use std::{collections::BTreeMap, fs, io, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    ids::Ids,
    ownership::Ownership,
    system::{System, SystemKind},
};
use crate::{
    Adapter, Error, Result,
    digest::Hash,
    typed::Document,
    values::{AliasName, Argument, BasePath, ClientName, Id, List, RelativePath, Word},
};

/// The manifest's name in the root of a repository.
pub const FILE_NAME: &str = "forge.manifest.json";

/// The id that discovery gives to the component at the root.
pub const ROOT_COMPONENT: &str = "repository";

/// A map numbers its components in 16 bits.
pub const MOST_COMPONENTS: usize = 65_000;

/// No tree has enough files to give more.
const MOST_CHECKS: usize = 1_000_000;

const LARGEST: u64 = 4 << 20;

crate::object! {
    /// Tells forge which parts of a repository to map and which commands the project offers.
    Manifest {
        forge_protocol: Protocol,
        kind: Kind,
        components: List<Component, 1, MOST_COMPONENTS>;
        #[serde(rename = "$schema")]
        schema: String,
        /// Globs, from the repository root, that are never scanned.
        exclude: List<RelativePath>,
        /// Commands to suggest. Declaring one grants nothing.
        checks: List<ProjectCheck, 0, MOST_CHECKS>,
        /// Globs, from the repository root, that need no check: a change to them selects nothing, and tests among them
        /// need not be run.
        unchecked: List<RelativePath>,
        /// Tests that a change to some paths calls for, beside those that the map leads to.
        triggers: List<Trigger>,
        /// Hints for joining requests to routes.
        http_clients: List<HttpClient>,
        scenario: Scenario,
        /// Service manifests. They are never opened.
        services: List<RelativePath>,
        runtime: Runtime,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Protocol {
    #[serde(rename = "2.0")]
    Current,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Repository,
}

crate::object! {
    /// A part of the repository that is built or deployed as one.
    Component {
        id: Id,
        root: RelativePath,
        adapters: List<Adapter>;
        /// Globs, from the repository's or the component's root, that narrow what the component owns.
        files: List<RelativePath>,
        analysis: Analysis,
        /// The components that it uses in ways that the map does not show.
        depends_on: List<Id, 0, MOST_COMPONENTS>,
    }
}

crate::object! {
    /// What a component's own configuration does not say in literals.
    Analysis {
        ;
        /// Import aliases, each with a path from the component's root.
        #[schemars(extend("maxProperties" = 100))]
        aliases: BTreeMap<AliasName, RelativePath>,
        nuxt: Nuxt,
    }
}

crate::object! {
    /// Overrides of a Nuxt configuration. Every path starts at the component's root.
    Nuxt {
        ;
        root_dir: RelativePath,
        src_dir: RelativePath,
        components: List<RelativePath, 0, 100>,
        imports: List<RelativePath, 0, 100>,
    }
}

crate::object! {
    /// A command that checks a component.
    ProjectCheck {
        id: Id,
        component: Id,
        argv: List<Word, 1>;
        /// From the repository root, which is also the default.
        cwd: RelativePath,
        /// Globs, from the component's root, that limit when the check is relevant.
        files: List<RelativePath>,
        /// Globs, from the repository's or the component's root, of all the test files that it runs. Without this,
        /// its category and command decide.
        tests: List<RelativePath>,
        category: Category,
        cost: Cost,
        /// Names of the capabilities that the command needs.
        requires: List<Id, 0, 32>,
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Category {
    Typecheck,
    Test,
    Lint,
    Build,
    Integration,
    Security,
    Other,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cost {
    Low,
    Medium,
    High,
}

crate::object! {
    /// Says that some tests use some paths in a way that the map does not show.
    Trigger {
        /// Globs, from the repository root, of the changed paths.
        paths: List<RelativePath, 1>,
        /// Globs, from the repository root, of the test files.
        tests: List<RelativePath, 1>;
    }
}

crate::object! {
    /// An HTTP client of a component, and where its requests go.
    HttpClient {
        /// The identifier that the source calls.
        id: ClientName,
        /// Where the calls are.
        component: Id;
        /// Globs, from the component's root, that limit where the calls are.
        files: List<RelativePath>,
        /// The prefix of its request paths.
        base_path: BasePath,
        /// Where the routes are.
        api_component: Id,
    }
}

crate::object! {
    /// Which Compose files and profiles are in force.
    Scenario {
        ;
        id: Id,
        mode: Id,
        /// In overlay order.
        compose_files: List<RelativePath>,
        /// The active profiles. `*` means all.
        profiles: List<Word>,
    }
}

crate::object! {
    Runtime { observations: List<Observation, 1, 32>; }
}

crate::object! {
    /// Commands that make a running application export facts about itself.
    Observation {
        id: Id,
        component: Id,
        commands: List<Command, 1, 16>,
        artifacts: List<Artifact, 1, 32>;
    }
}

crate::object! {
    Command {
        argv: List<Argument, 1, 128>;
        /// From the repository root. The default is the component's root.
        cwd: RelativePath,
        #[schemars(with = "Option<u32>", range(min = 100, max = 1_800_000))]
        timeout_ms: serde_json::Number,
    }
}

crate::object! {
    /// A file that an observation's commands write.
    Artifact { path: RelativePath, format: ArtifactFormat; }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ArtifactFormat {
    NuxtComponents,
    NuxtImports,
    SpringMappings,
    SpringBeans,
    DockerInspect,
    HttpTrace,
    ForgeRuntime,
}

/// What a manifest's file holds.
pub enum Written {
    Repository(Manifest),
    /// With its text, since some of its mistakes show only once its repositories are known.
    System(System, Document),
}

impl Written {
    /// Loads the `named` manifest, or else the root's own. `None` means that the repository has none: the root's
    /// file is missing, or the file is a service manifest, which belongs to another program.
    pub fn load(root: &Path, named: Option<&Path>) -> Result<Option<Self>> {
        let path = named.map_or_else(|| root.join(FILE_NAME), Path::to_owned);
        match fs::symlink_metadata(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && named.is_none() => Ok(None),
            Err(cause) => Err(Error::unreadable(path.display(), &cause)),
            Ok(metadata) if metadata.is_file() => Self::parse(Document::read(&path, LARGEST)?).map_err(|error| {
                Error::input(format!("{error}\ncorrect the manifest; `forge-scan --discover` prints a valid one"))
            }),
            Ok(_) => Err(Error::input(format!("{} must be a regular file, not a link or directory", path.display()))),
        }
    }

    fn parse(document: Document) -> Result<Option<Self>> {
        let value: serde_json::Value = serde_json::from_str(document.text()).unwrap_or_default();
        if value["forgeProtocol"] == "1.0" && value.get("kind").is_none() {
            Ok(None)
        } else if value["kind"] == "system" || value.get("roots").is_some() {
            Ok(Some(Self::System(document.value()?, document)))
        } else {
            Ok(Some(Self::Repository(document.value()?)))
        }
    }
}

impl Manifest {
    pub fn hash(&self) -> Hash {
        Hash::of_json(self)
    }

    pub fn scenario_hash(&self) -> Hash {
        Hash::of_json(self.scenario.as_ref().unwrap_or(&Scenario::new()))
    }

    /// The component that a user named.
    pub fn require_component(&self, id: &str) -> Result<&Component> {
        let unknown = || Error::input(format!("there is no component {id:?}; `forge-query overview` lists them"));
        self.component(id).ok_or_else(unknown)
    }

    pub fn component(&self, id: &str) -> Option<&Component> {
        self.components.iter().find(|component| *component.id == *id)
    }
}
