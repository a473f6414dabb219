//! Measures which of two ways to call an agent does better. Start at [`plan::Plan::make`] and
//! [`report::Report::new`].
//!
//! Other programs perform the runs. This crate calls no model, runs no check, and writes no file.

pub mod baseline;
mod canonical;
mod evidence;
pub mod figure;
pub mod observation;
pub mod plan;
pub mod report;
pub mod statistics;

use std::io::Write;

use forge_records::{Error, Result};
use serde::Serialize;

/// The most bytes of a plan, or of its observations.
pub const LARGEST_RECORDS: u64 = 512 << 20;

/// Writes one object on one line.
fn write_line(output: &mut dyn Write, object: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *output, object).map_err(|cause| Error::output(cause.into()))?;
    output.write_all(b"\n").map_err(Error::output)
}
