//! XML files: how they are read, and what may be shown of them.

use roxmltree::{Document, Node, ParsingOptions};

use super::{Page, is_plain_value};

/// Attributes and elements whose values name a thing or a type, and never set one.
const NAMING_ATTRIBUTES: &[&str] = &["id", "name", "key", "class", "ref", "bean", "type", "resource", "base-package"];
const NAMING_ELEMENTS: &[&str] = &[
    "groupId",
    "artifactId",
    "version",
    "packaging",
    "scope",
    "module",
    "relativePath",
    "goal",
    "phase",
    "mainClass",
    "servlet-class",
    "filter-class",
    "listener-class",
    "param-name",
    "url-pattern",
];

/// A document type is allowed, but nothing that it names is ever opened. `None` if the text is malformed.
pub fn parse(text: &str) -> Option<Document<'_>> {
    Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() }).ok()
}

/// The child elements with the given name.
pub fn children<'a, 't>(parent: Node<'a, 't>, name: &str) -> impl Iterator<Item = Node<'a, 't>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

pub fn reveal(page: &mut Page) {
    if let Some(document) = parse(page.text) {
        reveal_names(page, &document);
    }
}

/// Shows the names of elements and attributes, and the values that name a thing.
pub fn reveal_names(page: &mut Page, document: &Document) {
    for element in document.descendants().filter(Node::is_element) {
        let range = element.range();
        let name_length = page.text[range.clone()].find([' ', '\t', '\r', '\n', '>', '/']).unwrap_or(0);
        let is_bare = page.text[range.start + name_length..].starts_with('>');
        page.show(range.start..range.start + name_length + usize::from(is_bare));
        for attribute in element.attributes() {
            let is_name = NAMING_ATTRIBUTES.contains(&attribute.name()) && is_plain_value(attribute.value());
            // Only in the entries of a map is `key` surely not a credential.
            let is_name =
                is_name && (attribute.name() != "key" || matches!(element.tag_name().name(), "entry" | "prop"));
            page.show(if is_name { attribute.range() } else { attribute.range_qname() });
        }
        if NAMING_ELEMENTS.contains(&element.tag_name().name())
            && let Some(content) = element.first_child().filter(Node::is_text)
            && is_plain_value(&page.text[content.range()])
        {
            page.show(content.range());
        }
    }
}
