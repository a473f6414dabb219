//! What a language says about HTTP, in terms that know no language.

use std::borrow::Cow;

use forge_records::graph::{Evidence, FileId, Location, NodeId};
use serde::{Deserialize, Serialize};

use super::{Applications, Descriptions};

pub use super::{
    detours::{Detour, Source, Stage, Target},
    rules::*,
};

/// The most endpoints of one controller. Each of its prefixes goes with each path, so a short file could have millions.
pub const MOST_ENDPOINTS: usize = 20_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Traffic {
    pub applications: Vec<Applications>,
    pub endpoints: Vec<Endpoint>,
    pub requests: Vec<Request>,
    pub proxies: Vec<Proxy>,
    /// Those of a deployment, each file's in the order in which they are tried.
    pub reverse_proxies: Vec<Proxy>,
    pub descriptions: Descriptions,
    pub listeners: Vec<Listener>,
    pub services: Vec<DeployedService>,
    /// Each with the file that makes it, for the applications that this is in.
    pub adjustments: Vec<(FileId, Adjustment)>,
    pub events: crate::events::Events,
}

/// What routing needs to know of a container.
#[derive(Serialize, Deserialize)]
pub struct DeployedService {
    /// The directory of its Compose project.
    pub project: String,
    /// All that other containers can call it, in lower case.
    pub names: Vec<String>,
    pub image: String,
    /// Its ports on the host.
    pub published_ports: Vec<u16>,
    /// Its ports in the container.
    pub ports: Vec<u16>,
    /// Groups of paths that hold the code that it runs, the most telling first.
    pub sources: Vec<Vec<String>>,
}

/// One method and path that a server answers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub file: FileId,
    pub location: Location,
    pub method: Method,
    /// With its prefixes, but without the context path. A variable is `{name}` or `{name:pattern}`, and the rest of
    /// the path is `{*name}`. Doubled and missing slashes do not matter, but a final one may. The placeholder of a
    /// setting, `${key}`, may be left in.
    pub path: String,
    /// How many of the path's first segments the application adds as it starts, which a test of it may skip.
    pub startup_segments: u8,
    pub handler: Option<NodeId>,
    /// As answers name it, in lower case.
    pub framework: Cow<'static, str>,
    pub evidence: Evidence,
    pub rules: Rules,
    /// The way from its application to it, where the order of declaration counts.
    pub turns: Vec<Turn>,
}

impl Endpoint {
    pub(super) fn renumber(&mut self, file: &impl Fn(FileId) -> FileId, node: &impl Fn(NodeId) -> NodeId) {
        (self.file, self.handler) = (file(self.file), self.handler.map(node));
    }
}

/// What the code of an application changes in how all its paths are matched.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Adjustment {
    FinalSlash(FinalSlash),
    IgnoresCase,
    /// Some of its routes get a prefix as it starts.
    AddsPrefix,
    /// It changes each path that holds this text before it looks for a route.
    Rewrites(String),
    /// It sends some requests elsewhere.
    Detour(Detour),
    /// All its routes are under this path. `None` if that is known only at run time.
    ContextPath(Option<String>),
    /// It has a route whose path or prefix is not known, and which is therefore no endpoint.
    HidesRoutes,
    /// A library may serve the paths that start with this.
    HidesRoutesUnder(String),
    /// An interceptor gives the requests of its server's own clients another URL.
    HooksClients,
}

/// A call that carries a URL.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub file: FileId,
    /// The callee's name, and the lines of the whole call.
    pub location: Location,
    /// The function, test or file that makes the call.
    pub owner: NodeId,
    /// `None` if it is known only at run time.
    pub method: Option<Method>,
    /// The client's base URL. It is joined to `url` with one slash, unless that is absolute.
    pub base: Url,
    pub url: Url,
    /// The identifier that the source calls, which a manifest may give hints for.
    pub client: String,
    pub caller: Caller,
    pub hooks: Vec<Hook>,
}

