//! What each command prints for people.

use std::{fmt::Display, path::Path};

use forge_experiment::statistics::Interval;
use forge_records::text::printable_line;
use forge_roles::ModelName;
use forge_wording::count;
use serde_json::Value;

use super::{
    export::Manifest,
    forget::Forgotten,
    import::Imported,
    outcomes::TaskOutcome,
    routing::{Advice, Arm, Observational, Randomized, Routing},
    status::{Gap, Status},
};

pub fn status(status: &Status, gaps: &[Gap]) -> String {
    let totals = [count(status.runs, "run"), count(status.events, "event"), count(status.blobs, "blob")].join(", ");
    let mut text =
        format!("{}\n{totals} ({:.1} MB)\n", printable_line(&status.location), status.blob_bytes as f64 / 1e6);
    text += &table("kind|>events", status.kinds.iter().map(|(kind, number)| vec![kind.clone(), number.to_string()]));
    let mut pairs = Vec::new();
    for pair in &status.agreement {
        let mut row = vec![pair.reviewer.to_string(), pair.shadow.to_string(), pair.diffs.to_string()];
        row.push(percent(Some(pair.agreed as f64 / pair.diffs as f64)));
        row.extend([pair.only_shadow_failed.to_string(), pair.only_reviewer_failed.to_string()]);
        pairs.push(row);
    }
    text += &table("reviewer|shadow|>diffs|>agreed|>only shadow failed|>only reviewer failed", pairs);
    if status.unknown_events > 0 {
        text += &format!("\nOnly a later release can read {}.\n", count(status.unknown_events, "event"));
    }
    if status.capture_errors > 0 {
        text += &format!("\nCapture failed {}; see errors.log there.\n", count(status.capture_errors, "time"));
    }
    let row = |it: &Gap| {
        vec![words(it.gap), it.run.clone(), or_dash(it.task.as_ref()), or_dash(it.execution), or_dash(it.sha)]
    };
    text + &if gaps.is_empty() {
        "\nNo gaps.\n".to_owned()
    } else {
        table("gap|run|task|>execution|blob", gaps.iter().map(row))
    }
}

