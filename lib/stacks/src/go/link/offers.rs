//! What a Go file offers to the others, and the keys under which they find it. A parser does not know its file's
//! directory, so packages of one name share their keys, and whoever asks keeps the offers of one directory.

use forge_link::{Key, Scope};
use forge_parse::Facts;

use super::web;
use crate::go::parse::{Node, Unit};

const PACKAGES: Scope = Scope::named("go packages");
const RECEIVERS: Scope = Scope::named("go receivers");
const METHODS: Scope = Scope::named("go methods");
const INTERFACES: Scope = Scope::named("go interfaces");
const ROLES: Scope = Scope::named("go roles");

/// Each file of a package of this name.
pub fn package(name: &str) -> Key {
    PACKAGES.key(name)
}

/// What a package declares under a name, as a method of `receiver` unless that is empty. The place is among the globals.
pub fn global(package: &str, receiver: &str, name: &str) -> Key {
    let scope = PACKAGES.inner(package);
    if receiver.is_empty() { scope.key(name) } else { scope.inner(receiver).key(name) }
}

/// Each method of a type, with its place among the globals.
pub fn methods_of(package: &str, receiver: &str) -> Key {
    RECEIVERS.inner(package).key(receiver)
}

/// The files with a method of this name, on any type.
pub fn method(name: &str) -> Key {
    METHODS.key(name)
}

/// The interfaces that are filed under this name, each with its node. That is the longest name among an interface's own
/// methods, since few types have it. An interface without any is filed under each that it embeds.
pub fn interfaces(name: &str) -> Key {
    INTERFACES.key(name)
}

/// The globals whose code may add routes.
pub fn routing() -> Key {
    ROLES.key("routing")
}

pub fn package_of(facts: &Facts) -> Option<Key> {
    Some(package(&facts[facts.body::<Unit>()?.package]))
}

pub fn of(facts: &Facts, offer: &mut dyn FnMut(Key, u32)) {
    let Some(unit) = facts.body::<Unit>() else { return };
    let own = &facts[unit.package];
    offer(package(own), 0);
    for (declared, place) in unit.globals.iter().zip(0..) {
        let (receiver, name) = (&facts[declared.receiver], &facts[declared.name]);
        offer(global(own, receiver, name), place);
        if !receiver.is_empty() {
            offer(methods_of(own, receiver), place);
            offer(method(name), 0);
        }
    }
    web::routing_globals(facts, unit).for_each(|place| offer(routing(), place));
    for (node, place) in unit.nodes.iter().zip(0..) {
        let &Node::Interface(members, _) = node else { continue };
        let methods = || unit[members].iter().filter(|it| !it.is_embedded).map(|it| &facts[it.name]);
        methods().for_each(|name| offer(method(name), 0));
        match methods().max_by_key(|name| name.len()) {
            Some(name) => offer(interfaces(name), place),
            None => unit[members].iter().for_each(|embedded| offer(interfaces(&facts[embedded.name]), place)),
        }
    }
}
