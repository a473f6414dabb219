//! What the configuration says of a call: its policies, which can only tighten, and the user's grants.

use std::{collections::BTreeMap, path::Path};

use forge_records::paths;

use super::{Authority, Decision, Proposal, Risk, Verdict};
use crate::{
    config::{Config, Source},
    host::Host,
    tools::Tool,
    workspace::Pattern,
};

/// The strictest rule that holds for every call of a tool.
pub fn for_tool(config: &Config, tool: &str, risk: Risk) -> Verdict {
    let usual = if risk == Risk::Read { Decision::Allow } else { Decision::Confirm };
    let mut verdict = rule(Source::Default, usual, format!("the risk {risk}"));
    for (source, policy) in &config.policies {
        // What uses the network is a process too.
        let applies = |named: Risk| named == risk || (named, risk) == (Risk::Process, Risk::Network);
        for (risk, decision) in policy.risks.iter().flatten().filter(|(named, _)| applies(**named)) {
            verdict = verdict.or_stricter(rule(*source, *decision, format!("the risk {risk}")));
        }
        for (name, decision) in policy.tools.iter().flatten().filter(|(name, _)| covers(name, tool)) {
            verdict = verdict.or_stricter(rule(*source, *decision, format!("the tool {name}")));
        }
    }
    verdict
}

/// The strictest rule that holds for one call.
pub fn for_call(config: &Config, proposal: &Proposal, program: Option<&str>) -> Verdict {
    let mut verdict = for_tool(config, proposal.call.tool, proposal.risk);
    let is_written = |pattern: &str| {
        proposal.risk == Risk::Write
            && Pattern::new(pattern).is_ok_and(|it| proposal.paths.iter().any(|path| it.matches(Path::new(path))))
    };
    let is_run = |name: &str| program.is_some_and(|it| paths::file_name(it).eq_ignore_ascii_case(name));
    for (source, policy) in &config.policies {
        for (name, decision) in policy.commands.iter().flatten().filter(|(name, _)| is_run(name)) {
            verdict = verdict.or_stricter(rule(*source, *decision, format!("the program {name}")));
        }
        for (pattern, decision) in policy.writes.iter().flatten().filter(|(pattern, _)| is_written(pattern)) {
            verdict = verdict.or_stricter(rule(*source, *decision, format!("writes to {pattern}")));
        }
    }
    verdict
}

/// Whether a name in a policy or a grant stands for the tool. A final `*` stands for any ending.
fn covers(name: &str, tool: &str) -> bool {
    name.strip_suffix('*').map_or(name == tool, |start| tool.starts_with(start))
}

/// The names in policies and grants that stand for none of the `tools`, and so are likely to be misspelt.
pub fn idle_names<'a>(config: &'a Config, tools: &[Tool]) -> impl Iterator<Item = &'a String> {
    let ruled = config.policies.iter().flat_map(|(_, policy)| policy.tools.iter().flat_map(BTreeMap::keys));
    let granted = config.grants.iter().flat_map(|(_, grants)| grants.tools.iter().flatten());
    ruled.chain(granted).filter(|name| !name.ends_with('*') && tools.iter().all(|tool| tool.name != **name))
}

fn rule(source: Source, decision: Decision, subject: String) -> Verdict {
    Verdict::new(decision, Authority::Policy(source), format!("the {source} policy says {decision} for {subject}"))
}

/// The source of a grant that covers the call. A command comes with the directory in which it would start.
pub fn find_grant(host: &Host, proposal: &Proposal, program: Option<(&str, &Path)>) -> Option<Source> {
    // A bare name is looked up in PATH, so it covers no file of that name. A path covers the one file that it names.
    let is_program = |granted: &String| match program {
        Some((program, directory)) if program.contains('/') => {
            granted.contains('/') && host.workspace.root().join(granted) == directory.join(program)
        }
        Some((program, _)) => granted == program,
        None => false,
    };
    let found = host.config.grants.iter().find(|(_, grants)| {
        grants.risks.iter().flatten().any(|risk| *risk == proposal.risk)
            || grants.tools.iter().flatten().any(|name| covers(name, proposal.call.tool))
            || grants.commands.iter().flatten().any(is_program)
    });
    found.map(|(source, _)| *source)
}

/// Each grant in words for the model.
pub fn list_grants(config: &Config) -> Vec<String> {
    let describe = |risk: &Risk| match risk {
        Risk::Read => None,
        Risk::Write => Some("tools that write files".to_owned()),
        Risk::Process => Some("any program".to_owned()),
        Risk::Network => Some("tools that use the network".to_owned()),
        Risk::Model => Some("subagents".to_owned()),
    };
    let mut granted = Vec::new();
    for (_, grants) in &config.grants {
        granted.extend(grants.risks.iter().flatten().filter_map(describe));
        granted.extend(grants.tools.iter().flatten().map(|tool| format!("the tool {tool}")));
        granted.extend(grants.commands.iter().flatten().map(|program| format!("the program {program}")));
    }
    granted
}
