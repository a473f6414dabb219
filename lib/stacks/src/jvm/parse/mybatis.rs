//! MyBatis mappers: XML files whose statements carry out the methods of a Java interface.

use forge_parse::{
    Body, FactsBuilder, NewDeclaration, Str,
    config::{Page, xml},
};
use forge_records::graph::{NodeKind, SymbolKind};
use roxmltree::Document;
use serde::{Deserialize, Serialize};

/// Each declaration of the file is a statement, named by its id.
#[derive(Debug, Serialize, Deserialize)]
pub struct Mapper {
    /// The qualified name of the interface.
    pub namespace: Str,
}

pub(crate) fn reveal(page: &mut Page) {
    let Some(document) = xml::parse(page.text) else { return };
    if is_mapper(&document) {
        // A mapper is SQL source.
        page.show(document.root_element().range());
    } else {
        xml::reveal_names(page, &document);
    }
}

fn is_mapper(document: &Document) -> bool {
    let root = document.root_element();
    root.has_tag_name("mapper") && root.has_attribute("namespace")
}

pub(crate) fn parse(builder: &mut FactsBuilder) {
    if !builder.text.contains("<mapper") {
        return;
    }
    let Some(document) = xml::parse(builder.text) else {
        builder.error("syntax-error", None, "the XML is malformed");
        return;
    };
    if !is_mapper(&document) {
        return;
    }
    let mapper = document.root_element();
    for statement in mapper.children() {
        let verb = statement.tag_name().name();
        if let ("select" | "insert" | "update" | "delete", Some(id)) = (verb, statement.attribute_node("id")) {
            // An id may repeat the namespace.
            let name = id.value().rsplit('.').next().unwrap_or_default();
            builder.declare(NewDeclaration {
                kind: NodeKind::Symbol,
                symbol_kind: Some(SymbolKind::Statement),
                name,
                suffix: "",
                parent: None,
                at: id.range_value().start,
                extent: statement.range(),
                signature: &format!("{verb} {name}"),
            });
        }
    }
    let namespace = builder.intern(mapper.attribute("namespace").unwrap_or_default().trim());
    builder.set_body(Mapper { namespace });
}

impl Body for Mapper {
    const KIND: &'static str = "mybatis";
}
