//! nginx as a reverse proxy: where its `location` blocks send a request.

mod directives;
mod locations;

use forge_link::{
    Fragment, Linker, Repository,
    http::{Proxy, UrlPart},
};
use forge_parse::{Body, FactsBuilder};
use forge_records::{DataFormat, paths};
use serde::{Deserialize, Serialize};

use crate::{Files, Stack};

pub static STACK: Stack = Stack {
    files: Files { data_readers: &[(DataFormat::Ini, read)], ..Files::NONE },
    linkers: &[Linker::of_whole(link, &[])],
    ..Stack::UNPARSED
};

/// In the order in which nginx tries them.
#[derive(Serialize, Deserialize)]
struct Locations(Vec<locations::Location>);

fn read(builder: &mut FactsBuilder) {
    if builder.text.contains("proxy_pass") {
        builder.set_body(Locations(locations::read(&directives::parse(builder.text))));
    }
}

fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    let mut fragment = Fragment::default();
    for file in repository.files_with::<Locations>() {
        let Some(Locations(locations)) = repository.facts(file).body() else { continue };
        if paths::is_test_data(paths::parent(repository.path(file))) {
            continue;
        }
        fragment.traffic.reverse_proxies.extend(locations.iter().map(|location| Proxy {
            file,
            prefix: vec![UrlPart::Text(location.paths.clone())],
            is_route: false,
            target: vec![UrlPart::Text(location.origin.clone())],
            rewrite: location.rewrite.clone(),
        }));
    }
    vec![fragment]
}

impl Body for Locations {
    const KIND: &'static str = "nginx";
}
