//! The lines of a file that a packet may print. Start at [`Listing::new`].

use std::ops::Range;

use forge_parse::words::Field;

/// A file without what tells a reader least: blank lines, imports and block comments.
pub struct Listing {
    text: String,
    /// In order.
    pub rows: Vec<Row>,
}

pub struct Row {
    pub number: u32,
    /// The last of the blank lines that follow it, or else its own number.
    pub last: u32,
    /// Its indentation, in columns.
    pub indent: u32,
    pub is_comment: bool,
    /// Whether an import is still to come.
    pub is_in_header: bool,
    /// In the text, without the blanks at its ends.
    span: Range<usize>,
}

impl Listing {
    /// `is_wanted` is asked about each line of a block comment, by its number. Prose has no comments or imports.
    pub fn new(text: String, is_prose: bool, is_wanted: impl Fn(u32) -> bool) -> Self {
        const TAB: u32 = 4;
        let (mut rows, mut is_in_block, mut header_rows) = (Vec::<Row>::new(), false, 0);
        for (whole, number) in text.lines().zip(1..) {
            let line = whole.trim_ascii();
            if line.is_empty() {
                if let Some(row) = rows.last_mut().filter(|row| row.last + 1 == number) {
                    row.last = number;
                }
                continue;
            }
            let field = if is_prose { Field::Code } else { Field::of(line) };
            is_in_block |= !is_prose && line.starts_with("/*");
            let mut is_block_comment = is_in_block;
            if is_in_block && let Some(end) = line.find("*/") {
                (is_in_block, is_block_comment) = (false, end + "*/".len() == line.len());
            }
            if field == Field::Import && !is_block_comment {
                header_rows = rows.len();
            }
            // An import that goes on keeps its first line, without which the rest would puzzle a reader.
            let is_import = field == Field::Import && !line.ends_with(['{', '(', ',']);
            if is_import || (is_block_comment && !is_wanted(number)) {
                continue;
            }
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            let blanks = &whole[..whole.len() - whole.trim_ascii_start().len()];
            rows.push(Row {
                number,
                last: number,
                indent: blanks.bytes().map(|blank| if blank == b'\t' { TAB } else { 1 }).sum(),
                is_comment: is_block_comment || field == Field::Comment,
                is_in_header: field == Field::Import,
                span: start..start + line.len(),
            });
        }
        for row in rows[..header_rows].iter_mut() {
            row.is_in_header = true;
        }
        Self { text, rows }
    }

    pub fn text_of(&self, row: &Row) -> &str {
        &self.text[row.span.clone()]
    }

    /// The index of the first row that is not above a line.
    pub fn row_at(&self, line: u32) -> usize {
        self.rows.partition_point(|row| row.number < line)
    }

    /// The indexes of the rows from one line to another.
    pub fn rows_in(&self, first: u32, last: u32) -> Range<usize> {
        self.row_at(first)..self.row_at(last.max(first) + 1)
    }
}
