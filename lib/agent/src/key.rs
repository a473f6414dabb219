//! The API key and the user's other credentials, and the ways in which they are kept from commands and from the model.

use std::{env, process::Command};

use forge_records::{Error, Result, secrets::Credentials};
use forge_system::unix;
use reqwest::header::HeaderValue;
use serde_json::Value;

use crate::{config::Config, keyring::Keyring};

pub struct Key {
    /// Absent if no key was named or stored for the endpoint.
    pub header: Option<HeaderValue>,
    credentials: Credentials,
    /// The credentials that the user lets commands have.
    passed: Vec<String>,
}

impl Key {
    pub fn read(config: &Config) -> Result<Self> {
        let variable = config.connection.server.key_variable.clone();
        let mut credentials = Credentials::of_environment();
        let mut passed: Vec<String> = config.grants.iter().flat_map(|(_, it)| it.variables.clone()).flatten().collect();
        passed.retain(|name| Some(name) != variable.as_ref());
        passed.iter().chain(&variable).for_each(|name| credentials.add_variable(name));
        for name in config.routes.values().filter_map(|route| route.api_key_env.as_ref()) {
            credentials.add_variable(name);
        }
        let mut stored = Keyring::open(&config.home)?.keys;
        stored.values().for_each(|key| credentials.add_value(key));
        let of_variable = variable.and_then(|name| env::var(name).ok()).filter(|key| !key.trim().is_empty());
        let key = of_variable.or(stored.remove(&config.connection.server.address()));
        let header = key.as_deref().map(header).transpose()?;
        unix::hide_environment()
            .map_err(|cause| Error::failed(format!("cannot hide the key from other processes: {cause}")))?;
        Ok(Self { header, credentials, passed })
    }

    /// Fails if the server is known to need a key, and there is none.
    pub fn require(&self, config: &Config) -> Result<()> {
        let (None, Some(variable)) = (&self.header, &config.connection.server.key_variable) else { return Ok(()) };
        // Someone who mistook the option may have given the key itself as the name.
        let is_name = variable.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let shown = if is_name { variable } else { "the variable that --api-key-env or `apiKeyEnv` names" };
        Err(Error::input(format!("there is no API key; set {shown}, or store one with `forge-agent login`")))
    }

    /// How much of a text that is still growing can be redacted and shown.
    pub fn settled_length(&self, text: &str) -> usize {
        self.credentials.settled_length(text)
    }

    pub fn redact(&self, text: String) -> String {
        self.credentials.blank(&text).into_owned()
    }

    pub fn redact_json(&self, value: Value) -> Value {
        self.credentials.blank_json(value)
    }

    /// Takes out of a child's environment the key, and each other credential that the user did not name.
    pub fn withhold_from(&self, command: &mut Command) {
        self.credentials.withhold_from(command, &self.passed);
    }
}

fn header(key: &str) -> Result<HeaderValue> {
    let mut header = HeaderValue::from_str(&format!("Bearer {}", key.trim()))
        .map_err(|_| Error::input("the API key holds a control character"))?;
    header.set_sensitive(true);
    Ok(header)
}