/// What an interceptor or other hook may do to the path of a request. It is not known whether it always does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hook {
    /// Puts this before the URL.
    Prefixes(Url),
    /// Changes each URL that holds this text, which may be empty.
    Rewrites(String),
    /// Puts this after the URL. A request with such hooks gets exactly one of them, which may be empty.
    Appends(Url),
    /// A wrapper sends the URL as its caller wrote it, or so it is assumed, since its steps were not all followed.
    Unread,
    /// The URL may not be requested at all, so it counts only if an endpoint fits it.
    Possible,
    /// The caller states no method, so the request has whichever its client uses by default.
    DefaultMethod,
}

impl Request {
    pub(crate) fn renumber(&mut self, file: &impl Fn(FileId) -> FileId, node: &impl Fn(NodeId) -> NodeId) {
        (self.file, self.owner) = (file(self.file), node(self.owner));
    }

    /// Whether both send the same, wherever they stand.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.method, &self.base, &self.url) == (other.method, &other.base, &other.url)
    }
}

/// Who makes a request, which decides what a URL without a host means.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caller {
    /// Script code: the origin that served it, through any proxy.
    Script,
    /// A server's client: a base that is configured somewhere else.
    Server,
    /// MockMvc, supertest and the like: the application under test, without its context path.
    Test,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString, Serialize, Deserialize,
)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
    Head,
    Options,
    Trace,
    /// An endpoint that states no method.
    Any,
}

/// A URL, folded as far as constants allow.
pub type Url = Vec<UrlPart>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UrlPart {
    /// It may be a template: see [`Hosting`](super::Hosting).
    Text(String),
    /// A value from the environment or from run-time configuration.
    Environment,
    /// Any other value that is known only at run time.
    Unknown,
}

/// A rule by which a development server or a reverse proxy forwards requests.
#[derive(Serialize, Deserialize)]
pub struct Proxy {
    /// The configuration file. A development server's rule holds for the files in and below its directory.
    pub file: FileId,
    /// What a path must start with, which may be a regular expression. With `is_route`, the pattern of the whole path.
    pub prefix: Url,
    pub is_route: bool,
    pub target: Url,
    pub rewrite: Rewrite,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Rewrite {
    Keep,
    /// Replaces `from` at the start of the path.
    Replace {
        from: Url,
        to: String,
    },
    /// Sends every path to that of the target.
    Drop,
    /// A function whose result cannot be known.
    Unknown,
}

/// A port that script code listens on, for the endpoints of its component.
#[derive(Serialize, Deserialize)]
pub struct Listener {
    pub file: FileId,
    pub port: u16,
}

impl Traffic {
    pub(crate) fn absorb(&mut self, other: Self) {
        let Self {
            applications,
            endpoints,
            requests,
            proxies,
            reverse_proxies,
            descriptions,
            listeners,
            services,
            adjustments,
            events,
        } = other;
        self.events.absorb(events);
        self.applications.extend(applications);
        self.endpoints.extend(endpoints);
        self.requests.extend(requests);
        self.proxies.extend(proxies);
        self.reverse_proxies.extend(reverse_proxies);
        self.descriptions.absorb(descriptions);
        self.listeners.extend(listeners);
        self.services.extend(services);
        self.adjustments.extend(adjustments);
    }

    /// Gives every file and node that it names another id.
    pub(crate) fn renumber(&mut self, file: &impl Fn(FileId) -> FileId, node: &impl Fn(NodeId) -> NodeId) {
        let Self {
            applications: _,
            endpoints,
            requests,
            proxies,
            reverse_proxies,
            descriptions,
            listeners,
            services: _,
            adjustments,
            events,
        } = self;
        events.renumber(file, node);
        endpoints.iter_mut().for_each(|endpoint| endpoint.renumber(file, node));
        descriptions.renumber(file, node);
        requests.iter_mut().for_each(|request| request.renumber(file, node));
        proxies.iter_mut().chain(reverse_proxies).for_each(|proxy| proxy.file = file(proxy.file));
        listeners.iter_mut().for_each(|listener| listener.file = file(listener.file));
        adjustments.iter_mut().for_each(|(made_in, _)| *made_in = file(*made_in));
    }
}
