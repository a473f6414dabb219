//! Asks a model for one streamed chat completion. Start at [`Client::ask`].

mod failure;
mod reply;

use std::{error::Error as _, time::Duration};

use forge_records::{
    Error, Result,
    provider::{Class, Outage, Usage},
};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Url, header, redirect};
use serde::Serialize;
use serde_json::{Map, Value, json};
use sse_stream::SseByteStream;

pub use self::reply::{Call, Cut, Reply};
use crate::{
    config::{Limit, Thinking},
    host::Host,
    stop::Stop,
};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);

/// A provider that asks for a longer pause is left to the caller, who is told `retryAfter`.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// Far more than the longest reply that a model may give, with the framing of each token.
const LARGEST_STREAM: usize = 256 << 20;

pub struct Client<'a> {
    host: &'a Host<'a>,
    http: reqwest::Client,
    /// The fields of each request, apart from the model, the messages and the tools.
    pub settings: Map<String, Value>,
}

/// Hears of each request of a step, since one that fails may have been paid for too.
pub trait Listener {
    fn used(&self, usage: Usage);
    fn retrying(&self, outage: &Outage, delay: Duration) -> Result<()>;
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: &'a [Value],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tools: &'a [Value],
    #[serde(flatten)]
    settings: &'a Map<String, Value>,
}

impl<'a> Client<'a> {
    pub fn new(host: &'a Host<'a>) -> Result<Self> {
        let connection = &host.config.connection;
        let mut settings = Map::from_iter([
            ("stream".into(), true.into()),
            ("stream_options".into(), json!({"include_usage": true})),
            ("thinking".into(), connection.thinking.map(|thinking| json!({"type": thinking})).into()),
            ("reasoning_effort".into(), connection.effort.clone().into()),
        ]);
        settings.extend(connection.settings.clone());
        settings.retain(|_, value| !value.is_null());

        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time"
        )]
        let cryptography = rustls::crypto::ring::default_provider();
        // This fails only if one is installed already.
        _ = cryptography.install_default();
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("forge-agent/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            // Nothing watches a connection while a tool runs, so one that the server closed would cost a retry.
            .pool_max_idle_per_host(0)
            .connect_timeout(Duration::from_secs(30))
            .read_timeout(host.config.duration(Limit::IdleSeconds));
        if connection.url.scheme() == "http" {
            // Reading the system's root certificates would take longer than all the rest of the start. And a proxy
            // would see the key in the clear.
            http = http.tls_certs_only([]).no_proxy();
        }
        let http = http.build().map_err(|cause| Error::failed(format!("cannot set up HTTP: {}", explain(cause))))?;
        Ok(Self { host, http, settings })
    }

    /// The URL for people to see. Its query may hold a credential.
    pub fn endpoint(&self) -> String {
        let url: &Url = &self.host.config.connection.url;
        url.origin().ascii_serialization() + url.path()
    }

    /// The message that stands for a reply in later requests.
    pub fn assistant_message(&self, reply: &Reply) -> Value {
        let mut message = json!({"role": "assistant", "content": reply.text});
        // In thinking mode DeepSeek refuses a conversation in which a reply lacks this field, even an empty one.
        let is_thinking = self.host.config.connection.thinking == Some(Thinking::Enabled);
        if let Some(reasoning) = reply.reasoning.as_deref().or(is_thinking.then_some("")) {
            message["reasoning_content"] = reasoning.into();
        }
        if !reply.calls.is_empty() {
            message["tool_calls"] = reply.calls.iter().map(Call::to_message).collect();
        }
        message
    }

    /// Sends the conversation until a whole reply arrives. Nothing of a broken one is kept, so no call can run twice.
    pub fn ask(&self, messages: &[Value], tools: &[Value], listener: &impl Listener) -> Result<Reply, Stop> {
        let request = Request { model: &self.host.config.connection.model, messages, tools, settings: &self.settings };
        let mut retries = 0;
        loop {
            let mut reply = Reply::default();
            let received = self.host.wait(self.receive(&request, &mut reply)).flatten();
            if reply.has_begun {
                listener.used(reply.usage);
            }
            let outage = match received.and_then(|()| reply.finish()) {
                Err(Stop::Outage(outage)) => outage,
                result => return result,
            };
            let backoff = FIRST_BACKOFF * (1 << retries.min(6));
            let delay = outage.retry_after.map_or(backoff, Duration::from_secs);
            let is_lasting = matches!(outage.class, Class::Auth | Class::Quota);
            let is_too_long = delay > LONGEST_PAUSE.min(self.host.time_left());
            if is_lasting || is_too_long || retries == self.host.config.limit(Limit::Retries) {
                return Err(Stop::Outage(outage));
            }
            listener.retrying(&outage, delay)?;
            self.host.wait(async { tokio::time::sleep(delay).await })?;
            retries += 1;
        }
    }

    async fn receive(&self, request: &Request<'_>, reply: &mut Reply) -> Result<(), Stop> {
        let mut post = (self.http.post(self.host.config.connection.url.clone()))
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "text/event-stream")
            .body(serde_json::to_vec(request).expect("requests have string keys"));
        if let Some(key) = &self.host.key.header {
            post = post.header(header::AUTHORIZATION, key);
        }
        let unreachable = |cause| format!("cannot reach {}: {}", self.endpoint(), explain(cause));
        let response = post.send().await.map_err(|cause| Stop::outage(Class::Network, unreachable(cause)))?;
        if !response.status().is_success() {
            return Err(failure::of_response(response, &self.host.key).await);
        }
        let mut size = 0;
        let mut events = SseByteStream::new(response.bytes_stream().map_err(explain).map(|bytes| {
            size += bytes.as_ref().map_or(0, |bytes| bytes.len());
            let bytes = if size > LARGEST_STREAM { Err("it has no end".into()) } else { bytes };
            bytes.map_err(std::io::Error::other)
        }));
        let problem = loop {
            let data = match events.next().await {
                Some(Ok(event)) => event.data.unwrap_or_default(),
                Some(Err(cause)) => break cause.to_string(),
                None if reply.has_begun => break "the stream ended early".into(),
                None => break "it holds no server-sent event; check the base URL".into(),
            };
            match serde_json::from_str::<Value>(&data) {
                Ok(chunk) if !chunk["error"].is_null() => return Err(failure::of_chunk(&chunk, &self.host.key)),
                Ok(chunk) => reply.add(&chunk),
                Err(_) if data.trim() == "[DONE]" => return Ok(()),
                Err(_) if data.trim().is_empty() => {}
                Err(_) => break "an event is not JSON".into(),
            }
        };
        // Only the usage can follow the reason for finishing.
        match reply.finish_reason {
            Some(_) => Ok(()),
            None => Err(Stop::outage(Class::Network, format!("the reply broke off: {problem}"))),
        }
    }
}

/// The innermost cause, which is the one that says something, such as "Connection refused".
fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}
