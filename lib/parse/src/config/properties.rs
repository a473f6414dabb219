//! Java properties files.

use java_properties::{LineContent, PropertiesIter};

use super::{Page, ini};

/// Each comment and setting with its line number, up to the first malformed one, which is `Err`.
pub fn lines(text: &str) -> impl Iterator<Item = Result<(usize, LineContent), ()>> {
    let mut has_failed = false;
    PropertiesIter::new(text.as_bytes()).map_while(move |line| {
        let follows_failure = std::mem::replace(&mut has_failed, line.is_err());
        (!follows_failure).then(|| line.map(|line| (line.line_number(), line.consume_content())).map_err(drop))
    })
}

pub fn reveal_keys(page: &mut Page) {
    reveal(page, |_, _| false);
}

/// Shows the keys, and each value that `is_harmless` accepts with its key.
pub fn reveal(page: &mut Page, is_harmless: fn(&str, &str) -> bool) {
    let written: Vec<&str> = page.text.lines().collect();
    for (number, content) in lines(page.text).flatten() {
        let (LineContent::KVPair(key, value), Some(line)) = (content, written.get(number - 1)) else { continue };
        let Some((head, rest)) = ini::split_setting(line.trim()).filter(|(head, _)| head.starts_with(&key)) else {
            continue;
        };
        page.show_part(head);
        if rest == value && is_harmless(&key, &value) {
            page.show_part(rest);
        }
    }
}
