//! The verbs of `forge-query`.

use forge_query::{
    Query, Verb,
    render::{Format, Options},
};
use forge_records::{Result, graph::NodeKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CHARACTERS, ITEMS, Request, Toolbox};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Arguments {
    verb: Verb,
    /// A name, a qualified name (`Cart.total`), a node id, a path, `path:line` or a route (`GET /orders/{id}`). For
    /// locate, routes and infrastructure, the text to look for.
    target: Option<String>,
    /// For trace: the target where the paths end.
    to: Option<String>,
    /// For changes: the Git revision from whose merge base the diff is taken. `HEAD` is the uncommitted work. With
    /// several repositories, also `NAME=REV,NAME=REV`.
    since: Option<String>,
    /// Add the source of each declaration or use.
    #[serde(default)]
    source: bool,
    /// For routes: only the calls with no known endpoint and the endpoints with no known call.
    #[serde(default)]
    unmatched: bool,
    /// For calls, impact and tests: the greatest distance. For calls it is 1 by default.
    #[schemars(range(min = 1))]
    depth: Option<u32>,
    /// For locate, impact, routes and infrastructure: list only these kinds of node.
    #[serde(default)]
    kinds: Vec<NodeKind>,
    /// The most items; 30 by default.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// The most characters; 16000 by default.
    #[schemars(range(min = 2048, max = 50_000))]
    max_chars: Option<usize>,
    /// From a reply that was cut, to go on with the same query.
    cursor: Option<String>,
    /// Which of the server's roots; the first by default.
    root: Option<String>,
}

impl Request for Arguments {
    const NAME: &str = "query";
    const DESCRIPTION: &str = "Answers an exact question about the code from resolved types, imports and routes, where \
        grep would only match names: what a symbol is, who uses it, what it calls, what a change to it may affect (up \
        to endpoints, pages and tests), how one thing reaches another, or what a diff does. Uses that could not be resolved are counted, \
        so \"no references\" differs from \"unknown\".";

    fn answer(self, toolbox: &Toolbox) -> Result<String> {
        let Self { verb, unmatched, depth, kinds, since, .. } = self;
        let query =
            Query { verb, arguments: self.target.into_iter().chain(self.to).collect(), unmatched, depth, kinds, since };
        let options = Options {
            format: Format::Text,
            has_colors: false,
            with_source: self.source,
            limit: Some(ITEMS.check(self.limit)?).filter(|_| self.limit.is_some() || verb != Verb::Changes),
            max_chars: Some(CHARACTERS.check(self.max_chars)?),
            cursor: self.cursor,
        };
        query.check()?;
        let map = toolbox.map(self.root.as_deref())?;
        let mut text = Vec::new();
        forge_query::respond(&map, &query, &options, &mut text)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}
