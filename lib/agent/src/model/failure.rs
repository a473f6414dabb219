//! Tells from a provider's error whether to try again, to wait, to send less, or to give up.

use forge_provider::{Class, Fault, Outage};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use regex::Regex;
use reqwest::{Response, header::RETRY_AFTER};
use serde_json::Value;

use crate::{key::Key, stop::Stop};

const LONGEST_BODY: usize = 64 << 10;
const LONGEST_MESSAGE: usize = 1000;

pub async fn of_response(mut response: Response, key: &Key) -> Stop {
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| seconds_to_wait(value.to_str().ok()?));
    let mut body = Vec::new();
    while let (true, Ok(Some(bytes))) = (body.len() < LONGEST_BODY, response.chunk().await) {
        body.extend(bytes);
    }
    let body = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
    classify(response.status().as_u16(), &body, retry_after, key)
}

/// An error in the middle of a stream, whose own status has gone by. Its code may be another, or stand for one.
pub fn of_chunk(chunk: &Value, key: &Key) -> Stop {
    let (code, kind) = (&chunk["error"]["code"], &chunk["error"]["type"]);
    let status = match (code.as_u64(), code.as_str().or(kind.as_str()).unwrap_or_default()) {
        (Some(status @ 400..600), _) => status as u16,
        (_, "invalid_api_key") => 401,
        (_, name) if name.starts_with("rate_limit") => 429,
        (_, name) if ["invalid_", "image_", "_policy"].iter().any(|sign| name.contains(sign)) => 400,
        _ => 500,
    };
    classify(status, chunk, None, key)
}

fn classify(status: u16, body: &Value, retry_after: Option<u64>, key: &Key) -> Stop {
    // Gemini puts its error in a list.
    let body = body.get(0).unwrap_or(body);
    let whole = body.to_string();
    let words = [&body["error"]["message"], &body["error"], &body["message"], body].into_iter().find_map(Value::as_str);
    let words = key.redact(words.unwrap_or(&whole).trim().to_owned());
    let message = format!("the provider answered {status}: {}", &words[..words.floor_char_boundary(LONGEST_MESSAGE)]);
    match Fault::of(status, &whole) {
        _ if (300..400).contains(&status) => {
            Stop::Failed(format!("the provider redirects ({status}); give the final base URL"))
        }
        Fault::Outage(Class::Auth) if key.header.is_none() => {
            let advice = "no key was sent; name its variable with --api-key-env, or store it with `forge-agent login`";
            Stop::outage(Class::Auth, format!("{message} ({advice})"))
        }
        Fault::Outage(class) => Stop::Outage(Outage { message, class, retry_after: retry_after.or(retry_delay(body)) }),
        Fault::Overflow => Stop::Overflow { window: stated_window(&words), message },
        Fault::Request => Stop::Failed(message),
    }
}

/// The model's window, if the message about an overflow names it.
fn stated_window(message: &str) -> Option<u64> {
    let pattern = r"(?:maximum \w+ length is |context size \(|tokens allowed \(?|tokens > )([0-9]{4,9})";
    Regex::new(pattern).expect("the pattern is valid").captures(message)?[1].parse().ok()
}

/// Gemini says how long to wait in the body, as a `google.rpc.RetryInfo`.
fn retry_delay(body: &Value) -> Option<u64> {
    let delay = body["error"]["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    seconds_to_wait(delay.strip_suffix('s')?)
}

/// The header holds seconds or a date (RFC 9110, section 10.2.3).
fn seconds_to_wait(header: &str) -> Option<u64> {
    let until_date = || Some(DateTimeParser::new().parse_timestamp(header).ok()?.duration_since(Timestamp::now()));
    let seconds = header.trim().parse().ok().or_else(|| Some(until_date()?.as_secs_f64()))?;
    Some(seconds.ceil() as u64)
}
