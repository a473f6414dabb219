//! Routers, groups and their routes, as a graph. A router may be mounted after it is filled, so paths are put together last,
//! in [`Routers::report`].

use forge_link::{
    Fragment,
    http::{
        Adjustment, Endpoint, FinalSlash, HOLES, Listener, MOST_ENDPOINTS, Method, Rules, Turn,
        url::{self, ENVIRONMENT},
    },
};
use forge_parse::DeclarationId;
use forge_records::graph::{Evidence, Location, NodeId, Position, Resolution};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    frameworks::Framework,
    invoke::Call,
    machine::{Goal, Machine},
    values::Value,
};
use crate::go::{
    link::{check::Target, model::Model, types::At},
    parse::Node,
};

/// How many routers are visited for one route.
const MOST_VISITS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RouterId(usize);

/// The place of the start that made something. What the value of a global makes belongs to none.
type Start = Option<usize>;

#[derive(Default)]
pub struct Routers<'a> {
    /// The one that is running.
    pub start: Start,
    /// The address of the file whose code is running.
    pub source: usize,
    all: Vec<Router<'a>>,
    routes: Vec<Route<'a>>,
    /// By a field or a global, the router that stands for what it holds.
    holders: FxHashMap<(usize, DeclarationId), RouterId>,
    /// Such a router, with one that is kept there.
    kept: Vec<(RouterId, RouterId, Start)>,
    listeners: Vec<(At<'a>, u16)>,
}

pub struct Router<'a> {
    framework: &'static Framework,
    pub prefix: Value<'a>,
    /// Whether its prefix is taken off the request itself, as by `http.StripPrefix`.
    pub strips: bool,
    /// The only ones that its routes answer. Empty for all.
    pub methods: Vec<Method>,
    /// Whether a route at its prefix takes all paths below that.
    pub is_open: bool,
    /// Whether it asks more of a request than its method and path.
    pub may_pass: bool,
    /// Whether it is one route in the making, which further calls narrow down.
    pub is_route: bool,
    /// Whether it is a group of which the maker was not found.
    is_adrift: bool,
    /// The address of the file that made it.
    source: usize,
    /// The call of its framework's constructor.
    pub made_at: Option<At<'a>>,
    parents: Vec<Parent>,
}

#[derive(Clone, Copy)]
struct Parent {
    router: RouterId,
    /// Whether the child is a plain handler to it, and so matches the whole path of a request.
    is_plain: bool,
    start: Start,
}

struct Route<'a> {
    router: RouterId,
    /// `None` if it is known only at run time.
    method: Option<Method>,
    path: &'a str,
    handler: Option<NodeId>,
    /// The call that adds it, and the one at which its path was written.
    call: At<'a>,
    site: At<'a>,
    start: Start,
}

/// One way from a route up to a router that has no parent.
#[derive(Clone)]
struct Way {
    /// From the top down.
    routers: Vec<RouterId>,
    path: String,
    /// How many segments the path has without the prefixes that other files give it.
    own_segments: Option<usize>,
    is_plain: bool,
}

impl<'a> Machine<'_, '_, 'a> {
    /// Adds a route for each method, or mounts the handler if that is a router. `handler` is its place among the arguments.
    pub fn add_route(
        &mut self,
        router: RouterId,
        methods: &[Option<Method>],
        path: Value<'a>,
        call: &Call<'a>,
        handler: usize,
    ) {
        if let Some(child) = self.router_behind(call.argument(handler)) {
            return self.routers.mount(child, router, true);
        }
        let (handler, site, start) = (self.handler(call, handler), self.site(path, call.at), self.routers.start);
        for &method in methods {
            self.routers.routes.push(Route { router, method, path: path.text(), handler, call: call.at, site, start });
        }
    }

    /// The router that a handler is, or that it embeds for its `ServeHTTP`.
    pub fn router_behind(&self, handler: Value) -> Option<RouterId> {
        let embedded = |&(key, value): &(Value, Value)| match (key, value) {
            (Value::Text("Handler" | "Router" | "Mux" | "ServeMux" | "Engine" | "Echo", _), Value::Router(router)) => {
                Some(router)
            }
            _ => None,
        };
        match handler {
            Value::Router(router) => Some(router),
            Value::Object(object) => self.objects[object].entries.iter().find_map(embedded),
            _ => None,
        }
    }

    /// The methods that a string or a list of them names.
    pub fn methods(&self, value: Value) -> Vec<Option<Method>> {
        match value {
            Value::Object(list) => self.objects[list].entries.iter().map(|entry| entry.1.text().parse().ok()).collect(),
            _ => vec![value.text().parse().ok()],
        }
    }
}

