//! The text of mapped files, as an answer may show it. Start at [`text`].

use std::ops::RangeInclusive;

use forge_records::{Error, Result, graph::File};
use forge_stacks::format_of;
use forge_store::Map;

/// The text that the map was made from, with the values of a configuration file blanked.
/// It is stale if the file has changed since.
pub fn text(map: &Map, file: File) -> Result<String> {
    let bytes = forge_parse::read_source(&map.root, &file.record().file).map_err(|_| {
        Error::stale(format!("{} is not as it was mapped, so its source cannot be shown; map it again", file.path()))
    })?;
    let text = forge_records::text::decode(&bytes);
    Ok(format_of(file.path()).searchable_text(&text).into_owned())
}

/// Some lines of a text, counted from 1, without the blanks at their ends.
pub fn lines(text: &str, range: RangeInclusive<u32>) -> impl Iterator<Item = &str> {
    text.lines().take(*range.end() as usize).skip((*range.start() as usize).saturating_sub(1)).map(str::trim_end)
}
