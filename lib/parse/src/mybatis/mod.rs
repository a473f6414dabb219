//! MyBatis mappers: XML files whose statements carry out the methods of a Java interface.

use forge_records::graph::{NodeKind, SymbolKind};
use roxmltree::Document;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Body, FactsBuilder, NewDeclaration, Str, config::xml};

/// Each declaration of the file is a statement, named by its id.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Mapper {
    /// The qualified name of the interface.
    pub namespace: Str,
}

pub(crate) fn is_mapper(document: &Document) -> bool {
    let root = document.root_element();
    root.has_tag_name("mapper") && root.has_attribute("namespace")
}

pub(crate) fn parse(builder: &mut FactsBuilder) -> Body {
    if !builder.text.contains("<mapper") {
        return Body::Unsupported;
    }
    let Some(document) = xml::parse(builder.text) else {
        builder.error("syntax-error", None, "the XML is malformed");
        return Body::Unsupported;
    };
    if !is_mapper(&document) {
        return Body::Unsupported;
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
    Body::MyBatis(Mapper { namespace: builder.intern(mapper.attribute("namespace").unwrap_or_default().trim()) })
}
