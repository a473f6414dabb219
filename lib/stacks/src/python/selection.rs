use forge_records::paths;

use crate::selection::{Family, role};

const BUILD_FILES: [&str; 5] = ["pyproject.toml", "requirements.txt", "uv.lock", "poetry.lock", "pytest.ini"];

pub static FAMILY: Family = Family {
    sources: &["py", "pyx"],
    programs: &["python", "python3", "pytest", "uv", "poetry", "pdm", "pipenv", "tox"],
    reads: |path| BUILD_FILES.contains(&paths::file_name(path)),
    is_test,
    ..Family::PLAIN
};

fn is_test(path: &str) -> bool {
    let stem = paths::stem(path);
    stem == "tests" || (role::is_in_test_directory(path) && (stem.starts_with("test") || stem.ends_with("tests")))
}
