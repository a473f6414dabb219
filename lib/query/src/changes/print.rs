//! A review as text, Markdown or JSON lines. Text from the repository stays text in each.

use std::{fmt::Write as _, io::Write};

use forge_records::{Error, Result, text::printable_line};
use forge_store::Freshness;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Entry, Review};
use crate::{
    Verb,
    render::{Format, Options, provenance},
};

/// How many callers are named under a broken request.
const MOST_CALLERS: usize = 3;

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;

/// One line that `forge query changes` prints.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum ChangesRecord<'a> {
    /// Comes first.
    Answer {
        verb: Verb,
        summary: String,
        snapshot_id: &'a str,
        freshness: Freshness,
    },
    /// A request that had a handler, and has none now.
    BrokenRequest(&'a Entry),
    /// An endpoint that appears, vanishes or changes its method.
    Route(&'a Entry),
    Declaration(&'a Entry),
    /// An endpoint, page or test that leads to a changed declaration.
    Reached(&'a Entry),
    /// Changed code that no test is known to reach.
    Untested(&'a Entry),
    /// Ends a list that was cut.
    More {
        list: &'a str,
        omitted: usize,
    },
}

struct Section<'a> {
    title: &'static str,
    entries: &'a [Entry],
    record: fn(&'a Entry) -> ChangesRecord<'a>,
}

impl Review<'_> {
    /// The limit holds for each list. It is lowered until the review fits in the most characters.
    pub fn print(&self, options: &Options, output: &mut dyn Write) -> Result<()> {
        let (usual, longest) = match options.format {
            Format::Json => (1000, usize::MAX),
            Format::Markdown => (20, LONGEST_COMMENT),
            _ => (5, usize::MAX),
        };
        let (mut limit, longest) = (options.limit.unwrap_or(usual), options.max_chars.unwrap_or(longest));
        loop {
            let text = match options.format {
                Format::Json => self.json(limit),
                format => self.prose(limit, format == Format::Markdown),
            };
            match text.chars().count() {
                size if size <= longest => return output.write_all(text.as_bytes()).map_err(Error::output),
                size if limit == 0 => return Err(Error::input(format!("the review needs at least {size} characters"))),
                _ => limit = limit * 2 / 3,
            }
        }
    }

    fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        let sections = [
            Section { title: "Broken requests", entries: &self.broken, record: ChangesRecord::BrokenRequest },
            Section { title: "Routes", entries: &self.routes, record: ChangesRecord::Route },
            Section { title: "Declarations", entries: &self.declarations, record: ChangesRecord::Declaration },
            Section { title: "Endpoints reached", entries: &self.endpoints, record: ChangesRecord::Reached },
            Section { title: "Pages reached", entries: &self.pages, record: ChangesRecord::Reached },
            Section { title: "Test files reached", entries: &self.tests, record: ChangesRecord::Reached },
            Section { title: "No test is known to reach", entries: &self.untested, record: ChangesRecord::Untested },
        ];
        sections.into_iter().filter(|section| !section.entries.is_empty())
    }

    fn json(&self, limit: usize) -> String {
        let (snapshot_id, freshness) = (&*self.map.graph.header().snapshot_id, self.map.freshness);
        let mut records =
            vec![ChangesRecord::Answer { verb: Verb::Changes, summary: self.summary(), snapshot_id, freshness }];
        for Section { title, entries, record } in self.sections() {
            records.extend(entries.iter().take(limit).map(record));
            if entries.len() > limit {
                records.push(ChangesRecord::More { list: title, omitted: entries.len() - limit });
            }
        }
        records.iter().map(|record| serde_json::to_string(record).unwrap_or_default() + "\n").collect()
    }

    fn prose(&self, limit: usize, is_markdown: bool) -> String {
        let (heading, bullet, nested) = if is_markdown { ("### ", "- ", "  - ") } else { ("", "  ", "      ") };
        let quote = |text: &str| if is_markdown { code_span(text) } else { printable_line(text).into_owned() };
        let place =
            |entry: &Entry| quote(&entry.line.map_or(entry.file.clone(), |line| format!("{}:{line}", entry.file)));
        let mut text = self.summary() + "\n";
        for Section { title, entries, .. } in self.sections() {
            let shown = if entries.len() > limit { format!("{limit} of ") } else { String::new() };
            _ = writeln!(text, "\n{heading}{title} ({shown}{})", entries.len());
            for entry in entries.iter().take(limit) {
                let change = entry.change.map_or(String::new(), |change| format!("{} ", <&str>::from(change)));
                _ = writeln!(text, "{bullet}{change}{}  {}", quote(&entry.name), place(entry));
                if let Some(former) = &entry.was {
                    _ = writeln!(text, "{nested}was {}  {}", quote(&former.name), place(former));
                }
                for caller in entry.callers.iter().take(MOST_CALLERS) {
                    _ = writeln!(text, "{nested}called by {}", quote(caller));
                }
            }
        }
        text + "\n" + &provenance(self.map) + "\n"
    }
}

/// Nothing in a code span is markup, a link or a mention.
fn code_span(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", printable_line(text))
}
