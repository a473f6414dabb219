//! Decides which string literals are kept. Linking needs names, paths and URLs; it never needs prose or secrets.

use std::borrow::Cow;

use forge_parse::sites;
use forge_records::secrets::looks_like_key;

const LONGEST: usize = 256;
/// The settings by which Express matches paths.
const ROUTING_SETTINGS: [&str; 2] = ["strict routing", "case sensitive routing"];

/// What is kept of a literal. A URL loses its user info and all that follows `?`, and on another site its path.
pub fn kept(text: &str) -> Option<Cow<'_, str>> {
    if ROUTING_SETTINGS.contains(&text) {
        return Some(text.into());
    }
    let text = sites::foreign_origin_end(text).map_or(text, |end| &text[..text.ceil_char_boundary(end + 1)]);
    let text = text.find('?').filter(|&at| text[at..].contains('=')).map_or(text, |at| &text[..=at]);
    let is_prose = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'=' | b'<' | b'"');
    if text.len() > LONGEST || text.bytes().any(is_prose) || text.split(['/', '.', ':']).any(looks_like_key) {
        return None;
    }
    let Some((scheme, rest)) = text.split_once("://") else {
        // In a template, a password may follow a user name that is filled in.
        return Some(text.rfind('@').filter(|_| text.starts_with(':')).map_or(text, |at| &text[at..]).into());
    };
    Some(match rest[..rest.find('/').unwrap_or(rest.len())].rfind('@') {
        Some(at) => [scheme, "://", &rest[at + 1..]].concat().into(),
        None => text.into(),
    })
}

/// What stands before and after the first segment of a path that may be a key. To routing, that segment is a variable.
pub fn around_key(text: &str) -> Option<(&str, &str)> {
    let path =
        text.split('?').next().filter(|it| it.starts_with('/') && it.len() <= LONGEST && !it.contains(['.', ' ']))?;
    let key = path.split('/').skip(2).find(|it| looks_like_key(it))?;
    path.split_once(key)
}

/// Whether a text is likely to be a secret, given the name of the variable or property that holds it.
pub fn is_named_secret(name: &str, text: &str) -> bool {
    let is_word = |part: &[u8], word: &str| part.eq_ignore_ascii_case(word.as_bytes());
    let ends_with = |word: &str| name.as_bytes().rchunks(word.len()).next().is_some_and(|end| is_word(end, word));
    let contains = |word: &str| name.as_bytes().windows(word.len()).any(|part| is_word(part, word));
    // Such as `resetPassword: 'v1/user/reset'`.
    let is_path =
        || text.starts_with('/') || (text.contains('/') && text.bytes().filter(u8::is_ascii_digit).count() < 3);
    (["pwd", "pass", "token", "key", "auth", "salt"].into_iter().any(ends_with)
        || ["passw", "passphrase", "secret", "credential", "authorization"].into_iter().any(contains))
        && !is_path()
        // A key of a proxy's table of rewrites.
        && !name.starts_with("^/")
}
