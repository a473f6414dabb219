//! What may be shown of a YAML file.

use super::{
    Page,
    yaml::{self, Node},
};

/// Given the keys that lead to a value, the start of the value that may be shown.
pub type Rule = for<'v> fn(&[&str], &'v str) -> Option<&'v str>;

/// The rule that shows no value.
pub const KEYS_ONLY: Rule = |_, _| None;

pub(crate) fn reveal_keys(page: &mut Page) {
    reveal(page, |_| KEYS_ONLY);
}

/// Shows the keys, and what the rule for each document allows.
pub fn reveal(page: &mut Page, rule_for: fn(&Node) -> Rule) {
    for document in &yaml::parse(&yaml::without_build_tokens(page.text)).documents {
        reveal_node(rule_for(document), page, document, &mut Vec::new());
    }
}

fn reveal_node<'a>(rule: Rule, page: &mut Page, node: &'a Node, path: &mut Vec<&'a str>) {
    for (key, value) in node.entries() {
        let Some(name) = key.text() else { continue };
        // In `password: {abc}`, `abc` is a key with no colon.
        let after = page.text[key.span.end..].trim_start_matches(' ');
        if after.starts_with(':') && show_scalar(page, key, name) {
            page.show_part(&after[..1]);
        }
        path.push(name);
        reveal_node(rule, page, value, path);
        path.pop();
    }
    for item in node.items() {
        let before = page.text[..item.span.start].trim_end_matches(' ');
        if before.ends_with('-') {
            page.show(before.len() - 1..before.len());
        }
        reveal_node(rule, page, item, path);
    }
    if let Some(start) = node.text().and_then(|value| rule(path, value)) {
        show_scalar(page, node, start);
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
