//! What a Python file offers to the others, and the keys under which they find it.

use forge_link::{Key, Scope};
use forge_parse::Facts;

use crate::python::parse::{
    ir::{Flavor, Module},
    project::Project,
};

const METHODS: Scope = Scope::named("python methods");
const PROPERTIES: Scope = Scope::named("python properties");
const FIXTURES: Scope = Scope::named("python fixtures");
const PACKAGES: Scope = Scope::named("python packages");
const ROOTS: Scope = Scope::named("python roots");
const ROLES: Scope = Scope::named("python roles");

/// The variables by which Django finds its routes.
pub const ROOT_URLCONF: &str = "ROOT_URLCONF";
pub const URL_PATTERNS: &str = "urlpatterns";

pub fn method(name: &str) -> Key {
    METHODS.key(name)
}

pub fn property(name: &str) -> Key {
    PROPERTIES.key(name)
}

pub fn fixture(name: &str) -> Key {
    FIXTURES.key(name)
}

/// The files that import this dotted name, or something below it.
pub fn package(name: &str) -> Key {
    PACKAGES.key(name)
}

/// The files that make their directory a project.
pub fn projects() -> Key {
    ROLES.key("projects")
}

/// The files with a variable that is [`ROOT_URLCONF`] or [`URL_PATTERNS`].
pub fn variable(name: &str) -> Key {
    ROLES.key(name)
}

/// It changes only if the source roots of a project do.
pub fn digest_of_roots(facts: &Facts) -> Option<Key> {
    Some(ROOTS.key(&facts.body::<Project>().map(|project| project.roots.join("\n")).unwrap_or_default()))
}

pub fn of(facts: &Facts, offer: &mut dyn FnMut(Key, u32)) {
    let module = facts.body::<Module>();
    if module.is_none_or(|module| module.is_project_script) {
        offer(projects(), 0);
        digest_of_roots(facts).into_iter().for_each(|digest| offer(digest, 0));
    }
    let Some(module) = module else { return };
    for function in &module.functions {
        let name = &facts[facts[function.declaration].name];
        if function.class.is_some() {
            offer(if function.flavor == Flavor::Property { property(name) } else { method(name) }, 0);
        }
        if let Some(name) = function.fixture {
            offer(fixture(&facts[name]), 0);
        }
    }
    for import in &module.imports {
        let name = &facts[import.module];
        if !name.starts_with('.') {
            name.match_indices('.').for_each(|(end, _)| offer(package(&name[..end]), 0));
            offer(package(name), 0);
        }
    }
    for name in module.globals.iter().map(|global| &facts[global.name]) {
        if matches!(name, ROOT_URLCONF | URL_PATTERNS) {
            offer(variable(name), 0);
        }
    }
}
