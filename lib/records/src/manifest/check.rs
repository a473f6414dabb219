//! The bounds and references that make a well-shaped manifest valid.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::{
    Analysis, Artifact, Command, Component, HttpClient, Manifest, Nuxt, Observation, ProjectCheck, Scenario, System,
    Trigger,
};
use crate::{
    Adapter, Result, glob, paths, secrets,
    typed::{Check, Document, Problems},
    values::{Id, RelativePath, entries},
};

impl Check for Manifest {
    fn check(&self, problems: &mut Problems) {
        let ids: FxHashSet<&Id> = self.components.iter().map(|component| &component.id).collect();
        let declared = |field: &str, id: &Id, problems: &mut Problems| {
            if !ids.contains(id) {
                problems.inside(field, |problems| problems.add(format!("no component has the id {:?}", id.0)));
            }
        };
        problems.field("components", &self.components);
        problems.distinct("components", &self.components, "id", |component| &component.id);
        problems.distinct("components", &self.components, "root", |component| component.root.normalized());
        problems.each("components", &self.components, |component, problems| {
            entries(&component.depends_on).iter().for_each(|id| declared("dependsOn", id, problems));
        });
        problems.field("exclude", &self.exclude);
        problems.field("unchecked", &self.unchecked);
        problems.field("triggers", &self.triggers);
        problems.field("scenario", &self.scenario);
        problems.field("services", &self.services);

        let checks = entries(&self.checks);
        problems.field("checks", &self.checks);
        problems.distinct("checks", checks, "id", |check| &check.id);
        problems.each("checks", checks, |check, problems| declared("component", &check.component, problems));

        let clients = entries(&self.http_clients);
        problems.field("httpClients", &self.http_clients);
        problems.distinct("httpClients", clients, "id and component", |client| (&client.id, &client.component));
        problems.each("httpClients", clients, |client, problems| {
            declared("component", &client.component, problems);
            client.api_component.iter().for_each(|id| declared("apiComponent", id, problems));
        });

        if let Some(runtime) = &self.runtime {
            problems.inside("runtime", |problems| {
                problems.field("observations", &runtime.observations);
                problems.distinct("observations", &runtime.observations, "id", |observation| &observation.id);
                problems.each("observations", &runtime.observations, |observation, problems| {
                    declared("component", &observation.component, problems);
                });
            });
        }
    }
}

impl Check for System {
    fn check(&self, problems: &mut Problems) {
        problems.field("roots", &self.roots);
        let valid = self.roots.iter().filter(|root| RelativePath::is_valid(root));
        let directories: Vec<String> = valid.map(RelativePath::normalized).collect();
        problems.distinct("roots", &self.roots, "directory", RelativePath::normalized);
        problems.each("roots", &self.roots, |root, problems| {
            let own = root.normalized();
            let holds_it =
                |other: &&String| !other.is_empty() && **other != own && paths::within(other, &own).is_some();
            if own.is_empty() && RelativePath::is_valid(root) {
                problems.add("must be a directory below the system's root");
            } else if glob::has_wildcard(&own) {
                problems.add("must be a directory, and no glob");
            } else if paths::ancestors(&own).chain([&*own]).any(secrets::is_secret_directory) {
                problems.add("has the name of a directory of secrets, and those are never opened");
            } else if let Some(outer) = directories.iter().find(holds_it) {
                problems.add(format!("lies in the root {outer:?}, and roots cannot nest"));
            }
        });
        problems.field("unchecked", &self.unchecked);
        problems.field("triggers", &self.triggers);
        problems.field("httpClients", &self.http_clients);
        let clients = entries(&self.http_clients);
        problems.distinct("httpClients", clients, "id and component", |client| (&client.id, &client.component));
    }
}

/// What can be checked only against the tree. `document` is what the system was read from.
impl System {
    pub fn require_directories(&self, document: &Document, root: &Path) -> Result<()> {
        document.check(document.text(), |problems| {
            problems.each("roots", &self.roots, |name, problems| {
                let directory = root.join(name.normalized());
                if !directory.is_dir() {
                    problems.add(format!("there is no directory {:?}; clone it, or take it from the list", name.0));
                } else if directory.canonicalize().is_ok_and(|real| real != directory) {
                    problems.add("is reached through a link, and those are never followed");
                }
            });
        })
    }

