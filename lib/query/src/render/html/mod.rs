//! The map as one web page that needs no network. Start at [`page`].
//!
//! The page holds the map as JSON, and its script builds the view from that with text nodes only. `page.js` declares
//! the shape of the data.

mod flows;

use forge_lookup::wording;
use forge_records::{Result, graph::NodeKind, paths, text::printable};
use serde_json::{Value, json};

use super::{Report, record::QueryRecord, text};
use crate::{Item, Query, Relevance, Verb};

/// The colours, type and cards that all of forge's pages share.
pub const STYLE: &str = include_str!("page.css");

/// `answer` is the text of the query's own answer, which the page shows above the map.
pub(super) fn page(report: Report, answer: Option<String>) -> Result<String> {
    let map = report.map;
    let ask = |verb| crate::answer(map, &Query { verb, ..Query::default() });
    let (overview, infrastructure, coverage) = (ask(Verb::Overview)?, ask(Verb::Infrastructure)?, ask(Verb::Coverage)?);
    let record = |item| QueryRecord::of(report, item, None);
    let components = overview.items.iter().filter(|item| matches!(item, Item::Component(_)));
    let mut data = json!({
        "title": paths::file_name(&map.graph.header().origin.root),
        "summary": overview.summary,
        "provenance": text::provenance(map),
        "answer": answer,
        "components": components.map(record).collect::<Vec<_>>(),
        "services": infrastructure.items.iter().filter_map(service).collect::<Vec<_>>(),
        "flows": flows::flows(&map.graph),
        "coverage": coverage.items.iter().map(record).collect::<Vec<_>>(),
    });
    make_printable(&mut data);
    // Without a `<`, nothing in the data can end the element that holds it. It goes in last, so that no marker is
    // looked for in it.
    Ok(include_str!("page.html")
        .replacen("/* page.css */", STYLE, 1)
        .replacen("/* page.js */", include_str!("page.js"), 1)
        .replacen("\"the map\"", &data.to_string().replace('<', "\\u003c"), 1))
}

fn service(item: &Item) -> Option<Value> {
    let Item::Node(node, Relevance::Linked(hops)) = item else { return None };
    (node.kind() == NodeKind::ContainerService).then(|| {
        let metadata = node.metadata();
        let facts =
            ["image", "ports", "profiles"].map(|name| Some([name.to_owned(), text::plain(metadata.get(name)?)]));
        // Of what a service builds, its component says the most.
        let links =
            hops.iter().filter(|hop| !matches!(hop.to.kind(), NodeKind::File | NodeKind::BuildStage | NodeKind::Image));
        json!({
            "name": node.name(),
            "place": wording::place(*node),
            "facts": facts.iter().flatten().filter(|[_, value]| !value.is_empty()).collect::<Vec<_>>(),
            "links": links.map(|hop| json!({ "relation": hop.relation(), "name": hop.to.name() })).collect::<Vec<_>>(),
        })
    })
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text).into_owned(),
        Value::Array(values) => values.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
