//! Turns text into search terms. Files, paths, commit subjects and tasks all pass through here, so that they agree.
//!
//! A text is cut into [`tokens`], a token into its [`Parts`], and each part is stemmed and hashed into a [`term`].
//! A token of several parts also gives the terms of its parts joined, all of them and in pairs, so that `userName`,
//! `user-name`, `username` and `findUserName` meet, and so that words which stand together count for more.

mod marks;
mod split;
mod tally;

use forge_records::{graph::Term, paths};
use rust_stemmers::{Algorithm, Stemmer};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub use self::{
    marks::{Mark, Marks, strings},
    split::{Parts, is_ideographic, token_around, tokens},
    tally::forget,
};
use crate::{FactsBuilder, Format};

/// The fields of a file's terms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Code,
    /// The names that the file declares.
    Declared,
    Comment,
    Import,
}

impl Field {
    /// Judges a line by how it starts. That holds for every language. Check selection ignores what comments name,
    /// so a line that may have code after its comment counts as code.
    pub fn of(line: &str) -> Self {
        let goes_on = |end| line.split_once(end).is_some_and(|(_, rest)| !rest.trim_ascii().is_empty());
        match line.trim_ascii_start().as_bytes() {
            [b'/', b'*', ..] | [b'*', b'/', ..] if goes_on("*/") => Self::Code,
            [b'<', b'!', ..] if goes_on("-->") => Self::Code,
            [b'*', next, ..] if next.is_ascii_alphabetic() => Self::Code,
            [b'*', ..] | [b'/', b'/' | b'*', ..] | [b'<', b'!', ..] => Self::Comment,
            line if line.starts_with(b"import ") => Self::Import,
            _ => Self::Code,
        }
    }
}

/// The fields of a path's terms.
#[derive(Clone, Copy)]
pub enum PathField {
    Name,
    Directory,
}

/// The term of a word that [`Parts`] gave.
pub fn term(word: &str) -> u32 {
    terms_of(word).0
}

/// The term of a word and, if stemming takes more than a plural's ending off it, a second one for its full form.
pub fn terms_of(word: &str) -> (u32, Option<u32>) {
    if !may_have_suffix(word) {
        return (xxh3_64(word.as_bytes()) as u32, None);
    }
    let (stem, singular) = (Stemmer::create(Algorithm::English).stem(word), word.trim_end_matches('s'));
    let inflection = (singular.len() > stem.len() + 1).then(|| xxh3_64_with_seed(singular.as_bytes(), 1) as u32);
    (xxh3_64(stem.as_bytes()) as u32, inflection)
}

/// Whether a word ends as one of the stemmer's suffixes does. The stemmer is slow, and leaves any other word alone.
fn may_have_suffix(word: &str) -> bool {
    const ENDS: [&[u8; 2]; 15] =
        [b"al", b"ci", b"ed", b"er", b"gi", b"ic", b"li", b"ll", b"ng", b"nt", b"on", b"or", b"sm", b"ti", b"ul"];
    word.as_bytes()
        .last_chunk()
        .is_some_and(|end: &[u8; 2]| matches!(end[1], b'e' | b's' | b'y') || ENDS.contains(&end))
}

/// The start of a word that its other forms share. Stemming may change the last letter that it keeps.
pub fn root(word: &str) -> &str {
    const SHORTEST: usize = 3;
    let kept = Stemmer::create(Algorithm::English).stem(word).len().saturating_sub(1);
    &word[..word.ceil_char_boundary(kept.max(SHORTEST))]
}

/// The sorted terms of a short text, such as a name or a commit's subject, counted in the first field.
pub fn text_terms(text: &str) -> Vec<Term> {
    tally::count(text.len(), |tally| tally.add(text, 0))
}

/// The sorted terms of a path, without its extension. An `index` file is named after its directory.
pub fn path_terms(path: &str) -> Vec<Term> {
    let directory = paths::parent(path);
    let name = match paths::stem(path) {
        "index" if !directory.is_empty() => paths::file_name(directory),
        "" => path,
        stem => stem,
    };
    tally::count(path.len(), |tally| {
        tally.add(name, PathField::Name as usize);
        tally.add(directory, PathField::Directory as usize);
    })
}

pub(crate) fn terms(format: &Format, builder: &FactsBuilder) -> Vec<Term> {
    let text = format.searchable_text(builder.text);
    let mut terms = tally::count(text.len(), |tally| {
        for line in forge_records::text::lines(&text).map(str::trim_ascii_start) {
            tally.add(line, Field::of(line) as usize);
        }
        for declaration in &builder.declarations {
            tally.add(&builder[declaration.name], Field::Declared as usize);
        }
    });
    marks::add(&mut terms, builder.text, &text, builder.marks_strings);
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stemmer_changes_no_word_that_is_kept_from_it() {
        let stemmer = Stemmer::create(Algorithm::English);
        let starts = "gener organiz nation national operat formal hope hopef control contro happ analo electr depende \
            adopti activi sensitivi critici valen relat runn runni ab sk d ski y é größ";
        let letters = || ('a'..='z').chain(['0', 'é', 'я']);
        for start in starts.split(' ') {
            let words = letters().flat_map(|one| letters().map(move |two| format!("{start}{one}{two}")));
            for word in words.filter(|word| !may_have_suffix(word)) {
                assert_eq!(stemmer.stem(&word), word);
            }
        }
    }
}
