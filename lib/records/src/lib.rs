//! The vocabulary that every forge tool shares: the manifest, the streams and the graph.
//!
//! This crate knows no programming language and walks no directory.

pub mod digest;
mod error;
pub mod glob;
pub mod graph;
mod language;
pub mod manifest;
pub mod paths;
pub mod scan;
pub mod stream;
pub mod text;
pub mod typed;
pub mod values;

pub use error::{Error, Exit, Result};
pub use language::{Adapter, Language};

/// Changes whenever this crate's code does.
pub const FINGERPRINT: &str = env!("FORGE_FINGERPRINT");
