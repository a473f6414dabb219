//! Refuses text that is nested so deeply that oxc, which recurses without a bound, would overflow the stack.

/// In tokens that are open at once.
const DEEPEST: usize = 20_000;
/// A bracket or an arrow passes through every level of the expression grammar, so it counts as this many tokens.
const BRACKET: usize = 8;

/// Words after which a line break does not end the statement.
const OPEN_ENDED: &[&[u8]] = &[b"new", b"typeof", b"void", b"delete", b"await", b"do", b"else", b"keyof", b"in", b"as"];
/// Words that may carry on the statement before them.
const CONTINUING: &[&[u8]] = &[b"else", b"in", b"instanceof"];
/// Words whose statement holds the one that follows its parentheses.
const GOVERNING: &[&[u8]] = &[b"if", b"while", b"for", b"with"];

/// Estimates from above how deep the syntax tree is: every token since the start of the statement or list item may
/// be one level, in each bracket that is open.
pub fn is_too_deep(text: &str) -> bool {
    let text = text.as_bytes();
    if text.len() * BRACKET <= DEEPEST {
        return false;
    }
    // For each open bracket: the level outside it, and whether it follows a governing word.
    let mut outer: Vec<(Level, bool)> = Vec::new();
    let mut level = Level::default();
    // Whether the last token can end a statement, whether something since then would, and whether it governs.
    let (mut can_end, mut has_ended, mut governs) = (false, false, false);
    let (mut at, mut start, mut previous) = (0, 0, b' ');
    loop {
        // Without parsing, a quote in a regular expression or template cannot be told from one that opens a string.
        if (at - start) * BRACKET > DEEPEST && opens_many_brackets(&text[start..at.min(text.len())]) {
            return true;
        }
        let Some(&byte) = text.get(at) else { return false };
        start = at;
        at += 1;
        match byte {
            b'\n' => {
                has_ended |= can_end;
                continue;
            }
            b' ' | b'\t' | b'\r' => continue,
            b'/' if text.get(at) == Some(&b'/') => {
                at += memchr::memchr(b'\n', &text[at..]).unwrap_or(text.len() - at);
                continue;
            }
            b'/' if text.get(at) == Some(&b'*') => {
                at += memchr::memmem::find(&text[at..], b"*/").map_or(0, |end| end + 2);
                continue;
            }
            b';' => {
                has_ended = true;
                continue;
            }
            b'"' | b'\'' => {
                while text.get(at).is_some_and(|&next| next != byte && next != b'\n') {
                    at += if text[at] == b'\\' { 2 } else { 1 };
                }
                at += 1;
            }
            _ if is_word(byte) => at += text[at..].iter().take_while(|&&next| is_word(next)).count(),
            _ => {}
        }
        let token = &text[start..at.min(text.len())];
        if has_ended && is_word(byte) && !CONTINUING.contains(&token) {
            level = Level { base: level.base, ..Level::default() };
        }
        level.tokens += 1;
        (can_end, has_ended) = (matches!(byte, b'"' | b'\'' | b'`'), false);
        match byte {
            b'(' | b'[' | b'{' => {
                outer.push((level, governs));
                level = Level { base: level.depth() + BRACKET, ..Level::default() };
            }
            b')' | b']' | b'}' => {
                let (around, was_governed) = outer.pop().unwrap_or((level, false));
                (level, can_end) = (around, !was_governed);
            }
            b'<' if text.get(at).is_some_and(|&next| is_word(next)) => level.angles += 1,
            b'>' if previous == b'=' => level.tokens += BRACKET,
            b'>' => level.angles = level.angles.saturating_sub(1),
            b',' => level.tokens = 0,
            // After a colon, `void` is a type.
            _ => can_end |= is_word(byte) && (previous == b':' || !OPEN_ENDED.contains(&token)),
        }
        (governs, previous) = (GOVERNING.contains(&token), byte);
        if level.depth() > DEEPEST {
            return true;
        }
    }
}

fn opens_many_brackets(text: &[u8]) -> bool {
    let mut open = 0_usize;
    text.iter().any(|byte| {
        match byte {
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        open * BRACKET > DEEPEST
    })
}

#[derive(Clone, Copy, Default)]
struct Level {
    base: usize,
    tokens: usize,
    /// Open type arguments, which a comma does not end.
    angles: usize,
}

impl Level {
    fn depth(self) -> usize {
        self.base + self.tokens + self.angles * BRACKET
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}
