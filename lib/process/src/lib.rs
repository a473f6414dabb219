//! Runs commands that leave no process behind. Start at [`Job`], or at [`Group`] for a server that is talked to.
//!
//! Each command gets a process group of its own, which is killed however the command ends, and also when this program
//! is killed. Nothing else is ever signalled, so a process that leaves the group is its starter's to stop.

mod capture;
mod group;
mod interrupt;
mod job;

pub use crate::{
    capture::Captured,
    group::{Group, Remains},
    interrupt::Interrupt,
    job::{Ending, Job, Outcome, Sink},
};
