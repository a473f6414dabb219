//! What a Java file offers to the others, and the keys under which they find it.

use bumpalo_herd::Herd;
use forge_link::{Key, Scope};
use forge_parse::Facts;
use forge_records::graph::FileId;

use super::{jaxrs, model::Source, spring};

const PACKAGES: Scope = Scope::named("java packages");
const MEMBER_CLASSES: Scope = Scope::named("java member classes");
const METHODS: Scope = Scope::named("java methods");
const ROLES: Scope = Scope::named("java roles");

/// The scope of the top-level classes of a package. Each offer has the place of the class in its file.
pub fn package(name: &str) -> Scope {
    PACKAGES.inner(name)
}

pub fn member_class(name: &str) -> Key {
    MEMBER_CLASSES.key(name)
}

pub fn method(name: &str) -> Key {
    METHODS.key(name)
}

/// The files that may hold a `@Bean` method for an HTTP client.
pub fn client_beans() -> Key {
    ROLES.key("client beans")
}

/// The files that name JAX-RS's `@ApplicationPath`.
pub fn application_paths() -> Key {
    ROLES.key("application paths")
}

/// The files that declare something called `main`.
pub fn main_classes() -> Key {
    ROLES.key("main classes")
}

pub fn of(facts: &Facts, offer: &mut dyn FnMut(Key, u32)) {
    let herd = Herd::new();
    let source = Source::new(FileId(0), facts, &herd.get());
    source.classes.offer(offer);
    for declared in &source.unit.methods {
        offer(method(source.name_of(declared.declaration)), 0);
    }
    if facts.declarations.iter().any(|declaration| &facts[declaration.name] == "main") {
        offer(main_classes(), 0);
    }
    if jaxrs::may_state_application_path(&source) {
        offer(application_paths(), 0);
    }
    if spring::may_provide_client(&source) {
        offer(client_beans(), 0);
    }
}
