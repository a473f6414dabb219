//! Shortens Java for the parser, which is the slowest part of mapping and pays for every character. Start at
//! [`Condensed::of`].
//!
//! `import a.b.C; /* why */ String name = "text";` becomes `import X.X; X X = "";`, whose tree has the same shape.

use std::{ops::Range, sync::LazyLock};

use memchr::{memchr, memchr2, memmem, memrchr};
use rustc_hash::FxHashSet;

/// The keywords, contextual ones too, and the literals that look like names.
static KEYWORDS: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| {
    const WORDS: &str = "abstract assert boolean break byte case catch char class const continue default do double else \
        enum exports extends false final finally float for goto if implements import instanceof int interface long \
        module native new non null open opens package permits private protected provides public record requires return \
        sealed short static strictfp super switch synchronized this throw throws to transient transitive true try uses \
        var void volatile when while with yield _";
    WORDS.split_ascii_whitespace().map(str::as_bytes).collect()
});

pub struct Condensed {
    pub bytes: Vec<u8>,
    /// For each byte, and once more, where the part of the original that it stands for starts.
    origins: Vec<u32>,
}

impl Condensed {
    pub fn of(text: &str) -> Self {
        let text = text.as_bytes();
        let mut condensed = Self { bytes: Vec::with_capacity(text.len()), origins: Vec::with_capacity(text.len()) };
        let mut at = 0;
        while at < text.len() {
            at += condensed.add_token(text, at);
        }
        condensed.origins.push(text.len() as u32);
        condensed
    }

    /// Where a range of the bytes is in the original.
    #[inline]
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start] as usize..self.origins[range.end] as usize
    }

    /// Returns the length of the token at `at`.
    #[inline]
    fn add_token(&mut self, text: &[u8], at: usize) -> usize {
        let rest = &text[at..];
        match rest {
            [b' ' | b'\t' | b'\r' | b'\n', ..] | [b'/', b'/' | b'*', ..] => match blank_length(rest) {
                0 => self.keep(rest, at),
                length => self.replace(b' ', at, length),
            },
            [b'"' | b'\'', ..] => match literal_length(rest) {
                Some(length) if rest[0] == b'"' => {
                    self.replace(b'"', at, length - 1);
                    self.replace(b'"', at + length - 1, 1);
                    length
                }
                length => self.keep(&rest[..length.unwrap_or(rest.len())], at),
            },
            [first, ..] if is_in_word(*first) => {
                let word = &rest[..rest.iter().take_while(|&&byte| is_in_word(byte)).count()];
                if first.is_ascii_digit()
                    || !word.is_ascii()
                    || (!first.is_ascii_uppercase() && KEYWORDS.contains(word))
                {
                    self.keep(word, at)
                } else if self.bytes.ends_with(b"import ") || self.bytes.ends_with(b"import static ") {
                    self.replace(b'X', at, qualifier_length(rest).unwrap_or(word.len()))
                } else {
                    self.replace(b'X', at, word.len())
                }
            }
            _ => self.replace(rest[0], at, 1),
        }
    }

    #[inline]
    fn replace(&mut self, with: u8, at: usize, length: usize) -> usize {
        self.bytes.push(with);
        self.origins.push(at as u32);
        length
    }

    #[inline]
    fn keep(&mut self, bytes: &[u8], at: usize) -> usize {
        self.bytes.extend_from_slice(bytes);
        self.origins.extend(at as u32..(at + bytes.len()) as u32);
        bytes.len()
    }
}

#[inline]
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

/// The length of the white space and whole comments that the text starts with.
#[inline]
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

/// The length of the string, text block or character that the text starts with. `None` if it is left open.
fn literal_length(text: &[u8]) -> Option<usize> {
    let quote = if text.starts_with(b"\"\"\"") { &text[..3] } else { &text[..1] };
    let mut at = quote.len();
    loop {
        at += memchr2(quote[0], b'\\', text.get(at..)?)?;
        if text[at..].starts_with(quote) {
            let is_closed = quote.len() == 3 || memchr(b'\n', &text[..at]).is_none();
            return is_closed.then_some(at + quote.len());
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
}

/// In `a.b.C;` that is the length of `a.b`. The tree holds an imported name only as a whole.
fn qualifier_length(text: &[u8]) -> Option<usize> {
    let name = &text[..text.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'.')?];
    let is_plain = name.split(|&byte| byte == b'.').all(|part| part.first().is_some_and(u8::is_ascii_alphabetic));
    memrchr(b'.', name).filter(|_| is_plain && text[name.len()] == b';')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_shapes_the_tree_is_kept() {
        for (text, expected) in [
            ("import a.b.C; /* why */ String name = \"text\";", "import X.X; X X = \"\";"),
            ("import static a.b.C.*;", "import static X.X.X.*;"),
            ("a/**/b // c\n/ d", "X X / X"),
            ("f(\"\\\"//\", '\"', '\\'')", "X(\"\", '\"', '\\'')"),
            ("s = \"\"\"\n a \" \\\"\"\" /*\n\"\"\";", "X = \"\";"),
            ("non-sealed record größe(0x1F, 1e5)", "non-sealed record größe(0x1F, 1e5)"),
            ("a \"open\n b\"", "X \"open\n b\""),
            ("a /* open", "X /* open"),
        ] {
            let condensed = Condensed::of(text);
            assert_eq!(String::from_utf8_lossy(&condensed.bytes), expected);
            assert_eq!(condensed.original(0..expected.len()), 0..text.len());
        }
    }
}
