//! What a file is for, as far as its path says.

use forge_records::{FileType, graph::File, paths};
use forge_select::checks::is_test_path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    Test,
    /// Examples, generated code and type declarations, which repeat the words of the real thing.
    Derived,
    Prose,
    /// Configuration, scripts, templates, styles and data.
    Other,
}

impl Role {
    pub fn of(file: File) -> Self {
        let (path, file_type) = (file.path(), FileType::of(file.path()));
        let in_directory = |is_match: fn(&str) -> bool| paths::parent(path).split('/').any(is_match);
        if is_test_path(path) {
            Self::Test
        } else if file_type == Some(FileType::Prose) || paths::extension(path) == "txt" {
            Self::Prose
        } else if file_type != Some(FileType::Program) {
            Self::Other
        } else if in_directory(holds_derived) || matches!(paths::extension(paths::stem(path)), "d" | "gen" | "stories")
        {
            Self::Derived
        } else {
            Self::Source
        }
    }

    /// Whether the file is code of the product, in any language.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Source | Self::Derived)
    }
}

/// Whether a file is code, and no test, example or generated copy.
pub fn is_product_code(file: File) -> bool {
    Role::of(file) == Role::Source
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
