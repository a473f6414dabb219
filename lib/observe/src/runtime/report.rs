//! The report of a run, and the conditions under which it may be used.

use std::path::{Path, PathBuf};

use forge_lookup::binding::Binding;
use forge_records::{
    Error, Result,
    digest::{Hash, Hasher},
    manifest::ArtifactFormat,
    object,
    typed::{Check, Document, Problems},
    values::Id,
};
use forge_scan::Inputs;
use forge_store::Map;
use forge_system::{homes, private};
use forge_wording::words;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const SCHEMA_VERSION: u32 = 1;

/// Room for the most facts that a report can hold.
const LARGEST: u64 = 1 << 30;

object! {
    /// What the observations of a manifest exported.
    Report {
        schema_version: u32,
        kind: ReportKind,
        report_id: String,
        /// Of the canonical JSON of all other fields.
        digest: String,
        binding: Binding,
        environment_id: Id,
        #[schemars(with = "String")]
        created_at: Timestamp,
        #[schemars(with = "String")]
        expires_at: Timestamp,
        isolation: Isolation,
        completeness: Completeness,
        identities_authenticated: bool,
        tooling: Tooling,
        observations: Vec<Observation>,
        limitations: Vec<String>;
        /// Present when the report was printed as a record.
        r#type: String,
    }
}

words! {
    ReportKind in "kebab-case" { RepositoryRuntimeObservation }
    Isolation in "kebab-case" { TemporaryCopy }
    Completeness in "kebab-case" { Partial }
    Status in "kebab-case" { Completed, Failed, TimedOut, Cancelled }
    FactKind in "kebab-case" {
        NuxtComponent, NuxtImport, SpringRoute, SpringBean, DockerContainer, HttpRequest, RuntimeResource,
    }
}

object! {
    Tooling { version: String, platform: String, architecture: String; }
}

object! {
    /// Only one that completed has artifacts and facts.
    #[schemars(rename = "ObservationResult")]
    Observation {
        id: String,
        component: String,
        status: Status,
        commands: Vec<CommandResult>,
        artifacts: Vec<ArtifactResult>,
        facts: Vec<Fact>,
        limitations: Vec<String>;
    }
}

object! {
    CommandResult { status: Status, exit_code: Option<i32>, duration_ms: u64; }
}

object! {
    ArtifactResult { path: String, format: ArtifactFormat, digest: String; }
}

object! {
    #[derive(Eq, Hash)]
    Fact { kind: FactKind, name: String, component: String, details: Details; }
}

/// All that is ever kept about a fact. Each kind has a few of these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub networks: Option<Vec<String>>,
}

impl Details {
    /// A fact with these details, on one line.
    pub fn describe(&self, kind: FactKind, name: &str) -> String {
        let status = self.status.map(|status| status.to_string());
        let shown = [&status, &self.source_path, &self.r#type, &self.service, &self.state].into_iter().flatten();
        shown.fold(format!("{kind} {name}"), |line, detail| line + "  " + detail)
    }
}

impl FactKind {
    pub fn may_come_from(self, format: ArtifactFormat) -> bool {
        match format {
            ArtifactFormat::NuxtComponents => self == Self::NuxtComponent,
            ArtifactFormat::NuxtImports => self == Self::NuxtImport,
            ArtifactFormat::SpringMappings => self == Self::SpringRoute,
            ArtifactFormat::SpringBeans => self == Self::SpringBean,
            ArtifactFormat::DockerInspect => self == Self::DockerContainer,
            ArtifactFormat::HttpTrace => self == Self::HttpRequest,
            ArtifactFormat::ForgeRuntime => !matches!(self, Self::SpringRoute | Self::HttpRequest),
        }
    }
}

impl Check for Report {
    fn check(&self, problems: &mut Problems) {
        problems.field("environmentId", &self.environment_id);
        if self.schema_version != SCHEMA_VERSION {
            problems.inside("schemaVersion", |problems| problems.add("is not one that this forge reads; upgrade it"));
        } else if self.digest != self.computed_digest() {
            problems.inside("digest", |problems| problems.add("does not match the report, so it has been changed"));
        }
    }
}

impl Report {
    const RUN_AGAIN: &str = "run `forge-observe run --execute --write`";

