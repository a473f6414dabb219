//! Links Java. The [`model`] knows the classes and their members, [`check`] types the code of each file, and the
//! adapters of frameworks read what it found.

mod check;
mod declarations;
mod library;
mod lombok;
mod mocks;
mod model;
mod mybatis;
mod spring;

use bumpalo_herd::Herd;
use forge_link::{Fragment, Limitations, Repository};
use forge_records::{Adapter, graph::FileId};

use self::model::Model;
use crate::jvm::{modules::Modules, parse::java::Unit};

pub const LIMITATIONS: Limitations = &[
    (Adapter::Java, "Reflection, proxies and generated code other than Lombok's are not followed."),
    (
        Adapter::Java,
        "Only the JDK and a few common libraries are known; a chain or a lambda through another stays unresolved.",
    ),
    (Adapter::Java, "A call on an interface leads to the interface's method; which implementation runs is not known."),
    (Adapter::Spring, "Profiles, conditions and bean wiring are not evaluated, so every mapping counts as served."),
    (Adapter::Spring, "A route or a prefix that is computed at run time, or added in another file, is not known."),
];

pub fn link<'a>(repository: &Repository<'a>, modules: &Modules) -> Vec<Fragment<'a>> {
    let files: Vec<FileId> = repository.files().filter(|&file| repository.facts(file).has::<Unit>()).collect();
    if files.is_empty() {
        return Vec::new();
    }
    let herd = Herd::new();
    let model = Model::new(repository, modules, &herd, &files);
    let beans = spring::Beans::default();
    let mut fragments = repository.link_each(&files, |file, fragment| {
        let Some(source) = model.source(file) else { return };
        let arena = herd.get();
        declarations::link(&model, source, &arena, fragment);
        let checked = check::check(&model, source, &arena, fragment);
        spring::link(&model, &beans, source, &checked, &arena, fragment);
    });
    fragments.push(mybatis::link(&model));
    fragments
}
