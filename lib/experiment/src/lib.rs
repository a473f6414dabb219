//! Measures whether an agent does better with a packet than without. Start at [`plan::Plan::make`] and
//! [`report::Report::new`].
//!
//! Other programs perform the runs. This crate calls no model, runs no check, and writes no file.

pub mod baseline;
mod canonical;
mod evidence;
pub mod figure;
pub mod model;
pub mod observation;
pub mod plan;
pub mod report;
pub mod statistics;

/// The most bytes of a file of cases, or of a model.
pub const LARGEST_DEFINITION: u64 = 4 << 20;
/// The most bytes of a plan, or of its observations.
pub const LARGEST_RECORDS: u64 = 512 << 20;
