//! What a script offers to the others, and the keys under which they find it.

use forge_link::{Key, Scope};
use forge_parse::Facts;

use super::http;
use crate::script::parse::Script;

const GLOBALS: Scope = Scope::named("script globals");
const ROLES: Scope = Scope::named("script roles");

/// Each offer has the expression that declares the name.
pub fn global(name: &str) -> Key {
    GLOBALS.key(name)
}

/// The files that import a framework for servers.
pub fn servers() -> Key {
    ROLES.key("servers")
}

pub fn of(facts: &Facts, offer: &mut dyn FnMut(Key, u32)) {
    let Some(script) = facts.body::<Script>() else { return };
    for &(name, expr) in &script.globals {
        offer(global(&facts[name]), expr.0);
    }
    if script.imports.iter().any(|import| http::is_server_framework(&facts[import.specifier])) {
        offer(servers(), 0);
    }
}
