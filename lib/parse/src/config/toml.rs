//! What may be shown of a TOML file.

use toml::de::{DeTable, DeValue};

use super::{Page, is_plain_value};

pub fn reveal_keys(page: &mut Page) {
    reveal(page, &[]);
}

/// Shows the keys, and the plain strings in the top-level tables that are named.
pub fn reveal(page: &mut Page, open_tables: &[&str]) {
    // After an error the parser would take the lines of a broken string for keys, so it is not asked to recover.
    let Ok(root) = DeTable::parse(page.text) else { return };
    for (key, value) in root.get_ref() {
        page.show(key.span());
        let is_open = open_tables.contains(&&**key.get_ref());
        reveal_value(page, value, is_open);
    }
}

fn reveal_value(page: &mut Page, value: &toml::Spanned<DeValue>, is_open: bool) {
    match value.get_ref() {
        DeValue::Table(table) => table.iter().for_each(|(key, value)| {
            page.show(key.span());
            reveal_value(page, value, is_open);
        }),
        DeValue::Array(items) => items.iter().for_each(|item| reveal_value(page, item, is_open)),
        DeValue::String(text) if is_open && is_plain_value(text) => page.show(value.span()),
        _ => {}
    }
}
