//! Which package imports which. A package is its directory.

use forge_records::{
    graph::{EdgeKind, File},
    paths,
};
use rustc_hash::FxHashSet;

use super::{files_in, is_test_file};
use crate::selection::Scene;

/// The files that import a package.
pub fn importers<'a>(scene: &Scene<'a>, directory: &str) -> Vec<File<'a>> {
    let edges = files_in(scene, directory).into_iter().flat_map(|file| file.node().incoming());
    let imports = edges.filter(|edge| matches!(edge.kind(), EdgeKind::Imports | EdgeKind::TestFileDependsOn));
    let mut files: Vec<File> = imports.filter_map(|edge| edge.from().file()).collect();
    files.sort_by_key(|file| file.id);
    files.dedup_by_key(|file| file.id);
    files
}

/// The packages whose programs or tests are built with some others.
#[derive(Default)]
pub struct Loaders<'a> {
    pub all: FxHashSet<&'a str>,
    /// Those whose own code imports one, and so hands it on.
    passing_on: FxHashSet<&'a str>,
}

impl<'a> Loaders<'a> {
    /// Adds the package of a file and all that load it. Returns the imports by which new ones do, each after the one
    /// that it builds on: the importing file, and the package that it imports.
    pub fn add(&mut self, scene: &Scene<'a>, file: File<'a>) -> Vec<(File<'a>, &'a str)> {
        let (mut imports, mut pending) = (Vec::new(), vec![file]);
        while let Some(file) = pending.pop() {
            let directory = paths::parent(file.path());
            self.all.insert(directory);
            if !is_test_file(file.path()) && self.passing_on.insert(directory) {
                let importers = importers(scene, directory);
                imports.extend(importers.iter().map(|&importer| (importer, directory)));
                pending.extend(importers);
            }
        }
        imports
    }
}
