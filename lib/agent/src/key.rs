//! The API key, and the ways in which it is kept from everything but the request's header.

use std::{env, process::Command};

use forge_records::{Error, Result};
use reqwest::header::HeaderValue;
use serde_json::Value;
use strum::IntoEnumIterator;

use crate::config::{Connection, Provider};

/// A shorter key is a placeholder for a local server, such as `x` or `none`, and redacting it would garble all text.
const SHORTEST_SECRET: usize = 8;

pub struct Key {
    pub variable: String,
    secret: Option<String>,
    pub header: Option<HeaderValue>,
}

impl Key {
    pub fn read(connection: &Connection) -> Result<Self> {
        let variable = connection.key_variable.clone();
        let value = env::var(&variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        if value.is_none() && connection.needs_key {
            // Someone who mistook the option may have given the key itself as the name.
            let is_name = variable.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
            let shown = if is_name { &variable } else { "the variable that --api-key-env or `apiKeyEnv` names" };
            return Err(Error::input(format!("there is no API key; set {shown}")));
        }
        let header = value.as_ref().map(|value| HeaderValue::from_str(&format!("Bearer {value}"))).transpose();
        let mut header = header.map_err(|_| Error::input(format!("{variable} holds a control character")))?;
        if let Some(header) = &mut header {
            header.set_sensitive(true);
            // A child of the same user could otherwise read the key from this process's entry in /proc.
            #[cfg(target_os = "linux")]
            rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
                .map_err(|cause| Error::failed(format!("cannot hide the key from other processes: {cause}")))?;
        }
        Ok(Self { variable, secret: value.filter(|value| value.len() >= SHORTEST_SECRET), header })
    }

    pub fn redact(&self, text: String) -> String {
        match &self.secret {
            Some(secret) if text.contains(secret) => text.replace(secret, "[redacted]"),
            _ => text,
        }
    }

    pub fn redact_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(name, value)| (self.redact(name), self.redact_json(value))).collect()
            }
            other => other,
        }
    }

    /// Takes out of a child's environment the key under any name, and the keys of the providers that are not in use.
    pub fn withhold_from(&self, command: &mut Command) {
        let copies = env::vars_os().filter(|(_, value)| {
            self.secret.as_ref().is_some_and(|secret| value.to_string_lossy().contains(secret.as_str()))
        });
        let usual = Provider::iter().map(|provider| provider.key_variable().into());
        for name in copies.map(|(name, _)| name).chain(usual) {
            command.env_remove(name);
        }
        command.env_remove(&self.variable);
    }
}
