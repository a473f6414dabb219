//! The rules by which development servers forward requests.

use forge_records::paths;
use rustc_hash::FxHashMap;

use super::{
    Failure, Proxy, Rewrite,
    url::{self, Address, ENVIRONMENT, HOLES, Origin},
};
use crate::Repository;

/// The rules of each directory, in the order in which they are tried.
pub struct Proxies<'r>(FxHashMap<&'r str, Vec<Rule<'r>>>);

struct Rule<'r> {
    prefix: String,
    target: Address,
    rewrite: &'r Rewrite,
}

impl<'r> Proxies<'r> {
    pub fn new(repository: &Repository<'r>, proxies: &'r [Proxy]) -> Self {
        let mut rules: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for Proxy { file, prefix, target, rewrite } in proxies {
            let rule = Rule {
                prefix: literal_start(&url::flatten(prefix)),
                target: Address::parse(&url::flatten(target)),
                rewrite,
            };
            rules.entry(paths::parent(repository.path(*file))).or_default().push(rule);
        }
        Self(rules)
    }

    /// Where the first rule that takes a relative path sends it.
    pub fn forward(&self, caller: &str, path: &str) -> Option<Result<Address, Failure>> {
        let rule = self.rules(caller).iter().find(|rule| path.starts_with(&rule.prefix))?;
        let path = match rule.rewrite {
            Rewrite::Keep => path.to_owned(),
            Rewrite::Replace { from, to } => match url::flatten(from) {
                from if from.contains(HOLES) => return Some(Err(Failure::UnknownRewrite)),
                from => path.strip_prefix(&from).map_or_else(|| path.to_owned(), |rest| [to, rest].concat()),
            },
            Rewrite::Unknown => return Some(Err(Failure::UnknownRewrite)),
        };
        // A target that says nothing is as good as one from the environment.
        let origin = match &rule.target.origin {
            Origin::Absent | Origin::Hole(_) => Origin::Hole(ENVIRONMENT),
            host => host.clone(),
        };
        Some(Ok(Address { origin, path: url::join([&*rule.target.path, &path]) }))
    }

    /// The target of the only rule whose prefix comes from the environment, as the base of a client then does too.
    pub fn environment_target(&self, caller: &str) -> Option<&Address> {
        let mut rules = self.rules(caller).iter().filter(|rule| rule.prefix.starts_with(ENVIRONMENT));
        rules.next().filter(|_| rules.next().is_none()).map(|rule| &rule.target)
    }

    fn rules(&self, caller: &str) -> &[Rule<'r>] {
        paths::ancestors(caller).find_map(|directory| self.0.get(directory)).map_or(&[], Vec::as_slice)
    }
}

/// A prefix without the marks that a regular expression or a glob puts around it.
fn literal_start(prefix: &str) -> String {
    let prefix = prefix.trim_start_matches('^').replace("\\/", "/");
    ["(.*)", ".*", "**", "*"].iter().find_map(|end| prefix.strip_suffix(end)).unwrap_or(&prefix).to_owned()
}
