//! All tests, in one binary so that the libraries are linked once.

mod graph_cases;
mod schemas;
mod support;
