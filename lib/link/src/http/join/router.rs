//! Follows one request from its URL to the endpoint that serves it. Start at [`Router::route`].

use forge_records::manifest::HttpClient;

use super::{
    Failure,
    backends::{Backend, BackendId, Backends},
    hints::Hints,
    homes::Home,
    hosts::Hosts,
    patterns::Patterns,
    precedence::Rival,
    proxies::{Proxies, ReverseProxies},
    routes::{EndpointId, Findings, Query, Routes, is_api_segment, is_fallback},
};
use crate::{
    Repository,
    http::{
        Caller, Hook, Request, Traffic, UrlPart,
        detours::Course,
        url::{self, Address, ENVIRONMENT, HOLES, Origin, Port, UNKNOWN},
    },
};

/// Gateways can forward to each other.
const MOST_GATEWAYS: usize = 2;

pub struct Router<'r, 'a> {
    repository: &'r Repository<'a>,
    pub backends: &'r Backends<'r, 'a>,
    pub routes: Routes<'r, 'a>,
    hosts: Hosts<'r>,
    proxies: Proxies<'r>,
    reverse_proxies: ReverseProxies<'r>,
    hints: Hints<'r, 'a>,
}

/// What became of a request.
pub struct Outcome {
    /// As the caller sends it.
    pub address: Address,
    pub endpoint: Result<EndpointId, Miss>,
    pub is_hinted: bool,
    pub is_base_unknown: bool,
    /// Whether the client's other requests chose the backend or the method.
    pub is_by_majority: bool,
}

/// Why no endpoint was chosen, and those that came close.
pub type Miss = (Failure, Vec<EndpointId>);

/// The endpoints that a request may reach. There is at least one.
type Fits = Result<Vec<EndpointId>, Miss>;

/// One request on its way.
struct Journey<'j, 'r, 'a> {
    router: &'j Router<'r, 'a>,
    request: &'j Request,
    /// The path of the file that makes it.
    caller: &'a str,
    home: Home,
    /// The component that the manifest says has its routes.
    api_component: Option<&'a str>,
    has_final_slash: bool,
    is_base_unknown: bool,
    /// Whether it has come to a backend that has routes which are not known.
    met_hidden_routes: bool,
    gateways_passed: usize,
    /// The backends whose rules have moved it on its way here. They do not move it again.
    moved_by: Vec<BackendId>,
    was_moved: bool,
}

/// The backends that a request can reach.
type Reach<'f> = &'f dyn Fn(BackendId) -> bool;

impl<'r, 'a> Router<'r, 'a> {
    pub fn new(
        repository: &'r Repository<'a>,
        backends: &'r Backends<'r, 'a>,
        traffic: &'r Traffic,
        patterns: Vec<Patterns>,
    ) -> Self {
        Self {
            repository,
            backends,
            routes: Routes::new(repository, backends, &traffic.endpoints, patterns),
            hosts: Hosts::new(&repository.parsed.scan.header.origin, &backends.all, &traffic.services),
            proxies: Proxies::new(repository, &traffic.proxies),
            reverse_proxies: ReverseProxies::new(repository, &traffic.reverse_proxies),
            hints: Hints::new(repository),
        }
    }

    pub fn route(&self, request: &Request) -> Outcome {
        let (caller, home) = (self.repository.path(request.file), self.backends.home(request.file));
        let [base, url] = [&request.base, &request.url].map(|url| match url::flatten(url) {
            text if text.contains('{') && self.backends.has_url_templates(home, caller) => {
                url::open_template(&self.backends.fill_in(home, &text))
            }
            text => text,
        });
        let mut outcomes = Vec::new();
        for hook in &request.hooks {
            if let Hook::Appends(suffix) = hook {
                outcomes.push(self.through_hooks(request, &base, &(url.clone() + &url::flatten(suffix))));
            }
        }
        let mut reached: Vec<EndpointId> =
            outcomes.iter().filter_map(|it| it.endpoint.as_ref().ok()).copied().collect();
        reached.sort_unstable();
        reached.dedup();
        let outcome = outcomes.into_iter().min_by_key(|outcome| match outcome.endpoint {
            Ok(_) => 0,
            Err((Failure::Ambiguous, _)) => 1,
            Err((Failure::UnknownUrl, _)) => 3,
            Err(_) => 2,
        });
        match outcome {
            None => self.through_hooks(request, &base, &url),
            Some(outcome) if reached.len() > 1 => {
                Outcome { endpoint: Err((Failure::UnknownRewrite, reached)), ..outcome }
            }
            Some(outcome) => outcome,
        }
    }

