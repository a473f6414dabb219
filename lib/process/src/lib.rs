//! Runs commands that leave no process behind. Start at [`Job`], or at [`Group`] for a server that is talked to.
//!
//! Each command gets a process group of its own, which is killed however the command ends, and also when this program
//! is killed. A process that leaves the group is its starter's to stop, unless the command was given a [`Mark`].

mod capture;
mod group;
mod interrupt;
mod job;
mod mark;

pub use crate::{
    capture::Captured,
    group::{Group, Remains},
    interrupt::Interrupt,
    job::{Ending, Job, Outcome, Sink},
    mark::Mark,
};
