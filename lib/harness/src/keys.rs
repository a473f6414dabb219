//! Which credentials an agent gets, and where they may go. Start at [`Agent::limit_credentials`].

use std::{env, process::Command};

use forge_provider::is_loopback;
use forge_records::secrets::Credentials;
use forge_roles::Model;
use serde_json::Value;
use url::Url;

use crate::{Agent, definition::Setting, harness::Harness};

impl Agent {
    /// The variables from which the agent can take a key.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        self.harness.usual_keys().chain(self.harness.named_keys(&self.model).map(|(_, variable)| variable))
    }

    /// The settings that say where the model's requests go, and with which key.
    pub fn destination(&self) -> Vec<(&str, &Value)> {
        let mut settings = Vec::new();
        for (name, value) in self.model.settings.iter().filter(|(_, value)| !value.0.is_null()) {
            let is_marked = |it: &Setting| it.names_server == Some(true) || it.names_credential == Some(true);
            if matches!(&**name, "baseUrl" | "keyVariable") || self.harness.setting(name).is_some_and(is_marked) {
                settings.push((&**name, &value.0));
            }
        }
        settings
    }

    /// Whether the model lies on another server than the provider's.
    pub(crate) fn has_own_server(&self) -> bool {
        self.model.settings.iter().any(|(name, value)| !value.0.is_null() && self.harness.names_server(name))
    }

    /// All the credentials of the environment, with those that only the run's settings show to be such.
    pub(crate) fn known_credentials(&self) -> Credentials {
        let mut credentials = Credentials::of_environment();
        for name in self.credentials().chain(self.withheld.iter().map(String::as_str)) {
            credentials.add_variable(name);
        }
        credentials
    }

    /// Leaves the agent its own key, and what the user has passed or `granted`. A provider's key is for the
    /// provider alone, unless the model names it.
    pub(crate) fn limit_credentials(&self, command: &mut Command, granted: &[String]) {
        let named: Vec<&str> = self.harness.named_keys(&self.model).map(|(_, variable)| variable).collect();
        let own = self.credentials().map(str::to_owned);
        let allowed: Vec<String> = own.chain(self.passed.iter().chain(granted).cloned()).collect();
        self.known_credentials().withhold_from(command, &allowed);
        if self.has_own_server() {
            for variable in self.harness.usual_keys().filter(|variable| !named.contains(variable)) {
                command.env_remove(variable);
            }
        }
    }

    /// Puts each named key where the agent looks for it. With `granted`, only those variables may be read.
    pub(crate) fn hand_over_keys(&self, command: &mut Command, granted: Option<&[String]>) {
        for (setting, variable) in self.harness.named_keys(&self.model) {
            let is_granted = granted.is_none_or(|granted| granted.iter().any(|name| name == variable));
            if let (Some(place), Some(key), true) = (&setting.key_goes_to, env::var_os(variable), is_granted) {
                command.env(place, key);
            }
        }
    }
}

impl Harness {
    /// A definition that applies a shipped setting in its own way does not change what that setting means.
    pub(crate) fn names_server(&self, name: &str) -> bool {
        self.settings().any(|(known, setting)| known == name && setting.names_server == Some(true))
    }

    fn usual_keys(&self) -> impl Iterator<Item = &str> {
        self.layers.iter().flat_map(|layer| layer.credentials.iter().flatten()).map(String::as_str)
    }

    fn named_keys<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = (&'a Setting, &'a str)> {
        model.settings.iter().filter_map(|(name, value)| {
            let setting = self.setting(name).filter(|setting| setting.names_credential == Some(true))?;
            Some((setting, value.0.as_str()?))
        })
    }
}

/// Why a model cannot use the server at this `address`, if it cannot.
pub(crate) fn refusal_of_server(address: &str) -> Option<String> {
    let Some(url) = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        return Some("must be an http or https URL".to_owned());
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Some("must hold no login; name the variable of the key with keyVariable".to_owned());
    }
    let is_exposed = url.scheme() == "http" && !is_loopback(url.host_str().unwrap_or_default());
    is_exposed.then(|| "must be an https URL, since plain http is only for loopback".to_owned())
}
