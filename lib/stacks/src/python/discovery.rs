//! Python projects, and the command that runs their tests.

use forge_records::{manifest::Category, paths};

use crate::discovery::{Command, Listing, Module, upward};

const DESCRIPTORS: [&str; 3] = ["pyproject.toml", "setup.py", "manage.py"];

/// These also lie in parts of a project, such as its documents and tests.
const LESSER_DESCRIPTORS: [&str; 6] =
    ["setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", "Pipfile", "requirements.txt"];

/// A lockfile, and the program that runs a command in the environment that it describes.
const MANAGERS: [(&str, &str); 4] =
    [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")];

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let is_project = |directory: &str| DESCRIPTORS.iter().any(|name| listing.has(directory, name));
    let is_candidate =
        |directory: &str| is_project(directory) || LESSER_DESCRIPTORS.iter().any(|name| listing.has(directory, name));
    let mut directories = listing.directories_with(|path| {
        let name = paths::file_name(path);
        DESCRIPTORS.contains(&name) || LESSER_DESCRIPTORS.contains(&name)
    });
    directories.retain(|directory| {
        // A module of a package may be called `setup.py` or `manage.py` too.
        let is_package = listing.has(directory, "__init__.py") && !listing.has(directory, "pyproject.toml");
        let is_part = (is_package || !is_project(directory)) && upward(directory).skip(1).any(is_candidate);
        !is_part && listing.below(directory).any(|path| path.ends_with(".py"))
    });
    let module = |&directory: &&'a str| {
        let names: Vec<&str> = listing.owned_by(directory, &directories).map(paths::file_name).collect();
        Module { directory, commands: Vec::from_iter(command(listing, directory, &names)), ..Module::default() }
    };
    directories.iter().map(module).collect()
}

/// `names` are those of the project's own files.
fn command<'a>(listing: &Listing, directory: &'a str, names: &[&str]) -> Option<Command<'a>> {
    let stems = || names.iter().filter_map(|name| name.strip_suffix(".py"));
    let mentions = |word: &str| {
        let files = DESCRIPTORS.iter().chain(&LESSER_DESCRIPTORS).map(|name| paths::child(directory, name));
        let mut files = files.chain(listing.starting_with(paths::child(directory, "requirements")).map(str::to_owned));
        files.any(|path| listing.read(&path).contains(word))
    };
    let has_pytest_files = stems().any(|stem| stem.starts_with("test_") || stem.ends_with("_test"));
    let has_unittest_files = stems().any(|stem| stem.starts_with("test"));
    let uses_pytest = || names.contains(&"conftest.py") || listing.has(directory, "pytest.ini") || mentions("pytest");
    let is_django = listing.read(&paths::child(directory, "manage.py")).contains("django");
    let (name, arguments) = if is_django && has_unittest_files && !uses_pytest() {
        ("django", ["manage.py", "test"])
    } else if has_pytest_files || mentions("python_files") {
        // As a module, pytest can import from the project's directory.
        ("pytest", ["-m", "pytest"])
    } else if listing.has(directory, "tests.py") {
        ("unittest", ["-m", "unittest"])
    } else {
        return None;
    };
    let manager_at = |above| MANAGERS.iter().find(|(lockfile, _)| listing.has(above, lockfile));
    let mut argv = match upward(directory).find_map(manager_at) {
        Some((_, manager)) => vec![manager, "run", "python"],
        None => vec!["python3"],
    };
    argv.extend(arguments);
    Some(Command::new(name, Category::Test, directory, &argv))
}