    /// What would become of a request if it came to the backends with another path.
    pub fn reroute(&self, request: &Request, earlier: &Outcome, path: &str) -> Outcome {
        let mut journey = Journey { is_base_unknown: true, ..self.journey(request, None, path) };
        let fits = match journey.search(path, &|_| true, false) {
            Err((Failure::NoRoute, _)) => {
                journey.search(path, &|id| self.backends.all[id].context_path.is_none(), true)
            }
            fits => fits,
        };
        journey.outcome(earlier.address.clone(), fits)
    }

    fn through_hooks(&self, request: &Request, base: &str, url: &str) -> Outcome {
        let hint = self.hints.find(request);
        let written = self.follow(request, hint, base, url);
        // The manifest's base stands for all that the client puts before a URL.
        let has_stated_base = hint.is_some_and(|hint| hint.base_path.is_some());
        let mut prefixes = Vec::new();
        for hook in &request.hooks {
            match hook {
                _ if matches!(written.endpoint, Err((Failure::UnknownUrl | Failure::ForeignHost, _))) => {}
                Hook::Rewrites(text) if url.contains(text) || written.address.path.contains(text) => {
                    return Outcome { endpoint: Err(Failure::UnknownRewrite.into()), ..written };
                }
                Hook::Prefixes(prefix) if !has_stated_base && Address::parse(url).origin == Origin::Absent => {
                    prefixes.push(url::flatten(prefix));
                }
                _ => {}
            }
        }
        let prefixed = match &prefixes[..] {
            [] => return written,
            [prefix] => self.follow(request, hint, base, &[prefix, url].concat()),
            _ => return Outcome { endpoint: Err(Failure::UnknownRewrite.into()), ..written },
        };
        // The hook may leave some requests alone, so its prefix decides only where the request has no other route.
        match (&prefixed.endpoint, &written.endpoint) {
            (Ok(with), Ok(without)) if with == without => prefixed,
            (Ok(with), Ok(without)) => {
                Outcome { endpoint: Err((Failure::UnknownRewrite, vec![*with, *without])), ..written }
            }
            (Err(_), Ok(without)) => Outcome { endpoint: Err((Failure::UnknownRewrite, vec![*without])), ..written },
            (_, Err(_)) => prefixed,
        }
    }

    fn follow(&self, request: &Request, hint: Option<&'a HttpClient>, base: &str, url: &str) -> Outcome {
        let address = hint.map_or_else(|| Address::parse(base).resolve(url), |hint| hinted_address(hint, base, url));
        let mut journey = self.journey(request, hint, &address.path);
        // In `host + ":" + port + path`, the last hole is the path.
        let is_opaque = !request.url.is_empty() && request.url.iter().all(|part| *part == UrlPart::Unknown)
            || address.path.is_empty() && url.split('?').next().is_some_and(|path| path.ends_with(UNKNOWN));
        let fits = if is_opaque { Err(Failure::UnknownUrl.into()) } else { journey.start(&address) };
        Outcome { is_hinted: hint.is_some(), ..journey.outcome(address, fits) }
    }

    fn journey<'j>(&'j self, request: &'j Request, hint: Option<&'a HttpClient>, path: &str) -> Journey<'j, 'r, 'a> {
        Journey {
            router: self,
            request,
            caller: self.repository.path(request.file),
            home: self.backends.home(request.file),
            api_component: hint.and_then(|hint| hint.api_component.as_deref()),
            has_final_slash: path.ends_with('/'),
            is_base_unknown: false,
            met_hidden_routes: false,
            gateways_passed: 0,
            moved_by: Vec::new(),
            was_moved: false,
        }
    }

    /// Several endpoints of one handler are no tie.
    pub fn choose(&self, request: &Request, mut fits: Vec<EndpointId>) -> Result<EndpointId, Miss> {
        fits.sort_unstable();
        fits.dedup();
        let endpoints = self.routes.endpoints;
        let first = &endpoints[fits[0]];
        if fits[1..].iter().all(|&id| first.handler.is_some() && endpoints[id].handler == first.handler) {
            return Ok(fits[0]);
        }
        let is_method_open = request.method.is_none() && fits.iter().any(|&id| endpoints[id].method != first.method);
        Err((if is_method_open { Failure::UnknownMethod } else { Failure::Ambiguous }, fits))
    }
}

