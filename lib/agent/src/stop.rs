//! The reasons for which a run ends before the model has finished.

use forge_provider::{Class, Outage};
use forge_records::Error;

use crate::config::Limit;

#[derive(Debug)]
pub enum Stop {
    Failed(String),
    Outage(Outage),
    Limit {
        name: String,
        message: String,
    },
    /// The request does not fit the model. The provider may have stated its `window`.
    Overflow {
        message: String,
        window: Option<u64>,
    },
    Cancelled,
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
