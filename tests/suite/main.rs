//! All tests, in one binary so that the libraries are linked once.

mod benchmark;
mod changes;
mod checks;
mod collectors;
mod configuration;
mod distributed;
mod freshness;
mod gc;
mod graph_cases;
mod guide;
mod history;
mod java;
mod manifest;
mod mcp;
mod observe;
mod pack;
mod pipelines;
mod query;
mod query_formats;
mod ranking;
mod routing;
mod scan;
mod schemas;
mod scripts;
mod streams;
mod support;
