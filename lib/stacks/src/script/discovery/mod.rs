//! Finds npm and Nx projects, and their checks.

pub mod npm;
pub mod nx;
mod scripts;
mod tools;
