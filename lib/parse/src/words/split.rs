//! Finds the words of a text, in any script.

use std::ops::Range;

use smallvec::SmallVec;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Anything longer is data, such as a hash or an embedded image.
const LONGEST_TOKEN: usize = 80;

/// The ASCII bytes that continue a token.
const CONTINUES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        byte += 1;
    }
    table
};

/// Visits each run of letters, digits, `_` and `-`. Chinese, Japanese and Korean do not mark where a word ends, so
/// their text gives each pair of neighbouring characters.
#[inline]
pub fn tokens<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(skipped) = bytes[at..].iter().position(|&byte| CONTINUES[usize::from(byte)] || !byte.is_ascii()) {
        let start = at + skipped;
        at = start + bytes[start..].iter().take_while(|&&byte| CONTINUES[usize::from(byte)]).count();
        if bytes.get(at).is_some_and(|byte| !byte.is_ascii()) {
            at += length_while(&text[at..], continues_token);
        }
        if at == start {
            at += ideographic_tokens(&text[at..], &mut visit);
        } else if at - start <= LONGEST_TOKEN {
            visit(&text[start..at]);
        }
    }
}

/// The extent of the token that holds the byte `at`, together with any ideographs that touch it.
pub fn token_around(text: &str, at: usize) -> Range<usize> {
    let is_inside = |character: char| continues_token(character) || is_ideographic(character);
    text[..at].trim_end_matches(is_inside).len()..at + length_while(&text[at..], is_inside)
}

/// Visits the pairs of the ideographs that open `text`, and says how many bytes are done: at least one character.
fn ideographic_tokens<'a>(text: &'a str, visit: &mut impl FnMut(&'a str)) -> usize {
    let run = &text[..length_while(text, is_ideographic)];
    let ends = run.char_indices().map(|(at, character)| at + character.len_utf8());
    run.char_indices().zip(ends.skip(1)).for_each(|((start, _), end)| visit(&run[start..end]));
    if run.chars().count() == 1 {
        visit(run);
    }
    run.len().max(text.ceil_char_boundary(1))
}

/// The words of a token, in lower case and without accents.
pub struct Parts {
    joined: String,
    /// Where each word starts, then the length of `joined`.
    starts: SmallVec<[usize; 12]>,
}

impl Parts {
    /// Cuts at `_`, at `-` and where the case changes: `parseHTTPHeader` gives `parse`, `http` and `header`. Digits
    /// stay with the letters before them.
    pub fn of(token: &str) -> Self {
        // Decomposing would take Hangul apart, and the voicing off kana.
        let letters: SmallVec<[char; 48]> = if token.is_ascii() || token.starts_with(is_ideographic) {
            token.chars().collect()
        } else {
            token.nfkd().filter(|&letter| !is_combining_mark(letter)).collect()
        };
        let (mut joined, mut starts) = (String::with_capacity(token.len()), SmallVec::new());
        for piece in letters.split(|letter| !is_alphanumeric(*letter)) {
            for (at, letter) in piece.iter().enumerate() {
                if at == 0 || starts_word(piece[at - 1], *letter, &piece[at + 1..]) {
                    starts.push(joined.len());
                }
                letter.to_lowercase().for_each(|letter| joined.push(letter));
            }
        }
        starts.push(joined.len());
        Self { joined, starts }
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> {
        self.runs(1)
    }

    /// Each `count` neighbouring words, joined.
    fn runs(&self, count: usize) -> impl ExactSizeIterator<Item = &str> {
        self.starts.windows(count + 1).map(move |starts| &self.joined[starts[0]..starts[count]])
    }

    /// All that a search may find the token by: its words, then their pairs, then the whole.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        let pairs = self.runs(2).filter(|_| self.words().len() > 2);
        self.words().chain(pairs).chain(self.is_compound().then(|| self.joined()))
    }

    pub fn joined(&self) -> &str {
        &self.joined
    }

    pub fn is_compound(&self) -> bool {
        self.words().len() > 1
    }
}

fn starts_word(previous: char, letter: char, rest: &[char]) -> bool {
    // The `s` of `URLs` makes a plural, and no new word.
    let ends_acronym = || match rest {
        [] | ['s'] => false,
        ['s', after, ..] => after.is_lowercase(),
        [next, ..] => next.is_lowercase(),
    };
    letter.is_uppercase() && (!previous.is_uppercase() || ends_acronym())
}

/// Whether a character is Han, kana or Hangul.
pub fn is_ideographic(character: char) -> bool {
    matches!(
        character,
        '\u{3041}'..='\u{30fa}'
            | '\u{30fc}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{323af}'
    )
}

fn continues_token(character: char) -> bool {
    match u8::try_from(character) {
        Ok(byte) if byte.is_ascii() => CONTINUES[usize::from(byte)],
        _ => !is_ideographic(character) && (is_alphanumeric(character) || is_combining_mark(character)),
    }
}

/// The standard library's search is slow beyond ASCII, so the letters of the commonest scripts come first.
fn is_alphanumeric(character: char) -> bool {
    let is_latin = matches!(character, 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ʯ');
    // Greek, Cyrillic, Hebrew, Arabic and Han.
    is_latin
        || matches!(character as u32, 0x3a3..=0x3f5 | 0x400..=0x481 | 0x5d0..=0x5ea | 0x620..=0x64a | 0x4e00..=0x9fff)
        || character.is_alphanumeric()
}

fn length_while(text: &str, holds: impl Fn(char) -> bool) -> usize {
    text.find(|character| !holds(character)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn letters_are_those_of_unicode() {
        assert_eq!(('\0'..='\u{ffff}').find(|&it| super::is_alphanumeric(it) != it.is_alphanumeric()), None);
    }
}
