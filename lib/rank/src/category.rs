//! What a file is for, as far as its path says.

use forge_records::{FileType, graph::File, paths};
use forge_select::checks::is_test_path;
use forge_stacks::conventions;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Source,
    Test,
    /// Examples, generated code and type declarations, which repeat the words of the real thing.
    Derived,
    Prose,
    /// Configuration, scripts, templates, styles and data.
    Other,
}

impl Category {
    pub fn of(file: File) -> Self {
        let (path, file_type) = (file.path(), FileType::of(file.path()));
        let in_directory = |is_match: fn(&str) -> bool| paths::parent(path).split('/').any(is_match);
        if is_test_path(path) {
            Self::Test
        } else if file_type == Some(FileType::Prose) || paths::extension(path) == "txt" {
            Self::Prose
        } else if file_type != Some(FileType::Program) {
            Self::Other
        } else if in_directory(holds_derived) || is_derived_mark(paths::extension(paths::stem(path))) {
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
    Category::of(file) == Category::Source
}

fn is_derived_mark(mark: &str) -> bool {
    mark == "gen" || conventions::all().any(|stack| stack.derived_marks.contains(&mark))
}

fn holds_derived(directory: &str) -> bool {
    // `example` is left out, since it is the usual name of a package, as in `com.example`.
    const NAMES: [&str; 13] = [
        "bench",
        "benchmarks",
        "demos",
        "docs",
        "examples",
        "fixtures",
        "generated",
        "mocks",
        "playground",
        "samples",
        "third_party",
        "vendor",
        "www",
    ];
    NAMES.contains(&directory) || directory.ends_with("-samples")
}
