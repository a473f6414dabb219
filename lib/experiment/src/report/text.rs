//! The report for a terminal, and as Markdown. Neither has plots.

use forge_context::pack::render::code;
use forge_records::text::printable_line;

use super::{
    Report,
    outline::{Block, Cell, TITLE},
};

/// How one format sets each part.
struct Notation {
    title_mark: &'static str,
    section_mark: &'static str,
    quote: fn(&str) -> String,
    table: fn(&[Row]) -> String,
}

/// The text of each cell, and whether it is set flush right.
pub type Row = Vec<(String, bool)>;

impl Report<'_> {
    pub fn to_text(&self) -> String {
        let quote = |text: &str| printable_line(text).into_owned();
        self.set_in(&Notation { title_mark: "", section_mark: "", quote, table: plain_table }, false)
    }

    pub fn to_markdown(&self) -> String {
        // A bar ends a cell even inside a code span.
        let quote = |text: &str| code(text).replace('|', "\\|");
        self.set_in(&Notation { title_mark: "# ", section_mark: "## ", quote, table: markdown_table }, true)
    }

    fn set_in(&self, notation: &Notation, with_cases: bool) -> String {
        let cell = |cell: Cell| match cell {
            Cell::Words(text) => (text, false),
            Cell::Figure(text) => (text, true),
            Cell::Quoted(text) => ((notation.quote)(&text), false),
        };
        let mut parts = vec![format!("{}{TITLE}\n", notation.title_mark)];
        for section in self.outline(with_cases) {
            parts.push(format!("{}{}\n", notation.section_mark, section.title));
            parts.extend(section.blocks.into_iter().filter_map(|block| match block {
                Block::Paragraph(text) => Some(text + "\n"),
                Block::Bullets(items) => Some(items.iter().map(|item| format!("- {item}\n")).collect()),
                Block::Table(rows) => {
                    let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect();
                    Some((notation.table)(&rows))
                }
                Block::SuccessPlot(_) | Block::EffectPlots(_) => None,
            }));
        }
        parts.join("\n")
    }
}

/// Rows of equal length, set in columns.
pub fn plain_table(rows: &[Row]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].0.chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Row| {
        let cells = row.iter().enumerate().map(|(column, (text, is_right))| match (widths[column], is_right) {
            (width, true) => format!("  {text:>width$}"),
            (width, false) => format!("  {text:width$}"),
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

fn markdown_table(rows: &[Row]) -> String {
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let mut lines: Vec<String> = rows.iter().map(|row| line(row.iter().map(|(text, _)| &**text).collect())).collect();
    lines.insert(1, line(rows[0].iter().map(|(_, is_right)| if *is_right { "--:" } else { "---" }).collect()));
    lines.concat()
}
