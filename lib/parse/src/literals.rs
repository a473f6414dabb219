//! What parsers share in deciding which string literals are kept. Routing needs the parts of URLs; any other text may
//! be a secret, and must not reach the facts.

use std::borrow::Cow;

use forge_records::secrets::looks_like_key;

use crate::sites;

pub const LONGEST: usize = 400;
const LONGEST_WORD: usize = 32;

/// What the name of a variable says of its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Open,
    /// It speaks of a credential, but is where to get one, as `tokenUrl` is.
    Address,
    Closed,
}

impl Secrecy {
    pub fn of(name: &str) -> Self {
        if !says(name, &["pass", "pwd", "secret", "token", "key", "credential", "salt", "signature", "hook", "dsn"]) {
            Self::Open
        } else if says(name, &["path", "url", "uri", "endpoint", "prefix"]) && !says(name, &["hook"]) {
            Self::Address
        } else {
            Self::Closed
        }
    }
}

/// Whether one of the words is a part of the name, in any case.
pub fn says(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes())))
}

pub fn is_address(text: &str) -> bool {
    ["/", "^/", "http://", "https://", "lb://", "%s/"].iter().any(|start| text.starts_with(start))
        || text.starts_with("${") && !text.contains(':')
}

/// Letters as in `users` or `userInfo`, a version as in `v1beta2`, or a path variable.
pub fn is_word(text: &str) -> bool {
    let is_version = matches!(text.as_bytes(), [b'v', b'0'..=b'9', ..]);
    let fits = |c: char| c.is_ascii_alphabetic() || "-_.{}".contains(c) || is_version && c.is_ascii_digit();
    text.len() <= LONGEST_WORD && !text.starts_with(char::is_uppercase) && text.chars().all(fits)
}

/// Drops the user info, what follows the `?` of a query, and the path on another site.
pub fn without_private_parts(text: &str) -> Cow<'_, str> {
    // A `?` in the pattern of a path variable starts no query.
    let mut depth = 0;
    let query = text.char_indices().find(|&(at, c)| {
        depth += i32::from(c == '{' && !text[..at].ends_with('$')) - i32::from(c == '}' && depth > 0);
        c == '?' && depth == 0
    });
    let mut kept = Cow::from(query.map_or(text, |(at, _)| &text[..=at]));
    if let Some((scheme, rest)) = kept.split_once("://")
        && let Some(at) = rest.split('/').next().and_then(|authority| authority.rfind('@'))
    {
        kept = format!("{scheme}://{}", &rest[at + 1..]).into();
    }
    if sites::foreign_origin_end(&kept).is_some() {
        kept = sites::without_foreign_paths(&kept).into_owned().into();
    }
    if kept.contains("\\\\") { kept.replace("\\\\", "\\").into() } else { kept }
}

/// The client that sends a path may be one for another site. To routing, a segment that looks like a key is a variable.
pub fn without_keys(path: Cow<'_, str>) -> Cow<'_, str> {
    if !path.split('/').any(looks_like_key) {
        return path;
    }
    let segments =
        path.split('/').map(|it| if looks_like_key(it) && !it.contains(['{', '.', ':']) { "{}" } else { it });
    segments.collect::<Vec<_>>().join("/").into()
}
