//! Cuts text into pieces without parsing it.

use forge_parse::words::Field;

/// The tokens of code in the syntax of C's descendants, without comments and layout. Each has its line, from 1.
///
/// Every character outside comments and blanks is in some token, and operators that touch make one token. So two
/// texts in Java with equal tokens are the same program.
pub fn of_code(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let (mut rest, mut line) = (text, 1);
    std::iter::from_fn(move || {
        loop {
            let (length, is_token) = first_piece(rest)?;
            let (piece, start) = (&rest[..length], line);
            rest = &rest[length..];
            line += piece.bytes().filter(|&byte| byte == b'\n').count() as u32;
            if is_token {
                return Some((start, piece));
            }
        }
    })
}

/// The length of what the text starts with, and whether that is a token.
fn first_piece(text: &str) -> Option<(usize, bool)> {
    let first = text.chars().next()?;
    let run = |is_part: fn(char) -> bool| text.find(|next| !is_part(next)).unwrap_or(text.len());
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$';
    let is_operator = |mark: char| "+-&|<>=!".contains(mark);
    Some(match first {
        _ if first.is_whitespace() => (run(char::is_whitespace), false),
        '/' if text.starts_with("//") => (text.find(['\n', '\r']).unwrap_or(text.len()), false),
        // A comment that is never closed is a mistake in the code.
        '/' if text.starts_with("/*") => text[2..].find("*/").map_or((text.len(), true), |end| (end + 4, false)),
        '"' if text.starts_with("\"\"\"") => (quoted_length(text, "\"\"\""), true),
        '"' | '\'' | '`' => (quoted_length(text, &text[..1]), true),
        _ if is_word(first) => (run(is_word), true),
        _ if is_operator(first) => (run(is_operator), true),
        _ => (first.len_utf8(), true),
    })
}

fn quoted_length(text: &str, quote: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    while at < bytes.len() {
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if quote == "\"" || quote == "'" => return at,
            _ if bytes[at..].starts_with(quote.as_bytes()) => return at + quote.len(),
            _ => at += 1,
        }
    }
    text.len()
}

/// A run of text between blanks, quotes and brackets, which may be a path or a qualified name.
#[derive(Clone, Copy)]
pub struct Word<'t> {
    pub text: &'t str,
    /// Whether a quote stands just before it.
    pub is_quoted: bool,
    pub line: &'t str,
}

/// The words of any text. In code, lines of comment have none.
pub fn words(text: &str, is_code: bool) -> impl Iterator<Item = Word<'_>> {
    let lines = text.lines().filter(move |line| !is_code || Field::of(line) != Field::Comment);
    lines.flat_map(|line| {
        let is_delimiter = |mark: char| mark.is_whitespace() || "'\"`<>()[],;:=".contains(mark);
        let mut is_after_quote = false;
        line.split_inclusive(is_delimiter).filter_map(move |piece| {
            let is_quoted = std::mem::replace(&mut is_after_quote, piece.ends_with(['\'', '"', '`']));
            let text = piece.trim_end_matches(is_delimiter);
            (!text.is_empty()).then_some(Word { text, is_quoted, line })
        })
    })
}
