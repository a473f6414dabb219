//! What a script offers to the others, and the keys under which they find it.

use forge_link::{Key, Scope};
use forge_parse::Facts;

use super::http;
use crate::script::parse::Script;

const GLOBALS: Scope = Scope::named("script globals");
const EXPORTS: Scope = Scope::named("script exports");
const ROLES: Scope = Scope::named("script roles");

/// Each offer has the expression that declares the name.
pub fn global(name: &str) -> Key {
    GLOBALS.key(name)
}

/// The files that import a framework for servers.
pub fn servers() -> Key {
    ROLES.key("servers")
}

/// A digest of the names that a script exports, and of whether it may export others.
pub fn exports(facts: &Facts) -> Option<Key> {
    let script = facts.body::<Script>()?;
    let mut digest = format!("{} {}", script.star_exports.len(), script.assigned_export.is_some());
    for &(name, _) in &script.exports {
        digest.extend(["\0", &facts[name]]);
    }
    Some(EXPORTS.key(&digest))
}

pub fn of(facts: &Facts, offer: &mut dyn FnMut(Key, u32)) {
    let Some(script) = facts.body::<Script>() else { return };
    if let Some(key) = exports(facts) {
        offer(key, 0);
    }
    for &(name, expr) in &script.globals {
        offer(global(&facts[name]), expr.0);
    }
    if script.imports.iter().any(|import| http::is_server_framework(&facts[import.specifier])) {
        offer(servers(), 0);
    }
}
