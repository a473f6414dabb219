//! The routes of a Spring Cloud Gateway, as its settings declare them. Start at [`routes`].

use std::collections::BTreeSet;

use forge_link::http::{
    Method,
    gateway::{GatewayRoute, PathChange},
    url::{self, Address},
};

use super::settings::Settings;

/// In the order in which the gateway tries them.
pub fn routes(settings: &Settings) -> Vec<GatewayRoute> {
    // A route is known by its URI, as in `spring.cloud.gateway.mvc.routes[2].uri`.
    let mut places: BTreeSet<(&str, u32)> = BTreeSet::new();
    for key in settings.values.keys().filter(|key| key.starts_with("spring.cloud.gateway.")) {
        if let Some((root, index)) = key.strip_suffix("].uri").and_then(|key| key.rsplit_once(".routes["))
            && let Ok(index) = index.parse()
        {
            places.insert((root, index));
        }
    }
    let mut keys: Vec<_> = places.into_iter().map(|(root, index)| (root, format!("{root}.routes[{index}]"))).collect();
    keys.sort_by_cached_key(|(_, key)| {
        settings.get(&format!("{key}.order")).and_then(|order| order.parse::<i32>().ok()).unwrap_or_default()
    });
    keys.iter().filter_map(|(root, key)| route(settings, root, key)).collect()
}

fn route(settings: &Settings, root: &str, key: &str) -> Option<GatewayRoute> {
    // The default filters are numbered apart from the route's own, and all run by those numbers.
    let lists = [format!("{root}.defaultfilters"), format!("{key}.filters")];
    let mut filters: Vec<_> = lists.iter().flat_map(|list| rules(settings, list).into_iter().enumerate()).collect();
    filters.sort_by_key(|(number, _)| *number);
    let mut route = GatewayRoute {
        paths: Vec::new(),
        methods: Vec::new(),
        is_conditional: false,
        // The path of a route's URI is ignored.
        target: Address::parse(&url::open_template(&settings.get(&format!("{key}.uri"))?)).origin,
        changes: filters.iter().filter_map(|(_, filter)| path_change(filter)).collect(),
    };
    for predicate in rules(settings, &format!("{key}.predicates")) {
        match predicate.split_once('=') {
            Some(("Path", patterns)) if route.paths.is_empty() => {
                route.paths = patterns.split(',').map(|pattern| pattern.trim().to_owned()).collect();
            }
            Some(("Method", names)) => {
                route.methods.extend(names.split(',').filter_map(|name| name.trim().parse::<Method>().ok()));
            }
            _ => route.is_conditional = true,
        }
    }
    if route.paths.is_empty() {
        route.paths.push("/**".to_owned());
    }
    Some(route)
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

/// `None` for a filter that leaves the path alone.
fn path_change(filter: &str) -> Option<PathChange> {
    let (name, arguments) = filter.split_once('=').unwrap_or((filter, ""));
    let change = match name {
        "StripPrefix" => arguments.trim().parse().map_or(PathChange::Unknown, PathChange::Strip),
        "PrefixPath" if !arguments.is_empty() => PathChange::Prefix(arguments.trim().to_owned()),
        "SetPath" if !arguments.is_empty() && !arguments.contains('{') => PathChange::Set(arguments.trim().to_owned()),
        "RewritePath" => swap(arguments).unwrap_or(PathChange::Unknown),
        "PrefixPath" | "SetPath" | "RedirectTo" | "SetRequestUri" | "RequestHeaderToRequestUri" => PathChange::Unknown,
        _ => return None,
    };
    Some(change)
}

/// Reads only the usual form of `RewritePath`, which swaps one literal start for another:
/// `/old/(?<rest>.*), /new/$\{rest}`.
fn swap(arguments: &str) -> Option<PathChange> {
    let (pattern, replacement) = arguments.split_once(',')?;
    let (from, group) = pattern.trim().trim_start_matches('^').split_once('(')?;
    let from = from.trim_end_matches("/?");
    let (to, reference) = replacement.trim().split_once('$')?;
    let takes_the_rest =
        group.trim_end_matches('$').ends_with(".*)") && !group.contains('(') && !reference.contains('/');
    if !takes_the_rest || from.contains(['*', '+', '?', '[', '\\']) {
        return None;
    }
    Some(PathChange::Swap { from: from.to_owned(), to: to.to_owned() })
}
