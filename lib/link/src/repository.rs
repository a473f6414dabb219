use std::panic::{self, AssertUnwindSafe};

use forge_parse::{Declaration, DeclarationId, Facts, Parsed, ParsedFile};
use forge_records::{
    graph::{FileId, NodeId, Severity},
    manifest::{Component, Manifest},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Fragment, test_edges};

/// All that the linker knows: each file's facts, and the nodes that exist before anything is resolved. Those are
/// the files, then the components, then the declarations of each file in turn.
pub struct Repository<'a> {
    pub manifest: &'a Manifest,
    files: &'a [ParsedFile],
    by_path: FxHashMap<&'a str, FileId>,
    components: Vec<Option<usize>>,
    /// For each file, and once more, the node of its first declaration.
    first_declarations: Vec<u32>,
}

impl<'a> Repository<'a> {
    pub fn new(parsed: &'a Parsed) -> Self {
        let (files, manifest) = (&parsed.files, &parsed.origin.manifest);
        let components: FxHashMap<&str, usize> = manifest.components.iter().map(|it| &*it.id).zip(0..).collect();
        let mut first_declarations = vec![(files.len() + manifest.components.len()) as u32];
        for (index, file) in files.iter().enumerate() {
            first_declarations.push(first_declarations[index] + file.facts.declarations.len() as u32);
        }
        Self {
            manifest,
            files,
            by_path: files.iter().map(|file| &*file.record.path).zip((0..).map(FileId)).collect(),
            components: files.iter().map(|file| components.get(file.record.component.as_deref()?).copied()).collect(),
            first_declarations,
        }
    }

    /// Sorted by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = FileId> + Clone + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    /// The files whose paths start with the given text.
    pub fn files_starting_with(&self, start: &str) -> impl Iterator<Item = FileId> + use<> {
        let first = self.files.partition_point(|file| *file.record.path < *start);
        let count = self.files[first..].partition_point(|file| file.record.path.starts_with(start));
        (first as u32..(first + count) as u32).map(FileId)
    }

    #[inline]
    pub fn path(&self, file: FileId) -> &'a str {
        &self.files[file.index()].record.path
    }

    #[inline]
    pub fn facts(&self, file: FileId) -> &'a Facts {
        &self.files[file.index()].facts
    }

    #[inline]
    pub fn file_at(&self, path: &str) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    /// The index in the manifest of the component that owns the file.
    pub fn component_index(&self, file: FileId) -> Option<usize> {
        self.components[file.index()]
    }

    pub fn component(&self, file: FileId) -> Option<&'a Component> {
        self.manifest.components.get(self.component_index(file)?)
    }

    pub fn component_node(&self, index: usize) -> NodeId {
        NodeId((self.files.len() + index) as u32)
    }

    #[inline]
    pub fn node(&self, file: FileId, declaration: DeclarationId) -> NodeId {
        NodeId(self.first_declarations[file.index()] + declaration.0)
    }

    /// The node that a use belongs to: the declaration around it, or else the file.
    #[inline]
    pub fn owner(&self, file: FileId, declaration: Option<DeclarationId>) -> NodeId {
        declaration.map_or(file.node(), |declaration| self.node(file, declaration))
    }

    /// The declaration behind `node`, if it is one of `file`.
    #[inline]
    pub fn declaration_in(&self, file: FileId, node: NodeId) -> Option<&'a Declaration> {
        self.facts(file).declarations.get(node.0.checked_sub(self.first_declarations[file.index()])? as usize)
    }

    pub fn node_count(&self) -> usize {
        self.first_declarations[self.files.len()] as usize
    }

    /// Runs `link` for each of `files` on every core. It adds the edges that leave the file's nodes, and need not
    /// treat tests apart. A fault in it costs that one file.
    pub fn link_each(&self, files: &[FileId], link: impl Fn(FileId, &mut Fragment<'a>) + Sync) -> Vec<Fragment<'a>> {
        let link_file = |&file: &FileId| {
            let mut fragment = Fragment::default();
            if panic::catch_unwind(AssertUnwindSafe(|| link(file, &mut fragment))).is_err() {
                fragment = Fragment::default();
                fragment.diagnostic(Severity::Error, "linker-fault", Some(file), "the linker failed on this file");
            }
            test_edges::convert(self, file, &mut fragment);
            fragment.count_unresolved();
            fragment
        };
        files.par_iter().map(link_file).collect()
    }
}
