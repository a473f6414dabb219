//! The scripts that load a package of the repository through an installed library, as the tests of a framework do that
//! try it with its plugins. Start at [`Libraries::users_of`].

use std::{fs, path::Path};

use forge_records::{graph::File, paths, text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    is_script,
    lockfiles::{LOCKFILES, Lock},
    settings::Settings,
};
use crate::selection::{Scene, words::Names};

#[derive(Default)]
pub struct Libraries<'a> {
    /// The directories of the packages whose users have been handed out.
    asked: FxHashSet<&'a str>,
    /// By a directory, the name and text of its lockfile.
    texts: FxHashMap<&'a str, Option<(&'static str, String)>>,
    locks: FxHashMap<&'a str, Option<Lock>>,
}

impl<'a> Libraries<'a> {
    /// Empty if the package in this directory was asked about before.
    pub fn users_of(&mut self, scene: &'a Scene<'a>, settings: &Settings, directory: &'a str) -> Vec<File<'a>> {
        let Some(package) = settings.package_in(directory).filter(|_| self.asked.insert(directory)) else {
            return Vec::new();
        };
        let mut above = [directory].into_iter().chain(paths::ancestors(directory));
        let Some(top) = above.find(|&it| self.texts.entry(it).or_insert_with(|| lockfile_in(scene, it)).is_some())
        else {
            return Vec::new();
        };
        let Some((name, text)) = &self.texts[top] else { return Vec::new() };
        // A lockfile is large, and most need no parsing.
        let may_be_linked = top != directory && (*name != "pnpm-lock.yaml" || links_into_libraries(text));
        if !(may_be_linked || settings.maps_names) || !text.contains(package) {
            return Vec::new();
        }
        let lock = self.locks.entry(top).or_insert_with(|| Lock::read(scene, &paths::child(top, name), text));
        let libraries: Vec<&str> = lock.iter().flat_map(|it| it.libraries_on(package, settings.maps_names)).collect();
        let names = Names::new(libraries.iter().copied());
        let imports_one = |&file: &File| {
            names.found_in(file).any(|at| scene.text(file).is_none_or(|text| is_specifier_in(text, libraries[at])))
        };
        scene.graph.files_below(top).filter(|file| is_script(file.path())).filter(imports_one).collect()
    }
}

fn lockfile_in(scene: &Scene, directory: &str) -> Option<(&'static str, String)> {
    let directory = Path::new(&scene.graph.header().origin.root).join(directory);
    let name =
        LOCKFILES.into_iter().find(|name| directory.join(name).symlink_metadata().is_ok_and(|it| it.is_file()))?;
    Some((name, text::decode(&fs::read(directory.join(name)).ok()?).into_owned()))
}

/// pnpm lists the workspace's own packages first, and then the installed ones.
fn links_into_libraries(lockfile: &str) -> bool {
    lockfile.split_once("\npackages:").is_some_and(|(_, installed)| installed.contains(" link:"))
}

pub fn is_specifier_in(code: &str, library: &str) -> bool {
    let loads = |before: &str| ["from", "import", "(", "*/"].iter().any(|end| before.trim_end().ends_with(end));
    code.match_indices(library).any(|(at, _)| {
        code[..at].strip_suffix(['\'', '"', '`']).is_some_and(loads)
            && code[at + library.len()..].starts_with(['\'', '"', '`', '/'])
    })
}
