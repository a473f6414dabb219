//! All tests, in one binary so that the libraries are linked once.

mod benchmark;
mod changes;
mod checks;
mod configuration;
mod freshness;
mod gc;
mod graph_cases;
mod java;
mod manifest;
mod pipelines;
mod routing;
mod scan;
mod schemas;
mod scripts;
mod streams;
mod support;
