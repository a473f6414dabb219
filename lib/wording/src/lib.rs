//! How counts, lengths of time, tables and the words of an enum are spelled, so that every tool spells them alike.

pub mod duration;
pub mod table;

/// Such as `1 page`, `2 keys` or `3 dependencies`.
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 {
        return format!("1 {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{number} {stem}ies"),
        _ => format!("{number} {noun}s"),
    }
}

/// Defines enums that are spelled the same in JSON, in text and on a command line, and are one byte in a table.
/// The crate that calls it depends on `schemars`, `serde` and `strum`.
///
/// ```text
/// words! {
///     /// How a check ended.
///     CheckStatus in "kebab-case" { Passed, NotRun }
/// }
/// ```
#[macro_export]
macro_rules! words {
    ($($(#[$meta:meta])* $name:ident in $case:literal { $($variants:tt)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::FromRepr, strum::IntoStaticStr)]
        #[derive(strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        #[repr(u8)]
        pub enum $name { $($variants)* }
    )*};
}

/// For the content of an element, or an attribute in double quotes.
pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