impl<'a> Routers<'a> {
    pub fn root(&mut self, framework: &'static Framework) -> RouterId {
        self.all.push(Router {
            framework,
            prefix: Value::Text("", 0),
            strips: false,
            methods: Vec::new(),
            is_open: false,
            may_pass: false,
            is_route: false,
            is_adrift: false,
            source: self.source,
            made_at: None,
            parents: Vec::new(),
        });
        RouterId(self.all.len() - 1)
    }

    /// The router that `http.Handle` adds to. No declaration holds it.
    pub fn default_router(&mut self, framework: &'static Framework) -> RouterId {
        self.held_by((0, DeclarationId(0)), framework)
    }

    /// One of which only the type is known, and perhaps the field or global that holds it.
    pub fn unknown(&mut self, framework: &'static Framework, is_group: bool, holder: Option<&Target>) -> RouterId {
        let router = match holder.and_then(|it| Some((it.at.0.address(), it.declaration?))) {
            Some(key) => self.held_by(key, framework),
            None => self.root(framework),
        };
        self.get(router).is_adrift = is_group;
        router
    }

    pub fn keep_in(&mut self, holder: &Target, router: RouterId) {
        let Some(declaration) = holder.declaration else { return };
        let standing = self.held_by((holder.at.0.address(), declaration), self.framework(router));
        if standing != router {
            self.kept.push((standing, router, self.start));
        }
    }

    fn held_by(&mut self, key: (usize, DeclarationId), framework: &'static Framework) -> RouterId {
        let router = self.holders.get(&key).copied().unwrap_or_else(|| self.root(framework));
        self.holders.insert(key, router);
        router
    }

    pub fn group(&mut self, parent: RouterId, prefix: Value<'a>) -> RouterId {
        let group = self.root(self.framework(parent));
        self.get(group).prefix = prefix;
        self.mount(group, parent, false);
        group
    }

    pub fn mount(&mut self, child: RouterId, parent: RouterId, is_plain: bool) {
        let start = self.start;
        self.get(child).parents.push(Parent { router: parent, is_plain, start });
    }

    /// Notes the port of an address such as `:8080`.
    pub fn listen(&mut self, call: &Call<'a>) {
        let port = call.argument(0).text().rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        self.listeners.extend(port.map(|port| (call.at, port)));
    }

