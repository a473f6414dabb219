//! The report as one web page. It has no script, so it also shows where scripts are blocked, as in CI artifacts.

mod plots;

use forge_context::render::html::STYLE;
use forge_records::text::printable_line;

use super::{
    Report,
    outline::{Block, Cell, Section, TITLE},
};

impl Report<'_> {
    pub fn to_html(&self) -> String {
        let section = |Section { title, blocks }| {
            format!("<section><h2>{title}</h2>\n{}</section>\n", blocks.iter().map(block).collect::<String>())
        };
        let sections: String = self.outline(true).into_iter().map(section).collect();
        // The report goes in last, so that no marker is looked for in it.
        include_str!("report.html")
            .replace("<!-- title -->", TITLE)
            .replacen("/* style */", &[STYLE, include_str!("report.css")].concat(), 1)
            .replacen("<!-- report -->", &sections, 1)
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Paragraph(text) => format!("<p>{}</p>\n", escape(text)),
        Block::Bullets(items) => {
            let items: String = items.iter().map(|item| format!("<li>{}</li>\n", escape(item))).collect();
            format!("<ul class=\"card\">\n{items}</ul>\n")
        }
        Block::Table(rows) => {
            let rows = rows.iter().enumerate().map(|(index, cells)| row(cells, if index == 0 { "th" } else { "td" }));
            format!("<div class=\"card scroll\" tabindex=\"0\"><table>\n{}</table></div>\n", rows.collect::<String>())
        }
        Block::SuccessPlot(success) => plots::success(success),
        Block::EffectPlots(effects) => {
            let plots: String = effects.iter().filter_map(|(metric, effect)| plots::effect(*metric, effect)).collect();
            format!("<p>{}</p>\n<div class=\"grid\">\n{plots}</div>\n", plots::LEGEND)
        }
    }
}

fn row(cells: &[Cell], tag: &str) -> String {
    let cell = |cell: &Cell| match cell {
        Cell::Words(text) => format!("<{tag}>{}</{tag}>", escape(text)),
        Cell::Figure(text) => format!("<{tag} class=\"figure\">{}</{tag}>", escape(text)),
        Cell::Quoted(text) => format!("<{tag}><code>{}</code></{tag}>", escape(text)),
    };
    format!("<tr>{}</tr>\n", cells.iter().map(cell).collect::<String>())
}

/// For the content of an element. Nothing from a file is put in an attribute.
fn escape(text: &str) -> String {
    printable_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
