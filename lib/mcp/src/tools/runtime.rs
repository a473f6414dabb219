//! The plans, contexts and runs of `forge-observe`.

use forge_observe::{
    DEFAULT_ENVIRONMENT, DEFAULT_VALIDITY, Execution, Plan,
    runtime::{self, Report},
    text,
};
use forge_process::Interrupt;
use forge_records::{Error, Result, values::Id};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bound, CHARACTERS, Request, Toolbox};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Read {
    /// `context` (the default) gives the saved report's facts; `plan` shows the commands that would make one.
    #[serde(default)]
    verb: Verb,
    /// Facts with more of these words come first.
    #[serde(default)]
    query: String,
    /// Only the facts of these components.
    #[serde(default)]
    components: Vec<String>,
    /// The label of the environment; `local` by default.
    environment_id: Option<String>,
    /// The most characters; 4000 by default.
    #[schemars(range(min = 2048, max = 16_000))]
    max_chars: Option<usize>,
    /// Which of the server's roots; the first by default.
    root: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    #[default]
    Context,
    Plan,
}

impl Request for Read {
    const NAME: &str = "runtime";
    const DESCRIPTION: &str = "Gives what the running application last exported (routes, beans, components, \
        containers, requests), if that report still holds for the files. It runs nothing.";

    fn answer(self, toolbox: &Toolbox) -> Result<String> {
        let range = *CHARACTERS.range.start()..=*runtime::BUDGETS.end();
        let max_chars = Bound { default: runtime::DEFAULT_BUDGET, range, ..CHARACTERS }.check(self.max_chars)?;
        let (map, environment) = (toolbox.map(self.root.as_deref())?, environment(self.environment_id)?);
        let reply = match self.verb {
            Verb::Plan => text::plan(&Plan::new(&map, environment, None)?),
            Verb::Context => {
                self.components.iter().try_for_each(|id| map.graph.manifest().require_component(id).map(drop))?;
                let report = Report::current(&map, None, Some(&environment))?;
                text::context(&report.context(&self.query, &self.components, max_chars)?)
            }
        };
        Ok(cut(reply, max_chars))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Run {
    /// Must be true: the manifest's commands then run with the user's access to the host and the network.
    execute: bool,
    /// Only this observation.
    observation: Option<String>,
    /// The label of the environment; `local` by default.
    environment_id: Option<String>,
    /// Which of the server's roots; the first by default.
    root: Option<String>,
}

impl Request for Run {
    const NAME: &str = "observe";
    const DESCRIPTION: &str = "Runs the manifest's runtime observations in a throwaway copy, which is no sandbox, \
        and saves their report for `runtime` and `pack`. See the plan with `runtime` first.";
    const EXECUTES: bool = true;

    fn answer(self, toolbox: &Toolbox) -> Result<String> {
        if !self.execute {
            return Err(Error::input("nothing runs unless `execute` is true"));
        }
        let map = toolbox.map(self.root.as_deref())?;
        let plan = Plan::new(&map, environment(self.environment_id)?, self.observation.as_deref())?;
        let (interrupt, observer) = (&Interrupt::catch()?, toolbox.store.observer);
        let report =
            Execution { map: &map, passed_variables: &[], valid_for: DEFAULT_VALIDITY, interrupt, observer }.run(&plan);
        if interrupt.is_requested() {
            return Err(Error::interrupted("the observation was interrupted"));
        }
        Ok(cut(text::report(&report?.save(&map)?), CHARACTERS.default))
    }
}

fn environment(label: Option<String>) -> Result<Id> {
    forge_observe::environment(label.as_deref().unwrap_or(DEFAULT_ENVIRONMENT))
}

fn cut(reply: String, max_chars: usize) -> String {
    const MARK: &str = "\n… cut\n";
    if reply.chars().count() <= max_chars {
        reply
    } else {
        reply.chars().take(max_chars - MARK.len()).chain(MARK.chars()).collect()
    }
}
