//! What may be shown of a TOML file.

use forge_records::Language;
use toml::de::{DeTable, DeValue};

use super::{Page, is_plain_value};

pub(super) fn reveal(language: Language, page: &mut Page) {
    // After an error the parser would take the lines of a broken string for keys, so it is not asked to recover.
    let Ok(root) = DeTable::parse(page.text) else { return };
    for (key, value) in root.get_ref() {
        page.show(key.span());
        let has_coordinates =
            language == Language::GradleCatalog && matches!(&**key.get_ref(), "libraries" | "plugins");
        reveal_value(page, value, has_coordinates);
    }
}

fn reveal_value(page: &mut Page, value: &toml::Spanned<DeValue>, has_coordinates: bool) {
    match value.get_ref() {
        DeValue::Table(table) => table.iter().for_each(|(key, value)| {
            page.show(key.span());
            reveal_value(page, value, has_coordinates);
        }),
        DeValue::Array(items) => items.iter().for_each(|item| reveal_value(page, item, has_coordinates)),
        DeValue::String(text) if has_coordinates && is_plain_value(text) => page.show(value.span()),
        _ => {}
    }
}
