//! Finds the endpoints that fit a path, among the backends that a request can reach. Start at [`Routes::search`].

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

use forge_records::graph::{FileId, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    backends::{BackendId, Backends},
    homes::Home,
    index::{Hit, Index},
    patterns::Patterns,
    precedence::{self, Rival},
};
use crate::{
    Repository,
    http::{Endpoint, FinalSlash, Method, Precedence, Wildcard, detours::Served, url},
};

/// An endpoint's place among all endpoints.
pub type EndpointId = usize;

pub struct Routes<'r, 'a> {
    backends: &'r Backends<'r, 'a>,
    /// Sorted by file.
    pub endpoints: &'r [Endpoint],
    pub homes: Vec<Home>,
    /// Whether each endpoint is declared by a test, for its own use.
    is_fixture: Vec<bool>,
    patterns: Vec<Patterns>,
    index: Index,
    /// The paths without what their application adds as it starts.
    bare_index: Index,
    context_paths: FxHashSet<&'r str>,
    /// The starts of paths, such as `/api/v1`, that a base URL commonly holds.
    pub api_prefixes: BTreeSet<String>,
    /// The shape of each proper end of each path, with all that stands before it in some path.
    endings: OnceLock<FxHashMap<String, BTreeSet<String>>>,
}

#[derive(Clone, Copy)]
pub struct Query<'q> {
    pub method: Option<Method>,
    pub segments: &'q [&'q str],
    pub has_final_slash: bool,
    /// The file that makes the request.
    pub file: FileId,
    /// Whether the path may lack the backend's context path.
    pub may_omit_context: bool,
    /// Whether it lacks what the application adds as it starts, such as a prefix for all routes.
    pub is_bare: bool,
    pub accepts: &'q dyn Fn(BackendId, EndpointId) -> bool,
}

#[derive(Default)]
pub struct Findings<'r> {
    /// The endpoints that each backend may choose. No list is empty.
    pub best: BTreeMap<BackendId, Vec<Rival<'r>>>,
    /// Those that would fit but for a final slash.
    pub wrong_slash: Vec<EndpointId>,
    /// Those whose path fits, but not their method.
    pub wrong_method: Vec<EndpointId>,
    /// Those that fit only if a pattern does that cannot be read.
    pub doubtful: Vec<EndpointId>,
}

impl<'r, 'a> Routes<'r, 'a> {
    pub fn new(
        repository: &Repository,
        backends: &'r Backends<'r, 'a>,
        endpoints: &'r [Endpoint],
        patterns: Vec<Patterns>,
    ) -> Self {
        let mut routes = Self {
            backends,
            endpoints,
            homes: Vec::new(),
            is_fixture: Vec::new(),
            patterns,
            index: Index::new(),
            bare_index: Index::new(),
            context_paths: backends.all.iter().filter_map(|it| it.context_path.as_deref()).collect(),
            api_prefixes: BTreeSet::new(),
            endings: OnceLock::new(),
        };
        for of_file in endpoints.chunk_by(|one, next| one.file == next.file) {
            let (file, count) = (of_file[0].file, routes.homes.len() + of_file.len());
            let has_tests = repository.facts(file).declarations.iter().any(|it| it.kind == NodeKind::Test);
            routes.homes.resize(count, backends.home(file));
            routes.is_fixture.resize(count, has_tests || repository.path(file).contains("src/test/"));
        }
        for (id, endpoint) in endpoints.iter().enumerate().filter(|(_, it)| !it.path.contains("${")) {
            routes.index.insert(&endpoint.path, id, endpoint.rules.ignores_case);
            for skipped in 1..=usize::from(endpoint.startup_segments) {
                let bare = url::join(url::segments(&endpoint.path).skip(skipped));
                routes.bare_index.insert(&bare, id, endpoint.rules.ignores_case);
            }
            let start: Vec<&str> = url::segments(&endpoint.path).take(3).take_while(|it| is_api_segment(it)).collect();
            routes.api_prefixes.extend((1..=start.len()).map(|length| url::join(start[..length].iter().copied())));
        }
        routes
    }

