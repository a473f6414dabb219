//! What every parser is made of. Start at [`Format`], which turns one file into [`Facts`].
//!
//! A parser sees the content and the format of one file. It knows neither the file's path nor any other file, so
//! equal content gives equal facts in every checkout. The parsers themselves are in `forge-stacks`.

pub mod config;
mod facts;
mod format;
mod lines;
pub mod literals;
mod parsed;
pub mod sites;
mod strings;
pub mod words;

use std::{fs, io::Read, path::Path};

use forge_records::{Error, Result, digest::Hash, scan::FileRecord};

pub use crate::{
    facts::{Body, Declaration, DeclarationId, Facts, FactsBuilder, NewDeclaration, Problem},
    format::{Format, NOT_UTF_8, Purpose, Shown},
    lines::Lines,
    parsed::Parsed,
    strings::{Str, Strings},
};

/// The bytes of a file that its scan read, checked against their hash. What was appended since is left out.
pub fn read_source(root: &Path, record: &FileRecord) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(record.size as usize + 1);
    let file = fs::File::open(root.join(&record.path));
    let problem = match file.and_then(|file| file.take(record.size.into()).read_to_end(&mut bytes)) {
        Ok(_) if Hash::of(&bytes) == record.hash => return Ok(bytes),
        Ok(_) => "has changed".to_owned(),
        Err(cause) => format!("cannot be read ({cause})"),
    };
    Err(Error::stale(format!("{} {problem} since it was scanned; run forge-scan again", record.path)))
}
