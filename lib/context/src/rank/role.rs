//! What a file is for, as far as its path says.

use forge_records::{Adapter, graph::File, paths};

use crate::checks::is_test_path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    Test,
    /// Examples, generated code and type declarations, which repeat the words of the real thing.
    Derived,
    Prose,
    /// Configuration, styles, data, and source in a language that gives only its words.
    Other,
}

impl Role {
    pub fn of(file: File) -> Self {
        let path = file.path();
        let in_directory = |is_match: fn(&str) -> bool| paths::parent(path).split('/').any(is_match);
        if is_test_path(path) {
            Self::Test
        } else if matches!(paths::extension(path), "md" | "mdx" | "adoc" | "rst" | "txt") {
            Self::Prose
        } else if !matches!(file.adapter(), Adapter::TypeScript | Adapter::JavaScript | Adapter::Vue | Adapter::Java)
            || matches!(paths::extension(path), "json" | "yaml" | "yml")
        {
            Self::Other
        } else if in_directory(holds_derived) || matches!(paths::extension(paths::stem(path)), "d" | "gen" | "stories")
        {
            Self::Derived
        } else {
            Self::Source
        }
    }

    /// Whether the file is code of the product, in a language that is mapped.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Source | Self::Derived)
    }
}

fn holds_derived(directory: &str) -> bool {
    // `example` is left out, since it is the usual name of a Java package.
    matches!(
        directory,
        "examples"
            | "samples"
            | "demos"
            | "fixtures"
            | "mocks"
            | "playground"
            | "generated"
            | "vendor"
            | "docs"
            | "www"
    ) || matches!(directory, "bench" | "benchmarks" | "third_party")
        || directory.ends_with("-samples")
}
