//! What the documents of an API add to the routes in the code: the routes of generated interfaces, the prefixes that an
//! application adds as it starts, and the endpoints that no code shows.

use std::collections::BTreeMap;

use forge_records::{
    graph::{Evidence, FileId, Resolution},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::backends::Backends;
use crate::{
    Repository,
    http::{Adjustment, Descriptions, Endpoint, Implementation, Method, Operation, Traffic, url},
};

/// Makes an endpoint of each handler that is named after an operation of the nearest document with such a one.
pub fn add_implementations(repository: &Repository, traffic: &mut Traffic) {
    let plain = |name: &str| name.replace(|it: char| !it.is_alphanumeric(), "").to_lowercase();
    let implementations = std::mem::take(&mut traffic.descriptions.implementations);
    let mut by_name: FxHashMap<String, Vec<&Operation>> = FxHashMap::default();
    for operation in traffic.descriptions.operations.iter().filter(|_| !implementations.is_empty()) {
        by_name.entry(plain(&operation.name)).or_default().push(operation);
    }
    let mut implemented = FxHashSet::default();
    for Implementation { name, endpoint } in implementations {
        let nearness = |it: &Operation| paths::nearness(repository.path(it.file), repository.path(endpoint.file));
        let mut named = by_name.get(&plain(&name)).cloned().unwrap_or_default();
        let nearest = named.iter().map(|it| nearness(it)).max();
        named.retain(|it| Some(nearness(it)) == nearest);
        named.dedup_by_key(|it| (it.method, url::shape(&it.path)));
        match named[..] {
            [operation] => {
                implemented.insert((operation.file, operation.name.clone()));
                let path = url::extend(&endpoint.path, &operation.path);
                traffic.endpoints.push(Endpoint { method: operation.method, path, ..endpoint });
            }
            _ => traffic.adjustments.push((endpoint.file, Adjustment::HidesRoutes)),
        }
    }
    // Where most of a document is implemented so, its other operations have no controller.
    let is_implemented = |it: &Operation| implemented.contains(&(it.file, it.name.clone()));
    let mut surplus: FxHashMap<FileId, i32> = FxHashMap::default();
    for operation in &traffic.descriptions.operations {
        *surplus.entry(operation.file).or_default() += if is_implemented(operation) { 1 } else { -1 };
    }
    traffic.descriptions.operations.retain(|it| !is_implemented(it) && surplus[&it.file] <= 0);
}

/// An operation that an endpoint may be.
struct Candidate<'o> {
    /// What the operation's path has before the endpoint's.
    prefix: &'o str,
    name: &'o str,
}

/// Gives each endpoint whose prefix is added at run time the one that a document shows. `endpoints` are sorted by file.
pub fn complete_prefixes(descriptions: &Descriptions, endpoints: &mut [Endpoint]) {
    let is_partial = |endpoint: &Endpoint| endpoint.evidence.resolution == Resolution::Partial;
    if descriptions.operations.is_empty() || !endpoints.iter().any(is_partial) {
        return;
    }
    let names: FxHashMap<_, &str> =
        descriptions.named_routes.iter().map(|it| ((it.file, it.method, url::shape(&it.path)), &*it.name)).collect();
    let taken_names: FxHashSet<&str> = names.values().copied().collect();
    let mut by_ending: FxHashMap<(Method, String), Vec<Candidate>> = FxHashMap::default();
    for Operation { method, path, name, .. } in &descriptions.operations {
        // Generators tell equal names apart by a number, unless the code already does.
        let numbered = name.rsplit_once('_').filter(|(_, end)| end.parse::<u8>().is_ok());
        let name = numbered.filter(|_| !taken_names.contains(&**name)).map_or(&**name, |it| it.0);
        for (prefix, ending) in [("", &**path)].into_iter().chain(url::cuts(path)) {
            by_ending.entry((*method, url::shape(ending))).or_default().push(Candidate { prefix, name });
        }
    }

    for of_file in endpoints.chunk_by_mut(|one, next| one.file == next.file) {
        let prefixes = |endpoint: &Endpoint| {
            let (method, shape) = (endpoint.method, url::shape(&endpoint.path));
            let own_name = names.get(&(endpoint.file, method, shape.clone()));
            let fits = |it: &&Candidate| own_name.map_or(!taken_names.contains(it.name), |own| *own == it.name);
            let candidates = by_ending.get(&(method, shape)).filter(|_| is_partial(endpoint)).into_iter().flatten();
            let mut prefixes: Vec<&str> = candidates.filter(fits).map(|it| it.prefix).collect();
            prefixes.sort_unstable();
            prefixes.dedup();
            (prefixes, own_name.is_some())
        };
        let choices: Vec<_> = of_file.iter().map(prefixes).collect();
        // The routes of one file mostly share their prefix.
        let mut votes: FxHashMap<&str, usize> = FxHashMap::default();
        choices.iter().flat_map(|(prefixes, _)| prefixes).for_each(|it| *votes.entry(it).or_default() += 1);
        for (endpoint, (mut prefixes, is_named)) in of_file.iter_mut().zip(choices) {
            let most = prefixes.iter().map(|it| votes[it]).max().unwrap_or_default();
            prefixes.retain(|it| votes[it] == most);
            // One ending that is alike proves nothing.
            if let [prefix] = prefixes[..]
                && (is_named || most > 1)
            {
                endpoint.path = url::extend(prefix, &endpoint.path);
                endpoint.startup_segments += url::segments(prefix).take(u8::MAX.into()).count() as u8;
                endpoint.evidence = Evidence::DECLARED;
            }
        }
    }
}

/// The operations that no code is known to serve, each once. A document of a backend whose routes are all known has none:
/// what it says beyond those is out of date.
pub fn unserved(operations: Vec<Operation>, endpoints: &[Endpoint], backends: &Backends) -> Vec<Operation> {
    if operations.is_empty() {
        return operations;
    }
    // Each with whether its backend may have routes that are not known.
    let mut served: FxHashMap<(Method, String), bool> = FxHashMap::default();
    for endpoint in endpoints {
        for backend in backends.of(backends.home(endpoint.file)).iter().map(|&id| &backends.all[id]) {
            for context in ["", backend.context_path.as_deref().unwrap_or_default()] {
                let shape = url::shape(&url::join([context, &endpoint.path]));
                *served.entry((endpoint.method, shape)).or_default() |= backend.hides_routes;
            }
        }
    }
    let mut documents: BTreeMap<FileId, Vec<Operation>> = BTreeMap::new();
    operations.into_iter().for_each(|operation| documents.entry(operation.file).or_default().push(operation));

    let (mut unserved, mut seen) = (Vec::new(), FxHashSet::default());
    for operations in documents.into_values() {
        let (count, mut hides_routes, mut rest) = (operations.len(), false, Vec::new());
        for operation in operations {
            let shapes =
                [url::join([&*operation.base, &operation.path]), operation.path.clone()].map(|it| url::shape(&it));
            let mut keys =
                [operation.method, Method::Any].into_iter().flat_map(|it| shapes.clone().map(|shape| (it, shape)));
            match keys.find_map(|key| served.get(&key)) {
                Some(hides) => hides_routes |= hides,
                None => rest.push((shapes[0].clone(), operation)),
            }
        }
        if hides_routes || rest.len() * 2 > count {
            rest.retain(|(shape, operation)| seen.insert((operation.method, shape.clone())));
            unserved.extend(rest.into_iter().map(|(_, operation)| operation));
        }
    }
    unserved
}
