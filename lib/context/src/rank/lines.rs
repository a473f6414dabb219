//! Where in a file a task's words stand. The map keeps no positions, so the few best files are read again.

use forge_parse::words::{self, Field};
use forge_records::graph::File;
use forge_store::{Freshness, Map};
use memchr::memmem;

use super::{text::TextScores, wording::Wording};
use crate::source;

const LARGEST_FILE: u32 = 256 << 10;
const LONGEST_LINE: usize = 400;
/// A word's other forms start with the same few bytes.
const PREFIX: usize = 3;
const STRETCH: u32 = 20;

#[derive(Default)]
pub struct MatchingLines {
    /// In order.
    pub lines: Vec<Line>,
    /// Whether the head of the file says that a tool wrote it.
    pub is_generated: bool,
}

pub struct Line {
    /// For a comment, the line of the code that follows it.
    pub number: u32,
    /// Indexes of the task's words.
    pub words: Vec<usize>,
}

impl MatchingLines {
    /// Empty if the tree is not to be looked at, or the file is too large or no longer as it was mapped.
    pub fn find(map: &Map, file: File, wording: &Wording) -> Self {
        let is_readable = map.freshness == Freshness::Current && file.size() <= LARGEST_FILE;
        let Some(text) = is_readable.then(|| source::text(map, file).ok()).flatten() else { return Self::default() };
        let lower = text.to_ascii_lowercase();

        // Only the lines that may hold a word are worth splitting and stemming.
        let mut prefixes: Vec<&str> = wording.found_in(file.terms()).map(|(word, _)| &*wording.0[word].text).collect();
        prefixes.iter_mut().for_each(|word| *word = &word[..word.ceil_char_boundary(PREFIX)]);
        prefixes.sort_unstable();
        prefixes.dedup();
        let mut offsets: Vec<usize> =
            prefixes.iter().flat_map(|prefix| memmem::find_iter(lower.as_bytes(), prefix.as_bytes())).collect();
        offsets.sort_unstable();

        let (mut offsets, mut end) = (&offsets[..], 0);
        let (mut lines, mut placed) = (Vec::<Line>::new(), 0);
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            end += line.len();
            let inside = offsets.iter().take_while(|&&offset| offset < end).count();
            offsets = &offsets[inside..];
            let field = Field::of(line);
            if inside > 0 && field != Field::Import && line.len() <= LONGEST_LINE {
                let words = wording.words_of(&words::text_terms(line)).collect::<Vec<_>>();
                lines.extend((!words.is_empty()).then_some(Line { number, words }));
            }
            if field != Field::Comment {
                lines[placed..].iter_mut().for_each(|line| line.number = number);
                placed = lines.len();
            }
        }
        let head = &lower[..lower.floor_char_boundary(1500)];
        let is_generated =
            ["do not edit", "auto generated", "auto-generated", "@generated"].iter().any(|it| head.contains(it));
        Self { lines, is_generated }
    }

    /// The highest share of the task in a stretch of lines.
    pub fn best_stretch(&self, text: &TextScores) -> f32 {
        let stretches = self.lines.chunk_by(|a, b| a.number / STRETCH == b.number / STRETCH);
        stretches.map(|lines| text.share(Line::words_of(lines))).fold(0.0, f32::max)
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
