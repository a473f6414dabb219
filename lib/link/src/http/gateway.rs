//! The routes of a Spring Cloud Gateway, as its settings declare them.

use std::collections::BTreeSet;

use super::{
    Method,
    index::Index,
    settings::Settings,
    url::{self, Address},
};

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
        let mut gateway = Self { routes: Vec::new(), paths: Index::new() };
        for (root, index) in places {
            let key = format!("{root}.routes[{index}]");
            let mut route = Route {
                target: Address::parse(&url::open_template(&settings.get(&format!("{key}.uri"))?)),
                methods: Vec::new(),
                is_conditional: false,
                filters: [format!("{root}.defaultfilters"), format!("{key}.filters")]
                    .iter()
                    .flat_map(|it| rules(settings, it))
                    .collect(),
            };
            for predicate in rules(settings, &format!("{key}.predicates")) {
                match predicate.split_once('=') {
                    Some(("Path", patterns)) => {
                        patterns.split(',').for_each(|it| gateway.paths.insert(it.trim(), gateway.routes.len()))
                    }
                    Some(("Method", names)) => {
                        route.methods.extend(names.split(',').filter_map(|it| it.trim().parse::<Method>().ok()))
                    }
                    _ => route.is_conditional = true,
                }
            }
            gateway.routes.push(route);
        }
        (!gateway.routes.is_empty()).then_some(gateway)
    }

    /// Where a request may go next: by the first route that surely takes it, and any before that may. `None` stands
    /// for a route that changes the path in a way that is not known.
    pub fn forward(&self, method: Option<Method>, segments: &[&str]) -> Vec<Option<Address>> {
        let mut next = Vec::new();
        for (index, _) in self.paths.find(segments) {
            let route = &self.routes[index];
            if route.methods.is_empty() || method.is_none_or(|method| route.methods.contains(&method)) {
                let path =
                    route.filters.iter().try_fold(url::join(segments.iter().copied()), |path, it| filter(it, path));
                // The path of a route's URI is ignored.
                next.push(path.map(|path| Address { origin: route.target.origin.clone(), path }));
                if !route.is_conditional && (route.methods.is_empty() || method.is_some()) {
                    break;
                }
            }
        }
        next
    }
}

/// Each is `Name=arguments` or, where the arguments were not kept, the name alone.
fn rules(settings: &Settings, key: &str) -> Vec<String> {
    let rule =
        |index| settings.get(&format!("{key}[{index}]")).or_else(|| settings.get(&format!("{key}[{index}].name")));
    (0..).map_while(rule).collect()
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
        "PrefixPath" | "SetPath" | "RedirectTo" => None,
        _ => Some(path),
    }
}
