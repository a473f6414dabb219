//! What every linker is made of, and the engine that runs them. Start at [`Linkers`] for the engine. A linker reads a
//! [`Repository`] and fills [`Fragment`]s.
//!
//! Nothing here reads a file. The linkers themselves are in `forge-stacks`.

mod assembly;
mod changes;
mod declarations;
pub mod events;
mod fragment;
pub mod http;
mod linking;
mod memory;
mod offers;
mod parts;
mod reads;
mod repository;
mod system;
mod test_edges;

use forge_records::Adapter;

pub use crate::{
    fragment::{Fragment, LinkedEdge, LinkedNode, UnresolvedUse},
    linking::{Linker, Linkers},
    memory::{Base, Memory},
    offers::{Key, Offer, Scope},
    repository::Repository,
};

/// What some adapters cannot see.
pub type Limitations = &'static [(Adapter, &'static str)];
