//! What came of one call.

use forge_provider::{Outage, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a harness reported. Whatever it did not report is absent, and never zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The name that the model's alias resolved to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    pub usage: Usage,
    /// The events of read tools inside the directory, so a lower bound. Absent if there were none but a shell or
    /// search tool ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reads: Option<Vec<Read>>,
    /// The calls of tools that the agent was not allowed to make.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<String>,
    /// Absent if the caller was killed between the agent's last event and its exit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// Absent if it was killed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Whether the agent left processes running, which were then killed.
    pub left_processes: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    Completed,
    /// The agent crashed or gave up.
    Failed {
        message: String,
    },
    /// The provider stood in the way, which says nothing of the work.
    Infrastructure(Outage),
    TimedOut,
    Interrupted,
}

/// One event of a read tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Read {
    /// From the directory of the call.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chars: Option<u64>,
    /// The line of the raw stream that tells of it.
    pub line: usize,
}
