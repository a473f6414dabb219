//! The graph of a tree as it was before some of its files changed. Start at [`Map::earlier`].

use std::collections::BTreeMap;

use forge_parse::{Parsed, ParsedFile};
use forge_records::{
    Result,
    digest::Hash,
    glob::Globs,
    graph::Graph,
    manifest::Ownership,
    paths,
    scan::{FileRecord, Skipped},
    values::entries,
};
use forge_stacks::format_of;
use rayon::prelude::*;

use crate::{Map, facts::Slots};

impl Map {
    /// Links the mapped files again with some of them replaced: each path has its former content, or `None` if it did
    /// not exist. The manifest is the present one, and nothing is saved.
    pub fn earlier(&self, former: &BTreeMap<&str, Option<Vec<u8>>>) -> Result<Graph> {
        let (graph, manifest) = (&self.graph, self.graph.manifest());
        let kept = graph.files().filter(|file| !former.contains_key(file.path()));
        let records: Vec<FileRecord> = kept.map(|file| file.record().file).collect();
        let mut slots = Slots::empty(&records);
        if let Some(directory) = &self.cache_directory {
            slots.fill(directory);
        }
        let files = records.into_par_iter().zip(slots.slots()).map(|(record, slot)| {
            let facts = slot.facts().map_or_else(|| forge_stacks::parse_file(&self.root, &record), Ok)?;
            Ok(ParsedFile { record, facts })
        });
        let mut files: Vec<ParsedFile> = files.collect::<Result<_>>()?;

        let skipped: Vec<Skipped> =
            graph.skipped().map(|(path, reason)| Skipped { path: path.to_owned(), reason }).collect();
        let (ownership, excluded) = (Ownership::new(manifest)?, Globs::with_contents(entries(&manifest.exclude))?);
        let is_skipped = |path: &str| skipped.binary_search_by(|entry| (*entry.path).cmp(path)).is_ok();
        for (&path, bytes) in former {
            let Some(bytes) = bytes else { continue };
            if excluded.matches(path) || is_skipped(path) || paths::ancestors(path).any(is_skipped) {
                continue;
            }
            let (format, component) =
                (format_of(path), ownership.owner(path).map(|it| manifest.components[it].id.0.clone()));
            let (hash, size) = (Hash::of(bytes), bytes.len() as u32);
            let record = FileRecord { path: path.to_owned(), hash, size, component, adapter: format.adapter };
            files.push(ParsedFile { record, facts: format.parse(bytes) });
        }
        files.sort_by(|a, b| a.record.path.cmp(&b.record.path));
        Ok(forge_stacks::link(&Parsed { origin: graph.header().origin.clone(), files, skipped }))
    }
}
