//! What every linker is made of. Start at [`Repository`], which it reads, and at [`Fragment`], which it fills.
//!
//! A linker reads no file. The linkers themselves are in `forge-stacks`.

mod assembly;
mod fragment;
pub mod http;
mod repository;
mod test_edges;

use forge_records::Adapter;

pub use crate::{
    assembly::Assembly,
    fragment::{Fragment, LinkedNode, UnresolvedUse},
    repository::Repository,
};

/// What some adapters cannot see.
pub type Limitations = &'static [(Adapter, &'static str)];
