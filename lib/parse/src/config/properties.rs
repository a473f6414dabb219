//! Java properties files.

use forge_records::Language;
use java_properties::{LineContent, PropertiesIter};

use super::{Page, ini};
use crate::spring;

/// Each comment and setting with its line number, up to the first malformed one, which is `Err`.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Result<(usize, LineContent), ()>> {
    let mut has_failed = false;
    PropertiesIter::new(text.as_bytes()).map_while(move |line| {
        let follows_failure = std::mem::replace(&mut has_failed, line.is_err());
        (!follows_failure).then(|| line.map(|line| (line.line_number(), line.consume_content())).map_err(drop))
    })
}

pub(super) fn reveal(language: Language, page: &mut Page) {
    let written: Vec<&str> = page.text.lines().collect();
    for (number, content) in lines(page.text).flatten() {
        let (LineContent::KVPair(key, value), Some(line)) = (content, written.get(number - 1)) else { continue };
        let Some((head, rest)) = ini::split_setting(line.trim()).filter(|(head, _)| head.starts_with(&key)) else {
            continue;
        };
        page.show_part(head);
        if language == Language::SpringProperties && rest == value && spring::is_routing_setting(&key, &value) {
            page.show_part(rest);
        }
    }
}
