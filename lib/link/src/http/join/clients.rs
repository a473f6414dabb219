//! What the requests of one client show together, and none of them alone: which backend it talks to, and what
//! becomes of the start of its paths on the way. Start at [`reconsider`].

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{
    Failure,
    backends::BackendId,
    homes::Home,
    router::{Outcome, Router},
    routes::is_fallback,
};
use crate::http::{
    Caller, Hook, Method, Request,
    url::{self, HOLES},
};

/// How many endpoints must fit under another start of the path before that is no coincidence.
const FEWEST_SHIFTED: usize = 8;
/// How many endpoints a client must be known to reach before they speak for its other requests.
const FEWEST_CERTAIN: usize = 3;
/// How many segments a proxy or an application may take from the start of a path.
const LONGEST_PREFIX: usize = 3;

/// The places of some requests, and of their outcomes.
type Members = Vec<usize>;

pub fn reconsider(router: &Router, requests: &[Request], outcomes: &mut [Outcome]) {
    let mut origins: BTreeMap<(Home, Option<String>, Option<&str>), Members> = BTreeMap::new();
    for (index, (request, outcome)) in requests.iter().zip(&*outcomes).enumerate() {
        // A server has a client for each other server that it calls, and their bases are seldom known.
        let name = (request.caller == Caller::Server).then_some(&*request.client);
        if request.caller != Caller::Test && !outcome.is_hinted {
            let key = (router.backends.home(request.file), super::shown_host(&outcome.address), name);
            origins.entry(key).or_default().push(index);
        }
    }
    let mut jury = Jury { router, requests, outcomes };
    let by_base = |members: &[usize]| groups(members, |it| url::flatten(&requests[it].base));
    let mut doubtful = Members::new();
    for mut members in origins.into_values() {
        by_base(&members).for_each(|client| jury.add_prefix(&client));
        for length in 1..=LONGEST_PREFIX {
            for shifted in jury.remove_prefixes(&members, length) {
                jury.settle_ties(&shifted);
                members.retain(|member| shifted.binary_search(member).is_err());
            }
        }
        for client in by_base(&members) {
            jury.trust_whole_paths(&client);
            jury.settle_ties(&client);
            jury.doubt_fallbacks(&client);
            // Bases that are unknown all look alike, so here `api.get` and `api.post` are one client, and `fetch` another.
            for named in groups(&client, |it| requests[it].client.split('.').next()) {
                doubtful.extend(jury.doubt_host(named));
            }
        }
    }
    for of_file in groups(&doubtful, |it| requests[it].file) {
        if jury.lost(&of_file) >= FEWEST_CERTAIN && jury.served(&of_file).len() <= 1 {
            jury.send_elsewhere(&of_file);
        }
    }
}

fn groups<K: Ord, F: Fn(usize) -> K>(members: &[usize], key: F) -> impl Iterator<Item = Members> + use<K, F> {
    let mut groups: BTreeMap<K, Members> = BTreeMap::new();
    members.iter().for_each(|&member| groups.entry(key(member)).or_default().push(member));
    groups.into_values()
}

struct Jury<'j, 'r, 'a> {
    router: &'j Router<'r, 'a>,
    requests: &'j [Request],
    outcomes: &'j mut [Outcome],
}

