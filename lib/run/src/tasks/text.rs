//! The records of a run as text for people.

use forge_records::text::{printable, printable_line};
use forge_roles::{CheckStatus, Mode, TaskStatus, VerifyResult};
use forge_wording::count;

use super::{
    clean::Cleaned,
    integrate::{Integration, IntegrationStatus},
    preview::{Hold, Planned, Preview},
    regroup::Regrouped,
    report::{PassedBy, Summary, TaskResult},
    verify::{Flag, Verification},
};
use crate::attempt::prompts;

/// The width of the column of statuses.
const MARGIN: usize = 12;

pub fn result(result: &TaskResult) -> String {
    let mut facts = Vec::new();
    facts.extend((result.attempt > 1).then(|| format!("attempt {}", result.attempt)));
    facts.extend((!result.changed.is_empty()).then(|| count(result.changed.len(), "file")));
    let checks = |status| result.checks.iter().filter(move |check| check.status == status);
    for (status, words) in [(CheckStatus::Passed, "passed"), (CheckStatus::NotRun, "not run without --allow-checks")] {
        let number = checks(status).count();
        facts.extend((number > 0).then(|| format!("{} {words}", count(number, "check"))));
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
    let checks = (!verification.checks.is_empty()).then(|| count(verification.checks.len(), "check"));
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
        IntegrationStatus::Conflict => format!("the tasks conflict with {into}"),
        IntegrationStatus::Fail => format!("{branch}: {}", integration.reason.as_deref().unwrap_or_default()),
    };
    let mut details = Vec::from_iter(integration.findings.iter().map(prompts::finding));
    if integration.status == IntegrationStatus::Conflict {
        details.extend(integration.reason.clone());
    }
    details.extend(listed("conflicts", &integration.conflicts));
    details.extend(listed("not merged", &integration.unmerged));
    details.push(format!("next: {}", integration.next));
    let verified = integration.verification.as_ref().map(verification).unwrap_or_default();
    verified + &entry(&integration.status.to_string(), &headline, &details)
}

pub fn summary(summary: &Summary) -> String {
    let kind = if summary.mode == Mode::Solo { "solo run" } else { "run" };
    let mut details = Vec::from_iter(summary.branch.iter().map(|branch| format!("branch {branch}")));
    details.push(match &summary.next {
        Some(next) => format!("next: {next}"),
        None => format!("--run-dir {}", summary.run_dir.display()),
    });
    entry(kind, &format!("{} in {}: {}", summary.name, summary.root.display(), standing(summary)), &details)
}

/// Such as `2 merged, 1 fail, verification PASS`.
pub fn standing(summary: &Summary) -> String {
    let counts = summary.counts.iter().map(|(status, count)| format!("{count} {}", status.to_string().to_lowercase()));
    let mut facts = Vec::from_iter(counts);
    facts.extend(summary.verification.map(|status| match status {
        VerifyResult::Unverified => "unverified".to_owned(),
        status => format!("verification {status}"),
    }));
    facts.extend(summary.integration.map(|status| format!("integration {status}")));
    if summary.active {
        facts.push("running now".to_owned());
    }
    facts.join(", ")
}

/// The whole prompt is shown, since it is what the user approves.
pub fn planned(planned: &Planned) -> String {
    let task = &planned.task;
    let mut details = vec![task.prompt.trim().to_owned()];
    details.extend(task.approach.iter().map(|approach| format!("approach: {}", approach.trim())));
    details.push(listed("files", &task.files()).unwrap_or_else(|| "files: any".to_owned()));
    if let Some(checks) = &planned.checks {
        let ids: Vec<String> = checks.iter().map(ToString::to_string).collect();
        details.push(listed("checks", &ids).unwrap_or_else(|| "checks: none for these files".to_owned()));
    }
    details.push(format!("{} works, and {} reviews", planned.worker, planned.reviewer));
    let holds = if planned.held_by.is_empty() { String::new() } else { format!("  ({})", holds(&planned.held_by)) };
    entry(&format!("wave {}", planned.wave), &format!("{}{holds}", task.id), &details)
}

pub fn holds(holds: &[Hold]) -> String {
    let words = |hold: &Hold| format!("{} {}", if hold.dependency { "needs" } else { "shares files with" }, hold.task);
    holds.iter().map(words).collect::<Vec<_>>().join(", ")
}

pub fn preview(preview: &Preview) -> String {
    let mut facts = Vec::new();
    if preview.tasks > 0 {
        facts.push(format!("{} in {}", count(preview.tasks, "task"), count(preview.waves, "wave")));
    }
    let mut calls = count(preview.calls, "call");
    if preview.most_calls > preview.calls {
        calls += &format!(", or at most {}", preview.most_calls);
    }
    facts.push(calls);
    let mut details = Vec::from_iter(listed("models", &Vec::from_iter(preview.models.iter().map(ToString::to_string))));
    details.extend(preview.setup.iter().map(|line| format!("setup: {line}")));
    details.extend(preview.verify.iter().map(|line| format!("verify: {line}")));
    details.extend(preview.file.iter().map(|file| format!("to edit the tasks: {}", file.display())));
    details.push(format!("next: {}", preview.next));
    entry("preview", &facts.join("; "), &details)
}

pub fn regrouped(result: &Regrouped) -> String {
    let headline = format!("{} in {}", count(result.tasks.len(), "task"), result.run_dir.display());
    let details = [result.tasks.join(", "), format!("next: {}", result.next)];
    entry(if result.done { "new run" } else { "would make" }, &headline, &details)
}

pub fn cleaned(cleaned: &Cleaned) -> String {
    let mut text = String::new();
    let removal = if cleaned.done { "removed" } else { "would remove" };
    for branch in &cleaned.branches {
        text += &entry(removal, &format!("branch {branch}"), &[]);
    }
    for directory in cleaned.directories.iter().chain(&cleaned.left_out) {
        text += &entry(removal, &directory.to_string_lossy(), &[]);
    }
    if cleaned.kept {
        text += &entry("kept", "the run, since it has work that is not merged", &cleaned.unmerged);
    } else if !cleaned.unmerged.is_empty() {
        text += &entry(removal, "work that is not merged", &cleaned.unmerged);
    }
    text + &next(cleaned.next.as_deref())
}

pub fn next(command: Option<&str>) -> String {
    command.map(|command| format!("next: {}\n", printable_line(command))).unwrap_or_default()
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
