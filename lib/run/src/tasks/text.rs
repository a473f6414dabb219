//! The records of a run as text for people.

use forge_experiment::observation::CheckStatus;
use forge_records::text::{printable, printable_line};
use forge_roles::{Mode, TaskStatus, VerifyResult};

use super::{
    integrate::{Integration, IntegrationStatus},
    report::{PassedBy, Summary, TaskResult},
    verify::{Flag, Verification},
};
use crate::attempt::prompts;

/// The width of the column of statuses.
const MARGIN: usize = 12;

pub fn result(result: &TaskResult) -> String {
    let mut facts = Vec::new();
    facts.extend((result.attempt > 1).then(|| format!("attempt {}", result.attempt)));
    facts.extend((!result.changed.is_empty()).then(|| forge_wording::count(result.changed.len(), "file")));
    let checks = |status| result.checks.iter().filter(move |check| check.status == status);
    for (status, words) in [(CheckStatus::Passed, "passed"), (CheckStatus::NotRun, "not run without --allow-checks")] {
        let count = checks(status).count();
        facts.extend((count > 0).then(|| format!("{} {words}", forge_wording::count(count, "check"))));
    }
    facts.extend(match result.passed_by {
        Some(PassedBy::Threshold) => Some("under the review threshold".to_owned()),
        Some(PassedBy::Accept) => Some("accepted by hand".to_owned()),
        _ => None,
    });

    let mut details = Vec::from_iter(result.class.iter().chain(&result.reason).cloned().reduce(|a, b| a + ": " + &b));
    details.extend(result.findings.iter().map(prompts::finding));
    for check in checks(CheckStatus::Failed).chain(checks(CheckStatus::Unknown)) {
        details.extend(check.log.iter().map(|log| format!("the check {} did not pass: {}", check.id, log.display())));
    }
    details.extend(listed("conflicts", &result.conflicts).into_iter().chain(listed("drift", &result.drift)));
    details.extend(result.notes.iter().cloned());
    if result.status != TaskStatus::Merged && result.branch.is_some() {
        details.extend(result.worktree.iter().map(|path| format!("worktree: {}", path.display())));
    }
    let facts = if facts.is_empty() { String::new() } else { format!("  ({})", facts.join(", ")) };
    entry(&result.status.to_string(), &format!("{}{facts}", result.id), &details)
}

pub fn verification(verification: &Verification) -> String {
    let checks = (!verification.checks.is_empty()).then(|| forge_wording::count(verification.checks.len(), "check"));
    let subject = verification.command.clone().or(checks).or(verification.reason.clone());
    let subject = subject.unwrap_or_else(|| "there is no --verify and no .forge/verify".to_owned());
    let is_flaky = verification.flags.contains(&Flag::Flaky);
    let mut details = Vec::from_iter(verification.reason.clone().filter(|reason| *reason != subject));
    if is_flaky || verification.status != VerifyResult::Pass {
        details.extend(verification.logs.iter().map(|log| format!("log: {}", log.display())));
    }
    let status = format!("{}{}", verification.status, if is_flaky { ", FLAKY" } else { "" });
    entry(&status, &format!("verify: {subject}"), &details)
}

pub fn integration(integration: &Integration) -> String {
    let into = integration.into.as_deref().unwrap_or("HEAD");
    let branch = integration.branch.as_deref().unwrap_or_default();
    let is_unverified = integration.verification.as_ref().is_some_and(|it| it.status == VerifyResult::Unverified);
    let flags = if is_unverified { "--apply --unverified" } else { "--apply" };
    let headline = match integration.status {
        IntegrationStatus::Ready => {
            format!("{into} is unchanged; the merge waits on {branch}, and {flags} moves {into} there")
        }
        IntegrationStatus::Applied => format!("{into} holds the merged tasks"),
        IntegrationStatus::Conflict => format!("the tasks conflict with {into}; merge the integration branch by hand"),
        IntegrationStatus::Fail => format!("{branch}: {}", integration.reason.as_deref().unwrap_or_default()),
    };
    let mut details = Vec::from_iter(integration.findings.iter().map(prompts::finding));
    details.extend(listed("conflicts", &integration.conflicts));
    details.extend(listed("not merged", &integration.unmerged));
    let verified = integration.verification.as_ref().map(verification).unwrap_or_default();
    verified + &entry(&integration.status.to_string(), &headline, &details)
}

pub fn summary(summary: &Summary) -> String {
    let counts = summary.counts.iter().map(|(status, count)| format!("{count} {}", status.to_string().to_lowercase()));
    let mut facts = Vec::from_iter(counts);
    facts.extend(summary.verification.map(|status| match status {
        VerifyResult::Unverified => "unverified".to_owned(),
        status => format!("verification {status}"),
    }));
    facts.extend(summary.integration.map(|status| format!("integration {status}")));
    facts.extend(summary.active.then(|| "running now".to_owned()));
    let kind = if summary.mode == Mode::Solo { "solo run" } else { "run" };
    let mut details = vec![format!("--run-dir {}", summary.run_dir.display())];
    details.extend(summary.branch.iter().map(|branch| format!("branch {branch}")));
    entry(kind, &format!("{} in {}: {}", summary.name, summary.root.display(), facts.join(", ")), &details)
}

/// A line under its status, and the `details` below it.
fn entry(status: &str, headline: &str, details: &[String]) -> String {
    let details = details.iter().flat_map(|detail| detail.lines());
    let details: String = details.map(|line| format!("{:MARGIN$}   {}\n", "", printable(line))).collect();
    format!("{status:MARGIN$} {}\n{details}", printable_line(headline))
}

fn listed(title: &str, names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{title}: {}", printable_line(&names.join(", "))))
}
