//! Temporary repositories, and the tools run on them as a user would.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use proptest::{
    strategy::Strategy,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use serde_json::Value;
use tempfile::TempDir;

/// A repository in a temporary directory, with a cache and a home of its own beside it.
pub struct Repo {
    temporary: TempDir,
    pub root: PathBuf,
}

/// How a command ended.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A path in the project's own checkout.
pub fn project_path(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs the tests")).join(path)
}

impl Repo {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let temporary = TempDir::new().unwrap();
        let repo = Self { root: temporary.path().canonicalize().unwrap().join("repo"), temporary };
        fs::create_dir(&repo.root).unwrap();
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo
    }

    /// A copy of the sample application.
    pub fn sample() -> Self {
        let (repo, source) = (Self::new(&[]), project_path("fixtures/sample"));
        for entry in
            walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file())
        {
            repo.write(entry.path().strip_prefix(&source).unwrap(), fs::read(entry.path()).unwrap());
        }
        repo
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// A path beside the repository, which a script reaches as `../NAME`.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.temporary.path().join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.outside("cache")
    }

    /// Runs a bash script in the root, with the tools on its path. It stops at the first command that fails.
    pub fn sh(&self, script: &str) -> Run {
        self.sh_with_input(script, "")
    }

    pub fn sh_with_input(&self, script: &str, input: &str) -> Run {
        let mut child = (self.command("bash").args(["-e", "-o", "pipefail", "-c", script]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// A program set up to run in the root, apart from the user's cache and Git configuration. `FORGE_PROGRAMS` names
    /// the directory of another build to test.
    pub fn command(&self, program: &str) -> Command {
        let built = Path::new(env!("CARGO_BIN_EXE_forge-scan")).parent().unwrap();
        let tools = std::env::var_os("FORGE_PROGRAMS").map_or_else(|| built.to_owned(), PathBuf::from);
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear();
        command.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
        command.env("HOME", self.outside("home")).env("FORGE_CACHE_DIR", self.cache()).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.org");
        }
        command
    }

    /// Commits everything on `main`, and first makes this a Git repository if it is none.
    pub fn commit(&self, subject: &str) {
        self.sh_with_input("git init -q -b main 2> /dev/null; git add -A; git commit -q --allow-empty -F -", subject)
            .ok();
    }

    /// The records of the map, made by the three stages.
    pub fn graph(&self) -> Vec<Value> {
        self.sh("forge-scan | forge-parse | forge-link").records()
    }
}

impl Run {
    /// The standard output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    /// The JSON lines of a run that must have succeeded.
    #[track_caller]
    pub fn records(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Asserts the status, and that the message holds each of `phrases`.
    #[track_caller]
    pub fn fails(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, status, "{}", self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "{phrase:?} is not in {:?}", self.stderr);
        }
    }
}

/// What Chromium shows of a saved page.
pub fn view_page(repo: &Repo, path: &str) -> Value {
    let helper = project_path("tests/outside/page.js");
    repo.sh(&format!("node '{}' \"$(command -v chromium)\" {path}", helper.display())).records().remove(0)
}

/// The records that have this `type`.
pub fn of_type<'a>(records: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    records.iter().filter(move |record| record["type"] == kind)
}

/// Runs `test` on `cases` values of `strategy`, the same ones every time.
#[track_caller]
pub fn seeded<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 50, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&strategy, |value| {
        test(value);
        Ok(())
    });
    result.unwrap();
}
