//! Links Go. The [`model`] finds what packages declare, a [`Checker`] types the code of one file, and [`web`] follows
//! routers and URLs through it.

mod calls;
mod check;
mod edges;
mod implementations;
mod library;
mod members;
mod model;
mod offers;
mod types;
mod web;

use bumpalo_herd::Herd;
use forge_link::{Fragment, Limitations, Linker, Repository, Scope};
use forge_parse::Body;
use forge_records::Adapter;

pub use self::model::usual_name;
use self::{check::Checker, model::Model};
use super::{modules::Modules, parse::Unit};
use crate::ROUTING_LIMITATION;

const LIMITATIONS: Limitations = &[
    (Adapter::Go, "Reflection, templates, assembly, C and generated code that is not in the tree are not followed."),
    (Adapter::Go, "A value that comes out of a generic library other than the standard one has no known type."),
    (Adapter::Go, "A call on an interface leads to the interface's method; which implementation runs is not known."),
    (Adapter::Go, "Of declarations for several builds, a use leads to that for Linux on amd64 without tags."),
    (Adapter::Go, "Conditions are not evaluated, so every route counts as served. A prefix from settings is left out."),
    (Adapter::Go, ROUTING_LIMITATION),
];

pub const LINKER: Linker = Linker { bodies: &[Unit::KIND], offers: offers::of, link, limitations: &[LIMITATIONS] };

fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    if !repository.is_offered(Scope::body::<Unit>()) {
        return Vec::new();
    }
    let herd = Herd::new();
    let model = Model::new(repository, repository.prepare(|| Modules::of(repository)));
    let mut fragments = repository.link_each::<Unit>(|file, fragment| {
        let arena = herd.get();
        let source = model.source(file, &arena);
        let mut checker = Checker::new(&model, &arena, Some(source));
        edges::link(&mut checker, source, fragment);
        implementations::link(&mut checker, source, fragment);
        web::link_file(&mut checker, source, fragment);
    });
    fragments.push(web::link_routes(&mut Checker::new(&model, &herd.get(), None)));
    fragments
}

/// Whether a text has code that may add routes.
pub fn may_add_routes(bytes: &[u8]) -> bool {
    let facts = super::SOURCE.parse(bytes);
    facts.body::<Unit>().is_none_or(|unit| web::may_route(&facts, unit, &unit.nodes))
}
