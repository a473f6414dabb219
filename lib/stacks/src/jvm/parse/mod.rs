//! Reads Java, its builds, and the settings and mappers of its frameworks.

pub mod gradle;
pub mod java;
pub mod maven;
pub mod mybatis;
pub mod spring;
