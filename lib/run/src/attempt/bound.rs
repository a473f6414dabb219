//! Keeps a reviewer's prompt within what a model can read. Start at [`diff`].

use std::borrow::Cow;

use forge_wording::count;

/// In bytes. With the other parts, a prompt stays under about 130,000 tokens.
const LARGEST_DIFF: usize = 256 << 10;
/// How many of the files that a diff leaves out are named.
const MOST_NAMES: usize = 100;

/// The patches of as many whole files as fit, the smallest first but in their own order, and a caution that names
/// the others.
pub fn diff(patch: &str) -> (Cow<'_, str>, Option<String>) {
    if patch.len() <= LARGEST_DIFF {
        return (patch.into(), None);
    }
    // Each line of a file's content starts with a mark, so only a header can match.
    let mut starts = vec![0];
    starts.extend(patch.match_indices("\ndiff --git ").map(|(position, _)| position + 1));
    starts.push(patch.len());
    let files: Vec<&str> = starts.windows(2).map(|ends| &patch[ends[0]..ends[1]]).collect();
    let mut by_size: Vec<usize> = (0..files.len()).collect();
    by_size.sort_by_key(|&index| files[index].len());
    let (mut is_shown, mut room) = (vec![false; files.len()], LARGEST_DIFF);
    for index in by_size {
        let Some(left) = room.checked_sub(files[index].len()) else { break };
        (is_shown[index], room) = (true, left);
    }
    let (mut shown, mut names) = (String::new(), Vec::new());
    for (file, is_shown) in files.into_iter().zip(is_shown) {
        if is_shown {
            shown.push_str(file);
        } else {
            let header = file.lines().next().unwrap_or_default();
            let name = header.rsplit_once(" b/").map_or(header, |(_, name)| name);
            names.push(format!("{name} ({})", count(file.lines().count(), "line")));
        }
    }
    let more = if names.len() > MOST_NAMES { ", and more" } else { "" };
    let caution = format!(
        "the diff is too long for the reviewer's prompt, which leaves out {}; the reviewer's copy has them: {}{more}",
        count(names.len(), "file"),
        names[..names.len().min(MOST_NAMES)].join(", ")
    );
    (shown.into(), Some(caution))
}

/// The start of a text, and a line that says how much is missing.
pub fn start_of(text: &str, most_bytes: usize) -> Cow<'_, str> {
    if text.len() <= most_bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(most_bytes);
    format!("{}\n[{} left out]", &text[..end], count(text.len() - end, "more byte")).into()
}

pub fn end_of(text: &str, most_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(most_bytes))..]
}
