//! What a script offers to the others, and the keys under which they find it.

use forge_link::{Key, Scope};
use forge_parse::Facts;

use super::http;
use crate::script::parse::{Script, angular::Kind};

const GLOBALS: Scope = Scope::named("script globals");
const EXPORTS: Scope = Scope::named("script exports");
const TEMPLATES: Scope = Scope::named("angular templates");
const ANGULAR_MODULES: Scope = Scope::named("angular modules");
const ROLES: Scope = Scope::named("script roles");

/// Each offer has the expression that declares the name.
pub fn global(name: &str) -> Key {
    GLOBALS.key(name)
}

/// The scripts with an Angular component whose template is a file of this name. Each offer has the class.
pub fn template(file_name: &str) -> Key {
    TEMPLATES.key(file_name)
}

/// The scripts with an `NgModule` that have a name for a class. All of them offer the empty name.
pub fn angular_modules(name: &str) -> Key {
    ANGULAR_MODULES.key(name)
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
    let decorated = script.angular.iter().flat_map(|angular| &angular.classes);
    for (it, import) in decorated.clone().filter_map(|it| Some((it, it.template?))) {
        offer(template(forge_records::paths::file_name(&facts[script[import].specifier])), it.class.0);
    }
    if decorated.into_iter().any(|it| it.kind == Kind::Module) {
        let names = script.bindings.iter().filter(|it| it.is_top_level).map(|it| &facts[it.name]);
        names.chain([""]).for_each(|name| offer(angular_modules(name), 0));
    }
    if script.imports.iter().any(|import| http::is_server_framework(&facts[import.specifier])) {
        offer(servers(), 0);
    }
}
