//! Joins the facts of all files into a graph. Start at [`link`].
//!
//! The linker reads no file and keeps nothing between runs, so an updated map is the same as a cold one. Each
//! language resolves its own files in parallel and hands back [`Fragment`]s, which are merged in a fixed order.

mod assembly;
mod docker;
mod fragment;
mod http;
mod java;
mod modules;
mod repository;
mod script;
mod test_edges;

use std::collections::BTreeSet;

use forge_parse::stream::Parsed;
use forge_records::{
    Adapter,
    graph::{Graph, Limitation},
};

pub use crate::http::traffic;
use crate::{assembly::Assembly, fragment::Fragment, http::Traffic, modules::Modules, repository::Repository};

/// Changes whenever this crate's code does.
pub const FINGERPRINT: &str = env!("FORGE_FINGERPRINT");

/// Equal facts give an equal graph, whatever the number of threads.
pub fn link(parsed: &Parsed) -> Graph {
    link_with(parsed, Traffic::default())
}

/// Also routes endpoints and requests that no file reports, so that routing can be tested apart from any language.
pub fn link_with(parsed: &Parsed, mut traffic: Traffic) -> Graph {
    let repository = Repository::new(parsed);
    let modules = Modules::new(&repository);
    let (mut assembly, (java, script)) = rayon::join(
        || Assembly::new(&repository, parsed),
        || rayon::join(|| java::link(&repository, &modules), || script::link(&repository)),
    );
    let (containers, deployment) = docker::link(&repository);
    assembly.merge(java.into_iter().chain(script).chain([modules.link()]).chain(containers).collect());
    traffic.absorb(assembly.take_traffic(), |node| node);
    let routes = http::link(&repository, &modules, &deployment, traffic);
    assembly.merge(vec![routes]);

    let adapters = adapters_in_use(parsed);
    let limitations = [
        script::LIMITATIONS,
        script::VUE_LIMITATIONS,
        script::NUXT_LIMITATIONS,
        java::LIMITATIONS,
        modules::LIMITATIONS,
        http::LIMITATIONS,
        docker::LIMITATIONS,
    ]
    .concat();
    let limitations = (limitations.into_iter().filter(|(adapter, _)| adapters.contains(adapter)))
        .map(|(adapter, message)| Limitation { adapter, message: message.to_owned() })
        .collect();
    let versions = adapters.into_iter().map(|adapter| (adapter, env!("CARGO_PKG_VERSION").to_owned())).collect();
    assembly.finish(versions, limitations)
}

/// What the adapters of a module cannot see.
type Limitations = &'static [(Adapter, &'static str)];

fn adapters_in_use(parsed: &Parsed) -> BTreeSet<Adapter> {
    let declared = parsed.origin.manifest.components.iter().flat_map(|component| component.adapters.iter().copied());
    let mut adapters: BTreeSet<Adapter> = declared.collect();
    adapters.extend(parsed.files.iter().map(|file| file.record.adapter));
    adapters
}
