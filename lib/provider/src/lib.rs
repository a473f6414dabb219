//! What a model's provider reports beside an answer, in the terms that the agent and the runner share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A failure of the provider or of the way to it, which says nothing about the task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outage {
    pub message: String,
    pub class: Class,
    /// The seconds that the provider asked to be left alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    Auth,
    Quota,
    RateLimit,
    Network,
    EmptyReply,
}

/// What a provider's error means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Outage(Class),
    /// The input does not fit the model's window.
    Overflow,
    /// Something else is wrong with the request.
    Request,
}

const OVERFLOW: [&str; 14] = [
    "context_length_exceeded",    // OpenAI
    "exceeds the context window", // OpenAI
    "maximum context length",     // DeepSeek, Mistral, OpenRouter, vLLM
    "maximum model length",       // vLLM
    "prompt is too long",         // Anthropic
    "exceed context limit",       // Anthropic
    "input is too long",          // Bedrock
    "maximum prompt length",      // xAI
    "exceed_context_size_error",  // llama.cpp
    "available context size",     // llama.cpp
    "context size has been exceeded",
    "reduce the length of the messages",
    "greater than the context length",
    "exceeded model token limit",
];
const BAD_KEY: [&str; 5] =
    ["api_key_invalid", "api key not valid", "api key expired", "pass a valid api key", "incorrect api key"];
const EMPTY_ACCOUNT: [&str; 10] = [
    "insufficient_quota",
    "current quota",
    "quota exceeded",
    "credit balance",
    "insufficient balance",
    "billing_hard_limit",
    "billing_not_active",
    "billing hard limit",
    "usage limit",
    "spending limit",
];
/// Gemini calls its limit for a minute a quota, and OpenAI's message about its own links to the page for billing.
const PASSING_LIMIT: [&str; 5] = ["per min", "perminute", "please retry in", "rate limit reached", "check quota"];

impl Fault {
    /// Judges by an HTTP status, and by the message and the codes that came with it.
    pub fn of(status: u16, words: &str) -> Self {
        let words = words.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        let is_too_long = says(&OVERFLOW) || (says(&["input token count"]) && says(&["exceeds"]));
        Self::Outage(match status {
            401 => Class::Auth,
            402 => Class::Quota,
            429 if says(&PASSING_LIMIT) && !says(&["perday", "insufficient_quota"]) => Class::RateLimit,
            403 | 429 if says(&["quota", "billing"]) => Class::Quota,
            400.. if says(&EMPTY_ACCOUNT) => Class::Quota,
            403 => Class::Auth,
            429 => Class::RateLimit,
            400 if says(&BAD_KEY) => Class::Auth,
            413 => return Self::Overflow,
            400.. if is_too_long => return Self::Overflow,
            408 | 500.. => Class::Network,
            _ => return Self::Request,
        })
    }
}

/// A figure that the provider did not report, for this request or for any part of this total, is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Cached ones included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    /// Reasoning included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
}

impl Usage {
    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    pub fn plus(self, other: Self) -> Self {
        let sum = |first: Option<u64>, second: Option<u64>| first?.checked_add(second?);
        Self {
            input_tokens: sum(self.input_tokens, other.input_tokens),
            output_tokens: sum(self.output_tokens, other.output_tokens),
            cached_input_tokens: sum(self.cached_input_tokens, other.cached_input_tokens),
        }
    }
}

/// Whether the host of a URL is this machine, which plain HTTP reaches without crossing a network.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
