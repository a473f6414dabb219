//! pytest, in whatever Python environment is active.

use forge_pack::cases::Oracle;
use forge_records::paths;

use super::{REPORT, in_directory, running};

pub(super) fn oracle(changed: &[String]) -> Option<Oracle> {
    let is_test = |path: &&String| paths::stem(path).starts_with("test") || paths::stem(path).ends_with("_test");
    let tests = changed.iter().filter(|path| paths::extension(path) == "py").filter(is_test);
    let tests: Vec<String> = tests.map(|path| format!("./{path}")).collect();
    if tests.is_empty() {
        return None;
    }
    let report = format!("--junitxml={REPORT}");
    // The root directory decides the class names of the report.
    let words = ["python3", "-m", "pytest", "--rootdir=.", "--continue-on-collection-errors", &report];
    Some(in_directory(running(words.into_iter().chain(tests.iter().map(String::as_str))), "", REPORT))
}