/// One line for the line of an event.
pub fn event(line: &str) -> String {
    const TELLING: [&str; 10] =
        ["action", "role", "model", "attempt", "status", "verdict", "result", "infra", "exit", "arm"];
    let event: Value = serde_json::from_str(line).unwrap_or_default();
    let field = |name: &str| match &event[name] {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    let place: Vec<String> = ["run", "task", "execution"].into_iter().filter_map(field).collect();
    let details: String = TELLING.iter().filter_map(|name| Some(format!("  {name} {}", field(name)?))).collect();
    let (time, kind) = (or_dash(field("time")), or_dash(field("kind")));
    format!("{}\n", printable_line(&format!("{time:19.19}Z  {kind:12}  {}{details}", place.join("/"))))
}

pub fn forgotten(forgotten: &Forgotten) -> String {
    let (events, blobs) = (count(forgotten.events, "event"), count(forgotten.blobs, "blob"));
    let mut lines = vec![format!("Forgot the run {}: {events} and {blobs}.", forgotten.run)];
    if forgotten.blobs_shared > 0 {
        let runs = Vec::from_iter(forgotten.shared_with.iter().map(String::as_str)).join(", ");
        lines.push(format!("Kept {} that other runs hold too, such as {runs}.", count(forgotten.blobs_shared, "blob")));
    }
    lines.extend(forgotten.export_removed.iter().map(|path| format!("Removed the export in {}.", path.display())));
    lines.push("Its run directory, and any export that you wrote elsewhere, are yours to remove.".to_owned());
    lines.iter().map(|line| format!("{}\n", printable_line(line))).collect()
}

pub fn import(counts: &Imported) -> String {
    let Imported { runs, added, skipped, blobs_added, blobs_missing, .. } = counts;
    let verb = if counts.dry_run { "Would add" } else { "Added" };
    let remarks = [
        (skipped.duplicate, "event", "that the store has"),
        (skipped.unfinished, "event", "of unfinished executions"),
        (skipped.temporary, "event", "of temporary repositories, which --include-temp takes"),
        (skipped.forgotten, "event", "of runs that were forgotten"),
        (skipped.damaged, "damaged line", "of the journals"),
        (*blobs_missing, "blob", "that the runs lack or hold damaged"),
    ];
    let remarks = remarks.into_iter().filter(|(number, ..)| *number > 0);
    let remarks: String =
        remarks.map(|(number, noun, why)| format!("Skipped {} {why}.\n", count(number, noun))).collect();
    format!(
        "{verb} {} and {} from {}.\n{remarks}",
        count(*added, "event"),
        count(*blobs_added, "blob"),
        count(*runs, "run")
    )
}

pub fn export(manifest: &Manifest, directory: &Path) -> String {
    let rows = manifest.slices.iter().map(|(slice, it)| {
        let counts = [it.cases, it.available, it.censored.values().sum(), it.dropped.values().sum()];
        [slice.to_string()].into_iter().chain(counts.map(|number| number.to_string())).collect()
    });
    format!(
        "Wrote {} and {} to {}\n{}\nThe files are not redacted, and can hold secrets.\n",
        count(manifest.cases, "case"),
        count(manifest.assignments, "assignment"),
        printable_line(&directory.to_string_lossy()),
        table("slice|>cases|>available|>censored|>dropped", rows)
    )
}

pub fn outcomes(tasks: &[TaskOutcome]) -> String {
    let row = |it: &TaskOutcome| {
        let (result, reverts) = (words(it.outcome.result), it.added.map(|_| it.outcome.reverts.len()));
        vec![it.run.clone(), it.task.clone(), result, or_dash(it.added), or_dash(it.surviving), or_dash(reverts)]
    };
    format!(
        "{}\n{}",
        count(tasks.len(), "integrated task"),
        table("run|task|result|>added|>surviving|>reverts", tasks.iter().map(row))
    )
}

pub fn routing(routing: &Routing) -> String {
    const COLUMNS: &str = "tier|model|>tasks|>censored|>pass|>95% interval|>worker|>attempts|>open|>through|>by hand";
    let row = |it: &Observational| {
        vec![
            or_dash(it.tier),
            it.model.to_string(),
            it.tasks.to_string(),
            it.censored.to_string(),
            percent(it.pass_rate),
            or_dash(it.interval.map(|it| format!("{} to {}", percent(Some(it.low)), percent(Some(it.high))))),
            seconds(it.median_worker_ms),
            or_dash(it.mean_attempts.map(|mean| format!("{mean:.1}"))),
            it.open.to_string(),
            percent(Some(it.eventual_rate)),
            it.by_hand.to_string(),
        ]
    };
    let mut text = if routing.observational.is_empty() {
        "No task has had an attempt.\n".to_owned()
    } else {
        let heading = "First attempts. These rows are confounded: hard tasks go to chosen models.\n";
        heading.to_owned() + &table(COLUMNS, routing.observational.iter().map(row))
    };
    if routing.randomized.is_empty() {
        text += "\nNo task was drawn at random. `forge-run tasks --explore` gives a fair comparison.\n";
    }
    text + &routing.randomized.iter().map(randomized).collect::<String>()
}

fn randomized(row: &Randomized) -> String {
    let arm = |name: &str, model: &ModelName, it: &Arm| {
        let (assigned, effective) = (it.assigned.to_string(), format!("{:.1}", it.effective_n));
        let (pass, attrition) = (percent(it.pass_rate), percent(it.attrition));
        vec![name.to_owned(), model.to_string(), assigned, pass, effective, attrition, seconds(it.median_worker_ms)]
    };
    let comparison = &row.comparison;
    let arms = [
        arm("usual", &row.usual_model, &comparison.usual),
        arm("neighbour", &row.neighbour_model, &comparison.neighbour),
    ];
    let points = |share: f64| format!("{:+.0}", share * 100.0);
    let interval = match comparison.interval {
        Some(Interval { low, high }) => format!("95% interval {} to {}", points(low), points(high)),
        None => "too few tasks or runs for an interval".to_owned(),
    };
    let advice = match row.advice {
        Advice::TooEarly => "No advice before the neighbour's 30th task",
        Advice::KeepUsual => "Keep the usual model",
        Advice::Recommended => "The neighbour is recommended",
        Advice::NonInferior => "The neighbour is faster, and non-inferior",
    };
    let moment =
        row.checkpoints.last().map(|it| format!(", as of the neighbour's {}th task", it.tasks)).unwrap_or_default();
    format!(
        "\nRandomized, tier {}\n{}\n  Difference in pass rate: {} points ({interval}).\n  {advice}{moment}.\n",
        row.tier,
        table("arm|model|>assigned|>pass|>effective n|>attrition|>worker", arms),
        or_dash(comparison.difference.map(points)),
    )
}

/// A blank line and a table, or nothing without rows. `columns` has a `|` between headings, and a `>` before those of
/// figures.
fn table(columns: &str, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading: Vec<_> =
        columns.split('|').map(|name| (name.trim_start_matches('>').to_owned(), name.starts_with('>'))).collect();
    let cells = |row: Vec<String>| {
        row.iter().zip(&heading).map(|(cell, (_, is_figure))| (printable_line(cell).into_owned(), *is_figure)).collect()
    };
    let rows: Vec<_> = [heading.clone()].into_iter().chain(rows.into_iter().map(cells)).collect();
    if rows.len() > 1 { format!("\n{}", forge_wording::table::plain(&rows)) } else { String::new() }
}

fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

fn words(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

fn percent(share: Option<f64>) -> String {
    or_dash(share.map(|share| format!("{:.0}%", share * 100.0)))
}

fn seconds(milliseconds: Option<f64>) -> String {
    or_dash(milliseconds.map(|milliseconds| format!("{:.1} s", milliseconds / 1000.0)))
}
