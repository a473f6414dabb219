//! The packets of `forge-pack`.

use forge_pack::{Options, Packer, Task};
use forge_rank::history::History;
use forge_records::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bound, CHARACTERS, Request, Toolbox};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Arguments {
    /// What is to be done, from a few words to a bug report. Keep any names, paths, routes and stack traces in it.
    task: String,
    /// The files, directories or globs that may be edited; everything by default.
    #[serde(default)]
    scope: Vec<String>,
    /// False gives an outline of symbols and relations in place of code.
    source: Option<bool>,
    /// The most characters; 12000 by default.
    #[schemars(range(min = 2048, max = 50_000))]
    max_chars: Option<usize>,
    /// Which of the server's roots; the first by default.
    root: Option<String>,
}

impl Request for Arguments {
    const NAME: &str = "pack";
    const DESCRIPTION: &str = "Finds where a task lies: the files that matter, best first, with the numbered \
        lines that are likely to change, the way from page to handler, their tests, and the checks to run. Call it first, \
        before searching or reading files.";

    fn answer(self, toolbox: &Toolbox) -> Result<String> {
        let max_chars = Bound { default: forge_pack::DEFAULT_BUDGET, ..CHARACTERS }.check(self.max_chars)?;
        let map = toolbox.map(self.root.as_deref())?;
        let task = Task { id: None, query: self.task, scope: self.scope };
        let options = Options { max_chars, with_source: self.source.unwrap_or(true), phase: None };
        Ok(Packer::new(&map, &History::of(&map, toolbox.store.observer)).pack(&task, options)?.to_markdown())
    }
}
