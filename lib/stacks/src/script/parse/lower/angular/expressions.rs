//! Where Angular's expressions differ from TypeScript's: pipes, and the clauses of blocks and structural directives.

use crate::script::parse::{angular::UNRESERVED, vue::markup::Text};

/// The code with its pipes turned into sequences of the same length, as `a | cut:3` into `a , _  ,3`, and their names.
/// Nothing declares the `_` that ends each, so what a pipe gives is unknown.
pub fn without_pipes<'t>(code: Text<'t>, pipes: &mut Vec<Text<'t>>) -> String {
    /// What is open within one pair of brackets.
    #[derive(Default)]
    struct Level {
        is_in_pipe: bool,
        is_object: bool,
        conditions: u32,
    }
    impl Level {
        /// Among the members of an object, or between `?` and `:`, a comma would end the value.
        fn separator(&self) -> u8 {
            if self.is_object || self.conditions > 0 { b'|' } else { b',' }
        }
    }
    let (written, mut result) = (code.text.as_bytes(), code.text.as_bytes().to_vec());
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for (at, sign) in signs(code.text) {
        let (before, after) = (written[..at].last().copied(), written.get(at + 1).copied());
        match sign {
            b'(' | b'[' | b'{' => {
                outer.push(std::mem::replace(&mut level, Level { is_object: sign == b'{', ..Level::default() }));
            }
            b')' | b']' | b'}' => level = outer.pop().unwrap_or_default(),
            b',' => level.is_in_pipe = false,
            b'?' if before != Some(b'?') && !matches!(after, Some(b'?' | b'.')) => level.conditions += 1,
            b':' if level.conditions > 0 => level.conditions -= 1,
            b':' if level.is_in_pipe => result[at] = level.separator(),
            b'|' if before != Some(b'|') && after != Some(b'|') => {
                let name = first_word(code.slice(at + 1..written.len()));
                let start = name.at - code.at;
                if !name.text.is_empty() {
                    result[at] = level.separator();
                    result[start..start + name.text.len()].fill(b' ');
                    result[start] = b'_';
                    pipes.push(name);
                    level.is_in_pipe = true;
                }
            }
            b'a'..=b'z'
                if result[at] == sign
                    && !before.is_some_and(|it| is_in_name(it) || it == b'.')
                    && UNRESERVED.contains(&first_word(code.slice(at..written.len())).text) =>
            {
                result[at] = b'$';
            }
            _ => {}
        }
    }
    String::from_utf8(result).unwrap_or_default()
}

/// The parts between the semicolons that are in no string or bracket.
pub fn clauses(code: Text<'_>) -> Vec<Text<'_>> {
    let (mut clauses, mut start) = (Vec::new(), 0);
    for (at, _) in outermost(code.text).filter(|&(_, sign)| sign == b';').chain([(code.text.len(), b';')]) {
        clauses.push(trimmed(code.slice(start..at)));
        start = at + 1;
    }
    clauses
}

/// Each byte that is in no string, and in no bracket that opens within the text. A closing bracket counts as outside.
pub fn outermost(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut depth = 0u32;
    signs(text).filter(move |&(_, sign)| {
        depth = depth.saturating_sub(u32::from(matches!(sign, b')' | b']' | b'}')));
        let is_outside = depth == 0;
        depth += u32::from(matches!(sign, b'(' | b'[' | b'{'));
        is_outside
    })
}

fn signs(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.bytes().enumerate().filter(move |&(_, byte)| {
        let was_quoted = quote.is_some();
        match quote {
            Some(open) if byte == open && !is_escaped => quote = None,
            None if matches!(byte, b'\'' | b'"' | b'`') => quote = Some(byte),
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
        !was_quoted && quote.is_none()
    })
}

pub fn trimmed(text: Text<'_>) -> Text<'_> {
    let start = text.text.len() - text.text.trim_start().len();
    text.slice(start..text.text.trim_end().len().max(start))
}

/// The name that the text starts with, after any space.
pub fn first_word(text: Text<'_>) -> Text<'_> {
    let text = trimmed(text);
    text.slice(0..text.text.bytes().take_while(|&it| is_in_name(it)).count())
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// What follows a part of the text.
pub fn after<'t>(text: Text<'t>, part: Text) -> Text<'t> {
    trimmed(text.slice(part.at + part.text.len() - text.at..text.text.len()))
}
