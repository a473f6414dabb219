//! Python projects. Their checks are found, and their files give only words.

mod discovery;
mod traces;

use crate::Stack;

pub static STACK: Stack = Stack { finders: &[discovery::modules], traces: traces::TRACES, ..Stack::UNPARSED };
