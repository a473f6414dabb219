//! Selections as text for people.

use forge_records::text::printable_line;
use forge_wording::count;

use super::{AffectedTest, RequirementsStatus, Share, Suggestion};

pub const INCOMPLETE: &str = "incomplete: what was selected may pass without testing the change\n";

pub fn checks(checks: &[Suggestion]) -> String {
    let entry = |check: &Suggestion| {
        let traits = [check.category.map(<&str>::from), check.cost.map(<&str>::from), Some(check.assurance.into())];
        let command: Vec<String> = check.argv.iter().map(|argument| shown(argument)).collect();
        let mut lines = vec![
            format!("{} ({})", check.id, traits.into_iter().flatten().collect::<Vec<_>>().join(", ")),
            format!("  run    {}", command.join(" ")),
            format!("  in     {}", check.cwd),
            format!("  why    {}", check.reasons.join(", ")),
        ];
        if !check.covers.is_empty() {
            lines.push(format!("  covers {}", Vec::from_iter(check.covers.iter().map(AsRef::as_ref)).join(", ")));
        }
        lines.extend((!check.via.is_empty()).then(|| format!("  via    {}", check.via.join(" → "))));
        let (label, names) = match check.requirements.status {
            RequirementsStatus::Missing => ("lacks", &check.requirements.missing),
            _ => ("needs", &check.requires),
        };
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        lines.extend((!names.is_empty()).then(|| format!("  {label}  {}", names.join(", "))));
        lines.iter().map(|line| format!("{}\n", printable_line(line))).collect::<String>() + "\n"
    };
    checks.iter().map(entry).collect::<String>()
        + &format!("{} selected; nothing was run\n", count(checks.len(), "check"))
}

/// A script for a shell, which stops at the first command that fails. Each shard has one of its own.
pub fn commands(checks: &[Suggestion], Share { selected, all }: Share) -> String {
    let percent = (100 * selected).div_ceil(all.max(1));
    let mut text = format!("# {selected} of {} ({percent}%); nothing was run\n", count(all, "test file"));
    for shard in checks.chunk_by(|one, next| one.shard == next.shard) {
        if let Some(number) = shard[0].shard {
            text += &format!("# shard {number}\n");
        }
        let lines: Vec<String> = shard.iter().map(|check| printable_line(&shell_command(check)).into_owned()).collect();
        text += &(lines.join(" &&\n") + "\n");
    }
    text
}

pub fn tests(tests: &[AffectedTest]) -> String {
    let line = |test: &AffectedTest| {
        let way = test.via[..test.via.len() - 1].join(" → ");
        let line = match (&test.name, <&str>::from(test.reason)) {
            (Some(name), _) => format!("    {name}"),
            (None, reason) if way.is_empty() => format!("{}  ({reason})", test.file),
            (None, reason) => format!("{}  ({reason}: {way})", test.file),
        };
        format!("{}\n", printable_line(&line))
    };
    let mut files: Vec<&str> = tests.iter().map(|test| &*test.file).collect();
    files.dedup();
    let files = files.len();
    tests.iter().map(line).collect::<String>() + &format!("{} selected; nothing was run\n", count(files, "test file"))
}

/// A line that runs a check from the repository's root, and leaves the shell there.
pub fn shell_command(check: &Suggestion) -> String {
    let command = Vec::from_iter(check.argv.iter().map(|argument| shown(argument))).join(" ");
    match &*check.cwd {
        "." => command,
        directory if directory.starts_with('-') => format!("(cd ./{} && {command})", shown(directory)),
        directory => format!("(cd {} && {command})", shown(directory)),
    }
}

/// Quoted where that is needed to see where the argument ends, and so that pasting it into a shell runs nothing else.
fn shown(argument: &str) -> String {
    let is_plain = argument.chars().all(|c| c.is_alphanumeric() || "-_=:./,@+".contains(c));
    if is_plain { argument.to_owned() } else { format!("'{}'", argument.replace('\'', r"'\''")) }
}
