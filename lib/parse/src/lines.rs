use std::{cell::Cell, ops::Range};

use forge_records::graph::{Location, Position};

/// Turns byte offsets into lines and columns.
pub struct Lines<'a> {
    text: &'a [u8],
    starts: Vec<u32>,
    /// How many UTF-8 continuation bytes lie before each block, so that a column costs the same on a line of any
    /// length. Empty for ASCII text.
    continuations: Vec<u32>,
    /// Parsers ask in nearly ascending order, so the last answer is a good guess.
    last_line: Cell<usize>,
}

const BLOCK: usize = 64;

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
        let starts = [0].into_iter().chain(ends.map(|at| at as u32 + 1)).collect();
        let mut continuations = Vec::new();
        if !text.is_ascii() {
            continuations.push(0);
            for block in text.chunks(BLOCK) {
                continuations.push(continuations[continuations.len() - 1] + count_continuations(block));
            }
        }
        Self { text, starts, continuations, last_line: Cell::new(1) }
    }

    pub fn line(&self, offset: usize) -> u32 {
        let (offset, last) = (offset as u32, self.last_line.get());
        if offset < self.starts[last - 1] || self.starts.get(last).is_some_and(|&next| offset >= next) {
            self.last_line.set(self.starts.partition_point(|&start| start <= offset));
        }
        self.last_line.get() as u32
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.text.len());
        let line = self.line(offset);
        let start = self.starts[line as usize - 1] as usize;
        Position { line, column: self.characters_before(offset) - self.characters_before(start) + 1 }
    }

    /// The location of something whose name starts at `name` and which fills `extent`.
    pub fn location(&self, name: usize, extent: Range<usize>) -> Location {
        let last = extent.end.saturating_sub(1).max(extent.start);
        Location::new(self.position(name), self.line(extent.start), self.line(last))
    }

    /// The location of the whole text.
    pub fn whole(&self) -> Location {
        self.location(0, 0..self.text.len())
    }

    fn characters_before(&self, offset: usize) -> u32 {
        let block = offset / BLOCK;
        let continuations = self.continuations.get(block);
        offset as u32
            - continuations.map_or(0, |before| before + count_continuations(&self.text[block * BLOCK..offset]))
    }
}

fn count_continuations(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xc0 == 0x80).count() as u32
}
