//! Python projects. Their checks are found, and their files give only words.

mod discovery;

use crate::Stack;

pub static STACK: Stack = Stack { finders: &[discovery::modules], ..Stack::UNPARSED };
