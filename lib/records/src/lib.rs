//! The vocabulary that every forge tool shares: the manifest, the streams and the graph.
//!
//! This crate knows no programming language and walks no directory.

// Lets `object!` name this crate in the same way inside and outside it.
extern crate self as forge_records;

mod adapter;
mod data_formats;
pub mod digest;
mod error;
mod exit;
pub mod figure;
mod file_types;
pub mod glob;
pub mod graph;
pub mod manifest;
pub mod object;
pub mod paths;
pub mod scan;
pub mod secrets;
pub mod stream;
pub mod text;
pub mod typed;
pub mod values;

pub use adapter::Adapter;
pub use data_formats::DataFormat;
pub use error::{Error, ErrorKind, Result};
pub use exit::Exit;
pub use file_types::FileType;

/// Changes whenever this crate's code does.
pub const FINGERPRINT: &str = env!("FORGE_FINGERPRINT");
