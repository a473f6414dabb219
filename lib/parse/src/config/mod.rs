//! Configuration files, whose values may be secrets. Start at [`Page`].
//!
//! Each format starts from a blank page and copies what it knows to be harmless. So a comment, a construct that is
//! not understood and whatever follows a syntax error all stay hidden.

pub(crate) mod ini;
pub mod json;
pub mod placeholders;
pub mod properties;
pub mod toml;
pub mod xml;
pub mod yaml;
pub mod yaml_keys;

use std::ops::Range;

/// A text, and the copy of it that is being filled in.
pub struct Page<'a> {
    /// Without a byte order mark.
    pub text: &'a str,
    shown: Vec<u8>,
}

impl<'a> Page<'a> {
    pub(crate) fn blank(text: &'a str) -> Self {
        let shown = text.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { byte } else { b' ' }).collect();
        Self { text: text.strip_prefix('\u{feff}').unwrap_or(text), shown }
    }

    pub(crate) fn into_text(self) -> String {
        String::from_utf8(self.shown).unwrap_or_default()
    }

    pub fn show(&mut self, range: Range<usize>) {
        let mark = self.shown.len() - self.text.len();
        if let Some(part) = self.text.get(range.clone()) {
            self.shown[mark + range.start..mark + range.end].copy_from_slice(part.as_bytes());
        }
    }

    /// Shows a slice of [`Self::text`].
    pub fn show_part(&mut self, part: &str) {
        let start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        self.show(start..start.saturating_add(part.len()));
    }
}

/// Whether a value has the shape of a name, image, path or port. A quote that was left open can pull whole lines
/// into a value, and a URL can carry a password or a token; neither has that shape.
pub fn is_plain_value(value: &str) -> bool {
    const LONGEST: usize = 400;
    let has_user = || value.replace("@sha256:", "").replace("/@", "").trim_start_matches('@').contains('@');
    let is_telling = |(at, byte)| match byte {
        b'\n' | b'\r' | b'=' | b'"' => true,
        b':' => value[at..].starts_with(": "),
        b'@' => has_user(),
        _ => false,
    };
    value.len() <= LONGEST && !value.bytes().enumerate().any(is_telling)
}

/// Whether a build property is the version of an artifact, by both its name and its value.
pub fn is_version_setting(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_version = value.starts_with(|first: char| first.is_ascii_digit()) || value.starts_with("${");
    (name.contains("version") || name == "revision") && is_version && is_plain_value(value)
}