/// The hint's base path takes the place of whatever base the code gives its client.
fn hinted_address(hint: &HttpClient, base: &str, url: &str) -> Address {
    let (mut base, own) = (Address::parse(base), Address::parse(url));
    let is_open = |origin: &Origin| matches!(origin, Origin::Hole(_));
    if hint.api_component.is_some() && !is_open(&base.origin) {
        base.origin = Origin::Absent;
    }
    match hint.base_path.as_deref() {
        Some(path) if !matches!(own.origin, Origin::Host { .. }) => {
            let origin = if is_open(&base.origin) { Origin::Absent } else { base.origin };
            Address { origin, path: url::extend(path, &own.path) }
        }
        _ => base.resolve(url),
    }
}

impl Journey<'_, '_, '_> {
    fn outcome(self, address: Address, fits: Fits) -> Outcome {
        let endpoint = match fits {
            Ok(fits) => self.router.choose(self.request, fits),
            Err((Failure::NoRoute, _)) if self.met_hidden_routes => Err(Failure::UnknownPrefix.into()),
            Err((Failure::WrongMethod, near)) if self.met_hidden_routes => Err((Failure::UnknownPrefix, near)),
            // What was assumed of the URL may be what is wrong.
            Err((Failure::NoRoute | Failure::WrongMethod | Failure::WrongSlash, candidates))
                if self.request.hooks.contains(&Hook::Unread) =>
            {
                Err((Failure::UnknownPrefix, candidates))
            }
            Err(miss) => Err(miss),
        };
        Outcome { address, endpoint, is_hinted: false, is_base_unknown: self.is_base_unknown, is_by_majority: false }
    }

    fn start(&mut self, address: &Address) -> Fits {
        let Address { origin, path } = address;
        match (origin, self.request.caller) {
            (Origin::Absent | Origin::Hole(_), Caller::Test) => self.in_test(path),
            (Origin::Host { port: Port::Unknown, name }, Caller::Test) if name == "localhost" => self.in_test(path),
            (Origin::Absent, Caller::Script) => self.relative(path),
            (Origin::Absent, Caller::Server) => self.under_unknown_base(path, ENVIRONMENT),
            _ => self.send(address),
        }
    }

    /// Follows an address whose origin is not the caller's own.
    fn send(&mut self, Address { origin, path }: &Address) -> Fits {
        match origin {
            Origin::Host { name, port } => match self.router.hosts.find(name, *port, self.caller) {
                Ok(reached) => self.search(path, &|id| reached.contains(&id), self.request.caller == Caller::Test),
                Err(Failure::UnknownHost | Failure::UnknownPort) if self.api_component.is_some() => {
                    self.search(path, &|_| true, false)
                }
                Err(failure) => Err(failure.into()),
            },
            Origin::Hole(hole) => self.under_unknown_base(path, *hole),
            Origin::Absent => Err(Failure::UnknownHost.into()),
        }
    }

    fn in_test(&mut self, path: &str) -> Fits {
        let (backends, home) = (self.router.backends, self.home);
        let own = backends.of(home);
        let is_under_test = |id| own.contains(&id) || backends.sees(home, backends.all[id].home);
        if (0..backends.all.len()).any(is_under_test) {
            self.search(path, &is_under_test, true)
        } else {
            // End-to-end tests live apart from what they test.
            self.search(path, &|_| true, false)
        }
    }

    fn relative(&mut self, path: &str) -> Fits {
        let (Router { backends, proxies, routes, .. }, home) = (self.router, self.home);
        if let Some(forwarded) = proxies.forward(self.caller, &["/", path.trim_start_matches('/')].concat()) {
            let forwarded = forwarded?;
            if forwarded.origin == Origin::Absent {
                return self.search(&forwarded.path, &|id| backends.of(home).contains(&id), true);
            }
            return self.send(&forwarded);
        }
        let deployed = self.through_reverse_proxies(path);
        if !deployed.is_empty() {
            return Ok(deployed);
        }
        let own = backends.of(self.home);
        if own.is_empty() || self.api_component.is_some() {
            return self.search(path, &|_| true, self.api_component.is_some());
        }
        // The application that served the page is asked first. One with pages of its own is not another's API.
        let fits = self.search(path, &|id| own.contains(&id), !path.starts_with('/'));
        let is_elsewhere = |id| !own.contains(&id) && !backends.all[id].serves_pages;
        let are_fallbacks = |fits: &[EndpointId]| fits.iter().all(|&id| is_fallback(&routes.endpoints[id]));
        // Its route for all paths is a proxy, if another backend has the very route.
        if fits.as_deref().is_ok_and(are_fallbacks)
            && own.iter().all(|&id| backends.all[id].serves_pages)
            && let Some(behind) = self.search(path, &is_elsewhere, false).ok().filter(|it| !are_fallbacks(it))
        {
            self.is_base_unknown = true;
            return Ok(behind);
        }
        if self.was_moved || !matches!(fits, Err((Failure::NoRoute, _))) {
            return fits;
        }
        // A path that lacks only the context path was not meant for another backend.
        match self.search(path, &|id| own.contains(&id), true) {
            Ok(near) if own.iter().any(|&id| backends.all[id].context_path.is_none()) => {
                Err((Failure::UnknownPrefix, near))
            }
            Ok(near) if !are_fallbacks(&near) => fits,
            _ => self.search(path, &is_elsewhere, false),
        }
    }

    /// A proxy that leads to no endpoint may be for another deployment, so its misses do not count.
    fn through_reverse_proxies(&mut self, path: &str) -> Vec<EndpointId> {
        let (mut fits, before) = (Vec::new(), (self.is_base_unknown, self.met_hidden_routes));
        for address in self.router.reverse_proxies.forward(self.caller, &["/", path.trim_start_matches('/')].concat()) {
            let found = match self.send(&address) {
                Err((Failure::UnknownHost | Failure::UnknownPort, _)) => {
                    self.is_base_unknown = true;
                    self.search(&address.path, &|_| true, false)
                }
                found => found,
            };
            fits.extend(found.unwrap_or_default());
        }
        if fits.is_empty() {
            (self.is_base_unknown, self.met_hidden_routes) = before;
        }
        fits
    }

    fn under_unknown_base(&mut self, path: &str, hole: char) -> Fits {
        const SHORTEST_WORD: usize = 4;
        let (routes, first) = (&self.router.routes, url::segments(path).next().unwrap_or_default());
        let is_joined = hole == UNKNOWN && self.request.base.is_empty() && path.starts_with(char::is_alphanumeric);
        let fits = self.after_hole(path, hole);
        if !is_joined || is_api_segment(first) {
            return fits;
        }
        // The hole may be the start of a name, as in `${kind}s/new`, unless a whole word follows that its route spells.
        let is_spelled = |&id: &EndpointId| url::segments(&routes.endpoints[id].path).next() == Some(first);
        let is_word = first.len() >= SHORTEST_WORD && first.starts_with(char::is_lowercase);
        fits.ok().filter(|fits| is_word && fits.iter().all(is_spelled)).ok_or(Failure::UnknownUrl.into())
    }

    fn after_hole(&mut self, path: &str, hole: char) -> Fits {
        let Router { backends, routes, proxies, hosts, .. } = self.router;
        self.is_base_unknown = true;
        if url::segments(path).all(|segment| segment.contains(HOLES)) {
            return Err(Failure::UnknownUrl.into());
        }
        let proxied = match proxies.environment_target(self.caller).filter(|_| hole == ENVIRONMENT) {
            Some(Address { origin: Origin::Host { name, port }, .. }) => hosts.find(name, *port, self.caller).ok(),
            _ => None,
        };
        // A server that is given a base URL calls some other server.
        let is_server = self.request.caller == Caller::Server || routes.declares_endpoints(self.request.file);
        let own = backends.of(self.home);
        let is_own = |id| is_server && own == [id];
        let reach = |id| !is_own(id) && proxied.as_ref().is_none_or(|reached| reached.contains(&id));
        match self.search(path, &reach, true) {
            // The hole can be any URL, such as that of a parent resource.
            Ok(fits)
                if hole == UNKNOWN && self.api_component.is_none() && fits.iter().any(|&id| routes.is_ending(id)) =>
            {
                Err((Failure::UnknownBase, fits))
            }
            Err(miss @ (Failure::NoRoute, _)) if hole == ENVIRONMENT || self.request.hooks.contains(&Hook::Unread) => {
                let paths = routes.api_prefixes.iter().map(|prefix| url::join([prefix, path]));
                let fits: Vec<_> = paths.filter_map(|path| self.search(&path, &reach, true).ok()).flatten().collect();
                if !fits.is_empty() {
                    return Ok(fits);
                }
                // The base may be the server's own address after all.
                Err(self.search(path, &is_own, true).map_or(miss, |fits| (Failure::UnknownBase, fits)))
            }
            fits => fits,
        }
    }

    fn search(&mut self, path: &str, reach: Reach, may_omit_context: bool) -> Fits {
        // A backend that has sent a request to another host does not get it back.
        let moved_by = self.moved_by.clone();
        self.search_among(path, &|id| reach(id) && !moved_by.contains(&id), may_omit_context)
    }

    fn search_among(&mut self, path: &str, reach: Reach, may_omit_context: bool) -> Fits {
        let Router { repository, backends, routes, .. } = self.router;
        let segments: Vec<&str> = url::segments(path).collect();
        if segments.iter().any(|segment| !is_whole_segment(segment)) {
            return Err(Failure::UnknownUrl.into());
        }
        let (request, home, api_component) = (self.request, self.home, self.api_component);
        let accepts = |backend: BackendId, id: EndpointId| {
            let is_hinted = api_component.is_none_or(|api| {
                let root = repository.manifest.component(api).map(|component| component.root.normalized());
                repository.component(routes.endpoints[id].file).is_some_and(|component| *component.id == *api)
                    || (backends.all[backend].home != routes.homes[id]
                        && root.as_ref() == Some(&backends.all[backend].directory))
            });
            // The test of a library does not see the rest of the application that the library is in.
            let is_hidden = request.caller == Caller::Test
                && backends.of(home).contains(&backend)
                && !backends.sees(home, routes.homes[id]);
            reach(backend) && is_hinted && !is_hidden
        };
        let query = Query {
            method: request.method,
            segments: &segments,
            has_final_slash: self.has_final_slash,
            file: request.file,
            may_omit_context,
            is_bare: false,
            accepts: &accepts,
        };
        let mut findings = routes.search(query);
        if request.caller == Caller::Test && findings.best.is_empty() && findings.wrong_method.is_empty() {
            findings = routes.search(Query { is_bare: true, ..query });
        }
        let mut forwarded = self.through_gateways(query, &|id| reach(id) && !findings.best.contains_key(&id));
        forwarded.extend(self.through_detours(query, reach, &mut findings)?);

        // A pattern such as `/**` is no sign that its backend is the one that was meant.
        let has_literal = |winners: &[Rival]| winners.iter().any(|it| it.has_literal);
        if self.is_base_unknown || findings.best.values().any(|winners| has_literal(winners)) {
            findings.best.retain(|_, winners| has_literal(winners));
        }
        // Nor is `/api/**`, where another backend has the very route.
        let is_specific = |winners: &[Rival]| winners.iter().any(|it| !is_fallback(it.endpoint));
        if findings.best.values().any(|winners| is_specific(winners)) {
            findings.best.retain(|_, winners| is_specific(winners));
        }
        let is_rewritten = |&id: &BackendId| backends.all[id].rewritten.iter().any(|text| path.contains(text));
        if findings.best.keys().any(is_rewritten)
            || findings.best.is_empty() && (0..backends.all.len()).any(|id| is_rewritten(&id) && reach(id))
        {
            return Err(Failure::UnknownRewrite.into());
        }
        let may_serve = |it: &Backend| it.hides_routes || it.library_paths.iter().any(|start| path.contains(start));
        self.met_hidden_routes |= backends.all.iter().enumerate().any(|(id, it)| may_serve(it) && reach(id));
        let falls_back = |(&id, winners): (&BackendId, &Vec<Rival>)| {
            backends.all[id].hides_routes && winners.iter().any(|it| is_fallback(it.endpoint))
        };
        let may_be_hidden = findings.best.iter().any(falls_back);
        let mut fits: Vec<EndpointId> = findings.best.into_values().flatten().map(|winner| winner.id).collect();
        if may_be_hidden {
            return Err((Failure::UnknownPrefix, fits));
        }
        if fits.iter().any(|id| findings.doubtful.contains(id)) {
            return Err((Failure::UnknownPattern, fits));
        }
        let near_misses = [(Failure::WrongSlash, findings.wrong_slash), (Failure::WrongMethod, findings.wrong_method)];
        let mut miss = near_misses.into_iter().find(|(_, candidates)| !candidates.is_empty());
        for outcome in forwarded {
            match outcome {
                Ok(more) => fits.extend(more),
                Err(other) => miss = Some(other),
            }
        }
        if fits.is_empty() { Err(miss.unwrap_or(Failure::NoRoute.into())) } else { Ok(fits) }
    }

    /// Follows the request wherever the rules of a backend move it. That backend's own routes then leave `findings`.
    fn through_detours(&mut self, query: Query, reach: Reach, findings: &mut Findings) -> Result<Vec<Fits>, Miss> {
        let Router { backends, routes, .. } = self.router;
        let mut outcomes = Vec::new();
        for (id, backend) in backends.all.iter().enumerate() {
            if backend.detours.is_empty() || !reach(id) || self.moved_by.contains(&id) {
                continue;
            }
            // Under an unknown base, only a route is a sign that the request comes to this backend.
            let has_route = findings.best.contains_key(&id) || backend.gateway.is_some();
            if self.is_base_unknown && !has_route {
                continue;
            }
            let context = backend.context_path.as_deref().unwrap_or_default();
            let splits = routes.splits(query.segments).filter(|(start, _)| routes.has_context(id, start, query));
            let path = match splits.last() {
                Some((_, rest)) => url::join([context].into_iter().chain(rest.iter().copied())),
                None => url::join(query.segments.iter().copied()),
            };
            let address = match backend.detours.follow(context, &path, &|path| routes.served(id, path, query.file)) {
                Course::Unchanged => continue,
                Course::Moved(address) if self.moved_by.len() < MOST_GATEWAYS => address,
                _ if has_route => {
                    let candidates = findings.best.values().flatten().map(|winner| winner.id).collect();
                    return Err((Failure::UnknownRewrite, candidates));
                }
                _ => {
                    outcomes.push(Err(Failure::UnknownRewrite.into()));
                    continue;
                }
            };
            findings.best.remove(&id);
            self.was_moved = true;
            self.moved_by.push(id);
            let had_final_slash = std::mem::replace(&mut self.has_final_slash, address.path.ends_with('/'));
            // A hint that names this backend says nothing of what is behind it.
            let api_component = self.api_component.take();
            let outcome = match address.origin {
                Origin::Absent => self.search_among(&address.path, &|it| it == id, backend.context_path.is_none()),
                _ => self.send(&address),
            };
            (self.has_final_slash, self.api_component) = (had_final_slash, api_component);
            self.moved_by.pop();
            match outcome {
                Err(miss) if has_route => return Err(miss),
                outcome => outcomes.push(outcome),
            }
        }
        Ok(outcomes)
    }

    fn through_gateways(&mut self, query: Query, reach: Reach) -> Vec<Fits> {
        let Router { backends, routes, .. } = self.router;
        let mut outcomes = Vec::new();
        if self.gateways_passed == MOST_GATEWAYS {
            return outcomes;
        }
        self.gateways_passed += 1;
        for (id, backend) in backends.all.iter().enumerate() {
            let Some(gateway) = backend.gateway.as_ref().filter(|_| reach(id)) else { continue };
            for (_, rest) in routes.splits(query.segments).filter(|(start, _)| routes.has_context(id, start, query)) {
                // A hint may name the gateway, and then says nothing of what is behind it.
                let api_component = self.api_component.take();
                match gateway.forward(query.method, rest) {
                    Some(addresses) => outcomes.extend(addresses.iter().map(|next| self.send(next))),
                    None => outcomes.push(Err(Failure::UnknownRewrite.into())),
                }
                self.api_component = api_component;
            }
        }
        self.gateways_passed -= 1;
        outcomes
    }
}

/// In `users${rest}`, the hole is as likely a query or more segments as the end of a name.
fn is_whole_segment(segment: &str) -> bool {
    let text = segment.trim_end_matches(HOLES);
    segment != ".." && (text.len() == segment.len() || !text.ends_with(char::is_alphanumeric))
}
