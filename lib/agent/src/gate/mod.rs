//! Decides whether a call may run. Start at [`Gate::decide`].
//!
//! The paths are judged first, and nothing overrules that. Then the default, every policy and every hook speak, and the
//! strictest wins. Only a `confirm` is left to the user, who answers it by a grant or through the approver.

mod judges;
mod rules;

use std::{cell::Cell, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

pub(crate) use self::rules::idle_names;
use crate::{
    Workspace,
    config::Source,
    events::{CallName, Origin},
    host::Host,
    stop::Stop,
    tools::Action,
    workspace::Place,
};

/// What a tool can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Risk {
    Read,
    Write,
    Process,
    Network,
    Model,
}

/// From the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Allow,
    Confirm,
    Deny,
}

/// A valid call, as hooks and the approver read it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposal<'a> {
    #[serde(flatten)]
    origin: &'a Origin,
    #[serde(flatten)]
    call: CallName<'a>,
    risk: Risk,
    arguments: &'a Value,
    workspace: String,
    /// What the call's paths resolve to, from the workspace.
    paths: Vec<&'a str>,
}

/// A decision with its grounds.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Verdict {
    /// The strictest that any source gave. For a `confirm`, `source` is who answered it, or else who asked for it.
    pub decision: Decision,
    pub source: Authority,
    pub reason: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Authority {
    /// The rules for paths, which nothing overrules.
    Workspace,
    Hook,
    Grant,
    Approver,
    EarlierApproval,
    /// The default for the risk, or a policy.
    #[serde(untagged)]
    Policy(Source),
}

pub(crate) enum Ruling {
    /// With the place of each of the action's paths.
    Approved(Verdict, Vec<Place>),
    Denied(Verdict),
}

/// A valid call, as the conversation brings it.
pub(crate) struct Request<'a> {
    pub origin: &'a Origin,
    pub call: CallName<'a>,
    pub risk: Risk,
    pub arguments: &'a Value,
    pub action: &'a dyn Action,
}

pub(crate) struct Gate<'a> {
    host: &'a Host<'a>,
    has_approved_write: Cell<bool>,
}

impl<'a> Gate<'a> {
    pub fn new(host: &'a Host<'a>) -> Self {
        Self { host, has_approved_write: Cell::new(false) }
    }

    /// Whether policy denies every call of a tool, which is then not offered.
    pub fn forbids(&self, tool: &str, risk: Risk) -> bool {
        rules::for_tool(self.host.config, tool, risk).decision == Decision::Deny
    }

    /// Tells the model what needs no asking, so that it does not spend its steps on refusals.
    pub fn briefing(&self) -> String {
        let asking = match self.host.config.approver {
            Some(_) => "needs the user's approval",
            None => "will be refused",
        };
        let granted = rules::list_grants(self.host.config);
        let granted: String = granted.iter().map(|grant| format!(", {grant}")).collect();
        format!("You may use: tools that only read{granted}. Anything else {asking}.")
    }

    pub fn decide(&self, request: &Request) -> Result<Ruling, Stop> {
        let Request { origin, call, risk, arguments, action } = *request;
        let (config, workspace) = (self.host.config, &self.host.workspace);
        let mut places = Vec::new();
        for path in action.paths() {
            let admit = if risk == Risk::Write { Workspace::admit_write } else { Workspace::admit };
            match admit(workspace, Path::new(path)) {
                Ok(place) => places.push(place),
                Err(problem) => {
                    let reason = format!("{path} {problem}");
                    return Ok(Ruling::Denied(Verdict::new(Decision::Deny, Authority::Workspace, reason)));
                }
            }
        }
        let paths = places.iter().map(|place| place.relative.as_str()).collect();
        let proposal =
            Proposal { origin, call, risk, arguments, workspace: workspace.root().display().to_string(), paths };

        let mut verdict = rules::for_call(config, &proposal, action.program());
        for hook in &config.hooks {
            if verdict.decision != Decision::Deny {
                verdict = verdict.or_stricter(judges::ask_hook(self.host, hook, &proposal)?);
            }
        }
        let (is_approved, verdict) = match verdict.decision {
            Decision::Confirm => {
                let program = action.program().zip(places.first().map(|directory| directory.real.as_path()));
                self.confirm(&proposal, program, verdict)?
            }
            decision => (decision == Decision::Allow, verdict),
        };
        Ok(if is_approved { Ruling::Approved(verdict, places) } else { Ruling::Denied(verdict) })
    }

    fn confirm(
        &self,
        proposal: &Proposal,
        program: Option<(&str, &Path)>,
        asked: Verdict,
    ) -> Result<(bool, Verdict), Stop> {
        let answer = |is_approved, source, reason| Ok((is_approved, Verdict::new(Decision::Confirm, source, reason)));
        let is_write = proposal.risk == Risk::Write;
        if let Some(source) = rules::find_grant(self.host, proposal, program) {
            return answer(true, Authority::Grant, format!("granted in advance ({source})"));
        }
        if is_write && self.has_approved_write.get() {
            return answer(true, Authority::EarlierApproval, "an earlier write of this run was approved".into());
        }
        let Some(approver) = &self.host.config.approver else {
            let flag = match (proposal.risk, program) {
                (Risk::Read | Risk::Write, _) => format!("--allow {}", proposal.risk),
                (_, Some((program, _))) => format!("--allow-command {program}"),
                _ => format!("--allow-tool {}", proposal.call.tool),
            };
            return answer(
                false,
                asked.source,
                format!("this needs approval, and neither {flag} nor --approver is given"),
            );
        };
        let (is_approved, reason) = judges::ask_approver(self.host, approver, proposal)?;
        self.has_approved_write.update(|earlier| earlier || (is_write && is_approved));
        answer(is_approved, Authority::Approver, reason)
    }
}

impl Verdict {
    fn new(decision: Decision, source: Authority, reason: String) -> Self {
        Self { decision, source, reason }
    }

    /// Of two equal decisions the earlier stands.
    fn or_stricter(self, other: Self) -> Self {
        if other.decision > self.decision { other } else { self }
    }
}
