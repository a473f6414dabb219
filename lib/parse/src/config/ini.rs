//! What may be shown of files with one setting a line: INI, `.env` samples and the `.conf` files of servers. These
//! have no common grammar, so a key is shown only where the line cannot be part of the value before it.

use super::Page;

pub(crate) fn reveal(page: &mut Page) {
    let mut open_quote = None;
    let mut is_continued = false;
    // Lines that are indented further than an assignment continue its value.
    let mut assignment_indent = usize::MAX;
    for whole_line in page.text.lines() {
        let line = whole_line.trim();
        let indent = whole_line.len() - whole_line.trim_start().len();
        let follows_backslash = std::mem::replace(&mut is_continued, line.ends_with('\\'));
        if let Some(quote) = open_quote {
            open_quote = open_quote.filter(|_| !has_closing_quote(line, quote));
        } else if follows_backslash || indent > assignment_indent {
        } else if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            assignment_indent = usize::MAX;
            if name.chars().all(is_key_character) {
                page.show_part(line);
            }
        } else if let Some((head, value)) = split_setting(line.strip_prefix("export ").unwrap_or(line)) {
            page.show_part(head);
            assignment_indent = if head.ends_with(['=', ':']) { indent } else { usize::MAX };
            let quote = value.chars().next().filter(|first| matches!(first, '"' | '\'' | '`'));
            open_quote = quote.filter(|&quote| !has_closing_quote(&value[1..], quote));
        }
    }
}

/// Splits a trimmed line into its key with the separator, and its value.
pub(super) fn split_setting(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_at(line.find(|character| !is_key_character(character))?);
    let (head, value) = match rest.trim_start().strip_prefix(['=', ':']) {
        Some(value) => (&line[..line.len() - value.len()], value.trim_start()),
        None if rest.starts_with([' ', '\t']) => (key, rest.trim_start()),
        None => return None,
    };
    // The last line of a pasted key or certificate ends in padding, which looks like an assignment.
    let is_mixed_case = key.contains(char::is_lowercase) && key.contains(char::is_uppercase);
    let is_base64 = matches!(value, "" | "=") && is_mixed_case && key.chars().all(char::is_alphanumeric);
    (key.starts_with(|first: char| first.is_alphabetic() || first == '_') && !is_base64).then_some((head, value))
}

fn is_key_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | '[' | ']')
}

fn has_closing_quote(text: &str, quote: char) -> bool {
    text.match_indices(quote).any(|(at, _)| !text[..at].ends_with('\\'))
}
