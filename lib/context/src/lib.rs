//! Answers questions from a map. Nothing here runs a model or a command of the project.

pub mod reach;
pub mod source;
pub mod target;