impl Jury<'_, '_, '_> {
    /// A base that is not known may hold the start that the routes have and the requests lack.
    fn add_prefix(&mut self, members: &[usize]) {
        let under_unknown_base = members.iter().copied().filter(|&it| self.outcomes[it].is_base_unknown);
        let members: Members = under_unknown_base.collect();
        if !self.is_lost(&members) {
            return;
        }
        let shapes: BTreeSet<String> = members.iter().map(|&it| url::shape(&self.outcomes[it].address.path)).collect();
        let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
        for start in shapes.iter().flat_map(|shape| self.router.routes.starts_before(shape)) {
            *votes.entry(start).or_default() += 1;
        }
        let most = votes.values().copied().max().unwrap_or_default();
        // Two starts that fit about as well, such as `/v1` and `/v2`, leave the matter open.
        votes.retain(|_, count| *count * 2 > most);
        if let [start] = Vec::from_iter(votes.into_keys())[..] {
            self.shift(&members, |path| url::extend(start, path));
        }
    }

    /// Something that was not read, such as a gateway's settings, may take a prefix away. Gives the requests of each such.
    fn remove_prefixes(&mut self, members: &[usize], length: usize) -> Vec<Members> {
        let mut by_prefix: BTreeMap<String, Members> = BTreeMap::new();
        for &member in members {
            let path = url::join([&*self.outcomes[member].address.path]);
            if let Some((prefix, _)) = url::cuts(&path).nth(length - 1).filter(|(prefix, _)| !prefix.contains(HOLES)) {
                by_prefix.entry(prefix.to_owned()).or_default().push(member);
            }
        }
        let shorten = |path: &str| {
            let rest = url::join(url::segments(path).skip(length));
            if path.ends_with('/') { rest + "/" } else { rest }
        };
        let groups = by_prefix.into_values();
        groups.filter(|members| self.is_lost(members) && self.shift(members, shorten)).collect()
    }

    /// Whether many requests find no route as they are written, and hardly any finds one.
    fn is_lost(&self, members: &[usize]) -> bool {
        let lost = members.iter().filter(|&&it| has_no_route(&self.outcomes[it])).count();
        let found = members.iter().filter(|&&it| !fits(&self.outcomes[it]).is_empty()).count();
        lost >= FEWEST_SHIFTED && found * 10 <= lost
    }

    /// Routes the lost requests again with other paths, and keeps the outcomes if most of them are then served.
    fn shift(&mut self, members: &[usize], new_path: impl Fn(&str) -> String + Sync) -> bool {
        let lost: Members = members.iter().copied().filter(|&it| has_no_route(&self.outcomes[it])).collect();
        let reroute = |&member: &usize| {
            let outcome = &self.outcomes[member];
            self.router.reroute(&self.requests[member], outcome, &new_path(&outcome.address.path))
        };
        let shifted: Vec<Outcome> = lost.par_iter().map(reroute).collect();
        let served: Vec<&[usize]> = shifted.iter().map(fits).filter(|fits| !fits.is_empty()).collect();
        let is_convincing = served.len() * 2 > lost.len() && BTreeSet::from_iter(served).len() >= FEWEST_SHIFTED;
        if is_convincing {
            lost.into_iter().zip(shifted).for_each(|(member, outcome)| self.outcomes[member] = outcome);
        }
        is_convincing
    }

    /// Where most requests are whole routes, the client's unknown base holds no part of the path.
    fn trust_whole_paths(&mut self, members: &[usize]) {
        let has_base = |it: &usize| !self.requests[*it].base.is_empty();
        let members: Members = members.iter().copied().filter(has_base).collect();
        if self.served(&members).len() < FEWEST_CERTAIN.max(self.lost(&members)) {
            return;
        }
        for member in members {
            if let Err((Failure::UnknownBase, candidates)) = &mut self.outcomes[member].endpoint {
                self.outcomes[member].endpoint = self.router.choose(&self.requests[member], std::mem::take(candidates));
            }
        }
    }

    /// A client with an unknown base and next to no route here is taken to call another product. Unless it is mostly
    /// served here, gives its requests, of which those of some files may still do so.
    fn doubt_host(&mut self, mut client: Members) -> Members {
        client.retain(|&it| self.outcomes[it].is_base_unknown);
        let served = self.served(&client).len();
        // A server's clients call few routes each.
        let is_servers = client.iter().all(|&it| self.requests[it].caller == Caller::Server);
        if is_servers && served == 0 || self.is_lost(&client) && served < FEWEST_CERTAIN {
            self.send_elsewhere(&client);
        }
        if served < self.lost(&client).max(FEWEST_CERTAIN) { client } else { Members::new() }
    }

    /// What fits a route does so by chance.
    fn send_elsewhere(&mut self, members: &[usize]) {
        for &member in members {
            let endpoint = &mut self.outcomes[member].endpoint;
            match endpoint {
                Ok(fit) => *endpoint = Err((Failure::UnknownBase, vec![*fit])),
                Err((failure @ Failure::NoRoute, _)) => *failure = Failure::UnknownHost,
                Err((failure @ Failure::WrongMethod, _)) if members.len() > FEWEST_CERTAIN => {
                    *failure = Failure::UnknownHost;
                }
                Err(_) => {}
            }
        }
    }

    /// How many of some requests have no route here.
    fn lost(&self, members: &[usize]) -> usize {
        let is_elsewhere = |it: usize| matches!(self.outcomes[it].endpoint, Err((Failure::UnknownHost, _)));
        members.iter().filter(|&&it| has_no_route(&self.outcomes[it]) || is_elsewhere(it)).count()
    }

    /// A route for all paths, such as a proxy has, is no handler of a client that talks to other backends.
    fn doubt_fallbacks(&mut self, members: &[usize]) {
        let routes = &self.router.routes;
        let serving = |endpoint: usize| self.router.backends.of(routes.homes[endpoint]);
        let mut specific = self.served(members).into_iter().flatten().copied().collect::<Vec<_>>();
        specific.retain(|&it| !is_fallback(&routes.endpoints[it]));
        let backends = BTreeSet::from_iter(specific.iter().flat_map(|&it| serving(it)));
        for &member in members.iter().filter(|_| specific.len() >= FEWEST_SHIFTED) {
            if let Ok(fit) = self.outcomes[member].endpoint
                && is_fallback(&routes.endpoints[fit])
                && !serving(fit).iter().any(|it| backends.contains(it))
                && routes.homes[fit] != self.router.backends.home(self.requests[member].file)
            {
                self.outcomes[member].endpoint = Err((Failure::UnknownPrefix, vec![fit]));
            }
        }
    }

    /// The distinct routes that some requests have.
    fn served(&self, members: &[usize]) -> BTreeSet<&[usize]> {
        members.iter().map(|&it| fits(&self.outcomes[it])).filter(|fits| !fits.is_empty()).collect()
    }

    fn settle_ties(&mut self, members: &[usize]) {
        let requests = self.requests;
        self.choose_backend(members);
        groups(members, |it| &requests[it].client).for_each(|client| self.choose_method(&client));
    }

    /// A client's default method is the one that the routes have of all its other requests that state none.
    fn choose_method(&mut self, members: &[usize]) {
        let (requests, endpoints) = (self.requests, self.router.routes.endpoints);
        let members = members.iter().copied().filter(|&it| requests[it].hooks.contains(&Hook::DefaultMethod));
        let mut reached: BTreeSet<usize> =
            members.clone().filter_map(|it| self.outcomes[it].endpoint.as_ref().ok().copied()).collect();
        reached.retain(|&it| endpoints[it].method != Method::Any);
        let methods = Vec::from_iter(BTreeSet::from_iter(reached.iter().map(|&it| endpoints[it].method)));
        let ([method], true) = (&methods[..], reached.len() >= FEWEST_CERTAIN) else { return };
        for member in members {
            if let Err((Failure::UnknownMethod, candidates)) = &self.outcomes[member].endpoint
                && let fits @ [_, ..] =
                    &Vec::from_iter(candidates.iter().copied().filter(|&it| endpoints[it].method == *method))[..]
            {
                self.outcomes[member].endpoint = self.router.choose(&requests[member], fits.to_vec());
                self.outcomes[member].is_by_majority = true;
            }
        }
    }

    /// A tie between backends goes to the one that serves nearly all of the client's requests, if the others do not.
    fn choose_backend(&mut self, members: &[usize]) {
        let Router { backends, routes, .. } = self.router;
        let is_tie = |it: &usize| matches!(self.outcomes[*it].endpoint, Err((Failure::Ambiguous, _)));
        let ties: Members = members.iter().copied().filter(is_tie).collect();
        if ties.is_empty() {
            return;
        }
        let serving = |endpoint: usize| backends.of(routes.homes[endpoint]);
        let served = self.served(members);
        let mut counts: BTreeMap<BackendId, usize> = BTreeMap::new();
        for endpoints in &served {
            for &backend in BTreeSet::from_iter(endpoints.iter().flat_map(|&it| serving(it))) {
                *counts.entry(backend).or_default() += 1;
            }
        }
        let total = served.len();
        for member in ties {
            let candidates = fits(&self.outcomes[member]);
            let count = |endpoint: usize| serving(endpoint).iter().map(|it| counts[it]).max().unwrap_or_default();
            let most = candidates.iter().map(|&it| count(it)).max().unwrap_or_default();
            let (winners, rivals): (Vec<usize>, Vec<usize>) = candidates.iter().partition(|&&it| count(it) == most);
            let is_far_behind = |&rival: &usize| count(rival) * 3 <= most * 2 && count(rival) + FEWEST_CERTAIN <= most;
            if most * 10 >= total * 9 && !rivals.is_empty() && rivals.iter().all(is_far_behind) {
                self.outcomes[member].endpoint = self.router.choose(&self.requests[member], winners);
                self.outcomes[member].is_by_majority = true;
            }
        }
    }
}

fn has_no_route(outcome: &Outcome) -> bool {
    matches!(outcome.endpoint, Err((Failure::NoRoute | Failure::UnknownPrefix | Failure::WrongMethod, _)))
}

/// The endpoints that serve a request equally well.
fn fits(outcome: &Outcome) -> &[usize] {
    match &outcome.endpoint {
        Ok(endpoint) => std::slice::from_ref(endpoint),
        Err((Failure::Ambiguous, candidates)) => candidates,
        Err(_) => &[],
    }
}
