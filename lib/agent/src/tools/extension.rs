//! Tools that are commands exchanging JSON, and what they share with the tools of MCP servers.

use forge_process::Sink;
use serde_json::{Map, Value, json};

use super::{Action, Context, Failure, Output, Tool, capture_size};
use crate::{
    config::{CommandTool, Limit},
    gate::Risk,
    host::{SUCCESS, describe},
};

const LONGEST_OUTPUT: usize = 16 << 20;

/// An extension is a process whatever it says of itself.
pub fn risk(uses_network: bool) -> Risk {
    if uses_network { Risk::Network } else { Risk::Process }
}

impl Tool {
    /// A tool whose arguments are checked here only for the fields that its schema requires.
    pub(super) fn external(
        name: String,
        uses_network: bool,
        description: String,
        schema: Map<String, Value>,
        prepare: impl Fn(Map<String, Value>) -> Box<dyn Action> + 'static,
    ) -> Self {
        // Providers refuse a schema that lacks these.
        let mut parameters = json!({"type": "object", "properties": {}});
        schema.into_iter().for_each(|(keyword, value)| parameters[keyword] = value);
        let required = parameters["required"].as_array().cloned().unwrap_or_default();
        let parse = move |arguments: &Value| match required
            .iter()
            .filter_map(Value::as_str)
            .find(|field| arguments.get(field).is_none())
        {
            Some(field) => Err(format!("missing field `{field}`")),
            None => Ok(prepare(arguments.as_object().cloned().unwrap_or_default())),
        };
        Self { name, risk: risk(uses_network), description, parameters, parse: Box::new(parse) }
    }
}

pub fn tool(name: &str, definition: &CommandTool) -> Tool {
    let (schema, owned) = (definition.parameters.clone().unwrap_or_default(), definition.clone());
    Tool::external(name.to_owned(), definition.network, definition.description.0.clone(), schema, move |arguments| {
        Box::new(Exchange { definition: owned.clone(), arguments: arguments.into() })
    })
}

struct Exchange {
    definition: CommandTool,
    arguments: Value,
}

impl Action for Exchange {
    fn perform(&self, Context { host, .. }: &Context) -> Result<Output, Failure> {
        let command = host.command(&*self.definition.command, self.definition.args.as_deref().unwrap_or_default());
        let outcome = host.execute(command, host.config.duration(Limit::CommandSeconds), |job| {
            let job = job.input(format!("{}\n", self.arguments));
            job.stdout(Sink::Keep(LONGEST_OUTPUT)).stderr(Sink::Keep(capture_size(host)))
        })??;
        let printed = outcome.stdout.text();
        if outcome.ending != SUCCESS {
            return Err(format!("the tool {}\n{printed}{}", describe(outcome.ending), outcome.stderr.text()).into());
        }
        match serde_json::from_str(&printed) {
            Ok(Value::String(text)) => Ok(text.into()),
            Ok(value) => Ok(value.to_string().into()),
            Err(cause) => Err(format!("the tool did not print JSON: {cause}\n{printed}").into()),
        }
    }
}
