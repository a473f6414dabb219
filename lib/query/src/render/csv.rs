//! An answer as a table: its JSON records, with a column for each field.

use forge_records::text::printable;
use serde_json::{Map, Value};

use super::{
    Options, Printer, Report,
    record::{Excerpt, More, QueryRecord},
};
use crate::Item;

pub(super) struct Table<'a> {
    report: Report<'a>,
    columns: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn new(report: Report<'a>, items: &'a [Item<'a>], options: &Options) -> Self {
        let any_excerpt = Excerpt { start_line: 0, text: String::new(), omitted_lines: 0 };
        let any_more = More { omitted: 0, cursor: String::new() };
        let excerpt = options.with_source.then_some(&any_excerpt);
        let may_be_cut = options.limit.is_some() || options.max_chars.is_some();
        let records = items.iter().map(|item| QueryRecord::of(report, item, excerpt));
        let mut all = Map::from_iter([("type".to_owned(), Value::Null)]);
        for record in records.chain(may_be_cut.then_some(QueryRecord::More(&any_more))) {
            all.extend(fields(&record));
        }
        Self { report, columns: all.into_iter().map(|(name, _)| name).collect() }
    }

    fn row(&self, record: &QueryRecord) -> String {
        let (fields, map) = (fields(record), self.report.map);
        let cells = self.columns.iter().map(|column| fields.get(column).map(cell).unwrap_or_default());
        line(cells.chain([map.graph.header().snapshot_id.clone(), cell(&json(&map.freshness))]))
    }
}

impl<'a> Printer<'a> for Table<'a> {
    fn open(&self) -> String {
        line(self.columns.iter().cloned().chain(["snapshotId".to_owned(), "freshness".to_owned()]))
    }

    fn item(&mut self, item: &'a Item<'a>, _: Option<&Item>, excerpt: Option<&Excerpt>) -> String {
        self.row(&QueryRecord::of(self.report, item, excerpt))
    }

    fn close(&self, more: Option<&More>) -> String {
        more.map(|more| self.row(&QueryRecord::More(more))).unwrap_or_default()
    }
}

fn json(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).expect("records have string keys")
}

/// The fields of an object in the record get columns of their own, such as `location.line`.
fn fields(record: &QueryRecord) -> Map<String, Value> {
    let mut flat = Map::new();
    let Value::Object(fields) = json(record) else { return flat };
    for (name, value) in fields {
        match value {
            Value::Object(inner) => flat.extend(inner.into_iter().map(|(key, value)| (format!("{name}.{key}"), value))),
            value => {
                flat.insert(name, value);
            }
        }
    }
    flat
}

/// The text of a value in a table. Null is the empty cell.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => fields.values().map(cell).collect::<Vec<_>>().join(" "),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// One row, none of whose cells a spreadsheet would run.
pub fn line(cells: impl Iterator<Item = String>) -> String {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(512).from_writer(Vec::new());
    writer.write_record(cells.map(|cell| inert(&cell))).expect("memory takes any write");
    String::from_utf8(writer.into_inner().expect("memory takes any write")).expect("cells are text")
}

/// A spreadsheet runs a cell that starts like a formula, and shows one that starts with an apostrophe as text.
fn inert(cell: &str) -> String {
    let is_formula =
        cell.starts_with('\t') || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_number = || cell.parse::<serde_json::Number>().is_ok();
    [if is_formula && !is_number() { "'" } else { "" }, &printable(cell)].concat()
}
