//! Sums up the runs in a trace.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    io::BufRead,
};

use forge_provider::Usage;
use forge_records::{Error, Result, text::printable_line};
use serde::Serialize;
use serde_json::Value;

/// One run, with its subagents.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Digest {
    run_id: String,
    time: String,
    model: String,
    /// The type of the final event, without `run.`. A run that was killed has none.
    ending: Option<String>,
    message: Option<String>,
    duration_ms: Option<u64>,
    usage: Usage,
    steps: u32,
    retries: u32,
    compactions: u32,
    /// How often each tool was proposed.
    tools: BTreeMap<String, u32>,
    failed_calls: u32,
    denials: Vec<String>,
    read: BTreeSet<String>,
    changed: BTreeSet<String>,
    verified: Option<bool>,
}

/// A line that is no event, as the last of a killed run may be, is left out with a warning.
pub fn digests(name: &str, trace: impl BufRead, warn: &dyn Fn(&str)) -> Result<Vec<Digest>> {
    let mut digests: Vec<Digest> = Vec::new();
    for (number, line) in (1..).zip(trace.split(b'\n')) {
        let line = line.map_err(|cause| Error::unreadable(name, &cause))?;
        let event: Value = serde_json::from_slice(&line).unwrap_or_default();
        if event["type"] == "run.started" {
            digests.push(Digest::default());
        }
        match digests.last_mut() {
            _ if line.trim_ascii().is_empty() => {}
            Some(digest) if event["type"].is_string() => digest.add(&event),
            Some(_) => warn(&format!("{name}:{number} is no event, and is left out")),
            None => break,
        }
    }
    if digests.is_empty() {
        return Err(Error::input(format!("{name} is no trace of forge-agent, which would begin with run.started")));
    }
    Ok(digests)
}

impl Digest {
    fn add(&mut self, event: &Value) {
        let field = |name: &str| event[name].as_str().unwrap_or_default().to_owned();
        match field("type").as_str() {
            "run.started" => (self.run_id, self.time, self.model) = (field("runId"), field("time"), field("model")),
            "model.started" => self.steps += 1,
            "model.retried" => self.retries += 1,
            "context.compacted" => self.compactions += 1,
            "tool.proposed" => *self.tools.entry(field("tool")).or_default() += 1,
            "tool.failed" => self.failed_calls += 1,
            "tool.denied" => self.denials.push(format!("{}: {}", field("tool"), field("reason"))),
            "file.read" => _ = self.read.insert(field("path")),
            "file.changed" => _ = self.changed.insert(field("path")),
            "verify.completed" => self.verified = event["passed"].as_bool(),
            kind if kind.starts_with("run.") => {
                self.ending = Some(kind["run.".len()..].to_owned());
                self.message = event["message"].as_str().map(String::from);
                self.duration_ms = event["durationMs"].as_u64();
                self.usage = serde_json::from_value(event["usage"].clone()).unwrap_or_default();
            }
            _ => {}
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let count = |count: u32| if count == 0 { String::new() } else { count.to_string() };
        let list = |paths: &BTreeSet<String>| Vec::from_iter(paths.iter().map(String::as_str)).join(", ");
        let tools = Vec::from_iter(self.tools.iter().map(|(tool, count)| format!("{tool} {count}")));
        let tokens = self.usage.input_tokens.zip(self.usage.output_tokens);
        let rows = [
            ("run", format!("{} at {}", self.run_id, self.time)),
            ("model", self.model.clone()),
            ("ending", self.ending.clone().unwrap_or("none recorded".into())),
            ("message", self.message.clone().unwrap_or_default()),
            ("time", self.duration_ms.map(|time| format!("{:.1} s", time as f64 / 1000.0)).unwrap_or_default()),
            ("steps", self.steps.to_string()),
            ("tokens", tokens.map_or("not reported".into(), |(input, output)| format!("{input} in, {output} out"))),
            ("retries", count(self.retries)),
            ("compactions", count(self.compactions)),
            ("tools", tools.join(", ")),
            ("failed calls", count(self.failed_calls)),
            ("denied", self.denials.join("; ")),
            ("read", list(&self.read)),
            ("changed", list(&self.changed)),
            ("verification", self.verified.map_or("", |passed| if passed { "passed" } else { "failed" }).into()),
        ];
        let mut rows = rows.iter().filter(|(_, value)| !value.is_empty());
        rows.try_for_each(|(name, value)| writeln!(formatter, "{name:<13} {}", printable_line(value)))
    }
}
