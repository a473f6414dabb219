//! Splits a Groovy or Kotlin script into the few kinds of token that finding declarations needs.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name, or names joined by dots.
    Name(&'a str),
    /// The content of a string, with any `$` interpolation as written.
    Text(&'a str),
    /// Any other character. Each line end is `;`.
    Mark(u8),
}

/// The tokens, and the offset of each.
pub fn split(text: &str) -> (Vec<Token<'_>>, Vec<usize>) {
    let (mut tokens, mut offsets) = (Vec::new(), Vec::new());
    let mut at = 0;
    while let Some(&first) = text.as_bytes().get(at) {
        let rest = &text[at..];
        let (token, length) = match first {
            b' ' | b'\t' | b'\r' => (None, 1),
            b'\n' => (Some(Token::Mark(b';')), 1),
            b'/' if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            b'/' if rest.starts_with("/*") => (None, rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
            b'"' | b'\'' | b'`' => {
                let (content, length) = string(rest);
                (Some(if first == b'`' { Token::Name(content) } else { Token::Text(content) }), length)
            }
            _ if is_name_byte(first) => {
                let length = rest.bytes().position(|byte| !is_name_byte(byte) && byte != b'.').unwrap_or(rest.len());
                (Some(Token::Name(&rest[..length])), length)
            }
            _ => (Some(Token::Mark(first)), 1),
        };
        // A line end after a comma or an opening bracket ends no statement.
        let is_continued = matches!(tokens.last(), Some(Token::Mark(b',' | b'(' | b'[' | b'=' | b'\\')));
        if let Some(token) = token.filter(|&token| !(is_continued && token == Token::Mark(b';'))) {
            tokens.push(token);
            offsets.push(at);
        }
        at += length;
    }
    (tokens, offsets)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The content of the string that `text` starts with, and its length with quotes. One that is left open ends with
/// its line, so that a quote in a regular expression does little harm.
fn string(text: &str) -> (&str, usize) {
    if let Some(quotes @ ("\"\"\"" | "'''")) = text.get(..3) {
        return text[3..].find(quotes).map_or((&text[3..], text.len()), |end| (&text[3..end + 3], end + 6));
    }
    let bytes = text.as_bytes();
    let (mut at, mut open_braces) = (1, 0usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' => return (&text[1..at], at),
            b'\\' => at += 1,
            b'{' if bytes[0] == b'"' && (open_braces > 0 || bytes[at - 1] == b'$') => open_braces += 1,
            b'}' => open_braces = open_braces.saturating_sub(1),
            _ if byte == bytes[0] && open_braces == 0 => return (&text[1..at], at + 1),
            _ => {}
        }
        at += 1;
    }
    (&text[1..], text.len())
}
