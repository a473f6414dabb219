//! `subagent`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Context, Failure, Output};

/// Hand a self-contained task, such as a wide search, to another agent, and get back only its answer. It has your tools
/// and spends your budget, but sees nothing of this conversation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subagent {
    /// All that it needs to know, and what to report.
    #[serde(alias = "prompt")]
    task: String,
}

impl Action for Subagent {
    fn perform(&self, context: &Context) -> Result<Output, Failure> {
        Ok((context.delegate)(&self.task)?.into())
    }
}
