//! The rules by which development servers and reverse proxies forward requests.

use forge_records::paths;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::{Failure, index::Index};
use crate::{
    Repository,
    http::{
        Proxy, Rewrite,
        url::{self, Address, ENVIRONMENT, HOLES, Origin},
    },
};

/// The rules of each directory, in the order in which they are tried.
pub struct Proxies<'r>(FxHashMap<&'r str, Vec<Rule<'r>>>);

/// The rules of each file, by its path.
pub struct ReverseProxies<'r>(Vec<(&'r str, Vec<Rule<'r>>)>);

struct Rule<'r> {
    paths: Paths,
    target: Address,
    rewrite: &'r Rewrite,
}

/// The paths that a rule takes.
enum Paths {
    Starting(String),
    Matching(Regex),
    OfRoute(Index),
}

impl<'r> Proxies<'r> {
    pub fn new(repository: &Repository<'r>, proxies: &'r [Proxy]) -> Self {
        let mut rules: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for proxy in proxies {
            rules.entry(paths::parent(repository.path(proxy.file))).or_default().push(Rule::new(proxy));
        }
        Self(rules)
    }

    /// Where the first rule that takes a relative path sends it.
    pub fn forward(&self, caller: &str, path: &str) -> Option<Result<Address, Failure>> {
        forward(self.rules(caller), path)
    }

    /// The target of the only rule whose prefix comes from the environment, as the base of a client then does too.
    pub fn environment_target(&self, caller: &str) -> Option<&Address> {
        let mut rules = self
            .rules(caller)
            .iter()
            .filter(|rule| matches!(&rule.paths, Paths::Starting(it) if it.starts_with(ENVIRONMENT)));
        rules.next().filter(|_| rules.next().is_none()).map(|rule| &rule.target)
    }

    fn rules(&self, caller: &str) -> &[Rule<'r>] {
        paths::ancestors(caller).find_map(|directory| self.0.get(directory)).map_or(&[], Vec::as_slice)
    }
}

impl<'r> ReverseProxies<'r> {
    pub fn new(repository: &Repository<'r>, proxies: &'r [Proxy]) -> Self {
        let files = proxies.chunk_by(|one, next| one.file == next.file);
        Self(files.map(|all| (repository.path(all[0].file), all.iter().map(Rule::new).collect())).collect())
    }

    /// Where the files that lie nearest to the caller send a relative path.
    pub fn forward(&self, caller: &str, path: &str) -> Vec<Address> {
        let nearest = self.0.iter().map(|(file, _)| paths::nearness(file, caller)).max();
        let files = self.0.iter().filter(|(file, _)| Some(paths::nearness(file, caller)) == nearest);
        files.filter_map(|(_, rules)| forward(rules, path)?.ok()).collect()
    }
}

impl<'r> Rule<'r> {
    fn new(Proxy { prefix, is_route, target, rewrite, .. }: &'r Proxy) -> Self {
        Self {
            paths: Paths::new(&url::flatten(prefix), *is_route),
            target: Address::parse(&url::flatten(target)),
            rewrite,
        }
    }
}

fn forward(rules: &[Rule], path: &str) -> Option<Result<Address, Failure>> {
    let rule = rules.iter().find(|rule| rule.paths.have(path))?;
    let path = match rule.rewrite {
        Rewrite::Keep => path.to_owned(),
        Rewrite::Replace { from, to } => match url::flatten(from) {
            from if from.contains(HOLES) => return Some(Err(Failure::UnknownRewrite)),
            from => path.strip_prefix(&from).map_or_else(|| path.to_owned(), |rest| [to, rest].concat()),
        },
        Rewrite::Drop => String::new(),
        Rewrite::Unknown => return Some(Err(Failure::UnknownRewrite)),
    };
    // A target that says nothing is as good as one from the environment.
    let origin = match &rule.target.origin {
        // A rule for a route sends a path with no host to its own server.
        Origin::Absent if matches!(rule.paths, Paths::OfRoute(_)) && !rule.target.path.is_empty() => Origin::Absent,
        Origin::Absent | Origin::Hole(_) => Origin::Hole(ENVIRONMENT),
        host => host.clone(),
    };
    Some(Ok(Address { origin, path: url::extend(&rule.target.path, &path) }))
}

impl Paths {
    fn new(written: &str, is_route: bool) -> Self {
        if is_route && !written.contains(HOLES) {
            let mut index = Index::new();
            index.insert(written, 0, false);
            return Self::OfRoute(index);
        }
        let start = literal_start(written);
        if start.contains(['(', '[', '|', '$', '+', '?', '\\'])
            && !start.contains(HOLES)
            && let Ok(regex) = Regex::new(&format!("^{}", written.trim_start_matches('^')))
        {
            return Self::Matching(regex);
        }
        Self::Starting(start)
    }

    fn have(&self, path: &str) -> bool {
        match self {
            Self::Starting(start) => path.starts_with(start),
            Self::Matching(regex) => regex.is_match(path),
            Self::OfRoute(index) => !index.find(&url::segments(path).collect::<Vec<_>>()).is_empty(),
        }
    }
}

/// A prefix without the marks that a regular expression or a glob puts around it.
fn literal_start(prefix: &str) -> String {
    let prefix = prefix.trim_start_matches('^').replace("\\/", "/");
    ["(.*)", ".*", "**", "*"].iter().find_map(|end| prefix.strip_suffix(end)).unwrap_or(&prefix).to_owned()
}