    pub fn get(&mut self, router: RouterId) -> &mut Router<'a> {
        &mut self.all[router.0]
    }

    pub fn framework(&self, router: RouterId) -> &'static Framework {
        self.all[router.0].framework
    }

    /// `is_dropped` says of each start whether what it made is left out.
    pub fn report(mut self, model: &Model, is_dropped: &[bool], goal: Goal, fragment: &mut Fragment) {
        self.settle(|start| start.is_none_or(|start| !is_dropped[start]));
        let is_wanted = |route: &&Route| match goal {
            Goal::Routes => true,
            Goal::File { source, has_tests } => has_tests && route.site.0.address() == source.address(),
        };
        // Of routers that the same code makes, one that is not mounted like the others is taken to serve no client.
        let mounted: FxHashSet<_> =
            self.all.iter().filter(|it| !it.parents.is_empty()).filter_map(|it| Some(it.made_at?.key())).collect();
        let mut found: Vec<(&Route, usize, Way, bool)> = Vec::new();
        for (route, place) in self.routes.iter().filter(is_wanted).zip(0..MOST_ENDPOINTS) {
            for way in self.ways(route) {
                let top = &self.all[way.routers[0].0];
                if top.made_at.is_none_or(|at| !mounted.contains(&at.key())) {
                    found.push((route, place, way, top.is_adrift));
                }
            }
        }
        // A closure may have been run both with its router and without.
        let anchored: FxHashSet<_> = found.iter().filter(|it| !it.3).map(|it| it.0.call.key()).collect();
        let mut seen = FxHashSet::default();
        for (route, place, way, is_adrift) in found {
            let (Some(file), Some(location)) = (route.site.0.file, location(route.site)) else { continue };
            if is_adrift && anchored.contains(&route.call.key()) {
                continue;
            }
            let path = way.path.trim_start_matches([ENVIRONMENT, '/']);
            let is_partial = is_adrift || way.path[..way.path.len() - path.len()].contains(ENVIRONMENT);
            let is_known = route.method.is_some() && !path.contains(HOLES);
            if (is_partial || !is_known) && matches!(goal, Goal::Routes) && seen.insert((file, None)) {
                fragment.traffic.adjustments.push((file, Adjustment::HidesRoutes));
            }
            if !is_known {
                let owner = model.repository.owner(file, route.site.0.unit.owner(route.site.1));
                fragment.unresolved(owner, "route", "computed-route", &[]);
                continue;
            }
            // A test often mounts the routes of one file on a router of its own.
            let mounted_under =
                way.own_segments.map_or(0, |own| url::segments(path).count().saturating_sub(own.max(1)));
            let (path, rules) = self.pattern(route, &way, path);
            let turns = way.routers.iter().map(|router| router.0).chain([place]);
            let turns: Vec<Turn> = turns.map(|turn| Turn::new(way.routers[0], Position::default(), turn)).collect();
            for method in self.methods(route, &way) {
                if seen.insert((file, Some((route.site.1, method, path.clone())))) {
                    fragment.traffic.endpoints.push(Endpoint {
                        file,
                        location,
                        method,
                        path: path.clone(),
                        startup_segments: mounted_under.try_into().unwrap_or(0),
                        handler: route.handler,
                        framework: self.framework(route.router).name.into(),
                        evidence: if is_partial {
                            Evidence::RESOLVED.with(Resolution::Partial)
                        } else {
                            Evidence::RESOLVED
                        },
                        rules,
                        turns: turns.clone(),
                    });
                }
            }
        }
        for &(at, port) in self.listeners.iter().filter(|_| matches!(goal, Goal::Routes)) {
            fragment.traffic.listeners.extend(at.0.file.map(|file| Listener { file, port }));
        }
    }

    /// Drops what does not count, and joins each field and global with the routers that are kept in it.
    fn settle(&mut self, counts: impl Fn(Start) -> bool) {
        self.routes.retain(|route| counts(route.start));
        self.kept.retain(|kept| counts(kept.2));
        // A group keeps its one parent, since a global may hold it whichever start made it.
        for router in self.all.iter_mut().filter(|router| router.parents.len() > 1) {
            router.parents.retain(|parent| counts(parent.start));
        }
        let mounts: Vec<Vec<Parent>> = self.kept.iter().map(|kept| self.all[kept.0.0].parents.clone()).collect();
        self.kept.iter().for_each(|kept| self.all[kept.0.0].parents.clear());
        for (&(standing, router, start), mounts) in self.kept.iter().zip(mounts) {
            self.all[router.0].parents.extend(mounts);
            self.all[standing.0].parents.push(Parent { router, is_plain: false, start });
        }
    }

    fn ways(&self, route: &Route) -> Vec<Way> {
        let (mut ways, mut pending) = (
            Vec::new(),
            vec![(
                route.router,
                Way { routers: Vec::new(), path: route.path.to_owned(), own_segments: None, is_plain: false },
            )],
        );
        for _ in 0..MOST_VISITS {
            let Some((id, mut way)) = pending.pop() else { break };
            let router = &self.all[id.0];
            way.routers.insert(0, id);
            if ![route.call, route.site].iter().any(|at| at.0.address() == router.source) {
                way.own_segments.get_or_insert(url::segments(&way.path).count());
            }
            if router.strips || !way.is_plain {
                let slash = if router.framework.adds_slashes && !way.path.is_empty() { "/" } else { "" };
                way.path = [router.prefix.text(), slash, &way.path].concat();
            }
            let before = pending.len();
            for parent in router.parents.iter().filter(|parent| !way.routers.contains(&parent.router)) {
                pending.push((parent.router, Way { is_plain: way.is_plain || parent.is_plain, ..way.clone() }));
            }
            if pending.len() == before {
                ways.push(way);
            }
        }
        ways
    }

    fn pattern(&self, route: &Route, way: &Way, path: &str) -> (String, Rules) {
        let own = &self.all[route.router.0];
        let may_pass = way.routers.iter().any(|router| self.all[router.0].may_pass);
        let mut rules = Rules { may_pass, ..own.framework.rules };
        // The root of a mounted router is also served without its slash.
        if route.path == "/" && own.framework.serves_bare_mounts {
            rules.final_slash = FinalSlash::Ignored;
        }
        let path = (own.framework.pattern)(&format!("/{path}"));
        (if own.is_open && !path.contains("{*") { path + "/{*path}" } else { path }, rules)
    }

    fn methods(&self, route: &Route, way: &Way) -> Vec<Method> {
        let stated = way.routers.iter().rev().map(|router| &self.all[router.0].methods).find(|it| !it.is_empty());
        stated.filter(|_| route.method == Some(Method::Any)).cloned().unwrap_or_else(|| Vec::from_iter(route.method))
    }
}

/// That of a call's name, with the lines of the whole call.
pub fn location(call: At) -> Option<Location> {
    let Node::Call { callee, end_line, .. } = call.node() else { return None };
    // A closure in a variable is called by no name that has a place.
    let at = call.0.unit.word(callee).map_or(Position { line: end_line, column: 1 }, |word| word.at);
    Some(Location::new(at, at.line, end_line.max(at.line)))
}
