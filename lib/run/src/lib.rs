//! Carries work through isolation, checks and an independent review.
//!
//! Every mode opens a [`directory::RunDirectory`] and a [`session::Session`], and advances [`attempt::Work`] in them.

pub mod attempt;
pub mod bench;
pub mod directory;
pub mod doctor;
pub mod git;
pub mod init;
pub mod launch;
pub mod memory;
pub mod progress;
pub mod registry;
pub mod session;
pub mod tasks;
