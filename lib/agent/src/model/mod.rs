//! Asks a model for one streamed reply. Start at [`Client::ask`].

mod chat;
mod failure;
mod reply;
mod responses;

use std::{borrow::Cow, error::Error as _, time::Duration};

use forge_provider::{Class, Outage, Usage};
use forge_records::{Error, Result};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{header, redirect};
use serde_json::{Map, Value, json};
use sse_stream::SseByteStream;

pub use self::reply::{Call, Cut, Reply};
use crate::{
    config::{Api, Connection, Limit, Thinking},
    events::Channel,
    host::Host,
    image::Image,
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
    wire: Box<dyn Wire>,
    pub model: &'a str,
    /// The fields of each request, apart from the model, the messages and the tools.
    pub settings: Map<String, Value>,
}

/// Hears of each request of a step, since one that fails may have been paid for too.
pub trait Listener {
    fn used(&self, usage: Usage);
    /// Is given more of the reply, with no credential in it.
    fn heard(&self, channel: Channel, text: &str) -> Result<()>;
    fn retrying(&self, outage: &Outage, delay: Duration) -> Result<()>;
}

pub struct Request<'a> {
    pub instructions: &'a str,
    pub messages: Vec<Message<'a>>,
    /// The name, description and parameters of each.
    pub tools: &'a [Value],
}

pub enum Message<'a> {
    User(Cow<'a, str>, &'a [Image]),
    /// The text with which an earlier run ended.
    Answer(&'a str),
    /// A reply of this run, which made calls.
    Reply(&'a Reply),
    Result(&'a Call, &'a str),
}

/// The format of one API.
trait Wire {
    /// The fields of each request, apart from the model, the messages and the tools.
    fn settings(&self, connection: &Connection) -> Map<String, Value>;
    fn write(&self, request: &Request, body: &mut Value);
    /// Adds one event of the stream to the reply.
    fn read(&self, event: &Value, reply: &mut Reply) -> Progress;
}

enum Progress {
    Continues,
    Ended,
    /// With an object that has an `error`.
    Failed(Value),
}

impl<'a> Client<'a> {
    pub fn new(host: &'a Host<'a>) -> Result<Self> {
        let connection = &host.config.connection;
        let model = connection.model()?;
        host.key.require(host.config)?;
        let wire: Box<dyn Wire> = match connection.server.api {
            Api::Chat => Box::new(chat::Chat { is_thinking: connection.thinking == Some(Thinking::Enabled) }),
            Api::Responses => Box::new(responses::Responses),
        };
        let mut settings = wire.settings(connection);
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
        if connection.server.base_url.scheme() == "http" {
            // Reading the system's root certificates would take longer than all the rest of the start. And a proxy
            // would see the key in the clear.
            http = http.tls_certs_only([]).no_proxy();
        }
        let http = http.build().map_err(|cause| Error::failed(format!("cannot set up HTTP: {}", explain(cause))))?;
        Ok(Self { host, http, wire, model, settings })
    }

    fn body(&self, request: &Request) -> String {
        let mut body = json!({"model": self.model});
        self.wire.write(request, &mut body);
        if let Value::Object(fields) = &mut body {
            fields.extend(self.settings.clone());
            if request.tools.is_empty() {
                fields.retain(|name, _| !matches!(name.as_str(), "tools" | "tool_choice" | "parallel_tool_calls"));
            }
        }
        body.to_string()
    }

    /// Sends the conversation until a whole reply arrives. Nothing of a broken one is kept, so no call can run twice.
    pub fn ask(&self, request: &Request, listener: &impl Listener) -> Result<Reply, Stop> {
        let body = self.body(request);
        let mut retries = 0;
        loop {
            let mut reply = Reply::default();
            let received = self.host.wait(self.receive(&body, &mut reply, listener)).flatten();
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

    async fn receive(&self, body: &str, reply: &mut Reply, listener: &impl Listener) -> Result<(), Stop> {
        let server = &self.host.config.connection.server;
        let mut post = (self.http.post(server.url()))
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "text/event-stream")
            .body(body.to_owned());
        if let Some(key) = &self.host.key.header {
            post = post.header(header::AUTHORIZATION, key);
        }
        let unreachable = |cause| format!("cannot reach {}: {}", server.endpoint(), explain(cause));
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
        let mut told = [0; 2];
        let problem = loop {
            let data = match events.next().await {
                Some(Ok(event)) => event.data.unwrap_or_default(),
                Some(Err(cause)) => break Some(cause.to_string()),
                None if reply.has_begun => break Some("the stream ended early".into()),
                None => break Some("it holds no server-sent event; check the base URL".into()),
            };
            let progress = match serde_json::from_str::<Value>(&data) {
                Ok(event) if !event["error"].is_null() => Progress::Failed(event),
                Ok(event) => {
                    reply.has_begun = true;
                    self.wire.read(&event, reply)
                }
                Err(_) if data.trim() == "[DONE]" && server.api == Api::Chat => Progress::Ended,
                Err(_) if data.trim().is_empty() => Progress::Continues,
                Err(_) => break Some("an event is not JSON".into()),
            };
            match progress {
                Progress::Continues => self.tell(reply, &mut told, false, listener)?,
                Progress::Ended => break None,
                Progress::Failed(error) => return Err(failure::of_chunk(&error, &self.host.key)),
            }
            // A stream that never pauses gives the wait no turn to look.
            self.host.check()?;
        };
        // Only the usage can follow the reason for finishing.
        match problem.filter(|_| reply.finish_reason.is_none()) {
            Some(problem) => Err(Stop::outage(Class::Network, format!("the reply broke off: {problem}"))),
            None => Ok(self.tell(reply, &mut told, true, listener)?),
        }
    }

    /// Passes on what lies beyond the bytes that were `told`. What may be the start of a credential waits for its end.
    fn tell(&self, reply: &Reply, told: &mut [usize; 2], is_whole: bool, listener: &impl Listener) -> Result<()> {
        let key = &self.host.key;
        let channels = [(Channel::Reasoning, &reply.reasoning), (Channel::Text, &reply.text)];
        for ((channel, text), told) in channels.into_iter().zip(told) {
            let rest = &text[*told..];
            let has_ended = is_whole || (channel == Channel::Reasoning && !reply.text.is_empty());
            let length = if has_ended { rest.len() } else { key.settled_length(rest) };
            if length > 0 {
                listener.heard(channel, &key.redact(rest[..length].to_owned()))?;
                *told += length;
            }
        }
        Ok(())
    }
}

/// The innermost cause, which is the one that says something, such as "Connection refused".
fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}
