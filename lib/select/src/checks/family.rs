//! Families of languages, parsed or not. The tools of one family do not run the tests of another.

use forge_records::paths;

use super::role;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Script,
    Jvm,
    Python,
    Go,
    Rust,
    DotNet,
    Ruby,
    Php,
    Beam,
    C,
    Swift,
    Dart,
    Haskell,
    Lua,
    Perl,
    R,
    Shell,
}

impl Family {
    /// That of source code.
    pub fn of_code(path: &str) -> Option<Self> {
        Some(match paths::extension(path) {
            extension if role::SCRIPT_SOURCES.contains(&extension) => Self::Script,
            "java" | "kt" | "groovy" | "scala" | "clj" => Self::Jvm,
            "py" | "pyx" => Self::Python,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "cs" | "fs" | "vb" => Self::DotNet,
            "rb" => Self::Ruby,
            "php" => Self::Php,
            "ex" | "exs" | "erl" => Self::Beam,
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" => Self::C,
            "swift" => Self::Swift,
            "dart" => Self::Dart,
            "hs" => Self::Haskell,
            "lua" => Self::Lua,
            "pl" | "pm" | "t" => Self::Perl,
            "r" | "R" => Self::R,
            "sh" | "bash" | "bats" => Self::Shell,
            _ => return None,
        })
    }

    /// That of source code, or of a build file or resource that only one family reads.
    pub fn of(path: &str) -> Option<Self> {
        let of_build = || match (paths::file_name(path), paths::extension(path)) {
            ("pyproject.toml" | "requirements.txt" | "uv.lock" | "poetry.lock" | "pytest.ini", _) => Some(Self::Python),
            ("go.mod" | "go.sum", _) => Some(Self::Go),
            ("Cargo.toml" | "Cargo.lock", _) => Some(Self::Rust),
            (_, "csproj" | "fsproj" | "vbproj") => Some(Self::DotNet),
            ("Gemfile" | "Gemfile.lock", _) => Some(Self::Ruby),
            ("composer.json" | "composer.lock", _) => Some(Self::Php),
            _ => match role::Ecosystem::of(path)? {
                role::Ecosystem::Script => Some(Self::Script),
                role::Ecosystem::Jvm => Some(Self::Jvm),
            },
        };
        Self::of_code(path).or_else(of_build)
    }

    /// `None` for a program that could run anything, such as `make`.
    pub fn of_program(program: &str) -> Option<Self> {
        Some(match paths::file_name(program) {
            "npm" | "npx" | "pnpm" | "yarn" | "bun" | "bunx" | "node" | "deno" | "vitest" | "jest" => Self::Script,
            "mvn" | "mvnw" | "gradle" | "gradlew" | "sbt" => Self::Jvm,
            "python" | "python3" | "pytest" | "uv" | "poetry" | "pdm" | "pipenv" | "tox" => Self::Python,
            "go" => Self::Go,
            "cargo" => Self::Rust,
            "dotnet" => Self::DotNet,
            "bundle" | "rspec" => Self::Ruby,
            "composer" | "phpunit" => Self::Php,
            _ => return None,
        })
    }

    /// Whether the map follows its imports.
    pub fn is_linked(self) -> bool {
        matches!(self, Self::Script | Self::Jvm)
    }
}

/// Whether a file is a test by the conventions of a language that the map does not link.
pub fn is_unlinked_test(path: &str) -> bool {
    let (stem, extension) = (paths::stem(path), paths::extension(path));
    let is_named_so = || {
        ["test_", "test-"].iter().any(|start| stem.starts_with(start))
            || ["_test", "_tests", "_spec", "_unittest", "Test", "Tests", "Spec"].iter().any(|end| stem.ends_with(end))
    };
    match Family::of_code(path) {
        None | Some(Family::Script | Family::Jvm | Family::Go) => false,
        Some(Family::Python) => {
            stem == "tests"
                || (role::is_in_test_directory(path) && (stem.starts_with("test") || stem.ends_with("tests")))
        }
        Some(Family::Rust) => paths::file_name(paths::parent(path)) == "tests",
        Some(Family::C) => extension.starts_with('c') && (is_named_so() || role::is_in_test_directory(path)),
        // A script called `run_tests.sh` starts the tests of another language.
        Some(Family::Shell) => extension == "bats",
        Some(Family::Perl) => extension == "t",
        Some(_) => is_named_so(),
    }
}
