//! What the text of a row says whatever the task is, and in any language: its form, its place and its names.

use std::{hash::BuildHasher, sync::LazyLock};

use bytemuck::{Pod, Zeroable};
use forge_parse::words;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{listing::Listing, row_signals};

/// A longer row is data.
const LONGEST_ROW: usize = 400;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ShapeSignals {
    length: f32,
    indent: f32,
    /// Whether the row above is indented less, or more; and the same for the row below.
    steps: [f32; 4],
    /// Whether lines are left out above it, and whether a blank one follows.
    gaps: [f32; 2],
    /// How many rows of the file are above it and how many below, and the first as a part of all.
    place: [f32; 3],
    is_comment: f32,
    is_in_header: f32,
    /// Whether it has no letter.
    is_bare: f32,
    /// Whether it starts with a tag, with `@` or `:`, and with a dot.
    starts: [f32; 3],
    /// Whether it ends with a comma, and with a semicolon.
    ends: [f32; 2],
    /// Whether it holds a quote, an equals sign, a parenthesis, a colon and a digit.
    holds: [f32; 5],
    is_branch: f32,
    is_return: f32,
    /// Whether it starts as the row above does, and as the one below, as in a list.
    repeats: [f32; 2],
}

pub fn of(listing: &Listing) -> Vec<ShapeSignals> {
    let rows = &listing.rows;
    let signals = |at: usize| {
        let (row, above, below) = (&rows[at], &rows[at.saturating_sub(1)], &rows[(at + 1).min(rows.len() - 1)]);
        let text = listing.text_of(row);
        let bytes = &text.as_bytes()[..text.len().min(LONGEST_ROW)];
        let classes = bytes.iter().fold(0, |classes, &byte| classes | CLASSES[usize::from(byte)]);
        let start = text.trim_start_matches(['}', ' ']);
        let first_word = &start[..start.bytes().take_while(u8::is_ascii_lowercase).count()];
        let repeats = |other| listing.text_of(other).as_bytes().get(..3) == bytes.get(..3);
        ShapeSignals {
            length: log_count(bytes.len()),
            indent: log_count(row.indent as usize),
            steps: [
                above.indent < row.indent,
                above.indent > row.indent,
                below.indent < row.indent,
                below.indent > row.indent,
            ]
            .map(f32::from),
            gaps: [above.number + 1 < row.number, row.last > row.number].map(f32::from),
            place: [log_count(at), log_count(rows.len() - 1 - at), at as f32 / rows.len() as f32],
            is_comment: f32::from(row.is_comment),
            is_in_header: f32::from(row.is_in_header),
            is_bare: f32::from(classes & LETTER == 0),
            starts: [bytes[0] == b'<', matches!(bytes[0], b'@' | b':'), bytes[0] == b'.'].map(f32::from),
            ends: [text.ends_with(','), text.ends_with(';')].map(f32::from),
            holds: [QUOTE, EQUALS, PARENTHESIS, COLON, DIGIT].map(|class| f32::from(classes & class != 0)),
            is_branch: f32::from(matches!(first_word, "if" | "else" | "elif" | "case") || text.ends_with(['&', '|'])),
            is_return: f32::from(first_word == "return"),
            repeats: [above, below].map(|other| f32::from(other.number != row.number && repeats(other))),
        }
    };
    (0..rows.len()).map(signals).collect()
}

/// For each row, the highest of the `values` of the rows under which it is indented.
pub fn highest_in_headings(listing: &Listing, values: &[f32]) -> Vec<f32> {
    /// What a heading counts for with each further level below it.
    const FADING: f32 = 0.7;
    let mut open: Vec<(u32, f32)> = Vec::new();
    let mut highest = Vec::with_capacity(values.len());
    for (row, &value) in listing.rows.iter().zip(values) {
        while open.pop_if(|(indent, _)| *indent >= row.indent).is_some() {}
        let inherited = open.last().map_or(0.0, |&(_, value)| value);
        highest.push(inherited);
        open.push((row.indent, value.max(FADING * inherited)));
    }
    highest
}

/// For each row, the highest mean of the `values` of the other rows that use one of its names. It carries a match from
/// a template to its script, and from a variable's use to where it is set.
pub fn echoes(listing: &Listing, values: &[f32]) -> Vec<f32> {
    const SHORTEST_NAME: usize = 4;
    /// By the hash of a name: its last row, how many rows use it, and the sum of their values.
    type Uses = FxHashMap<u64, (usize, f32, f32)>;
    let (mut uses, mut names) = (Uses::default(), Vec::new());
    for (at, row) in listing.rows.iter().enumerate() {
        let text = listing.text_of(row);
        words::tokens(if text.len() > LONGEST_ROW { "" } else { text }, |token| {
            if token.len() < SHORTEST_NAME {
                return;
            }
            let name = FxBuildHasher.hash_one(token);
            let (last, rows, sum) = uses.entry(name).or_insert((usize::MAX, 0.0, 0.0));
            if std::mem::replace(last, at) != at {
                (*rows, *sum) = (*rows + 1.0, *sum + values[at]);
                names.push((at, name));
            }
        });
    }
    let mut echoes = vec![0.0_f32; values.len()];
    for (at, name) in names {
        let (_, rows, sum) = uses[&name];
        echoes[at] = echoes[at].max((sum - values[at]) / rows);
    }
    echoes
}

const LETTER: u8 = 1;
const QUOTE: u8 = 2;
const EQUALS: u8 = 4;
const PARENTHESIS: u8 = 8;
const COLON: u8 = 16;
const DIGIT: u8 = 32;

static CLASSES: LazyLock<[u8; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as u8 {
        b'"' | b'\'' | b'`' => QUOTE,
        b'=' => EQUALS,
        b'(' => PARENTHESIS,
        b':' => COLON,
        b'0'..=b'9' => DIGIT,
        b'a'..=b'z' | b'A'..=b'Z' | 128.. => LETTER,
        _ => 0,
    })
});

/// From a table, since each row needs several.
fn log_count(count: usize) -> f32 {
    static LOGS: LazyLock<[f32; 512]> = LazyLock::new(|| std::array::from_fn(row_signals::log_count));
    LOGS[count.min(LOGS.len() - 1)]
}
