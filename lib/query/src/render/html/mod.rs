//! The map as one web page that needs no network. Start at [`Html`].
//!
//! The page holds the answer and the whole graph as JSON, and its script builds each view from those with text nodes
//! only. `script/data.js` declares the shape of the data.

mod assets;
mod graph;

use forge_rank::wording::{KINDRED_WORDS, STOP_WORDS};
use forge_records::{Result, paths, text::printable};
use serde_json::{Value, json};

pub use self::assets::STYLE;
use super::{
    Printer, Report,
    record::{Excerpt, More, QueryRecord},
    text,
};
use crate::{Answer, Item, Query, Verb, requests::CERTAIN};

pub(super) struct Html<'a> {
    report: Report<'a>,
    overview: Answer<'a>,
    coverage: Answer<'a>,
    graph: Vec<String>,
    frame: [String; 4],
}

impl<'a> Html<'a> {
    pub fn new(report: Report<'a>) -> Result<Self> {
        let ask = |verb| crate::answer(report.map, &Query { verb, ..Query::default() });
        let ((overview, coverage), graph) =
            rayon::join(|| (ask(Verb::Overview), ask(Verb::Coverage)), || graph::parts(&report.map.graph));
        Ok(Self { report, overview: overview?, coverage: coverage?, graph, frame: assets::frame() })
    }

    /// The first view is an overview anyway.
    fn shows_answer(&self) -> bool {
        self.report.query.verb != Verb::Overview
    }

    /// An item's record, with the heading that it has in text.
    fn row(&self, item: &Item, excerpt: Option<&Excerpt>) -> Value {
        let mut row = json!(QueryRecord::of(self.report, item, excerpt));
        row["heading"] = text::heading(item).into();
        row
    }

    /// All that the first view needs. It is small, and comes before the graph.
    fn summary(&self, more: Option<&More>) -> Value {
        let Report { map, query, answer } = self.report;
        // The graph has the status of each file.
        let rows = |answer: &Answer| -> Vec<Value> {
            let items = answer.items.iter().filter(|item| !matches!(item, Item::File(_)));
            items.map(|item| self.row(item, None)).collect()
        };
        let question = json!({
            "query": query,
            "summary": answer.summary,
            "targets": answer.targets.iter().map(|target| target.id()).collect::<Vec<_>>(),
            "omitted": more.map(More::to_string),
        });
        json!({
            "title": paths::file_name(&map.graph.header().origin.root),
            "provenance": text::provenance(map),
            "question": self.shows_answer().then_some(question),
            "overview": { "summary": self.overview.summary, "rows": rows(&self.overview) },
            "coverage": { "summary": self.coverage.summary, "rows": rows(&self.coverage) },
            "certainReasons": CERTAIN,
            "stopWords": STOP_WORDS,
            "kindredWords": KINDRED_WORDS,
        })
    }
}

impl<'a> Printer<'a> for Html<'a> {
    fn open(&self) -> String {
        format!("{}[", self.frame[0])
    }

    fn item(&mut self, item: &'a Item<'a>, previous: Option<&Item>, excerpt: Option<&Excerpt>) -> String {
        if !self.shows_answer() {
            return String::new();
        }
        let comma = if previous.is_some() { "," } else { "" };
        format!("{comma}{}\n", embedded(self.row(item, excerpt)))
    }

    fn close(&self, more: Option<&More>) -> String {
        let summary = embedded(self.summary(more));
        let [_, before_summary, before_graph, end] = &self.frame;
        let mut pieces = vec!["]", before_summary, &summary, before_graph];
        pieces.extend(self.graph.iter().map(String::as_str));
        pieces.push(end);
        pieces.concat()
    }
}

/// JSON for the inside of an element.
fn embedded(mut value: Value) -> String {
    make_printable(&mut value);
    without_tags(&value.to_string())
}

/// Without a `<`, nothing in JSON can end the element that holds it.
fn without_tags(json: &str) -> String {
    json.replace('<', "\\u003c")
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text).into_owned(),
        Value::Array(values) => values.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
