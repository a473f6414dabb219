//! Finds Maven and Gradle projects, and their checks.

pub mod gradle;
mod gradle_tasks;
pub mod maven;
mod pom;
