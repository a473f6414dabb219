//! Decides which values of Spring settings may be kept. Start at [`routing_value`].
//!
//! One file cannot know which keys the code reads, so besides Spring's own keys a value is kept when both its key
//! and its shape say that it is a port, a URL path, the URL of a neighbouring service, or the name of a topic or queue.

use forge_parse::{config::placeholders, sites::FOREIGN_URL};

use super::canonical_key;

const LONGEST_KEY: usize = 300;
const LONGEST_VALUE: usize = 300;

/// Spring's own keys whose values are names or paths.
const NAMING_KEYS: &[&str] = &[
    "spring.application.name",
    "spring.profiles",
    "spring.profiles.active",
    "spring.profiles.include",
    "spring.profiles.default",
    "spring.config.activate.onprofile",
    "spring.config.activate.oncloudplatform",
    "server.servlet.contextpath",
    "server.contextpath",
    "spring.mvc.servlet.path",
    "spring.webflux.basepath",
    "quarkus.http.rootpath",
    "quarkus.rest.path",
    "quarkus.resteasy.path",
    "micronaut.server.contextpath",
];

/// The parts of a gateway route that decide where a request goes. Others can hold header values.
const GATEWAY_RULES: &[&str] = &["Path", "Method", "StripPrefix", "PrefixPath", "RewritePath", "SetPath"];

/// Whether a setting may be shown as it is written.
pub(crate) fn is_routing_setting(key: &str, value: &str) -> bool {
    routing_value(key, value).is_some_and(|kept| kept == value)
}

/// What routing needs of a setting, if anything.
pub(super) fn routing_value(key: &str, value: &str) -> Option<String> {
    if key.len() > LONGEST_KEY || value.len() > LONGEST_VALUE || value.contains('\n') {
        return None;
    }
    let key = canonical_key(key);
    let key = key.strip_suffix(']').and_then(|key| key.rsplit_once('[')).map_or(&*key, |(list, _)| list);
    let is_of_route = key.contains(".routes") || key.contains(".defaultfilters");
    if key.starts_with("spring.cloud.gateway.") && is_of_route && !key.ends_with(".uri") {
        return gateway_rule(key, value);
    }
    let usual = with_defaults(value);
    let is_made_of = |others: &str| usual.chars().all(|it| it.is_ascii_alphanumeric() || others.contains(it));
    let last = key.rsplit('.').next().unwrap_or(key);
    let ends_in = |words: &[&str]| words.iter().any(|word| last.ends_with(word));
    let is_kept = if NAMING_KEYS.contains(&key) || key.starts_with("spring.profiles.group.") {
        is_made_of("/-_.,!&|() ")
    } else if forge_records::secrets::may_name_credential(key) {
        false
    } else if let Some((scheme @ ("http" | "https" | "lb" | "ws" | "wss"), rest)) = usual.split_once("://") {
        return Some(service_url(scheme, rest, value));
    } else if ["topic", "queue", "exchange", "destination"].iter().any(|word| key.contains(word))
        && !ends_in(&["port", "path", "prefix", "url", "uri", "user", "username", "id"])
    {
        is_made_of("-_.") && !forge_records::secrets::looks_like_key(&usual)
    } else if ends_in(&["port"]) {
        usual.parse::<u16>().is_ok()
    } else if ends_in(&["host", "hostname"]) {
        matches!(&*usual, "localhost" | "127.0.0.1")
    } else if ends_in(&["version"]) {
        usual.trim_start_matches('v').parse::<u8>().is_ok()
    } else if ends_in(&["name", "serviceid"]) {
        (key.contains("service") || key.contains("feign")) && !last.contains("user") && is_made_of("-")
    } else {
        const PATH_WORDS: &[&str] = &["path", "prefix", "url", "uri", "base", "endpoint", "mapping", "route", "api"];
        let is_path = usual.starts_with('/') && PATH_WORDS.iter().any(|word| key.contains(word));
        let is_relative_path = key.contains("api") && ends_in(&["path", "prefix"]);
        (is_path || is_relative_path) && is_made_of("/-_.{}*")
    };
    is_kept.then(|| value.to_owned())
}

/// The value with each placeholder's default, or with a stand-in that passes for a name, a port or a segment.
fn with_defaults(value: &str) -> String {
    placeholders::replace(value, |inner| Some(inner.split_once(':').map_or("0".to_owned(), |it| with_defaults(it.1))))
}

/// A URL without user, query or fragment, if its host can be a service of the same repository.
fn service_url(scheme: &str, rest: &str, written: &str) -> String {
    // A password may hold any character, so all before the last `@` goes.
    let public = rest.rsplit('@').next().unwrap_or(rest).split(['?', '#', ';', ',', ' ']).next().unwrap_or_default();
    let host = public.split(['/', ':']).next().unwrap_or_default();
    let hides_query = rest.split_once('@').is_some_and(|(before, _)| before.contains('?'));
    if hides_query || (host.contains('.') && !matches!(host, "127.0.0.1" | "0.0.0.0" | "host.docker.internal")) {
        FOREIGN_URL.to_owned()
    } else if public == rest {
        written.to_owned()
    } else {
        format!("{scheme}://{public}")
    }
}

/// A predicate or filter of a gateway route. Of one that routing does not follow, only the name is kept.
fn gateway_rule(key: &str, value: &str) -> Option<String> {
    if let Some((_, argument)) = key.split_once(".args.").or_else(|| key.split_once(".args[")) {
        return is_routing_argument(argument, value).then(|| value.to_owned());
    }
    if key.ends_with("].order") {
        return value.parse::<i32>().is_ok().then(|| value.to_owned());
    }
    let name = value.split('=').next().filter(|name| name.chars().all(|it| it.is_ascii_alphabetic()))?;
    if key.ends_with(".predicates") || key.ends_with("filters") {
        Some(if GATEWAY_RULES.contains(&name) { value } else { name }.to_owned())
    } else {
        key.ends_with("].name").then(|| name.to_owned())
    }
}

/// Whether an argument of a rule that is spelled out has the name and the shape of one that routing follows.
fn is_routing_argument(name: &str, value: &str) -> bool {
    let is_path = value.trim_start_matches('^').starts_with('/');
    let is_count = value.parse::<u8>().is_ok();
    let is_method = |word: &str| {
        ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(word.trim()))
    };
    match name {
        "pattern" | "patterns" | "prefix" | "regexp" | "replacement" | "template" => is_path,
        "parts" => is_count,
        "method" | "methods" => value.split(',').all(is_method),
        _ => name.starts_with("genkey") && (is_path || is_count || is_method(value)),
    }
}
