//! Replaces text as a model quotes it, which is with line feeds and often without blanks at the ends of lines.
//!
//! All that lies outside the match keeps its bytes. When nothing matches, the error quotes what is nearest, so that the
//! next try succeeds without another read.

use std::ops::Range;

const MOST_LINES_NAMED: usize = 10;

pub fn replace(content: &str, old: &str, new: &str, is_everywhere: bool) -> Result<String, String> {
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    let body = content.trim_start_matches('\u{feff}');
    let plain = body.replace("\r\n", "\n");
    let mut ranges = find_exactly(&plain, &old, is_everywhere);
    if ranges.is_empty() {
        ranges = find_lines(&plain, &old, str::trim_end);
    }
    if ranges.is_empty() {
        return Err(explain_absence(&plain, &old));
    }
    if ranges.len() > 1 && !is_everywhere {
        let lines = ranges.iter().take(MOST_LINES_NAMED).map(|range| line_at(&plain, range.start).to_string());
        return Err(format!(
            "`old_text` occurs {} times (lines {}); add the lines around the one you mean, or set `replace_all`",
            ranges.len(),
            lines.collect::<Vec<_>>().join(", ")
        ));
    }

    // Each is the offset in `plain` of a line feed that lost its carriage return.
    let returns: Vec<usize> = body.match_indices("\r\n").enumerate().map(|(count, (at, _))| at - count).collect();
    let feeds: Vec<usize> = plain.match_indices('\n').map(|(at, _)| at).collect();
    let original = |offset: usize| offset + returns.partition_point(|at| *at < offset);
    let (mut result, mut copied) = (content[..content.len() - body.len()].to_owned(), 0);
    for range in ranges {
        // Lines that match in a run may overlap, and the earlier match has taken them.
        let Some(between) = body.get(copied..original(range.start)) else { continue };
        let nearest_feed = feeds.get(feeds.partition_point(|at| *at < range.start)).or(feeds.last());
        let is_crlf = nearest_feed.is_some_and(|at| returns.binary_search(at).is_ok());
        result += between;
        result += &new.replace('\n', if is_crlf { "\r\n" } else { "\n" });
        copied = original(range.end);
    }
    Ok(result + &body[copied..])
}

fn find_exactly(text: &str, old: &str, is_everywhere: bool) -> Vec<Range<usize>> {
    if old.is_empty() {
        return Vec::new();
    }
    let mut starts: Vec<usize> = text.match_indices(old).map(|(start, _)| start).collect();
    // Occurrences that overlap are ambiguous too.
    if let ([first], false) = (&starts[..], is_everywhere) {
        starts.extend(text.rfind(old).filter(|last| last != first));
    }
    starts.into_iter().map(|start| start..start + old.len()).collect()
}

/// The runs of whole lines that equal those of `old` once both are trimmed.
fn find_lines(text: &str, old: &str, trim: fn(&str) -> &str) -> Vec<Range<usize>> {
    if old.trim().is_empty() {
        return Vec::new();
    }
    let (lines, wanted): (Vec<&str>, Vec<&str>) = (text.lines().collect(), old.lines().map(trim).collect());
    let start_of = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
    let runs = lines.windows(wanted.len()).filter(|run| run.iter().map(|line| trim(line)).eq(wanted.iter().copied()));
    let end_of = |line: &str| text.len().min(start_of(line) + line.len() + usize::from(old.ends_with('\n')));
    runs.map(|run| start_of(run[0])..end_of(run[run.len() - 1])).collect()
}

fn explain_absence(text: &str, old: &str) -> String {
    const ABSENT: &str = "`old_text` is not in the file";
    if let Some(range) = find_lines(text, old, str::trim).first() {
        let (line, found) = (line_at(text, range.start), &text[range.clone()]);
        return format!("{ABSENT} with that indentation. From line {line} the file has:\n{found}");
    }
    // A line that occurs only once tells where the rest was meant to be.
    let anchor =
        old.lines().enumerate().take(200).find_map(|(index, line)| match &find_lines(text, line, str::trim)[..] {
            [only] => Some(line_at(text, only.start).saturating_sub(index + 1)),
            _ => None,
        });
    match anchor {
        Some(skipped) => {
            let found: Vec<&str> = text.lines().skip(skipped).take(old.lines().count() + 1).collect();
            format!("{ABSENT}. From line {} the file has:\n{}", skipped + 1, found.join("\n"))
        }
        None => format!("{ABSENT}; read the file again, and copy the text without the line numbers"),
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}
