//! A model, and how it is called. Start at [`Model::read`].

use std::{borrow::Cow, collections::BTreeMap, path::Path};

use forge_records::{
    Result,
    figure::Figure,
    secrets,
    typed::{Check, Document, Problems},
    values::{Name, Provider, SettingName, has_control},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// The most bytes of a file that defines models.
pub const LARGEST_DEFINITION: u64 = 4 << 20;
const MOST_SETTINGS: usize = 50;
const LONGEST_SETTING: usize = 512;

forge_records::object! {
    /// A model and how it is called. forge fills in no default.
    Model {
        provider: Provider,
        name: Name,
        /// Keys that name a credential are refused.
        #[serde(default)]
        #[schemars(extend("maxProperties" = MOST_SETTINGS))]
        settings: BTreeMap<SettingName, Setting>;
    }
}

/// The value of a setting. As in canonical JSON, `1.0` is `1`.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Setting(pub Value);

impl Model {
    pub fn read(path: &Path) -> Result<Self> {
        Document::read(path, LARGEST_DEFINITION)?.value()
    }
}

impl Check for Model {
    fn check(&self, problems: &mut Problems) {
        problems.field("provider", &self.provider);
        problems.field("name", &self.name);
        problems.inside("settings", |problems| {
            if self.settings.len() > MOST_SETTINGS {
                problems.add(format!("must have at most {MOST_SETTINGS} entries, not {}", self.settings.len()));
            }
            for (name, value) in &self.settings {
                problems.field(name, name);
                problems.field(name, value);
                let advice = "names a credential, and plans are shared; give it to the runner through the environment";
                problems.require(name, !names_credential(name), advice);
            }
        });
    }
}

fn names_credential(name: &str) -> bool {
    // A model has tokens of its own, as in `eos_token`.
    let letters = name.to_ascii_lowercase().replace(['_', '.', '-'], "");
    let kind = letters.strip_suffix("token").filter(|kind| !kind.is_empty());
    let is_model_token = kind.is_some_and(|kind| !["access", "refresh", "auth"].iter().any(|it| kind.ends_with(it)));
    (secrets::names_credential(name) && !is_model_token) || secrets::names_credential_header(name)
}

impl Check for Setting {
    fn check(&self, problems: &mut Problems) {
        match &self.0 {
            Value::String(text) if text.chars().count() > LONGEST_SETTING || has_control(text) => {
                problems.add(format!("must be at most {LONGEST_SETTING} characters with no control character"));
            }
            Value::Array(_) | Value::Object(_) => problems.add("must be null, a boolean, a number or a string"),
            _ => {}
        }
    }
}

impl PartialEq for Setting {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || (self.0.is_number() && self.0.as_f64() == other.0.as_f64())
    }
}

impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_f64().filter(|_| self.0.is_f64()) {
            Some(number) => Figure(number).serialize(serializer),
            None => self.0.serialize(serializer),
        }
    }
}

impl JsonSchema for Setting {
    fn schema_name() -> Cow<'static, str> {
        "Setting".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["null", "boolean", "number", "string"],
            "maxLength": LONGEST_SETTING,
            "pattern": r"^[^\u0000-\u001f]*$",
        })
    }
}
