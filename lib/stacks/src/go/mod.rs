//! Go modules. Their checks are found, and their files give only words.

mod discovery;
mod selection;

use crate::{Files, Stack};

pub static STACK: Stack = Stack {
    files: Files { lockfiles: &["go.sum"], ..Files::NONE },
    finders: &[discovery::modules],
    selection: Some(&selection::FAMILY),
    ..Stack::UNPARSED
};
