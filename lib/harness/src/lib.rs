//! Calls coding agents through command lines that are described as data. Start at [`Models::read`], then
//! [`Models::agent`] and [`Agent::call`].
//!
//! This crate knows no particular agent: the shipped ones are files in `shipped/`, in the format that users write.

mod agent;
mod choice;
pub mod definition;
mod events;
mod harness;
mod isolation;
mod keys;
mod launch;
mod models;
mod preflight;
mod reply;
mod timeout;

pub use crate::{
    agent::{Agent, Call, PROMPT_FILE, Role, STDERR_FILE, STREAM_FILE},
    choice::Choice,
    isolation::{Isolation, LOGIN},
    models::{Models, ModelsFile, Price, Tier, Tiers},
    preflight::{Health, preflight},
    reply::{Ending, Read, Reply},
};
