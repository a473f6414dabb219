//! What an application does with a path before its routes get it: redirects, filters and rewrites. Start at
//! [`Detours::follow`].

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::url::{self, Address, HOLES, Origin};

/// Redirects can lead in a circle.
const MOST_REDIRECTS: usize = 4;

/// A rule by which an application sends some of its requests elsewhere.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detour {
    pub stage: Stage,
    pub source: Source,
    pub target: Target,
}

/// When a rule is tried, from first to last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// The client asks again, so the new path meets every rule.
    Redirect,
    Filter,
    BeforeRoutes,
    /// Only if no route without variables has the path.
    BeforeVariables,
    /// Only if no route has the path.
    AfterRoutes,
}

/// The paths that a rule takes. They have the context path, and no final slash. The default takes all.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// A regular expression.
    pub pattern: String,
    /// Regular expressions for the paths that it leaves alone.
    pub exceptions: Vec<String>,
    /// Whether a variable takes only some values, so that one which is known only at run time may or may not fit.
    pub is_limited: bool,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// Every request goes to this URL, in which `${name}` is a group of the source's pattern.
    Always(String),
    /// Some requests go to this path, which lacks the context path.
    Sometimes(String),
    Unknown,
}

/// Where the rules leave a request.
pub enum Course {
    Unchanged,
    /// Without an origin, it is for the routes of the same application.
    Moved(Address),
    Unknown,
}

/// The best route that an application has for a path, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Served {
    No,
    /// By a route with no text of its own, such as `/**`.
    ByAnyPath,
    ByVariables,
    Literally,
}

/// The rules of one application, in the order in which they are tried.
#[derive(Default)]
pub struct Detours(Vec<Rule>);

struct Rule {
    detour: Detour,
    /// `None` if it cannot be read, and so may take any path.
    pattern: Option<Regex>,
    exceptions: Vec<Regex>,
}

impl Source {
    pub fn holding(text: &str) -> Self {
        Self { pattern: regex::escape(text.trim_end_matches('/')), ..Self::default() }
    }
}

impl Target {
    /// For code that sends some requests to `url`, which has holes. `None` if that only turns them away, as to a page
    /// for signing in: those that it lets through still reach their handler.
    pub fn of_filter(url: &str) -> Option<Self> {
        const REFUSALS: [&str; 11] =
            ["login", "signin", "logout", "auth", "sso", "error", "unauthorized", "forbidden", "401", "403", "404"];
        let path = url.split(['?', '#']).next().unwrap_or_default();
        let is_refusal = |segment: &str| {
            let name = segment.split('.').next().unwrap_or_default().replace(['-', '_'], "");
            REFUSALS.contains(&name.to_lowercase().as_str())
        };
        if url::segments(path).next_back().is_some_and(is_refusal) {
            None
        } else if path.starts_with('/') && !path.starts_with("//") && !path.contains(HOLES) {
            Some(Self::Sometimes(path.to_owned()))
        } else {
            Some(Self::Unknown)
        }
    }
}

impl Detours {
    pub fn add(&mut self, detour: Detour) {
        let place = self.0.partition_point(|rule| rule.detour.stage <= detour.stage);
        let pattern = Regex::new(&detour.source.pattern).ok();
        let exceptions = detour.source.exceptions.iter().filter_map(|text| Regex::new(text).ok()).collect();
        self.0.insert(place, Rule { detour, pattern, exceptions });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `written` and the paths that `served` is asked about start with `context`.
    pub fn follow(&self, context: &str, written: &str, served: &dyn Fn(&str) -> Served) -> Course {
        let mut moved: Option<Address> = None;
        let mut path = url::join([written]);
        let (mut rules, mut redirects) = (self.0.iter(), 0);
        // Once a rule of the last two stages has moved the request, any route takes it before the next rule does.
        let mut is_late = false;
        while let Some(rule) = rules.next() {
            let Detour { stage, source, target } = &rule.detour;
            let Some(pattern) = &rule.pattern else { return Course::Unknown };
            let Some(groups) = pattern.captures(&path) else { continue };
            if rule.exceptions.iter().any(|exception| exception.is_match(&path)) {
                continue;
            }
            match stage {
                Stage::BeforeVariables if !is_late && served(&path) == Served::Literally => break,
                _ if (is_late || *stage == Stage::AfterRoutes) && served(&path) != Served::No => break,
                _ => {}
            }
            let template = match target {
                // A page, such as the one that a single-page application shows for all its paths, is no other handler.
                Target::Sometimes(other) => {
                    let is_api = url::segments(other).next() == Some("api");
                    let other = url::join([context, other]);
                    if other != path && (is_api || served(&other) > Served::ByAnyPath) {
                        return Course::Unknown;
                    }
                    continue;
                }
                Target::Always(template) if !(source.is_limited && path.contains(HOLES)) => template,
                _ => return Course::Unknown,
            };
            let mut url = String::new();
            groups.expand(template, &mut url);
            let mut address = Address::parse(&url);
            path = url::join([&*address.path]);
            address.path = if template.ends_with('/') { format!("{path}/") } else { path.clone() };
            if address.origin != Origin::Absent {
                return Course::Moved(address);
            }
            moved = Some(address);
            match stage {
                Stage::Redirect if redirects == MOST_REDIRECTS => return Course::Unknown,
                Stage::Redirect => (rules, redirects) = (self.0.iter(), redirects + 1),
                Stage::Filter | Stage::BeforeRoutes => {}
                Stage::BeforeVariables | Stage::AfterRoutes => is_late = true,
            }
        }
        moved.map_or(Course::Unchanged, Course::Moved)
    }
}
