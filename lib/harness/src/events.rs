//! Reads an agent's raw stream through its harness's filters. Start at [`Events::read`].

use std::{
    collections::BTreeMap,
    io::BufRead,
    path::{Path, PathBuf},
};

use forge_jq::Jq;
use forge_provider::{Class, Fault, Outage, Usage};
use forge_records::{Error, Result, paths, values::RelativePath};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Ending, Read, definition::Filters, harness::Harness, launch::text_of};

/// For a script that is written for forge, and so needs no filters.
const PLAIN: [(&str, &str); 9] = [
    ("session", ".session"),
    ("model", ".model"),
    ("answer", ".answer"),
    ("usage", ".usage"),
    ("read", ".read"),
    ("tool", ".tool"),
    ("refusal", ".refusal"),
    ("failure", ".failure"),
    ("end", ".answer or .failure"),
];

/// All that the filters found in a stream.
#[derive(Default)]
pub(crate) struct Events {
    pub session: Option<String>,
    pub model: Option<String>,
    pub answer: Option<String>,
    pub usage: Option<Usage>,
    pub reads: Option<Vec<Read>>,
    pub refusals: Vec<String>,
    pub failure: Option<Failure>,
    pub has_recovered: bool,
    pub has_ended: bool,
    pub has_used_tools: bool,
    has_searched: bool,
    /// The first filter that failed, or else the first line that is no JSON, which may explain a missing answer.
    pub mistake: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Failure {
    message: Option<String>,
    status: Option<u16>,
    class: Option<Class>,
    retry_after: Option<f64>,
}

#[derive(Deserialize)]
struct ReadEvent {
    path: PathBuf,
    chars: Option<u64>,
}

impl Events {
    /// Skips what is no JSON, and what a filter cannot make sense of.
    pub fn read(harness: &Harness, stream: impl BufRead, directory: &Path) -> Result<Self> {
        let mut filters: BTreeMap<&str, &str> =
            harness.layers.iter().flat_map(|layer| &layer.filters).flat_map(Filters::named).collect();
        let mut events = Self { reads: filters.contains_key("read").then(Vec::new), ..Self::default() };
        if filters.is_empty() {
            filters.extend(PLAIN);
        }
        // As one program, they share the cost of compiling jq's library and of parsing each event.
        let fields =
            filters.iter().map(|(name, filter)| format!("\"{name}\": (try [({filter}\n) // empty] catch tostring)"));
        let program = Jq::compile("harness", &format!("{{{}}}", Vec::from_iter(fields).join(", ")), false)?;

        let mut first_text = None;
        for (line, event) in (1..).zip(stream.split(b'\n')) {
            let (event, mut found) = (event.map_err(|cause| Error::unreadable("the agent's events", &cause))?, vec![]);
            _ = program.apply(&event, &mut found);
            if found.is_empty() && !event.trim_ascii().is_empty() {
                first_text.get_or_insert(line);
            }
            for (name, results) in serde_json::from_slice::<BTreeMap<&str, Value>>(&found).unwrap_or_default() {
                let taken = match results {
                    Value::Array(results) => {
                        results.into_iter().try_for_each(|it| events.take(name, it, line, directory))
                    }
                    message => Err(text_of(&message)),
                };
                if let Err(cause) = taken {
                    events.mistake.get_or_insert_with(|| format!("the {name} filter failed on line {line}: {cause}"));
                }
            }
        }
        let skipped =
            first_text.map(|line| format!("JSON lines are expected, and line {line} of its output is no JSON"));
        events.mistake = events.mistake.or(skipped);
        events.reads.take_if(|reads| reads.is_empty() && events.has_searched);
        Ok(events)
    }

    fn take(&mut self, filter: &str, result: Value, line: usize, directory: &Path) -> Result<(), String> {
        match filter {
            "session" => _ = self.session.get_or_insert_with(|| text_of(&result)),
            "model" => self.model = Some(decode(result)?),
            "answer" => {
                let answer = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
                self.answer = Some(answer).filter(|answer| !answer.trim().is_empty()).or(self.answer.take());
            }
            "usage" => {
                let usage = decode(result);
                // No request has no input. Some agents write zeros where the provider sent no counts.
                let part = usage.clone().ok().filter(|part: &Usage| part.input_tokens != Some(0)).unwrap_or_default();
                self.usage = Some(self.usage.map_or(part, |total| total.plus(part)));
                usage?;
            }
            "read" => {
                let ReadEvent { path, chars } = decode(result)?;
                self.has_used_tools = true;
                self.reads.get_or_insert_default().extend(inside(directory, &path).map(|path| Read {
                    path,
                    chars,
                    line,
                }));
            }
            "tool" => {
                self.has_used_tools = true;
                self.has_searched |= result == "shell" || result == "search";
            }
            "refusal" => self.refusals.push(text_of(&result)),
            "failure" => {
                // However it is shaped, it is a failure.
                let as_text = Failure { message: Some(text_of(&result)), ..Failure::default() };
                self.failure = Some(decode(result).unwrap_or(as_text));
            }
            "recovery" => self.has_recovered |= self.failure.take().is_some(),
            _ => self.has_ended = true,
        }
        Ok(())
    }
}

fn decode<T: DeserializeOwned>(result: Value) -> Result<T, String> {
    serde_json::from_value(result).map_err(|cause| cause.to_string())
}

/// The path from `directory`, unless it lies outside.
fn inside(directory: &Path, path: &Path) -> Option<String> {
    let absolute = paths::join("", directory.join(path).to_str()?)?;
    let relative = paths::within(&paths::join("", directory.to_str()?)?, &absolute)?;
    RelativePath::is_valid(relative).then(|| relative.to_owned())
}

impl Failure {
    /// Words count only beside an HTTP status, which shows that they are the provider's and not the model's.
    pub fn ending(self) -> Ending {
        let message = self.message.unwrap_or_else(|| "the agent reported a failure".into());
        let class = self.class.or(match self.status.map(|status| Fault::of(status, &message)) {
            Some(Fault::Outage(class)) => Some(class),
            _ => None,
        });
        let retry_after = self.retry_after.map(|seconds| seconds.ceil() as u64);
        match class {
            Some(class) => Ending::Infrastructure(Outage { class, retry_after, message }),
            None => Ending::Failed { message },
        }
    }
}
