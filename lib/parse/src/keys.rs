//! What looks like a key, token or hash, and so must not be kept.

const SHORTEST_KEY: usize = 16;
/// From this length on, letters and digits that keep taking turns are no name.
const SHORTEST_TOKEN: usize = 20;

/// Whether a word, or several that are joined by signs such as `-`, could be a key and is no likely name.
pub fn looks_like_key(text: &str) -> bool {
    let is_key = |word: &str| {
        let has_no_words =
            word.contains(|c: char| c.is_ascii_digit()) && !word.contains(|c: char| c.is_ascii_lowercase());
        word.len() >= SHORTEST_KEY && (has_no_words || word.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let turns =
        || text.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count();
    text.len() >= SHORTEST_KEY
        && (text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_key)
            || (text.len() >= SHORTEST_TOKEN && turns() > 4))
}
