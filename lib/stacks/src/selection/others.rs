//! The languages that have no stack. Their tests are known by name, so that one which no check runs is reported.

use forge_records::paths;

use super::{Family, family::has_test_name, role};

const UNNAMED: Family = Family { subject: |_| None, is_shared: true, ..Family::PLAIN };

pub static FAMILIES: &[Family] = &[
    Family {
        sources: &["rb"],
        programs: &["bundle", "rspec"],
        reads: |path| matches!(paths::file_name(path), "Gemfile" | "Gemfile.lock"),
        ..Family::PLAIN
    },
    Family {
        sources: &["php"],
        programs: &["composer", "phpunit"],
        reads: |path| matches!(paths::file_name(path), "composer.json" | "composer.lock"),
        ..Family::PLAIN
    },
    Family { sources: &["ex", "exs", "erl"], ..Family::PLAIN },
    Family {
        sources: &["c", "cc", "cpp", "cxx", "h", "hh", "hpp"],
        is_test: |path| {
            paths::extension(path).starts_with('c') && (has_test_name(path) || role::is_in_test_directory(path))
        },
        ..UNNAMED
    },
    Family { sources: &["swift"], ..UNNAMED },
    Family { sources: &["dart"], ..UNNAMED },
    Family { sources: &["hs"], ..UNNAMED },
    Family { sources: &["lua"], ..UNNAMED },
    Family { sources: &["pl", "pm", "t"], is_test: |path| paths::extension(path) == "t", ..UNNAMED },
    Family { sources: &["r", "R"], ..UNNAMED },
    // A script called `run_tests.sh` starts the tests of another language.
    Family { sources: &["sh", "bash", "bats"], is_test: |path| paths::extension(path) == "bats", ..UNNAMED },
];

/// Whether code of the family only starts other programs, and so depends on no component by naming it.
pub fn is_glue(family: &Family) -> bool {
    family.key() == "sh"
}
