//! Python, with FastAPI, Flask, Django, pytest and unittest.

mod conventions;
mod discovery;
mod formats;
mod link;
mod parse;
mod selection;
mod traces;

use forge_records::Adapter;

use crate::{Files, Stack};

pub static STACK: Stack = Stack {
    files: Files { format_of: formats::of, ..Files::NONE },
    finders: &[discovery::modules],
    component_adapters: &[Adapter::Python],
    linkers: &[link::LINKER],
    hosting: Some(link::HOSTING),
    selection: Some(&selection::FAMILY),
    conventions: Some(&conventions::CONVENTIONS),
    traces: traces::TRACES,
    ..Stack::UNPARSED
};
