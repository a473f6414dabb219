//! The Go files that a file which is not Go code is built into, or that may read it. Start at [`Neighbours::of`].

use forge_records::{graph::File, paths};
use rustc_hash::FxHashMap;

use super::{files_in, is_input_of_tests, is_test_file};
use crate::selection::Scene;

pub struct Neighbours<'a> {
    scene: &'a Scene<'a>,
    /// By their directories, as far as they were asked for.
    packages: FxHashMap<&'a str, Package<'a>>,
}

struct Package<'a> {
    files: Vec<File<'a>>,
    tests: Vec<File<'a>>,
    /// Each pattern of a `//go:embed` line, with its file.
    embedded: Vec<(File<'a>, &'a str)>,
}

impl<'a> Neighbours<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        Self { scene, packages: FxHashMap::default() }
    }

    pub fn of(&mut self, path: &'a str) -> Vec<File<'a>> {
        let mut files = Vec::new();
        let is_built_in = matches!(paths::extension(path), "go" | "s" | "c" | "h" | "cc" | "cpp" | "syso");
        if is_built_in && !is_input_of_tests(path) {
            files.extend(&self.package(paths::parent(path)).files);
        }
        for directory in paths::ancestors(path) {
            let Some(below) = paths::within(directory, path) else { continue };
            let package = self.package(directory);
            if below.starts_with("testdata/") {
                files.extend(&package.tests);
            }
            files.extend(package.embedded.iter().filter(|(_, pattern)| may_match(pattern, below)).map(|it| it.0));
        }
        files
    }

    fn package(&mut self, directory: &'a str) -> &Package<'a> {
        let scene = self.scene;
        self.packages.entry(directory).or_insert_with(|| {
            let files = files_in(scene, directory);
            let embedded = |&file: &File<'a>| patterns(scene.text(file).unwrap_or_default()).map(move |it| (file, it));
            Package {
                tests: files.iter().copied().filter(|file| is_test_file(file.path())).collect(),
                embedded: files.iter().flat_map(embedded).collect(),
                files,
            }
        })
    }
}

fn patterns(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix("//go:embed "));
    lines.flat_map(str::split_whitespace).map(|pattern| pattern.trim_matches(['"', '`']).trim_start_matches("all:"))
}

/// The path starts at the directory of the pattern's file.
fn may_match(pattern: &str, path: &str) -> bool {
    path.starts_with(pattern.split(['*', '?', '[']).next().unwrap_or_default())
        && pattern
            .rsplit_once("*.")
            .is_none_or(|(_, extension)| path.contains(extension) || extension.contains(['*', '?', '[']))
}
