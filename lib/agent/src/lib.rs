//! A bounded coding agent whose every tool call passes one gate. Start at [`run`].
//!
//! The conversation asks the model, puts each call that it makes before the gate, and performs what is approved. All of
//! that happens in order on one thread. The asynchronous runtime runs only while a model or an MCP server is awaited.

pub mod config;
mod conversation;
pub mod events;
pub mod gate;
mod host;
mod instructions;
mod key;
mod model;
mod run;
pub mod session;
mod stop;
pub mod text;
mod tools;
mod workspace;

pub use crate::{
    run::{Task, run},
    workspace::Workspace,
};
