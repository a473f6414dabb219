//! An event as it is kept: one JSON line, with the fields of an [`Envelope`] and those of an [`Event`].

use forge_records::digest::Hash;
use forge_roles::Mode;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::events::Event;

/// The version of the lines that this build writes, and the newest that it reads. New kinds and fields do not raise it.
pub const FORMAT: u32 = 1;

/// One line of a journal or a dump.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename = "event")]
pub struct Record {
    #[serde(flatten)]
    pub envelope: Envelope,
    #[serde(flatten)]
    pub event: Event,
}

/// What every event has, whatever its kind.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub format: u32,
    /// The same whenever the same thing is recorded.
    pub rid: Hash,
    /// When it was first recorded.
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// The run's name, which other runs may have too.
    pub run: String,
    /// Tells the run from all others, on any host.
    pub run_id: String,
    pub mode: Mode,
    /// The user's repository, as a path on the host of the run.
    pub repository: String,
    /// Whether that lay in a temporary directory.
    pub temporary: bool,
    pub task: Option<String>,
    /// Which execution of the task it belongs to, from 1.
    pub execution: Option<u32>,
    pub provenance: Provenance,
    /// Whether the program or the model configuration had changed on disk since the command started.
    #[serde(rename = "code_changed")]
    pub code_changed: bool,
}

/// What produced an event, as it stood when the command started.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    /// The version of forge.
    pub version: String,
    /// A hash of the build and its prompts.
    pub build: Hash,
    /// A hash of the model configuration. Null where no model is involved.
    pub model_config: Option<Hash>,
}

impl Provenance {
    pub fn new(build: &[&str], model_config: Option<Hash>) -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), build: Hash::of_json(&build), model_config }
    }
}

impl Record {
    /// Gives `event` a copy of `envelope`, with its own id and time.
    pub fn new(envelope: &Envelope, time: Timestamp, event: Event) -> Self {
        let rid = Hash::of_json(&json!([envelope.run_id, envelope.task, envelope.execution, event.identity()]));
        Self { envelope: Envelope { format: FORMAT, rid, time, ..envelope.clone() }, event }
    }

    pub fn line(&self) -> Line {
        let text = serde_json::to_string(self).expect("records have string keys");
        Line::parse(&text).ok().expect("a record has an envelope")
    }
}

/// A record of any kind, even one of a later release: the fields that file it, and its whole text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub rid: Hash,
    pub kind: String,
    pub time: Timestamp,
    pub run: String,
    pub run_id: String,
    pub temporary: bool,
    pub task: Option<String>,
    pub execution: Option<u32>,
    #[serde(skip)]
    pub text: String,
    /// The blobs that it refers to.
    #[serde(skip)]
    pub blobs: Vec<Hash>,
}

pub enum Unreadable {
    Damaged,
    /// It has this format, which is later than [`FORMAT`].
    Newer(u64),
}

impl Line {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let value: Value = serde_json::from_str(text).map_err(|_| Unreadable::Damaged)?;
        let format = value["format"].as_u64().filter(|_| value["type"] == "event").ok_or(Unreadable::Damaged)?;
        if format > FORMAT.into() {
            return Err(Unreadable::Newer(format));
        }
        let mut line = Self { text: text.to_owned(), ..Self::deserialize(&value).map_err(|_| Unreadable::Damaged)? };
        find_blobs(&value, &mut line.blobs);
        Ok(line)
    }
}

/// References are known by their shape, so those in unknown fields count too. The JSON reader bounds the depth.
fn find_blobs(value: &Value, blobs: &mut Vec<Hash>) {
    match value {
        Value::Object(fields) if fields.contains_key("original_sha") => {
            blobs.extend(Hash::deserialize(&value["sha"]).ok());
        }
        Value::Object(fields) => fields.values().for_each(|value| find_blobs(value, blobs)),
        Value::Array(entries) => entries.iter().for_each(|value| find_blobs(value, blobs)),
        _ => {}
    }
}
