//! Reads the text of a repository, and keeps it from acting on the terminal that shows it.

use std::borrow::Cow;

/// The text of a file, without its byte order mark: UTF-16 if that mark says so, and otherwise UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    decode_checked(bytes).0
}

/// Like [`decode`], and says whether every byte was valid. Those that were not become U+FFFD.
pub fn decode_checked(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    (text, !has_errors)
}

/// The text with control codes and direction overrides spelled out. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, |c| is_active(c) && !matches!(c, '\n' | '\t'))
}

/// Like [`printable`], for a name or path that must also stay on one line.
pub fn printable_line(text: &str) -> Cow<'_, str> {
    escaped(text, is_active)
}

fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, must_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&must_escape) {
        return text.into();
    }
    let mut result = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if must_escape(c) { result.extend(c.escape_default()) } else { result.push(c) }
    }
    result.into()
}

/// The pieces between line feeds, found more quickly than by [`str::lines`]. A carriage return stays.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}
