use forge_records::paths;

use crate::selection::{Family, words::Words};

static INLINE_TESTS: Words = Words::new(&["cfg test", "test assert"]);

pub static FAMILY: Family = Family {
    sources: &["rs"],
    programs: &["cargo"],
    reads: |path| matches!(paths::file_name(path), "Cargo.toml" | "Cargo.lock"),
    is_test: |path| paths::file_name(paths::parent(path)) == "tests",
    inline_tests: Some(&INLINE_TESTS),
    ..Family::PLAIN
};
