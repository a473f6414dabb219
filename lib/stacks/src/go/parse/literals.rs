//! Decides which string literals are kept. Routing needs the parts of URLs; any other text may be a secret, and must not
//! reach the facts.

use std::borrow::Cow;

use forge_parse::literals::{self, Secrecy};

/// Where a literal stands, with the name that it is given.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Nowhere,
    /// A variable, a field or a parameter: it keeps what plainly is a path or an address.
    Variable(&'a str),
    /// It also keeps plain words, which may be one segment of a path.
    Constant(&'a str),
    /// What the function of this name returns.
    Result(&'a str),
    /// An argument that is a route, so anything that could be a part of one.
    Route,
}

const METHODS: [&str; 8] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"];

impl<'a> Place<'a> {
    pub fn in_argument(self, callee: &'a str, index: usize) -> Self {
        match (callee, index) {
            (
                "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD" | "OPTIONS" | "TRACE" | "Any" | "Group"
                | "HandleFunc",
                0,
            )
            | ("Handle" | "Match", 0 | 1) => Self::Route,
            ("Path" | "PathPrefix", 0) => Self::Constant(callee),
            ("Sprintf", 0) => self,
            ("Join" | "JoinPath", _) => match self {
                Self::Variable(name) | Self::Result(name) => Self::Constant(name),
                _ => self,
            },
            // The first argument names the second, which may be a credential.
            ("Set" | "Setenv" | "SetDefault" | "SetBasicAuth", _) => Self::Nowhere,
            _ => self.in_element(callee),
        }
    }

    /// For a part of a value, which is as secret as the whole.
    pub fn in_element(self, name: &'a str) -> Self {
        match self {
            Self::Variable(whole) | Self::Constant(whole) if Secrecy::of(whole) == Secrecy::Closed => self,
            _ => Self::Variable(name),
        }
    }

    /// What is kept of a literal, which is given without its quotes.
    pub fn filter(self, text: &str) -> Option<Cow<'_, str>> {
        if text.is_empty() || METHODS.contains(&text) {
            return Some(text.into());
        }
        // A space belongs only in the pattern `GET /path`.
        let path =
            text.split_once(' ').filter(|(method, _)| METHODS.contains(method)).map_or(text, |it| it.1.trim_start());
        if text.len() > literals::LONGEST || path.contains([' ', '"', '\n']) || path.contains(char::is_control) {
            return None;
        }
        let is_address =
            || literals::is_address(path) || path.starts_with(['?', '%']) && path.contains(['/', '=']) || is_port(path);
        let is_words = || path.split('/').all(literals::is_word);
        let is_kept = match self {
            Self::Nowhere => false,
            Self::Route => true,
            Self::Variable(name) => is_address() && Secrecy::of(name) != Secrecy::Closed,
            Self::Constant(name) | Self::Result(name) if is_address() => Secrecy::of(name) != Secrecy::Closed,
            Self::Constant(name) => is_words() && Secrecy::of(name) == Secrecy::Open,
            Self::Result(name) => is_words() && (name.ends_with("Path") || name.ends_with("Prefix")),
        };
        is_kept.then(|| literals::without_keys(literals::without_private_parts(text)))
    }
}

/// Whether a text is an address to listen on, such as `:8080`.
fn is_port(text: &str) -> bool {
    let is_own = |host| matches!(host, "" | "localhost" | "0.0.0.0" | "127.0.0.1");
    text.split_once(':').is_some_and(|(host, port)| is_own(host) && port.parse::<u16>().is_ok())
}
