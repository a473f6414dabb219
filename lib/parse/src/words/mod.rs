//! Turns text into search terms. Files, paths, commit subjects and tasks all pass through here, so that they agree.
//!
//! A text is cut into [`tokens`], a token into its [`parts`], and each part is stemmed and hashed into a [`term`].
//! A token of several parts also gives the terms of its parts joined, all of them and in pairs, so that `userName`,
//! `user-name`, `username` and `findUserName` meet, and so that words which stand together count for more.

mod split;
mod tally;

use forge_records::{Language, graph::Term, paths};
use rust_stemmers::{Algorithm, Stemmer};

pub use self::split::{is_ideographic, parts, tokens};
use crate::FactsBuilder;

/// The fields of a file's terms.
#[derive(Clone, Copy)]
pub enum Field {
    Code,
    /// The names that the file declares.
    Declared,
    Comment,
    Import,
}

/// The fields of a path's terms.
#[derive(Clone, Copy)]
pub enum PathField {
    Name,
    Directory,
}

/// The term of a word that [`parts`] gave.
pub fn term(word: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(Stemmer::create(Algorithm::English).stem(word).as_bytes()) as u32
}

/// The sorted terms of a short text, such as a name or a commit's subject, counted in the first field.
pub fn text_terms(text: &str) -> Vec<Term> {
    tally::count(|tally| tally.add(text, 0))
}

/// The sorted terms of a path, without its extension. An `index` file is named after its directory.
pub fn path_terms(path: &str) -> Vec<Term> {
    let directory = paths::parent(path);
    let name = match paths::stem(path) {
        "index" if !directory.is_empty() => paths::file_name(directory),
        "" => path,
        stem => stem,
    };
    tally::count(|tally| {
        tally.add(name, PathField::Name as usize);
        tally.add(directory, PathField::Directory as usize);
    })
}

pub(crate) fn terms(language: Language, builder: &FactsBuilder) -> Vec<Term> {
    let text = crate::config::searchable_text(language, builder.text);
    tally::count(|tally| {
        for line in text.lines().map(str::trim_ascii_start) {
            tally.add(line, field_of(line) as usize);
        }
        for declaration in &builder.declarations {
            tally.add(&builder[declaration.name], Field::Declared as usize);
        }
    })
}

/// Judges a line by how it starts. That holds for every language, and a mistake only changes a word's weight.
fn field_of(line: &str) -> Field {
    match line.as_bytes() {
        [b'*', ..] | [b'/', b'/' | b'*', ..] | [b'<', b'!', ..] => Field::Comment,
        _ if line.starts_with("import ") => Field::Import,
        _ => Field::Code,
    }
}
