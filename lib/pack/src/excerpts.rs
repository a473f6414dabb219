//! Chooses the lines of code that a packet prints, across all its files. Start at [`Code::new`].
//!
//! Each row is worth its chance of being changed and costs its characters, and each excerpt costs some more. At a given
//! price of a character, the best rows of a file follow from one pass over it. The price is then raised until they fit.

use std::ops::Range;

use forge_lookup::target;
use forge_rank::{Listing, Reading, Row, is_type};
use forge_records::graph::{File, NodeKind};

use super::Excerpt;

/// What the numbers and the name of an excerpt take in JSON.
const EXCERPT_COST: usize = 34;
/// What it costs a reader, in characters, if an excerpt starts or ends in the middle of a statement.
const RAGGED_COST: f32 = 20.0;
/// A line feed in JSON, which each line takes whether or not it is printed.
const LINE_COST: usize = 2;
/// The usual indentation of a row.
const INDENT_COST: usize = 2;

/// Lines that are wanted whatever the network makes of them.
#[derive(Clone, Copy)]
pub struct Pin {
    pub lines: [u32; 2],
    /// The highest price of a character at which they are still printed.
    pub price: f32,
}

impl Pin {
    /// What the task points at comes before all else, and then what only the map could have found.
    pub const NAMED: f32 = 1e-2;
    pub const LINKED: f32 = 3e-4;
    pub const NEIGHBOUR: f32 = 5e-5;
    /// A file that has no room for code shows its best line, and its second best if room is cheap. These are for the
    /// tenth file, and those above it have more.
    const MATCHES: [f32; 2] = [1e-4, 2e-6];
}

/// The rows of a packet's files.
pub struct Code<'a> {
    sheets: Vec<Sheet<'a>>,
}

struct Sheet<'a> {
    file: File<'a>,
    listing: Listing,
    /// By row.
    worths: Vec<f32>,
    costs: Vec<f32>,
    /// What the lines take that are left out above each row, if its excerpt goes on across them.
    gaps: Vec<f32>,
    /// What it costs a reader if an excerpt starts with the row, and if one ends with it.
    edges: Vec<[f32; 2]>,
}

impl<'a> Code<'a> {
    pub fn new(files: Vec<(File<'a>, Reading, Vec<Pin>)>) -> Self {
        let scores = || files.iter().flat_map(|(_, reading, _)| reading.scores.iter().copied());
        let best = scores().fold(f32::MIN, f32::max);
        let all = best + scores().map(|score| (score - best).exp()).sum::<f32>().ln();
        let sheet =
            |((file, reading, pins), place): ((_, _, Vec<Pin>), u16)| Sheet::new(file, place, reading, &pins, all);
        Self { sheets: files.into_iter().zip(1..).map(sheet).collect() }
    }

    /// The excerpts of each file, which take about `room` characters of JSON in all.
    pub fn excerpts(&self, room: usize) -> Vec<(File<'a>, Vec<Excerpt>)> {
        /// A row that is not worth even this would be padding.
        const LOWEST_PRICE: f32 = 3e-7;
        const HALVINGS: usize = 13;
        let cost = |price| self.sheets.iter().map(|sheet| sheet.cost(&sheet.runs(price))).sum::<f32>();
        let (mut low, mut high) = (LOWEST_PRICE, 1.0);
        for _ in 0..HALVINGS {
            let price = (low * high).sqrt();
            if cost(price) <= room as f32 { high = price } else { low = price }
        }
        self.sheets.iter().map(|sheet| (sheet.file, sheet.excerpts(high))).collect()
    }
}

impl<'a> Sheet<'a> {
    /// `place` counts from 1. `all` is the logarithm of the odds of all rows of all files.
    fn new(file: File<'a>, place: u16, reading: Reading, pins: &[Pin], all: f32) -> Self {
        /// A longer match is a paragraph or data.
        const LONGEST_MATCH: f32 = 250.0;
        let Reading { listing, scores, mut matches } = reading;
        let rows = &listing.rows;
        let cost = |at: usize| {
            let (text, row) = (listing.text_of(&rows[at]), &rows[at]);
            let escapes = text.bytes().filter(|byte| matches!(byte, b'"' | b'\\')).count();
            text.chars().count() + escapes + INDENT_COST + LINE_COST * (1 + row.last - row.number) as usize
        };
        let costs: Vec<f32> = (0..rows.len()).map(|at| cost(at) as f32).collect();
        let gap = |at: usize| if at == 0 { 0 } else { LINE_COST * (rows[at].number - rows[at - 1].last - 1) as usize };
        let gaps = (0..rows.len()).map(|at| gap(at) as f32).collect();
        let edges = rows.iter().map(|row| ragged_edges(listing.text_of(row))).collect();
        let mut worths: Vec<f32> = scores.iter().map(|score| (score - all).exp()).collect();

        let mut pin = |range: Range<usize>, price: f32| {
            for at in range.clone() {
                let share_of_excerpt = (EXCERPT_COST as f32 + 2.0 * RAGGED_COST) / range.len() as f32;
                worths[at] += price * (costs[at].min(LONGEST_MATCH) + share_of_excerpt);
            }
        };
        for Pin { lines: [first, last], price } in pins {
            pin(listing.rows_in(*first, *last), *price);
        }
        matches.retain(|&(at, _)| costs[at] <= LONGEST_MATCH);
        matches.sort_by(|a, b| (scores[b.0] + b.1.ln()).total_cmp(&(scores[a.0] + a.1.ln())));
        if pins.is_empty() {
            for (&(at, _), price) in matches.iter().zip(Pin::MATCHES) {
                pin(at..at + 1, price * (10.0 / f32::from(place)).sqrt());
            }
        }
        Self { file, listing, worths, costs, gaps, edges }
    }

