//! Decides which string literals are kept. Routing needs the parts of URLs; any other text may be a secret, and
//! must not reach the facts.

use std::borrow::Cow;

use forge_parse::literals::{self, LONGEST, Secrecy, is_address, is_word, without_private_parts};
use forge_records::secrets::looks_like_key;

/// What may be kept of the literals in some place.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    #[default]
    Nothing,
    /// What plainly is a path or an address.
    Paths,
    /// Also plain words, since a constant may hold one segment of a path.
    Words,
    /// The place takes a URL, so anything that could be part of one.
    Url,
    /// As `Url`, for the path of a mapping, in which every segment counts.
    Route,
    /// The name of a topic, a queue or an exchange, or a routing key.
    Channel,
    /// A Spring `${key}`.
    Property,
    /// The name of a class or method that Lombok generates.
    Identifier,
}

impl Keep {
    pub fn in_annotation(annotation: &str, element: &str) -> Self {
        let is_route = annotation.ends_with("Mapping") || annotation.ends_with("Exchange") && annotation != "Exchange";
        match (annotation, element) {
            ("Value", "value") => Self::Property,
            ("FeignClient", "value" | "name" | "contextId" | "url" | "path") | ("RequestLine", "value") => Self::Url,
            (_, "value" | "path" | "url" | "method") if is_route => Self::Route,
            ("Path" | "ApplicationPath" | "Controller", "value")
            | ("Get" | "Post" | "Put" | "Patch" | "Delete" | "Head" | "Options", "value" | "uri" | "uris") => {
                Self::Route
            }
            ("Client", "value" | "id" | "path") => Self::Url,
            ("KafkaListener", "topics")
            | ("RabbitListener", "queues")
            | ("JmsListener", "destination")
            | ("Queue" | "Exchange", "value" | "name" | "type")
            | ("QueueBinding", "key") => Self::Channel,
            ("Bean" | "Qualifier", "value" | "name") => Self::Words,
            ("Accessors" | "Builder" | "SuperBuilder" | "Singular", _) | (_, "staticName" | "staticConstructor") => {
                Self::Identifier
            }
            (_, "value" | "path") => Self::Paths,
            _ => Self::Nothing,
        }
    }

    pub fn in_variable(name: &str, is_constant: bool) -> Self {
        let says = |words: &[&str]| literals::says(name, words);
        let names_channel =
            says(&["topic", "queue", "exchange", "destination"]) && !says(&["key"]) || says(&["routing"]);
        if is_constant && names_channel && !says(&["pass", "pwd", "secret", "token", "url", "uri", "path"]) {
            return Self::Channel;
        }
        match Secrecy::of(name) {
            Secrecy::Closed => Self::Nothing,
            Secrecy::Open if is_constant => Self::Words,
            Secrecy::Open | Secrecy::Address => Self::Paths,
        }
    }

    /// For the argument at `index` of a method or constructor, where `self` holds for the call itself.
    pub fn in_argument(self, callee: &str, index: usize) -> Self {
        match (callee, index) {
            ("uri" | "path" | "baseUrl" | "rootUri" | "baseUri" | "basePath", 0) | ("pathSegment", _) => Self::Url,
            ("GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD" | "OPTIONS", 0) => Self::Url,
            ("getForObject" | "getForEntity" | "postForObject" | "postForEntity" | "postForLocation", 0)
            | ("patchForObject" | "headForHeaders" | "optionsForAllow" | "exchange", 0)
            | ("fromUriString" | "fromHttpUrl" | "fromPath", 0) => Self::Url,
            ("get" | "post" | "put" | "patch" | "delete" | "head" | "options" | "execute" | "create", 0)
            | ("multipart" | "request" | "method", 0 | 1) => Self::Paths,
            ("getRequestDispatcher" | "sendRedirect" | "loginPage" | "loginProcessingUrl" | "logoutUrl", 0) => {
                Self::Url
            }
            ("operationId", 0) => Self::Identifier,
            ("replace" | "replaceFirst" | "replaceAll", 0) => Self::Paths,
            ("format" | "formatted" | "concat", _) | ("URI" | "DefaultUriBuilderFactory", 0) => self,
            (_, 0 | 1) if may_wrap_request(callee) => Self::Paths,
            _ => Self::Nothing,
        }
    }

    /// Whether an argument names a channel, in a file that imports the client of a broker. `count` is that of all.
    pub fn takes_channel(callee: &str, index: usize, count: usize) -> bool {
        match (callee, index) {
            ("send" | "convertAndSend" | "convertSendAndReceive" | "sendAndReceive" | "ProducerRecord", 0) => count > 1,
            ("convertAndSend" | "convertSendAndReceive", 1) => count > 2,
            ("Queue" | "durable" | "nonDurable" | "with", 0) => true,
            _ => index == 0 && callee.ends_with("Exchange"),
        }
    }

    /// What is kept of a literal, which is given with its quotes.
    pub fn filter(self, literal: &str) -> Option<Cow<'_, str>> {
        let text = literal.strip_prefix('"')?.strip_suffix('"')?;
        if self == Self::Nothing || text.len() > LONGEST || text.contains(['"', '\n']) {
            return None;
        }
        // JAX-RS allows spaces around the pattern of a variable, as in `{id : .+}`.
        if self == Self::Route && text.contains(' ') {
            let tight = text.replace(" :", ":").replace(": ", ":").replace("{ ", "{").replace(" }", "}");
            return (!tight.contains(' ')).then(|| without_private_parts(&tight).into_owned().into());
        }
        // A space belongs only in Feign's `GET /path`.
        let path = text.split_once(" /").filter(|_| self == Self::Url).map_or(text, |(_, path)| path);
        let is_kept = match self {
            Self::Property => return property(text),
            Self::Channel => return (is_channel(text) && !looks_like_key(text)).then(|| text.into()),
            _ if path.contains(' ') => false,
            Self::Url | Self::Route => true,
            _ if text.starts_with('?') && self != Self::Identifier => true,
            Self::Identifier => text.chars().all(|it| it.is_alphanumeric() || it == '_'),
            _ => is_address(text) || self == Self::Words && text.split('/').all(is_word),
        };
        let kept = is_kept.then(|| without_private_parts(text))?;
        Some(if self == Self::Route { kept } else { literals::without_keys(kept) })
    }
}

/// Whether a method may be a project's own way to send a request or to make its URL, as `doPost` and `url` are.
fn may_wrap_request(name: &str) -> bool {
    let starts =
        ["get", "post", "put", "patch", "delete", "do", "request", "call", "send", "perform", "http", "url", "api"];
    starts.iter().any(|start| name.starts_with(start))
        || ["Request", "Url", "Uri"].iter().any(|end| name.ends_with(end))
}

fn is_channel(text: &str) -> bool {
    !text.contains("://") && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./:*#${}".contains(it))
}

/// Keeps the default of `${key:default}` only if it is an address.
fn property(text: &str) -> Option<Cow<'_, str>> {
    match text.strip_prefix("${").and_then(|rest| rest.split_once(':')) {
        Some((key, default)) if !is_address(default) => Some(format!("${{{key}}}").into()),
        Some(_) => Some(without_private_parts(text)),
        None => (text.starts_with("${") || is_address(text)).then(|| without_private_parts(text)),
    }
}
