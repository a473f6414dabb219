//! Puts the parts of a harness together into one command line. Start at [`Launch::of`].
//!
//! Placeholders are replaced in parsed values, once, and the values are then encoded. So no model name, setting or
//! path can become a second argument, another key or a further placeholder.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::Path,
};

use forge_roles::Model;
use forge_wording::duration;
use serde::Serialize;
use serde_json::{Value, ser::Formatter};

use crate::{Agent, Role, definition::Part, harness::Harness, keys, timeout};

const MODEL_PLACEHOLDER: &str = "{model}";
pub(crate) const COMMON_PLACEHOLDERS: [&str; 5] = [MODEL_PLACEHOLDER, "{role}", "{directory}", "{home}", "{here}"];
/// Known only in a setting.
pub(crate) const VALUE_PLACEHOLDER: &str = "{value}";

#[derive(Default)]
pub(crate) struct Launch {
    pub arguments: Vec<String>,
    environment: BTreeMap<String, Value>,
    files: BTreeMap<String, Value>,
    /// Whether the agent chooses its own model, so that none is named to it.
    omits_model: bool,
}

type Placeholders<'a> = [(&'a str, Value)];

impl Launch {
    pub fn of(agent: &Agent, directory: &Path, home: &Path) -> Self {
        let (layers, path) = (&agent.harness.layers, |path: &Path| Value::from(path.to_string_lossy()));
        let (model, role) = (Value::from(&*agent.model.name), agent.role.to_string().into());
        let values = [model, role, path(directory), path(home), path(&agent.harness.here)];
        let common = Vec::from_iter(COMMON_PLACEHOLDERS.into_iter().zip(values));
        let omits_model = agent.harness.field(|layer| layer.own_model.as_deref()) == Some(&*agent.model.name);
        let mut launch = Self { omits_model, ..Self::default() };
        for layer in layers {
            launch.add(&layer.part(), &common);
            let role = if agent.role == Role::Worker { &layer.worker } else { &layer.reviewer };
            role.iter().for_each(|part| launch.add(part, &common));
        }
        // A setting of `null` asks for the agent's default.
        for (name, value) in agent.model.settings.iter().filter(|(_, value)| !value.0.is_null()) {
            if let Some(setting) = agent.harness.setting(name) {
                launch.add(&setting.part(), &[&common[..], &[(VALUE_PLACEHOLDER, value.0.clone())]].concat());
            }
        }
        for name in &agent.passed {
            let placeholders = [&common[..], &[(VALUE_PLACEHOLDER, name.as_str().into())]].concat();
            layers.iter().flat_map(|layer| &layer.pass_env).for_each(|part| launch.add(part, &placeholders));
        }
        for program in &agent.check_programs {
            let placeholders = [&common[..], &[(VALUE_PLACEHOLDER, program.as_str().into())]].concat();
            for part in layers.iter().flat_map(|layer| &layer.check) {
                launch.add(part, &placeholders);
            }
        }
        let bypass = layers.iter().filter(|_| agent.bypass).flat_map(|layer| &layer.bypass);
        bypass.for_each(|part| launch.add(part, &common));
        launch
    }

    fn add(&mut self, part: &Part, placeholders: &Placeholders<'_>) {
        for word in part.arguments.iter().flatten() {
            if !(self.omits_model && word.ends_with(MODEL_PLACEHOLDER)) {
                self.arguments.push(fill_text(word, placeholders));
            }
        }
        for (name, value) in part.environment.iter().flatten() {
            let value = self.filled(value, placeholders);
            merge(self.environment.entry(name.clone()).or_default(), value);
        }
        for (path, value) in part.files.iter().flatten() {
            let value = self.filled(value, placeholders);
            merge(self.files.entry(path.normalized()).or_default(), value);
        }
    }

    fn filled(&self, template: &Value, placeholders: &Placeholders<'_>) -> Value {
        let mut template = template.clone();
        if self.omits_model
            && let Some(fields) = template.as_object_mut()
        {
            fields.retain(|_, value| value != MODEL_PLACEHOLDER);
        }
        fill(&template, placeholders)
    }

