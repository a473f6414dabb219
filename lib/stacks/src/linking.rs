//! Joins the facts of all files into a graph. Start at [`link`].

use std::collections::BTreeSet;

use forge_link::{
    Assembly, Fragment, Repository,
    http::{self, Traffic},
};
use forge_parse::Parsed;
use forge_records::{
    Adapter,
    graph::{Graph, Limitation},
};
use rayon::prelude::*;

use crate::{Linker, STACKS, Serving};

/// Equal facts give an equal graph, whatever the number of threads.
pub fn link(parsed: &Parsed) -> Graph {
    link_with(parsed, Traffic::default())
}

/// Also routes endpoints and requests that no file reports, so that routing can be tested apart from any language.
pub fn link_with(parsed: &Parsed, mut traffic: Traffic) -> Graph {
    let repository = Repository::new(parsed);
    let linkers: Vec<&Linker> = STACKS.iter().filter_map(|stack| stack.linker.as_ref()).collect();
    let (mut assembly, fragments): (_, Vec<Fragment>) = rayon::join(
        || Assembly::new(&repository, parsed),
        || linkers.par_iter().flat_map_iter(|linker| (linker.link)(&repository)).collect(),
    );
    assembly.merge(fragments);
    traffic.absorb(assembly.take_traffic(), |node| node);
    let serving: Vec<&Serving> = STACKS.iter().filter_map(|stack| stack.serving.as_ref()).collect();
    let hostings: Vec<_> = serving.iter().map(|serving| &serving.hosting).collect();
    assembly.merge(vec![http::join(&repository, &hostings, traffic)]);

    let adapters = adapters_in_use(parsed);
    let lists =
        linkers.iter().flat_map(|linker| linker.limitations).chain(serving.iter().map(|serving| &serving.limitations));
    let limitations = (lists.copied().flatten().filter(|(adapter, _)| adapters.contains(adapter)))
        .map(|&(adapter, message)| Limitation { adapter, message: message.to_owned() })
        .collect();
    let versions = adapters.into_iter().map(|adapter| (adapter, env!("CARGO_PKG_VERSION").to_owned())).collect();
    assembly.finish(versions, limitations)
}

fn adapters_in_use(parsed: &Parsed) -> BTreeSet<Adapter> {
    let declared = parsed.origin.manifest.components.iter().flat_map(|component| component.adapters.iter().copied());
    let mut adapters: BTreeSet<Adapter> = declared.collect();
    adapters.extend(parsed.files.iter().map(|file| file.record.adapter));
    adapters
}