    /// The runs of rows that are worth most beyond their cost, in order.
    fn runs(&self, price: f32) -> Vec<Range<usize>> {
        // The best gain so far, and the best with the last row printed, which began its run at `start`.
        let (mut best, mut open, mut start) = (0.0, f32::MIN, 0);
        let mut runs: Vec<Range<usize>> = Vec::new();
        for at in 0..self.worths.len() {
            let [ragged_start, ragged_end] = self.edges[at];
            let opened_here = best - price * (EXCERPT_COST as f32 + ragged_start);
            open -= price * self.gaps[at];
            if opened_here > open {
                (open, start) = (opened_here, at);
            }
            open += self.worths[at] - price * self.costs[at];
            if open - price * ragged_end > best {
                best = open - price * ragged_end;
                runs.pop_if(|run| run.start == start);
                runs.push(start..at + 1);
            }
        }
        runs
    }

    fn cost(&self, runs: &[Range<usize>]) -> f32 {
        let of_rows = |run: &Range<usize>| {
            self.costs[run.clone()].iter().sum::<f32>() + self.gaps[run.start + 1..run.end].iter().sum::<f32>()
        };
        runs.iter().map(|run| EXCERPT_COST as f32 + of_rows(run)).sum()
    }

    fn excerpts(&self, price: f32) -> Vec<Excerpt> {
        /// Excerpts that are no further apart read as one, so their indentation must agree.
        const NEAR: u32 = 12;
        let runs = Vec::from_iter(self.runs(price).into_iter().map(|run| &self.listing.rows[run]));
        let mut excerpts: Vec<Excerpt> = Vec::new();
        for group in runs.chunk_by(|above, below| below[0].number <= above[above.len() - 1].last + NEAR) {
            let mut levels: Vec<u32> = group.iter().copied().flatten().map(|row| row.indent).collect();
            levels.sort_unstable();
            levels.dedup();
            for rows in group {
                excerpts.push(self.excerpt(rows, &levels, excerpts.last().map_or(0, |above| above.lines[1])));
            }
        }
        excerpts
    }

    /// Each of the `levels` of indentation becomes one space, and each line that is left out an empty one.
    /// `shown_until` is the last line of the excerpt above.
    fn excerpt(&self, rows: &[Row], levels: &[u32], shown_until: u32) -> Excerpt {
        let lines @ [first, last] = [rows[0].number, rows[rows.len() - 1].last];
        let (mut text, mut line) = (String::new(), first);
        for row in rows {
            text.extend((line..row.number).map(|_| '\n'));
            text.extend((0..levels.partition_point(|level| *level < row.indent)).map(|_| ' '));
            text.push_str(self.listing.text_of(row));
            line = row.number;
        }
        text.extend((line..last).map(|_| '\n'));
        let around = target::at_line(self.file, first).filter(|node| node.kind() != NodeKind::File && !is_type(*node));
        let around = around.filter(|node| {
            node.location().is_some_and(|at| shown_until < at.line && at.line < first && first + 2 < at.end_line)
        });
        Excerpt { lines, inside: around.map(|node| node.name().to_owned()), text }
    }
}

fn ragged_edges(row: &str) -> [f32; 2] {
    let start = match row.as_bytes() {
        // A body would be shown without the head on the line above.
        b"{" => 4.0 * RAGGED_COST,
        [b'}' | b')' | b']' | b'.', ..] => RAGGED_COST,
        _ => 0.0,
    };
    let is_annotation = row.starts_with('@') && !row.contains('=');
    [start, if is_annotation || row.ends_with(['{', '(', '[', '=']) { RAGGED_COST } else { 0.0 }]
}
