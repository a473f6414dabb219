//! The tests and commands of Python projects, as selection needs them.

mod blind_spots;
mod difference;
mod registration;
mod runners;
mod settings;
mod tracer;

use forge_records::{graph::File, manifest::Category, paths};

use super::formats;
use crate::selection::{Family, FormerRoutes, Role, Rules, Runner, Scene, Tracer, role, words::Words};

pub static FAMILY: Family = Family {
    sources: &["py", "pyx", "pyi"],
    programs: &["python", "python3", "pytest", "uv", "poetry", "pdm", "pipenv", "tox"],
    reads: is_build_file,
    is_test,
    tokens: difference::tokens,
    rules: Some(&Python),
    ..Family::PLAIN
};

const BUILD_FILES: [&str; 9] = [
    "Pipfile",
    "pdm.lock",
    "poetry.lock",
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "tox.ini",
    "uv.lock",
];

/// What code holds that starts another program, or talks to one that is running.
static PROGRAMS: Words = Words::new(&[
    "subprocess",
    "os.system",
    "os.popen",
    "os.exec",
    "pexpect",
    "runpy",
    "pytester",
    "testdir",
    "script_runner",
    "playwright",
    "selenium",
    "doctest",
]);
static LOADING_PATHS: Words =
    Words::new(&["spec_from_file_location", "SourceFileLoader", "run_path", "subprocess", "exec("]);
static LISTING: Words = Words::new(&["rglob", "os.walk"]);
static BROWSERS: Words = Words::new(&["playwright", "selenium"]);

struct Python;

impl Rules for Python {
    fn role(&self, path: &str) -> Option<Role> {
        is_build_file(path).then_some(Role::Build)
    }

    fn descriptor(&self) -> &'static str {
        "pyproject.toml"
    }

    fn is_test(&self, scene: &Scene, file: File) -> bool {
        paths::extension(file.path()) == "py" && settings::make_a_test_of(scene, file)
    }

    fn drives_browser(&self, file: File) -> bool {
        role::is_test_path(file.path()) && BROWSERS.occur_in(file)
    }

    fn starts_programs(&self, test: File) -> bool {
        BROWSERS.occur_in(test)
    }

    fn lists_directories(&self, file: File) -> bool {
        LISTING.occur_in(file)
    }

    fn may_name_paths(&self, file: File) -> bool {
        role::is_test_path(file.path()) || LOADING_PATHS.occur_in(file)
    }

    fn runs_by_path(&self) -> bool {
        true
    }

    fn names_of(&self, _scene: &Scene, path: &str) -> Vec<String> {
        vec![crate::conventions::module_name(path).to_owned()]
    }

    fn reads_prose(&self, category: Option<Category>, _path: &str) -> bool {
        !matches!(category, Some(Category::Test | Category::Integration))
    }

    fn former_routes<'a>(&self, _scene: &'a Scene<'a>) -> FormerRoutes<'a> {
        // A constant of any module may be a part of a path.
        Box::new(|_, before| {
            before.is_none_or(|text| text.contains(&b'/') || memchr::memmem::find(text, b"rout").is_some())
        })
    }

    fn tracer<'a>(&self, scene: &'a Scene<'a>) -> Box<dyn Tracer<'a> + 'a> {
        Box::new(tracer::UnitTracer::new(scene))
    }

    fn runner<'a>(&self, scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Box<dyn Runner<'a> + 'a>> {
        runners::of(scene, directory, argv)
    }
}

fn is_build_file(path: &str) -> bool {
    let name = paths::file_name(path);
    BUILD_FILES.contains(&name) || name.starts_with("requirements") && name.ends_with(".txt")
}

fn is_test(path: &str) -> bool {
    let stem = paths::stem(path);
    stem == "tests" || (role::is_in_test_directory(path) && (stem.starts_with("test") || stem.ends_with("tests")))
}

fn is_code(file: File) -> bool {
    formats::is_code(file.path())
}
