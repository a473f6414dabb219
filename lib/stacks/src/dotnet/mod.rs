//! .NET projects. Their checks are found, and their files give only words.

mod discovery;
mod selection;

use crate::Stack;

pub static STACK: Stack =
    Stack { finders: &[discovery::modules], selection: Some(&selection::FAMILY), ..Stack::UNPARSED };
