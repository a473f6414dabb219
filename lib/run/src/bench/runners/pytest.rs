//! pytest, in whatever Python environment is active.

use forge_pack::cases::Oracle;
use forge_records::paths;

use super::{REPORT, Snapshot, in_directory, running};

pub(super) fn oracle(snapshot: &Snapshot, changed: &[String]) -> Option<Oracle> {
    let is_test = |path: &&String| paths::stem(path).starts_with("test") || paths::stem(path).ends_with("_test");
    let tests: Vec<&String> = changed.iter().filter(|path| paths::extension(path) == "py").filter(is_test).collect();
    let holds_all = |directory: &&str| tests.iter().all(|test| paths::within(directory, test).is_some());
    let project = snapshot.directories_with("pyproject.toml", tests.first()?).into_iter().find(holds_all).unwrap_or("");
    let tests: Vec<String> =
        tests.iter().filter_map(|test| paths::within(project, test)).map(|test| format!("./{test}")).collect();

    let mut words = Vec::new();
    // The environment has another copy of the project installed, which the tests would import instead.
    let sources = paths::child(project, "src");
    let is_source = |path: &String| paths::extension(path) == "py" && paths::within(&sources, path).is_some();
    if snapshot.paths.iter().any(is_source) && !snapshot.has(&sources, "__init__.py") {
        words.extend(["env", "PYTHONPATH=src"]);
    }
    let report = format!("--junitxml={REPORT}");
    // The root directory decides the class names of the report.
    words.extend(["python3", "-m", "pytest", "--rootdir=.", "--continue-on-collection-errors", &report]);
    Some(in_directory(running(words.into_iter().chain(tests.iter().map(String::as_str))), project, REPORT))
}
