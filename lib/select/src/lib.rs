//! Selects the checks and tests that a task or a change calls for. It runs none of them.

pub mod change;
pub mod checks;
