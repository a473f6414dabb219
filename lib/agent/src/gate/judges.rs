//! The commands that are asked about a proposal: policy hooks and the approver. Whatever goes wrong is a refusal.

use std::time::Duration;

use forge_process::Sink;
use serde::Deserialize;

use super::{Authority, Decision, Proposal, Verdict};
use crate::{
    config::Limit,
    host::{Host, SUCCESS, describe},
    stop::Stop,
    tools::fit,
};

const LONGEST_ANSWER: usize = 64 << 10;
const LONGEST_REASON: usize = 1024;

#[derive(Deserialize)]
struct Answer {
    decision: Decision,
    reason: Option<String>,
}

pub fn ask_hook(host: &Host, hook: &str, proposal: &Proposal) -> Result<Verdict, Stop> {
    let printed = ask(host, hook, proposal, host.config.duration(Limit::CommandSeconds))?;
    let answer = printed.and_then(|text| {
        let word = || serde_json::from_value(text.trim().into()).map(|decision| Answer { decision, reason: None });
        serde_json::from_str(&text).or_else(|_| word()).map_err(|_| "printed no decision".to_owned())
    });
    let (decision, reason) = match answer {
        Ok(Answer { decision, reason: Some(reason) }) => (decision, format!("a hook says {decision}: {reason}")),
        Ok(Answer { decision, reason: None }) => (decision, format!("a hook says {decision}")),
        Err(problem) => (Decision::Deny, format!("a hook {problem}")),
    };
    Ok(Verdict::new(decision, Authority::Hook, fit(host.key.redact(reason), LONGEST_REASON)))
}

/// Whether it approves, and the reason. A person may be answering, so only the run's own limit bounds the wait.
pub fn ask_approver(host: &Host, approver: &str, proposal: &Proposal) -> Result<(bool, String), Stop> {
    Ok(match ask(host, approver, proposal, Duration::MAX)? {
        Ok(_) => (true, "the approver agreed".into()),
        Err(problem) => (false, fit(host.key.redact(format!("the approver {problem}")), LONGEST_REASON)),
    })
}

/// What the command printed if it succeeded, or else what became of it.
fn ask(host: &Host, line: &str, proposal: &Proposal, patience: Duration) -> Result<Result<String, String>, Stop> {
    let input = host.key.redact_json(serde_json::to_value(proposal).expect("proposals have string keys"));
    let outcome = host.execute(host.shell(line), patience, |job| {
        job.input(format!("{input}\n")).stdout(Sink::Keep(LONGEST_ANSWER)).stderr(Sink::Keep(LONGEST_ANSWER))
    })?;
    Ok(outcome.and_then(|outcome| {
        let printed = outcome.stdout.text();
        match (outcome.ending, (printed.clone() + &outcome.stderr.text()).trim()) {
            (SUCCESS, _) => Ok(printed),
            (ending, "") => Err(describe(ending)),
            (ending, said) => Err(format!("{}: {said}", describe(ending))),
        }
    }))
}
