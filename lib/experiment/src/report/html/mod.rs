//! The report as one web page. It has no script, so it also shows where scripts are blocked, as in CI artifacts.

mod plots;

use forge_query::render::html::STYLE;
use forge_records::text::printable_line;

use super::{
    Report,
    outline::{Block, Cell, Section},
};

/// A table with more columns than this is set as a card for each row on a narrow screen.
const MOST_NARROW_COLUMNS: usize = 3;

impl Report<'_> {
    pub fn to_html(&self) -> String {
        let mut sections = String::new();
        for Section { title, blocks } in self.outline(true) {
            let blocks: String = blocks.iter().map(|block| self.block(block)).collect();
            sections += &format!("<section><h2>{title}</h2>\n{blocks}</section>\n");
        }
        // The report goes in last, so that no marker is looked for in it.
        include_str!("report.html")
            .replace("<!-- title -->", &escape(&self.title()))
            .replacen("/* style */", &[STYLE, include_str!("report.css")].concat(), 1)
            .replacen("<!-- report -->", &sections, 1)
    }

    fn block(&self, block: &Block) -> String {
        let arms = &self.summary.arms;
        match block {
            Block::Answer(headline, backing) => {
                let backing: String = backing.iter().map(|text| format!("<p>{}</p>\n", escape(text))).collect();
                format!(
                    "<div class=\"card answer\">\n<p class=\"headline\">{}</p>\n{backing}</div>\n",
                    escape(headline)
                )
            }
            Block::Paragraph(text) => format!("<p>{}</p>\n", escape(text)),
            Block::Bullets(items) => {
                let items: String = items.iter().map(|item| format!("<li>{}</li>\n", escape(item))).collect();
                format!("<ul class=\"card\">\n{items}</ul>\n")
            }
            Block::Table(rows) => table(rows),
            Block::SuccessPlots(paired) => {
                format!(
                    "<div class=\"grid\">\n{}{}</div>\n",
                    plots::rates(arms, paired),
                    plots::difference(arms, paired)
                )
            }
            Block::EffectPlots(effects) => {
                let plots: String =
                    effects.iter().filter_map(|(metric, it)| plots::effect(arms, *metric, it)).collect();
                format!("{}<div class=\"grid\">\n{plots}</div>\n", plots::legend(arms))
            }
        }
    }
}

fn table(rows: &[Vec<Cell>]) -> String {
    let row = |cells: &[Cell], tag: &str| {
        let mut text = String::new();
        for (cell, heading) in cells.iter().zip(&rows[0]) {
            let (class, content) = content(cell);
            text += &format!("<{tag} class=\"{class}\" data-label=\"{}\">{content}</{tag}>", self::content(heading).1);
        }
        format!("<tr>{text}</tr>\n")
    };
    let body: String = rows[1..].iter().map(|cells| row(cells, "td")).collect();
    let width = if rows[0].len() > MOST_NARROW_COLUMNS { "wide" } else { "narrow" };
    format!(
        "<div class=\"card table {width}\"><table>\n<thead>{}</thead>\n<tbody>\n{body}</tbody></table></div>\n",
        row(&rows[0], "th")
    )
}

/// The class of a cell, and its markup.
fn content(cell: &Cell) -> (&'static str, String) {
    match cell {
        Cell::Words(text) => ("words", escape(text)),
        Cell::Figure(text) => ("figure", escape(text)),
        Cell::Quoted(text) => ("words", format!("<code>{}</code>", escape(text))),
        Cell::Task { text, id } => ("task", format!("{} <code>{}</code>", escape(text), escape(id))),
        Cell::Marked(class, words) => (class, escape(words)),
    }
}

fn escape(text: &str) -> String {
    forge_wording::escape_html(&printable_line(text))
}
