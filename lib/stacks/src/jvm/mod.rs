//! Java with Spring, Lombok and MyBatis, built by Maven or Gradle.

pub mod applications;
mod conventions;
mod discovery;
pub mod formats;
pub(crate) mod link;
pub(crate) mod modules;
pub mod parse;
mod selection;
mod unfollowed;

use forge_link::{Fragment, Linker, Repository};
use forge_records::{Adapter, DataFormat};

use self::modules::Modules;
use crate::{Files, Stack};

pub static STACK: Stack = Stack {
    files: Files {
        format_of: formats::of,
        data_readers: &[(DataFormat::Xml, parse::mybatis::parse)],
        build_descriptors: &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        generated_directories: &[".gradle"],
        ..Files::NONE
    },
    finders: &[discovery::maven::modules, discovery::gradle::modules],
    selection: Some(&selection::FAMILY),
    component_adapters: &[Adapter::Java],
    root_adapters: &[],
    linkers: &[link::LINKER, Linker::of_whole(link_builds, &[modules::LIMITATIONS, applications::LIMITATIONS])],
    hosting: Some(applications::HOSTING),
    conventions: Some(&conventions::CONVENTIONS),
    traces: conventions::TRACES,
    unfollowed: unfollowed::ALL,
    deployment: None,
};

fn link_builds<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    let modules = Modules::new(repository);
    vec![modules.link(), applications::report(repository, &modules)]
}
