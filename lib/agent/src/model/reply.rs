//! A model's reply, whichever API it came by.

use forge_provider::{Class, Usage};
use serde_json::{Map, Value, json};

use crate::stop::Stop;

#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// As far as it is readable.
    pub reasoning: String,
    pub calls: Vec<Call>,
    pub finish_reason: Option<String>,
    pub model: Option<String>,
    pub usage: Usage,
    /// The fields of a chat message that go back to the provider unread.
    pub(super) opaque: Map<String, Value>,
    /// The output of a response, which goes back likewise.
    pub(super) items: Vec<Value>,
    /// Whether a chunk arrived, and so tokens may have been spent.
    pub(super) has_begun: bool,
}

#[derive(Default)]
pub struct Call {
    pub(super) index: Option<u64>,
    pub id: String,
    pub name: String,
    /// What should be JSON.
    pub arguments: String,
    pub(super) opaque: Map<String, Value>,
}

impl Reply {
    /// The whole reply, unless it is one to ask for again.
    pub(super) fn finish(mut self) -> Result<Self, Stop> {
        if let Some(reason @ ("insufficient_system_resource" | "aborted" | "error")) = self.finish_reason.as_deref() {
            return Err(Stop::outage(Class::Network, format!("the provider broke off its reply: {reason}")));
        }
        if self.text.trim().is_empty() && self.calls.is_empty() && self.cut().is_none() {
            return Err(Stop::outage(Class::EmptyReply, "the model replied with no text and no tool call"));
        }
        self.calls.sort_by_key(|call| call.index);
        for call in self.calls.iter_mut().filter(|call| call.id.is_empty()) {
            call.id = format!("call_{}", uuid::Uuid::new_v4().simple());
        }
        Ok(self)
    }

    /// Why the reply was cut short, if it was.
    pub fn cut(&self) -> Option<Cut> {
        match self.finish_reason.as_deref()? {
            "length" => Some(Cut::Length),
            "content_filter" => Some(Cut::Filter),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Cut {
    Length,
    Filter,
}

impl Cut {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Length => "the reply was cut short at the model's limit of tokens",
            Self::Filter => "the reply was cut short by the provider's content filter",
        }
    }

    /// What it means for a reply that was to be the answer.
    pub fn stop(self) -> Stop {
        match self {
            Self::Length => Stop::Limit { name: "outputTokens".into(), message: self.reason().into() },
            Self::Filter => Stop::Failed(self.reason().into()),
        }
    }
}

impl Call {
    /// A call that needs no arguments often comes with no text for them.
    pub fn parse_arguments(&self) -> serde_json::Result<Value> {
        if self.arguments.trim().is_empty() { Ok(json!({})) } else { serde_json::from_str(&self.arguments) }
    }

    pub(super) fn has_whole_arguments(&self) -> bool {
        serde_json::from_str::<Value>(&self.arguments).is_ok_and(|value| value.is_object())
    }

    /// Servers parse the arguments in the history, and would refuse every later request over broken ones.
    pub(super) fn sound_arguments(&self) -> &str {
        if self.has_whole_arguments() { &self.arguments } else { "{}" }
    }
}

pub(super) fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
