//! Recorded requests: an HTTP Archive (HAR 1.2), or a plain list.

use forge_lookup::target::RouteTable;
use forge_parse::words;
use forge_records::graph::NodeKind;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::{Either, Outcome, Sink};
use crate::{redaction, runtime::FactKind};

#[derive(Deserialize)]
pub struct Archive {
    log: Option<Box<Archive>>,
    entries: Option<Vec<Entry>>,
}

/// A flat entry has the fields that an archive keeps in `request` and `response`.
#[derive(Deserialize)]
pub struct Entry {
    request: Option<Box<Entry>>,
    response: Option<Box<Entry>>,
    method: Option<String>,
    url: Option<String>,
    path: Option<String>,
    status: Option<i64>,
}

pub(super) fn requests(export: Either<Archive, Entry>, sink: &mut Sink) -> Outcome {
    let entries = match export {
        Either::Array(entries) => entries,
        Either::Object(archive) => {
            archive.log.and_then(|log| log.entries).or(archive.entries).ok_or("it has no entries")?
        }
    };
    let routes = RouteTable::new(sink.place.graph.nodes().filter(|node| node.kind() == NodeKind::Endpoint));
    let vocabulary = sink.place.graph.files().flat_map(|file| file.terms()).map(|term| term.0).collect();
    let mut seen = FxHashSet::default();
    for (entry, number) in entries.iter().zip(1..) {
        let request = entry.request.as_deref().unwrap_or(entry);
        let method = request.method.as_deref().filter(|method| method.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let (Some(method), Some(url)) = (method, request.url.as_ref().or(request.path.as_ref())) else {
            return Err(format!("entry {number} lacks a method, or a url or path"));
        };
        // Browsers record 0 for a request that got no answer.
        let status = entry.response.as_deref().unwrap_or(entry).status.filter(|status| (100..600).contains(status));
        if let Some(path) = path_of(url).filter(|path| seen.insert((method, *path, status))) {
            let method = method.to_ascii_uppercase();
            sink.add_http(
                FactKind::HttpRequest,
                &method,
                template(&method, path, &routes, &vocabulary),
                status.map(|it| it as u16),
            );
        }
    }
    Ok(())
}

/// The path alone. `None` for what no server was asked for, such as a `data:` URL.
fn path_of(url: &str) -> Option<&str> {
    let url = url.split(['?', '#']).next()?;
    let authority = match url.split_once("//") {
        Some((scheme, rest)) if matches!(&*scheme.to_ascii_lowercase(), "" | "http:" | "https:" | "ws:" | "wss:") => {
            rest
        }
        _ if url.starts_with('/') => return Some(url),
        _ => return None,
    };
    Some(authority.find('/').map_or("/", |start| &authority[start..]))
}

/// The path with its values replaced. Where the map knows the route, that says which segments they are. Elsewhere a
/// segment stays only if it is made of the repository's own words, since a name or a password looks like any word.
fn template(method: &str, path: &str, routes: &RouteTable, vocabulary: &FxHashSet<u32>) -> String {
    // What follows a semicolon is a parameter, such as a session id.
    let segments: Vec<&str> =
        path.split('/').filter_map(|it| it.split(';').next()).filter(|it| !it.is_empty()).collect();
    let (prefix, served) = routes.serving_after_prefix(&format!("{method} /{}", segments.join("/")));
    let route = served.first().and_then(|endpoint| endpoint.name().split_once(' ')).map(|(_, path)| path);
    let guessed = segments.iter().take(if route.is_some() { prefix } else { usize::MAX });
    let is_known = |segment: &str| {
        let is_version = segment.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
        is_version || words::text_terms(segment).iter().all(|term| vocabulary.contains(&term.0))
    };
    let guessed =
        guessed.map(|segment| if is_known(segment) && !redaction::is_value(segment) { segment } else { "{id}" });
    let known = route.into_iter().flat_map(|route| route.split('/')).filter(|segment| !segment.is_empty());
    format!("/{}", guessed.chain(known).collect::<Vec<_>>().join("/"))
}
