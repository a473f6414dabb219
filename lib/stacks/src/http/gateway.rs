//! The routes of a Spring Cloud Gateway, as its settings declare them.

use std::collections::BTreeSet;

use forge_link::http::{
    Method,
    url::{self, Address},
};

use super::{index::Index, settings::Settings};

pub struct Gateway {
    routes: Vec<Route>,
    paths: Index,
}

struct Route {
    target: Address,
    /// Empty for all.
    methods: Vec<Method>,
    /// Whether it also tests what a URL does not show, such as a header.
    is_conditional: bool,
    filters: Vec<String>,
}

impl Gateway {
    /// `None` if the settings have no routes.
    pub fn new(settings: &Settings) -> Option<Self> {
        let keys = settings.values.keys().filter(|key| key.starts_with("spring.cloud.gateway."));
        let places = keys.filter_map(|key| key.strip_suffix("].uri")?.rsplit_once(".routes["));
        let places: BTreeSet<(&str, u32)> =
            places.filter_map(|(root, index)| Some((root, index.parse().ok()?))).collect();
        let mut keys: Vec<_> =
            places.into_iter().map(|(root, index)| (root, format!("{root}.routes[{index}]"))).collect();
        keys.sort_by_cached_key(|(_, key)| {
            settings.get(&format!("{key}.order")).and_then(|order| order.parse::<i32>().ok()).unwrap_or_default()
        });
        let mut gateway = Self { routes: Vec::new(), paths: Index::new() };
        for (root, key) in keys {
            // The default filters are numbered apart from the route's own, and all run by those numbers.
            let lists = [format!("{root}.defaultfilters"), format!("{key}.filters")];
            let mut filters: Vec<_> = lists.iter().flat_map(|it| rules(settings, it).into_iter().enumerate()).collect();
            filters.sort_by_key(|(number, _)| *number);
            let mut route = Route {
                target: Address::parse(&url::open_template(&settings.get(&format!("{key}.uri"))?)),
                methods: Vec::new(),
                is_conditional: false,
                filters: filters.into_iter().map(|(_, filter)| filter).collect(),
            };
            let mut paths = None;
            for predicate in rules(settings, &format!("{key}.predicates")) {
                match predicate.split_once('=') {
                    Some(("Path", patterns)) if paths.is_none() => paths = Some(patterns.to_owned()),
                    Some(("Method", names)) => {
                        route.methods.extend(names.split(',').filter_map(|it| it.trim().parse::<Method>().ok()))
                    }
                    _ => route.is_conditional = true,
                }
            }
            for pattern in paths.as_deref().unwrap_or("/**").split(',') {
                gateway.paths.insert(pattern.trim(), gateway.routes.len(), false);
            }
            gateway.routes.push(route);
        }
        (!gateway.routes.is_empty()).then_some(gateway)
    }

    /// Where a request may go next: by the first route that surely takes it, and any before that may. `None` if one of
    /// them changes the path in a way that is not known.
    pub fn forward(&self, method: Option<Method>, segments: &[&str]) -> Option<Vec<Address>> {
        let mut next = Vec::new();
        for hit in self.paths.find(segments) {
            let route = &self.routes[hit.number];
            if route.methods.is_empty() || method.is_none_or(|method| route.methods.contains(&method)) {
                let path =
                    route.filters.iter().try_fold(url::join(segments.iter().copied()), |path, it| filter(it, path));
                // The path of a route's URI is ignored.
                next.push(Address { origin: route.target.origin.clone(), path: path? });
                if !route.is_conditional && (route.methods.is_empty() || method.is_some()) {
                    break;
                }
            }
        }
        Some(next)
    }
}

/// Each is `Name=arguments` or, where the arguments were not kept, the name alone.
fn rules(settings: &Settings, key: &str) -> Vec<String> {
    let rule = |index| {
        let key = format!("{key}[{index}]");
        settings.get(&key).or_else(|| spelled_out(settings, &key))
    };
    (0..).map_while(rule).collect()
}

/// The short form of a rule that is written as a `name` and its `args`.
fn spelled_out(settings: &Settings, key: &str) -> Option<String> {
    const ARGUMENTS: [&str; 12] = [
        "pattern",
        "patterns",
        "method",
        "methods",
        "parts",
        "prefix",
        "template",
        "regexp",
        "replacement",
        "genkey0",
        "genkey1",
        "genkey2",
    ];
    let name = settings.get(&format!("{key}.name"))?;
    let arguments: Vec<String> = ARGUMENTS.iter().flat_map(|it| settings.list(&format!("{key}.args.{it}"))).collect();
    Some(if arguments.is_empty() { name } else { format!("{name}={}", arguments.join(",")) })
}

fn filter(rule: &str, path: String) -> Option<String> {
    let (name, arguments) = rule.split_once('=').unwrap_or((rule, ""));
    match name {
        "StripPrefix" => Some(url::join(url::segments(&path).skip(arguments.trim().parse().ok()?))),
        "PrefixPath" if !arguments.is_empty() => Some(url::join([arguments.trim(), &path])),
        "SetPath" if !arguments.is_empty() && !arguments.contains('{') => Some(arguments.trim().to_owned()),
        // Only the usual form is followed, which swaps one literal start for another.
        "RewritePath" => {
            let (pattern, replacement) = arguments.split_once(',')?;
            let (from, group) = pattern.trim().trim_start_matches('^').split_once('(')?;
            let (from, to) = (from.trim_end_matches("/?"), replacement.trim().split_once('$')?);
            let takes_the_rest =
                group.trim_end_matches('$').ends_with(".*)") && !group.contains('(') && !to.1.contains('/');
            let is_literal = !from.contains(['*', '+', '?', '[', '\\']);
            (takes_the_rest && is_literal)
                .then(|| path.strip_prefix(from).map_or(path.clone(), |rest| url::join([to.0, rest])))
        }
        "PrefixPath" | "SetPath" | "RedirectTo" | "SetRequestUri" | "RequestHeaderToRequestUri" => None,
        _ => Some(path),
    }
}
