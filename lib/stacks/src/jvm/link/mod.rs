//! Links Java. The [`model`] knows the classes and their members, [`check`] types the code of each file, and the
//! adapters of frameworks read what it found.

mod annotations;
mod check;
mod controllers;
mod declarations;
mod jaxrs;
mod library;
mod lombok;
mod micronaut;
mod mocks;
mod model;
mod mybatis;
mod offers;
mod spring;
mod values;

use bumpalo_herd::Herd;
use forge_link::{Fragment, Limitations, Linker, Repository, Scope};
use forge_parse::Body;
use forge_records::Adapter;

use self::model::Model;
pub use self::offers::main_classes;
use crate::jvm::parse::java::Unit;

const LIMITATIONS: Limitations = &[
    (Adapter::Java, "Reflection, proxies and generated code other than Lombok's are not followed."),
    (
        Adapter::Java,
        "Only the JDK and a few common libraries are known; a chain or a lambda through another stays unresolved.",
    ),
    (Adapter::Java, "A call on an interface leads to the interface's method; which implementation runs is not known."),
    (Adapter::Spring, "Profiles, conditions and bean wiring are not evaluated, so every mapping counts as served."),
    (Adapter::Spring, "A route or a prefix that is computed at run time, or added in another file, is not known."),
];

pub const LINKER: Linker = Linker { bodies: &[Unit::KIND], offers: offers::of, link, limitations: &[LIMITATIONS] };

fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    if !repository.is_offered(Scope::body::<Unit>()) {
        return Vec::new();
    }
    let herd = Herd::new();
    let model = Model::new(repository, &herd);
    let mut fragments = repository.link_each::<Unit>(|file, fragment| {
        let (source, arena) = (model.source(file), herd.get());
        declarations::link(&model, source, &arena, fragment);
        let checked = check::check(&model, source, &arena, fragment);
        spring::link(&model, source, &checked, &arena, fragment);
        jaxrs::link(&model, source, &arena, fragment);
        micronaut::link(&model, source, &arena, fragment);
    });
    fragments.push(mybatis::link(&model));
    fragments
}
