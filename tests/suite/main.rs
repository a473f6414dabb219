//! All tests, in one binary so that the libraries are linked once.

mod configuration;
mod changes;
mod checks;
mod freshness;
mod gc;
mod graph_cases;
mod manifest;
mod pipelines;
mod scan;
mod schemas;
mod streams;
mod support;
