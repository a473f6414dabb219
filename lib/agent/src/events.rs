//! The record of a run: one JSON line for each thing that happens, written before what follows from it.

use std::{cell::RefCell, collections::BTreeMap, fs::File, io::Write, path::Path, time::Duration};

use forge_provider::{Class, Outage, Usage};
use forge_records::{Error, Result};
use forge_system::private;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    compaction::Compaction,
    config::{Limit, Source},
    gate::Verdict,
    key::Key,
};

pub(crate) const VERSION: u32 = 1;

/// One line of forge-agent's output.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    #[serde(flatten)]
    pub(crate) event: Event<'a>,
    #[serde(flatten)]
    pub(crate) origin: &'a Origin,
    /// Counts the lines of the stream from 1.
    seq: u64,
    /// RFC 3339, in UTC.
    time: String,
}

/// Whose event it is.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Origin {
    pub run_id: String,
    /// Only a subagent has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_run_id: Option<String>,
}

impl Origin {
    pub fn new(parent: Option<&Self>) -> Self {
        Self { run_id: uuid::Uuid::new_v4().to_string(), parent_run_id: parent.map(|parent| parent.run_id.clone()) }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub(crate) enum Event<'a> {
    #[serde(rename = "run.started")]
    RunStarted {
        /// Of this format.
        version: u32,
        workspace: String,
        provider: &'a str,
        endpoint: String,
        model: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        context_window: Option<u32>,
        /// The fields of each request, apart from the model, the messages and the tools.
        settings: &'a Map<String, Value>,
        limits: &'a BTreeMap<Limit, u32>,
        sources: &'a BTreeMap<String, Source>,
        config_files: Vec<String>,
        instructions: &'a [String],
        skills: Vec<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        session: Option<&'a str>,
    },
    #[serde(rename = "model.started")]
    ModelStarted { step: u32 },
    /// The request failed, and is sent again after the delay.
    #[serde(rename = "model.retried")]
    ModelRetried {
        step: u32,
        delay_ms: u64,
        #[serde(flatten)]
        outage: &'a Outage,
    },
    /// More of a reply, if deltas were asked for. After `model.retried` or `context.compacted` it begins anew.
    #[serde(rename = "model.delta")]
    ModelDelta { step: u32, channel: Channel, text: &'a str },
    #[serde(rename = "model.reasoning")]
    ModelReasoning { step: u32, text: &'a str },
    #[serde(rename = "model.completed")]
    ModelCompleted {
        step: u32,
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        finish_reason: Option<&'a str>,
        /// As the provider reports it.
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<&'a str>,
        #[serde(skip_serializing_if = "Usage::is_unknown")]
        usage: Usage,
    },
    /// The model is asked for a summary. The request is no step, and its usage counts in the total.
    #[serde(rename = "context.summarizing")]
    ContextSummarizing,
    #[serde(rename = "context.compacted")]
    ContextCompacted(Compaction),
    #[serde(rename = "tool.proposed")]
    ToolProposed {
        #[serde(flatten)]
        call: CallName<'a>,
        /// The text that was sent, if it is not JSON.
        arguments: &'a Value,
    },
    #[serde(rename = "tool.approved")]
    ToolApproved(Decided<'a>),
    #[serde(rename = "tool.denied")]
    ToolDenied {
        #[serde(flatten)]
        decided: Decided<'a>,
        arguments: &'a Value,
    },
    #[serde(rename = "tool.started")]
    ToolStarted(CallName<'a>),
    #[serde(rename = "tool.completed")]
    ToolCompleted(Performed<'a>),
    /// A call that was not valid fails without being decided or started.
    #[serde(rename = "tool.failed")]
    ToolFailed(Performed<'a>),
    #[serde(rename = "file.read")]
    FileRead { path: &'a str, chars: usize },
    #[serde(rename = "file.changed")]
    FileChanged { path: &'a str, change: Change },
    #[serde(rename = "subagent.started")]
    SubagentStarted { call_id: &'a str },
    #[serde(rename = "subagent.completed")]
    SubagentCompleted { call_id: &'a str, answer: &'a str },
    #[serde(rename = "verify.started")]
    VerifyStarted { command: &'a str },
    #[serde(rename = "verify.completed")]
    VerifyCompleted { passed: bool, duration_ms: u64, result: &'a str },
    #[serde(rename = "run.completed")]
    RunCompleted(Summary),
    #[serde(rename = "run.failed")]
    RunFailed {
        message: String,
        /// Present if the provider or the network stood in the way.
        #[serde(skip_serializing_if = "Option::is_none")]
        class: Option<Class>,
        /// In seconds.
        #[serde(skip_serializing_if = "Option::is_none")]
        retry_after: Option<u64>,
        #[serde(flatten)]
        summary: Summary,
    },
    #[serde(rename = "run.limit_reached")]
    RunLimitReached {
        message: String,
        /// The name of one of the run's limits, or the model's own `context` or `outputTokens`.
        limit: String,
        #[serde(flatten)]
        summary: Summary,
    },
    #[serde(rename = "run.denied")]
    RunDenied {
        message: String,
        #[serde(flatten)]
        summary: Summary,
    },
    #[serde(rename = "run.cancelled")]
    RunCancelled(Summary),
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Channel {
    Reasoning,
    Text,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CallName<'a> {
    pub call_id: &'a str,
    pub tool: &'a str,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Decided<'a> {
    #[serde(flatten)]
    pub call: CallName<'a>,
    #[serde(flatten)]
    pub verdict: &'a Verdict,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Performed<'a> {
    #[serde(flatten)]
    pub call: CallName<'a>,
    pub duration_ms: u64,
    /// What the model is told.
    pub result: &'a str,
}

#[derive(Clone, Copy, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Change {
    Created,
    Modified,
    Deleted,
}

/// What every final event holds. The figures include those of subagents.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    /// The text of the model's last reply, which is empty if there was none.
    pub answer: String,
    #[serde(skip_serializing_if = "Usage::is_unknown")]
    pub usage: Usage,
    pub steps: u32,
    pub tool_calls: u32,
    pub duration_ms: u64,
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Shows one event, which it is given typed, as a value, and as its line.
pub type Show<'a> = &'a mut dyn FnMut(&Record, &Value, &str) -> Result<()>;

/// The file that the events are written to.
#[derive(Clone, Copy)]
pub struct Trace<'a> {
    pub path: &'a Path,
    /// Whether the events of earlier runs stay.
    pub appends: bool,
}

pub(crate) struct Log<'a> {
    key: &'a Key,
    stream: RefCell<Stream<'a>>,
}

struct Stream<'a> {
    show: Show<'a>,
    trace: Option<File>,
    length: u64,
}

impl<'a> Log<'a> {
    pub fn open(key: &'a Key, show: Show<'a>, trace: Option<Trace>) -> Result<Self> {
        let create = |Trace { path, appends }| {
            let file = private::file().write(true).create(true).append(appends).truncate(!appends).open(path);
            file.map_err(|cause| Error::input(format!("cannot write the trace {}: {cause}", path.display())))
        };
        Ok(Self { key, stream: RefCell::new(Stream { show, trace: trace.map(create).transpose()?, length: 0 }) })
    }

    /// Fails if the event cannot be recorded, which stops the run.
    pub fn record(&self, origin: &Origin, event: Event) -> Result<()> {
        let mut stream = self.stream.borrow_mut();
        stream.length += 1;
        let record = Record { event, origin, seq: stream.length, time: format!("{:.3}", jiff::Timestamp::now()) };
        let value = self.key.redact_json(serde_json::to_value(&record).expect("events have string keys"));
        let line = format!("{value}\n");
        let traced = stream.trace.as_mut().map_or(Ok(()), |trace| trace.write_all(line.as_bytes()));
        (stream.show)(&record, &value, &line)?;
        traced.map_err(|cause| Error::failed(format!("cannot write the trace: {cause}")))
    }
}
