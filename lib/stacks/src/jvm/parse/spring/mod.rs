//! Spring's `application*` and `bootstrap*` files, of which only the settings that routing needs are kept.

mod routing;

use forge_parse::{
    Body, FactsBuilder, Str,
    config::{
        Page, properties,
        yaml::{self, Node},
        yaml_keys,
    },
};
use java_properties::LineContent;
use serde::{Deserialize, Serialize};

pub(crate) use self::routing::is_routing_setting;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// In the order of the file, so a later one overrides an earlier one.
    pub entries: Vec<Setting>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Setting {
    /// Which document of the file holds it, from 0.
    pub document: u32,
    /// As [`canonical_key`] spells it. The items of a list end in `[0]`, `[1]` and so on.
    pub key: Str,
    /// It may hold `${key:default}` placeholders.
    pub value: Str,
}

/// The one spelling of all that Spring's relaxed binding takes for the same key.
pub fn canonical_key(key: &str) -> String {
    key.trim().replace(['-', '_'], "").to_ascii_lowercase()
}

pub(crate) fn parse_yaml(builder: &mut FactsBuilder) {
    let mut reader = Reader { builder, settings: Settings::default(), document: 0 };
    reader.read_yaml();
    reader.builder.set_body(reader.settings);
}

pub(crate) fn parse_properties(builder: &mut FactsBuilder) {
    let mut reader = Reader { builder, settings: Settings::default(), document: 0 };
    reader.read_properties();
    reader.builder.set_body(reader.settings);
}

pub(crate) fn reveal_yaml(page: &mut Page) {
    yaml_keys::reveal(page, |_| |keys, value| is_routing_setting(&keys.join("."), value).then_some(value));
}

pub(crate) fn reveal_properties(page: &mut Page) {
    properties::reveal(page, is_routing_setting);
}

struct Reader<'a, 'text> {
    builder: &'a mut FactsBuilder<'text>,
    settings: Settings,
    document: u32,
}

impl Reader<'_, '_> {
    fn read_yaml(&mut self) {
        let stream = yaml::parse(&yaml::without_build_tokens(self.builder.text));
        stream.report(self.builder);
        for document in &stream.documents {
            self.flatten(document, &mut String::new());
            self.document += 1;
        }
    }

    fn flatten(&mut self, node: &Node, key: &mut String) {
        let length = key.len();
        for (name, value) in node.entries() {
            key.extend([if length == 0 { "" } else { "." }, name.text().unwrap_or_default()]);
            self.flatten(value, key);
            key.truncate(length);
        }
        for (index, item) in node.items().enumerate() {
            key.push_str(&format!("[{index}]"));
            self.flatten(item, key);
            key.truncate(length);
        }
        if let Some(value) = node.text() {
            self.keep(key, value);
        }
    }

    fn read_properties(&mut self) {
        for line in properties::lines(self.builder.text) {
            match line {
                Ok((_, LineContent::KVPair(key, value))) => self.keep(&key, value.trim_end()),
                Ok((_, LineContent::Comment(comment))) => self.document += u32::from(comment == "---"),
                Err(()) => self.builder.error("syntax-error", None, "a property has a malformed escape"),
            }
        }
    }

    fn keep(&mut self, key: &str, value: &str) {
        if let Some(value) = routing::routing_value(key, value) {
            let (key, value) = (self.builder.intern(&canonical_key(key)), self.builder.intern(&value));
            self.settings.entries.push(Setting { document: self.document, key, value });
        }
    }
}

impl Body for Settings {
    const KIND: &'static str = "spring-settings";
}
