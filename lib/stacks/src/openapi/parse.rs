//! Reads the operations of a document, and nothing else of it.

use std::collections::BTreeMap;

use forge_link::http::{
    Method,
    url::{self, Address},
};
use forge_parse::{Body, FactsBuilder, config::yaml};
use forge_records::graph::Position;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

#[derive(Debug, Serialize, Deserialize)]
pub struct Document {
    /// The path of its first server.
    pub base: String,
    /// In the order of the file.
    pub operations: Vec<Operation>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Operation {
    pub method: Method,
    pub path: String,
    /// Its `operationId`.
    pub name: String,
    pub position: Position,
}

/// Most of a document is schemas, so it is read without building a tree.
pub fn json(builder: &mut FactsBuilder) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Top<'t> {
        #[serde(alias = "swagger")]
        openapi: Value,
        #[serde(default)]
        base_path: Value,
        #[serde(default)]
        servers: Value,
        #[serde(borrow)]
        paths: BTreeMap<String, &'t RawValue>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Named {
        operation_id: String,
    }

    let text = builder.text;
    if !text.contains("\"paths\"") {
        return;
    }
    let top = match serde_json::from_str::<Top>(text) {
        Ok(top) if top.openapi.is_string() => top,
        Err(error)
            if !error.is_data() && ["\"openapi\": \"3", "\"swagger\": \"2"].iter().any(|it| text.contains(it)) =>
        {
            return builder.error("syntax-error", None, "the JSON is malformed, so its operations are not read");
        }
        _ => return,
    };
    let mut document = Document::new(top.base_path.as_str().or(top.servers[0]["url"].as_str()));
    for (path, item) in top.paths {
        for (method, operation) in serde_json::from_str::<BTreeMap<String, &RawValue>>(item.get()).unwrap_or_default() {
            let name = serde_json::from_str(operation.get()).map(|it: Named| it.operation_id).unwrap_or_default();
            let offset = operation.get().as_ptr().addr() - text.as_ptr().addr();
            document.add(&method, &path, &name, builder.lines.position(offset));
        }
    }
    document.operations.sort_by_key(|operation| operation.position);
    builder.set_body(document);
}

pub fn yaml(builder: &mut FactsBuilder) {
    if !builder.text.contains("paths") || !["openapi", "swagger"].iter().any(|key| builder.text.contains(key)) {
        return;
    }
    let stream = yaml::parse(builder.text);
    if builder.text.lines().any(|line| line.starts_with("openapi") || line.starts_with("swagger:")) {
        stream.report(builder);
    }
    let Some(top) = stream.documents.first() else { return };
    let (Some(_), Some(paths)) =
        (top.get("openapi").or(top.get("swagger")).and_then(yaml::Node::text), top.get("paths"))
    else {
        return;
    };
    let server = top.get("servers").and_then(|servers| servers.items().next()?.get("url"));
    let mut document = Document::new(top.get("basePath").or(server).and_then(yaml::Node::text));
    for (path, item) in paths.entries() {
        for (method, operation) in item.entries() {
            let [path, verb, name] = [Some(path), Some(method), operation.get("operationId")]
                .map(|node| node.and_then(yaml::Node::text).unwrap_or_default());
            document.add(verb, path, name, builder.lines.position(method.span.start));
        }
    }
    builder.set_body(document);
}

impl Document {
    fn new(server: Option<&str>) -> Self {
        let path = Address::parse(&url::open_template(server.unwrap_or_default())).path;
        Self { base: url::join([&*path]).replace(url::HOLES, "{base}"), operations: Vec::new() }
    }

    /// Passes over the other members of a path, such as its `parameters`.
    fn add(&mut self, method: &str, path: &str, name: &str, position: Position) {
        if let Ok(method) = method.parse()
            && method != Method::Any
            && path.starts_with('/')
        {
            self.operations.push(Operation {
                method,
                path: Address::parse(path).path,
                name: name.to_owned(),
                position,
            });
        }
    }
}

impl Body for Document {
    const KIND: &'static str = "openapi";
}
