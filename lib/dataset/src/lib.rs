//! Keeps what runs did, and derives labels and statistics from it.
//!
//! A runner needs only [`Recorder`], the [`events`] and their [`vocabulary`]. It can write through them and read
//! nothing, since past verdicts would bias a reviewer. All that reads is in [`reading`], which no runner may use.

#[macro_use]
pub mod vocabulary;

mod blobs;
pub mod events;
mod journal;
pub mod reading;
pub mod record;
mod recorder;
mod store;

pub use blobs::{Blob, BlobKind};
pub use recorder::{Recorder, Run};
pub use store::data_home;
