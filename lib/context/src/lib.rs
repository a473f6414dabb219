//! Answers questions from a map. Nothing here runs a model or a command of the project.

pub mod binding;
pub mod change;
pub mod checks;
pub mod history;
pub mod pack;
pub mod query;
pub mod rank;
pub mod reach;
pub mod render;
pub mod runtime;
pub mod scope;
pub mod source;
pub mod target;
