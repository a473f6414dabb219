//! A patch as rows, with each finding under the line that it is about. Start at [`annotate`].

use forge_roles::Finding;

pub enum Row<'a> {
    /// The patch of a file begins.
    File(&'a str),
    /// What stands between the lines of the code, such as the head of a hunk.
    Remark(&'a str),
    /// A line with its mark, and its number in the new file unless it was removed.
    Line(Option<u32>, &'a str),
    Finding(&'a Finding),
}

/// The rows, and the findings that are about no line of the patch.
pub fn annotate<'a>(patch: &'a str, findings: &'a [Finding]) -> (Vec<Row<'a>>, Vec<&'a Finding>) {
    let (mut rows, mut unplaced) = (Vec::new(), Vec::from_iter(findings));
    let (mut path, mut next_number, mut is_binary) = ("", None, false);
    for line in patch.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            path = names.rsplit_once(" b/").map_or(names, |(_, path)| path);
            (next_number, is_binary) = (None, false);
            rows.push(Row::File(path));
        } else if is_binary {
            continue;
        } else if line.starts_with("@@ ") {
            // As in `@@ -7,2 +9,3 @@`.
            let new_range = line.split(' ').nth(2).unwrap_or_default();
            next_number = new_range.trim_start_matches('+').split(',').next().and_then(|first| first.parse().ok());
            rows.push(Row::Remark(line));
        } else if let Some(number) = &mut next_number {
            if line.starts_with('\\') {
                rows.push(Row::Remark(line));
            } else if line.starts_with('-') {
                rows.push(Row::Line(None, line));
            } else {
                rows.push(Row::Line(Some(*number), line));
                let is_here = |finding: &mut &Finding| {
                    finding.line == Some(*number)
                        && finding.path.as_deref().map(|it| it.trim_start_matches("./")) == Some(path)
                };
                rows.extend(unplaced.extract_if(.., is_here).map(Row::Finding));
                *number += 1;
            }
        } else if line == "GIT binary patch" {
            is_binary = true;
            rows.push(Row::Remark("a binary file"));
        } else if !["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) {
            rows.push(Row::Remark(line));
        }
    }
    (rows, unplaced)
}
