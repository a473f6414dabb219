//! What a file is for, as far as its path says.

use forge_records::{Adapter, graph::File, paths};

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
}

pub fn is_test_path(path: &str) -> bool {
    let holds_tests = |name| {
        matches!(name, "test" | "tests" | "__tests__" | "__mocks__" | "e2e" | "spec" | "cypress" | "testFixtures")
    };
    // A library for testing has packages and classes of such names.
    if path.contains("src/main/java/") {
        return false;
    }
    let stem = paths::stem(path);
    paths::parent(path).split('/').any(holds_tests)
        || [".test", ".spec", "-test", "-spec", ".test-d", ".bench"].iter().any(|end| stem.ends_with(end))
        || (path.ends_with(".java") && ["Test", "Tests", "IT"].iter().any(|end| stem.ends_with(end)))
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
