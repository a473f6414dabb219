//! Shortens Java for the parser, which is the slowest part of mapping and spends much of its time on what the tree does
//! not need: comments, indentation and the many parts of each import. Start at [`Condensed::of`].

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

/// A text with the same syntax tree as its original, but for comments and the parts of imported names.
pub struct Condensed {
    pub bytes: Vec<u8>,
    /// Where each of the bytes is in the original.
    origins: Vec<u32>,
}

impl Condensed {
    pub fn of(text: &str) -> Self {
        let text = text.as_bytes();
        let mut condensed = Self { bytes: Vec::with_capacity(text.len()), origins: Vec::with_capacity(text.len()) };
        let (mut kept_from, mut at) = (0, 0);
        while let Some(skipped) = text[at..].iter().position(|byte| matches!(byte, b'\n' | b'/' | b'"' | b'\'')) {
            at += skipped;
            let blank = blank_length(&text[at..]);
            if blank == 0 {
                at += literal_length(&text[at..]);
                continue;
            }
            condensed.keep(text, kept_from..at);
            condensed.bytes.push(b' ');
            condensed.origins.push(at as u32);
            at += blank;
            kept_from = at;
            if let Some(middle) = middle_of_import(&text[at..]) {
                condensed.keep(text, at..at + middle.start);
                at += middle.end;
                kept_from = at;
            }
        }
        condensed.keep(text, kept_from..text.len());
        condensed
    }

    /// Where a range of the bytes is in the original.
    #[inline]
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        match self.origins[range] {
            [] => 0..0,
            [only] => only as usize..only as usize + 1,
            [first, .., last] => first as usize..last as usize + 1,
        }
    }

    fn keep(&mut self, text: &[u8], range: Range<usize>) {
        self.origins.extend(range.start as u32..range.end as u32);
        self.bytes.extend_from_slice(&text[range]);
    }
}

/// The length of the white space and whole comments that the text starts with.
fn blank_length(text: &[u8]) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_ascii_start();
        let comment = match rest {
            [b'/', b'/', ..] => Some(memchr(b'\n', rest).unwrap_or(rest.len())),
            [b'/', b'*', inside @ ..] => memmem::find(inside, b"*/").map(|end| end + "/**/".len()),
            _ => None,
        };
        let Some(length) = comment else { return text.len() - rest.len() };
        rest = &rest[length..];
    }
}

/// The length of the string, text block or character that the text starts with, and else 1. What is left open takes all the
/// rest.
fn literal_length(text: &[u8]) -> usize {
    let quote: &[u8] = match text {
        [b'"', b'"', b'"', ..] => &text[..3],
        [b'"' | b'\'', ..] => &text[..1],
        [b'/', b'*', ..] => return text.len(),
        _ => return 1,
    };
    let mut at = quote.len();
    while let Some(skipped) = text.get(at..).and_then(|rest| memchr2(quote[0], b'\\', rest)) {
        at += skipped;
        if text[at..].starts_with(quote) {
            return at + quote.len();
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len()
}

/// In `import a.b.c.D;` that is `.b.c`. Without it, the name still starts and ends where it did.
fn middle_of_import(text: &[u8]) -> Option<Range<usize>> {
    let name = text.strip_prefix(b"import ")?;
    let name = name.strip_prefix(b"static ").unwrap_or(name);
    let start = text.len() - name.len();
    let length = name.iter().position(|&byte| !byte.is_ascii_alphanumeric() && !b"._".contains(&byte))?;
    let name = &name[..length];
    let is_plain = text[start + length] == b';'
        && name.split(|&byte| byte == b'.').all(|part| part.first().is_some_and(u8::is_ascii_alphabetic));
    let (first, last) = (memchr(b'.', name)?, memchr::memrchr(b'.', name)?);
    is_plain.then_some(start + first..start + last)
}
