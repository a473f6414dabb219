//! What the settings of a project say about its tests, and which modules they name. Start at [`Settings::around`].

use forge_records::{Adapter, glob, graph::File, paths};
use rustc_hash::FxHashSet;

use crate::selection::Scene;

/// In the order in which pytest looks for them.
const FILES: [&str; 6] = ["pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

/// The section of pytest in an INI or TOML file.
#[derive(Default)]
pub struct Settings<'s> {
    pub directory: &'s str,
    lines: Vec<&'s str>,
}

impl<'s> Settings<'s> {
    /// Those that hold in a directory.
    pub fn around(scene: &'s Scene, directory: &str) -> Self {
        let read = |(directory, text)| {
            let lines = lines_by_section(text).filter(|(section, _)| section.contains("pytest"));
            Self { directory, lines: lines.map(|(_, line)| line).collect() }
        };
        texts_around(scene, directory).map(read).find(|settings| !settings.lines.is_empty()).unwrap_or_default()
    }

    /// The words of a setting, whether it is a list or a text.
    pub fn words(&self, key: &str) -> Vec<&'s str> {
        let is_key = |line: &&&str| key_of(line).is_some();
        let Some(start) = self.lines.iter().position(|line| key_of(line) == Some(key)) else { return Vec::new() };
        let first = self.lines[start].split_once('=').map_or("", |(_, value)| value);
        let lines = [first].into_iter().chain(self.lines[start + 1..].iter().take_while(|line| !is_key(line)).copied());
        lines
            .flat_map(|line| line.split([' ', '\t', ',', '[', ']', '"', '\'']))
            .filter(|word| !word.is_empty())
            .collect()
    }

    pub fn has_option(&self, start: &str) -> bool {
        self.words("addopts").iter().any(|option| option.starts_with(start))
    }

    /// Whether pytest looks for cases in a file of this name.
    pub fn collects(&self, path: &str) -> bool {
        let mut patterns = self.words("python_files");
        if patterns.is_empty() {
            patterns = vec!["test_*.py", "*_test.py"];
        }
        let name = paths::file_name(path);
        patterns.into_iter().any(|pattern| glob::overlap(paths::file_name(pattern), name))
    }
}

/// Whether the settings make a test of a file whose name is not that of one.
pub fn make_a_test_of(scene: &Scene, file: File) -> bool {
    let directory = paths::parent(file.path());
    if !texts_around(scene, directory).any(|(_, text)| text.contains("python_files") || text.contains("--doctest")) {
        return false;
    }
    let (settings, holds) =
        (Settings::around(scene, directory), |text| scene.text(file).is_none_or(|own| own.contains(text)));
    let may_have_cases = || holds("def test") || holds("class ") || !settings.words("python_functions").is_empty();
    settings.collects(file.path()) && may_have_cases() || settings.has_option("--doctest-modules") && holds(">>>")
}

/// Each file that may hold the settings for a directory, nearest first, with the directory that it lies in.
fn texts_around<'s>(scene: &'s Scene, directory: &str) -> impl Iterator<Item = (&'s str, &'s str)> {
    let directories = [directory].into_iter().chain(paths::ancestors(directory));
    let paths = directories.flat_map(|directory| FILES.map(|name| paths::child(directory, name)));
    let files = paths.filter_map(|path| scene.graph.file_at(&path));
    files.map(|file| (paths::parent(file.path()), scene.text(file).unwrap_or_default()))
}

fn key_of(line: &str) -> Option<&str> {
    let key = line.split_once('=')?.0.trim_end();
    key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_').then_some(key)
}

/// Each line that is no comment, with the heading above it.
fn lines_by_section(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    text.lines().filter_map(move |line| {
        if line.starts_with('[') {
            section = line;
        }
        (!line.starts_with('[') && !line.trim_start().starts_with(['#', ';'])).then_some((section, line))
    })
}

/// The modules that entry points, plugins and configurations may name, as paths without their roots and extensions.
pub fn modules_named_in_settings(scene: &Scene) -> FxHashSet<String> {
    let is_settings = |file: &File| {
        (matches!(paths::extension(file.path()), "cfg" | "conf" | "ini" | "toml" | "yaml" | "yml")
            || paths::file_name(file.path()) == "setup.py")
            && file.adapter() != Adapter::Docker
            && !file.path().starts_with(".git")
    };
    // Scripts run only in a process of their own, and linters and the like run no code.
    let may_load = |section: &str| {
        let is_of_tool = ["[tool.", "[mypy", "[coverage", "[flake8"].iter().any(|start| section.starts_with(start));
        !section.contains("scripts") && (!is_of_tool || section.contains("pytest") || section.contains("plugin"))
    };
    let mut modules = FxHashSet::default();
    for text in scene.graph.files().filter(is_settings).filter_map(|file| scene.text(file)) {
        for (section, line) in lines_by_section(text).filter(|(section, _)| may_load(section)) {
            for word in line.split(|letter: char| !letter.is_alphanumeric() && !"_.:".contains(letter)) {
                // A word alone is too common to be taken for a module, except where only modules stand.
                let is_sure =
                    word.trim_end_matches(':').contains(':') || section.contains("pytest11") || line.contains("-p ");
                let path = word.split(':').next().unwrap_or(word).replace('.', "/");
                let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
                modules.extend(
                    ends.map(|end| &path[..end])
                        .filter(|it| it.contains('/') || is_sure && it.len() == path.len())
                        .map(str::to_owned),
                );
            }
        }
    }
    modules
}
