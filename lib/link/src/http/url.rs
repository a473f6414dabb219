//! URLs with holes in them. A hole is a control character, so that the usual operations on strings apply.

use serde::{Deserialize, Serialize};

use super::UrlPart;

/// A value that is known only at run time.
pub const UNKNOWN: char = '\u{1}';
/// A value from the environment.
pub const ENVIRONMENT: char = '\u{2}';
pub const HOLES: [char; 2] = [UNKNOWN, ENVIRONMENT];

/// Where a URL leads. It has no user, query or fragment.
#[derive(Clone)]
pub struct Address {
    pub origin: Origin,
    pub path: String,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The URL is relative.
    Absent,
    /// The URL starts with this hole, which may hold the start of the path too.
    Hole(char),
    Host {
        name: String,
        port: Port,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Port {
    /// The scheme's own.
    Unstated(u16),
    Stated(u16),
    Unknown,
}

pub fn flatten(url: &[UrlPart]) -> String {
    url.iter().fold(String::new(), |mut text, part| {
        match part {
            UrlPart::Text(part) => text.push_str(part),
            UrlPart::Environment => text.push(ENVIRONMENT),
            UrlPart::Unknown => text.push(UNKNOWN),
        }
        text
    })
}

/// Makes a hole of each `{name}` of a URI template, and of each `${key}` that found no value.
pub fn open_template(template: &str) -> String {
    let mut text = String::new();
    let mut depth = 0usize;
    for character in template.chars() {
        match character {
            '{' if depth == 0 && text.ends_with('$') => text.replace_range(text.len() - 1.., "\u{2}"),
            '{' if depth == 0 => text.push(UNKNOWN),
            _ if depth == 0 => text.push(character),
            _ => {}
        }
        depth = (depth + usize::from(character == '{')).saturating_sub(usize::from(character == '}'));
    }
    text
}

/// What stands between the bracket that starts `text` and its partner, and what follows that. A backslash hides the
/// next character, as in a regular expression.
pub fn bracketed(text: &str, [open, close]: [char; 2]) -> (&str, &str) {
    let (mut depth, mut characters) = (0, text.char_indices());
    while let Some((at, character)) = characters.next() {
        depth += i32::from(character == open) - i32::from(character == close);
        if depth == 0 {
            return (&text[1..at], characters.as_str());
        } else if character == '\\' {
            characters.next();
        }
    }
    (&text[1..], "")
}

/// The segments of a path. Doubled and final slashes make none.
pub fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|segment| !matches!(*segment, "" | "."))
}

/// Whether a segment of a route stands for all the rest of the path.
pub fn is_wildcard(segment: &str) -> bool {
    segment == "**" || segment.starts_with("{*")
}

/// Joins paths into one that starts with a slash and does not end with one. The root is empty.
pub fn join<'a>(paths: impl IntoIterator<Item = &'a str>) -> String {
    paths.into_iter().flat_map(segments).flat_map(|segment| ["/", segment]).collect()
}

/// A path in the form in which routes are compared: tidy, and with a hole for each variable.
pub fn shape(path: &str) -> String {
    join([&*open_template(path)]).replace(ENVIRONMENT, "\u{1}")
}

/// Each way to cut a tidy path in two at a slash, from the shortest start on. No part is empty.
pub fn cuts(path: &str) -> impl Iterator<Item = (&str, &str)> {
    path.match_indices('/').skip(1).map(|(at, _)| path.split_at(at))
}

/// Like [`join`], for the path of a request, which keeps its final slash.
pub fn extend(base: &str, rest: &str) -> String {
    let has_final_slash = if rest.is_empty() { base } else { rest }.ends_with('/');
    join([base, rest]) + if has_final_slash { "/" } else { "" }
}

impl Address {
    pub fn parse(url: &str) -> Self {
        let url = url.trim();
        let (origin, path) = match url.split_once("//") {
            Some((scheme, rest)) if is_scheme(scheme) => {
                let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
                // A password with a slash in it must not be taken for a path.
                let has_user = authority.split_once(':').is_some_and(|(_, port)| port.contains(char::is_alphabetic));
                match rest.rsplit_once('@').filter(|_| has_user && !authority.contains(['@', '['])) {
                    Some((_, public)) => return Self::parse(&format!("{scheme}//{public}")),
                    None => (host(scheme, authority), path),
                }
            }
            _ => match url.chars().next().filter(|first| HOLES.contains(first)) {
                Some(hole) => {
                    let rest = url.trim_start_matches(HOLES);
                    let port_length = if rest.starts_with(':') { rest.find('/').unwrap_or(rest.len()) } else { 0 };
                    (Origin::Hole(hole), &rest[port_length..])
                }
                None => (Origin::Absent, url),
            },
        };
        Self { origin, path: path.split(['?', '#']).next().unwrap_or_default().to_owned() }
    }

    /// The address of `url` for a client whose base URL this is.
    pub fn resolve(&self, url: &str) -> Self {
        let mut address = Self::parse(url);
        let has_base = self.origin != Origin::Absent || !self.path.is_empty();
        match address.origin {
            Origin::Absent => {}
            // After a base, an unknown start is one more segment.
            Origin::Hole(UNKNOWN) if has_base => address.path.insert(0, UNKNOWN),
            _ => return address,
        }
        Self { origin: self.origin.clone(), path: extend(&self.path, &address.path) }
    }

    /// The path as people write it, with `{}` for each hole.
    pub fn shown_path(&self) -> String {
        let path = join([&*self.path]).replace(HOLES, "{}");
        if path.is_empty() { "/".to_owned() } else { path }
    }
}

fn is_scheme(text: &str) -> bool {
    let name = text.strip_suffix(':');
    name.is_some_and(|name| name.chars().all(|it| it.is_ascii_alphabetic() || HOLES.contains(&it)))
        || text.chars().all(|it| HOLES.contains(&it))
}

fn host(scheme: &str, authority: &str) -> Origin {
    let authority = authority.rsplit('@').next().unwrap_or(authority);
    let (name, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((name, port)) => (name, port.parse().map_or(Port::Unknown, Port::Stated)),
        None => (authority, Port::Unstated(if matches!(scheme, "https:" | "wss:") { 443 } else { 80 })),
    };
    match name.chars().next() {
        Some(hole) if name.chars().all(|it| HOLES.contains(&it)) => Origin::Hole(hole),
        _ => Origin::Host { name: name.to_ascii_lowercase(), port },
    }
}
