//! The reasons for which a run ends before the model has finished.

use forge_records::Error;
use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Limit;

#[derive(Debug)]
pub enum Stop {
    Failed(String),
    Outage(Outage),
    Limit { name: String, message: String },
    Cancelled,
}

/// A failure of the provider or of the way to it, which says nothing about the task.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outage {
    pub message: String,
    pub class: Class,
    /// The seconds that the provider asked to be left alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Auth,
    Quota,
    RateLimit,
    Network,
    EmptyReply,
}

impl Stop {
    pub fn limit(limit: Limit, value: u32) -> Self {
        Self::Limit { name: limit.to_string(), message: format!("the run reached its limit {limit} of {value}") }
    }

    pub fn outage(class: Class, message: impl Into<String>) -> Self {
        Self::Outage(Outage { message: message.into(), class, retry_after: None })
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error.message)
    }
}
