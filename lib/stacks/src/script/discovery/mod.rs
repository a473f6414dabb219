//! Finds npm and Nx projects, and their checks.

pub mod npm;
pub mod nx;
pub mod scripts;
pub mod tools;
