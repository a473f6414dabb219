//! The output of `docker inspect`: <https://docs.docker.com/reference/cli/docker/inspect/>

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use super::{Either, Sink};
use crate::runtime::{Details, FactKind};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Container {
    name: String,
    state: State,
    config: Option<Config>,
    network_settings: Option<NetworkSettings>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct State {
    status: Option<String>,
    running: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Config {
    labels: Option<Labels>,
}

#[derive(Deserialize)]
struct Labels {
    #[serde(rename = "com.docker.compose.service")]
    service: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NetworkSettings {
    networks: Option<BTreeMap<String, IgnoredAny>>,
}

pub(super) fn containers(export: Either<Container, Container>, sink: &mut Sink) {
    let containers = match export {
        Either::Object(container) => vec![container],
        Either::Array(containers) => containers,
    };
    for Container { name, state, config, network_settings } in containers {
        let details = Details {
            state: state.status,
            running: state.running,
            service: config.and_then(|config| config.labels?.service),
            networks: network_settings.and_then(|settings| Some(settings.networks?.into_keys().collect())),
            ..Details::default()
        };
        sink.add(FactKind::DockerContainer, name.trim_start_matches('/'), details);
    }
}
