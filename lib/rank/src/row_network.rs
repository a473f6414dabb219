//! The small network that says which rows of the best files a task is likely to change. Start at [`Ranking::read`].
//!
//! It has one hidden layer over the signals of a row and of its file. `tests/bench/ranking.py` computes the same, and
//! writes `row_weights.in`.

use bytemuck::cast_slice;
use forge_lookup::source;
use forge_records::{FileType, graph::File};
use serde::Serialize;

use super::{
    Ranking,
    layers::{dot, layer, numbers, rectified, width},
    lines::MatchingLines,
    listing::Listing,
    row_signals::{ListingSignals, RowSignals, log_count},
};

const UNITS: usize = 32;

/// Each matrix has a row for each input.
struct Weights {
    listing: [[f32; UNITS]; width::<ListingSignals>()],
    row: [[f32; UNITS]; width::<RowSignals>()],
    bias: [f32; UNITS],
    output: [f32; UNITS],
    /// The part of the score that is the same for the whole file.
    direct: [f32; width::<ListingSignals>()],
}

#[allow(clippy::approx_constant, reason = "a fitted weight may lie near any constant")]
static WEIGHTS: Weights = include!("row_weights.in");

/// A file's rows, as they bear on one task.
pub struct Reading {
    pub listing: Listing,
    /// By row: the logarithm of its odds against the rows of any file.
    pub scores: Vec<f32>,
    /// The rows that hold a word of the task, in order, each with its share of the task.
    pub matches: Vec<(usize, f32)>,
}

/// The inputs for one file, as the fitting script reads them.
#[derive(Serialize)]
pub struct RowSample {
    /// The first and the last line of each row.
    lines: Vec<[u32; 2]>,
    lengths: Vec<usize>,
    listing: Vec<f32>,
    /// The bytes of the numbers, of which there are too many to print.
    #[serde(with = "hex")]
    rows: Vec<u8>,
    /// What this build's network makes of the rest.
    scores: Vec<f32>,
}

impl Ranking<'_> {
    /// `None` if the file is no longer as it was mapped.
    pub fn read(&self, file: File) -> Option<Reading> {
        self.with_signals(file, |lines, listing, signals, rows| {
            let own_row = |number| listing.rows_in(number, number).next();
            let share = |words: &[usize]| self.text.share(words.iter().copied());
            let strong = lines.lines.iter().filter(|line| self.is_strong(&line.words));
            let matches = strong.filter_map(|line| Some((own_row(line.own_number)?, share(&line.words)))).collect();
            Reading { scores: scores(signals, rows), matches, listing }
        })
    }

    pub(super) fn row_sample(&self, file: File) -> Option<RowSample> {
        self.with_signals(file, |_, listing, signals, rows| RowSample {
            lines: listing.rows.iter().map(|row| [row.number, row.last]).collect(),
            lengths: listing.rows.iter().map(|row| listing.text_of(row).chars().count()).collect(),
            listing: numbers(signals).to_vec(),
            rows: cast_slice(rows).to_vec(),
            scores: scores(signals, rows),
        })
    }

    fn with_signals<T>(
        &self,
        file: File,
        finish: impl FnOnce(&MatchingLines, Listing, &ListingSignals, &[RowSignals]) -> T,
    ) -> Option<T> {
        /// What a file counts as that was not ranked, but is a neighbour of one that was.
        const NEIGHBOUR: (f32, usize) = (0.005, 15);
        /// A line of a block comment is worth printing if it holds so much of the task.
        const TELLING_SHARE: f32 = 0.3;
        let ranked = self.files.iter().find(|ranked| ranked.file.id == file.id);
        let read_now;
        let lines = match ranked.map(|ranked| ranked.lines(self.map, &self.wording)).filter(|lines| lines.is_read) {
            Some(lines) => lines,
            None => {
                read_now = MatchingLines::of_text(source::text(self.map, file).ok()?, file, &self.wording);
                &read_now
            }
        };
        let is_telling = |number| {
            let at = lines.lines.binary_search_by_key(&number, |line| line.own_number);
            at.is_ok_and(|at| self.text.share(lines.lines[at].words.iter().copied()) >= TELLING_SHARE)
        };
        let is_prose = matches!(FileType::of(file.path()), Some(FileType::Prose | FileType::Data));
        let listing = Listing::new(lines.text.clone(), is_prose, is_telling);
        let (mut signals, rows) = self.row_signals(file, lines, &listing);
        let (likelihood, rank) = ranked.map_or(NEIGHBOUR, |ranked| (ranked.likelihood, ranked.rank));
        (signals.likelihood, signals.rank) = ((likelihood + 1e-4).ln(), log_count(rank));
        Some(finish(lines, listing, &signals, &rows))
    }
}

fn scores(listing: &ListingSignals, rows: &[RowSignals]) -> Vec<f32> {
    let bias = layer(WEIGHTS.bias, numbers(listing), &WEIGHTS.listing);
    let of_file = dot(numbers(listing), &WEIGHTS.direct);
    let score = |row| of_file + dot(&rectified(layer(bias, numbers(row), &WEIGHTS.row)), &WEIGHTS.output);
    rows.iter().map(score).collect()
}
