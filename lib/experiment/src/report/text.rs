//! The report for a terminal, and as Markdown. Neither has plots.

use forge_pack::render::code;
use forge_records::text::printable_line;
use forge_wording::table::{self, Row};

use super::{
    Report,
    outline::{Block, Cell},
};

/// How one format sets each part.
struct Notation {
    title_mark: &'static str,
    section_mark: &'static str,
    strong_mark: &'static str,
    prose: fn(&str) -> String,
    quote: fn(&str) -> String,
    table: fn(&[Row]) -> String,
}

impl Report<'_> {
    pub fn to_text(&self) -> String {
        let quote = |text: &str| printable_line(text).into_owned();
        self.set_in(
            &Notation { title_mark: "", section_mark: "", strong_mark: "", prose: quote, quote, table: table::plain },
            false,
        )
    }

    pub fn to_markdown(&self) -> String {
        // A bar ends a cell even inside a code span.
        let quote = |text: &str| code(text).replace('|', "\\|");
        self.set_in(
            &Notation {
                title_mark: "# ",
                section_mark: "## ",
                strong_mark: "**",
                prose: markdown_prose,
                quote,
                table: markdown_table,
            },
            true,
        )
    }

    fn set_in(&self, notation: &Notation, with_cases: bool) -> String {
        let Notation { prose, quote, strong_mark, .. } = notation;
        let cell = |cell: Cell| match cell {
            Cell::Words(text) => (prose(&text), false),
            Cell::Figure(text) => (prose(&text), true),
            Cell::Quoted(text) => (quote(&text), false),
            Cell::Task { text, id } => (format!("{} ({})", quote(&text), quote(&id)), false),
            Cell::Marked(_, words) => (words.to_owned(), false),
        };
        let mut parts = vec![format!("{}{}\n", notation.title_mark, prose(&self.title()))];
        for section in self.outline(with_cases) {
            parts.push(format!("{}{}\n", notation.section_mark, section.title));
            parts.extend(section.blocks.into_iter().filter_map(|block| match block {
                Block::Answer(headline, backing) => {
                    let backing: String = backing.iter().map(|text| format!("\n{}\n", prose(text))).collect();
                    Some(format!("{strong_mark}{}{strong_mark}\n{backing}", prose(headline)))
                }
                Block::Paragraph(text) => Some(prose(&text) + "\n"),
                Block::Bullets(items) => Some(items.iter().map(|item| format!("- {}\n", prose(item))).collect()),
                Block::Table(rows) => {
                    let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect();
                    Some((notation.table)(&rows))
                }
                Block::SuccessPlots(_) | Block::EffectPlots(_) => None,
            }));
        }
        parts.join("\n")
    }
}

fn markdown_prose(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable_line(text).chars() {
        if "\\`*_[]<>|&~$@#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn markdown_table(rows: &[Row]) -> String {
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let mut lines: Vec<String> = rows.iter().map(|row| line(row.iter().map(|(text, _)| &**text).collect())).collect();
    lines.insert(1, line(rows[0].iter().map(|(_, is_right)| if *is_right { "--:" } else { "---" }).collect()));
    lines.concat()
}