    pub fn search(&self, query: Query) -> Findings<'r> {
        let mut findings = Findings::default();
        let mut fitting: BTreeMap<BackendId, Vec<_>> = BTreeMap::new();
        for (context, rest) in self.splits(query.segments) {
            let index = if query.is_bare { &self.bare_index } else { &self.index };
            let mut hits: Vec<_> = index.find(rest).into_iter().map(|hit| (hit, rest, query)).collect();
            let with_empty_end = if query.has_final_slash { [rest, &[""]].concat() } else { Vec::new() };
            if query.has_final_slash {
                let takes_it = |hit: &Hit| {
                    let rules = self.endpoints[hit.number].rules;
                    rules.last_variable_may_be_empty
                        && rules.final_slash != FinalSlash::Ignored
                        && !hit.ends_in_wildcard
                };
                let more = index.find(&with_empty_end).into_iter().filter(takes_it);
                hits.extend(more.map(|hit| (hit, &with_empty_end[..], Query { has_final_slash: false, ..query })));
            }
            for (hit, rest, query) in hits {
                let (id, endpoint, patterns) = (hit.number, &self.endpoints[hit.number], &self.patterns[hit.number]);
                if self.is_fixture[id] && endpoint.file != query.file || !wildcard_is_filled(endpoint, hit, rest, query)
                {
                    continue;
                }
                match patterns.admit(rest) {
                    Some(true) => {}
                    Some(false) => continue,
                    None => findings.doubtful.push(id),
                }
                let is_slash_read = !hit.ends_in_wildcard && !rest.is_empty();
                let rival = Rival {
                    id,
                    endpoint,
                    method_rank: method_rank(query.method, endpoint.method),
                    has_literal: hit.has_literal,
                    is_limited: patterns.is_limited(),
                    is_assumed: patterns.meet_hole(rest),
                    differs_in_slash: is_slash_read && patterns.has_final_slash != query.has_final_slash,
                };
                let is_slash_refused = is_slash_read
                    && !endpoint.rules.final_slash.admits(patterns.has_final_slash, query.has_final_slash);
                let serving = self.backends.of(self.homes[id]).iter().copied();
                for backend in serving.filter(|&it| self.has_context(it, &context, query) && (query.accepts)(it, id)) {
                    if is_slash_refused {
                        if rival.method_rank.is_some() {
                            findings.wrong_slash.push(id);
                        }
                    } else if rival.method_rank.is_none() && endpoint.rules.precedence != Precedence::LeftmostPath {
                        findings.wrong_method.push(id);
                    } else {
                        // A test's own routes come first, and then those under a context path.
                        fitting.entry(backend).or_default().push(((!self.is_fixture[id], context.is_empty()), rival));
                    }
                }
            }
        }
        for (backend, fitting) in fitting {
            let nearest = fitting.iter().map(|(distance, _)| *distance).min();
            let rivals = fitting.into_iter().filter(|(distance, _)| Some(*distance) == nearest).map(|(_, rival)| rival);
            let mut winners = precedence::winners(rivals.collect(), query.method.is_some());
            findings.wrong_method.extend(winners.extract_if(.., |it| it.method_rank.is_none()).map(|it| it.id));
            if !winners.is_empty() {
                findings.best.insert(backend, winners);
            }
        }
        findings
    }

    /// How a backend's routes take a path that starts with its context path, under any method.
    pub fn served(&self, backend: BackendId, path: &str, file: FileId) -> Served {
        let findings = self.search(Query {
            method: None,
            segments: &url::segments(path).collect::<Vec<_>>(),
            has_final_slash: false,
            file,
            may_omit_context: self.backends.all[backend].context_path.is_none(),
            is_bare: false,
            accepts: &|id, _| id == backend,
        });
        let served = |winner: &Rival| match (winner.has_literal, winner.endpoint.path.contains(['{', '*'])) {
            (false, _) => Served::ByAnyPath,
            (true, true) => Served::ByVariables,
            (true, false) => Served::Literally,
        };
        findings.best.values().flatten().map(served).max().unwrap_or(Served::No)
    }

    /// Each way to read a path as some backend's context path and the rest.
    pub fn splits<'s>(&self, segments: &'s [&'s str]) -> impl Iterator<Item = (String, &'s [&'s str])> {
        const LONGEST_CONTEXT: usize = 8;
        let splits = (0..=segments.len().min(LONGEST_CONTEXT))
            .map(|at| (url::join(segments[..at].iter().copied()), &segments[at..]));
        splits.filter(|(context, _)| context.is_empty() || self.context_paths.contains(&**context))
    }

    pub fn has_context(&self, backend: BackendId, context: &str, query: Query) -> bool {
        self.backends.all[backend].context_path.as_deref() == Some(context)
            || (context.is_empty() && query.may_omit_context)
    }

    pub fn declares_endpoints(&self, file: FileId) -> bool {
        self.endpoints.binary_search_by_key(&file, |endpoint| endpoint.file).is_ok()
    }

    /// Whether the endpoint's whole path is also the end of a longer one.
    pub fn is_ending(&self, id: EndpointId) -> bool {
        self.starts_before(&url::shape(&self.endpoints[id].path)).next().is_some()
    }

    /// Whether a path, or an end of it, would be a route if a value in it were some word.
    pub fn may_have(&self, path: &str) -> bool {
        let segments: Vec<&str> = url::segments(path).collect();
        path.contains(url::HOLES) && (0..segments.len()).any(|start| self.index.may_fit(&segments[start..]))
    }

    /// The starts of the paths that end in a [shape](url::shape).
    pub fn starts_before(&self, ending: &str) -> impl Iterator<Item = &str> + use<'_> {
        let endings = self.endings.get_or_init(|| {
            let mut endings: FxHashMap<String, BTreeSet<String>> = FxHashMap::default();
            for endpoint in self.endpoints {
                for (start, end) in url::cuts(&url::shape(&endpoint.path)) {
                    endings.entry(end.to_owned()).or_default().insert(start.to_owned());
                }
            }
            endings
        });
        endings.get(ending).into_iter().flatten().map(String::as_str)
    }
}

