//! OpenAPI and Swagger documents, which tell the routes of a server in any language.

mod parse;

use forge_link::{Fragment, Linker, Repository, http::Operation};
use forge_records::{DataFormat, paths};

use self::parse::Document;
use crate::{Files, Stack};

pub static STACK: Stack = Stack {
    files: Files { data_readers: &[(DataFormat::Json, parse::json), (DataFormat::Yaml, parse::yaml)], ..Files::NONE },
    linkers: &[Linker::of_whole(link, &[])],
    ..Stack::UNPARSED
};

fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    let mut fragment = Fragment::default();
    for file in repository.files_with::<Document>() {
        let Some(document) = repository.facts(file).body::<Document>() else { continue };
        if paths::is_test_data(paths::parent(repository.path(file))) {
            continue;
        }
        fragment.traffic.descriptions.operations.extend(document.operations.iter().map(|it| Operation {
            file,
            location: it.position.into(),
            method: it.method,
            base: document.base.clone(),
            path: it.path.clone(),
            name: it.name.clone(),
            format: "openapi".to_owned(),
        }));
    }
    vec![fragment]
}
