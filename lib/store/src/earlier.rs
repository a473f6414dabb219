//! The graph of a tree as it was before some of its files changed. Start at [`Map::earlier`].

use std::{collections::BTreeMap, sync::OnceLock};

use forge_parse::Parsed;
use forge_records::{
    Result,
    digest::Hash,
    glob::Globs,
    graph::{FileId, Graph},
    manifest::Ownership,
    paths,
    scan::FileRecord,
    values::entries,
};
use forge_stacks::format_of;

use crate::{Map, facts::Packs, refresh::scan_of, saved};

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

        let directory = self.cache_directory.as_deref();
        let base = directory.and_then(saved::read_for_update);
        let tables = base.as_ref().map(|base| &base.tables);
        let packs = directory.map(|directory| Packs::open(directory, tables)).unwrap_or_default();
        let failure = OnceLock::new();
        let load = |file: FileId| {
            let record = &scan.files[file.index()];
            let facts = match (packs.facts(record), former.get(&*record.path)) {
                (Some(facts), _) => Ok(facts),
                (None, Some(Some(bytes))) => Ok(format_of(&record.path).parse(bytes)),
                (None, _) => forge_stacks::parse_file(&self.root, record),
            };
            facts.unwrap_or_else(|error| {
                failure.get_or_init(|| error);
                format_of(&record.path).parse(b"")
            })
        };
        let parsed = Parsed::on_demand(&scan, &load);
        let updated = base.as_ref().and_then(|base| forge_stacks::linkers().update(base, &parsed));
        let graph = updated.unwrap_or_else(|| forge_stacks::link(&parsed));
        failure.into_inner().map_or(Ok(graph), Err)
    }
}