/// Whether the wildcard of a route, if it has one, took as much as its router asks for.
fn wildcard_is_filled(endpoint: &Endpoint, hit: Hit, segments: &[&str], query: Query) -> bool {
    match endpoint.rules.wildcard {
        _ if !hit.is_wildcard_empty => true,
        Wildcard::Nothing => true,
        Wildcard::Slash => hit.ends_in_wildcard && (query.has_final_slash || segments.is_empty()),
        Wildcard::Segment => false,
    }
}

/// How closely an endpoint's method fits, where less is closer.
fn method_rank(requested: Option<Method>, served: Method) -> Option<u8> {
    match (requested, served) {
        (None, _) => Some(0),
        (Some(requested), _) if requested == served => Some(0),
        (Some(Method::Head), Method::Get) => Some(1),
        (_, Method::Any) => Some(2),
        _ => None,
    }
}

/// Whether a route takes all paths, or all those of an API, as `/*`, `/{tenant}/*` and `/api/**` do.
pub fn is_fallback(endpoint: &Endpoint) -> bool {
    let mut segments = url::segments(&endpoint.path);
    segments.next_back().is_some_and(url::is_wildcard)
        && segments.all(|segment| is_api_segment(segment) || segment.starts_with('{') && segment.ends_with('}'))
}

pub fn is_api_segment(segment: &str) -> bool {
    matches!(segment, "api" | "rest") || segment.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok())
}
