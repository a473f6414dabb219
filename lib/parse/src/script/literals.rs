//! Decides which string literals are kept. Linking needs names, paths and URLs; it never needs prose or secrets.

use std::borrow::Cow;

const LONGEST: usize = 256;
/// From this length on, a run of mixed letters and digits is taken for a key or token.
const SHORTEST_TOKEN: usize = 20;

/// What is kept of a literal. A URL loses its user info and all that follows `?`.
pub fn kept(text: &str) -> Option<Cow<'_, str>> {
    let text = text.find('?').filter(|&at| text[at..].contains('=')).map_or(text, |at| &text[..=at]);
    let is_prose = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'=' | b'<' | b'"');
    if text.len() > LONGEST || text.bytes().any(is_prose) || holds_token(text) {
        return None;
    }
    let Some((scheme, rest)) = text.split_once("://") else { return Some(text.into()) };
    Some(match rest[..rest.find('/').unwrap_or(rest.len())].rfind('@') {
        Some(at) => [scheme, "://", &rest[at + 1..]].concat().into(),
        None => text.into(),
    })
}

/// Whether a variable or property of this name is likely to hold a secret.
pub fn names_secret(name: &str) -> bool {
    let ends_with = |word: &str| {
        name.len() >= word.len() && name.as_bytes()[name.len() - word.len()..].eq_ignore_ascii_case(word.as_bytes())
    };
    ["password", "passwd", "pwd", "pass", "passphrase", "secret", "token", "key", "credentials", "authorization"]
        .into_iter()
        .any(ends_with)
}

fn holds_token(text: &str) -> bool {
    text.len() >= SHORTEST_TOKEN
        && text.split(['/', '.', ':']).any(|run| {
            let switches =
                run.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
            run.len() >= SHORTEST_TOKEN && switches.count() > 4
        })
}
