//! The verbs of `forge-query`. Start at [`respond`], which gives an [`answer`] to [`crate::render`].
//!
//! An answer holds handles on the map and no text of its own, so that only the items that get printed cost much.

pub mod changes;
mod coverage;
mod declarations;
mod dependencies;
mod doubts;
mod frameworks;
mod impact;
mod infrastructure;
mod item;
mod leads;
mod overview;
pub mod render;
mod requests;
mod routes;
mod uses;

use std::io::Write;

use forge_lookup::{
    reach::{Hop, Reach},
    target,
};
use forge_records::{
    Error, ErrorKind, Result,
    graph::{Node, NodeKind},
};
use forge_store::Map;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::render::{Options, Report};
pub use self::{
    item::{ComponentSummary, Dependency, Direction, Item, Relevance},
    leads::Lead,
};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    /// Components, their stacks and dependencies, entry points, central files and coverage
    #[default]
    Overview,
    /// TEXT: the nodes that fit some words, best first
    Locate,
    /// TARGET: its declaration and outline
    Symbol,
    /// TARGET: its uses, through overrides too
    References,
    /// TARGET: what it calls, renders, requests and publishes
    Calls,
    /// TARGET: the files, packages and services that it depends on, and that depend on it
    Dependencies,
    /// TARGET: all that reaches it, across HTTP too
    Impact,
    /// FROM TO: the shortest paths from one target to another
    Trace,
    /// TARGET: the test cases that reach it
    Tests,
    /// [TEXT]: endpoints, pages and HTTP calls, each with its other side
    Routes,
    /// [TEXT]: services, build stages, images, networks and volumes
    Infrastructure,
    /// What the map leaves out: skipped and unsupported files, diagnostics and limitations
    Coverage,
    /// What a diff does: its declarations and routes, what they reach, and the requests that it breaks
    Changes,
}

/// All that decides which items an answer has.
#[derive(Debug, Default, Serialize)]
pub struct Query {
    pub verb: Verb,
    /// The two targets of `trace`. For any other verb, the words of its one target or text.
    pub arguments: Vec<String>,
    /// For `routes`: only the calls with no known endpoint and the endpoints with no known call.
    pub unmatched: bool,
    /// For `calls`, `impact` and `tests`: the greatest distance.
    pub depth: Option<u32>,
    /// Unless empty, only nodes of these kinds are listed.
    pub kinds: Vec<NodeKind>,
    /// For `changes`: the revision from whose merge base the diff is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
}

#[derive(Default)]
pub struct Answer<'a> {
    /// The nodes that the arguments name.
    pub targets: Vec<Node<'a>>,
    pub items: Vec<Item<'a>>,
    /// A sentence or two on the whole answer, which no cut removes.
    pub summary: String,
    /// How many unresolved uses and leads might belong in the answer, for the verbs that follow uses.
    pub unresolved: Option<u32>,
    /// Holds the paths of the items that were reached.
    reach: Option<Reach<'a>>,
}

impl<'a> Answer<'a> {
    /// Each item is printed with at most this much of its path, so that a long chain does not cost the square of its
    /// length.
    pub const LONGEST_PATH: usize = 32;

    /// The hops from a node that was reached to the target.
    pub fn path(&self, node: Node<'a>) -> impl Iterator<Item = Hop<'a>> {
        self.reach.iter().flat_map(move |reach| reach.path(node))
    }
}

impl Query {
    /// Refuses what no map could answer, so that a mistake is reported before a repository is mapped.
    pub fn check(&self) -> Result<()> {
        use Verb::*;
        let verb = self.verb;
        let is_blank = self.text().is_empty();
        let problem = match verb {
            Overview | Coverage | Changes if !is_blank => "takes no target",
            Changes if self.since.is_none() => "needs the option `since`, with a revision such as origin/main or HEAD",
            _ if self.since.is_some() && verb != Changes => "has no option `since`, which is for `changes`",
            Locate if is_blank => "needs some words to look for",
            Symbol | References | Calls | Dependencies | Impact | Tests if is_blank => {
                "needs a target: a name, a qualified name, a node id, a path, path:line or a route"
            }
            Trace if self.arguments.len() != 2 => "needs two targets, FROM and TO; quote one that has a space",
            _ if self.unmatched && verb != Routes => "has no option `unmatched`, which is for `routes`",
            _ if self.depth.is_some() && !matches!(verb, Calls | Impact | Tests) => {
                "has no option `depth`, which is for `calls`, `impact` and `tests`"
            }
            _ if !self.kinds.is_empty() && !matches!(verb, Locate | Impact | Routes | Infrastructure) => {
                "has no option `kind`, which is for `locate`, `impact`, `routes` and `infrastructure`"
            }
            _ => return Ok(()),
        };
        Err(Error::input(format!("`{verb}` {problem}")))
    }

    fn text(&self) -> String {
        self.arguments.join(" ").trim().to_owned()
    }

    fn wants(&self, node: Node) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&node.kind())
    }
}

/// Answers any verb and prints the answer. The result is whether a review has found a broken request.
pub fn respond(map: &Map, query: &Query, options: &Options, output: &mut dyn Write) -> Result<bool> {
    query.check()?;
    options.check(query.verb)?;
    let Some(revision) = &query.since else {
        return render::render(Report { map, query, answer: &answer(map, query)? }, options, output).map(|()| false);
    };
    let review = changes::review(map, revision)?;
    match review.print(options, output) {
        // A reader that stops listening does not mend the request.
        Err(error) if error.kind != ErrorKind::OutputClosed => Err(error),
        _ => Ok(review.has_broken_requests()),
    }
}

/// Fails if the query is malformed, or a target is unknown or ambiguous.
pub fn answer<'a>(map: &'a Map, query: &Query) -> Result<Answer<'a>> {
    query.check()?;
    let graph = &map.graph;
    let about = |verb: &dyn Fn(Node<'a>) -> Answer<'a>| {
        target::find(graph, &query.text()).map(|target| Answer { targets: vec![target], ..verb(target) })
    };
    match query.verb {
        Verb::Overview => Ok(overview::overview(graph)),
        Verb::Locate => Ok(declarations::locate(map, query)),
        Verb::Symbol => about(&|target| declarations::symbol(graph, target)),
        Verb::References => about(&|target| uses::references(map, target)),
        Verb::Calls => about(&|target| uses::calls(target, query.depth.unwrap_or(1))),
        Verb::Dependencies => about(&|target| dependencies::dependencies(map, target)),
        Verb::Impact => about(&|target| impact::impact(map, target, query)),
        Verb::Tests => about(&|target| impact::tests(map, target, query)),
        Verb::Trace => {
            Ok(impact::trace(target::find(graph, &query.arguments[0])?, target::find(graph, &query.arguments[1])?))
        }
        Verb::Routes => Ok(routes::routes(map, query)),
        Verb::Infrastructure => Ok(infrastructure::infrastructure(graph, query)),
        Verb::Coverage => Ok(coverage::coverage(graph)),
        Verb::Changes => Err(Error::input("`changes` gives a review, and no list of items")),
    }
}

/// Whether a node's name or id holds a text that is in lower case.
fn mentions(node: Node, text: &str) -> bool {
    text.is_empty() || node.name().to_lowercase().contains(text) || node.id().to_lowercase().contains(text)
}

/// Orders nodes as a reader meets them: by file, then by line.
fn reading_order(node: Node) -> impl Ord + use<> {
    (node.file().map(|file| file.id), node.location().map(|location| location.position()), node.index)
}
