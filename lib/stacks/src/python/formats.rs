//! The files of the Python stack.

use forge_parse::{Format, Purpose, Shown, config::toml};
use forge_records::{Adapter, paths, secrets::Syntax};

use super::parse::{self, Sort};

pub fn of(path: &str) -> Option<&'static Format> {
    match paths::file_name(path) {
        "pyproject.toml" => Some(&PROJECT),
        "setup.py" | "manage.py" => Some(&PROJECT_SCRIPT),
        _ if !is_code(path) => None,
        _ if may_be_collected(path) => Some(&TESTS),
        _ => Some(&PYTHON),
    }
}

pub fn is_code(path: &str) -> bool {
    matches!(paths::extension(path), "py" | "pyi")
}

/// Whether pytest or unittest looks for cases in a file of this name.
fn may_be_collected(path: &str) -> bool {
    let stem = paths::stem(path);
    stem.starts_with("test") || stem.ends_with("_test") || stem.ends_with("_tests")
}

const CODE: Format = Format {
    name: "python",
    adapter: Adapter::Python,
    purpose: Purpose::Program,
    read: |builder| parse::parse(builder, Sort::Plain),
    shown: Shown::AllBut(Syntax::Code),
};

static PYTHON: Format = CODE;
static TESTS: Format = Format { name: "python-tests", read: |builder| parse::parse(builder, Sort::Tests), ..CODE };
static PROJECT_SCRIPT: Format =
    Format { name: "python-project-script", read: |builder| parse::parse(builder, Sort::ProjectScript), ..CODE };

static PROJECT: Format = Format {
    name: "pyproject",
    adapter: Adapter::Python,
    purpose: Purpose::Build,
    read: parse::project::parse,
    shown: Shown::Only(toml::reveal_keys),
};
