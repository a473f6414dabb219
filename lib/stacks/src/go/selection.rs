use forge_records::paths;

use crate::selection::Family;

pub static FAMILY: Family = Family {
    sources: &["go"],
    programs: &["go"],
    reads: |path| matches!(paths::file_name(path), "go.mod" | "go.sum"),
    is_test: |_| false,
    ..Family::PLAIN
};
