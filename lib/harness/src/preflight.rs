//! Tests that the agents can start, before any work is paid for. It cannot test a login or a quota.

use std::{collections::BTreeSet, path::Path, time::Duration};

use forge_process::{Ending, Interrupt, Job, Sink};
use forge_records::{Error, ErrorKind, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Agent, launch::Launch};

const PATIENCE: Duration = Duration::from_mins(2);
const LONGEST_HELP: usize = 1 << 20;

/// What the probes found of one harness.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// The first line that the program printed when asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The version that the harness is known to work with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried: Option<String>,
    /// Why it cannot be used. It is ready if there are none.
    pub problems: Vec<String>,
}

/// Probes the harness of each agent once, in the order of their first use.
pub fn preflight(agents: &[Agent], interrupt: &Interrupt) -> Result<Vec<Health>> {
    let mut seen = BTreeSet::new();
    let firsts = agents.iter().filter(|agent| seen.insert(&agent.model.provider));
    let probe = |first: &Agent| {
        let name = &first.model.provider;
        let tried = first.harness.field(|layer| layer.probe.as_ref()?.tried.clone());
        let mut health = Health { name: name.to_string(), program: None, version: None, tried, problems: vec![] };
        match health.probe(first, agents.iter().filter(|agent| agent.model.provider == *name), interrupt) {
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => health.problems.push(error.message),
            Ok(()) => {}
        }
        Ok(health)
    };
    firsts.map(probe).collect()
}

impl Health {
    /// Fails with every problem of every harness.
    pub fn require(all: &[Self]) -> Result<()> {
        let lines =
            all.iter().flat_map(|it| it.problems.iter().map(|problem| format!("harness {}: {problem}", it.name)));
        let lines: Vec<String> = lines.collect();
        if lines.is_empty() { Ok(()) } else { Err(Error::input(lines.join("\n"))) }
    }

    fn probe<'a>(&mut self, first: &Agent, uses: impl Iterator<Item = &'a Agent>, interrupt: &Interrupt) -> Result<()> {
        let program = first.harness.program()?;
        self.program = Some(program.display().to_string());
        if let Some(arguments) = first.harness.field(|layer| layer.probe.as_ref()?.version.as_ref()) {
            self.version =
                ask(first, &program, arguments, interrupt)?.lines().next().map(|line| line.trim().to_owned());
        }
        let Some(arguments) = first.harness.field(|layer| layer.probe.as_ref()?.help.as_ref()) else { return Ok(()) };
        let help = ask(first, &program, arguments, interrupt)?;
        let words: BTreeSet<&str> = help.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').collect();
        let used = uses.flat_map(|agent| Launch::of(agent, Path::new(""), Path::new("")).arguments);
        let flags: BTreeSet<String> = used
            .filter_map(|word| Some(word.split('=').next().filter(|flag| flag.starts_with("--"))?.to_owned()))
            .collect();
        let advice = self.tried.as_ref().map(|tried| format!("; version {tried} has it")).unwrap_or_default();
        let unknown = flags.iter().filter(|flag| *flag != "--" && !words.contains(flag.as_str()));
        self.problems.extend(unknown.map(|flag| format!("its help does not name {flag}{advice}")));
        Ok(())
    }
}

/// What the program prints for these arguments, away from any repository.
fn ask(agent: &Agent, program: &Path, arguments: &[String], interrupt: &Interrupt) -> Result<String> {
    let shown = format!("`{} {}`", program.display(), arguments.join(" "));
    let run = || {
        let home = tempfile::tempdir()?;
        let (mut command, _) = agent.command(program, home.path(), home.path(), None)?;
        command.args(arguments);
        Job::new(command, PATIENCE).stdout(Sink::Keep(LONGEST_HELP)).stderr(Sink::Keep(LONGEST_HELP)).run(interrupt)
    };
    let outcome = run().map_err(|cause| Error::failed(format!("cannot run {shown}: {cause}")))?;
    match outcome.ending {
        Ending::Exited(Some(0)) => Ok(outcome.stdout.text() + &outcome.stderr.text()),
        Ending::Exited(_) => Err(Error::failed(format!("{shown} failed: {}", outcome.stderr.text().trim()))),
        Ending::TimedOut => Err(Error::failed(format!("{shown} did not end"))),
        Ending::Interrupted => Err(Error::interrupted("interrupted")),
    }
}
