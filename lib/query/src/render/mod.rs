//! Prints an answer in each format, whole or cut to a size. Start at [`render`].
//!
//! Text from a repository stays text: each format escapes all that it takes from the map.

pub mod csv;
mod cursor;
mod diagram;
pub mod html;
pub mod record;
mod text;

use std::io::Write;

use forge_lookup::source;
use forge_records::{Error, Result, graph::FileId};
use forge_store::Map;

pub use self::text::provenance;
use self::{
    diagram::{Diagram, Notation},
    record::{Excerpt, More},
};
use crate::{Answer, Item, Query, Verb};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people; the default on a terminal
    Text,
    /// JSON lines; the default elsewhere
    #[value(alias = "jsonl")]
    Json,
    /// A table whose cells are inert in a spreadsheet
    Csv,
    /// A Graphviz diagram
    Dot,
    /// A Mermaid flowchart
    Mermaid,
    /// The whole map as one page to explore, which needs no network
    Html,
    /// For `changes`: a comment on a pull request
    Markdown,
}

#[derive(Clone)]
pub struct Options {
    pub format: Format,
    pub has_colors: bool,
    /// Whether items come with their lines of source.
    pub with_source: bool,
    /// The most items to print.
    pub limit: Option<usize>,
    /// The most characters to print, in all.
    pub max_chars: Option<usize>,
    /// From the `more` record of an earlier cut.
    pub cursor: Option<String>,
}

impl Options {
    /// Refuses what the verb has no use for.
    pub fn check(&self, verb: Verb) -> Result<()> {
        let problem = match (verb, self.format) {
            (Verb::Changes, Format::Csv | Format::Dot | Format::Mermaid | Format::Html) => {
                "is printed as text, json or markdown"
            }
            (Verb::Changes, _) if self.with_source => "has no option `source`; `git diff` shows that",
            (Verb::Changes, _) if self.cursor.is_some() => "has no option `cursor`; raise the limit to see more",
            (Verb::Changes, _) => return Ok(()),
            (_, Format::Markdown) => "has no format `markdown`, which is for `changes`",
            _ => return Ok(()),
        };
        Err(Error::input(format!("`{verb}` {problem}")))
    }
}

/// An answer, with all that a format may say about it.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub map: &'a Map,
    pub query: &'a Query,
    pub answer: &'a Answer<'a>,
}

/// A format. Each method gives whole lines.
trait Printer<'a> {
    fn open(&self) -> String;

    /// `previous` is the item that was printed before this one.
    fn item(&mut self, item: &'a Item<'a>, previous: Option<&Item>, excerpt: Option<&Excerpt>) -> String;

    fn close(&self, more: Option<&More>) -> String;
}

pub fn render(report: Report, options: &Options, output: &mut dyn Write) -> Result<()> {
    let first = options.cursor.as_deref().map_or(Ok(0), |text| cursor::read(report, text))?;
    let rest = &report.answer.items[first..];
    let items = &rest[..options.limit.unwrap_or(usize::MAX).min(rest.len())];
    let mut printer: Box<dyn Printer> = match options.format {
        Format::Text | Format::Markdown => {
            Box::new(text::Text { report, has_colors: options.has_colors, printed: Default::default() })
        }
        Format::Json => Box::new(record::JsonLines(report)),
        Format::Csv => Box::new(csv::Table::new(report, items, options)),
        Format::Dot => Box::new(Diagram::new(report, Notation::Dot)),
        Format::Mermaid => Box::new(Diagram::new(report, Notation::Mermaid)),
        Format::Html if options.max_chars.is_some() => {
            return Err(Error::input("an HTML page is never cut; leave out --max-chars, or choose another format"));
        }
        Format::Html => Box::new(html::Html::new(report)?),
    };
    let is_diagram = matches!(options.format, Format::Dot | Format::Mermaid);
    let sources = Sources { map: report.map, is_wanted: options.with_source && !is_diagram, latest: None };
    let mut page = Page { report, first, items, printer: &mut *printer, sources };
    let mut write = |text: &str| output.write_all(text.as_bytes()).map_err(Error::output);
    match options.max_chars {
        Some(max_chars) => write(&page.within(max_chars)?),
        None => {
            write(&page.printer.open())?;
            (0..items.len()).try_for_each(|index| write(&page.item(index, usize::MAX)?))?;
            write(&page.close(items.len()))
        }
    }
}

/// The items that one call may print.
struct Page<'p, 'a> {
    report: Report<'a>,
    /// The place of the first of them in the answer.
    first: usize,
    items: &'a [Item<'a>],
    printer: &'p mut (dyn Printer<'a> + 'a),
    sources: Sources<'a>,
}

impl Page<'_, '_> {
    fn item(&mut self, index: usize, most_lines: usize) -> Result<String> {
        let excerpt = self.sources.excerpt(&self.items[index], most_lines)?;
        Ok(self.printer.item(&self.items[index], self.items[..index].last(), excerpt.as_ref()))
    }

    fn close(&self, printed: usize) -> String {
        let next = self.first + printed;
        let omitted = self.report.answer.items.len() - next;
        let more = (omitted > 0).then(|| More { omitted, cursor: cursor::write(self.report, next) });
        self.printer.close(more.as_ref())
    }

    /// As many items as fit, and at least one, so that following the cursors comes to an end.
    fn within(&mut self, max_chars: usize) -> Result<String> {
        let size = |text: &str| text.chars().count();
        let mut parts = vec![self.printer.open()];
        let mut used = size(&parts[0]);
        while used <= max_chars && parts.len() <= self.items.len() {
            used += size(parts.push_mut(self.item(parts.len() - 1, usize::MAX)?));
        }
        while parts.len() > 2 && used + size(&self.close(parts.len() - 1)) > max_chars {
            used -= parts.pop().map_or(0, |part| size(&part));
        }
        let close = self.close(parts.len() - 1);
        let room = max_chars.saturating_sub(size(&parts[0]) + size(&close));
        // An item that is too large on its own gives up the end of its source.
        if let [_, only] = &mut parts[..] {
            let mut lines = self.sources.excerpt(&self.items[0], usize::MAX)?.map_or(0, |it| it.text.lines().count());
            while size(only) > room && lines > 0 {
                lines = (lines * room / size(only)).min(lines - 1);
                *only = self.item(0, lines)?;
            }
        }
        parts.push(close);
        let text = parts.concat();
        match size(&text) {
            needed if needed > max_chars => Err(Error::input(format!(
                "{max_chars} characters cannot hold the next item with its frame; allow at least {needed}"
            ))),
            _ => Ok(text),
        }
    }
}

/// Reads a file once for the items in it that follow each other.
struct Sources<'a> {
    map: &'a Map,
    is_wanted: bool,
    latest: Option<(FileId, String)>,
}

impl Sources<'_> {
    fn excerpt(&mut self, item: &Item, most_lines: usize) -> Result<Option<Excerpt>> {
        let Some((file, range)) = item.excerpt().filter(|_| self.is_wanted) else { return Ok(None) };
        let (_, text) = match &mut self.latest {
            Some(latest) if latest.0 == file.id => latest,
            other => other.insert((file.id, source::text(self.map, file)?)),
        };
        let lines: Vec<&str> = source::lines(text, range.clone()).collect();
        let (shown, omitted) = lines.split_at(most_lines.min(lines.len()));
        Ok(Some(Excerpt { start_line: *range.start(), text: shown.join("\n"), omitted_lines: omitted.len() }))
    }
}