    /// Each variable with its value, or with none if it is to be removed.
    pub fn variables(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        self.environment.iter().map(|(name, value)| (name.as_str(), (!value.is_null()).then(|| text_of(value))))
    }

    pub fn write_files(&self, home: &Path) -> io::Result<()> {
        self.files.iter().try_for_each(|(name, value)| {
            let is_toml = value.is_object() && name.ends_with(".toml");
            let text = if is_toml { toml::to_string(value).map_err(io::Error::other)? } else { text_of(value) };
            let path = home.join(name);
            fs::create_dir_all(path.parent().unwrap_or(home))?;
            fs::write(path, text)
        })
    }
}

/// Why the harness cannot apply a setting of the model, if it cannot.
pub(crate) fn refusal(harness: &Harness, model: &Model, name: &str, value: &Value) -> Option<String> {
    if name == timeout::SETTING {
        return duration::parse(&text_of(value)).err().filter(|_| !value.is_null());
    }
    let provider = &model.provider;
    let Some(setting) = harness.setting(name) else {
        let known: BTreeSet<&str> = harness.settings().map(|(name, _)| name).chain([timeout::SETTING]).collect();
        return Some(format!("{provider} cannot apply this setting; it has {}", Vec::from_iter(known).join(", ")));
    };
    let is_missing = |other: &&_| model.settings.get(*other).is_none_or(|it| it.0.is_null());
    match (&setting.values, setting.needs.as_ref().filter(is_missing)) {
        _ if value.is_null() => None,
        (Some(values), _) if !values.contains(value) => {
            let values: Vec<String> = values.iter().map(text_of).collect();
            Some(format!("{provider} cannot apply {value}; it takes {}", values.join(", ")))
        }
        (_, Some(other)) => Some(format!("{provider} can apply this setting only together with {other}")),
        _ if harness.names_server(name) => keys::refusal_of_server(&text_of(value)),
        _ => None,
    }
}

/// A string as it is, and anything else as JSON.
pub(crate) fn text_of(value: &Value) -> String {
    /// Some agents expand `{env:…}` and `{file:…}` in the text of their configuration before they parse it.
    struct EscapedBraces;

    impl Formatter for EscapedBraces {
        fn write_string_fragment<W: ?Sized + io::Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
            writer.write_all(fragment.replace('{', r"\u007b").as_bytes())
        }
    }

    value.as_str().map(str::to_owned).unwrap_or_else(|| {
        let mut json = serde_json::Serializer::with_formatter(Vec::new(), EscapedBraces);
        value.serialize(&mut json).expect("a value is written to memory");
        String::from_utf8_lossy(&json.into_inner()).into_owned()
    })
}

/// A string that is one placeholder and no more takes that value's type.
fn fill(template: &Value, placeholders: &Placeholders<'_>) -> Value {
    match template {
        Value::String(text) => match placeholders.iter().find(|(name, _)| name == text) {
            Some((_, value)) => value.clone(),
            None => fill_text(text, placeholders).into(),
        },
        Value::Array(entries) => entries.iter().map(|entry| fill(entry, placeholders)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (fill_text(name, placeholders), fill(value, placeholders))).collect()
        }
        other => other.clone(),
    }
}

/// Leaves a shell's `${model}` alone.
fn fill_text(template: &str, placeholders: &Placeholders<'_>) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some(start) = rest.find('{') {
        let (before, after) = rest.split_at(start);
        let found = placeholders.iter().find(|(name, _)| after.starts_with(name) && !before.ends_with('$'));
        let (name, value) = found.map_or_else(|| ("{", "{".to_owned()), |(name, value)| (*name, text_of(value)));
        text.extend([before, &value]);
        rest = &after[name.len()..];
    }
    text + rest
}

fn merge(into: &mut Value, addition: Value) {
    match (into, addition) {
        (Value::Object(fields), Value::Object(more)) => {
            more.into_iter().for_each(|(name, value)| merge(fields.entry(name).or_insert(Value::Null), value));
        }
        (into, addition) => *into = addition,
    }
}
