//! The URLs of other sites, of which only the host may be kept. Even a path can be a secret, as a webhook's is.

use std::borrow::Cow;

/// Stands for a URL on another site of which not even the host is kept.
pub const FOREIGN_URL: &str = "https://elsewhere.invalid";

/// The ends of names that only a private network resolves, so that they can be services of the repository.
const PRIVATE_ENDINGS: [&str; 4] = [".svc", ".local", ".localhost", ".internal"];

/// Whether a host name, which is in lower case, is that of another site.
pub fn is_foreign_host(name: &str) -> bool {
    name.contains('.')
        && !matches!(name, "127.0.0.1" | "0.0.0.0")
        && !PRIVATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Where the host and port end, if the first URL in a text is on another site.
pub fn foreign_origin_end(text: &str) -> Option<usize> {
    let start = if text.starts_with("//") { 2 } else { text.find("://")? + 3 };
    let (mut host, mut depth) = (String::new(), 0_u32);
    let mut end = text.len();
    for (at, character) in text[start..].char_indices() {
        match character {
            // A placeholder, such as `${billing.host}`, has dots of its own.
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            '@' => host.clear(),
            '/' | '?' | '#' | '}' | ' ' | '"' | '\'' | '`' => {
                end = start + at;
                break;
            }
            _ => host.push(character.to_ascii_lowercase()),
        }
    }
    is_foreign_host(host.split(':').next().unwrap_or_default()).then_some(end)
}

/// A text in which each URL of another site ends with the slash after its host.
pub fn without_foreign_paths(text: &str) -> Cow<'_, str> {
    if !text.contains("//") {
        return text.into();
    }
    let mut kept = String::new();
    for word in text.split_inclusive([' ', '\n', '"', '\'', '`']) {
        match foreign_origin_end(word).filter(|&end| word[end..].starts_with(['/', '?', '#'])) {
            Some(end) => {
                let closing = word.trim_end_matches([' ', '\n', '"', '\'', '`']).len();
                // The URL may be the default of a placeholder, whose brace must still close.
                let unclosed = word[..end].matches('{').count().saturating_sub(word[..end].matches('}').count());
                kept.extend([&word[..=end], &"}".repeat(unclosed), &word[closing..]]);
            }
            None => kept.push_str(word),
        }
    }
    kept.into()
}
