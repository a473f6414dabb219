//! Writes what runs do to their journals, and captures it into the dataset's store. Start at [`Recorder::open`].
//!
//! A runner needs only [`Recorder`] and the [`events`]. Past verdicts would bias a reviewer, so all that reads the
//! store is in the crate `forge-dataset`, on which no runner depends.

pub mod blobs;
pub mod events;
pub mod journal;
pub mod record;
mod recorder;
pub mod store;

pub use blobs::{Blob, BlobKind};
pub use recorder::{Recorder, Run, resolved};
