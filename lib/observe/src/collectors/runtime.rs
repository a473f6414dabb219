//! Facts that a project's own script wrote in forge's terms.

use forge_records::manifest::ArtifactFormat;
use serde::Deserialize;

use super::{Outcome, Sink};
use crate::runtime::{Details, FactKind};

#[derive(Deserialize)]
pub struct Export {
    facts: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    kind: FactKind,
    name: String,
    #[serde(default)]
    details: Details,
}

pub(super) fn facts(export: Export, sink: &mut Sink) -> Outcome {
    for Entry { kind, name, details } in export.facts {
        if !kind.may_come_from(ArtifactFormat::ForgeRuntime) {
            return Err(format!("a {kind} needs the spring-mappings or http-trace format"));
        }
        let Details {
            source_path, export_name, r#type, scope, dependencies, state, running, service, networks, ..
        } = details;
        let source_path = source_path.and_then(|path| sink.source_file(&path).or_else(|| sink.mapped_file(&path)));
        let none = Details::default();
        let details = match kind {
            FactKind::NuxtComponent => Details { source_path, ..none },
            FactKind::NuxtImport => Details { source_path, export_name, ..none },
            FactKind::SpringBean => Details { r#type, scope, dependencies, ..none },
            FactKind::DockerContainer => Details { state, running, service, networks, ..none },
            _ => Details {
                source_path,
                export_name,
                r#type,
                scope,
                dependencies,
                state,
                running,
                service,
                networks,
                ..none
            },
        };
        sink.add(kind, &name, details);
    }
    Ok(())
}
