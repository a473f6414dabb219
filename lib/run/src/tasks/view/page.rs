//! A run as one web page. It has no script, so it also shows where scripts are blocked. Start at [`of`].

use std::path::Path;

use forge_provider::Usage;
use forge_query::render::html::STYLE;
use forge_records::{Result, text::printable};
use forge_roles::{Finding, TaskStatus};
use forge_wording::count;

use super::{
    detail::{AttemptDetail, CallDetail, Detail, time, tokens},
    diff::{self, Row},
};
use crate::{
    attempt::{bound, prompts},
    directory::{self, RunDirectory},
    tasks::{
        preview,
        report::{self, Summary},
        run::Run,
        text, verify,
    },
};

/// In bytes, like the next.
const LARGEST_PATCH: usize = 512 << 10;
/// Of a prompt, an answer or a log.
const LARGEST_TEXT: usize = 48 << 10;

/// If it `reloads`, a browser does that every few seconds.
pub fn of(run: &Run, reloads: bool) -> Result<String> {
    let is_active = RunDirectory::is_in_use(&run.directory);
    let statuses = report::statuses(run, is_active);
    let details = run.indexes().map(|index| Detail::of(run, index, statuses[index])).collect::<Result<Vec<_>>>()?;
    let mut body = overview(run, &Summary::of(run, is_active)?, &details)?;
    body += &waves(run, &details);
    body += &timeline(&details);
    for (index, detail) in details.iter().enumerate() {
        body += &task(index, detail);
    }
    // The body goes in last, so that no marker is looked for in it.
    Ok(include_str!("page.html")
        .replacen("<!-- reload -->", if reloads { r#"<meta http-equiv="refresh" content="5">"# } else { "" }, 1)
        .replace("<!-- title -->", &escape(&format!("Run {}", run.state.name)))
        .replacen("/* style */", &[STYLE, include_str!("page.css")].concat(), 1)
        .replacen("<!-- body -->", &body, 1))
}

fn overview(run: &Run, summary: &Summary, details: &[Detail]) -> Result<String> {
    let goal = run.goal_of(0).map_or_else(|| count(details.len(), "task"), str::to_owned);
    let mut html = format!("<p class=\"goal\">{}</p>\n<p>{}</p>\n", escape(&goal), escape(&text::standing(summary)));
    let calls: Vec<&CallDetail> = details.iter().flat_map(Detail::calls).collect();
    if let Some(usage) = calls.iter().map(|call| call.usage).reduce(Usage::plus) {
        let spent = time(calls.iter().filter_map(|call| call.duration_ms).sum());
        html += &format!("<p class=\"aside\">{} took {spent}; {}</p>\n", count(calls.len(), "call"), tokens(usage));
    }
    if let Some(verification) = verify::saved(run)? {
        let subject = verification.reason.or(verification.command).unwrap_or_else(|| "the checks".to_owned());
        let log = verification.logs.last().map(|log| end_of(log)).unwrap_or_default();
        html += &folded(&format!("Verification: {}, {subject}", verification.status), &log);
    }
    if let Some(next) = &summary.next {
        html += &format!("<p>Next: <code>{}</code></p>\n", escape(next));
    }
    Ok(format!("<section id=\"run\"><div class=\"card stack\">\n{html}</div></section>\n"))
}

fn waves(run: &Run, details: &[Detail]) -> String {
    let placed = preview::waves(&run.settings.tasks);
    let mut columns = vec![String::new(); placed.iter().map(|(wave, _)| *wave).max().unwrap_or(0)];
    for (index, ((wave, holds), detail)) in placed.iter().zip(details).enumerate() {
        columns[wave - 1] += &format!(
            "<a class=\"card\" href=\"#task-{index}\"><b>{}</b> {}<br>{}<br><span class=\"aside\">{}</span></a>\n",
            escape(&detail.result.id),
            badge(detail.result.status),
            escape(&detail.task.subject()),
            escape(&text::holds(holds))
        );
    }
    let mut html = String::new();
    for (number, tasks) in (1..).zip(columns) {
        html += &format!("<div class=\"stack\"><h3>Wave {number}</h3>\n{tasks}</div>\n");
    }
    format!("<section id=\"waves\"><h2>Tasks by wave</h2>\n<div class=\"waves\">\n{html}</div></section>\n")
}

fn timeline(details: &[Detail]) -> String {
    let span = |call: &CallDetail| {
        let start = call.started_at.as_millisecond();
        (start, start + call.duration_ms.unwrap_or(0) as i64)
    };
    let spans = || details.iter().flat_map(Detail::calls).map(span);
    let (Some(first), Some(last)) = (spans().map(|it| it.0).min(), spans().map(|it| it.1).max()) else {
        return "<section id=\"timeline\"><h2>Timeline</h2><p class=\"aside\">No call has ended yet.</p></section>\n"
            .into();
    };
    let percent = |milliseconds: i64| 100.0 * milliseconds as f64 / (last - first).max(1) as f64;
    let mut rows = String::new();
    for (index, detail) in details.iter().enumerate() {
        for attempt in detail.attempts.iter().filter(|attempt| !attempt.calls.is_empty()) {
            let mut bars = String::new();
            for call in &attempt.calls {
                let (start, end) = span(call);
                let (left, width, title) = (percent(start - first), percent(end - start), escape(&call.headline()));
                bars += &format!(
                    "<i class=\"{}\" style=\"left:{left:.2}%;width:{width:.2}%\" title=\"{title}\"></i>",
                    call.role
                );
            }
            rows += &format!(
                "<a href=\"#task-{index}\">{} <span class=\"aside\">#{}</span></a><div class=\"track\">{bars}</div>{}\n",
                escape(&detail.result.id),
                attempt.number,
                badge(attempt.status.unwrap_or(detail.result.status))
            );
        }
    }
    format!(
        "<section id=\"timeline\"><h2>Timeline</h2>\n<div class=\"card\"><div class=\"timeline\">\n{rows}</div>\n\
         <p class=\"aside key\"><i class=\"worker\"></i> worker <i class=\"reviewer\"></i> reviewer \
         <i class=\"shadow_reviewer\"></i> shadow reviewer. It spans {}; setup, checks and waiting lie between the bars.</p>\
         </div></section>\n",
        time((last - first) as u64)
    )
}

fn task(index: usize, detail: &Detail) -> String {
    let (task, result) = (&detail.task, &detail.result);
    let mut html = format!("<p class=\"prose\">{}</p>\n", escape(&bound::start_of(task.prompt.trim(), LARGEST_TEXT)));
    if let Some(approach) = &task.approach {
        html += &format!("<p class=\"prose aside\">Approach: {}</p>\n", escape(approach));
    }
    let mut remarks: Vec<String> = result.reason.iter().chain(&result.notes).cloned().collect();
    for (title, files) in [("Conflicts", &result.conflicts), ("Changed outside its files", &result.drift)] {
        if !files.is_empty() {
            remarks.push(format!("{title}: {}", files.join(", ")));
        }
    }
    for remark in remarks {
        html += &format!("<p class=\"remark\">{}</p>\n", escape(&remark));
    }
    html += &patch(&bound::start_of(detail.patch.as_deref().unwrap_or_default(), LARGEST_PATCH), &result.findings);
    for attempt in &detail.attempts {
        html += &self::attempt(attempt, attempt.number == result.attempt, result.status);
    }
    if let Some(next) = &detail.next {
        html += &format!("<p>Next: <code>{}</code></p>\n", escape(next));
    }
    let (id, status) = (escape(&result.id), badge(result.status));
    format!("<section id=\"task-{index}\"><h2>{id} {status}</h2>\n<div class=\"card stack\">\n{html}</div></section>\n")
}

fn patch(patch: &str, findings: &[Finding]) -> String {
    let (rows, unplaced) = diff::annotate(patch, findings);
    let mut lines = String::new();
    for row in &rows {
        lines += &match row {
            Row::File(path) => format!("<div class=\"name\">{}</div>\n", escape(path)),
            Row::Remark(remark) => format!("<div class=\"row aside\"><u></u>{}</div>\n", escape(remark)),
            Row::Line(number, line) => {
                let class = match line.chars().next() {
                    Some('+') => " added",
                    Some('-') => " removed",
                    _ => "",
                };
                let number = number.map(|number| number.to_string()).unwrap_or_default();
                format!("<div class=\"row{class}\"><u>{number}</u>{}</div>\n", escape(line))
            }
            Row::Finding(finding) => self::finding(finding),
        };
    }
    let unplaced: String = unplaced.into_iter().map(finding).collect();
    if rows.is_empty() { unplaced } else { format!("{unplaced}<div class=\"patch\">\n{lines}</div>\n") }
}

/// The findings of the latest attempt stand in the diff.
fn attempt(attempt: &AttemptDetail, is_latest: bool, task_status: TaskStatus) -> String {
    let mut html = format!("<h3>Attempt {} {}</h3>\n", attempt.number, badge(attempt.status.unwrap_or(task_status)));
    if !is_latest {
        html.extend(attempt.reason.iter().map(|reason| format!("<p class=\"remark\">{}</p>\n", escape(reason))));
        html.extend(attempt.findings.iter().map(finding));
    }
    for check in &attempt.checks {
        let log = check.log.as_deref().map(end_of).unwrap_or_default();
        html += &folded(&format!("check {}: {}", check.id, check.outcome()), &log);
    }
    for call in &attempt.calls {
        let answer = escape(&bound::start_of(call.answer.as_deref().unwrap_or("No answer.").trim(), LARGEST_TEXT));
        let prompt = directory::read_text(&call.prompt).unwrap_or_default();
        html += &format!(
            "<details><summary>{}</summary><div class=\"stack\">\n{}{}<p class=\"prose\">{answer}</p>\n\
             <p class=\"aside\">All its events: <code>{}</code></p></div></details>\n",
            escape(&call.headline()),
            folded("Prompt", &bound::start_of(&prompt, LARGEST_TEXT)),
            if call.reads.is_empty() { String::new() } else { folded("Files read", &call.reads.join("\n")) },
            escape(&call.stream.to_string_lossy())
        );
    }
    format!("<div class=\"attempt stack\">\n{html}</div>\n")
}

fn finding(finding: &Finding) -> String {
    format!("<div class=\"finding\">{}</div>\n", escape(&prompts::finding(finding)))
}

fn badge(status: TaskStatus) -> String {
    let class = match status {
        TaskStatus::Pass | TaskStatus::Merged => "good",
        TaskStatus::Pending | TaskStatus::Blocked => "waiting",
        _ => "bad",
    };
    format!("<span class=\"status {class}\">{status}</span>")
}

fn folded(title: &str, text: &str) -> String {
    if text.trim().is_empty() {
        return format!("<p>{}</p>\n", escape(title));
    }
    format!("<details><summary>{}</summary><pre>{}</pre></details>\n", escape(title), escape(text))
}

fn end_of(log: &Path) -> String {
    bound::end_of(&directory::read_text(log).unwrap_or_default(), LARGEST_TEXT).to_owned()
}

fn escape(text: &str) -> String {
    forge_wording::escape_html(&printable(text))
}
