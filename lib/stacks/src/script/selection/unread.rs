//! The scripts whose imports have no edges, such as Svelte's components, and that load a module by a specifier which
//! does not hold its name. Start at [`Unread::importers`].

use forge_records::{
    graph::{File, FileStatus},
    paths,
};
use rustc_hash::FxHashSet;

use super::{is_script, libraries::is_specifier_in, settings::Settings};
use crate::selection::{Affected, Scene, role, words::Names};

pub struct Unread<'a> {
    scene: &'a Scene<'a>,
    scripts: Vec<File<'a>>,
    /// The components whose package has been sought.
    asked: FxHashSet<usize>,
}

impl<'a> Unread<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let scripts = scene.graph.files().filter(|&file| is_unread(file)).collect();
        Self { scene, scripts, asked: FxHashSet::default() }
    }

    pub fn importers(&mut self, item: &Affected, settings: &Settings) -> Vec<File<'a>> {
        let (scene, mut importers) = (self.scene, Vec::new());
        if self.scripts.is_empty() || !is_script(item.path) {
            return importers;
        }
        if paths::stem(item.path) == "index" {
            let directory = paths::parent(item.path);
            let below = scene.graph.files_below(directory).filter(|&file| is_unread(file));
            importers.extend(below.filter(|&file| self.names_index(file, directory)));
        }
        // Any module of a package may be one that it exports.
        let component = item.component.filter(|&it| !role::is_test_path(item.path) && self.asked.insert(it));
        if let Some(package) = component.and_then(|it| settings.package_in(&scene.roots[it])) {
            let name = Names::new([package]);
            let imports_it =
                |&file: &File| name.occur_in(file) && scene.text(file).is_none_or(|it| is_specifier_in(it, package));
            importers.extend(self.scripts.iter().copied().filter(imports_it));
        }
        importers
    }

    /// Whether a script has a specifier such as `..` or `./index.js` for the index of a directory above it.
    fn names_index(&self, script: File, directory: &str) -> bool {
        let Some(text) = self.scene.text(script) else { return true };
        let specifiers = text.split(['"', '\'', '`']).filter(|it| it.starts_with('.'));
        let mut targets = specifiers.filter_map(|it| paths::join(paths::parent(script.path()), it));
        targets.any(|it| it == directory || (paths::parent(&it) == directory && paths::stem(&it) == "index"))
    }
}

fn is_unread(file: File) -> bool {
    file.status() != FileStatus::Analyzed && is_script(file.path())
}