    /// The report in `file`, or else the root's saved one, if it holds for the tree of `map` now. With an
    /// `environment`, it must be of that one.
    pub fn current(map: &Map, file: Option<&Path>, environment: Option<&str>) -> Result<Self> {
        let saved = || [Self::saved_path(map), Self::path_in_cache(map)].into_iter().flatten().find(|it| it.is_file());
        let path = file.map(Path::to_owned).or_else(saved);
        let path = path.ok_or_else(|| Error::stale(format!("there is no runtime report; {}", Self::RUN_AGAIN)))?;
        let report: Self = Document::read(&path, LARGEST)?.value()?;
        match report.why_stale(map, environment)? {
            Some(cause) => Err(Error::stale(format!("the runtime report {cause}; {}", Self::RUN_AGAIN))),
            None => Ok(report),
        }
    }

    /// Whether it is current for another copy of its tree too, such as a worktree.
    pub fn holds_for(&self, map: &Map) -> bool {
        matches!(self.why_stale(map, None), Ok(None))
    }

    /// Replaces the root's saved report, atomically. While that one is current its other observations are kept,
    /// and so is its expiry if that comes first.
    pub fn save(mut self, map: &Map) -> Result<Self> {
        if let Ok(mut saved) = Self::current(map, None, Some(&self.environment_id)) {
            saved.observations.retain(|old| self.observations.iter().all(|new| new.id != old.id));
            if !saved.observations.is_empty() {
                self.expires_at = self.expires_at.min(saved.expires_at);
            }
            self.observations.append(&mut saved.observations);
            let declared = map.graph.manifest().runtime.iter().flat_map(|runtime| runtime.observations.iter());
            self.observations.sort_by_key(|observation| declared.clone().position(|it| *it.id == observation.id));
            self.digest = self.computed_digest();
        }
        let path = Self::saved_path(map)
            .ok_or_else(|| Error::input("there is no home to save the report in; set FORGE_DATA_HOME"))?;
        let write = || private::replace(&path, &serde_json::to_vec(&self)?);
        write().map_err(|cause| Error::failed(format!("cannot save {}: {cause}", path.display())))?;
        Ok(self)
    }

    pub fn computed_digest(&self) -> String {
        let mut value = serde_json::json!(self);
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|name, _| name != "digest" && name != "type");
        }
        Hash::of_json(&value).digest()
    }

    /// A report cannot be derived from the tree, so it is kept apart from the cache.
    fn saved_path(map: &Map) -> Option<PathBuf> {
        let mut hasher = Hasher::default();
        hasher.text(map.graph.header().origin.manifest_path.as_deref().unwrap_or_default());
        hasher.update(map.root.as_os_str().as_encoded_bytes());
        Some(homes::data()?.join("runtime-reports").join(format!("{}.json", hasher.finish())))
    }

    /// Where version 0.1.0 saved it.
    fn path_in_cache(map: &Map) -> Option<PathBuf> {
        Some(map.cache_directory.as_ref()?.join(forge_store::RUNTIME_REPORT))
    }

    /// The tree may lie elsewhere, as a clone does. Its files are hashed last, since that takes longest.
    fn why_stale(&self, map: &Map, environment: Option<&str>) -> Result<Option<String>> {
        let now = Timestamp::now();
        let cause = if self.created_at > now {
            "is dated in the future".to_owned()
        } else if self.expires_at <= now {
            format!("expired at {}", self.expires_at)
        } else if environment.is_some_and(|wanted| *wanted != *self.environment_id) {
            format!("is of the environment {}", self.environment_id)
        } else if self.binding.snapshot_id != map.graph.header().snapshot_id
            || self.binding
                != (Binding { root: self.binding.root.clone(), ..Binding::of(map, &Inputs::of(&map.root)?)? })
        {
            "is of other files than the tree has now".to_owned()
        } else {
            return Ok(None);
        };
        Ok(Some(cause))
    }
}
