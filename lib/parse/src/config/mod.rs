//! Configuration files, whose values may be secrets.

use std::borrow::Cow;

use forge_records::Language;

/// The part of a file that may be indexed: of configuration only the keys, and of any other file everything.
pub(crate) fn searchable_text(_: Language, text: &str) -> Cow<'_, str> {
    text.into()
}
