//! Dockerfiles and Compose projects.

pub mod formats;
pub(crate) mod link;
pub mod parse;

use forge_link::Linker;
use forge_records::{Adapter, DataFormat};

use crate::{Deployment, Files, Stack, traces::Traces};

pub static STACK: Stack = Stack {
    files: Files {
        format_of: formats::of,
        data_readers: &[(DataFormat::Yaml, |builder| parse::parse_compose(builder, false))],
        other_roots: &["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"],
        ..Files::NONE
    },
    finders: &[],
    selection: None,
    component_adapters: &[Adapter::Docker],
    root_adapters: &[Adapter::Docker],
    linkers: &[Linker::of_whole(link::link, &[link::LIMITATIONS])],
    hosting: None,
    conventions: None,
    unfollowed: &[],
    traces: Traces::NONE,
    deployment: Some(Deployment { tool: "Docker", adapter: Adapter::Docker }),
};