    pub fn require_components(&self, document: &Document, merged: &Manifest) -> Result<()> {
        const MOST_SHOWN: usize = 12;
        let known: Vec<&str> = merged.components.iter().take(MOST_SHOWN).map(|component| &*component.id).collect();
        let more = if merged.components.len() > MOST_SHOWN { " and more" } else { "" };
        document.check(document.text(), |problems| {
            problems.each("httpClients", entries(&self.http_clients), |client, problems| {
                for (field, id) in
                    [("component", Some(&client.component)), ("apiComponent", client.api_component.as_ref())]
                {
                    let Some(id) = id else { continue };
                    let message = format!("no component has the id {:?}; there are {}{more}", id.0, known.join(", "));
                    problems.require(field, merged.component(id).is_some(), &message);
                }
            });
        })
    }
}

impl Check for Component {
    fn check(&self, problems: &mut Problems) {
        problems.field("id", &self.id);
        problems.field("root", &self.root);
        problems.field("adapters", &self.adapters);
        problems.distinct("adapters", &self.adapters, "adapter", |adapter| adapter);
        problems.field("files", &self.files);
        problems.field("analysis", &self.analysis);
    }
}

impl Check for Adapter {
    fn check(&self, problems: &mut Problems) {
        if *self == Self::Text {
            problems.add("`text` is not an adapter: every file gives its words without one");
        }
    }
}

impl Check for Analysis {
    fn check(&self, problems: &mut Problems) {
        if let Some(aliases) = &self.aliases {
            problems.inside("aliases", |problems| {
                if aliases.len() > 100 {
                    problems.add(format!("must have at most 100 entries, not {}", aliases.len()));
                }
                for (name, path) in aliases {
                    problems.field(name, name);
                    problems.field(name, path);
                }
            });
        }
        problems.field("nuxt", &self.nuxt);
    }
}

impl Check for Nuxt {
    fn check(&self, problems: &mut Problems) {
        problems.field("rootDir", &self.root_dir);
        problems.field("srcDir", &self.src_dir);
        problems.field("components", &self.components);
        problems.field("imports", &self.imports);
    }
}

impl Check for ProjectCheck {
    fn check(&self, problems: &mut Problems) {
        problems.field("id", &self.id);
        problems.field("argv", &self.argv);
        problems.field("cwd", &self.cwd);
        problems.field("files", &self.files);
        problems.field("tests", &self.tests);
        problems.field("requires", &self.requires);
        problems.distinct("requires", entries(&self.requires), "name", |name| name);
    }
}

impl Check for Trigger {
    fn check(&self, problems: &mut Problems) {
        problems.field("paths", &self.paths);
        problems.field("tests", &self.tests);
    }
}

impl Check for HttpClient {
    fn check(&self, problems: &mut Problems) {
        problems.field("id", &self.id);
        problems.field("files", &self.files);
        problems.field("basePath", &self.base_path);
    }
}

impl Check for Scenario {
    fn check(&self, problems: &mut Problems) {
        problems.field("id", &self.id);
        problems.field("mode", &self.mode);
        problems.field("composeFiles", &self.compose_files);
        problems.field("profiles", &self.profiles);
    }
}

impl Check for Observation {
    fn check(&self, problems: &mut Problems) {
        problems.field("id", &self.id);
        problems.field("commands", &self.commands);
        problems.field("artifacts", &self.artifacts);
        problems.distinct("artifacts", &self.artifacts, "path", |artifact| artifact.path.normalized());
    }
}

impl Check for Command {
    fn check(&self, problems: &mut Problems) {
        problems.field("argv", &self.argv);
        problems.field("cwd", &self.cwd);
        let timeout = self.timeout_ms.as_ref().and_then(serde_json::Number::as_f64);
        if timeout.is_some_and(|timeout| timeout.fract() != 0.0 || !(100.0..=1_800_000.0).contains(&timeout)) {
            problems.inside("timeoutMs", |problems| problems.add("must be a whole number from 100 to 1800000"));
        }
    }
}

impl Check for Artifact {
    fn check(&self, problems: &mut Problems) {
        problems.field("path", &self.path);
        if crate::secrets::is_secret_path(&self.path) {
            problems.inside("path", |problems| problems.add("has the name of a secret, and those are never opened"));
        }
    }
}
