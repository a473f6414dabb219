//! One task in full, as text for people.

use forge_records::text::printable;

use super::{
    detail::{Detail, time, tokens},
    diff::{self, Row},
};
use crate::{attempt::prompts, tasks::text};

pub fn detail(detail: &Detail) -> String {
    let mut text = format!("{}\n{}", text::result(&detail.result), indented(detail.task.prompt.trim(), "  "));
    let (rows, _) = diff::annotate(detail.patch.as_deref().unwrap_or_default(), &detail.result.findings);
    for row in rows {
        text += &match row {
            Row::File(path) => format!("\n{path}\n"),
            Row::Remark(remark) => format!("      {remark}\n"),
            Row::Line(Some(number), line) => format!("{number:5} {line}\n"),
            Row::Line(None, line) => format!("      {line}\n"),
            Row::Finding(finding) => indented(&prompts::finding(finding), "    > "),
        };
    }
    for attempt in &detail.attempts {
        let status = attempt.status.map_or_else(|| "not ended".to_owned(), |status| status.to_string());
        text += &format!("\nattempt {}: {status}\n", attempt.number);
        text += &indented(attempt.reason.as_deref().unwrap_or_default(), "  ");
        for check in &attempt.checks {
            let log = check.log.as_ref().map(|log| format!(", {}", log.display())).unwrap_or_default();
            text += &format!("  check {}: {}{log}\n", check.id, check.outcome());
        }
        for call in &attempt.calls {
            text += &format!("  {}\n", call.headline());
            text += &indented(call.answer.as_deref().unwrap_or_default().trim(), "    | ");
            text += &format!("    prompt and events: {}\n", call.prompt.parent().unwrap_or(&call.prompt).display());
        }
    }
    if detail.calls().next().is_some() {
        let milliseconds = detail.calls().filter_map(|call| call.duration_ms).sum();
        text += &format!("\nin all: {} in calls, {}\n", time(milliseconds), tokens(detail.usage));
    }
    printable(&(text + &text::next(detail.next.as_deref()))).into_owned()
}

fn indented(text: &str, margin: &str) -> String {
    text.lines().map(|line| format!("{margin}{line}\n")).collect()
}
