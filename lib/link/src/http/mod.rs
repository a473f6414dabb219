//! What a stack says of HTTP: its endpoints, its requests and the rules between them.

pub mod detours;
pub mod rules;
pub mod traffic;
pub mod url;

pub use self::{
    traffic::*,
    url::{HOLES, bracketed, flatten},
};
