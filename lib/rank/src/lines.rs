//! Where in a file a task's words stand. The map keeps no positions, so the few best files are read again.

use std::ops::Range;

use forge_lookup::source;
use forge_parse::words::{self, Field};
use forge_records::graph::File;
use forge_store::{Freshness, Map};
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::{spotter::Spotter, text::TextScores, wording::Wording};

const LARGEST_FILE: u32 = 256 << 10;
const LONGEST_LINE: usize = 400;

#[derive(Default)]
pub struct MatchingLines {
    pub is_read: bool,
    pub text: String,
    /// In order.
    pub lines: Vec<Line>,
    /// The words that follow each other in the file's prose as they do in the task, each once.
    pub phrases: Vec<usize>,
    /// Whether the head of the file says that a tool wrote it.
    pub is_generated: bool,
}

pub struct Line {
    /// For a comment, the line of the code that follows it.
    pub number: u32,
    pub own_number: u32,
    pub is_comment: bool,
    /// Indexes of the task's words, each once.
    pub words: Vec<usize>,
}

impl MatchingLines {
    /// Empty if the tree is not to be looked at, or the file is too large or no longer as it was mapped.
    pub fn find(map: &Map, file: File, wording: &Wording) -> Self {
        if map.freshness != Freshness::Current || file.size() > LARGEST_FILE {
            return Self::default();
        }
        source::text(map, file).map_or_else(|_| Self::default(), |text| Self::of_text(text, file, wording))
    }

    pub fn of_text(text: String, file: File, wording: &Wording) -> Self {
        /// Room for a space or a short word between two words of a phrase.
        const WIDEST_PHRASE_GAP: usize = 5;
        let (spotter, lower) = (Spotter::new(wording, file), text.to_ascii_lowercase());
        let mut found = Self { is_read: true, is_generated: says_generated(&lower), ..Self::default() };

        let (mut cursor, mut known) = (Cursor::new(&text), FxHashMap::default());
        let (mut token, mut previous, mut last_line) = (0..0, None, None);
        for offset in offsets_of(&spotter.roots, &lower) {
            if offset < token.end || !cursor.move_to(offset) {
                continue;
            }
            token = words::token_around(&text, offset);
            let words: &Vec<usize> =
                known.entry(&text[token.clone()]).or_insert_with_key(|token| spotter.words_in(token).words);
            let Some(&first) = words.first() else { continue };
            if last_line.replace(cursor.line.start) != Some(cursor.line.start) {
                let is_comment = cursor.field == Field::Comment;
                found.lines.push(Line {
                    number: cursor.code_line(),
                    own_number: cursor.number,
                    is_comment,
                    words: Vec::new(),
                });
            }
            if let Some(line) = found.lines.last_mut() {
                for word in words.iter() {
                    if !line.words.contains(word) {
                        line.words.push(*word);
                    }
                }
            }
            let place = |word: usize| wording.words[word].place;
            let is_before = |&(end, word): &(usize, usize)| {
                token.start <= end + WIDEST_PHRASE_GAP && place(word) + 1 == place(first)
            };
            found.phrases.extend(previous.filter(is_before).into_iter().flat_map(|(_, word)| [word, first]));
            previous = words.iter().max_by_key(|&&word| place(word)).map(|&word| (token.end, word));
        }
        found.phrases.sort_unstable();
        found.phrases.dedup();
        Self { text, ..found }
    }

    /// The highest share of the task in any `length` lines that follow each other.
    pub fn best_stretch(&self, length: u32, text: &TextScores) -> f32 {
        let (mut counts, mut first) = (vec![0_u32; text.worth.len()], 0);
        let (mut share, mut best) = (0.0, 0.0_f32);
        for line in &self.lines {
            for &word in &line.words {
                share += if counts[word] == 0 { text.share([word]) } else { 0.0 };
                counts[word] += 1;
            }
            while self.lines[first].number + length <= line.number {
                for &word in &self.lines[first].words {
                    counts[word] -= 1;
                    share -= if counts[word] == 0 { text.share([word]) } else { 0.0 };
                }
                first += 1;
            }
            best = best.max(share);
        }
        best
    }
}

impl Line {
    /// The number of the first line that holds the highest share of the task, with that share.
    pub fn best<'a>(lines: impl IntoIterator<Item = &'a Self>, text: &TextScores) -> Option<(u32, f32)> {
        let shares = lines.into_iter().map(|line| (line.number, text.share(line.words.iter().copied())));
        shares.min_by(|a, b| b.1.total_cmp(&a.1))
    }

    /// Each word once.
    pub fn words_of<'a>(lines: impl IntoIterator<Item = &'a Self>) -> Vec<usize> {
        let mut words: Vec<usize> = lines.into_iter().flat_map(|line| &line.words).copied().collect();
        words.sort_unstable();
        words.dedup();
        words
    }
}

/// Moves forward through a text, and looks only at the lines that it stops in.
struct Cursor<'a> {
    text: &'a str,
    line: Range<usize>,
    number: u32,
    field: Field,
    /// The last answer of [`Self::code_line`], which holds for a whole comment.
    code_line: u32,
}

impl<'a> Cursor<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, line: 0..0, number: 1, field: Field::Code, code_line: 0 }
    }

    /// False if the line says nothing of the file: an import, or data.
    fn move_to(&mut self, offset: usize) -> bool {
        let bytes = self.text.as_bytes();
        if offset >= self.line.end {
            let start = memchr::memrchr(b'\n', &bytes[..offset]).map_or(0, |at| at + 1);
            self.number += memchr::memchr_iter(b'\n', &bytes[self.line.end..start]).count() as u32;
            self.line = start..memchr::memchr(b'\n', &bytes[offset..]).map_or(bytes.len(), |at| offset + at);
            self.field = Field::of(&self.text[self.line.clone()]);
        }
        self.field != Field::Import && self.line.len() <= LONGEST_LINE
    }

    /// The number of the first line from here on that is no comment.
    fn code_line(&mut self) -> u32 {
        if self.field != Field::Comment {
            return self.number;
        }
        if self.code_line < self.number {
            let comments = self.text[self.line.start..].lines().take_while(|line| Field::of(line) == Field::Comment);
            self.code_line = self.number + comments.count() as u32;
        }
        self.code_line
    }
}

/// In order. Only the first letters are looked for, since later ones may have accents or follow a `_`.
fn offsets_of(roots: &[&str], lower: &str) -> Vec<usize> {
    const LETTERS: usize = 4;
    let starts = roots.iter().map(|root| &root[..root.ceil_char_boundary(LETTERS)]);
    let mut offsets: Vec<usize> = starts.flat_map(|start| memmem::find_iter(lower.as_bytes(), start)).collect();
    offsets.sort_unstable();
    offsets
}

fn says_generated(lower: &str) -> bool {
    let head = &lower[..lower.floor_char_boundary(1500)];
    ["do not edit", "auto generated", "auto-generated", "@generated"].iter().any(|it| head.contains(it))
}
