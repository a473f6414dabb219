//! The search terms of a file.

use forge_records::{Language, graph::Term};

use crate::FactsBuilder;

pub(crate) fn terms(language: Language, builder: &FactsBuilder) -> Vec<Term> {
    _ = crate::config::searchable_text(language, builder.text);
    Vec::new()
}
