//! What may be shown of a YAML file.

use forge_records::Language;

use super::{
    Page, is_plain_value,
    yaml::{self, Node},
};
use crate::{docker, spring};

pub(super) fn reveal(language: Language, page: &mut Page) {
    for document in &yaml::parse(&spring::without_build_tokens(page.text)).documents {
        let language =
            if language == Language::Yaml && docker::is_compose(document) { Language::Compose } else { language };
        reveal_node(language, page, document, &mut Vec::new());
    }
}

fn reveal_node<'a>(language: Language, page: &mut Page, node: &'a Node, path: &mut Vec<&'a str>) {
    for (key, value) in node.entries() {
        let Some(name) = key.text() else { continue };
        // In `password: {abc}`, `abc` is a key with no colon.
        let after = page.text[key.span.end..].trim_start_matches(' ');
        if after.starts_with(':') && show_scalar(page, key, name) {
            page.show_part(&after[..1]);
        }
        path.push(name);
        reveal_node(language, page, value, path);
        path.pop();
    }
    for item in node.items() {
        let before = page.text[..item.span.start].trim_end_matches(' ');
        if before.ends_with('-') {
            page.show(before.len() - 1..before.len());
        }
        reveal_node(language, page, item, path);
    }
    let Some(value) = node.text() else { return };
    let is_routing = match language {
        // What follows `?` is the query of a URL or the message of a required variable.
        Language::Compose => docker::is_routing_field(path) && is_plain_value(value) && !value.contains('?'),
        Language::SpringYaml => spring::is_routing_setting(&path.join("."), value),
        Language::PnpmWorkspace => path[..] == ["packages"],
        _ => false,
    };
    if is_routing {
        show_scalar(page, node, value);
    } else if language == Language::Compose
        && matches!(path[..], ["services", _, "environment" | "labels"] | ["services", _, "build", "args"])
        && let Some(equals) = value.find('=')
    {
        show_scalar(page, node, &value[..=equals]);
    }
}

/// Shows the start of a scalar, if the file spells it as `text`.
fn show_scalar(page: &mut Page, node: &Node, text: &str) -> bool {
    let written = page.text[node.span.start..].trim_start_matches(['"', '\'']);
    let is_spelled = written.starts_with(text);
    if is_spelled {
        page.show_part(&written[..text.len()]);
    }
    is_spelled
}
