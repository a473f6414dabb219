//! Java with Spring, Lombok and MyBatis, built by Maven or Gradle.

pub mod applications;
mod conventions;
mod discovery;
pub mod formats;
pub(crate) mod link;
pub(crate) mod modules;
pub mod parse;
mod selection;

use forge_link::{Fragment, Repository};
use forge_records::{Adapter, DataFormat};

use self::modules::Modules;
use crate::{Files, Linker, Serving, Stack};

pub static STACK: Stack = Stack {
    files: Files {
        format_of: formats::of,
        data_formats: &[(DataFormat::Xml, &formats::ANY_XML)],
        build_descriptors: &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        generated_directories: &[".gradle"],
        ..Files::NONE
    },
    finders: &[discovery::maven::modules, discovery::gradle::modules],
    selection: Some(&selection::FAMILY),
    component_adapters: &[Adapter::Java],
    root_adapters: &[],
    linker: Some(Linker { link, limitations: &[link::LIMITATIONS, modules::LIMITATIONS] }),
    serving: Some(Serving { hosting: applications::HOSTING, limitations: applications::LIMITATIONS }),
    conventions: Some(&conventions::CONVENTIONS),
    traces: conventions::TRACES,
    deployment: None,
};

fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    let modules = Modules::new(repository);
    let mut fragments = link::link(repository, &modules);
    fragments.push(modules.link());
    fragments.push(applications::report(repository, &modules));
    fragments
}
