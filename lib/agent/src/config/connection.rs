//! Which model is asked, where and with which key. Start at [`Connection::merge`].

use std::collections::BTreeMap;

use forge_provider::is_loopback;
use forge_records::{
    Error, Result,
    values::{Name, Word},
};
use reqwest::Url;
use serde_json::{Map, Value};

use super::{Api, FILE_NAME, Layer, Layers, Route, Source, Sources, Thinking, last};

const DEFAULT_PROVIDER: &str = "openai";

/// The name, the base URL and the key's variable of each route that needs no configuration.
const SHIPPED: [(&str, &str, &str); 4] = [
    (DEFAULT_PROVIDER, "https://api.openai.com/v1", "OPENAI_API_KEY"),
    ("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
];

/// A smaller window could not hold the agent's own instructions and tools.
const SMALLEST_WINDOW: u32 = 1024;

pub(crate) struct Connection {
    pub provider: String,
    pub server: Server,
    pub model: Option<String>,
    pub context_window: Option<u32>,
    pub effort: Option<String>,
    pub thinking: Option<Thinking>,
    pub settings: Map<String, Value>,
}

pub(crate) struct Server {
    pub base_url: Url,
    pub api: Api,
    /// A server of the user's own gets no key unless one is named or stored for it.
    pub key_variable: Option<String>,
}

/// The shipped routes and the user's own.
pub(super) fn routes(layers: &Layers) -> BTreeMap<String, Route> {
    let mut routes = BTreeMap::new();
    for (name, base_url, variable) in SHIPPED {
        let route = Route {
            api: (name == DEFAULT_PROVIDER).then_some(Api::Responses),
            api_key_env: Some(Name(variable.into())),
            thinking: (name == "deepseek").then_some(Thinking::Enabled),
            ..Route::new(Word(base_url.into()))
        };
        routes.insert(name.to_owned(), route);
    }
    routes.extend(layers.iter().flat_map(|(_, layer)| layer.routes.clone()).flatten());
    routes
}

impl Connection {
    pub(super) fn merge(all: &Layers, routes: &BTreeMap<String, Route>, sources: &mut Sources) -> Result<Self> {
        let provider = last(all, "provider", |layer| &layer.provider, sources);
        let provider = provider.map_or(DEFAULT_PROVIDER.to_owned(), |name| name.0);
        let Some(route) = routes.get(&provider) else {
            let names = Vec::from_iter(routes.keys().map(String::as_str)).join(", ");
            return Err(Error::input(format!("there is no provider {provider}; there are {names}")));
        };
        let is_own = all.iter().any(|(_, layer)| layer.routes.as_ref().is_some_and(|it| it.contains_key(&provider)));
        let layers = speaking_of(&provider, is_own, all);
        let server = Server::merge(route, &layers, sources)?;

        let models = route.models.clone().unwrap_or_default();
        let named = last(&layers, "model", |layer| &layer.model, sources).filter(|model| !model.is_empty());
        let model = named.map(|name| name.0).or(models.keys().next().filter(|_| models.len() == 1).cloned());
        let listed_window = model.as_ref().and_then(|name| models.get(name)?.context_window);
        let context_window = last(&layers, "contextWindow", |layer| &layer.context_window, sources).or(listed_window);
        check_window(context_window).map_err(|problem| Error::input(format!("the context window {problem}")))?;

        let thinking = last(&layers, "thinking", |layer| &layer.thinking, sources).or(route.thinking);
        // The effort of thinking is always stated, so that a provider's new default cannot alter a run.
        let usual_effort = (thinking == Some(Thinking::Enabled)).then(|| "high".into());
        let effort = last(&layers, "effort", |layer| &layer.effort, sources).or(usual_effort).map(|name| name.0);
        let mut settings = Map::new();
        let of_layers = layers.iter().map(|(source, layer)| (*source, &layer.settings));
        for (source, named) in [(Source::User, &route.settings)].into_iter().chain(of_layers) {
            for (name, value) in named.iter().flatten() {
                check_setting(name).map_err(|problem| Error::input(format!("the setting {name} {problem}")))?;
                settings.insert(name.clone(), value.clone());
                sources.insert(format!("settings.{name}"), source);
            }
        }
        Ok(Self { provider, server, model, context_window, effort, thinking, settings })
    }

    pub fn model(&self) -> Result<&str> {
        let advice = || Error::input(format!("name a model with --model, FORGE_AGENT_MODEL or `model` in {FILE_NAME}"));
        self.model.as_deref().ok_or_else(advice)
    }
}

/// The layers without what they say of another provider, so that one's key never goes to the other's server.
fn speaking_of(provider: &str, is_own_route: bool, all: &Layers) -> Vec<(Source, Layer)> {
    let (mut layers, mut in_force, mut has_named_server) = (Vec::new(), DEFAULT_PROVIDER, false);
    for (source, layer) in all {
        in_force = layer.provider.as_ref().map_or(in_force, |name| &name.0);
        let mut layer = layer.clone();
        if in_force != provider {
            // A shipped provider is also a set of defaults for a server that was named earlier. A route is not.
            if layer.provider.is_some() || is_own_route {
                continue;
            }
            has_named_server |= layer.base_url.is_some();
            layer.api_key_env.take_if(|_| !has_named_server);
        }
        layers.push((*source, layer));
    }
    layers
}

impl Server {
    /// A key and an API are for the URL that is in force where they are named, so another server does not inherit them.
    fn merge(route: &Route, layers: &Layers, sources: &mut Sources) -> Result<Self> {
        let checked = |text: &str| base_url(text).map_err(|problem| Error::input(format!("the base URL {problem}")));
        let mut url = (checked(&route.base_url)?, Source::Default);
        let mut key = (route.api_key_env.clone(), Source::Default);
        let mut api = (route.api, Source::Default);
        for (source, layer) in layers {
            if let Some(text) = &layer.base_url {
                let named = checked(text)?;
                if named.origin() != url.0.origin() {
                    (key, api) = ((None, Source::Default), (None, Source::Default));
                }
                url = (named, *source);
            }
            if layer.api_key_env.is_some() {
                key = (layer.api_key_env.clone(), *source);
            }
            if layer.api.is_some() {
                api = (layer.api, *source);
            }
        }
        sources.extend([("baseUrl".into(), url.1), ("apiKeyEnv".into(), key.1), ("api".into(), api.1)]);
        Ok(Self { base_url: url.0, api: api.0.unwrap_or(Api::Chat), key_variable: key.0.map(|name| name.0) })
    }

    /// Where requests go.
    pub fn url(&self) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), self.path()));
        url
    }

    /// The base URL without its query, which may hold a credential. A stored key is bound to this.
    pub fn address(&self) -> String {
        self.base_url.origin().ascii_serialization() + self.base_url.path().trim_end_matches('/')
    }

    /// The URL of the requests, for people to see.
    pub fn endpoint(&self) -> String {
        format!("{}/{}", self.address(), self.path())
    }

    fn path(&self) -> &'static str {
        match self.api {
            Api::Chat => "chat/completions",
            Api::Responses => "responses",
        }
    }
}

pub(super) fn base_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be an http or https URL, such as https://api.openai.com/v1")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must hold no credential; pass the key through the environment".into());
    }
    if url.scheme() == "http" && !is_loopback(url.host_str().unwrap_or_default()) {
        return Err("must use https, since plain http would show the key and the code to the network; \
            to reach such a server, forward its port to this machine, as `ssh -L` does"
            .into());
    }
    Ok(url)
}

pub(super) fn check_window(tokens: Option<u32>) -> Result<(), String> {
    match tokens {
        Some(..SMALLEST_WINDOW) => Err(format!("must be at least {SMALLEST_WINDOW}")),
        _ => Ok(()),
    }
}

pub(super) fn check_setting(name: &str) -> Result<(), String> {
    match name {
        "model" | "thinking" => Err(format!("has a field of its own, and the flag --{name}")),
        "reasoning_effort" => Err("has a field of its own, `effort`, and the flag --effort".into()),
        "messages" | "input" | "instructions" | "tools" | "stream" | "n" => Err("is decided by the agent".into()),
        _ => Ok(()),
    }
}
