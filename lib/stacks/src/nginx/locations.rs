//! What each `location` does with a path. Start at [`read`].

use std::cmp::Reverse;

use forge_link::http::{
    Rewrite, UrlPart,
    url::{Address, ENVIRONMENT, Origin, Port},
};
use forge_parse::sites;
use serde::{Deserialize, Serialize};

use super::directives::Directive;

#[derive(Serialize, Deserialize)]
pub struct Location {
    /// The start of the paths that it takes, or a regular expression for that.
    pub paths: String,
    /// Without any user or path.
    pub origin: String,
    /// It is unknown for a location that is no proxy.
    pub rewrite: Rewrite,
}

/// The locations of each server that has a proxy. An exact one comes first, then the prefixes that are marked `^~`, the
/// regular expressions in their order, and the other prefixes, the longest first.
pub fn read(top: &[Directive]) -> Vec<Location> {
    let (mut upstreams, mut blocks) = (Vec::new(), Vec::new());
    collect(top, &mut upstreams, &mut blocks);
    let mut ranked = Vec::new();
    for (server, directive) in blocks {
        let (rank, written, paths) = match directive.words[1..] {
            ["=", path] => (0, path, format!("{}$", regex::escape(path))),
            ["^~", path] => (1, path, path.to_owned()),
            ["~" | "~*", pattern] if pattern.starts_with('^') => (2, "", pattern.to_owned()),
            ["~" | "~*", pattern] => (2, "", format!("(?:.*){pattern}")),
            [path] if path.starts_with('/') => (3, path, path.to_owned()),
            _ => continue,
        };
        let (origin, rewrite) =
            target(&directive.block, written, &upstreams).unwrap_or((String::new(), Rewrite::Unknown));
        ranked.push(((server, rank, Reverse(written.len())), Location { paths, origin, rewrite }));
    }
    let proxying: Vec<usize> = ranked.iter().filter(|(_, it)| !it.origin.is_empty()).map(|(key, _)| key.0).collect();
    ranked.retain(|(key, _)| proxying.binary_search(&key.0).is_ok());
    ranked.sort_by_key(|(key, _)| *key);
    ranked.into_iter().map(|(_, location)| location).collect()
}

/// Finds the first server of each upstream, and each location with a number for its server.
fn collect<'d>(
    block: &'d [Directive],
    upstreams: &mut Vec<(&'d str, &'d str)>,
    locations: &mut Vec<(usize, &'d Directive<'d>)>,
) {
    let server = locations.len();
    for directive in block {
        match directive.words[..] {
            ["upstream", name] => upstreams.extend(argument(&directive.block, "server").map(|server| (name, server))),
            ["location", ..] => {
                let nested = directive.block.iter().filter(|it| it.words.first() == Some(&"location"));
                locations.extend([directive].into_iter().chain(nested).map(|location| (server, location)));
            }
            _ => collect(&directive.block, upstreams, locations),
        }
    }
}

fn argument<'d>(block: &'d [Directive], name: &str) -> Option<&'d str> {
    block.iter().find(|directive| directive.words.first() == Some(&name))?.words.get(1).copied()
}

/// `prefix` is the part of a path that the location matched, if it is no regular expression.
fn target(block: &[Directive], prefix: &str, upstreams: &[(&str, &str)]) -> Option<(String, Rewrite)> {
    let written = argument(block, "proxy_pass")?;
    let rest = written.split_once("://").map_or(written, |(_, rest)| rest);
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let authority = upstreams.iter().find(|(name, _)| *name == authority).map_or(authority, |(_, server)| server);
    let origin = match Address::parse(&format!("http://{authority}")).origin {
        Origin::Host { name, .. } if name.contains('$') => ENVIRONMENT.to_string(),
        Origin::Host { name, .. } if sites::is_foreign_host(&name) && name.contains(char::is_alphabetic) => {
            return None;
        }
        // An address of the deployment's own network.
        Origin::Host { name, .. } if sites::is_foreign_host(&name) => ENVIRONMENT.to_string(),
        Origin::Host { name, port: Port::Stated(port) } => format!("http://{name}:{port}"),
        Origin::Host { name, .. } => format!("http://{name}"),
        _ => return None,
    };
    let swap =
        |from: &str, to: &str| Rewrite::Replace { from: vec![UrlPart::Text(from.to_owned())], to: to.to_owned() };
    let rewrites: Vec<&[&str]> = block.iter().filter_map(|it| it.words.strip_prefix(&["rewrite"])).collect();
    let rewrite = match rewrites[..] {
        [] if path.is_empty() => Rewrite::Keep,
        [] if !path.contains(['$', '?']) && !prefix.is_empty() => swap(prefix, path),
        // After `break`, the path of `proxy_pass` is ignored.
        [&[pattern, replacement, "break"]] => {
            prefix_swap(pattern, replacement).map_or(Rewrite::Unknown, |(from, to)| swap(from, to))
        }
        _ => Rewrite::Unknown,
    };
    Some((origin, rewrite))
}

/// The two prefixes of a rewrite such as `^/api/(.*)$ /v1/$1`.
fn prefix_swap<'t>(pattern: &'t str, replacement: &'t str) -> Option<(&'t str, &'t str)> {
    let pattern = pattern.trim_start_matches('^').trim_end_matches('$');
    let from = ["/?(.*)", "(.*)", "(.+)", "(/.*)"].iter().find_map(|end| pattern.strip_suffix(end))?;
    let to = replacement.strip_suffix("$1")?;
    let is_literal = |text: &str| !text.contains(['(', '[', '*', '+', '?', '|', '\\', '$', ':']);
    (is_literal(from) && is_literal(to)).then_some((from, to))
}
