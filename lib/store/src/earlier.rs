//! The graph of a tree as it was before some of its files changed. Start at [`Map::earlier`].

use std::collections::BTreeMap;

use forge_parse::Parsed;
use forge_records::{
    Result, digest::Hash, glob::Globs, graph::Graph, manifest::Ownership, paths, scan::FileRecord, values::entries,
};
use forge_stacks::format_of;

use crate::{
    Map,
    facts::{Packs, with_facts},
    refresh::scan_of,
    saved,
};

impl Map {
    /// Links the mapped files again with some of them replaced: each path has its former content, or `None` if it did
    /// not exist. The manifest is the present one, and nothing is saved.
    pub fn earlier(&self, former: &BTreeMap<&str, Option<Vec<u8>>>) -> Result<Graph> {
        let manifest = self.graph.manifest();
        let mut scan = scan_of(&self.graph, &self.root);
        scan.files.retain(|file| !former.contains_key(&*file.path));
        let (ownership, excluded) = (Ownership::new(manifest)?, Globs::with_contents(entries(&manifest.exclude))?);
        let is_skipped = |path: &str| scan.skipped.binary_search_by(|entry| (*entry.path).cmp(path)).is_ok();
        for (&path, bytes) in former {
            let Some(bytes) = bytes else { continue };
            if excluded.matches(path) || is_skipped(path) || paths::ancestors(path).any(is_skipped) {
                continue;
            }
            let component = ownership.owner(path).map(|index| manifest.components[index].id.0.clone());
            let (hash, size, adapter) = (Hash::of(bytes), bytes.len() as u32, format_of(path).adapter);
            scan.files.push(FileRecord { path: path.to_owned(), hash, size, component, adapter });
        }
        scan.files.sort_by(|a, b| a.path.cmp(&b.path));
        scan.renew_id();

        let (mut bases, mut packs) = (Vec::new(), Vec::new());
        for repository in scan.header.origin.repository_directories() {
            let directory = self.cache_directory_of(repository);
            let base = directory.as_deref().and_then(saved::read_for_update);
            packs.extend(directory.map(|directory| Packs::open(&directory, base.as_ref().map(|base| &base.tables))));
            bases.push(base);
        }
        let linkers = forge_stacks::linkers();
        let link = |index: usize, parsed: &Parsed| {
            let updated = bases[index].as_ref().and_then(|base| linkers.update(base, parsed));
            updated.unwrap_or_else(|| forge_stacks::link(parsed))
        };
        with_facts(&scan, &self.root, &packs, former, |parsed| {
            if scan.header.origin.is_system() { linkers.link_members(parsed, link) } else { link(0, parsed) }
        })
    }
}
